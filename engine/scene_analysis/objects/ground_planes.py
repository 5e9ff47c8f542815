"""Finds the ground that a model file supplies under its object: a plane, a disc, a slab or a shadow card.

It works on triangles, because the ground may be tiled, or welded to the object as in a scan.
"""

import numpy as np

from engine.arrays import Array
from engine.geometry.box import Box
from engine.geometry.rays import MISS, RayCaster
from engine.scene_analysis.objects.model_parts import (
    MIN_SCENERY_METERS,
    MIN_SUBJECT_METERS,
    ModelParts,
    is_plausible_subject,
)

# Heights above the model's lowest point under which the ground is searched, as fractions of its width.
CUT_HEIGHTS = np.append(np.geomspace(1e-5, 0.06, 12), 0.16)
MAX_SHEET_THICKNESS = 1e-3  # of the ground's width; no real base is this thin
MIN_COVERAGE = 0.45  # of the ground's bounding rectangle; a square at 45 degrees covers 0.5
MIN_HEIGHT_TO_THICKNESS = 2.0  # keys, handles and labels are lower than this
MIN_SUBJECT_HEIGHT = 0.002  # of its diagonal; a decal is lower, and a rug higher
MAX_SUNKEN_FRACTION = 0.25  # of the subject's height
# Minimum widths of the ground, in multiples of the subject's footprint.
CARD_RATIO, SHEET_RATIO = 1.1, 1.4
# Minimum widths of a slab, in multiples of the subject's longest side. A file in centimeters or inches
# makes a plate measure over MAX_METRIC_WIDTH, so the stricter ratio applies there.
METRIC_SLAB_RATIO, SLAB_RATIO, MAX_METRIC_WIDTH = 2.0, 4.0, 8.0
# A slab that is thicker than this fraction of its width must be a plain block, unlike a table or a basin.
THICK_SLAB_FRACTION, MIN_PLAIN_FRACTION = 0.06, 0.95
# A slab under MIN_SCENERY_METERS must be a plain square block, unlike a plate or a board, and this wide.
SMALL_SLAB_RATIO, MAX_SQUARE_ASPECT = 3.0, 1.05


def find_ground_plane(model: ModelParts, selection: Array) -> Array | None:
    """(T,) mask of the ground within `selection`, or None."""
    bounds = model.get_bounds(model.exclude_strays(selection))
    previous_count = 0
    for height in CUT_HEIGHTS * bounds.size[:2].min():
        below = selection & (model.triangles.high[:, 2] <= bounds.low[2] + height)
        is_wide = model.horizontal_area[below].sum() >= MIN_COVERAGE * bounds.size[:2].prod()
        if is_wide and below.sum() > previous_count and model.has_area(selection & ~below):
            previous_count = below.sum()
            if (ground := _extract_ground(model, below, selection & ~below)) is not None:
                return ground
    return None


def _extract_ground(model: ModelParts, below: Array, above: Array) -> Array | None:
    """The ground among the triangles `below`, if the triangles `above` are an object that stands on it."""
    triangles = model.triangles
    subject = model.exclude_strays(above)
    box = model.get_bounds(subject)
    margin = 0.01 * box.size[:2]
    protrudes = (triangles.low[:, :2] < box.low[:2] - margin) | (
        triangles.high[:, :2] > box.high[:2] + margin
    )
    outside = below & protrudes.any(axis=1)
    if not model.has_area(outside):
        return None
    outside = model.exclude_strays(outside)
    extent = model.get_bounds(outside)
    # Quantiles, so that fragments on the ground do not thicken it.
    bottom, top = (
        float(
            np.quantile(corner[outside, 2], fraction, weights=triangles.area[outside], method="inverted_cdf")
        )
        for corner, fraction in ((triangles.low, 0.02), (triangles.high, 0.98))
    )
    is_card = model.has_area_majority(model.surfaces.see_through, outside)
    if not (
        is_plausible_subject(box, extent.size[:2].min(), top)
        and box.high[2] - top
        > max(MIN_HEIGHT_TO_THICKNESS * (top - bottom), MIN_SUBJECT_HEIGHT * box.diagonal)
    ):
        return None
    tolerance = MAX_SHEET_THICKNESS * box.diagonal
    is_horizontal = (triangles.low[:, 2] >= top - tolerance) | (triangles.high[:, 2] <= bottom + tolerance)
    area = model.horizontal_area
    is_plain = area[outside & is_horizontal].sum() >= MIN_PLAIN_FRACTION * area[outside].sum()
    if not (is_plain or top - bottom <= THICK_SLAB_FRACTION * extent.size[:2].min()):
        return None
    coverage = _measure_coverage(model, below, extent)
    if coverage < MIN_COVERAGE or not (
        _is_oversized(extent, top - bottom, box, is_card, model.is_named_scenery(outside, subject))
        or (is_plain and coverage >= MIN_PLAIN_FRACTION and _is_small_slab(extent, box))
    ):
        return None

    # Within the subject's footprint, its own underside and feet lie below the cut too.
    components, index = model.measure_components(below | above)
    is_buried = (components.high[:, 2] <= top + tolerance) & (components.low[:, 2] >= bottom - tolerance)
    is_buried &= components.low[:, 2] < top - tolerance
    is_buried |= np.isin(np.arange(len(components)), index[outside]) & (
        components.high[:, 2] <= extent.high[2]
    )
    is_welded = components.width > extent.size[:2].min() / 2
    ground = (below & is_buried[index]) | (outside & is_welded[index])
    remainder = model.get_bounds(model.exclude_strays((below | above) & ~ground))
    is_standing = bottom - remainder.low[2] <= MAX_SUNKEN_FRACTION * remainder.size[2]
    return ground if is_standing and ground.any() else None


def _is_oversized(extent: Box, thickness: float, subject: Box, is_card: bool, is_named: bool) -> bool:
    """Whether the ground is too thin and wide to be the subject's own base, plate or tray."""
    if not ((extent.low < subject.center) & (subject.center < extent.high))[:2].all():
        return False
    width = extent.size[:2].min()
    footprint_ratio = (extent.size[:2] / subject.size[:2].clip(min=1e-12)).min()
    if is_named:
        return bool(footprint_ratio >= CARD_RATIO)
    if thickness <= MAX_SHEET_THICKNESS * width:
        if is_card:
            return bool(footprint_ratio >= CARD_RATIO)
        return bool(footprint_ratio >= SHEET_RATIO and width >= subject.size[2] / 2)
    ratio = METRIC_SLAB_RATIO if width <= MAX_METRIC_WIDTH else SLAB_RATIO
    return bool(width >= max(MIN_SCENERY_METERS, ratio * subject.size.max()))


def _is_small_slab(extent: Box, subject: Box) -> bool:
    width, length = np.sort(extent.size[:2])
    return bool(
        length <= MAX_SQUARE_ASPECT * width
        and MIN_SUBJECT_METERS <= subject.size.max() <= width / SMALL_SLAB_RATIO
        and width < MIN_SCENERY_METERS
    )


def _measure_coverage(model: ModelParts, selection: Array, extent: Box) -> float:
    """The fraction of the rectangle of `extent` that `selection` covers, seen from above."""
    steps = (np.arange(32) + 0.5) / 32
    origins = extent.low + extent.size * np.array([(x, y, 1) for x in steps for y in steps])
    origins[:, 2] += extent.diagonal
    hits = RayCaster(model.surfaces, selection).cast_rays(origins, np.array([0, 0, -1.0]))
    return float(np.mean(hits.triangle != MISS))
