"""Estimates the camera pose of an image of an orbit's scene, assuming the orbit's intrinsics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from engine.arrays import Array
from engine.geometry.camera import Camera
from engine.scoring.metrics.features import detect_features, match_features
from engine.scoring.metrics.orbit_map import EPIPOLAR_THRESHOLD_PIXELS, MappedView, triangulate_rays

MAX_PROPOSAL_VIEWS = 3
# Large, because a generated image preserves the geometry only approximately.
INLIER_THRESHOLD_PIXELS = 5.0
MIN_INLIER_COUNT = 12
MIN_INLIER_COUNT_WITHOUT_DEPTH = 30  # epipolar inliers occur by chance more often than point inliers
MAX_PLANAR_MOVE_FRACTION = 0.05  # of the distance to the focus point
CENTRAL_FEATURE_COUNT = 15


@dataclass(frozen=True, eq=False)
class PoseEstimate:
    world_to_camera: Array  # (4, 4)
    inlier_count: int


@dataclass(frozen=True, eq=False)
class _ViewMatches:
    view: MappedView
    pixels: Array  # (N, 2) in the query image
    view_pixels: Array  # (N, 2)
    points: Array  # (N, 3), or NaN

    @property
    def correspondences(self) -> tuple[Array, Array]:
        has_depth = np.isfinite(self.points[:, 0])
        return self.points[has_depth], self.pixels[has_depth]


def estimate_camera_pose(image: bytes, views: Sequence[MappedView]) -> PoseEstimate | None:
    """Returns None if no pose has enough inliers."""
    features = detect_features(image, views[0].camera.size)
    matches = []
    for view in views:
        indices, view_indices, _ = match_features(features, view.features)
        matches.append(
            _ViewMatches(
                view, features.pixels[indices], view.features.pixels[view_indices], view.points[view_indices]
            )
        )
    matches.sort(key=lambda view_matches: -len(view_matches.pixels))
    return (
        _estimate_pose_by_pnp(matches)
        or _estimate_pose_by_essential_matrix(matches[0])
        or _estimate_pose_by_plane(matches[0])
    )


def _estimate_pose_by_pnp(matches: Sequence[_ViewMatches]) -> PoseEstimate | None:
    """Solves PnP for each best-matching view, then refines and ranks the poses on the points of all views."""
    base_camera = matches[0].view.camera
    points, pixels = map(
        np.concatenate, zip(*(view_matches.correspondences for view_matches in matches), strict=True)
    )
    proposals = [
        _solve_pnp(*view_matches.correspondences, base_camera)
        for view_matches in matches[:MAX_PROPOSAL_VIEWS]
    ]
    estimates = [_refine_pose(camera, points, pixels) for camera in proposals if camera]
    best = max(estimates, key=lambda estimate: estimate.inlier_count, default=None)
    return best if best and best.inlier_count >= MIN_INLIER_COUNT else None


def _solve_pnp(points: Array, pixels: Array, base_camera: Camera) -> Camera | None:
    if len(points) < MIN_INLIER_COUNT / 2:
        return None
    is_found, rotation, translation, _ = cv2.solvePnPRansac(
        points,
        pixels,
        base_camera.intrinsics,
        np.zeros(4),
        iterationsCount=2000,
        reprojectionError=INLIER_THRESHOLD_PIXELS,
        confidence=0.999,
        flags=cv2.SOLVEPNP_AP3P,
    )
    return _replace_pose(base_camera, cv2.Rodrigues(rotation)[0], translation) if is_found else None


def _refine_pose(camera: Camera, points: Array, pixels: Array) -> PoseEstimate:
    def compute_errors() -> Array:
        projected, depth = camera.project(points)
        return np.where(depth > 0, np.linalg.norm(projected - pixels, axis=1), np.inf)

    for _ in range(3):
        pixel_errors = compute_errors()
        if (inliers := pixel_errors < INLIER_THRESHOLD_PIXELS).sum() < MIN_INLIER_COUNT:
            break
        # Tighten the threshold for an image with small reprojection errors.
        inliers &= pixel_errors <= 3 * np.median(pixel_errors[inliers])
        rotation, translation = cv2.Rodrigues(camera.rotation)[0], camera.world_to_camera[:3, 3:].copy()
        rotation, translation = cv2.solvePnPRefineLM(
            points[inliers], pixels[inliers], camera.intrinsics, np.zeros(4), rotation, translation
        )
        camera = _replace_pose(camera, cv2.Rodrigues(rotation)[0], translation)
    return PoseEstimate(
        camera.world_to_camera, _count_distinct_pixels(pixels[compute_errors() < INLIER_THRESHOLD_PIXELS])
    )


def _estimate_pose_by_essential_matrix(matches: _ViewMatches) -> PoseEstimate | None:
    """For a view without depth. The scale assumes that the central features are at the focus distance."""
    if len(matches.pixels) < MIN_INLIER_COUNT_WITHOUT_DEPTH:
        return None
    camera, pair = matches.view.camera, (matches.view_pixels, matches.pixels)
    essential, inliers = cv2.findEssentialMat(
        *pair, camera.intrinsics, cv2.USAC_ACCURATE, 0.999, EPIPOLAR_THRESHOLD_PIXELS
    )
    if essential is None:
        return None
    _, rotation, translation, inliers = cv2.recoverPose(essential[:3], *pair, camera.intrinsics, mask=inliers)
    view_inliers, image_inliers = (pixels[inliers[:, 0] > 0] for pixels in pair)
    if (inlier_count := _count_distinct_pixels(image_inliers)) < MIN_INLIER_COUNT_WITHOUT_DEPTH:
        return None

    def move_camera(scale: float) -> Camera:
        relative_pose = _replace_pose(camera, rotation, scale * translation).world_to_camera
        return replace(camera, world_to_camera=relative_pose @ camera.world_to_camera)

    baseline = move_camera(1).position - camera.position
    depth, _, is_valid = triangulate_rays(
        camera.directions(view_inliers), move_camera(1).directions(image_inliers), baseline
    )
    if is_valid.sum() < CENTRAL_FEATURE_COUNT:
        return None
    center_distances = np.linalg.norm(view_inliers[is_valid] - camera.intrinsics[:2, 2], axis=1)
    subject_depth = np.median(depth[is_valid][center_distances.argsort()[:CENTRAL_FEATURE_COUNT]])
    return PoseEstimate(move_camera(matches.view.distance / subject_depth).world_to_camera, inlier_count)


def _estimate_pose_by_plane(matches: _ViewMatches) -> PoseEstimate | None:
    """For a small move from a view without depth, where a plane at the focus distance is accurate enough."""
    camera, distance = matches.view.camera, matches.view.distance
    points = camera.position + distance * camera.directions(matches.view_pixels)
    estimate = _refine_pose(camera, points, matches.pixels)
    displacement = np.linalg.norm(
        replace(camera, world_to_camera=estimate.world_to_camera).position - camera.position
    )
    return (
        estimate
        if estimate.inlier_count >= MIN_INLIER_COUNT_WITHOUT_DEPTH
        and displacement < MAX_PLANAR_MOVE_FRACTION * distance
        else None
    )


def _replace_pose(base_camera: Camera, rotation: Array, translation: Array) -> Camera:
    return replace(base_camera, world_to_camera=np.vstack([np.hstack([rotation, translation]), [0, 0, 0, 1]]))


def _count_distinct_pixels(pixels: Array) -> int:
    """Counts grid cells, because one corner yields several features and each may match in several views."""
    return len(np.unique(pixels // INLIER_THRESHOLD_PIXELS, axis=0))
