"""The outcomes of a planned candidate: a rendering, or a reject without a render."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Array
from engine.checks.images import MaskedImage
from engine.core.check import CheckResult
from engine.core.reasons import NOT_NEEDED
from engine.core.records import CameraRecord, Reject
from engine.core.scene_state import SceneState
from engine.geometry.scene_map import SceneMap
from engine.imaging.encoding import encode_thumbnail
from engine.imaging.frame import Frame
from engine.planning.orbits import OrbitCandidate
from engine.planning.placement_plans import PlacementPlan
from engine.scene_analysis.preview import render_clay_preview


@dataclass(frozen=True, eq=False)
class Rendering:
    """A state with its frame, tone-mapped at the exposure of its batch."""

    state: SceneState
    frame: Frame
    pixels: Array  # (H, W, 3) uint8
    exposure: float
    background_pixels: Array | None = None  # the same image without the subject, if that was rendered
    foreground_mask: Array | None = None  # (H, W) of all the objects that count as the subject, if several do

    @cached_property
    def masked_image(self) -> MaskedImage:
        """The pixels with the subject's masks, which are empty without a subject."""
        state, depth = self.state, self.frame.depth
        if state.subject_id is None:
            return MaskedImage(self.pixels, np.zeros(depth.shape, bool), np.zeros(depth.shape, bool))
        return MaskedImage(self.pixels, *state.compute_masks(state.subject_id, depth), self.background_pixels)

    def get_foreground_mask(self) -> Array:
        return self.masked_image.mask if self.foreground_mask is None else self.foreground_mask


def build_pose_rejects(
    scene: SceneMap, candidates: list[OrbitCandidate], previewed_reasons: set[str] | None = None
) -> list[Reject]:
    """`previewed_reasons` holds the job's reasons that already have a preview. It is updated in place."""
    return _build_unrendered_rejects(
        scene,
        (
            (
                candidate.subject.scene_object.name,
                CameraRecord.create_from_camera(candidate.camera, candidate.pose),
                candidate.subject.points,
                candidate.check_results,
            )
            for candidate in candidates
        ),
        previewed_reasons,
    )


def build_placement_rejects(plans: list[PlacementPlan], subject: str | None) -> list[Reject]:
    """Returns a reject for every trial except the selected ones of `plans[0]`."""
    trials = (trial for plan in plans for trial in plan.trials if trial not in plans[0].selected)
    return _build_unrendered_rejects(
        plans[0].ground.scene,
        (
            (
                subject,
                CameraRecord.create_from_camera(trial.variant.camera),
                trial.variant.hulls[0],
                trial.check_results,
            )
            for trial in trials
        ),
    )


def _build_unrendered_rejects(
    scene: SceneMap,
    candidates: Iterable[tuple[str | None, CameraRecord, Array, list[CheckResult]]],
    previewed_reasons: set[str] | None = None,
) -> list[Reject]:
    """Only the first reject of each reason gets a preview."""
    rejects = []
    previewed_reasons = set() if previewed_reasons is None else previewed_reasons
    for subject, pose, points, check_results in candidates:
        reason = check_results[-1].reason
        if reason is None:
            rejects.append(
                Reject(
                    stage="selection",
                    reason=NOT_NEEDED,
                    detail="",
                    figures=check_results,
                    subject=subject,
                    pose=pose,
                )
            )
            continue
        preview = (
            None
            if reason in previewed_reasons
            else encode_thumbnail(render_clay_preview(scene, pose.build_camera(), points))
        )
        previewed_reasons.add(reason)
        rejects.append(
            Reject.create_from_check_results(
                "gate", check_results, subject=subject, pose=pose, thumbnail=preview
            )
        )
    return rejects
