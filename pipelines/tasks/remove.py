"""The remove task: renders a view once, then re-renders only the region that a removal changes."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from engine.checks.images import MaskedImage
from engine.checks.questions import REMOVAL_CHECKS, RemovalCandidate, RemovalChangeCheck
from engine.core.charts import (
    ANSWER_CHART,
    build_box_position_chart,
)
from engine.core.check import CheckResult, evaluate_until_rejected, find_first_rejection
from engine.core.scene_state import SceneState
from engine.instructions.questions import sample_removal_texts
from engine.planning.questions import (
    QUESTION_FORMS,
    Question,
    find_identifiable_objects,
    list_removal_questions,
)
from engine.scene_analysis.instances.segmentation import InstanceSegmentation
from pipelines.render.views import Rendering
from pipelines.tasks.shared.job_context import JobContext
from pipelines.tasks.shared.props import PropRequest
from pipelines.tasks.shared.question_planner import (
    CASES_PER_IMAGE,
    MAX_VIEW_ATTEMPTS,
    QuestionPlanner,
    ViewRequest,
)
from pipelines.tasks.shared.question_task import CaseDetails, QuestionTask, add_case_view

REMAINING_COUNTS = range(1, 7)
MIN_LARGE_OBJECT_FRACTION = 0.012  # of the image area


class RemoveTask(QuestionTask):
    name = "remove"
    checks = (*QuestionTask.checks, *REMOVAL_CHECKS, RemovalChangeCheck())
    audits = ("removed_instance",)
    charts = (ANSWER_CHART, build_box_position_chart("source"))

    def plan_states(self, context: JobContext) -> list[SceneState]:
        """Returns the state with all objects, then one state per question with its object removed."""
        planner = self.planner
        if self.attempt == 0:
            self.request_offset = context.rng.integers(MAX_VIEW_ATTEMPTS)
        requests = _build_view_requests(planner)
        segmentation = planner.plan_view(requests[(self.request_offset + self.attempt) % len(requests)])
        if segmentation is None:
            return []
        self.segmentation, evaluate_question = (
            segmentation,
            partial(_evaluate_removal_question, planner, segmentation),
        )
        self.selected_questions = planner.select_questions(
            segmentation,
            _rank_questions(planner, segmentation),
            CASES_PER_IMAGE,
            evaluate_question,
            _are_conflicting,
        )
        targets = [
            planner.state.remove_objects(question.object_indices[0])
            for question, _ in self.selected_questions
        ]
        return [planner.state, *targets] if targets else []

    def check_renderings(self, context: JobContext, renderings: Sequence[Rendering]) -> None:
        before, camera = renderings[0], renderings[0].state.get_camera()
        segmentation = self.segmentation.refine_with_depth(camera, before.frame.depth)
        scene = segmentation.scene
        for (question, check_results), after in zip(self.selected_questions, renderings[1:], strict=True):
            names = [scene.objects[object_index].name or "" for object_index in question.object_indices]
            texts = sample_removal_texts(
                question.form, names, question.noun, question.side, scene.scene_type, context.rng
            )
            details = CaseDetails(wording=texts, answer=question.answer, exposure=before.exposure)
            mask = segmentation.build_label_map(question.object_indices) == 1
            empty_mask = np.zeros_like(mask)
            change = RemovalChangeCheck().evaluate_candidate(
                MaskedImage(before.pixels, mask, empty_mask, after.pixels), context.limits
            )
            add_case_view(context, before, segmentation, question, names[0], mask, details, check_results)
            # The target has no subject, because a model check would reject it for not detecting one.
            segmentation_after = segmentation.refine_with_depth(
                camera, after.frame.depth, question.object_indices[0]
            )
            add_case_view(context, after, segmentation_after, question, None, empty_mask, details, [change])


def _build_view_requests(planner: QuestionPlanner) -> list[ViewRequest]:
    """Requests a table with props, a floor with countable props, and a nearly unmodified scene."""
    count_request = PropRequest(planner.list_unused_counts(REMAINING_COUNTS)[0] + 1, distinct_color_count=1)
    comparison_request, name_request = (
        PropRequest(int(planner.rng.integers(3, 5)), distinct_color_count=4),
        PropRequest(1),
    )
    score_view = partial(_score_removable_objects, planner)
    return [
        ViewRequest([count_request, comparison_request], prefers_table=True),
        ViewRequest([count_request, name_request], prefers_table=False, score_view=score_view),
        ViewRequest([name_request, name_request], prefers_table=False, score_view=score_view),
    ]


def _score_removable_objects(planner: QuestionPlanner, segmentation: InstanceSegmentation) -> float:
    """Increases with the number of large, unoccluded scene objects that pass the removal checks."""
    identifiable = find_identifiable_objects(segmentation, MIN_LARGE_OBJECT_FRACTION, planner.limits)
    return 0.2 + sum(
        not find_first_rejection(_evaluate_removal(planner, segmentation, object_index))
        for object_index in identifiable
    )


def _rank_questions(planner: QuestionPlanner, segmentation: InstanceSegmentation) -> list[Question]:
    """Orders by form (count, color, name), then by descending count or object area."""
    questions = list_removal_questions(segmentation, planner.limits, planner.rng)

    def compute_sort_key(question: Question) -> tuple[int, float]:
        size = (
            int(question.answer)
            if question.form == "count"
            else segmentation.areas[question.object_indices[0]]
        )
        return QUESTION_FORMS.index(question.form), planner.rng.random() - size

    return sorted(questions, key=compute_sort_key)


def _are_conflicting(question: Question, other: Question) -> bool:
    return question.object_indices[0] == other.object_indices[0] or question.form == other.form != "thing"


def _evaluate_removal(
    planner: QuestionPlanner, segmentation: InstanceSegmentation, object_index: int
) -> list[CheckResult]:
    removal = RemovalCandidate(
        segmentation, object_index, planner.inspection.light_positions, planner.inspection.inseparable_ids
    )
    return evaluate_until_rejected(REMOVAL_CHECKS, removal, planner.limits)


def _evaluate_removal_question(
    planner: QuestionPlanner, segmentation: InstanceSegmentation, question: Question
) -> list[CheckResult]:
    """Evaluates the question before and after the removal, which may reveal another object."""
    object_index = question.object_indices[0]
    if find_first_rejection(check_results := _evaluate_removal(planner, segmentation, object_index)):
        return check_results
    if find_first_rejection(before := planner.evaluate_question(question, segmentation)):
        return before
    return (
        after
        if find_first_rejection(
            after := planner.evaluate_question(question, segmentation.predict_removal(object_index))
        )
        else check_results
    )
