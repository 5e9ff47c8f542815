"""Finds the contacts between components, by hashing surface samples into a grid."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Array
from engine.scene_analysis.survey.components import (
    Extents,
    MeshComponents,
    compact_labels,
    label_connected_components,
)

CELL_SIZE_STORIES = 0.006  # under 2 cm in a home
POINTS_PER_CELL = 2.5
MAX_POINT_COUNT = 500_000
GRID_SHIFTS = (0.0, 1 / 3, 2 / 3)  # a contact on a cell boundary of one grid is inside a cell of another
CELL_NEIGHBOR_COUNT = 3
MAX_GAP_CELLS = 7


@dataclass(frozen=True, eq=False)
class Contacts:
    first: Array  # (C,) components
    second: Array  # (C,)
    patch: Extents  # where each pair touches, and over what area
    span_area: Array  # (C,) within the patch's outline; far more than patch.area for interpenetration
    cell_size: float  # surfaces closer than about this touch
    points: Array  # (P, 3) scattered over the components
    point_component_indices: Array  # (P,) sorted


def find_contacts(
    components: MeshComponents, selection: Array, story_height: float, rng: np.random.Generator
) -> Contacts:
    """The contacts among the components in the (N,) mask `selection`, which must not be empty."""
    triangles = np.flatnonzero(selection[components.triangle_component_indices])
    area = components.triangle_area[triangles]
    cell_size = max(
        CELL_SIZE_STORIES * story_height, float(np.sqrt(area.sum() * POINTS_PER_CELL / MAX_POINT_COUNT))
    )
    area_triangles = np.repeat(
        triangles, (area * POINTS_PER_CELL / cell_size**2 + rng.random(len(area))).astype(int)
    )
    # Corners mark the tips of wires and the smallest components, which have too little area to be hit.
    corner_triangles = triangles[:: 1 + 2 * len(triangles) // MAX_POINT_COUNT]
    corner_triangles = np.union1d(
        corner_triangles,
        triangles[np.unique(components.triangle_component_indices[triangles], return_index=True)[1]],
    )
    corners = components.surfaces.vertices[
        components.surfaces.triangles[corner_triangles, rng.integers(3, size=len(corner_triangles))]
    ]
    points = np.vstack([components.sample_triangle_points(area_triangles, rng), corners])
    component = components.triangle_component_indices[np.concatenate([area_triangles, corner_triangles])]
    order = np.argsort(component, kind="stable")
    points, component = points[order], component[order]

    scaled = (points - points.min(axis=0)) / cell_size
    first, second = np.hstack([_find_same_cell_pairs(scaled + shift, component) for shift in GRID_SHIFTS])
    pairs, pair = np.unique(component[first] * len(components) + component[second], return_inverse=True)
    midpoints = (points[first] + points[second]) / 2
    patch = Extents(midpoints, midpoints, np.full(len(pair), cell_size**2 / len(GRID_SHIFTS))).merge_by_label(
        pair
    )
    return Contacts(
        pairs // len(components),
        pairs % len(components),
        patch,
        _compute_span_areas(midpoints, pair, patch),
        cell_size,
        points,
        component,
    )


def bridge_gaps(contacts: Contacts, group: Array, is_unsupported: Array, is_excluded: Array) -> Array:
    """New (N,) labels, in which each group in (G,) `is_unsupported` is merged with its nearest neighbor.

    Groups in `is_excluded` are ignored.
    """
    stride = 1 + 3 * len(contacts.points) // MAX_POINT_COUNT
    is_kept = np.diff(contacts.point_component_indices, prepend=-1) > 0
    is_kept[::stride] = True
    is_kept &= ~is_excluded[group[contacts.point_component_indices]]
    points, point_groups = contacts.points[is_kept], group[contacts.point_component_indices[is_kept]]
    is_unsupported = is_unsupported.copy()
    target = np.arange(len(is_unsupported))
    # Iterated, so that leaves merge with their branch from the inside out.
    for _ in range(3):
        is_pending = is_unsupported[point_groups]
        if is_pending.all() or not is_pending.any():
            break
        tree = KDTree(points[~is_pending], balanced_tree=False, compact_nodes=False)
        gap, nearest = tree.query(points[is_pending], distance_upper_bound=MAX_GAP_CELLS * contacts.cell_size)
        closest = np.argsort(gap, kind="stable")[: np.isfinite(gap).sum()]
        if not len(closest):
            break
        merging_groups, first_indices = np.unique(point_groups[is_pending][closest], return_index=True)
        target[merging_groups] = point_groups[~is_pending][nearest[closest[first_indices]]]
        is_unsupported[merging_groups] = False
    return compact_labels(label_connected_components(len(target), np.arange(len(target)), target)[group])


def _compute_span_areas(points: Array, pair: Array, patch: Extents) -> Array:
    """(C,) areas of the rectangles with the same covariance as each pair's (M, 3) contact points."""
    offsets, count = points - patch.center[pair], np.bincount(pair, minlength=len(patch))
    mean = np.stack([np.bincount(pair, axis, len(patch)) / count for axis in offsets.T], axis=1)
    offsets -= mean[pair]
    products = [
        np.bincount(pair, first * second, len(patch)) / count for first in offsets.T for second in offsets.T
    ]
    variances = np.linalg.eigvalsh(np.stack(products, axis=1).reshape(-1, 3, 3)).clip(min=0)
    return 12 * np.sqrt(variances[:, 1] * variances[:, 2])


def _find_same_cell_pairs(scaled: Array, component: Array) -> Array:
    """(2, M) indices of points of different components in one unit cell, the lower component first."""
    x, y, z = scaled.astype(np.int64).T
    key = (x << 42) ^ (y << 21) ^ z
    order = np.argsort(key, kind="stable")
    order = order[(np.diff(key[order], prepend=-1) != 0) | (np.diff(component[order], prepend=-1) != 0)]
    pairs = np.hstack([np.stack([order[:-step], order[step:]]) for step in range(1, CELL_NEIGHBOR_COUNT + 1)])
    return pairs[:, key[pairs[0]] == key[pairs[1]]]
