"""Finds the backdrop that a model file supplies around its object: walls, a cyclorama, a room or a dome."""

import numpy as np

from engine.arrays import Array
from engine.geometry.box import Box
from engine.geometry.rays import MISS, RayCaster, generate_sphere_directions
from engine.scene_analysis.objects.model_parts import MIN_SCENERY_METERS, ModelParts, is_plausible_subject

MAX_COMPONENT_COUNT = 7  # the six sides of a room and a dome
SAMPLE_COUNT = 512
# Minimum widths of the backdrop, in multiples of the subject's longest side.
OPEN_RATIO, ENCLOSING_RATIO = 1.5, 3.0
MIN_SUBJECT_DEPTH = 0.05  # of its longest side; decals and lettering are flatter
MAX_THICKNESS = 0.015  # of the backdrop's diagonal
MIN_VISIBLE_FRACTION, MIN_WALL_FRACTION, MIN_ENCLOSED_FRACTION = 0.95, 0.15, 0.9
DOWN = np.array([0, 0, -1.0])


def find_backdrop(model: ModelParts, selection: Array) -> Array | None:
    """(T,) mask of the largest components within `selection`, if they form a backdrop; else None."""
    components, index = model.measure_components(selection)
    order = np.argsort(-components.diagonal, kind="stable")
    widths = np.sort(components.size, axis=1)[:, 1]
    for count in range(min(MAX_COMPONENT_COUNT, len(components) - 1), 0, -1):
        width = widths[order[:count]].min()
        if width < max(MIN_SCENERY_METERS, OPEN_RATIO * components.size[order[count]].max()):
            continue
        backdrop = np.isin(index, order[:count])
        if not (model.has_area(backdrop) and model.has_area(selection & ~backdrop)):
            continue
        subject = model.get_bounds(model.exclude_strays(selection & ~backdrop))
        is_solid = subject.size.min() >= MIN_SUBJECT_DEPTH * subject.size.max()
        if (
            is_solid
            and width >= OPEN_RATIO * subject.size.max()
            and _is_backdrop(model, backdrop, subject, width)
        ):
            return backdrop
    return None


def _is_backdrop(model: ModelParts, backdrop: Array, subject: Box, width: float) -> bool:
    """A backdrop is one layer that is all visible from the subject; furniture has legs and shelves."""
    rays, extent = RayCaster(model.surfaces, backdrop), model.get_bounds(backdrop)
    thickness = MAX_THICKNESS * extent.diagonal
    floor_level = subject.center[2] - rays.cast_rays(subject.center, DOWN).distance[0]
    has_floor = abs(subject.low[2] - floor_level) <= subject.size[2] / 4

    offsets = model.surfaces.sample_points(backdrop, SAMPLE_COUNT, np.random.default_rng(0)) - subject.center
    hits = rays.cast_rays(subject.center, offsets)
    hidden_depth = (1 - hits.distance.clip(max=1)) * np.abs(np.einsum("nd,nd->n", offsets, hits.normal))
    # A floor may continue behind a wall, and a dome under the floor.
    is_raised = offsets[:, 2] + subject.center[2] > (floor_level + thickness if has_floor else -np.inf)
    is_wall = is_raised & (np.abs(hits.normal[:, 2]) < 0.7)
    if (
        is_wall.mean() < MIN_WALL_FRACTION
        or np.mean(hidden_depth[is_raised] <= thickness) < MIN_VISIBLE_FRACTION
    ):
        return False
    if extent.high[2] < subject.high[2]:
        return False  # the rim of a tray

    directions = generate_sphere_directions(SAMPLE_COUNT)
    hits = rays.cast_rays(subject.center, directions)
    is_hit = hits.triangle != MISS
    if is_hit[np.abs(directions[:, 2]) < 0.05].mean() >= MIN_ENCLOSED_FRACTION:
        # The case of an object faces away from its contents.
        faces_subject = np.einsum("nd,nd->n", directions, hits.normal)[is_hit] < 0
        return bool(
            faces_subject.mean() >= MIN_ENCLOSED_FRACTION
            and width >= ENCLOSING_RATIO * subject.size.max()
            and is_plausible_subject(subject, width, floor_level)
        )
    if has_floor:
        has_legs = extent.low[2] < floor_level - 2 * thickness
        return not has_legs and is_plausible_subject(subject, width, floor_level)
    # A door touches its handle.
    hit_offsets = np.abs(directions[is_hit] * hits.distance[is_hit, None])
    is_touching = (hit_offsets <= subject.size / 2 + 0.05 * subject.size.max()).all(axis=1).any()
    return not is_touching and is_plausible_subject(subject, width, floor_level)
