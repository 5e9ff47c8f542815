"""The checks of compose cases."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import cv2
import numpy as np

from engine.arrays import Array
from engine.checks.appearance import AppearanceDescriptor, convert_to_weighted_lab
from engine.checks.images import MaskedImage
from engine.core.check import Check, Limits
from engine.core.reasons import KEEP_LIMIT_ADVICE, Reason
from engine.geometry.camera import Camera
from engine.geometry.orbit import wrap_degrees
from engine.geometry.placement import VIEWS, Placement, compute_yaw_for_view
from engine.geometry.relations import Relation, RenderedInstance
from engine.imaging.outlines import compute_outline_contrast

OCCLUSION_GRID_PIXELS = 128
OUTLINE_BLUR_FRACTION = (
    1 / 128
)  # of the image's shorter side: the blur sigma for comparing both sides of an outline
MIN_EDGE_CONTRAST = 10  # 8-bit levels, in any channel


class AppearanceDistanceCheck(Check[tuple[AppearanceDescriptor, list[AppearanceDescriptor]]]):
    name, limit, reason = "look_difference", 0.25, "objects_look_alike"
    score_description = (
        "The fraction of the object that clearly differs in color or outline from the most similar one of "
        "its kind, at equal size and in even light."
    )
    meaning = "The object looked too like another of its kind for an image to tell which it shows."
    advice = f"Give `--objects` that differ more within each kind, in colour or in shape. {KEEP_LIMIT_ADVICE}"
    stage = "gate"
    is_relaxable = False

    def measure(self, candidate: tuple[AppearanceDescriptor, list[AppearanceDescriptor]]) -> float:
        appearance, others = candidate
        return min((appearance.compute_distance(other) for other in others), default=1.0)


class DuplicateAppearanceCheck(AppearanceDistanceCheck):
    name, limit, reason = "twin_difference", 0.1, "object_has_twin"
    score_description = "The same as `look_difference`, against objects of all other kinds."
    meaning = "The object looked the same as one that goes by another name."
    advice = f"Leave one of the two out of `--objects`, or give both one name. {KEEP_LIMIT_ADVICE}"


class GroupMember(Protocol):
    """One placed copy of a referenced object."""

    @property
    def reference(self) -> int: ...

    @property
    def support(self) -> int | None: ...

    @property
    def placement(self) -> Placement: ...

    @property
    def hull(self) -> Array: ...

    @property
    def reference_yaw_degrees(self) -> float:
        """The yaw in its reference image; 0 faces the camera."""


@dataclass(frozen=True, eq=False)
class GroupCandidate:
    """Objects in the world, before they are rendered."""

    slots: Sequence[GroupMember]
    camera: Camera


class MemberSizeCheck(Check[GroupCandidate]):
    name, limit, reason = "member_size", 0.12, "member_too_small"
    max_score = math.inf
    score_description = "The object's longer side divided by the image's shorter side."
    meaning = "An object of the group was too small. The score is its longer side over the image's shorter."
    advice = "Give `--objects` of more alike sizes, or check each `size` in the manifest."
    stage = "gate"

    def measure(self, group: GroupCandidate) -> float:
        sides = [np.ptp(group.camera.project(slot.hull)[0], axis=0).max() for slot in group.slots]
        return float(min(sides) / min(group.camera.size))


class MemberOcclusionCheck(Check[GroupCandidate]):
    name, limit, reason = "member_clear", 0.72, "member_blocked"
    score_description = "The fraction of the object's convex outline that nearer objects leave free."
    meaning = "The outlines of nearer objects of the group covered too much of one."
    advice = "Use `--backgrounds` with wider floors and tables."
    stage = "gate"

    def measure(self, group: GroupCandidate) -> float:
        camera = group.camera.scale_resolution(OCCLUSION_GRID_PIXELS / min(group.camera.size))
        depths = {slot.reference: camera.project(slot.placement.position)[1] for slot in group.slots}
        covered, visible_fractions = np.zeros(camera.size[::-1], bool), []
        # A stacked object sorts directly before its support.
        for slot in sorted(
            group.slots,
            key=lambda slot: (
                (depths[slot.reference], 1) if slot.support is None else (depths[slot.support], 0)
            ),
        ):
            outline = cv2.convexHull(camera.project(slot.hull)[0].round().astype(np.int32))
            footprint = cv2.fillConvexPoly(np.zeros(covered.shape, np.uint8), outline, (1,)) > 0
            visible_fractions.append((footprint & ~covered).sum() / max(footprint.sum(), 1))
            covered |= footprint
        return float(min(visible_fractions))


class ViewChangeCheck(Check[GroupCandidate]):
    name, limit, reason = "view_change", 25.0, "view_as_in_reference"
    max_score = 180.0
    score_description = "The angle between the views in the reference and the target, in degrees."
    meaning = (
        "An object showed nearly the view of its reference. The score is the turn between them, in degrees."
    )
    advice = "Nothing needs to change while enough cases pass: another arrangement is tried."
    stage = "gate"

    def measure(self, group: GroupCandidate) -> float:
        def compute_yaw_change(slot: GroupMember) -> float:
            facing = compute_yaw_for_view(
                VIEWS.index("front"), slot.placement.position, group.camera.position
            )
            return float(abs(wrap_degrees(slot.placement.yaw_degrees - facing - slot.reference_yaw_degrees)))

        return min(map(compute_yaw_change, group.slots))


@dataclass(frozen=True, eq=False)
class RenderedGroup:
    """A rendered group."""

    pixels: Array
    instances: list[RenderedInstance]
    relations: list[Relation]
    hard_negatives: Mapping[int, list[int]]  # by selected reference index
    colors: Mapping[int, Array]  # the mean color of each reference image


def compute_mean_color(pixels: Array, mask: Array) -> Array:
    return np.asarray(convert_to_weighted_lab(pixels)[mask].mean(axis=0)) if mask.any() else np.zeros(3)


def measure_outline_clarity(pixels: Array, mask: Array) -> float:
    """Returns the fraction of the mask's outline with a color step of at least MIN_EDGE_CONTRAST."""
    sigma = max(OUTLINE_BLUR_FRACTION * min(mask.shape), 0.8)
    steps = compute_outline_contrast(pixels, mask, lambda values: cv2.GaussianBlur(values, (0, 0), sigma))
    return float((steps >= MIN_EDGE_CONTRAST).mean()) if len(steps) else 0.0


class OutlineClarityCheck(Check[MaskedImage]):
    name, limit, reason = "clear_outline", 0.6, "outline_lost"
    score_description = "The fraction of the object's outline that stands out from its surroundings."
    meaning = "Too little of an object's outline stood out from what lay around it."
    advice = "Use `--backgrounds` of other colours than the objects."

    def measure(self, masked_image: MaskedImage) -> float:
        return measure_outline_clarity(masked_image.pixels, masked_image.mask)


class MemberVisibilityCheck(Check[RenderedGroup]):
    name, limit, reason = "member_visible", 0.75, "member_hidden"
    score_description = "The visible fraction of the rendered object."
    meaning = "In the render, too much of one of the chosen objects was behind something."
    advice = "Use emptier `--backgrounds`."

    def measure(self, group: RenderedGroup) -> float:
        pixel_counts = [(instance.mask.sum(), instance.hidden.sum()) for instance in group.instances]
        return float(
            min(visible_count / max(visible_count + hidden, 1) for visible_count, hidden in pixel_counts)
        )


class ColorConfusionCheck(Check[RenderedGroup]):
    name, limit, is_upper_bound, reason = "color_confusion", 3.0, True, "looks_like_negative"
    max_score = math.inf
    score_description = (
        "How much closer the object's mean color is to a hard negative's reference than to its own, in "
        "CIELAB with lightness halved and strong chroma damped."
    )
    meaning = "In the target's light, a chosen object had the colour of a hard negative rather than its own."
    advice = f"Use `--backgrounds` with white light. {KEEP_LIMIT_ADVICE}"
    is_relaxable = False

    def measure(self, group: RenderedGroup) -> float:
        return max(0.0, *self._compute_color_margins(group).values())

    def find_confusable_negatives(self, group: RenderedGroup, limits: Limits) -> set[int]:
        """Returns the hard negatives to omit so that the case passes. Each selected object keeps one."""
        margins = self._compute_color_margins(group)
        optional_negatives = (
            index
            for negatives in group.hard_negatives.values()
            for index in sorted(negatives, key=margins.__getitem__)[1:]
        )
        return {index for index in optional_negatives if self.apply_threshold(margins[index], limits).reason}

    def _compute_color_margins(self, group: RenderedGroup) -> dict[int, float]:
        """Returns, per hard negative, the color distance to the correct reference minus that to it."""
        margins: dict[int, float] = {}
        for instance in group.instances:
            rendered_color = compute_mean_color(group.pixels, instance.mask)
            reference_distance = np.linalg.norm(rendered_color - group.colors[instance.reference])
            for negative in group.hard_negatives[instance.reference]:
                margin = float(reference_distance - np.linalg.norm(rendered_color - group.colors[negative]))
                margins[negative] = max(margin, margins.get(negative, margin))
        return margins


class RelationCoverageCheck(Check[RenderedGroup]):
    name, limit, reason = "related_share", 1.0, "close_call"
    score_description = "The fraction of the chosen objects that are clearly in some spatial relation."
    meaning = "A chosen object was not plainly left of, right of, on, under, behind or before any other."
    advice = (
        "Nothing needs to change while enough cases pass: another choice of objects is tried. "
        f"{KEEP_LIMIT_ADVICE}"
    )
    is_relaxable = False

    def measure(self, group: RenderedGroup) -> float:
        related = {index for first, _, second in group.relations for index in (first, second)}
        return len(related) / len({instance.reference for instance in group.instances})


GROUP_GATES: tuple[Check[GroupCandidate], ...] = (
    MemberSizeCheck(),
    MemberOcclusionCheck(),
    ViewChangeCheck(),
)
RENDERED_GROUP_CHECKS: tuple[Check[RenderedGroup], ...] = (
    MemberVisibilityCheck(),
    ColorConfusionCheck(),
    RelationCoverageCheck(),
)

NO_PARTNER = "no_partner"
ARRANGEMENT_GATES: tuple[Check[Any], ...] = (
    AppearanceDistanceCheck(),
    DuplicateAppearanceCheck(),
    *GROUP_GATES,
)
ARRANGEMENT_CHECKS: tuple[Check[Any], ...] = (OutlineClarityCheck(), *RENDERED_GROUP_CHECKS)
ARRANGEMENT_REASONS = {
    NO_PARTNER: Reason(
        meaning="No two kinds of a like size were left, each with two objects that can be told apart.",
        advice="Give `--objects` of more kinds, with names, and at least two different ones of each kind.",
    ),
}
