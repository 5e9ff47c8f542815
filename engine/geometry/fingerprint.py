"""A hash of a surface's shape, equal for copies of a model in any format, pose, unit or triangulation."""

import hashlib
from collections.abc import Iterator

import numpy as np

from engine.arrays import Array

# Dunavant's six-point rule integrates quartics exactly, so the moments do not depend on the triangulation.
BARYCENTRIC_POINTS = np.array(
    [
        np.roll([1 - 2 * side, side, side], shift)
        for side in (0.445948490915965, 0.091576213509771)
        for shift in range(3)
    ]
)
POINT_WEIGHTS = np.repeat([0.223381589678011, 0.109951743655322], 3)
CHUNK_TRIANGLE_COUNT = 100_000
# In natural logarithms. Wide enough that the rounding of mesh compression rarely crosses a bin's edge.
BIN_WIDTH = 0.04
# Added to invariants that are 0 for flat or symmetric shapes, where only noise would remain.
NOISE_FLOOR = 0.03


def compute_shape_fingerprint(vertices: Array, triangles: Array) -> str:
    """16 hex digits from (N, 3) vertices and (M, 3) indices, whose total area must be positive.

    Different models can share a fingerprint if their proportions are nearly equal.
    """
    bins = np.floor(np.log(_compute_invariants(vertices, triangles)) / BIN_WIDTH)
    return hashlib.sha256(bins.astype("<i8").tobytes()).hexdigest()[:16]


def _compute_invariants(vertices: Array, triangles: Array) -> Array:
    """Area-weighted moments that no rotation, reflection, translation or uniform scaling changes."""
    first_moment, area = np.zeros(3), 0.0
    for points, weights in _sample_surface(vertices, triangles):
        first_moment += weights @ points
        area += weights.sum()
    covariance, skew, fourth_moment = np.zeros((3, 3)), np.zeros(3), 0.0
    for points, weights in _sample_surface(vertices - first_moment / area, triangles):
        squared_radii = np.einsum("ij,ij->i", points, points)
        covariance += (points.T * weights) @ points / area
        skew += (weights * squared_radii) @ points / area
        fourth_moment += weights @ squared_radii**2 / area
    variance = covariance.trace()
    minor_axes = np.sqrt(np.linalg.eigvalsh(covariance)[:2].clip(0) / variance)
    asymmetry = np.linalg.norm(skew) / variance**1.5
    return np.array([*minor_axes, asymmetry, area / variance, fourth_moment / variance**2]) + NOISE_FLOOR


def _sample_surface(vertices: Array, triangles: Array) -> Iterator[tuple[Array, Array]]:
    """(K, 3) quadrature points and the (K,) area that each represents, in chunks."""
    for start in range(0, len(triangles), CHUNK_TRIANGLE_COUNT):
        corners = vertices[triangles[start : start + CHUNK_TRIANGLE_COUNT]].astype(np.float64)
        areas = np.linalg.norm(np.cross(*(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)), axis=1) / 2
        yield (BARYCENTRIC_POINTS @ corners).reshape(-1, 3), np.outer(areas, POINT_WEIGHTS).ravel()
