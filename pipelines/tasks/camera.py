"""The camera task: plans an orbit in a scene, renders and checks its views, and pairs them."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import BaseModel

from engine.arrays import Array
from engine.checks.images import SCENE_IMAGE_CHECKS
from engine.checks.poses import POSE_CHECKS
from engine.core.charts import (
    CategoryAxis,
    Chart,
    RangeAxis,
    StepAxis,
)
from engine.core.records import Pair, View
from engine.core.render_backend import EditScope
from engine.core.scene_state import SceneState
from engine.geometry.orbit import OrbitMove, OrbitPose
from engine.geometry.subject import Subject
from engine.geometry.visibility import compute_covisibility
from engine.instructions import camera as camera_instructions
from engine.planning.orbits import POSES_PER_YAW, plan_orbit
from engine.planning.pairing import compute_max_pair_count, pair_poses
from engine.scene_analysis.instances.landmarks import (
    find_confusable_landmarks,
    find_flanking_names,
    find_landmarks,
)
from pipelines.render.config import RenderConfig
from pipelines.render.inputs import Inputs
from pipelines.render.views import Rendering, build_pose_rejects
from pipelines.tasks.shared.job_context import JobContext
from pipelines.tasks.shared.render_task import RenderTask


class OrbitDetails(BaseModel):
    """The stored data of a view that pairing needs, in addition to its camera."""

    focus_point: list[float]
    exposure: float
    seen_from: list[float]  # the fraction of this view's pixels that is visible from each view of the job
    place: str | None
    left: str | None
    right: str | None
    has_lookalike: bool


class CameraTask(RenderTask):
    name = "camera"
    required_inputs = ("scenes",)
    edit_scope = EditScope.CAMERA
    rng_name = "orbit"
    checks = (*POSE_CHECKS, *SCENE_IMAGE_CHECKS)
    columns = {
        "focus_point": list[float],
        **dict.fromkeys(("delta_yaw", "delta_pitch", "delta_distance", "exposure", "covisibility"), float),
    }
    is_default = True
    config_tables = ("camera",)
    audits = ("orbit_deltas",)
    charts = (
        Chart(
            "Change of yaw by change of pitch",
            StepAxis("delta_yaw", "yaw, to the nearest 15°", 15, "°"),
            StepAxis("delta_pitch", "pitch, to the nearest 5°", 5, "°"),
        ),
        Chart(
            "Where the target camera stands",
            StepAxis("wrapped_target_yaw", "yaw, to the nearest 45°", 45, "°"),
            StepAxis("target_camera.pitch", "pitch, to the nearest 10°", 10, "°"),
        ),
        Chart("Zoom", CategoryAxis("zoom_direction", order=("in", "unchanged", "out"))),
        Chart(
            "Covisibility",
            RangeAxis("covisibility", "share of the target that the source sees", (0.2, 0.4, 0.6, 0.8)),
        ),
    )
    balance_column = "delta_yaw"
    webdataset_directory = "camera_control"
    benchmark_role = "orbit"
    scorers = ("vggt_viewpoint_error", "geometric_viewpoint_error", "framing_error")

    def __init__(self, config: RenderConfig, inputs: Inputs) -> None:
        super().__init__(config, inputs)
        self.views_per_job = config.camera.yaws_per_orbit * POSES_PER_YAW
        self.pairs_per_job = compute_max_pair_count(self.views_per_job, config.camera.max_view_uses)

    def plan_states(self, context: JobContext) -> list[SceneState]:
        """Select a salient object as the focus, and orbit it on a grid of yaw, pitch and distance."""
        state = context.load_scene(reuse=True)
        size, ordinal = context.sample_image_size(), context.job.ref.ordinal
        self.orbit = plan_orbit(state.scene, self.config.camera, context.limits, size, ordinal, context.rng)
        context.add_rejects(*build_pose_rejects(state.scene, self.orbit.unselected))
        return [
            state.replace_subject(pose.subject.index)
            .replace_camera(pose.camera)
            .add_check_results(*pose.check_results)
            for pose in self.orbit.selected
        ]

    def check_renderings(self, context: JobContext, renderings: Sequence[Rendering]) -> None:
        """Reject the views in which the focus object is missing or occluded, or the image is unusable."""
        cameras = [candidate.camera for candidate in self.orbit.selected]
        overlaps = compute_covisibility(cameras, [rendering.frame.depth for rendering in renderings])
        for candidate, rendering, overlap in zip(self.orbit.selected, renderings, overlaps, strict=True):
            details = _build_view_details(candidate.subject, rendering, overlap)
            context.add_view(rendering, SCENE_IMAGE_CHECKS, details, candidate.pose)

    def build_pairs(self, views: Sequence[View], rng: np.random.Generator) -> Iterator[Pair]:
        """Pair two views of the focus, with a templated instruction, a human-style one and a caption."""
        kept_indices = [index for index, view in enumerate(views) if view.is_kept]
        poses = [_get_orbit_pose(views[index]) for index in kept_indices]
        for first, second in pair_poses(poses, self.config.camera.max_view_uses, rng):
            source, target = views[kept_indices[first]], views[kept_indices[second]]
            move = OrbitMove.create_from_poses(poses[first], poses[second])
            details = OrbitDetails.model_validate(target.details)
            yield Pair(
                source,
                target,
                camera_instructions.format_template_instruction(move),
                camera_instructions.sample_natural_instruction(move, _format_subject_phrase(source), rng),
                camera_instructions.format_caption(
                    target.subject, details.place, poses[second].pitch, details.left, details.right
                ),
                {
                    "focus_point": details.focus_point,
                    "delta_yaw": move.yaw,
                    "delta_pitch": move.pitch,
                    "delta_distance": move.distance,
                    "exposure": details.exposure,
                    "covisibility": details.seen_from[kept_indices[first]],
                },
            )


def _build_view_details(subject: Subject, rendering: Rendering, overlap: Array) -> OrbitDetails:
    landmarks = find_landmarks(subject.scene, rendering.state.get_camera(), rendering.frame.depth)
    left, right = find_flanking_names(subject.scene_object, landmarks)
    return OrbitDetails(
        focus_point=subject.focus.tolist(),
        exposure=rendering.exposure,
        seen_from=overlap.round(4).tolist(),
        place=subject.scene.scene_type,
        left=left,
        right=right,
        has_lookalike=bool(find_confusable_landmarks(subject.scene_object, landmarks)),
    )


def _get_orbit_pose(view: View) -> OrbitPose:
    return OrbitPose(**view.camera.model_dump(include={"yaw", "pitch", "distance"}))


def _format_subject_phrase(view: View) -> str:
    """Returns a noun phrase that identifies the subject in this view."""
    if view.subject is None:
        return "the central object"
    is_ambiguous = OrbitDetails.model_validate(view.details).has_lookalike
    return f"the central {view.subject}" if is_ambiguous else f"the {view.subject}"
