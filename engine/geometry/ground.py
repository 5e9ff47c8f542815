"""The surface that objects are placed on, a floor or a table top, and the fixed geometry around it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.arrays import Array
from engine.geometry.box import Box
from engine.geometry.camera import UP, Camera
from engine.geometry.intersection import CollisionMesh
from engine.geometry.rays import RayCaster
from engine.geometry.scene_map import STRUCTURE, SceneMap

MAX_RUG_HEIGHT_METERS = 0.04  # objects up to this height are treated as ground and never removed


@dataclass(frozen=True, eq=False)
class Ground:
    """Ignores movable objects, since obstructing ones are removed from the scene afterwards."""

    scene: SceneMap
    rays: RayCaster  # against the structure and the fixed objects
    fixed_object_indices: frozenset[int]  # indices into scene.objects
    table_index: int | None
    obstacles: tuple[Box, ...] = ()  # objects that the job has already placed
    selection: Array | None = None  # (T,) mask of the triangles that `rays` casts against; None is all
    image_mask: Array | None = None  # (H, W) where a photograph shows open ground; None without one

    @classmethod
    def create_from_scene(
        cls, scene: SceneMap, table_index: int | None = None, image_mask: Array | None = None
    ) -> "Ground":
        fixed_indices = {
            index
            for index, scene_object in enumerate(scene.objects)
            if index == table_index
            or (
                scene_object.bounds.size[2] <= MAX_RUG_HEIGHT_METERS
                and scene_object.bounds.low[2] <= MAX_RUG_HEIGHT_METERS
            )
        }
        selection = np.isin(scene.triangle_object_indices, [STRUCTURE, *fixed_indices])
        rays = RayCaster(scene.surfaces, selection)
        return cls(
            scene, rays, frozenset(fixed_indices), table_index, selection=selection, image_mask=image_mask
        )

    @property
    def collision_mesh(self) -> CollisionMesh:
        return CollisionMesh(self.scene.surfaces, self.rays, self.selection)

    def add_obstacle(self, box: Box) -> "Ground":
        return replace(self, obstacles=(*self.obstacles, box))

    def measure_heights(self, points: Array, start_height: float) -> Array:
        """(N,) surface heights below (N, 3) points, cast down from `start_height`; -inf for a miss."""
        return start_height - self.rays.cast_rays(points * [1, 1, 0] + start_height * UP, -UP).distance

    @cached_property
    def _object_bounds(self) -> Array:
        return stack_boxes([scene_object.bounds for scene_object in self.scene.objects])

    def find_obstructing_objects(self, boxes: list[Box], eye: Array, targets: Array) -> set[int]:
        """Objects that overlap `boxes`, or cross a segment from `eye` to one of (N, 3) `targets`."""
        bounds = self._object_bounds
        blocking = compute_segment_intersections(bounds, eye, targets).any(axis=1)
        for box in boxes:
            blocking |= compute_box_overlaps(bounds, box)
        obstructing = set(np.flatnonzero(blocking).tolist()) - self.fixed_object_indices
        return self.include_supported_objects(obstructing)

    def include_supported_objects(self, object_indices: set[int]) -> set[int]:
        """Returns `object_indices` and all objects that they support, transitively."""
        bounds, included, pending = self._object_bounds, set(object_indices), list(object_indices)
        base_centers = np.c_[bounds[:, :, :2].mean(axis=1), bounds[:, 0, 2]]
        while pending:
            low, high = bounds[pending.pop()]
            is_supported = Box(low + MAX_RUG_HEIGHT_METERS * UP, high + 0.01 * UP).contains_points(
                base_centers
            )
            supported = set(np.flatnonzero(is_supported).tolist()) - included - self.fixed_object_indices
            included |= supported
            pending += supported
        return included


def compute_above_ground_mask(camera: Camera, depth: Array) -> Array:
    """(H, W) mask of the pixels whose depth is less than that of the plane z = 0."""
    drop = -camera.directions(camera.pixel_grid())[..., 2]
    return np.asarray(
        np.isfinite(depth) & (np.nan_to_num(depth, posinf=0) * drop < 0.999 * camera.position[2])
    )


def stack_boxes(boxes: list[Box] | tuple[Box, ...]) -> Array:
    """(B, 2, 3): each box's low and high corner."""
    return np.array([(box.low, box.high) for box in boxes]).reshape(-1, 2, 3)


def compute_box_overlaps(boxes: Array, box: Box) -> Array:
    """(B,): whether each of the stacked boxes shares a volume with `box`."""
    return np.asarray(((boxes[:, 0] < box.high) & (boxes[:, 1] > box.low)).all(axis=1))


def compute_segment_intersections(boxes: Array, start: Array, ends: Array) -> Array:
    """(B, N): whether each of the stacked boxes meets each line from `start` to (N, 3) ends."""
    steps = np.where(ends == start, 1e-12, ends - start)
    slab_times = (boxes[:, :, None, :] - start) / steps
    enter, leave = slab_times.min(axis=1).max(axis=-1), slab_times.max(axis=1).min(axis=-1)
    return np.asarray((enter <= leave) & (enter < 1) & (leave > 0))
