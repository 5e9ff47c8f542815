"""Gate checks for poses: ray casts that reject a camera before it is rendered.

Rays pass through glass and alpha cutouts, so occlusion by those is left to the mask checks.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Array
from engine.core.check import Check
from engine.geometry.camera import UP, Camera
from engine.geometry.rays import MISS, RayHits, generate_sphere_directions
from engine.geometry.scene_map import STRUCTURE, SceneMap
from engine.geometry.subject import Subject

SPHERE_DIRECTIONS = generate_sphere_directions(96)
VIEW_GRID_SIZE = 24
MAX_BACK_FACE_DISTANCE_METERS = 1.0
# Geometry within this fraction of the subject's distance would be out of focus in a photograph.
FOREGROUND_DISTANCE_FRACTION = 0.45


@dataclass(frozen=True, eq=False)
class PoseCandidate:
    """A camera to evaluate. Its ray casts are computed lazily and shared by the checks."""

    subject: Subject
    camera: Camera

    @property
    def scene(self) -> SceneMap:
        return self.subject.scene

    @cached_property
    def distance(self) -> float:
        return float(np.linalg.norm(self.subject.focus - self.camera.position))

    @cached_property
    def sphere_hits(self) -> RayHits:
        return self.scene.rays.cast_rays(self.camera.position, SPHERE_DIRECTIONS)

    @cached_property
    def view_directions(self) -> Array:
        return self.camera.directions(self.camera.pixel_grid(VIEW_GRID_SIZE, VIEW_GRID_SIZE).reshape(-1, 2))

    @cached_property
    def view_hits(self) -> RayHits:
        return self.scene.rays.cast_rays(self.camera.position, self.view_directions)

    @cached_property
    def is_subject_hit(self) -> Array:
        return self.subject.contains_triangles(self.view_hits.triangle)

    @cached_property
    def is_vertical_hit(self) -> Array:
        return np.asarray((self.view_hits.triangle != MISS) & (np.abs(self.view_hits.normal[:, 2]) < 0.7))


class InsideRoomCheck(Check[PoseCandidate]):
    name, limit, reason = "inside_room", 1.0, "outside_room"
    score_description = "1 if the camera is inside the room, or above the ground outdoors."
    meaning = "The camera was outside the room, under the ground or above the ceiling."
    advice = "Use larger rooms or, for camera pairs, raise `fov_range` under `[camera]`."
    stage = "gate"
    is_relaxable = False

    def measure(self, pose: PoseCandidate) -> float:
        position = pose.camera.position
        if not pose.scene.camera_region.contains_points(position):
            return 0.0
        if not pose.scene.indoors:
            return 1.0
        return float(np.isfinite(pose.scene.rays.cast_rays(position, np.stack([UP, -UP])).distance).all())


class ClearanceCheck(Check[PoseCandidate]):
    name, limit, reason = "clearance", 0.2, "too_close_to_surface"
    max_score = math.inf
    score_description = "The distance from the camera to the nearest surface, in meters."
    meaning = "The camera was too near a wall or an object. The score is in metres."
    advice = "Scenes with more free space around their objects lose fewer poses."
    stage = "gate"

    def measure(self, pose: PoseCandidate) -> float:
        return min(pose.sphere_hits.distance.min(), pose.distance) / pose.scene.units_per_meter


class BackFaceCheck(Check[PoseCandidate]):
    name, limit, is_upper_bound, reason = "back_faces", 0.7, True, "inside_geometry"
    score_description = "The fraction of directions in which the camera sees a nearby back face."
    meaning = "The camera was inside a wall or a piece of furniture: it saw their backs all around."
    advice = "If the camera stood in the open, the scene's normals face inwards: flip them."
    stage = "gate"

    def measure(self, pose: PoseCandidate) -> float:
        # Only near hits count, because many rooms have walls with outward normals.
        is_near = pose.sphere_hits.distance < MAX_BACK_FACE_DISTANCE_METERS * pose.scene.units_per_meter
        return float((is_near & ((pose.sphere_hits.normal * SPHERE_DIRECTIONS).sum(axis=1) > 0)).mean())


class LineOfSightCheck(Check[PoseCandidate]):
    name, limit, reason = "line_of_sight", 1.0, "sight_blocked"
    score_description = "The unobstructed fraction of the distance to the subject."
    meaning = "Something stood between the camera and the subject. The score is the free share of the way."
    advice = "Name objects that stand in the open under `focus` in a manifest."
    stage = "gate"

    def measure(self, pose: PoseCandidate) -> float:
        forward = pose.camera.rotation[2]
        hit = pose.scene.opaque_rays.cast_rays(pose.camera.position, forward)
        surface_distance = pose.distance - pose.subject.radius
        if surface_distance <= 0 or pose.subject.contains_triangles(hit.triangle)[0]:
            return 1.0
        return min(hit.distance[0] / surface_distance, 1.0)


class SubjectInFrameCheck(Check[PoseCandidate]):
    name, limit, reason = "subject_in_frame", 0.97, "subject_cut_off"
    score_description = "The fraction of the subject that is inside the image."
    meaning = "Too much of the subject lay outside the image."
    advice = "For camera pairs, lower `zoom_ratio` under `[camera]`, to stand farther back."
    stage = "gate"

    def measure(self, pose: PoseCandidate) -> float:
        return float(pose.camera.is_in_frame(*pose.camera.project(pose.subject.points)).mean())


class SubjectOcclusionCheck(Check[PoseCandidate]):
    name, limit, reason = "subject_unblocked", 0.65, "subject_blocked"
    score_description = "The fraction of the subject that no opaque surface hides."
    meaning = "Other objects hid too much of the subject."
    advice = "For camera pairs, raise `pitch_range` under `[camera]`, to look over the clutter."
    stage = "gate"

    def measure(self, pose: PoseCandidate) -> float:
        position = pose.camera.position
        hits = pose.scene.opaque_rays.cast_rays(position, pose.subject.points - position)
        return float((pose.subject.contains_triangles(hits.triangle) | (hits.distance > 0.999)).mean())


class SubjectSizeCheck(Check[PoseCandidate]):
    name, limit, reason = "subject_size", 0.02, "subject_too_small"
    score_description = "The fraction of the image that the subject would cover."
    meaning = "The subject covered too small a share of the view."
    advice = "Name larger objects under `focus` in a manifest."
    stage = "gate"

    def measure(self, pose: PoseCandidate) -> float:
        return float(
            np.isfinite(
                pose.subject.rays.cast_rays(pose.camera.position, pose.view_directions).distance
            ).mean()
        )


class ForegroundCheck(Check[PoseCandidate]):
    name, limit, is_upper_bound, reason = "foreground", 0.1, True, "foreground_in_the_way"
    score_description = "The fraction of the image that objects near the lens cover."
    meaning = "Something close to the lens covered too much of the view."
    advice = "Scenes with more free space around their objects lose fewer poses."
    stage = "gate"

    def measure(self, pose: PoseCandidate) -> float:
        is_near = pose.view_hits.distance < FOREGROUND_DISTANCE_FRACTION * pose.distance
        is_floor = ~pose.is_vertical_hit & (
            pose.scene.triangle_object_indices[pose.view_hits.triangle] == STRUCTURE
        )
        return float((is_near & ~pose.is_subject_hit & ~is_floor).mean())


class WallFractionCheck(Check[PoseCandidate]):
    name, limit, is_upper_bound, reason = "wall_share", 0.7, True, "wall_fills_view"
    score_description = "The fraction of the image that one wall covers."
    meaning = "One wall filled too much of the view."
    advice = "Name objects that stand away from the walls under `focus` in a manifest."
    stage = "gate"

    def measure(self, pose: PoseCandidate) -> float:
        is_vertical = pose.is_vertical_hit & ~pose.is_subject_hit
        if not is_vertical.any():
            return 0.0
        normals = pose.view_hits.normal[is_vertical]
        points = pose.view_directions[is_vertical] * pose.view_hits.distance[is_vertical, None]
        probes = slice(None, None, 7)
        offsets = points @ normals[probes].T - (points[probes] * normals[probes]).sum(axis=1)
        return float(
            (np.abs(offsets) < 0.005 * pose.scene.units_per_meter).sum(axis=0).max() / len(is_vertical)
        )


POSE_CHECKS: tuple[Check[PoseCandidate], ...] = (
    InsideRoomCheck(),
    ClearanceCheck(),
    BackFaceCheck(),
    LineOfSightCheck(),
    SubjectInFrameCheck(),
    SubjectOcclusionCheck(),
    SubjectSizeCheck(),
    ForegroundCheck(),
    WallFractionCheck(),
)
