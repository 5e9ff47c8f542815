"""Ray casts against a scene's triangles, through Embree.

trimesh's intersector wraps the same library, but takes 1.3 to 2 times the CPU time: it recomputes the
distances and normals that Embree returns. It also lacks the robust mode, which stops leaks at shared edges.
"""

from dataclasses import dataclass

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene

from engine.arrays import Array
from engine.geometry.surfaces import Surfaces

MISS = -1


@dataclass(frozen=True, eq=False)
class RayHits:
    distance: Array  # (N,) in lengths of each ray's direction; inf for a miss
    triangle: Array  # (N,) into the surfaces' triangles, or MISS
    normal: Array  # (N, 3) unit front normal of the triangle; zero for a miss


class RayCaster:
    def __init__(self, surfaces: Surfaces, selection: Array | None = None) -> None:
        """Casts against the triangles that the (T,) mask `selection` selects; by default, all."""
        all_indices = np.arange(len(surfaces.triangles))
        self._triangles = all_indices if selection is None else all_indices[selection]
        # Embree works in float32, which is too coarse for scenes that lie far from the origin.
        self._origin = np.median(surfaces.vertices[:: 1 + len(surfaces.vertices) // 1000], axis=0).astype(
            float
        )
        self._scene = EmbreeScene(robust=True)
        if len(self._triangles):
            triangles = surfaces.triangles[self._triangles]
            first, last = triangles.min(), triangles.max()  # an object's vertices are mostly contiguous
            vertices = (surfaces.vertices[first : last + 1] - self._origin).astype(np.float32)
            TriangleMesh(self._scene, vertices, (triangles - first).astype(np.int32))

    def cast_rays(self, origins: Array, directions: Array) -> RayHits:
        """First hits of rays. `origins` and `directions` broadcast to (N, 3)."""
        origins, directions = np.broadcast_arrays(np.atleast_2d(origins - self._origin), directions)
        count = len(origins)
        hits = RayHits(np.full(count, np.inf), np.full(count, MISS), np.zeros((count, 3)))
        if not count or not len(self._triangles):
            return hits
        result = self._scene.run(
            np.ascontiguousarray(origins, np.float32), np.ascontiguousarray(directions, np.float32), output=1
        )
        is_hit = result["primID"] != MISS
        normal = result["Ng"][is_hit].astype(float)
        hits.distance[is_hit] = result["tfar"][is_hit]
        hits.triangle[is_hit] = self._triangles[result["primID"][is_hit]]
        hits.normal[is_hit] = normal / np.maximum(np.linalg.norm(normal, axis=1, keepdims=True), 1e-30)
        return hits


def generate_sphere_directions(count: int) -> Array:
    """(count, 3) unit vectors spread evenly over the sphere."""
    index = np.arange(count) + 0.5
    z = 1 - 2 * index / count
    angle = np.pi * (1 + np.sqrt(5)) * index
    ring_radius = np.sqrt(1 - z * z)
    return np.stack([ring_radius * np.cos(angle), ring_radius * np.sin(angle), z], axis=1)
