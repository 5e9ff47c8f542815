"""The geometry and objects of a loaded scene, built-in or imported."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Array
from engine.credits import Credit
from engine.geometry.box import Box
from engine.geometry.joints import Joint
from engine.geometry.placement import Placement
from engine.geometry.rays import RayCaster
from engine.geometry.surfaces import Surfaces

STRUCTURE = -1


@dataclass(frozen=True, eq=False)
class SceneObject:
    """One semantic object, which may consist of several meshes."""

    name: str | None  # a true, plain noun phrase without its article ("oak chair"), or None
    category: str | None  # what it is, without qualifiers ("chair"), or None
    bounds: Box
    salience: float  # sampling weight as a focus; 0 is never selected
    placement: Placement | None = None  # where its own frame is known
    support: int | None = None  # the index of the object that it rests on
    lights: tuple[str, ...] = ()  # the names of the lights that it owns
    joints: tuple[Joint, ...] = ()

    @cached_property
    def rest_placement(self) -> Placement:
        """As it was loaded. An unknown frame has the world's axes, and its origin at the bottom center."""
        return self.placement or Placement(np.array([*self.bounds.center[:2], self.bounds.low[2]]), 0.0, 1.0)


@dataclass(frozen=True, eq=False)
class SceneMap:
    surfaces: Surfaces
    triangle_object_indices: Array  # (T,) index into objects, or STRUCTURE for walls, ground and backdrop
    objects: tuple[SceneObject, ...]
    camera_region: Box  # cameras stay in here; ray casts decide within it
    indoors: bool  # a camera must have a floor below it and a ceiling above it
    scene_type: str | None  # a true noun phrase without its article ("living room"), or None
    credits: tuple[Credit, ...]
    units_per_meter: float = 1.0  # imported files keep their own units

    @cached_property
    def rays(self) -> RayCaster:
        return RayCaster(self.surfaces)

    def get_object_rays(self, index: int) -> RayCaster:
        """Casts against one object alone."""
        if index not in self._object_rays:
            self._object_rays[index] = RayCaster(self.surfaces, self.triangle_object_indices == index)
        return self._object_rays[index]

    @cached_property
    def _object_rays(self) -> dict[int, RayCaster]:
        return {}

    @cached_property
    def opaque_rays(self) -> RayCaster:
        """Casts that pass through glass and cut-outs."""
        see_through = self.surfaces.see_through
        return RayCaster(self.surfaces, ~see_through) if see_through.any() else self.rays
