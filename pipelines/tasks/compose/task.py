"""The compose task: one reference image for each of up to 32 objects, then targets that show a few."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from assets_manifest.asset import Asset
from assets_manifest.backgrounds import Background
from assets_manifest.origins import BuiltinObject, get_origin_id
from engine.checks.arrangements import ARRANGEMENT_CHECKS, ARRANGEMENT_GATES, ARRANGEMENT_REASONS, NO_PARTNER
from engine.checks.images import ObjectSeparationCheck
from engine.core.charts import (
    CategoryAxis,
    Chart,
    StepAxis,
)
from engine.core.job import JobRef
from engine.core.records import JobRecord, Pair, Reject, Stage, View
from engine.core.render_backend import EditScope
from engine.core.scene_state import SceneState
from engine.errors import AssetError
from engine.planning.groups import GROUP_PLACEMENT_CHECKS
from engine.seeds import create_rng
from pipelines.render.config import RenderConfig
from pipelines.render.inputs import Inputs, list_group_assets, select_round_robin
from pipelines.render.job import RenderJob
from pipelines.render.views import Rendering
from pipelines.tasks.compose.candidates import (
    AssetPool,
    KindCandidates,
    sample_builtin_kind,
    sample_filler_kinds,
)
from pipelines.tasks.compose.cases import MAX_REFERENCE_COUNT, MIN_REFERENCE_COUNT, build_case
from pipelines.tasks.compose.references import REFERENCE_CHECKS, ReferenceObject, render_references
from pipelines.tasks.compose.targets import check_target, plan_target
from pipelines.tasks.shared.job_context import JobContext
from pipelines.tasks.shared.render_task import RenderTask

CASES_PER_JOB = 12


@dataclass(frozen=True)
class ComposeJob(RenderJob):
    """`source` is the first reference object, and `backgrounds` has one entry per case."""

    kinds: tuple[KindCandidates, ...] = ()
    max_reference_count: int = MAX_REFERENCE_COUNT


class ComposeTask(RenderTask):
    """Targets are planned from the rendered references, and each is a separate batch."""

    name = "compose"
    required_inputs = ("objects",)
    edit_scope = EditScope.GLOBAL
    rng_name = "cast"
    checks = (
        *REFERENCE_CHECKS,
        *GROUP_PLACEMENT_CHECKS,
        *ARRANGEMENT_GATES,
        *ARRANGEMENT_CHECKS,
        ObjectSeparationCheck(),
    )
    pairs_per_job, views_per_job = CASES_PER_JOB, CASES_PER_JOB + MAX_REFERENCE_COUNT
    columns = {"reference_images": list[bytes], "checklist": list[dict], "instance_mask": bytes}
    reasons = ARRANGEMENT_REASONS
    audits = ("references",)
    charts = (
        Chart("References in a case", StepAxis("reference_image_count")),
        Chart("Checklist items", CategoryAxis("checklist_dimension", "by dimension")),
    )
    card_note = "A `compose` row has `reference_images` in place of a source image."
    scorers = ("checklist",)

    def __init__(self, config: RenderConfig, inputs: Inputs) -> None:
        super().__init__(config, inputs)
        objects = list_group_assets(inputs.objects)
        self._pool = AssetPool(objects)
        # As furniture, an object could stand in the background under another name, or in the other split.
        origins = set(map(get_origin_id, objects))
        self._furniture = tuple(
            asset for asset in list_group_assets(inputs.furniture) if get_origin_id(asset) not in origins
        )

    def plan_job(self, ref: JobRef) -> ComposeJob:
        config, rng = self.config, create_rng(ref.seed, "kinds")
        entry = select_round_robin(self.inputs.objects, config.seed, ref.ordinal)
        primary = entry if isinstance(entry, Asset) else BuiltinObject(entry, ref.seed)
        kinds = (
            self._pool.sample_kinds(primary, rng)
            if isinstance(primary, Asset)
            else (sample_builtin_kind(primary, rng),)
        )
        backgrounds = tuple(
            Background.create_from_entry(
                select_round_robin(
                    self.inputs.backgrounds, config.seed + 1, ref.ordinal * CASES_PER_JOB + case
                )
            )
            for case in range(CASES_PER_JOB)
        )
        return ComposeJob(type(self), ref, config, primary, backgrounds, self._furniture, kinds)

    def run_job(self, context: JobContext) -> None:
        job, rng = cast(ComposeJob, context.job), context.rng
        self.size, max_count = context.sample_image_size(), job.max_reference_count
        self.references_by_index: dict[
            int, ReferenceObject
        ] = {}  # by the index of its reference among the record's views
        render_references(context, self.references_by_index, job.kinds, max_count, self.size)
        initial_references = list(self.references_by_index.values())
        if initial_references and len(initial_references) < max_count:
            kinds = sample_filler_kinds(
                initial_references[0].metadata,
                initial_references[0].layout_object.longest_side,
                [reference.metadata for reference in initial_references],
                rng,
            )
            render_references(context, self.references_by_index, kinds, max_count, self.size)

        case_count = len(job.backgrounds)
        self.reference_counts = rng.permutation(
            np.geomspace(MIN_REFERENCE_COUNT, max_count, case_count).round()
        )
        for index in range(case_count if initial_references else 0):
            self.case_index = index
            context.begin_step(case_count + index, 2 * case_count)
            try:
                super().run_job(context)
            except AssetError as error:
                stage: Stage = "gate" if error.reason == NO_PARTNER else "load"
                context.add_rejects(Reject(stage=stage, reason=error.reason, detail=error.detail))

    def plan_states(self, context: JobContext) -> list[SceneState]:
        index, job = self.case_index, context.job
        rng, count = create_rng(job.ref.seed, "case", index), int(self.reference_counts[index])
        self.target = plan_target(
            context, self.references_by_index, job.backgrounds[index], count, self.size, rng
        )
        return [self.target.state] if self.target else []

    def check_renderings(self, context: JobContext, renderings: Sequence[Rendering]) -> None:
        assert self.target
        check_target(context, self.references_by_index, self.target, renderings[0])

    def build_pairs(self, views: Sequence[View], rng: np.random.Generator) -> Iterator[Pair]:
        """The case whose target is the last of `views`."""
        if views[-1].is_kept and (case := build_case(list(views), views[-1], rng)):
            yield case

    def build_job_pairs(self, ref: JobRef, record: JobRecord) -> list[Pair]:
        """Each case has a separate RNG, so that rejecting one changes no other."""
        return [
            case
            for index, view in enumerate(record.views)
            if "placed" in view.details
            for case in self.build_pairs(record.views[: index + 1], create_rng(ref.seed, "pairs", index))
        ]
