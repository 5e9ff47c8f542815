"""An untextured (clay) render from ray casts, for poses that are rejected before they are rendered."""

import cv2
import numpy as np

from engine.arrays import Array
from engine.geometry.camera import Camera
from engine.geometry.rays import MISS
from engine.geometry.scene_map import SceneMap

SHORTER_SIDE_PIXELS = 112
CLAY_COLOR, SUBJECT_COLOR, SKY_COLOR = (205, 205, 210), (255, 110, 0), (170, 200, 235)
KEY_LIGHT_DIRECTION = np.array([0.36, 0.48, 0.8])


def render_clay_preview(scene: SceneMap, camera: Camera, points: Array) -> Array:
    """(H, W, 3) uint8, with the outline of the subject's (N, 3) points in orange."""
    camera = camera.limit_resolution(SHORTER_SIDE_PIXELS)
    directions = camera.directions(camera.pixel_grid().reshape(-1, 2))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    hits = scene.rays.cast_rays(camera.position, directions)
    shading = (
        0.3
        + 0.4 * np.abs((hits.normal * directions).sum(axis=1))
        + 0.3 * np.abs(hits.normal @ KEY_LIGHT_DIRECTION)
    )
    colors = np.where((hits.triangle == MISS)[:, None], SKY_COLOR, shading[:, None] * CLAY_COLOR)
    image = colors.reshape(camera.height, camera.width, 3).astype(np.uint8)
    pixels, depth = camera.project(points)
    if (depth > 0).any():
        outline = cv2.convexHull(pixels[depth > 0].clip(-1e4, 1e4).astype(np.int32))
        cv2.polylines(image, [outline], True, SUBJECT_COLOR, 1, cv2.LINE_AA)
    return image
