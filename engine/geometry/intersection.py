"""Whether two triangle meshes intersect. Meshes that only touch, or rest on each other, do not."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from engine.arrays import Array
from engine.geometry.box import Box
from engine.geometry.camera import UP
from engine.geometry.rays import RayCaster, generate_sphere_directions
from engine.geometry.surfaces import Part, Surfaces

CONTACT_INSET = 1e-3  # the fraction by which a mesh is shrunk, so that coplanar faces do not cross
ENCLOSURE_DIRECTIONS = generate_sphere_directions(12)
ENCLOSURE_SAMPLE_COUNT = 16

# A scene is tested many times, with different selections.
_TRIANGLE_BOUNDS: WeakKeyDictionary[Surfaces, tuple[Array, Array]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class CollisionMesh:
    surfaces: Surfaces
    rays: RayCaster  # against the selected triangles
    selection: Array | None = None  # (T,) mask of the triangles to test; None selects all

    @classmethod
    def create_from_triangles(cls, vertices: Array, triangles: Array) -> "CollisionMesh":
        surfaces = Surfaces(
            vertices, triangles, np.zeros(len(triangles), np.int32), (Part((), 0, "", False),)
        )
        return cls(surfaces, RayCaster(surfaces))

    @cached_property
    def bounds(self) -> Box:
        return self.surfaces.compute_bounds(slice(None) if self.selection is None else self.selection)

    def find_triangles(self, box: Box) -> Array:
        """(N, 3, 3) corners of the selected triangles whose bounds overlap `box`."""
        if self.surfaces not in _TRIANGLE_BOUNDS:
            by_axis = self.surfaces.vertices.T[:, self.surfaces.triangles.T]
            _TRIANGLE_BOUNDS[self.surfaces] = by_axis.min(axis=1), by_axis.max(axis=1)
        low, high = _TRIANGLE_BOUNDS[self.surfaces]
        indices = np.flatnonzero((low[0] <= box.high[0]) & (high[0] >= box.low[0]))
        for axis in (1, 2):
            indices = indices[(low[axis, indices] <= box.high[axis]) & (high[axis, indices] >= box.low[axis])]
        return self.surfaces.get_corners(
            indices if self.selection is None else indices[self.selection[indices]]
        )


def do_meshes_intersect(
    placed: CollisionMesh, fixed: CollisionMesh, tolerance: float, transform: Array | None = None
) -> bool:
    """Whether `placed` penetrates `fixed`, and still does when it is lifted by `tolerance`.

    `transform` is the (4, 4) matrix from the frame of `placed` to that of `fixed`, whose Z is up.
    """
    inset = np.diag([*[1 - CONTACT_INSET] * 3, 1])
    inset[:3, 3] = CONTACT_INSET * placed.bounds.center
    resting = inset if transform is None else transform @ inset
    lifted = resting.copy()
    lifted[:3, 3] += tolerance * UP
    return all(_do_meshes_overlap(placed, fixed, matrix) for matrix in (lifted, resting))


def _do_meshes_overlap(placed: CollisionMesh, fixed: CollisionMesh, matrix: Array) -> bool:
    """Two surfaces cross only where an edge of one passes through a triangle of the other."""
    placed_corners = _transform_points(placed.find_triangles(placed.bounds), matrix)
    fixed_corners = fixed.find_triangles(Box.create_from_points(placed_corners.reshape(-1, 3)))
    return _does_penetrate_mesh(placed_corners, fixed.rays) or _does_penetrate_mesh(
        _transform_points(fixed_corners, np.linalg.inv(matrix)), placed.rays
    )


def _does_penetrate_mesh(corners: Array, rays: RayCaster) -> bool:
    """Whether an edge of (N, 3, 3) triangles crosses the mesh of `rays`, or a vertex lies inside it."""
    if not len(corners):
        return False
    starts, edges = corners.reshape(-1, 3), (np.roll(corners, 1, axis=1) - corners).reshape(-1, 3)
    has_length = edges.any(axis=1)
    if (rays.cast_rays(starts[has_length], edges[has_length]).distance <= 1).any():
        return True
    # From inside a solid, every ray hits the back of a face.
    samples = starts[:: 1 + len(starts) // ENCLOSURE_SAMPLE_COUNT]
    directions = np.tile(ENCLOSURE_DIRECTIONS, (len(samples), 1))
    hits = rays.cast_rays(np.repeat(samples, len(ENCLOSURE_DIRECTIONS), axis=0), directions)
    is_back_face = (hits.normal * directions).sum(axis=1) > 0
    return bool(is_back_face.reshape(len(samples), -1).all(axis=1).any())


def _transform_points(points: Array, matrix: Array) -> Array:
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])
