"""Surveys a scene, step by step: components, space, structure, whole objects, unit, names and salience."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import Array
from engine.errors import AssetError
from engine.geometry.box import Box
from engine.geometry.rays import RayCaster
from engine.geometry.scene_map import STRUCTURE, SceneObject
from engine.geometry.surfaces import Surfaces
from engine.scene_analysis.survey import structure
from engine.scene_analysis.survey.components import (
    Extents,
    MeshComponents,
    compact_labels,
    find_mesh_components,
)
from engine.scene_analysis.survey.grouping import group_components
from engine.scene_analysis.survey.interior import FloorGrid, build_floor_plan
from engine.scene_analysis.survey.nodes import (
    HierarchyLevel,
    NameParser,
    assign_object_names,
    find_node_parts,
    parse_reliable_name,
    read_hierarchy_levels,
)
from engine.scene_analysis.survey.salience import compute_salience
from engine.scene_analysis.survey.space import SceneSpace, find_space
from engine.scene_analysis.survey.units import estimate_units_per_meter

CUT_HEIGHTS = (0.03, 0.95)  # just above the floor and just below the ceiling, in story heights


@dataclass(frozen=True, eq=False)
class SceneSurvey:
    space: SceneSpace
    plan: FloorGrid | None  # None outdoors
    triangle_object_indices: Array  # (T,) index into objects for each triangle, or STRUCTURE
    objects: tuple[SceneObject, ...]
    camera_region: Box
    units_per_meter: float


def survey_scene(surfaces: Surfaces, parse_name: NameParser, focus: Sequence[str] = ()) -> SceneSurvey:
    """A pure function of its arguments. If `focus` names nodes, they alone are salient."""
    focus_parts = {node: find_node_parts(surfaces, node) for node in focus}
    rng = np.random.default_rng(0)
    components = find_mesh_components(surfaces)
    if not 0 < components.area.sum() < np.inf:
        raise AssetError("no_geometry", "its surfaces have no area, or coordinates that are not numbers")
    rays = RayCaster(surfaces)
    space = find_space(components, rays, rng)
    plan = None if space.kind == "open" else build_floor_plan(space, rays)
    levels = read_hierarchy_levels(surfaces.parts, parse_name)
    object_indices = _find_objects(components, levels, space, plan, rng)
    if object_indices.max() == STRUCTURE:
        # A scan is one mesh over floor and furniture. Cutting off the floor separates its objects.
        heights = surfaces.vertices[surfaces.triangles, 2].mean(axis=1)
        components = find_mesh_components(
            surfaces, np.digitize(heights, [space.interpolate_height(fraction) for fraction in CUT_HEIGHTS])
        )
        object_indices = _find_objects(components, levels, space, plan, rng)
    units_per_meter = estimate_units_per_meter(space, components.merge_by_label(object_indices))

    object_indices, focus_names = _separate_focus_nodes(object_indices, components, focus_parts, parse_name)
    triangle_object_indices, extents = (
        object_indices[components.triangle_component_indices],
        components.merge_by_label(object_indices),
    )
    region = _compute_camera_region(space, plan, extents)
    if focus_parts:
        salience = np.isin(np.arange(len(extents)), list(focus_names)).astype(float)
    else:
        salience = compute_salience(extents, triangle_object_indices, space, region, plan, rays)
    if not salience.any():
        raise AssetError(
            "no_focus",
            "nothing in it stands apart from the walls and the ground with room for a camera to circle it; "
            "name an object under `focus` in a manifest",
        )
    names = {**assign_object_names(levels, components, object_indices), **focus_names}
    scene_objects = tuple(
        SceneObject(names.get(index), None, Box(extents.low[index], extents.high[index]), float(weight))
        for index, weight in enumerate(salience)
    )
    return SceneSurvey(space, plan, triangle_object_indices, scene_objects, region, units_per_meter)


def _find_objects(
    components: MeshComponents,
    levels: Sequence[HierarchyLevel],
    space: SceneSpace,
    plan: FloorGrid | None,
    rng: np.random.Generator,
) -> Array:
    """(N,) the object of each component, or STRUCTURE."""
    is_shell = structure.find_shell(components, space)
    shell = RayCaster(components.surfaces, is_shell[components.triangle_component_indices])
    ground = structure.measure_ground_heights(components, space, shell)
    on_wall = structure.find_wall_mounted_components(components, space, shell, rng)
    is_movable = ~is_shell & ~structure.find_trim(components, space, ground, on_wall)
    if plan:
        is_movable &= ~structure.find_window_components(components, space, plan, shell)
    if not is_movable.any():
        return np.full(len(components), STRUCTURE)
    group = group_components(components, is_movable, ground, on_wall, levels, space, rng)
    if plan:
        groups = components.merge_by_label(group)
        wall_fraction = np.bincount(group[is_movable], (components.area * on_wall)[is_movable]) / np.maximum(
            groups.area, 1e-30
        )
        group[structure.find_built_in_groups(groups, wall_fraction, space, plan, shell)[group]] = STRUCTURE
    return _compact_object_indices(group)


def _separate_focus_nodes(
    object_indices: Array,
    components: MeshComponents,
    focus_parts: dict[str, list[int]],
    parse_name: NameParser,
) -> tuple[Array, dict[int, str | None]]:
    """Makes each focus node one object. Returns each component's new object, and those objects' names."""
    object_indices = object_indices.copy()
    # The largest first, so that a drawer stays separate from its cabinet if both are focus nodes.
    for parts in sorted(focus_parts.values(), key=len, reverse=True):
        object_indices[np.isin(components.part, parts)] = object_indices.max() + 1
    object_indices = _compact_object_indices(object_indices)
    names: dict[int, str | None] = {}
    for node, parts in sorted(focus_parts.items(), key=lambda item: len(item[1]), reverse=True):
        name = parse_reliable_name(node, [components.surfaces.parts[index] for index in parts], parse_name)
        names |= dict.fromkeys(np.unique(object_indices[np.isin(components.part, parts)]).tolist(), name)
    return object_indices, names


def _compact_object_indices(object_indices: Array) -> Array:
    return compact_labels(np.append(object_indices, STRUCTURE))[:-1] - 1


def _compute_camera_region(space: SceneSpace, plan: FloorGrid | None, extents: Extents) -> Box:
    if plan:
        return plan.compute_bounds(space.floor, space.interpolate_height(1 if space.kind == "room" else 1.5))
    bounds = Box.create_from_points(np.vstack([space.contents.corners, extents.low, extents.high]))
    margin = 4 * space.story_height
    low = bounds.low - (margin, margin, 0)
    low[2] = max(low[2], min(space.floor, space.contents.low[2]))
    return Box(low, bounds.high + margin)
