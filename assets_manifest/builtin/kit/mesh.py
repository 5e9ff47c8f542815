"""Immutable triangle meshes with materials, and their transforms. Angles are in degrees."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from assets_manifest.builtin.kit.material import Material
from engine.arrays import Array
from engine.geometry.box import Box

Point = Sequence[float] | Array
ORIGIN = (0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: Array  # (V, 3); duplicated along sharp edges
    normals: Array  # (V, 3) unit
    uvs: Array  # (V, 2) in meters
    triangles: Array  # (T, 3), counterclockwise from outside
    materials: tuple[Material, ...]
    material_vertex_counts: tuple[int, ...]  # the count of consecutive vertices that each material covers

    @classmethod
    def create_from_arrays(
        cls, material: Material, vertices: Array, normals: Array, uvs: Array, triangles: Array
    ) -> "Mesh":
        return cls(vertices, normals, uvs, triangles, (material,), (len(vertices),))

    @cached_property
    def bounds(self) -> Box:
        columns = np.ascontiguousarray(self.vertices.T)  # several times faster to reduce
        return Box(columns.min(axis=1), columns.max(axis=1))

    def translate(self, x: float = 0.0, y: float = 0.0, z: float = 0.0) -> "Mesh":
        return self._replace_geometry(self.vertices + np.array((x, y, z)), self.normals)

    def rotate_z(self, degrees: float) -> "Mesh":
        """Yaw, counterclockwise from above."""
        return self.apply_rotation(create_rotation_matrix(degrees, axis=2))

    def rotate_x(self, degrees: float) -> "Mesh":
        """The top moves toward -Y. At 90 degrees, an upright cylinder points at the viewer."""
        return self.apply_rotation(create_rotation_matrix(degrees, axis=0))

    def rotate_y(self, degrees: float) -> "Mesh":
        """The top moves toward +X."""
        return self.apply_rotation(create_rotation_matrix(degrees, axis=1))

    def apply_rotation(self, matrix: Array) -> "Mesh":
        return self._replace_geometry(self.vertices @ matrix.T, self.normals @ matrix.T)

    def apply_scale(self, x: float, y: float, z: float) -> "Mesh":
        factors = np.array([x, y, z])
        mesh = self._replace_geometry(self.vertices * factors, normalize_vectors(self.normals / factors))
        return replace(mesh, triangles=self.triangles[:, ::-1]) if x * y * z < 0 else mesh

    def add_mirror_copy(self) -> "Mesh":
        """Joins the mesh with its reflection across X = 0."""
        return join_meshes(self, self.apply_scale(-1, 1, 1))

    def repeat_radially(self, count: int) -> "Mesh":
        """`count` copies at equal angles about Z."""
        return join_meshes(*(self.rotate_z(360 * index / count) for index in range(count)))

    def repeat_at_offsets(self, offsets: Sequence[Point] | Array) -> "Mesh":
        """One copy at each of (N, 3) offsets."""
        shifts = np.asarray(offsets, float)[:, None]
        count = len(shifts)
        return Mesh(
            (self.vertices + shifts).reshape(-1, 3),
            np.concatenate([self.normals] * count),
            (self.uvs + shifts[..., :2] * 1.37 + shifts[..., 2:]).reshape(-1, 2)
            if any(material.has_grain for material in self.materials)
            else np.concatenate([self.uvs] * count),
            (self.triangles + len(self.vertices) * np.arange(count)[:, None, None]).reshape(-1, 3),
            self.materials * count,
            self.material_vertex_counts * count,
        )

    def _replace_geometry(self, vertices: Array, normals: Array) -> "Mesh":
        return Mesh(vertices, normals, self.uvs, self.triangles, self.materials, self.material_vertex_counts)


def join_meshes(*meshes: Mesh) -> Mesh:
    triangles, vertex_offset = [], 0
    for mesh in meshes:
        triangles.append(mesh.triangles + vertex_offset)
        vertex_offset += len(mesh.vertices)
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.normals for mesh in meshes]),
        np.concatenate([mesh.uvs for mesh in meshes]),
        np.concatenate(triangles),
        tuple(material for mesh in meshes for material in mesh.materials),
        tuple(span for mesh in meshes for span in mesh.material_vertex_counts),
    )


def create_rotation_matrix(degrees: float, axis: int = 2) -> Array:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    if axis == 0:
        return np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
    if axis == 1:
        return np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def normalize_vectors(vectors: Array) -> Array:
    return vectors / (np.sqrt(np.einsum("...k,...k->...", vectors, vectors))[..., None] + 1e-30)


_NEXT_AXES, _PREVIOUS_AXES = np.array([1, 2, 0]), np.array([2, 0, 1])


def compute_cross_product(a: Array, b: Array) -> Array:
    """np.cross without its call overhead, which dominates for small arrays."""
    return a.take(_NEXT_AXES, -1) * b.take(_PREVIOUS_AXES, -1) - a.take(_PREVIOUS_AXES, -1) * b.take(
        _NEXT_AXES, -1
    )
