"""Measures a frame's sharpness, both globally and in its moving regions."""

import cv2
import numpy as np

from engine.arrays import Array
from engine.video.window_frames import WindowFrames, upscale_mask

NOISE_LEVEL = 2  # gray levels
MIN_REGION_FRACTION = 0.004  # of the image
OUTLINE_KERNEL = np.ones((7, 7), np.uint8)  # coarse pixels
# Added to both norms, so that a direction with almost no edges, as along a stripe, counts as sharp.
REGULARIZATION_TERM = 4.0


def measure_sharpness(window_frames: WindowFrames, index: int) -> float:
    """The ratio of edge curvature to slope, minimized over directions: 0.7 for a step edge, 0 for a ramp.

    It depends on the width of edges, not on their count or contrast.
    """
    regions: list[Array | None] = [None]
    # Pixels that differ from both neighboring frames are the moving subject's current position.
    neighbor_indices = sorted(range(len(window_frames)), key=lambda other_index: abs(other_index - index))[
        1:3
    ]
    is_moving = np.logical_and.reduce(
        [window_frames.compute_change_mask(index, other_index) for other_index in neighbor_indices]
    )
    if is_moving.mean() >= MIN_REGION_FRACTION:
        regions.append(upscale_mask(is_moving, 4))
        # Sharp background edges are visible through a blurred outline, but not in the subject's interior.
        hull = cv2.fillConvexPoly(
            np.zeros(is_moving.shape, np.uint8),
            cv2.convexHull(cv2.findNonZero(upscale_mask(is_moving, 1))),
            1,
        )
        regions.append(upscale_mask(cv2.erode(hull, OUTLINE_KERNEL), 4))
    gray_image, min_sharpness = window_frames.gray_images[index], 1.0
    for offset_slices in (np.s_[:, 1:], np.s_[:, :-1]), (np.s_[1:], np.s_[:-1]):
        slope = cv2.subtract(gray_image[offset_slices[0]], gray_image[offset_slices[1]], dtype=cv2.CV_16S)
        curvature = cv2.absdiff(slope[offset_slices[0]], slope[offset_slices[1]])
        slopes, curvatures = (
            _suppress_noise(slope[offset_slices[0]], NOISE_LEVEL),
            _suppress_noise(curvature, 2 * NOISE_LEVEL),
        )
        for region in regions:
            mask = None if region is None else region[offset_slices[0]][offset_slices[1]]
            curvature_norm, slope_norm = (
                cv2.norm(values, cv2.NORM_L2, mask) for values in (curvatures, slopes)
            )
            min_sharpness = min(
                min_sharpness, (curvature_norm + REGULARIZATION_TERM) / (2 * slope_norm + REGULARIZATION_TERM)
            )
    return min_sharpness


def _suppress_noise(differences: Array, noise_level: int) -> Array:
    return cv2.threshold(cv2.convertScaleAbs(differences), noise_level, 0, cv2.THRESH_TOZERO)[1]
