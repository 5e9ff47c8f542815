"""Places a group layout in front of a camera, and runs its gate checks."""

from dataclasses import replace

import numpy as np

from engine.checks.arrangements import GROUP_GATES, GroupCandidate
from engine.checks.placements import (
    FrameMarginCheck,
    FreeSpaceCheck,
    GroundGapCheck,
    GroundSupportCheck,
    ObjectOcclusionCheck,
    PlacementCandidate,
)
from engine.core.check import CheckResult, evaluate_until_rejected, find_first_rejection
from engine.geometry.camera import UP
from engine.geometry.placement import VIEWS, ObjectHull, Placement, compute_yaw_for_view
from engine.planning.layouts import LayoutSlot
from engine.planning.placement_plans import PlacementPlan, PlacementTrial

MAX_LIFT_FRACTION = 0.1  # of an object's radius: the maximum height offset from a rug or a road's camber

GROUP_PLACEMENT_CHECKS = (
    FrameMarginCheck(),
    GroundSupportCheck(),
    GroundGapCheck(),
    FreeSpaceCheck(),
    ObjectOcclusionCheck(),
)


def compute_layout_shape(layout: list[LayoutSlot]) -> ObjectHull:
    return ObjectHull.create_from_vertices(np.concatenate([slot.hull for slot in layout]))


def place_layout(layout: list[LayoutSlot], plan: PlacementPlan) -> list[LayoutSlot]:
    """Returns the slots in world space: at the plan's anchor point, facing its camera, on the ground."""
    slots = [slot.apply_transform(_build_group_placement(plan)) for slot in layout]
    lifts = [0.0 if slot.support is not None else _compute_ground_offset(slot, plan) for slot in slots]
    lifts_by_reference = {slot.reference: lift for slot, lift in zip(slots, lifts, strict=True)}
    return [
        slot.apply_transform(
            Placement(UP * (lift if slot.support is None else lifts_by_reference[slot.support]), 0.0, 1.0)
        )
        for slot, lift in zip(slots, lifts, strict=True)
    ]


def try_group_placement(layout: list[LayoutSlot], plan: PlacementPlan, shape: ObjectHull) -> None:
    """Adds the whole group as one variant, so that scene objects between its members are removed."""
    group_variant = PlacementCandidate(plan.ground, plan.camera, shape, (_build_group_placement(plan),))
    plan.trials.append(
        trial := PlacementTrial(
            group_variant, _evaluate_group(place_layout(layout, plan), group_variant, plan)
        )
    )
    if trial.passed:
        plan.selected.append(trial)


def _build_group_placement(plan: PlacementPlan) -> Placement:
    return Placement(
        plan.anchor_point,
        compute_yaw_for_view(VIEWS.index("front"), plan.anchor_point, plan.camera.position),
        1.0,
    )


def _compute_ground_offset(slot: LayoutSlot, plan: PlacementPlan) -> float:
    shape, position = slot.layout_object.shape, slot.placement.position
    max_lift = MAX_LIFT_FRACTION * shape.radius
    lift = plan.ground.measure_heights(position[None], position[2] + max_lift)[0] - position[2]
    return float(lift) if abs(lift) < max_lift else 0.0


def _evaluate_group(
    slots: list[LayoutSlot], group_variant: PlacementCandidate, plan: PlacementPlan
) -> list[CheckResult]:
    member_variants = [
        replace(group_variant, shape=slot.layout_object.shape, placements=(slot.placement,)) for slot in slots
    ]
    grounded = [variant for variant, slot in zip(member_variants, slots, strict=True) if slot.support is None]
    check_results = []
    for check, variants in zip(
        GROUP_PLACEMENT_CHECKS,
        ([group_variant], grounded, grounded, member_variants, member_variants),
        strict=True,
    ):
        select_worst = max if check.is_upper_bound else min
        check_results.append(check.apply_threshold(select_worst(map(check.measure, variants)), plan.limits))
        if find_first_rejection(check_results):
            return check_results
    return check_results + evaluate_until_rejected(
        GROUP_GATES, GroupCandidate(slots, plan.camera), plan.limits
    )
