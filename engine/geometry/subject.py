"""The object that a job's cameras look at."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Array
from engine.geometry.rays import MISS, RayCaster
from engine.geometry.scene_map import SceneMap, SceneObject

SURFACE_POINT_COUNT = 160


@dataclass(frozen=True, eq=False)
class Subject:
    scene: SceneMap
    index: int  # index into the scene's objects

    @property
    def scene_object(self) -> SceneObject:
        return self.scene.objects[self.index]

    @property
    def focus(self) -> Array:
        return self.scene_object.bounds.center

    @cached_property
    def triangles(self) -> Array:
        """(T,) mask over the scene's triangles."""
        return np.asarray(self.scene.triangle_object_indices == self.index)

    @cached_property
    def points(self) -> Array:
        """(N, 3) points spread over its surface."""
        return self.scene.surfaces.sample_points(
            self.triangles, SURFACE_POINT_COUNT, np.random.default_rng(0)
        )

    @cached_property
    def radius(self) -> float:
        return float(np.linalg.norm(self.points - self.focus, axis=1).max())

    @cached_property
    def rays(self) -> RayCaster:
        """Casts against the subject alone."""
        return RayCaster(self.scene.surfaces, self.triangles)

    def contains_triangles(self, triangles: Array) -> Array:
        """Whether each hit triangle is the subject's."""
        return (triangles != MISS) & self.triangles[triangles]
