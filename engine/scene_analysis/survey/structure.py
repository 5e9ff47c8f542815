"""Separates a scene's structure (building and terrain) from its objects. Sizes are in story heights."""

import numpy as np

from engine.arrays import Array
from engine.geometry.camera import UP
from engine.geometry.rays import RayCaster
from engine.scene_analysis.survey.components import Extents, MeshComponents
from engine.scene_analysis.survey.interior import FloorGrid
from engine.scene_analysis.survey.space import SceneSpace, cast_from_points, generate_horizontal_directions

FULL_HEIGHT = 0.9
MAX_FURNITURE_LENGTH = 1.25
FLOOR_COVERING_HEIGHT = 0.012
TRIM_DEPTH = 0.025  # how far skirting and rails protrude from their wall
WALL_SAMPLE_COUNT = 8


def find_shell(components: MeshComponents, space: SceneSpace) -> Array:
    """(N,) bool: the components whose size alone makes them walls, floor, ceiling, ground or backdrop."""
    if space.kind == "open":
        span = space.contents.size[:2].max()
        ground = (components.width > 0.6 * span) & (components.height < 0.35 * components.width)
        ground &= components.low[:, 2] < space.interpolate_height(0.15)
        return np.asarray(ground | (components.length > 3 * max(span, space.story_height)))
    length, width = components.length / space.story_height, components.width / space.story_height
    bottom, top = (
        (edge[:, 2] - space.floor) / space.story_height for edge in (components.low, components.high)
    )
    long_furniture = (top > 0.1) & (top < 0.5) & (width > 0.15) & (length < 2) & (top - bottom > 0.01)
    long_furniture &= (width < 0.6) | (components.area > length * width * space.story_height**2)
    return np.asarray(
        (top - bottom > FULL_HEIGHT)
        | ((length > MAX_FURNITURE_LENGTH) & ~long_furniture)
        | ((bottom > FULL_HEIGHT) & (length > 0.3))
        | (top < 0)
        | (bottom > 1.02)
    )


def measure_ground_heights(extents: Extents, space: SceneSpace, shell: RayCaster) -> Array:
    """(N,) z of the floor or the land below each box."""
    origins = np.column_stack([extents.center[:, :2], extents.low[:, 2] + 0.1 * space.story_height])
    ground_distance = shell.cast_rays(origins, -UP).distance
    return np.where(np.isfinite(ground_distance), origins[:, 2] - ground_distance, space.floor)


def find_wall_mounted_components(
    components: MeshComponents, space: SceneSpace, shell: RayCaster, rng: np.random.Generator
) -> Array:
    """(N,) bool: the components, except very small ones, that lie flat against a wall."""
    on_wall = (components.diagonal > 0.05 * space.story_height) & (space.kind != "open")
    points = components.sample_component_points(np.flatnonzero(on_wall), WALL_SAMPLE_COUNT, rng)
    gaps = (
        _measure_horizontal_distances(points.reshape(-1, 3), shell, 8)
        .min(axis=1)
        .reshape(-1, WALL_SAMPLE_COUNT)
    )
    on_wall[on_wall] = (gaps < TRIM_DEPTH * space.story_height).mean(axis=1) > 0.8
    return np.asarray(on_wall)


def find_trim(components: MeshComponents, space: SceneSpace, ground: Array, on_wall: Array) -> Array:
    """(N,) bool: floorboards, rugs, skirting and rails, which would connect all objects on them."""
    height_above_ground, length = (
        (components.high[:, 2] - ground) / space.story_height,
        components.length / space.story_height,
    )
    covering = (height_above_ground < FLOOR_COVERING_HEIGHT) & (length > 0.05)
    skirting = (height_above_ground < 0.1) & (length > 0.1)
    rail = (components.height < 0.04 * space.story_height) & (length > 0.6)
    return np.asarray(covering | (on_wall & (skirting | rail)))


def find_window_components(
    components: MeshComponents, space: SceneSpace, plan: FloorGrid, shell: RayCaster
) -> Array:
    """(N,) bool: the tall components of windows, their frames and their shutters."""
    is_tall = (components.height > 0.3 * space.story_height) & (
        components.high[:, 2] > space.interpolate_height(0.6)
    )
    is_tall[is_tall] = _is_in_wall_opening(components.center[is_tall], space, plan, shell)
    return np.asarray(is_tall)


def find_built_in_groups(
    groups: Extents, wall_fraction: Array, space: SceneSpace, plan: FloorGrid, shell: RayCaster
) -> Array:
    """(N,) bool: the groups that are doors, windows, partitions and ceiling fittings, or are outside.

    `wall_fraction` is the fraction of each group's area that lies flat against a wall.
    """
    story_height = space.story_height
    outside = ~plan.contains_points(
        groups.center[:, None] + 0.2 * story_height * generate_horizontal_directions(8)
    ).any(axis=1)
    overhead = groups.low[:, 2] > space.interpolate_height(0.85)
    wall_sized = (groups.height > 0.86 * story_height) | (groups.length > 2 * story_height)
    wall_sized |= (groups.height > 0.75 * story_height) & (groups.length > story_height)
    door = (groups.height > 0.6 * story_height) & (wall_fraction > 0.6)
    return np.asarray(
        outside | overhead | wall_sized | door | _is_in_wall_opening(groups.center, space, plan, shell)
    )


def _is_in_wall_opening(centers: Array, space: SceneSpace, plan: FloorGrid, shell: RayCaster) -> Array:
    """Whether each point lies at the edge of the plan with no wall behind it, as in a window or a door."""
    directions = generate_horizontal_directions(16)
    is_unobstructed = (
        _measure_horizontal_distances(centers, shell, len(directions)) > 0.3 * space.story_height
    )
    exits_plan = ~plan.contains_points(centers[:, None] + 0.25 * space.story_height * directions)
    is_interior = plan.contains_points(centers[:, None] + 0.08 * space.story_height * directions).all(axis=1)
    return np.asarray(((is_unobstructed & exits_plan).sum(axis=1) >= 2) & ~is_interior)


def _measure_horizontal_distances(points: Array, shell: RayCaster, count: int) -> Array:
    """(N, count) horizontal distances from points to the shell."""
    return cast_from_points(points, generate_horizontal_directions(count), shell)[2].distance.reshape(
        -1, count
    )
