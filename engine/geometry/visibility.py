"""Computes visibility from the depth map of a render.

Cycles' depth respects alpha and is sampled at pixel centers. Looking up the triangle at that depth
therefore gives exact masks for any set of triangles, however the file grouped them into meshes.
"""

import cv2
import numpy as np

from engine.arrays import Array
from engine.geometry.camera import Camera
from engine.geometry.rays import MISS, RayCaster
from engine.imaging.frame import Window

# Cycles and Embree agree on depth to about a twentieth of this fraction.
DEPTH_TOLERANCE = 2e-4
COVISIBILITY_STRIDE = 4
COVISIBILITY_TOLERANCE = 0.01


def find_visible_triangles(rays: RayCaster, camera: Camera, pixels: Array, depth: Array) -> Array:
    """The triangle of `rays` that each of (N, 2) pixel centers shows at its (N,) depth, or MISS."""
    triangles = np.full(len(pixels), MISS)
    is_finite = np.isfinite(depth)
    directions, depth = camera.directions(pixels[is_finite]), depth[is_finite]
    hits = rays.cast_rays(camera.position + directions * (depth * (1 - DEPTH_TOLERANCE))[:, None], directions)
    triangles[is_finite] = np.where(hits.distance <= 2 * DEPTH_TOLERANCE * depth, hits.triangle, MISS)
    return triangles


def compute_subject_masks(
    subject: RayCaster, corners: Array, camera: Camera, depth: Array
) -> tuple[Array, Array]:
    """(H, W) masks of the subject's visible pixels and occluded pixels.

    `subject` casts against the subject alone, and `corners` are points whose convex hull contains it.
    """
    window = compute_pixel_window(camera, corners)
    pixels, depths = camera.pixel_grid()[window], depth[window]
    visible, hidden = np.zeros((2, *depth.shape), bool)
    flat_pixels, flat_depths = pixels.reshape(-1, 2), depths.ravel()
    is_visible = find_visible_triangles(subject, camera, flat_pixels, flat_depths) != MISS
    nearest = subject.cast_rays(camera.position, camera.directions(flat_pixels)).distance
    visible[window] = is_visible.reshape(depths.shape)
    hidden[window] = (~is_visible & np.isfinite(nearest) & (flat_depths < nearest)).reshape(depths.shape)
    return visible, hidden


def compute_pixel_window(camera: Camera, points: Array) -> Window:
    """Rows and columns of the image that the hull of (N, 3) points can cover."""
    pixels, depth = camera.project(points)
    size = (camera.width, camera.height)
    if (depth <= 0).any():
        return slice(0, size[1]), slice(0, size[0])
    left, top = np.floor(pixels.min(axis=0)).clip(0, size).astype(int)
    right, bottom = np.ceil(pixels.max(axis=0)).clip(0, size).astype(int)
    return slice(top, bottom), slice(left, right)


def compute_covisibility(cameras: list[Camera], depths: list[Array]) -> Array:
    """[target, source]: the fraction of the target's pixels that are also visible in the source."""
    # The maximum depth of the 3x3 neighborhood, so that a slanted surface does not occlude itself.
    max_depths = [cv2.dilate(depth.astype(np.float32), np.ones((3, 3), np.uint8)) for depth in depths]
    subsample = (slice(COVISIBILITY_STRIDE // 2, None, COVISIBILITY_STRIDE),) * 2
    fractions = np.zeros((len(cameras), len(cameras)))
    for target, (camera, depth) in enumerate(zip(cameras, depths, strict=True)):
        distance = np.minimum(depth[subsample].astype(float), 1e9).reshape(-1, 1)  # the sky is a far point
        points = camera.position + camera.directions(camera.pixel_grid()[subsample].reshape(-1, 2)) * distance
        for source, other in enumerate(cameras):
            pixels, z = other.project(points)
            is_in_frame = other.is_in_frame(pixels, z)
            x, y = pixels[is_in_frame].astype(int).T
            is_visible = z[is_in_frame] <= max_depths[source][y, x] * (1 + COVISIBILITY_TOLERANCE)
            fractions[target, source] = is_visible.sum() / len(points)
    return fractions
