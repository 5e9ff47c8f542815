"""The base class of every rendered task, and the two check types that it runs automatically."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np

from assets_manifest.asset import Asset
from assets_manifest.backgrounds import Background
from assets_manifest.origins import BuiltinObject
from engine.checks.images import (
    OBJECT_IMAGE_CHECKS,
    SCENE_IMAGE_CHECKS,
    BrightnessCheck,
    MaskedImage,
    ObjectContrastCheck,
    OverexposureCheck,
)
from engine.checks.placements import PLACEMENT_CHECKS
from engine.core.check import Check, find_first_rejection
from engine.core.job import JobRef
from engine.core.records import CameraRecord, JobRecord, Pair, Reject, View
from engine.core.render_backend import EditScope, RenderBackend
from engine.core.scene_state import SceneState
from engine.core.task import Task
from engine.planning.viewpoints import VIEWPOINT_CHECKS
from engine.seeds import create_rng
from pipelines.render.config import RenderConfig
from pipelines.render.inputs import InputGroup, Inputs, collect_origins, list_group_assets, select_round_robin
from pipelines.render.job import RenderJob
from pipelines.render.views import Rendering
from pipelines.tasks.shared.job_context import JobContext


class StateCheck(Check[SceneState]):
    """Measures a planned state. A state that it rejects is not rendered."""

    stage = "gate"

    @abstractmethod
    def measure(self, state: SceneState, /) -> float | None:  # type: ignore[override]
        """None if the check does not apply to the state."""


class ImageCheck(Check[MaskedImage]):
    """Measures a rendered image and its subject's mask. `filter` can apply another limit to its score."""


class RenderTask(Task):
    """A job runs `plan_states`, `render_states` and `check_renderings`; the driver then calls `build_pairs`.

    Each job has a separate instance, so one step may keep values on `self` for the next. `build_pairs`
    runs in another process, and has only the stored views.
    """

    config: RenderConfig
    inputs: Inputs
    required_inputs: ClassVar[tuple[str, ...]] = ("objects",)
    edit_scope: ClassVar[EditScope] = EditScope.LOCAL
    rng_name: ClassVar[str] = "plan"  # with the job's seed, it seeds `JobContext.rng`
    checks: ClassVar[tuple[Check[Any], ...]] = (*PLACEMENT_CHECKS, *VIEWPOINT_CHECKS, *OBJECT_IMAGE_CHECKS)

    def __init__(self, config: RenderConfig, inputs: Inputs) -> None:
        super().__init__(config, inputs)
        self.sources = self.select_sources()
        self.origins = collect_origins(self.sources)

    def plan_states(self, context: JobContext) -> Sequence[SceneState]:
        """The states to render as one batch."""
        raise NotImplementedError(f"{type(self).__name__} must define plan_states(context)")

    def render_states(self, context: JobContext, states: Sequence[SceneState]) -> list[Rendering]:
        return context.render_states(states, self.edit_scope)

    def check_renderings(self, context: JobContext, renderings: Sequence[Rendering]) -> None:
        """Adds a view for each rendering, with the results of the image checks among `checks`."""
        built_in = (*SCENE_IMAGE_CHECKS, *OBJECT_IMAGE_CHECKS)
        checks = [check for check in self.checks if isinstance(check, ImageCheck) or check in built_in]
        for rendering in renderings:
            applicable = checks
            if rendering.state.subject_id is None or rendering.state.subject.is_removed:
                applicable = [
                    check
                    for check in checks
                    if isinstance(check, ImageCheck | BrightnessCheck | OverexposureCheck)
                ]
            elif rendering.background_pixels is None:
                applicable = [check for check in checks if not isinstance(check, ObjectContrastCheck)]
            context.add_view(rendering, applicable)

    def build_pairs(self, views: list[View], rng: np.random.Generator) -> Iterable[Pair]:
        """`views` are all those of one job, in order. A pair with a rejected view is dropped."""
        raise NotImplementedError(f"{type(self).__name__} must define build_pairs(views, rng)")

    def run_job(self, context: JobContext) -> None:
        """One batch. A task that plans from earlier renders overrides this, and calls it for each batch."""
        if states := [
            checked_state
            for state in self.plan_states(context)
            if (checked_state := self._apply_state_checks(context, state))
        ]:
            self.check_renderings(context, self.render_states(context, states))

    def select_sources(self) -> tuple[InputGroup, ...]:
        """The scenes or objects that jobs take in round-robin order."""
        return self.inputs.objects if "objects" in self.required_inputs else self.inputs.scenes

    def plan_job(self, ref: JobRef) -> RenderJob:
        config, inputs = self.config, self.inputs
        entry = select_round_robin(self.sources, config.seed, ref.ordinal)
        if "objects" not in self.required_inputs:
            return RenderJob(type(self), ref, config, inputs.get_scene_source(entry, ref.seed))
        source = entry if isinstance(entry, Asset) else BuiltinObject(entry, ref.seed)
        background = Background.create_from_entry(
            select_round_robin(inputs.backgrounds, config.seed + 1, ref.ordinal)
        )
        return RenderJob(
            type(self), ref, config, source, (background,), tuple(list_group_assets(inputs.furniture))
        )

    @classmethod
    def perform_job(cls, job: RenderJob, backend: RenderBackend) -> JobRecord:
        context = JobContext(job, backend, cls.rng_name)
        cls(job.config, Inputs((), (), (), ())).run_job(context)
        return context.finish_record()

    def build_job_pairs(self, ref: JobRef, record: JobRecord) -> list[Pair]:
        pairs = self.build_pairs(record.views, create_rng(ref.seed, "pairs"))
        return [pair for pair in pairs if pair.source.is_kept and pair.target.is_kept]

    def _apply_state_checks(self, context: JobContext, state: SceneState) -> SceneState | None:
        """The state with the results of its StateChecks, or None after recording its reject."""
        checks = (check for check in self.checks if isinstance(check, StateCheck))
        check_results = [check.evaluate_candidate(state, context.limits) for check in checks]
        if not find_first_rejection(check_results):
            return state.add_check_results(*check_results) if check_results else state
        subject = None if state.subject_id is None else state.subject.name
        pose = CameraRecord.create_from_camera(state.get_camera())
        context.add_rejects(
            Reject.create_from_check_results(
                "gate", [*state.check_results, *check_results], subject=subject, pose=pose
            )
        )
        return None
