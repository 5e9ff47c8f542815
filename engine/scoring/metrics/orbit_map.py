"""Computes world positions for the features of an orbit's views, from stored depth or by triangulation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.arrays import Array
from engine.geometry.camera import Camera
from engine.imaging.encoding import decode_image
from engine.scoring.metrics.features import SiftFeatures, detect_features, match_features
from engine.scoring.metrics.viewpoint_error import compute_rotation_degrees

WORKING_SIDE_PIXELS = 448  # the shorter image side; all pixel distances are at this resolution
MAX_NEIGHBOR_COUNT, MAX_NEIGHBOR_DEGREES = 4, 50.0  # limits on the views to triangulate with
EPIPOLAR_THRESHOLD_PIXELS = 1.5
MIN_SIMILARITY = 0.88
MIN_PARALLAX_DEGREES = 1.5
SIZE_TOLERANCE = 1.5  # allowed factor between a feature's size ratio and its inverse depth ratio


@dataclass(frozen=True, eq=False)
class MappedView:
    camera: Camera
    distance: float  # to the focus point
    features: SiftFeatures
    points: Array  # (N, 3) in the world; NaN where the depth is unknown


def read_row_camera(row: Mapping[str, Any], side: str) -> Camera:
    record = row[f"{side}_camera"]
    width, height = decode_image(row[f"{side}_image"]).size
    return Camera(
        np.reshape(record["intrinsics"], (3, 3)), np.reshape(record["world_to_camera"], (4, 4)), width, height
    )


def map_orbit(rows: Sequence[Mapping[str, Any]]) -> list[MappedView]:
    """`rows` are camera pairs of one orbit."""
    rows_by_pose = {
        tuple(row[f"{side}_camera"]["world_to_camera"]): (row, side)
        for row in rows
        for side in ("source", "target")
    }
    views, depth_files = [], []
    for row, side in rows_by_pose.values():
        camera = read_row_camera(row, side)
        camera = camera.scale_resolution(WORKING_SIDE_PIXELS / min(camera.size))
        features = detect_features(row[f"{side}_image"], camera.size)
        points = np.full((len(features.pixels), 3), np.nan)
        views.append(MappedView(camera, row[f"{side}_camera"]["distance"], features, points))
        depth_files.append(row.get(f"{side}_depth"))
    for view, depth_file in zip(views, depth_files, strict=True):
        depth = _read_feature_depths(view, depth_file) if depth_file else _triangulate_depths(view, views)
        view.points[:] = view.camera.position + depth[:, None] * view.camera.directions(view.features.pixels)
    return views


def _read_feature_depths(view: MappedView, depth_file: bytes) -> Array:
    depth = np.asarray(decode_image(depth_file))
    columns, rows = (view.features.pixels / view.camera.size * depth.shape[::-1]).astype(int).T
    return np.where(depth[rows, columns] > 0, depth[rows, columns], np.nan)


def _triangulate_depths(view: MappedView, views: Sequence[MappedView]) -> Array:
    """Each feature gets the depth of its most similar match."""
    depths, similarity = np.full(len(view.points), np.nan), np.full(len(view.points), MIN_SIMILARITY)
    degrees_by_view = {
        other: compute_rotation_degrees(view.camera.rotation, other.camera.rotation)
        for other in views
        if other is not view
    }
    for other in sorted(degrees_by_view, key=degrees_by_view.__getitem__)[:MAX_NEIGHBOR_COUNT]:
        if degrees_by_view[other] <= MAX_NEIGHBOR_DEGREES:
            indices, depth, match_similarity = _triangulate_pair(view, other)
            is_better = match_similarity > similarity[indices]
            depths[indices[is_better]], similarity[indices[is_better]] = (
                depth[is_better],
                match_similarity[is_better],
            )
    return depths


def _triangulate_pair(view: MappedView, other: MappedView) -> tuple[Array, Array, Array]:
    """Returns the indices, depths and similarities of the features of `view` that match in `other`."""
    rays, other_rays = (mapped.camera.directions(mapped.features.pixels) for mapped in (view, other))
    baseline = other.camera.position - view.camera.position
    # The known cameras restrict a match to its epipolar line, on which even a weak texture is unique.
    planes = np.cross(rays, baseline)
    planes /= np.linalg.norm(planes @ other.camera.rotation[:2].T, axis=1, keepdims=True).clip(min=1e-12)
    epipolar_errors = planes.astype(np.float32) @ other_rays.T.astype(np.float32)
    indices, other_indices, similarity = match_features(
        view.features, other.features, abs(epipolar_errors) < EPIPOLAR_THRESHOLD_PIXELS / other.camera.focal
    )
    depth, other_depth, is_valid = triangulate_rays(rays[indices], other_rays[other_indices], baseline)
    size_ratio = (other.features.sizes[other_indices] * other_depth) / (view.features.sizes[indices] * depth)
    is_valid &= (size_ratio < SIZE_TOLERANCE) & (size_ratio > 1 / SIZE_TOLERANCE)
    return indices[is_valid], depth[is_valid], similarity[is_valid]


def triangulate_rays(rays: Array, other_rays: Array, baseline: Array) -> tuple[Array, Array, Array]:
    """Returns the depths of closest approach along `rays` and `other_rays` (N, 3), and a validity mask.

    `other_rays` start at the offset `baseline`. A depth is valid if the point is in front of both cameras and
    has enough parallax.
    """
    normals = np.cross(rays, other_rays)
    squared_norms = (normals**2).sum(axis=1)
    min_squared_norms = (
        np.sin(np.radians(MIN_PARALLAX_DEGREES)) ** 2 * (rays**2).sum(axis=1) * (other_rays**2).sum(axis=1)
    )
    depth, other_depth = (
        (np.cross(baseline, directions) * normals).sum(axis=1) / np.maximum(squared_norms, min_squared_norms)
        for directions in (other_rays, rays)
    )
    is_valid = (squared_norms > min_squared_norms) & (depth > 0) & (other_depth > 0)
    return np.where(is_valid, depth, 1), np.where(is_valid, other_depth, 1), is_valid
