"""The base of remove and highlight: a few views of one scene with props, and their question cases."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel

from engine.arrays import Array
from engine.checks.images import MaskedImage
from engine.checks.questions import (
    QUESTION_CHECKS,
    QUESTION_IMAGE_CHECKS,
    QUESTION_REASONS,
    OutlineContrastCheck,
)
from engine.core.check import Check, CheckResult
from engine.core.records import Pair, View
from engine.imaging.encoding import encode_image
from engine.imaging.masks import PixelBox
from engine.instructions.questions import MARK_TEMPLATES, QuestionTexts
from engine.planning.props import PROP_PLACEMENT_CHECKS
from engine.planning.questions import Question
from engine.planning.viewpoints import VIEWPOINT_CHECKS
from engine.scene_analysis.instances.segmentation import InstanceSegmentation
from pipelines.render.views import Rendering
from pipelines.tasks.shared.job_context import JobContext
from pipelines.tasks.shared.question_planner import (
    CASES_PER_IMAGE,
    IMAGES_PER_JOB,
    MAX_VIEW_ATTEMPTS,
    QuestionPlanner,
)
from pipelines.tasks.shared.render_task import RenderTask

INSTANCE_MASK_KEY = "instances"  # the key of the instance mask in a source's attachments


class CaseDetails(BaseModel):
    """The texts and values of a case. Stored in both of its views."""

    wording: QuestionTexts
    answer: str
    exposure: float
    box: PixelBox | None = None  # encloses all instances, if they are jointly the subject


class QuestionTask(RenderTask):
    """Each view is one batch. A record's views are its cases: a source, then its target."""

    required_inputs = ("scenes",)
    rng_name = "cases"
    checks: ClassVar[tuple[Check[Any], ...]] = (
        *VIEWPOINT_CHECKS,
        *PROP_PLACEMENT_CHECKS,
        *QUESTION_CHECKS,
        OutlineContrastCheck(),
        *QUESTION_IMAGE_CHECKS,
    )
    pairs_per_job = IMAGES_PER_JOB * CASES_PER_IMAGE
    views_per_job = 2 * pairs_per_job
    columns = {"question": str, "answer": str, "exposure": float, "instance_mask": bytes}
    reasons = QUESTION_REASONS
    balance_column = "answer"
    scorers = ("question_answering",)

    def run_job(self, context: JobContext) -> None:
        self.planner = QuestionPlanner(context)
        for attempt in self.planner.iterate_attempts():
            self.attempt = attempt
            context.begin_step(attempt, MAX_VIEW_ATTEMPTS)
            super().run_job(context)

    def build_pairs(self, views: Sequence[View], rng: np.random.Generator) -> Iterator[Pair]:
        for source, target in zip(views[::2], views[1::2], strict=True):
            if source.is_kept and target.is_kept:
                yield _build_pair(source, target)


def add_case_view(
    context: JobContext,
    rendering: Rendering,
    segmentation: InstanceSegmentation,
    question: Question,
    subject: str | None,
    mask: Array,
    details: CaseDetails,
    check_results: Sequence[CheckResult] = (),
) -> View:
    """Re-evaluates the question on the rendered `segmentation`. Only a source has a `subject`."""
    candidate, pixels = question.build_candidate(segmentation), rendering.pixels
    question_results = [check.evaluate_candidate(candidate, context.limits) for check in QUESTION_CHECKS]
    question_results.append(
        OutlineContrastCheck().evaluate_candidate(
            (pixels, segmentation.build_label_map(candidate.object_indices)), context.limits
        )
    )
    state = rendering.state.add_check_results(*check_results, *question_results)
    masked_image = MaskedImage(pixels, mask, np.zeros_like(mask))
    view = context.add_view(
        replace(rendering, state=state),
        QUESTION_IMAGE_CHECKS,
        details,
        masked_image=masked_image,
        subject=subject,
    )
    if subject is not None:
        view.attachments[INSTANCE_MASK_KEY] = encode_image(
            segmentation.build_label_map(question.object_indices), "png"
        )
    return view


def _build_pair(source: View, target: View) -> Pair:
    details = CaseDetails.model_validate(source.details)
    wording = details.wording
    columns = {
        "subject": wording.subject,
        "question": wording.question,
        "answer": details.answer,
        "exposure": details.exposure,
        "instance_mask": source.attachments[INSTANCE_MASK_KEY],
    }
    if details.box:
        columns |= {"source_mask": target.mask, "source_box": details.box, "target_box": details.box}
    texts = wording.instruction, wording.instruction_human, wording.target_caption
    return Pair(source, target, *texts, columns, names=tuple(MARK_TEMPLATES) if details.box else ())
