"""The rotate task: renders each distinguishable canonical view with all else held constant."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from assets_manifest.object_metadata import find_facing_part, has_front
from engine.checks.images import OBJECT_IMAGE_CHECKS
from engine.checks.placements import PLACEMENT_CHECKS, MoveOverlapCheck
from engine.checks.view_similarity import RenderedViewDifferenceCheck, TurntableViews, ViewDifferenceCheck
from engine.core.charts import (
    CategoryAxis,
    Chart,
)
from engine.core.check import CheckResult
from engine.core.records import Pair, Reject, View
from engine.core.scene_state import SceneState
from engine.geometry.placement import VIEWS, ObjectHull, compute_yaw_for_view
from engine.imaging.encoding import encode_thumbnail
from engine.instructions.objects import ROTATE_TEMPLATE, sample_rotation_instruction
from engine.planning.pairing import build_ring_pairs
from engine.planning.placement_plans import VARIANT_COUNT, PlacementPlan
from pipelines.render.inputs import InputGroup
from pipelines.render.views import Rendering
from pipelines.tasks.shared.job_context import JobContext
from pipelines.tasks.shared.object_task import (
    ObjectDetails,
    ObjectTask,
    build_object_caption,
    build_object_columns,
)
from pipelines.tasks.shared.previews import render_canonical_views

FILL_FRACTION_RANGE = (0.4, 0.56)
SCALE_RANGE = (0.9, 1.1)
TURNTABLE_PIXELS = 80


class RotateTask(ObjectTask):
    name = "rotate"
    checks = (
        ViewDifferenceCheck(),
        *(check for check in PLACEMENT_CHECKS if not isinstance(check, MoveOverlapCheck)),
        *OBJECT_IMAGE_CHECKS,
        RenderedViewDifferenceCheck(),
    )
    views_per_job = pairs_per_job = len(VIEWS)
    columns = {
        **dict.fromkeys(("source_view", "target_view"), str),
        **dict.fromkeys(("source_box_3d", "target_box_3d"), list[list[float]]),
        "scale_ratio": float,
    }
    is_default = True
    requires_front = True
    audits = ("canonical_view",)
    charts = (
        Chart(
            "Source view by target view",
            CategoryAxis("target_view", "target", VIEWS),
            CategoryAxis("source_view", "source", VIEWS),
        ),
    )
    balance_column = "target_view"
    webdataset_directory = "object_rotation"
    benchmark_role = "rotation"
    scorers = ("rotation_score", "pixel_match_by_view")

    def select_sources(self) -> tuple[InputGroup, ...]:
        return tuple(filter(None, (tuple(filter(has_front, group)) for group in self.inputs.objects)))

    def plan_states(self, context: JobContext) -> list[SceneState]:
        isolated, model, metadata = context.load_object()
        distinct = _find_distinct_views(context, isolated, metadata.name)
        if len(distinct) < 2:
            return []

        def arrange_variants(plan: PlacementPlan, shape: ObjectHull) -> None:
            camera_position, scale = plan.camera.position, plan.rng.uniform(*SCALE_RANGE)
            plan.try_placements(
                VARIANT_COUNT,
                shape,
                scale,
                lambda position: [compute_yaw_for_view(view, position, camera_position) for view in distinct],
            )

        states = self.plan_placements(context, model, metadata, FILL_FRACTION_RANGE, 1, arrange_variants)
        return [
            replace(state, check_results=(check_result, *state.check_results))
            for state, check_result in zip(states, distinct.values(), strict=bool(states))
        ]

    def check_renderings(self, context: JobContext, renderings: Sequence[Rendering]) -> None:
        super().check_renderings(context, renderings)
        turntable_views = TurntableViews(
            [rendering.pixels for rendering in renderings],
            [rendering.masked_image.mask for rendering in renderings],
        )
        for index, view in enumerate(context.record.views):
            view.verdicts.append(
                RenderedViewDifferenceCheck().evaluate_candidate((turntable_views, index), context.limits)
            )

    def build_pairs(self, views: Sequence[View], rng: np.random.Generator) -> Iterator[Pair]:
        kept_views = [views[index] for index in rng.permutation(len(views)) if views[index].is_kept]
        for first, second in build_ring_pairs(len(kept_views)):
            source, target = kept_views[first], kept_views[second]
            details = ObjectDetails.model_validate(target.details)
            assert details.view
            part = find_facing_part(target.subject, details.category)
            yield Pair(
                source,
                target,
                ROTATE_TEMPLATE.format(subject=details.phrase, view=details.view),
                sample_rotation_instruction(details.phrase, details.view, rng, part),
                build_object_caption(target),
                build_object_columns(source, target),
            )


def _find_distinct_views(
    context: JobContext, isolated: SceneState, name: str | None
) -> dict[int, CheckResult]:
    """Returns check results by index into VIEWS. Records a reject for each view too similar to another."""
    turntable_views, distinct = render_canonical_views(context.backend, isolated, TURNTABLE_PIXELS), {}
    for index, image in enumerate(turntable_views.images):
        check_result = ViewDifferenceCheck().evaluate_candidate((turntable_views, index), context.limits)
        if check_result.reason:
            context.add_rejects(
                Reject.create_from_check_results(
                    "gate", [check_result], subject=name, thumbnail=encode_thumbnail(image)
                )
            )
        else:
            distinct[index] = check_result
    return distinct
