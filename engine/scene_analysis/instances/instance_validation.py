"""Finds instances that would make a count wrong: merged, split, or classified as structure."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from engine.core.object_kinds import find_countable_noun, is_nameable
from engine.geometry.ground import stack_boxes
from engine.geometry.scene_map import STRUCTURE, SceneMap, SceneObject

MAX_FOOTPRINT_OVERLAP_FRACTION = 0.5  # of the smaller box
MAX_STRUCTURE_FRACTION = 0.2  # of a node's triangles; its feet may be classified as floor


def clear_ambiguous_labels(scene: SceneMap, parse_name: Callable[[str], str | None]) -> SceneMap:
    """Clears the names of merged and split instances, such as touching chairs or a mug and its table."""
    ambiguous = _find_merged_instances(scene, parse_name) | _find_split_instances(scene)
    scene_objects = (
        replace(scene_object, name=None, category=None) if index in ambiguous else scene_object
        for index, scene_object in enumerate(scene.objects)
    )
    return replace(scene, objects=tuple(scene_objects))


def add_built_in_objects(
    scene: SceneMap, parse_name: Callable[[str], str | None], get_category: Callable[[str | None], str | None]
) -> SceneMap:
    """Adds the nameable nodes that the survey classified as structure, such as a bookcase on a wall.

    Each becomes a group, which no question is about, but which is confusable with objects of its noun.
    """
    parts, part_indices = scene.surfaces.parts, scene.surfaces.part
    names = {node: parse_name(node) for mesh_part in parts for node in mesh_part.object_path}
    nameable_nodes = {node for node, name in names.items() if is_nameable(name, get_category(name))}
    nodes = defaultdict(list)
    for index, mesh_part in enumerate(parts):
        depths = [depth for depth, node in enumerate(mesh_part.object_path) if node in nameable_nodes]
        if depths:
            nodes[mesh_part.object_path[: depths[-1] + 1]].append(index)
    is_structure = scene.triangle_object_indices == STRUCTURE
    triangle_counts, structure_counts = (
        np.bincount(indices, minlength=len(parts)) for indices in (part_indices, part_indices[is_structure])
    )
    object_indices, scene_objects = scene.triangle_object_indices.copy(), list(scene.objects)
    for path, node_parts in nodes.items():
        if structure_counts[node_parts].sum() > MAX_STRUCTURE_FRACTION * triangle_counts[node_parts].sum():
            triangles = is_structure & np.isin(part_indices, node_parts)
            object_indices[triangles] = len(scene_objects)
            scene_objects.append(
                SceneObject(
                    f"group of {names[path[-1]]}", None, scene.surfaces.compute_bounds(triangles), 0.0
                )
            )
    return replace(scene, triangle_object_indices=object_indices, objects=tuple(scene_objects))


def _find_merged_instances(scene: SceneMap, parse_name: Callable[[str], str | None]) -> set[int]:
    nouns = {
        node: find_countable_noun(parse_name(node))
        for part in scene.surfaces.parts
        for node in part.object_path
    }
    part_count = len(scene.surfaces.parts)
    object_part_keys = np.unique(
        scene.triangle_object_indices.astype(np.int64) * part_count + scene.surfaces.part
    )
    nodes_by_object = defaultdict(set)
    for object_index, part_index in zip(
        *(array.tolist() for array in np.divmod(object_part_keys, part_count)), strict=True
    ):
        path = scene.surfaces.parts[part_index].object_path
        # The highest node of each noun: the meshes of one chair are often all called Chair.
        for noun in {nouns[node] for node in path} - {None}:
            depth = [nouns[node] for node in path].index(noun)
            nodes_by_object[object_index].add((noun, path[: depth + 1]))
    return {
        object_index
        for object_index, nodes in nodes_by_object.items()
        if object_index != STRUCTURE
        and [noun for noun, _ in nodes] != [find_countable_noun(scene.objects[object_index].name)]
    }


def _find_split_instances(scene: SceneMap) -> set[int]:
    """Objects with the same noun and overlapping footprints, such as a seat and its frame."""
    indices_by_noun = defaultdict(list)
    for index, scene_object in enumerate(scene.objects):
        indices_by_noun[find_countable_noun(scene_object.name)].append(index)
    split_indices = set()
    for indices in (indices for noun, indices in indices_by_noun.items() if noun):
        low, high = stack_boxes([scene.objects[index].bounds for index in indices])[..., :2].swapaxes(0, 1)
        areas = (high - low).prod(axis=1)
        for group_index, index in enumerate(indices):
            overlap_areas = (
                (np.minimum(high, high[group_index]) - np.maximum(low, low[group_index]))
                .clip(min=0)
                .prod(axis=1)
            )
            if (
                np.count_nonzero(
                    overlap_areas > MAX_FOOTPRINT_OVERLAP_FRACTION * np.minimum(areas, areas[group_index])
                )
                > 1
            ):
                split_indices.add(index)
    return split_indices
