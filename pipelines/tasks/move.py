"""The move task: one world orientation, eight positions, and a scale change at every second step."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from engine.checks.images import OBJECT_IMAGE_CHECKS
from engine.checks.placements import PLACEMENT_CHECKS
from engine.core.charts import (
    CategoryAxis,
    Chart,
    RangeAxis,
    build_box_position_chart,
)
from engine.core.records import Pair, View
from engine.core.scene_state import SceneState
from engine.geometry.placement import VIEWS, ObjectHull, compute_yaw_for_view
from engine.imaging.red_box import draw_red_box
from engine.instructions.objects import MOVE_TEMPLATE, sample_move_instruction
from engine.planning.pairing import build_ring_pairs
from engine.planning.placement_plans import ATTEMPTS_PER_VARIANT, VARIANT_COUNT, PlacementPlan
from pipelines.render.views import Rendering
from pipelines.tasks.shared.job_context import JobContext
from pipelines.tasks.shared.object_task import (
    ObjectDetails,
    ObjectTask,
    build_object_caption,
    build_object_columns,
)

FILL_FRACTION_RANGE = (0.26, 0.36)
SMALL_SCALE_RANGE, LARGE_SCALE_RANGE = (0.78, 0.92), (1.08, 1.22)


class MoveTask(ObjectTask):
    name = "move"
    checks = (*PLACEMENT_CHECKS, *OBJECT_IMAGE_CHECKS)
    views_per_job = pairs_per_job = VARIANT_COUNT
    columns = {
        **dict.fromkeys(("source_view", "target_view"), str | None),
        **dict.fromkeys(("source_box_3d", "target_box_3d"), list[list[float]]),
        "scale_ratio": float,
        "clean_source_image": bytes,
    }
    is_default = True
    audits = ("red_box",)
    charts = (
        Chart("Views", CategoryAxis("target_view", order=VIEWS)),
        Chart(
            "Change of size",
            RangeAxis("scale_ratio", "target over source", (0.6, 0.8, 0.95, 1.05, 1.25, 1.6)),
        ),
        build_box_position_chart("source"),
    )
    balance_column = "scale_ratio"
    webdataset_directory = "object_moving"
    benchmark_role = "translation"
    scorers = ("moving_score", "pixel_match_by_scale")

    def plan_states(self, context: JobContext) -> list[SceneState]:
        _, model, metadata = context.load_object()
        view_index = int(context.rng.integers(len(VIEWS)))
        return self.plan_placements(
            context, model, metadata, FILL_FRACTION_RANGE, VARIANT_COUNT, partial(_arrange_ring, view_index)
        )

    def check_renderings(self, context: JobContext, renderings: Sequence[Rendering]) -> None:
        super().check_renderings(context, renderings)
        views = context.record.views
        # The red box is drawn on the unencoded pixels, so that no source image is compressed twice.
        for source, target in build_ring_pairs(len(views), closed=len(views) == VARIANT_COUNT):
            if box := views[target].box:
                marked = draw_red_box(renderings[source].pixels, box, context.rng)
                views[source].attachments[str(target)] = context.encode_image(marked)

    def build_pairs(self, views: Sequence[View], rng: np.random.Generator) -> Iterator[Pair]:
        for source in views:
            for index, marked in source.attachments.items():
                target = views[int(index)]
                if not (source.is_kept and target.is_kept):
                    continue
                assert source.box and target.box
                phrase = ObjectDetails.model_validate(source.details).phrase
                columns = build_object_columns(source, target)
                yield Pair(
                    source,
                    target,
                    MOVE_TEMPLATE.format(subject=phrase),
                    sample_move_instruction(phrase, columns["scale_ratio"], source.box, target.box, rng),
                    build_object_caption(target),
                    columns | {"source_image": marked, "clean_source_image": source.image},
                )


def _arrange_ring(view_index: int, plan: PlacementPlan, shape: ObjectHull) -> None:
    """Places a cycle of variants. Each scale is used twice in a row, so half of the moves change it."""
    yaw_degrees, scales = (
        compute_yaw_for_view(view_index, plan.anchor_point, plan.camera.position),
        _sample_ring_scales(plan.rng),
    )
    for slot in range(VARIANT_COUNT):
        placed = [trial.variant for trial in plan.selected]
        partners = placed[-1:] + (placed[:1] if slot == VARIANT_COUNT - 1 else [])
        plan.try_placements(
            2 * ATTEMPTS_PER_VARIANT, shape, scales[len(placed)], lambda _: [yaw_degrees], *partners
        )
        if not plan.selected:
            return


def _sample_ring_scales(rng: np.random.Generator) -> list[float]:
    first = rng.integers(2)
    scales = [
        rng.uniform(*(SMALL_SCALE_RANGE, LARGE_SCALE_RANGE)[(first + step) % 2])
        for step in range(VARIANT_COUNT // 2)
    ]
    return np.roll(np.repeat(scales, 2), rng.integers(2)).tolist()
