"""The triangles of everything that renders, in world space."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Array
from engine.geometry.box import Box


@dataclass(frozen=True)
class Part:
    """The triangles of one object or instance that have one material."""

    object_path: tuple[str, ...]  # names from the root of the hierarchy down to the object
    instance: int  # equal for the parts of one placed object, different for any other
    material: str
    see_through: bool  # glass or alpha: a ray cast cannot determine whether it occludes


@dataclass(frozen=True, eq=False)
class Surfaces:
    vertices: Array  # (V, 3) float32
    triangles: Array  # (T, 3) int32 into vertices, counterclockwise from the front
    part: Array  # (T,) int32 into parts
    parts: tuple[Part, ...]

    @property
    def see_through(self) -> Array:
        """(T,) bool."""
        return np.array([part.see_through for part in self.parts], bool)[self.part]

    def select(self, selection: Array) -> "Surfaces":
        """The triangles that a (T,) mask picks, in their order, with only the vertices that they use."""
        used, triangles = np.unique(self.triangles[selection], return_inverse=True)
        triangles = triangles.reshape(-1, 3).astype(np.int32)
        return Surfaces(self.vertices[used], triangles, self.part[selection], self.parts)

    def get_corners(self, selection: Array | slice = slice(None)) -> Array:
        """(N, 3, 3) corners of the selected triangles."""
        return self.vertices[self.triangles[selection]]

    def compute_bounds(self, selection: Array | slice = slice(None)) -> Box:
        return Box.create_from_points(self.get_corners(selection).reshape(-1, 3))

    def sample_points(self, selection: Array | slice, count: int, rng: np.random.Generator) -> Array:
        """(count, 3) points spread evenly by area over the selected triangles."""
        corners = self.get_corners(selection).astype(float)
        areas = np.linalg.norm(compute_area_vectors(corners), axis=1)
        chosen = corners[rng.choice(len(corners), count, p=areas / areas.sum())]
        return np.einsum("nk,nkd->nd", rng.dirichlet(np.ones(3), count), chosen)


def compute_area_vectors(corners: Array) -> Array:
    """(N, 3) front normals of (N, 3, 3) triangles, each as long as its triangle's area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
