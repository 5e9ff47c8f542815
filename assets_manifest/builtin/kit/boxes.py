"""Rigid and upholstered boxes with rounded edges. `position` is the center of the bottom face."""

from dataclasses import dataclass
from functools import cache
from itertools import product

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
from assets_manifest.builtin.kit.sheets import triangulate_grid
from engine.arrays import Array


@dataclass(frozen=True, eq=False)
class _BoxTemplate:
    """A vertex lies at `core` times the half size of the inner box, plus `normals` times the radius."""

    core: Array
    normals: Array
    triangles: Array
    face_axis: Array


def create_box(material: Material, size: Point, position: Point = ORIGIN, bevel: float = 0.004) -> Mesh:
    """`size` is (width, depth, height). `bevel` is the edge radius; 0 gives 12 triangles."""
    radius = min(bevel, 0.499 * min(size))
    bevel_steps = 0 if radius <= 0 else 1 if radius < 0.02 else 2
    template = _create_template(bevel_steps, 1)
    return _create_mesh(
        material, size, position, template, _compute_vertices(template, size, radius), template.normals
    )


def create_slab(material: Material, low: Point, high: Point, bevel: float = 0.004) -> Mesh:
    """A box between two corners."""
    size = [b - a for a, b in zip(low, high, strict=True)]
    return create_box(material, size, ((low[0] + high[0]) / 2, (low[1] + high[1]) / 2, low[2]), bevel)


def create_frame(
    material: Material, size: Point, bar_width: float, position: Point = ORIGIN, bevel: float = 0.003
) -> Mesh:
    """Four bars of width `bar_width` around an opening that faces along Y."""
    width, depth, height = size
    stiles = create_box(material, (bar_width, depth, height), position, bevel)
    rails = create_box(material, (width - 2 * bar_width, depth, bar_width), position, bevel)
    stile_offset = (width - bar_width) / 2
    return join_meshes(
        stiles.repeat_at_offsets([(-stile_offset, 0, 0), (stile_offset, 0, 0)]),
        rails.repeat_at_offsets([ORIGIN, (0, 0, height - bar_width)]),
    )


def create_cushion(
    material: Material, size: Point, position: Point = ORIGIN, bevel: float = 0.04, puff: float = 0.02
) -> Mesh:
    """An upholstered box. Its two largest faces bulge by `puff`, within `size`, and sag slightly."""
    thin_axis = int(np.argmin(size))
    flat_size = np.array(size, float)
    flat_size[thin_axis] -= 2 * puff
    template = _create_template(2, 5)
    vertices = _compute_vertices(template, flat_size, min(bevel, 0.499 * flat_size.min()))
    across = np.delete(vertices / (flat_size / 2), thin_axis, axis=1)
    swell = (1 - across**2).clip(0).prod(axis=1)
    phase = 7 * sum(position)  # varies the sag between adjacent cushions
    sag = 0.8 + 0.2 * np.sin(4 * across[:, 0] + phase) * np.cos(3 * across[:, 1] + 2 * phase)
    vertices[:, thin_axis] *= 1 + 2 * puff * swell**0.7 * sag / flat_size[thin_axis]
    return _create_mesh(
        material, size, position, template, vertices, _compute_welded_normals(vertices, template)
    )


def _compute_vertices(template: _BoxTemplate, size: Point, radius: float) -> Array:
    return template.core * np.array([side / 2 - radius for side in size]) + template.normals * radius


def _create_mesh(
    material: Material, size: Point, position: Point, template: _BoxTemplate, vertices: Array, normals: Array
) -> Mesh:
    vertices = vertices + np.array((position[0], position[1], position[2] + size[2] / 2))
    swaps = (size[2] > size[1], size[2] > size[0], size[1] > size[0]) if material.has_grain else (False,) * 3
    uvs = vertices.take(_compute_uv_indices(template, swaps))
    if material.has_grain:
        uvs += 3.7 * (position[0] + position[1] + position[2])  # offsets the grain texture per board
    return Mesh.create_from_arrays(material, vertices, normals, uvs, template.triangles)


@cache
def _compute_uv_indices(template: _BoxTemplate, swaps: tuple[bool, bool, bool]) -> Array:
    planes = [
        plane[::-1] if swap else plane for plane, swap in zip([(1, 2), (0, 2), (0, 1)], swaps, strict=True)
    ]
    return np.array(planes)[template.face_axis] + 3 * np.arange(len(template.core))[:, None]


@cache
def _create_template(bevel_steps: int, cell_count: int) -> _BoxTemplate:
    """Each face has `cell_count` flat cells, and `bevel_steps` per side that bend by 45 degrees in all."""
    bend = np.tan(np.linspace(0, np.pi / 4, bevel_steps + 1)[1:])
    core_line = np.concatenate(
        [-np.ones(bevel_steps), np.linspace(-1, 1, cell_count + 1), np.ones(bevel_steps)]
    )
    bend_line = np.concatenate([-bend[::-1], np.zeros(cell_count + 1), bend])
    count = len(core_line)
    cores: list[Array] = []
    normals: list[Array] = []
    triangles = []
    for face, (axis, side) in enumerate(product(range(3), (-1, 1))):
        for line, output in ((core_line, cores), (bend_line, normals)):
            u, v = np.meshgrid(line, line)
            points = np.stack([np.full(count**2, float(side)), side * u.ravel(), v.ravel()], axis=1)
            output.append(np.roll(points, axis, axis=1))
        triangles.append(triangulate_grid(count, count) + face * count**2)
    face_axis = np.repeat(np.arange(3), 2 * count**2)
    return _BoxTemplate(
        np.concatenate(cores),
        normalize_vectors(np.concatenate(normals)),
        np.concatenate(triangles),
        face_axis,
    )


@cache
def _compute_weld_indices(template: _BoxTemplate) -> Array:
    positions = np.round(template.core + template.normals, 5) + 0.0
    return np.unique(positions, axis=0, return_inverse=True)[1].ravel()


def _compute_welded_normals(vertices: Array, template: _BoxTemplate) -> Array:
    a, b, c = vertices.take(template.triangles.T, axis=0)
    faces = np.repeat(compute_cross_product(b - a, c - a), 3, axis=0)
    weld_indices = _compute_weld_indices(template)
    corners = weld_indices.take(template.triangles).ravel()
    return normalize_vectors(np.stack([np.bincount(corners, faces[:, axis]) for axis in range(3)], axis=1))[
        weld_indices
    ]
