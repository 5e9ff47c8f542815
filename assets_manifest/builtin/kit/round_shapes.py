"""Surfaces of revolution and swept tubes."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.mesh import ORIGIN, Mesh, Point, compute_cross_product, normalize_vectors
from assets_manifest.builtin.kit.sheets import triangulate_grid
from engine.arrays import Array

MIN_SMOOTH_COSINE = math.cos(math.radians(50))


def revolve_profile(
    material: Material, profile: Sequence[Point] | Array, position: Point = ORIGIN, sides: int = 20
) -> Mesh:
    """Revolves (radius, z) points about Z, preserving sharp corners.

    `profile` must ascend the outer surface and descend the inner surface.
    """
    rings, bands = _compute_rings(np.asarray(profile, float).tolist())
    radius, z, outward, upward, arc_length = np.array(rings).T[..., None]
    circle, angles = _compute_unit_circle(sides)
    vertices = radius[..., None] * circle + position
    vertices[..., 2] += z
    normals = outward[..., None] * circle
    normals[..., 2] = upward
    uvs = np.empty((len(rings), sides + 1, 2))
    level = abs(upward) > 0.99
    uvs[..., int(material.has_grain)] = np.where(level, vertices[..., 1], angles * radius.max())
    uvs[..., int(not material.has_grain)] = np.where(level, vertices[..., 0], arc_length)
    triangles = triangulate_grid(2, sides + 1) + (sides + 1) * np.array(bands)[:, None, None]
    flat = [array.reshape(-1, array.shape[-1]) for array in (vertices, normals, uvs, triangles)]
    return Mesh.create_from_arrays(material, *flat)


def create_cylinder(
    material: Material,
    radius: float,
    height: float,
    position: Point = ORIGIN,
    top: float | None = None,
    bevel: float = 0.003,
) -> Mesh:
    """A closed upright cylinder with its base at `position`. `top` overrides the top radius."""
    top = radius if top is None else top
    edge = min(bevel, height / 2.1, radius / 2, top / 2)
    wall = [(radius - edge, 0), (radius, edge), (top, height - edge), (top - edge, height)]
    sides = 10 if max(radius, top) < 0.03 else 20 if max(radius, top) < 0.15 else 40
    return revolve_profile(material, [(0, 0), *wall, (0, height)], position, sides)


def create_sphere(material: Material, radius: float, center: Point = ORIGIN, sides: int = 14) -> Mesh:
    angles = np.linspace(0, np.pi, sides // 2 + 2)
    return revolve_profile(
        material, radius * np.stack([np.sin(angles), -np.cos(angles)], axis=1), center, sides
    )


def create_tube(
    material: Material, path: Sequence[Point] | Array, radius: float | Array, sides: int = 8
) -> Mesh:
    """A closed pipe along (N, 3) points, with one radius or (N,) radii."""
    points = np.asarray(path, float)
    steps = points[1:] - points[:-1]
    headings = normalize_vectors(steps)
    tangents = normalize_vectors(np.concatenate([headings[:1], headings[1:] + headings[:-1], headings[-1:]]))
    # Deriving the side vector from the axis least aligned with the path prevents twisting.
    side = normalize_vectors(compute_cross_product(tangents, np.eye(3)[abs(tangents).max(axis=0).argmin()]))
    circle, angles = _compute_unit_circle(sides)
    spokes = side[:, None] * circle[:, :1] + compute_cross_product(tangents, side)[:, None] * circle[:, 1:2]
    order = np.array([0, 0, *range(len(points)), -1, -1])
    radii = (np.zeros(len(points)) + radius)[order]
    radii[[0, -1]] = 0
    normals = spokes[order]
    vertices = points[order, None] + normals * radii[:, None, None]
    normals[:2], normals[-2:] = -tangents[0], tangents[-1]
    uvs = np.empty((len(order), sides + 1, 2))
    uvs[..., int(material.has_grain)] = angles * radii.max() + points[0, 0]
    arc_length = np.concatenate([[0], np.sqrt((steps**2).sum(axis=1)).cumsum()])
    uvs[..., int(not material.has_grain)] = arc_length[order, None]
    flat = [array.reshape(-1, array.shape[-1]) for array in (vertices, normals, uvs)]
    return Mesh.create_from_arrays(material, flat[0], flat[1], flat[2], _triangulate_tube(len(order), sides))


def create_rod(
    material: Material, start: Point, end: Point, radius: float, end_radius: float | None = None
) -> Mesh:
    return create_tube(
        material, [start, end], np.array([radius, radius if end_radius is None else end_radius])
    )


def smooth_path(points: Sequence[Point] | Array, iteration_count: int = 2) -> Array:
    """Smooths a path or a profile by Chaikin corner cutting, preserving its endpoints."""
    path = np.asarray(points, float)
    for _ in range(iteration_count):
        step = (path[1:] - path[:-1]) / 4
        cuts = np.stack([path[:-1] + step, path[1:] - step], axis=1).reshape(-1, path.shape[1])
        path = np.concatenate([path[:1], cuts[1:-1], path[-1:]])
    return path


def _compute_rings(profile: list[list[float]]) -> tuple[list[tuple[float, ...]], list[int]]:
    """Returns rows of (radius, z, normal, arc length), and the indices of rows connected to the next."""
    rings: list[tuple[float, ...]] = []
    bands, arc_length, last_length = [], 0.0, 0.0
    for (r0, z0), (r1, z1) in pairwise(profile):
        length = math.hypot(r1 - r0, z1 - z0)
        if length < 1e-9:
            continue
        outward, upward = (z1 - z0) / length, (r0 - r1) / length
        if rings and rings[-1][2] * outward + rings[-1][3] * upward > MIN_SMOOTH_COSINE:
            # Normals are weighted by segment length, so that a flat face stays flat beside its bevel.
            x = rings[-1][2] * last_length + outward * length
            y = rings[-1][3] * last_length + upward * length
            rings[-1] = (r0, z0, x / math.hypot(x, y), y / math.hypot(x, y), arc_length)
        else:
            rings.append((r0, z0, outward, upward, arc_length))
        bands.append(len(rings) - 1)
        arc_length, last_length = arc_length + length, length
        rings.append((r1, z1, outward, upward, arc_length))
    return rings, bands


@cache
def _compute_unit_circle(sides: int) -> tuple[Array, Array]:
    angles = np.linspace(0, 2 * np.pi, sides + 1)
    return np.stack([np.cos(angles), np.sin(angles), np.zeros(sides + 1)], axis=1), angles


@cache
def _triangulate_tube(rings: int, sides: int) -> Array:
    bands = triangulate_grid(rings, sides + 1).reshape(rings - 1, -1, 3)
    return np.delete(bands, [1, rings - 3], axis=0).reshape(-1, 3)
