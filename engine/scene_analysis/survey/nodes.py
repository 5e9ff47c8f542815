"""Reads a file's node hierarchy: which nodes are whole objects, and which names are reliable."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache

import numpy as np

from engine.arrays import Array
from engine.errors import AssetError
from engine.geometry.surfaces import Part, Surfaces
from engine.scene_analysis.survey.components import MeshComponents, label_connected_components
from engine.scene_analysis.survey.contacts import Contacts

NameParser = Callable[[str], str | None]  # a node's name to a plain noun phrase, or None

NO_NODE = -1
MIN_CONNECTED_SPAN_FRACTION = (
    0.8  # of a node's diagonal, spanned by one connected body if the node is one object
)
MIN_NAMED_AREA_FRACTION = 0.75  # of the object's area, and of the node's, that both must have in common


@dataclass(frozen=True, eq=False)
class HierarchyLevel:
    """The nodes at one depth of the hierarchy."""

    part_node_indices: Array  # (P,) into names, or NO_NODE for parts that end higher up
    names: list[str | None]  # None if unreliable


def read_hierarchy_levels(parts: Sequence[Part], parse_name: NameParser) -> list[HierarchyLevel]:
    """The hierarchy from its roots down. Each placed copy of an object is a node of its own."""
    parse_name = cache(parse_name)
    levels = []
    for depth in range(1, max(len(part.object_path) for part in parts) + 1):
        members = defaultdict(list)
        for index, part in enumerate(parts):
            if len(part.object_path) >= depth:
                members[
                    part.object_path[:depth], len(part.object_path) == depth and part.instance + 1
                ].append(index)
        part_node_indices = np.full(len(parts), NO_NODE)
        names = []
        for node, ((path, _), indices) in enumerate(members.items()):
            part_node_indices[indices] = node
            names.append(parse_reliable_name(path[-1], [parts[index] for index in indices], parse_name))
        levels.append(HierarchyLevel(part_node_indices, names))
    return levels


def parse_reliable_name(node: str, parts: Sequence[Part], parse_name: NameParser) -> str | None:
    """The node's plain name, unless it is a mesh named after its only material, as exporters name them."""
    if len(parts) == 1 and parts[0].object_path[-1] == node:
        material = _extract_letters(parts[0].material)
        if material and material in _extract_letters(node):
            return None
    return parse_name(node)


def find_single_object_nodes(
    level: HierarchyLevel, mesh_components: MeshComponents, contacts: Contacts, is_movable: Array
) -> Array:
    """(N,) each component's node, if that is one connected body of movable components; else NO_NODE."""
    node = level.part_node_indices[mesh_components.part]
    is_same_node = node[contacts.first] == node[contacts.second]
    body = label_connected_components(
        len(mesh_components), contacts.first[is_same_node], contacts.second[is_same_node]
    )
    has_node = node != NO_NODE
    count = len(level.names)
    max_diagonals = np.zeros(count)
    np.maximum.at(
        max_diagonals, node[has_node], mesh_components.merge_by_label(body).diagonal[body[has_node]]
    )
    is_single_object = (
        max_diagonals >= MIN_CONNECTED_SPAN_FRACTION * mesh_components.merge_by_label(node).diagonal
    )
    area = np.bincount(node[has_node], mesh_components.area[has_node])
    is_single_object &= (
        np.bincount(node[has_node], (mesh_components.area * is_movable)[has_node])
        >= MIN_NAMED_AREA_FRACTION * area
    )
    # An unnamed mesh with one material may be all the wood in the room, so it is no evidence of one object.
    has_multiple_parts = np.bincount(level.part_node_indices[level.part_node_indices != NO_NODE]) > 1
    is_single_object &= has_multiple_parts | np.array([name is not None for name in level.names])
    return np.where(has_node & is_single_object[node] & is_movable, node, NO_NODE)


def assign_object_names(
    levels: Sequence[HierarchyLevel], mesh_components: MeshComponents, object_indices: Array
) -> dict[int, str]:
    """Names each object after the highest node that nearly coincides with it. `object_indices` is (N,)."""
    names: dict[int, str] = {}
    has_object = object_indices >= 0
    object_area = np.bincount(object_indices[has_object], mesh_components.area[has_object])
    for level in levels:
        node = level.part_node_indices[mesh_components.part]
        node_area = np.bincount(node + 1, mesh_components.area)[1:]
        has_node = has_object & (node != NO_NODE)
        pairs, pair = np.unique(
            object_indices[has_node] * len(level.names) + node[has_node], return_inverse=True
        )
        covered_area: dict[tuple[int, str], float] = defaultdict(float)
        for key, area in zip(pairs.tolist(), np.bincount(pair, mesh_components.area[has_node]), strict=True):
            object_index, node_index = divmod(key, len(level.names))
            if (name := level.names[node_index]) and area >= MIN_NAMED_AREA_FRACTION * node_area[node_index]:
                covered_area[object_index, name] += area
        for (object_index, name), area in covered_area.items():
            if area >= MIN_NAMED_AREA_FRACTION * object_area[object_index]:
                names.setdefault(object_index, name)
    return names


def find_node_parts(surfaces: Surfaces, node: str) -> list[int]:
    """The parts of the node that a user named, and of its descendants."""
    node_names = sorted({name for part in surfaces.parts for name in part.object_path})
    # Blender appends a suffix such as .001 to a duplicate name.
    matches = (
        {node}
        if node in node_names
        else {name for name in node_names if re.sub(r"\.\d{3}$", "", name) == node}
    )
    if not matches:
        names_by_lowercase = {name.lower(): name for name in node_names}
        close_matches = get_close_matches(node.lower(), names_by_lowercase, 5, 0.5)
        hint = "the nearest names are" if close_matches else "its names include"
        name_list = ", ".join(
            repr(names_by_lowercase[name]) for name in close_matches or list(names_by_lowercase)[:5]
        )
        raise AssetError("unknown_focus", f"it has no visible object named {node!r}; {hint} {name_list}")
    return [index for index, part in enumerate(surfaces.parts) if matches.intersection(part.object_path)]


def _extract_letters(name: str) -> str:
    return "".join(filter(str.isalpha, name.lower()))
