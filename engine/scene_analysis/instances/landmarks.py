"""Finds the objects that are visible in a rendered image, and their horizontal extents."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Array
from engine.core.name_similarity import is_name_ambiguous
from engine.geometry.camera import Camera
from engine.geometry.rays import MISS
from engine.geometry.scene_map import STRUCTURE, SceneMap, SceneObject
from engine.geometry.subject import Subject
from engine.geometry.visibility import find_visible_triangles

SAMPLES_PER_SIDE = 96
MIN_IMAGE_FRACTION = 0.012
MIN_VISIBLE_FRACTION = 0.6  # of an object's surface samples: inside the frame, and not occluded
MIN_PROJECTED_FRACTION = 0.25  # of its largest projected area: below this, it is seen edge-on


@dataclass(frozen=True)
class Landmark:
    subject: Subject
    camera: Camera
    image_fraction: float  # of the image
    left: float  # its extent, as fractions of the image's width
    right: float

    @property
    def scene_object(self) -> SceneObject:
        return self.subject.scene_object

    @cached_property
    def is_recognizable(self) -> bool:
        """False if the object is mostly outside the frame, mostly occluded, or seen edge-on."""
        points, viewpoint = self.subject.points, self.camera.position
        is_unoccluded = self.subject.contains_triangles(
            self.subject.scene.rays.cast_rays(viewpoint, points - viewpoint).triangle
        )
        is_visible = is_unoccluded & self.camera.is_in_frame(*self.camera.project(points))
        view_direction = (self.subject.focus - viewpoint) / np.linalg.norm(self.subject.focus - viewpoint)
        projected = points - np.outer(points @ view_direction, view_direction)
        return bool(
            is_visible.mean() >= MIN_VISIBLE_FRACTION
            and _estimate_area(projected) >= MIN_PROJECTED_FRACTION * _estimate_area(points)
        )


def _estimate_area(points: Array) -> float:
    """Proportional to the area that (N, 3) points span along their two principal axes."""
    return float(np.linalg.svd(points - points.mean(axis=0), compute_uv=False)[:2].prod())


def find_landmarks(scene: SceneMap, camera: Camera, depth: Array) -> list[Landmark]:
    """Every visible object, largest first."""
    stride = max(1, min(depth.shape) // SAMPLES_PER_SIDE)
    subsample = (slice(stride // 2, None, stride),) * 2
    pixels = camera.pixel_grid()[subsample].reshape(-1, 2)
    triangles = find_visible_triangles(scene.rays, camera, pixels, depth[subsample].ravel())
    object_indices = np.where(triangles == MISS, STRUCTURE, scene.triangle_object_indices[triangles])
    landmarks = []
    for index in np.unique(object_indices[object_indices != STRUCTURE]):
        normalized_x = pixels[object_indices == index, 0] / camera.width
        subject, fraction = Subject(scene, int(index)), len(normalized_x) / len(object_indices)
        landmarks.append(Landmark(subject, camera, fraction, normalized_x.min(), normalized_x.max()))
    return sorted(landmarks, key=lambda landmark: -landmark.image_fraction)


def find_confusable_landmarks(scene_object: SceneObject, landmarks: list[Landmark]) -> list[Landmark]:
    """The other visible objects that the name of `scene_object` may also refer to."""
    return [
        landmark
        for landmark in landmarks
        if landmark.scene_object is not scene_object
        and is_name_ambiguous(
            scene_object.name,
            scene_object.category,
            landmark.scene_object.name,
            landmark.scene_object.category,
        )
    ]


def find_flanking_names(
    scene_object: SceneObject, landmarks: list[Landmark]
) -> tuple[str | None, str | None]:
    """The names of the largest recognizable objects entirely in the left half, and in the right half."""
    named = [
        landmark
        for landmark in landmarks
        if landmark.image_fraction >= MIN_IMAGE_FRACTION
        and landmark.scene_object.name
        and landmark.scene_object.name != scene_object.name
    ]
    left = next(
        (
            landmark.scene_object.name
            for landmark in named
            if landmark.right < 0.5 and landmark.is_recognizable
        ),
        None,
    )
    right = next(
        (
            landmark.scene_object.name
            for landmark in named
            if landmark.left > 0.5 and landmark.is_recognizable
        ),
        None,
    )
    return left, None if right == left else right
