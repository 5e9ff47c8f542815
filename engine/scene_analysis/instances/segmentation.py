"""Segments an image into instances, and finds those that are visible in a mirror or behind glass."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from engine.arrays import Array
from engine.geometry.camera import Camera
from engine.geometry.rays import MISS
from engine.geometry.scene_map import STRUCTURE, SceneMap
from engine.geometry.subject import Subject
from engine.geometry.visibility import compute_subject_masks, find_visible_triangles
from engine.scene_analysis.instances.reflections import MAX_DEPTH, RAY_OFFSET_METERS, trace_paths

REFLECTION_TRACE_SIDE_PIXELS, REFLECTION_TRACE_SCALE = (
    192,
    3 / 8,
)  # reflections are traced at the larger of this side and this scale
MIN_INDIRECT_PIXEL_COUNT = 6  # traced pixels, weighted by reflectance; excludes tiny images in car windows


@dataclass(frozen=True, eq=False)
class InstanceSegmentation:
    scene: SceneMap
    camera: Camera
    reflectance: Array  # (P,) the fraction of light that each part reflects as a sharp image
    depth: Array  # (H, W)
    instance_id_map: Array  # (H, W) the object index at each pixel, or STRUCTURE
    removed_index: int | None = None  # a scene object that is absent from the image
    _visible_fractions: dict[int, float] = field(default_factory=dict)

    @classmethod
    def create_from_ray_casts(
        cls, scene: SceneMap, camera: Camera, reflectance: Array
    ) -> "InstanceSegmentation":
        """Ray casts treat glass and alpha cut-outs as opaque."""
        hits = scene.rays.cast_rays(camera.position, camera.directions(camera.pixel_grid().reshape(-1, 2)))
        shape = camera.height, camera.width
        object_indices = _get_object_indices(scene, hits.triangle)
        return cls(scene, camera, reflectance, hits.distance.reshape(shape), object_indices.reshape(shape))

    def refine_with_depth(
        self, camera: Camera, depth: Array, removed_index: int | None = None
    ) -> "InstanceSegmentation":
        """The segmentation of the same view, computed from a rendered `depth`."""
        triangles = find_visible_triangles(
            self.scene.rays, camera, camera.pixel_grid().reshape(-1, 2), depth.ravel()
        )
        object_indices = _get_object_indices(self.scene, triangles).reshape(depth.shape)
        # The underside of the removed object was coplanar with its support.
        object_indices[object_indices == removed_index] = STRUCTURE
        return InstanceSegmentation(
            self.scene, camera, self.reflectance, depth, object_indices, removed_index
        )

    def predict_removal(self, object_index: int) -> "InstanceSegmentation":
        """The segmentation that ray casts predict with `object_index` removed."""
        depth, object_indices = self.depth.copy(), self.instance_id_map.copy()
        for _ in range(MAX_DEPTH):
            covered = object_indices == object_index
            if not covered.any():
                break
            directions = self.camera.directions(self.camera.pixel_grid()[covered])
            start = depth[covered] + RAY_OFFSET_METERS * self.scene.units_per_meter
            hits = self.scene.rays.cast_rays(self.camera.position + directions * start[:, None], directions)
            depth[covered], object_indices[covered] = (
                start + hits.distance,
                _get_object_indices(self.scene, hits.triangle),
            )
        object_indices[object_indices == object_index] = STRUCTURE
        return InstanceSegmentation(
            self.scene, self.camera, self.reflectance, depth, object_indices, object_index
        )

    @cached_property
    def _column_pixel_counts(self) -> Array:
        """(objects, W) pixel counts per column."""
        width = self.camera.width
        cells = ((self.instance_id_map - STRUCTURE) * width + np.arange(width)).ravel()
        return np.bincount(cells, minlength=(len(self.scene.objects) + 1) * width).reshape(-1, width)[1:]

    @cached_property
    def areas(self) -> Array:
        """(objects,) pixel counts."""
        return self._column_pixel_counts.sum(axis=1)

    @cached_property
    def visible_indices(self) -> list[int]:
        return np.flatnonzero(self.areas).tolist()

    @cached_property
    def indirectly_visible_indices(self) -> set[int]:
        """Objects with a recognizable reflection, or visible only behind glass. No mask covers those pixels.

        An inverted image under a visible object, in a glossy floor or table top, is not mistaken for another.
        """
        camera = self.camera.limit_resolution(
            max(REFLECTION_TRACE_SIDE_PIXELS, round(REFLECTION_TRACE_SCALE * min(self.camera.size)))
        )
        hits = trace_paths(self.scene, camera, self.reflectance, self.removed_index)
        object_indices = self.scene.triangle_object_indices[hits.triangle]
        is_indirect_only = (hits.is_reflected | hits.is_transmitted) & ~np.isin(
            object_indices, self.visible_indices
        )
        weights = hits.throughput * (hits.is_displaced | is_indirect_only)
        areas = np.bincount(object_indices - STRUCTURE, weights, minlength=1)[1:]
        return set(np.flatnonzero(areas >= MIN_INDIRECT_PIXEL_COUNT).tolist())

    def compute_visible_fraction(self, object_index: int) -> float:
        """The fraction of the object that is neither occluded nor outside the image."""
        if object_index not in self._visible_fractions:
            subject, camera = Subject(self.scene, object_index), self.camera
            visible, hidden = compute_subject_masks(
                subject.rays, subject.scene_object.bounds.corners, camera, self.depth
            )
            in_frame = camera.is_in_frame(*camera.project(subject.points)).mean()
            self._visible_fractions[object_index] = float(
                in_frame * visible.sum() / max(visible.sum() + hidden.sum(), 1)
            )
        return self._visible_fractions[object_index]

    def measure_side_position(self, object_index: int, side: str) -> Array:
        """The offsets of the object's edge and centroid towards `side`, as fractions of the image width."""
        pixels = (
            self._column_pixel_counts[object_index]
            if side == "right"
            else self._column_pixel_counts[object_index, ::-1]
        )
        column_positions = (np.arange(len(pixels)) + 0.5) / len(pixels)
        return np.array(
            [column_positions[pixels > 0].max(initial=0), column_positions @ pixels / max(pixels.sum(), 1)]
        )

    def build_label_map(self, selected_indices: tuple[int, ...]) -> Array:
        """(H, W) uint8: 1 on the first of `selected_indices`, 2 on the second, and 0 elsewhere."""
        labels = np.zeros(len(self.scene.objects) + 1, np.uint8)
        labels[list(selected_indices)] = np.arange(1, len(selected_indices) + 1)
        return labels[self.instance_id_map]


def _get_object_indices(scene: SceneMap, triangles: Array) -> Array:
    return np.where(triangles == MISS, STRUCTURE, scene.triangle_object_indices[triangles])
