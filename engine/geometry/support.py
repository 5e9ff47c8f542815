"""What an object rests on, and the orientations in which it is stable."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from engine.arrays import Array
from engine.geometry.box import Box
from engine.geometry.camera import UP
from engine.geometry.ground import MAX_RUG_HEIGHT_METERS, stack_boxes

CONTACT_TOLERANCE_METERS = 0.01


def find_supports(boxes: Sequence[Box], units_per_meter: float) -> list[int | None]:
    """For each box, the index of the smallest one that it rests on or in. None is the floor or a wall."""
    low, high = stack_boxes(tuple(boxes)).swapaxes(0, 1)
    volumes = (high - low).prod(axis=1)
    low, high = (
        low + MAX_RUG_HEIGHT_METERS * units_per_meter * UP,
        high + CONTACT_TOLERANCE_METERS * units_per_meter * UP,
    )
    supports: list[int | None] = []
    for box in boxes:
        base_center = np.array([*box.center[:2], box.low[2]])
        below = np.flatnonzero(((low <= base_center) & (base_center <= high)).all(axis=1))
        supports.append(int(below[volumes[below].argmin()]) if len(below) else None)
    return supports


def find_settling_rotation(points: Array) -> Array:
    """(3, 3): the smallest rotation after which the solid hull of (N, 3) points rests on level ground."""
    hull = ConvexHull(points, qhull_options="QJ")
    apex = points[hull.vertices].mean(axis=0)
    corners = points[hull.simplices] - apex
    volumes = np.abs(np.linalg.det(corners)) + 1e-18
    centroid = apex + np.average(corners.sum(axis=1) / 4, axis=0, weights=volumes)
    normals = hull.equations[:, :3]
    distances = -(normals @ centroid + hull.equations[:, 3])
    # A face is stable if the centroid's projection onto its plane lies in the hull. The nearest always is.
    stable_normal = next(
        normals[face]
        for face in np.argsort(normals[:, 2], kind="stable")
        if (distances[face] * (normals @ normals[face]) <= distances + 1e-6 * distances.max()).all()
    )
    return np.asarray(Rotation.align_vectors(-UP, stable_normal)[0].as_matrix())
