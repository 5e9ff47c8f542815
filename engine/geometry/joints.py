"""Parts of an object that rotate about a hinge."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Array

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Joint:
    """A hinge and the part that it moves, in the object's own frame."""

    name: str  # of the part: "lid"
    triangles: range  # of the part, among the object's
    pivot: Vector
    axis: Vector  # unit; positive angles are anticlockwise about it
    angle_range: tuple[float, float]  # degrees from the modeled pose

    def get_matrix(self, degrees: float) -> Array:
        """(4, 4), which moves the part from its modeled pose."""
        return build_rotation_matrix(np.array(self.axis), degrees, np.array(self.pivot))

    def get_vertex_indices(self, triangles: Array) -> Array:
        """The part's vertices, given the object's (T, 3) triangles."""
        return np.unique(triangles[self.triangles.start : self.triangles.stop])


def build_rotation_matrix(axis: Array, degrees: float, pivot: Array) -> Array:
    """(4, 4), anticlockwise about the line through `pivot` along `axis`."""
    cross, angle = np.cross(np.eye(3), axis / np.linalg.norm(axis)), np.radians(degrees)
    matrix = np.eye(4)
    matrix[:3, :3] += np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross  # Rodrigues' formula
    matrix[:3, 3] = pivot - matrix[:3, :3] @ pivot
    return matrix


def transform_points(matrix: Array, points: Array) -> Array:
    """(N, 3) points under a (4, 4) affine matrix."""
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])
