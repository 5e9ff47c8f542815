"""Detects several objects that a file stores as one mesh, under one singular name."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Array
from engine.core.object_kinds import is_nameable
from engine.geometry.scene_map import SceneMap

# trimesh is slow to import, and the driver imports this module without calling it.
if TYPE_CHECKING:
    from trimesh import Trimesh

DIRECTION_COUNT = 24
MAX_COPY_COUNT = 16  # whose offsets from the first are tried
# Fractions of the whole object's extent.
GROUND_TOLERANCE = 0.1
MIN_GAP = 0.005
MIN_WIDTH, MIN_HEIGHT = 0.1, 0.3
# Touching halves must be more similar, or a sofa's seat and back would be two objects.
MIN_WIDTH_TOUCHING, MIN_HEIGHT_TOUCHING = 0.28, 0.7
MIN_WIDTH_ON_BASE = 0.2  # narrower sides may be the ends of a rack
MAX_OVERLAP, MAX_COPY_OVERLAP = 0.002, 0.2  # the second, if both sides have the same surface area
MIN_COPY_OFFSET, COPY_TOLERANCE = 0.05, 0.005


def mark_merged_objects(scene: SceneMap) -> SceneMap:
    """Renames each to a group, which no question is about, but which is confusable with its noun."""
    scene_objects = list(scene.objects)
    for index, scene_object in enumerate(scene_objects):
        is_named = is_nameable(scene_object.name, scene_object.category)
        if is_named and has_several_objects(
            scene.surfaces.get_corners(scene.triangle_object_indices == index)
        ):
            scene_objects[index] = replace(scene_object, name=f"group of {scene_object.name}", category=None)
    return replace(scene, objects=tuple(scene_objects))


def has_several_objects(corners: Array) -> bool:
    """Whether (N, 3, 3) triangle corners form objects that stand side by side, or copies of one object."""
    import trimesh

    mesh, welded = _weld_triangles(corners)
    # Copies that abut exactly share vertices, but no manifold edge.
    manifold = trimesh.graph.connected_component_labels(mesh.face_adjacency, len(mesh.faces))
    return (
        _is_side_by_side(*_sort_by_component(mesh, welded))
        or any(_is_repeated(*_sort_by_component(mesh, labels)) for labels in (welded, manifold))
        or _is_joined_by_base(corners)
    )


def _weld_triangles(corners: Array) -> tuple["Trimesh", Array]:
    """The mesh with equal vertices merged, and the (N,) component label of each triangle."""
    import trimesh

    mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(corners))
    return mesh, trimesh.graph.connected_component_labels(mesh.edges, len(mesh.vertices))[mesh.faces[:, 0]]


def _is_joined_by_base(corners: Array) -> bool:
    """Whether objects of similar size are connected only by a low base, such as a tray or a scan's ground."""
    heights = corners[..., 2] - corners[..., 2].min()
    is_above_base = heights.max(axis=1) > GROUND_TOLERANCE * heights.max()
    if is_above_base.all() or not is_above_base.any():
        return False
    components = _sort_by_component(*_weld_triangles(corners[is_above_base]))
    return _is_side_by_side(*components, MIN_WIDTH_ON_BASE, MIN_HEIGHT_TOUCHING)


def _sort_by_component(mesh: "Trimesh", labels: Array) -> tuple[Array, Array, Array]:
    """(N, 3, 3) triangles, and the (C,) start index and surface area of each component."""
    order = np.argsort(labels, kind="stable")
    starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    return mesh.triangles[order], starts, np.add.reduceat(mesh.area_faces[order], starts)


def _project_components(triangles: Array, starts: Array, direction: Array) -> tuple[Array, Array]:
    """The interval of each connected component along `direction`, scaled so that all of them span 0 to 1."""
    distances = triangles.reshape(-1, 3) @ direction
    distances = (distances - distances.min()) / max(np.ptp(distances), 1e-30)
    return np.minimum.reduceat(distances, 3 * starts), np.maximum.reduceat(distances, 3 * starts)


def _is_side_by_side(
    triangles: Array,
    starts: Array,
    areas: Array,
    min_width: float = MIN_WIDTH,
    min_height: float = MIN_HEIGHT,
) -> bool:
    """Whether a vertical plane divides the components into two sets that each stand on the ground."""
    bottoms, tops = _project_components(triangles, starts, np.array([0, 0, 1.0]))

    def measure_margin(angle: float) -> float:
        """By how much the best split along this direction exceeds the gap that it needs."""
        lows, highs = _project_components(triangles, starts, np.array([np.cos(angle), np.sin(angle), 0]))
        order = np.argsort(lows + highs, kind="stable")
        left_end = _reduce_sides(np.maximum, highs[order])[0]
        right_start = _reduce_sides(np.minimum, lows[order])[1]
        width = np.minimum(left_end, 1 - right_start)
        height = _reduce_sides(np.maximum, tops[order]).min(axis=0)
        is_grounded = _reduce_sides(np.minimum, bottoms[order]).max(axis=0) <= GROUND_TOLERANCE
        may_touch = (width >= MIN_WIDTH_TOUCHING) & (height >= MIN_HEIGHT_TOUCHING)
        left_area, right_area = _reduce_sides(np.add, areas[order])
        max_overlap = np.where(np.isclose(left_area, right_area, 1e-4, 0), MAX_COPY_OVERLAP, MAX_OVERLAP)
        margins = right_start - left_end - np.where(may_touch, -max_overlap, MIN_GAP)
        return float(margins[is_grounded & (width >= min_width) & (height >= min_height)].max(initial=-1))

    if len(starts) == 1:
        return False
    step = np.pi / DIRECTION_COUNT
    best_angle = max(step * np.arange(DIRECTION_COUNT), key=measure_margin)
    return any(
        measure_margin(best_angle + angle_offset) >= 0
        for angle_offset in np.linspace(-step, step, 2 * DIRECTION_COUNT + 1)
    )


def _reduce_sides(operation: np.ufunc, values: Array) -> Array:
    """(2, N - 1): the reduction of `values` before, and after, each split point."""
    return np.stack([operation.accumulate(values)[:-1], operation.accumulate(values[::-1])[-2::-1]])


def _is_repeated(triangles: Array, starts: Array, areas: Array) -> bool:
    """Whether every component has a congruent one at the same offset, as in a stack or an interlocked row.

    A single symmetric object has congruent components too, but no one offset fits all of them.
    """
    face_counts = np.diff(starts, append=len(triangles))
    centers = np.add.reduceat(triangles.mean(axis=1), starts) / face_counts[:, None]
    centers /= np.ptp(triangles.reshape(-1, 3), axis=0).max()
    # Slivers differ between copies by rounding.
    indices = np.flatnonzero(areas > 1e-3 * areas.max())
    indices = indices[np.lexsort((areas[indices], face_counts[indices]))]
    is_new_shape = (np.diff(face_counts[indices]) > 0) | (np.diff(np.log(areas[indices])) > COPY_TOLERANCE)
    shapes = [centers[group] for group in np.split(indices, np.flatnonzero(is_new_shape) + 1)]
    rarest = min(shapes, key=len)
    for offset in rarest[1:MAX_COPY_COUNT] - rarest[0]:
        # The objects of a stack may each be rotated, so only their heights are compared.
        axes = [2] if abs(offset[2]) >= MIN_COPY_OFFSET else [0, 1, 2]
        if np.linalg.norm(offset) >= MIN_COPY_OFFSET and all(
            _has_points_at_offset(shape[:, axes], offset[axes]) for shape in shapes
        ):
            return True
    return False


def _has_points_at_offset(points: Array, offset: Array) -> bool:
    distances = KDTree(points).query(np.stack([points + offset, points - offset]))[0]
    return bool((distances.min(axis=0) <= COPY_TOLERANCE).all())
