"""Meshes from 2D outlines: (N, 2) points in counterclockwise order, convex or concave."""

from collections.abc import Sequence

import numpy as np

from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.mesh import Mesh, Point, join_meshes, normalize_vectors
from assets_manifest.builtin.kit.round_shapes import MIN_SMOOTH_COSINE
from assets_manifest.builtin.kit.sheets import UP, triangulate_grid
from engine.arrays import Array

Outline = Sequence[Point] | Array


def create_polygon(material: Material, outline: Outline, z: float = 0.0) -> Mesh:
    """A horizontal face with normal +Z."""
    points = np.asarray(outline, float)
    vertices = np.column_stack([points, np.full(len(points), z)])
    return Mesh.create_from_arrays(
        material, vertices, np.tile(UP, (len(points), 1)), points, _triangulate_polygon(points)
    )


def create_prism(
    material: Material, outline: Outline, height: float, z: float = 0.0, bevel: float = 0.004
) -> Mesh:
    """Extrudes `outline` by `height` from `z`, and bevels the upper and lower edges."""
    points = np.asarray(outline, float)
    edge = min(bevel, height / 2.1)
    steps = np.roll(points, -1, axis=0) - points
    after = normalize_vectors(steps[:, ::-1] * (1, -1))
    before = np.roll(after, 1, axis=0)
    cosines = (after * before).sum(axis=1, keepdims=True)
    inset = points - edge * (after + before) / np.maximum(1 + cosines, 0.3)
    rounded = normalize_vectors(after + before)
    smooth = cosines > MIN_SMOOTH_COSINE
    # Each corner has two vertex columns: one for the incoming edge and one for the outgoing edge.
    outward = np.stack([np.where(smooth, rounded, before), np.where(smooth, rounded, after)], axis=1)
    columns = np.array([*range(1, 2 * len(points)), 0])
    corner = columns // 2
    vertices, normals = np.zeros((2, 4, len(columns), 3))
    vertices[..., :2] = np.stack([inset, points, points, inset])[:, corner]
    vertices[..., 2] = z + np.array([0, edge, height - edge, height])[:, None]
    normals[1:3, :, :2] = outward.reshape(-1, 2)[columns]
    normals[0], normals[3] = -UP, UP
    arc_lengths = np.concatenate([[0], np.linalg.norm(steps, axis=1).cumsum()])
    along = np.broadcast_to(arc_lengths[(np.arange(len(columns)) + 1) // 2], (4, len(columns)))
    uvs = np.stack([along, vertices[..., 2]], axis=-1)
    triangles = triangulate_grid(4, len(columns)).reshape(3, -1, 2, 3)[:, ::2].reshape(-1, 3)
    wall = Mesh.create_from_arrays(
        material, vertices.reshape(-1, 3), normals.reshape(-1, 3), uvs.reshape(-1, 2), triangles
    )
    cap = create_polygon(material, inset)
    return join_meshes(wall, cap.translate(z=z + height), cap.apply_scale(1, 1, -1).translate(z=z))


def extrude_side_profile(material: Material, outline: Outline, width: float, bevel: float = 0.004) -> Mesh:
    """Extrudes an outline of (y, z) points by `width` along X, centered on X = 0."""
    return create_prism(material, outline, width, -width / 2, bevel).apply_rotation(np.eye(3)[[2, 0, 1]])


def create_rounded_rectangle(width: float, depth: float, radius: float, steps: int = 5) -> Array:
    radius = min(radius, 0.499 * width, 0.499 * depth)
    angles = (np.arange(4)[:, None] + np.linspace(0, 1, steps + 1)) * np.pi / 2
    centers = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) * (width / 2 - radius, depth / 2 - radius)
    return (centers[:, None] + radius * np.stack([np.cos(angles), np.sin(angles)], axis=-1)).reshape(-1, 2)


def _triangulate_polygon(points: Array) -> Array:
    """Triangulates by ear clipping."""
    corners = points.tolist()

    def compute_signed_area(a: int, b: int, c: int) -> float:
        (ax, ay), (bx, by), (cx, cy) = corners[a], corners[b], corners[c]
        return float((bx - ax) * (cy - ay) - (by - ay) * (cx - ax))

    remaining = list(range(len(corners)))
    reflex_indices = [
        index
        for index in remaining
        if compute_signed_area(index - 1, index, (index + 1) % len(remaining)) <= 1e-12
    ]
    triangles = []
    while len(remaining) > 2:
        for index in range(len(remaining)):
            a, b, c = remaining[index - 2], remaining[index - 1], remaining[index]
            others = (
                reflex_index
                for reflex_index in reflex_indices
                if reflex_index not in (a, b, c) and reflex_index in remaining
            )
            if compute_signed_area(a, b, c) > 0 and not any(
                min(
                    compute_signed_area(a, b, reflex_index),
                    compute_signed_area(b, c, reflex_index),
                    compute_signed_area(c, a, reflex_index),
                )
                >= 0
                for reflex_index in others
            ):
                triangles.append((a, b, c))
                remaining.remove(b)
                break
        else:
            break  # the remaining polygon has zero area
    if not triangles:
        raise ValueError("outline must have nonzero area and counterclockwise point order")
    return np.array(triangles)
