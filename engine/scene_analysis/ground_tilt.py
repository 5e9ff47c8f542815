"""Measures the tilt of a model's ground, which is rarely level in a scan."""

import numpy as np
from trimesh.transformations import rotation_matrix

from engine.arrays import Array
from engine.geometry.camera import UP
from engine.geometry.surfaces import Surfaces, compute_area_vectors

MIN_TILT_RADIANS, MAX_TILT_RADIANS = np.radians(0.02), np.radians(35)
MIN_GROUND_FRACTION = 0.3  # of the selection's area
ALIGNMENT_TOLERANCE = 1e-3


def find_leveling_rotation(surfaces: Surfaces, selection: Array) -> Array | None:
    """The (3, 3) rotation that levels the ground in `selection`. None if it is level or too small."""
    vectors = compute_area_vectors(surfaces.get_corners(selection).astype(float))
    areas = np.linalg.norm(vectors, axis=1)
    is_flat = np.abs(vectors[:, 2]) > np.cos(MAX_TILT_RADIANS) * areas
    if areas[is_flat].sum() <= MIN_GROUND_FRACTION * areas.sum():
        return None
    slopes = vectors[is_flat] / vectors[is_flat, 2:]
    normal = np.quantile(slopes, 0.5, axis=0, weights=areas[is_flat], method="inverted_cdf")
    if np.linalg.norm(normal[:2]) < np.tan(MIN_TILT_RADIANS):
        return None
    return rotation_matrix(np.arctan(np.linalg.norm(normal[:2])), np.cross(normal, UP))[:3, :3]


def is_upright(surfaces: Surfaces, selection: Array) -> bool:
    """Whether most of `selection` is exactly level or vertical, as in a modeled object on a slope."""
    vectors = compute_area_vectors(surfaces.get_corners(selection).astype(float))
    areas = np.linalg.norm(vectors, axis=1)
    deviation = np.minimum(np.abs(vectors[:, 2]), np.linalg.norm(vectors[:, :2], axis=1))
    return bool(areas[deviation <= ALIGNMENT_TOLERANCE * areas].sum() > areas.sum() / 2)
