"""The services of a render job: loading, timing, exposure, and recording views and rejects."""

import gc
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import BaseModel

from assets_manifest.asset import Asset
from assets_manifest.backgrounds import Background
from assets_manifest.geometry_origins import assign_origin
from assets_manifest.mounting import require_free_standing
from assets_manifest.object_metadata import ObjectMetadata, infer_object_metadata
from assets_manifest.origins import ObjectSource
from engine.arrays import Array
from engine.checks.images import MaskedImage
from engine.core.check import Check
from engine.core.job_progress import report_progress
from engine.core.pass_encoding import encode_passes
from engine.core.records import CameraRecord, JobRecord, Reject, View
from engine.core.render_backend import EditScope, RenderBackend, RenderSettings, StateInspection
from engine.core.scene_state import ObjectModel, SceneState
from engine.core.stopwatch import Stopwatch
from engine.credits import BUILTIN_CREDIT, Credit
from engine.errors import AssetError
from engine.geometry.orbit import OrbitPose
from engine.geometry.placement import ObjectHull, Placement
from engine.imaging.encoding import encode_image, encode_mask
from engine.imaging.exposure import meter_exposure
from engine.imaging.masks import compute_bounding_box
from engine.imaging.sizes import Size, sample_size
from engine.planning.placement_plans import (
    VARIANT_COUNT,
    PlacementPlan,
    PlacementRequest,
    build_placement_plans,
)
from engine.planning.viewpoints import find_viewpoints
from engine.seeds import create_rng
from pipelines.render.job import RenderJob
from pipelines.render.views import Rendering, build_placement_rejects, build_pose_rejects
from pipelines.tasks.shared.backgrounds import BackgroundScene, load_background_scene, mask_background_depth

ANY_ORIENTATION_FILL_RANGE = (0.6, 0.75)


class JobContext:
    """Times loading as "load", rendering as "render", and other work as "gate" or, later, "check"."""

    def __init__(self, job: RenderJob, backend: RenderBackend, rng_name: str) -> None:
        self.job, self.backend, self.record = job, backend, job.create_empty_record()
        self.config, self.limits = job.config, job.config.limits
        self.rng = create_rng(job.ref.seed, rng_name)
        self._background_scene: BackgroundScene | None = None
        self._background_states: Sequence[SceneState] = ()
        self._progress_range = (0.0, 1.0)
        self._stopwatch = Stopwatch()
        self._stopwatch.switch_stage("gate")

    def sample_image_size(self) -> Size:
        return sample_size(self.config.size, self.rng)

    def load_scene(self, reuse: bool = False) -> SceneState:
        """The job's scene, without a camera. `reuse` suits a job that edits only the camera."""
        with self._stopwatch.time_stage("load"):
            scene = self.backend.load_scene(self.job.source, reuse)
            assign_origin(self.record, self.job.source, self.config.origins)
        self.record.credits = list(scene.credits)
        return SceneState.create_from_scene(scene, self.job.ref.seed)

    def load_isolated_object(self, source: ObjectSource) -> tuple[SceneState, ObjectModel]:
        """Replaces the scene with the object alone."""
        self._background_scene, self._background_states = None, ()
        with self._stopwatch.time_stage("load"):
            state = self.backend.load_isolated_object(source)
        assert state.subject.model
        return state, state.subject.model

    def load_object(self) -> tuple[SceneState, ObjectModel, ObjectMetadata]:
        """Returns the job's object in isolation, its geometry, and its metadata."""
        source: Any = self.job.source
        state, model = self.load_isolated_object(source)
        with self._stopwatch.time_stage("load"):
            gc.collect()  # a job leaves cycles that hold large arrays, too few to trigger a collection
            assign_origin(self.record, source, self.config.origins)
            require_free_standing(source, model.surfaces)
            return state, model, infer_object_metadata(source, model.shape.box.size)

    def import_model(self, source: ObjectSource) -> ObjectModel:
        with self._stopwatch.time_stage("load"):
            return self.backend.import_model(source)

    def load_background(
        self, background: Background, metadata: ObjectMetadata, size: Size, rng: np.random.Generator
    ) -> BackgroundScene:
        """Replaces the scene with a background that suits an object."""
        scene_type = str(rng.choice(metadata.scene_types))
        with self._stopwatch.time_stage("load"):
            gc.collect()  # the previous scene left cycles that hold large arrays
            self._background_scene = load_background_scene(
                self.backend, background, metadata, scene_type, self.job.furniture, size, rng
            )
        self._background_states = ()
        return self._background_scene

    def set_background_states(self, states: Sequence[SceneState]) -> None:
        """States without the subject, which are rendered before each batch. The first sets the exposure."""
        self._background_states = states

    def inspect_state(self, state: SceneState) -> StateInspection:
        with self._stopwatch.time_stage("load"):
            return self.backend.inspect_state(state)

    def sample_viewpoint(self, state: SceneState) -> SceneState:
        """The state with a salient object as its subject, and a camera that has a clear view of it."""
        inseparable_ids = self.inspect_state(state).inseparable_ids
        scene_objects = tuple(
            replace(scene_object, salience=0.0)
            if index in inseparable_ids or not state.has_object(index)
            else scene_object
            for index, scene_object in enumerate(state.scene_map.objects)
        )
        scene, size = replace(state.scene_map, objects=scene_objects), self.sample_image_size()
        viewpoints, failed = find_viewpoints(scene, size, False, [], self.limits, self.rng)
        self.add_rejects(*build_pose_rejects(scene, failed))
        if not viewpoints:
            raise AssetError("no_focus", "no camera had a clear view of an object that can be edited")
        return state.replace_camera(viewpoints[0].camera).replace_subject(viewpoints[0].anchor)

    def place_object(self) -> SceneState:
        """The job's object as the subject, upright in a background, with room for any other orientation."""
        _, model, metadata = self.load_object()
        size = self.sample_image_size()
        background_scene = self.load_background(self.job.backgrounds[0], metadata, size, self.rng)
        radius, angles = model.shape.radius * metadata.scale, np.linspace(0, 2 * np.pi, 12, endpoint=False)
        cylinder = radius * np.array([(np.cos(angle), np.sin(angle), z) for angle in angles for z in (0, 2)])

        def arrange_variants(plan: PlacementPlan, shape: ObjectHull) -> None:
            plan.try_placements(VARIANT_COUNT, shape, 1.0, lambda position: [0.0])

        lookalikes, fill = background_scene.find_lookalikes(metadata), ANY_ORIENTATION_FILL_RANGE
        request = PlacementRequest(
            ObjectHull(cylinder),
            [],
            background_scene.tables,
            lookalikes,
            size,
            fill,
            background_scene.framing,
            1,
            arrange_variants,
        )
        plan = self.select_placement_plan(background_scene, request, metadata.name, self.rng)
        if not plan.selected:
            raise AssetError("no_room", "no position in the background passed the placement checks")
        self.add_object_credits(background_scene)
        [trial], background = plan.selected, background_scene.build_state(plan, radius, self.job.ref.seed)
        self.set_background_states([background])
        placement = Placement(trial.variant.placements[0].position, self.rng.uniform(0, 360), metadata.scale)
        state = background.add_object(
            model, placement, metadata.name, metadata.category, plan.ground.table_index
        )
        return state.replace_subject(state.objects[-1].id).add_check_results(*trial.check_results)

    def select_placement_plan(
        self,
        background_scene: BackgroundScene,
        request: PlacementRequest,
        subject: str | None,
        rng: np.random.Generator,
    ) -> PlacementPlan:
        """Returns the best plan. Records every other placement trial as a reject."""
        plans = build_placement_plans(background_scene.scene, request, self.limits, rng)
        self.add_rejects(*build_placement_rejects(plans, subject))
        return plans[0]

    def render_states(
        self,
        states: Sequence[SceneState],
        edit_scope: EditScope,
        settings: RenderSettings | None = None,
        exposure: float | None = None,
    ) -> list[Rendering]:
        """All renderings share one exposure, which is metered unless it is given."""
        if not states:
            return []
        settings = settings or RenderSettings(self.config.quality, self.config.passes)
        background_scene, backgrounds = self._background_scene, self._background_states
        if edit_scope is EditScope.CAMERA or any(state.camera is not states[0].camera for state in states):
            if background_scene and background_scene.photograph is not None:
                raise ValueError("the states of a batch must share one camera before a photograph")
            backgrounds = ()
        self._stopwatch.switch_stage("render")
        frames = self.backend.render_states(
            [*backgrounds, *states], edit_scope, settings, self._report_progress
        )
        self._stopwatch.switch_stage("check")
        if background_scene:
            tone_map, exposure = background_scene.create_tone_mapper(
                self.backend, states[0].get_camera(), frames[0], exposure
            )
        else:
            metered = frames[:1] if edit_scope is EditScope.LOCAL else frames
            exposure = meter_exposure(frame.color for frame in metered) if exposure is None else exposure
            tone_map = lambda frame: self.backend.apply_tone_mapping(frame.color, exposure)  # noqa: E731
        background_pixels = tone_map(frames[len(backgrounds) - 1]) if backgrounds else None
        return [
            Rendering(state, frame, tone_map(frame), exposure, background_pixels)
            for state, frame in zip(states, frames[len(backgrounds) :], strict=True)
        ]

    def add_view(
        self,
        rendering: Rendering,
        checks: Iterable[Check[MaskedImage]],
        details: BaseModel | None = None,
        pose: OrbitPose | None = None,
        masked_image: MaskedImage | None = None,
        subject: str | None = None,
    ) -> View:
        """`masked_image` and `subject` give the mask and the name for a state without a single subject.

        Every check runs, even after one rejects, so that other limits can be applied to the stored scores.
        """
        state, frame, masked_image = rendering.state, rendering.frame, masked_image or rendering.masked_image
        camera = CameraRecord.create_from_camera(state.get_camera(), pose)
        passes = () if state.backdrop else self.config.passes
        if passes and self._background_scene and self._background_scene.is_image:
            frame = mask_background_depth(frame, state.get_camera(), rendering.get_foreground_mask())
        view = View(
            image=self.encode_image(masked_image.pixels),
            mask=encode_mask(masked_image.mask),
            box=compute_bounding_box(masked_image.mask),
            camera=camera,
            subject=subject if state.subject_id is None else state.subject.name,
            verdicts=[
                *state.check_results,
                *(check.evaluate_candidate(masked_image, self.limits) for check in checks),
            ],
            passes=encode_passes(frame, camera.build_camera(), passes),
            details={**state.details, **(details.model_dump() if details else {})},
        )
        self.record.views.append(view)
        return view

    def encode_image(self, pixels: Array) -> bytes:
        return encode_image(pixels, self.config.image_format)

    def add_rejects(self, *rejects: Reject) -> None:
        self.record.rejects += rejects

    def add_credits(self, *credits: Credit) -> None:
        self.record.credits = sorted({*self.record.credits, *credits})

    def add_object_credits(self, background_scene: BackgroundScene) -> None:
        source = self.job.source
        self.add_credits(
            source.credit if isinstance(source, Asset) else BUILTIN_CREDIT, *background_scene.credits
        )

    def begin_step(self, index: int, count: int) -> None:
        """For a job with several batches: reports that step `index` of `count` is being planned."""
        self._stopwatch.switch_stage("gate")
        self._progress_range = index / count, (index + 1) / count
        self._report_progress(0.0)

    def finish_record(self) -> JobRecord:
        self._stopwatch.switch_stage(None)
        self.record.seconds = dict(self._stopwatch.seconds)
        return self.record

    def _report_progress(self, fraction: float) -> None:
        start, end = self._progress_range
        report_progress(start + fraction * (end - start))
