"""The highlight task: places countable props, renders the view once, and marks each instance of a kind."""

from collections.abc import Sequence
from functools import partial

from engine.core.charts import (
    ANSWER_CHART,
)
from engine.core.scene_state import SceneState
from engine.imaging.encoding import encode_mask
from engine.imaging.marks import choose_mark, draw_marks
from engine.imaging.masks import compute_bounding_box
from engine.instructions.questions import sample_highlight_texts
from engine.planning.questions import Question, list_counting_questions
from engine.scene_analysis.instances.segmentation import InstanceSegmentation
from pipelines.render.views import Rendering
from pipelines.tasks.shared.job_context import JobContext
from pipelines.tasks.shared.props import PropRequest
from pipelines.tasks.shared.question_planner import ViewRequest
from pipelines.tasks.shared.question_task import CaseDetails, QuestionTask, add_case_view

INSTANCE_COUNTS = range(2, 9)
TABLE_VIEW_PROBABILITY = 0.5
KINDS_PER_VIEW = 2  # each kind is a distractor for the other, and both use one render


class HighlightTask(QuestionTask):
    name = "highlight"
    audits = ("instance_count",)
    charts = (ANSWER_CHART,)

    def plan_states(self, context: JobContext) -> list[SceneState]:
        planner = self.planner
        counts = sorted(planner.list_unused_counts(INSTANCE_COUNTS)[:KINDS_PER_VIEW], reverse=True)
        segmentation = planner.plan_view(
            ViewRequest(
                [PropRequest(count) for count in counts], context.rng.random() < TABLE_VIEW_PROBABILITY
            )
        )
        if segmentation is None:
            return []
        self.segmentation = segmentation
        self.selected_questions = planner.select_questions(
            segmentation,
            list_counting_questions(segmentation),
            KINDS_PER_VIEW,
            partial(planner.evaluate_question, segmentation=segmentation),
        )
        return [planner.state] if self.selected_questions else []

    def check_renderings(self, context: JobContext, renderings: Sequence[Rendering]) -> None:
        [rendering] = renderings
        segmentation = self.segmentation.refine_with_depth(
            rendering.state.get_camera(), rendering.frame.depth
        )
        for question, _ in self.selected_questions:
            _add_case(context, rendering, segmentation, question)


def _add_case(
    context: JobContext, rendering: Rendering, segmentation: InstanceSegmentation, question: Question
) -> None:
    """The target is the source with a mark on every instance."""
    assert question.noun
    instance_id_map = segmentation.build_label_map(question.object_indices)
    style, color = choose_mark(rendering.pixels, instance_id_map, context.rng)
    texts = sample_highlight_texts(question.noun, style, color, segmentation.scene.scene_type, context.rng)
    details = CaseDetails(
        wording=texts,
        answer=question.answer,
        exposure=rendering.exposure,
        box=compute_bounding_box(instance_id_map > 0),
    )
    # A model check detects one object, so it gets the smallest instance, and only in the unmarked image.
    smallest = min(question.object_indices, key=lambda index: segmentation.areas[index])
    source = add_case_view(
        context,
        rendering,
        segmentation,
        question,
        question.noun,
        segmentation.instance_id_map == smallest,
        details,
    )
    marked = context.encode_image(draw_marks(rendering.pixels, instance_id_map, style, color))
    changes: dict[str, object] = {
        "image": marked,
        "mask": encode_mask(instance_id_map > 0),
        "subject": None,
        "box": None,
        "attachments": {},
    }
    context.record.views.append(source.model_copy(update=changes, deep=True))
