"""Plans the views of remove and highlight jobs: a camera, props in its view, and the questions to ask."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from assets_manifest.asset import Asset
from assets_manifest.names import infer_category, infer_name_from_label
from assets_manifest.origins import BuiltinScene
from engine.checks.questions import NOTHING_TO_ASK, QUESTION_CHECKS
from engine.core.check import CheckResult, evaluate_until_rejected, find_first_rejection
from engine.core.reasons import NOT_NEEDED
from engine.core.records import CameraRecord, Reject
from engine.core.scene_state import SceneState
from engine.credits import BUILTIN_CREDIT
from engine.imaging.encoding import encode_thumbnail
from engine.planning.props import PropLayout
from engine.planning.questions import Question
from engine.planning.viewpoints import find_viewpoints
from engine.scene_analysis.instances.instance_validation import add_built_in_objects, clear_ambiguous_labels
from engine.scene_analysis.instances.merged_objects import mark_merged_objects
from engine.scene_analysis.instances.segmentation import InstanceSegmentation
from engine.scene_analysis.preview import render_clay_preview
from engine.seeds import derive_seed
from pipelines.render.views import build_pose_rejects
from pipelines.tasks.shared.job_context import JobContext
from pipelines.tasks.shared.props import PropRequest, find_countable_families, place_requested_props

IMAGES_PER_JOB, CASES_PER_IMAGE = 3, 3
MAX_VIEW_ATTEMPTS, FALLBACK_ATTEMPT_COUNT = (
    8,
    2,
)  # in fallback attempts, a job without a case accepts any number
PLANNING_SIDE_PIXELS, GATE_SIDE_PIXELS = 128, 384
SUFFICIENT_GROUND_FRACTION = 0.25


@dataclass(frozen=True)
class ViewRequest:
    """A task's requirements for a view."""

    prop_requests: Sequence[PropRequest]
    prefers_table: bool  # applies if the scene has an unused table
    score_view: Callable[[InstanceSegmentation], float] = lambda segmentation: (
        1.0
    )  # scores a view before props are added


class QuestionPlanner:
    """Tracks the views and answers of one job, so that none is used twice."""

    def __init__(self, context: JobContext) -> None:
        self._context, self.rng, self.limits = context, context.rng, context.limits
        self._answers: set[str] = set()
        self._previewed_reasons: set[str] = set()
        self._used_anchors: list[int] = []
        self._image_count, self._is_fallback = 0, False
        scene, source = context.load_scene().scene, context.job.source
        if isinstance(source, Asset):
            scene = add_built_in_objects(
                clear_ambiguous_labels(scene, infer_name_from_label), infer_name_from_label, infer_category
            )
        if not isinstance(source, BuiltinScene) or source.furniture:
            scene = mark_merged_objects(scene)
        self.scene = scene
        self.state = self._base_state = SceneState.create_from_scene(scene)
        self.inspection = self._base_inspection = context.inspect_state(self.state)
        self._size = context.sample_image_size()

    def iterate_attempts(self) -> Iterator[int]:
        """Yields attempt indices until IMAGES_PER_JOB views have been accepted."""
        for index in range(MAX_VIEW_ATTEMPTS):
            if self._image_count == IMAGES_PER_JOB:
                return
            self._is_fallback = not self._image_count and index >= MAX_VIEW_ATTEMPTS - FALLBACK_ATTEMPT_COUNT
            yield index

    def list_unused_counts(self, counts: range) -> list[int]:
        """Returns the `counts` that are not yet an answer in this job, shuffled."""
        return [count for count in self.rng.permutation(counts).tolist() if str(count) not in self._answers]

    def plan_view(self, request: ViewRequest) -> InstanceSegmentation | None:
        """Selects a view, adds props, and sets `state`. Returns the predicted segmentation."""
        self.inspection = self._base_inspection
        layout = self._arrange_props(request)
        if layout is None:
            return None
        viewpoint, seed = layout.viewpoint, derive_seed(self._context.job.ref.seed, len(self._answers))
        state = replace(self._base_state, camera=viewpoint.camera, seed=seed)
        support_id = viewpoint.anchor if viewpoint.is_over_table else None
        for prop, placement in layout.placed:
            scaled = replace(placement, scale=self.scene.units_per_meter)
            state = state.add_object(prop.model, scaled, prop.name, prop.category, support_id)
            self._context.add_credits(BUILTIN_CREDIT)
        self.state, self.inspection = state, self._context.inspect_state(state)
        camera = viewpoint.camera.limit_resolution(GATE_SIDE_PIXELS)
        return InstanceSegmentation.create_from_ray_casts(
            self.inspection.scene, camera, self.inspection.sharp_reflectance
        )

    def select_questions(
        self,
        segmentation: InstanceSegmentation,
        questions: Sequence[Question],
        min_count: int,
        evaluate_question: Callable[[Question], list[CheckResult]],
        are_conflicting: Callable[[Question, Question], bool] = lambda first, second: False,
    ) -> list[tuple[Question, list[CheckResult]]]:
        """Returns the first questions that pass. Answers are unique in a job, so none is a safe guess.

        Returns [] if fewer than `min_count` pass, because a render costs far more than trying another view.
        """
        selected: list[tuple[Question, list[CheckResult]]] = []
        rejected: dict[str | None, set[str | None]] = defaultdict(set)
        for question in questions:
            if question.answer in self._answers or any(
                question.answer == other.answer or are_conflicting(question, other) for other, _ in selected
            ):
                continue
            check_results = evaluate_question(question)
            subject = question.noun or segmentation.scene.objects[question.object_indices[0]].name
            if not (check_result := find_first_rejection(check_results)):
                selected.append((question, check_results))
            elif check_result.reason not in rejected[subject]:
                rejected[subject].add(check_result.reason)
                self._add_reject(
                    Reject.create_from_check_results("gate", check_results, subject=subject),
                    segmentation,
                    question.object_indices[0],
                )
            if len(selected) == CASES_PER_IMAGE:
                break
        if not selected and not rejected:
            self._add_reject(_build_no_question_reject(segmentation), segmentation, None)
        if selected and len(selected) < min_count and not self._is_fallback:
            pose = CameraRecord.create_from_camera(self.state.get_camera())
            self._context.add_rejects(Reject(stage="selection", reason=NOT_NEEDED, detail="", pose=pose))
            return []
        self._answers |= {question.answer for question, _ in selected}
        self._image_count += bool(selected)
        return selected

    def evaluate_question(self, question: Question, segmentation: InstanceSegmentation) -> list[CheckResult]:
        return evaluate_until_rejected(QUESTION_CHECKS, question.build_candidate(segmentation), self.limits)

    def _arrange_props(self, request: ViewRequest) -> PropLayout | None:
        viewpoints, failed = find_viewpoints(
            self.scene, self._size, request.prefers_table, self._used_anchors, self.limits, self.rng
        )
        self._context.add_rejects(*build_pose_rejects(self.scene, failed, self._previewed_reasons))
        candidates = []
        for viewpoint in viewpoints:
            segmentation = InstanceSegmentation.create_from_ray_casts(
                self.scene,
                viewpoint.camera.limit_resolution(PLANNING_SIDE_PIXELS),
                self._base_inspection.sharp_reflectance,
            )
            layout = PropLayout(segmentation, viewpoint, self.limits)
            candidates.append((layout, find_countable_families(layout, self.limits)))
        if not candidates:
            return None
        layout, families = max(
            candidates,
            key=lambda candidate: (
                _score_layout(candidate[0], len(candidate[1])) * request.score_view(candidate[0].segmentation)
            ),
        )
        self._used_anchors.append(layout.viewpoint.anchor)
        if not layout.viewpoint.is_over_table:
            layout.require_visible(layout.viewpoint.anchor)
        for prop_request in request.prop_requests:
            layout = place_requested_props(layout, families, prop_request, self.rng)
        return layout

    def _add_reject(
        self, reject: Reject, segmentation: InstanceSegmentation, object_index: int | None
    ) -> None:
        """Only the first reject of each reason gets a preview."""
        extras: dict[str, Any] = {"pose": CameraRecord.create_from_camera(self.state.get_camera())}
        if reject.reason not in self._previewed_reasons:
            points = (
                np.zeros((0, 3))
                if object_index is None
                else segmentation.scene.objects[object_index].bounds.corners
            )
            extras["thumbnail"] = encode_thumbnail(
                render_clay_preview(segmentation.scene, self.state.get_camera(), points)
            )
            self._previewed_reasons.add(reject.reason)
        self._context.add_rejects(reject.model_copy(update=extras))


def _score_layout(layout: PropLayout, family_count: int) -> float:
    """Increases with the free ground, the countable families, and the existing objects in view."""
    large_object_count = int(
        np.count_nonzero(layout.segmentation.areas > 0.004 * layout.segmentation.instance_id_map.size)
    )
    return (
        min(layout.free_ground_fraction, SUFFICIENT_GROUND_FRACTION)
        * min(family_count + 0.1, 4)
        * (2 + min(large_object_count, 8))
    )


def _build_no_question_reject(segmentation: InstanceSegmentation) -> Reject:
    unnamed_count = sum(
        segmentation.scene.objects[index].name is None for index in segmentation.visible_indices
    )
    detail = (
        f"no question was found; things in view: {len(segmentation.visible_indices)}, "
        f"of them without a name: {unnamed_count}"
    )
    advice = ". Name the file's objects after what they are, as in Chair_01" if unnamed_count else ""
    return Reject(stage="gate", reason=NOTHING_TO_ASK, detail=detail + advice)
