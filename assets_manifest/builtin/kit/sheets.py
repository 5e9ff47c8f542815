"""Thin surfaces: grids of points, flat panels, pillows and leaves."""

from functools import cache

import numpy as np

from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.mesh import (
    ORIGIN,
    Mesh,
    Point,
    compute_cross_product,
    join_meshes,
    normalize_vectors,
)
from engine.arrays import Array

UP = np.array([0.0, 0.0, 1.0])


@cache
def triangulate_grid(rows: int, columns: int) -> Array:
    """Triangles of a row-major grid. They face the viewer when columns run right and rows run up."""
    corner = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1)
    return (corner + np.array([0, 1, columns + 1, 0, columns + 1, columns])).reshape(-1, 3)


def create_sheet(material: Material, points: Array, uvs: Array | None = None) -> Mesh:
    """A smooth surface through (rows, columns, 3) points, or N surfaces from (N, rows, columns, 3)."""
    rows, columns = points.shape[-3:-1]
    points = points.reshape(-1, rows, columns, 3)
    along, up = _compute_central_differences(points, axis=2), _compute_central_differences(points, axis=1)
    if uvs is None:
        lengths = [np.linalg.norm(steps, axis=-1) / 2 for steps in (along, up)]
        uvs = np.stack([lengths[0].cumsum(axis=2), lengths[1].cumsum(axis=1)], axis=-1)
    triangles = triangulate_grid(rows, columns) + rows * columns * np.arange(len(points))[:, None, None]
    normals = normalize_vectors(compute_cross_product(along, up)).reshape(-1, 3)
    return Mesh.create_from_arrays(
        material, points.reshape(-1, 3), normals, uvs.reshape(-1, 2), triangles.reshape(-1, 3)
    )


def create_panel(material: Material, width: float, height: float, position: Point = ORIGIN) -> Mesh:
    """An upright rectangle facing -Y, with one texture repeat. `position` is its bottom center."""
    corners = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]])
    vertices = np.array([[(u - 0.5) * width, 0, v * height] for u, v in corners.tolist()]) + position
    normals = np.array([[0.0, -1.0, 0.0]] * 4)
    return Mesh.create_from_arrays(
        material, vertices, normals, corners * material.tile_size, triangulate_grid(2, 2)
    )


def create_pillow(
    material: Material, width: float, height: float, thickness: float, phase: float = 0.0
) -> Mesh:
    """A pillow with pinched corners and its lower edge at the origin. `phase` varies its dents."""
    line = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 11))
    u, v = np.meshgrid(line, line)
    fill = ((1 - u**2) * (1 - v**2)) ** 0.42 * (1 + 0.12 * np.sin(4 * u + phase) * np.sin(3 * v + 2 * phase))
    x, z = u * (0.93 + 0.07 * v**2) * width / 2, (1 + v * (0.92 + 0.08 * u**2)) * height / 2
    front = create_sheet(
        material, np.stack([x, -fill * thickness / 2, z], axis=-1), np.stack([x, z], axis=-1)
    )
    return join_meshes(front, front.apply_scale(1, -1, 1))


def create_leaves(
    material: Material,
    bases: Array,
    directions: Array,
    lengths: Array,
    widths: tuple[float, ...] = (0.02, 0.2, 0.26, 0.17, 0.005),
    droop: float = 0.25,
) -> Mesh:
    """Folded leaves from (N, 3) `bases` along (N, 3) `directions`.

    `widths` are half widths from stalk to tip, and `droop` is the vertical drop of the tip. Both are
    fractions of the (N,) `lengths`.
    """
    forward = normalize_vectors(directions)
    side = normalize_vectors(compute_cross_product(forward, UP) + 1e-4)
    face = compute_cross_product(side, forward)
    along = np.linspace(0, 1, len(widths))[:, None, None]
    across = np.array(widths)[:, None, None] * np.array([-1.0, 0.0, 1.0])[:, None]
    forward, side, face = (axis[:, None, None] for axis in (forward, side, face))
    blades = forward * along + side * across + face * 0.3 * abs(across) - UP * droop * along**2
    points = bases[:, None, None] + blades * lengths[:, None, None, None]
    # Each leaf samples a different texture region, which varies its color.
    uv_offsets = np.arange(len(bases))[:, None, None, None] * np.array([0.371, 0.613])
    return create_sheet(material, points, (uv_offsets + 0.08 * blades[..., :2]) * material.tile_size)


def _compute_central_differences(points: Array, axis: int) -> Array:
    after, before = _get_neighbor_indices(points.shape[axis])
    return points.take(after, axis) - points.take(before, axis)


@cache
def _get_neighbor_indices(count: int) -> tuple[Array, Array]:
    index = np.arange(count)
    return np.minimum(index + 1, count - 1), np.maximum(index - 1, 0)
