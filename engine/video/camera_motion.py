"""Estimates the camera motion in a window.

Tracked corners give a motion hypothesis. Each grid cell is then classified as moved or static, by the
hypothesis with the lower error. The background is the class with the wider spatial spread, because a large
subject may have more cells.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from engine.arrays import Array
from engine.video.window_frames import WindowFrames

CELL_PIXELS = 20
MIN_CORNER_EIGENVALUE = 1.5e-5
PATCH_SIZE, MAX_PYRAMID_LEVEL = (15, 15), 3
TERMINATION_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
MAX_PATCH_ERROR = 12  # mean absolute difference over a patch, in gray levels
TOLERANCE_PIXELS = 0.7
MIN_SUPPORT_COUNT = 6  # corners or cells
# A cell is classified if the other hypothesis's error exceeds its error * MIN_ERROR_RATIO + a noise margin.
MIN_ERROR_RATIO, NOISE_MARGIN, STRICT_NOISE_MARGIN = 1.5, 0.3, 0.6
MAX_STATIC_ERROR = 4  # gray levels; a larger error indicates an overlay on a moving scene
MAX_ZOOM_FACTOR = 1.4  # a larger scale change is a spurious match between two shots
# A class with a smaller fraction of the cells is a logo, a caption or noise.
MIN_SUPPORT_FRACTION = 0.15
# Moved cells are background only if they cover MIN_AREA_FRACTION of the image and touch MIN_SIDE_COUNT sides,
# or if they span MIN_WIDTH_FRACTION of its width, as terrain under a textureless sky does.
MIN_AREA_FRACTION, MIN_SIDE_COUNT, MIN_WIDTH_FRACTION = 0.45, 3, 0.78
# Two people who lean the same way against a textureless wall resemble camera motion. The moved cells must
# therefore also be MIN_CELL_FRACTION of all cells, or MIN_EXPLAINED_FRACTION of the changed cells.
MIN_CELL_FRACTION, MIN_EXPLAINED_FRACTION = 0.22, 0.6
MAX_STATIC_CHANGE_FRACTION = 0.002


def estimate_camera_shifts(window_frames: WindowFrames) -> Iterator[float]:
    """Yields each changed sample's background shift from the first, as a fraction of the diagonal."""
    first = window_frames.gray_images[0]
    changed_indices = np.flatnonzero(window_frames.changed_fractions[0] > MAX_STATIC_CHANGE_FRACTION)
    if not len(changed_indices) or len(corners := _detect_corners(first)) < MIN_SUPPORT_COUNT:
        return
    for index in changed_indices.tolist():
        later = window_frames.normalize_gain(index, window_frames.gray_images[index])
        tracked_points, status, patch_errors = cv2.calcOpticalFlowPyrLK(  # type: ignore[call-overload]
            first,
            later,
            corners,
            None,
            winSize=PATCH_SIZE,
            maxLevel=MAX_PYRAMID_LEVEL,
            criteria=TERMINATION_CRITERIA,
        )
        is_tracked = (status.ravel() == 1) & (patch_errors.ravel() < MAX_PATCH_ERROR)
        motion = _estimate_dominant_motion(corners[is_tracked], tracked_points[is_tracked])
        yield (
            0.0
            if motion is None
            else _measure_background_shift(first, later, motion) / window_frames.diagonal
        )


def _detect_corners(gray_image: Array) -> Array:
    """(n, 2) float32: the strongest corner per cell, so that high-contrast regions do not dominate."""
    rows, columns = gray_image.shape[0] // CELL_PIXELS, gray_image.shape[1] // CELL_PIXELS
    top, left = gray_image.shape[0] % CELL_PIXELS // 2, gray_image.shape[1] % CELL_PIXELS // 2
    strength = cv2.cornerMinEigenVal(gray_image, 5)[
        top : top + rows * CELL_PIXELS, left : left + columns * CELL_PIXELS
    ]
    cells = (
        strength.reshape(rows, CELL_PIXELS, columns, CELL_PIXELS)
        .transpose(0, 2, 1, 3)
        .reshape(rows, columns, -1)
    )
    row, column = np.nonzero(cells.max(axis=2) > MIN_CORNER_EIGENVALUE)
    y, x = np.divmod(cells.argmax(axis=2)[row, column], CELL_PIXELS)
    return np.c_[left + column * CELL_PIXELS + x, top + row * CELL_PIXELS + y].astype(np.float32)


def _estimate_dominant_motion(before: Array, after: Array) -> Array | None:
    """(2, 3): the RANSAC similarity transform of the moving corners."""
    is_moving = np.linalg.norm(after - before, axis=1) > TOLERANCE_PIXELS
    if np.count_nonzero(is_moving) < max(MIN_SUPPORT_COUNT, MIN_SUPPORT_FRACTION * len(before)):
        return None
    if is_moving.mean() < 0.5 and _estimate_area(before[is_moving]) < _estimate_area(before[~is_moving]):
        return None  # the moving corners are a minority, and less spread than the static ones
    motion, inliers = cv2.estimateAffinePartial2D(
        before[is_moving],
        after[is_moving],
        ransacReprojThreshold=2 * TOLERANCE_PIXELS,
        maxIters=100,
        refineIters=3,
    )
    if motion is None or inliers.sum() < MIN_SUPPORT_COUNT:
        return None
    return motion if 1 / MAX_ZOOM_FACTOR < np.hypot(*motion[0, :2]) < MAX_ZOOM_FACTOR else None


def _measure_background_shift(first: Array, later: Array, motion: Array) -> float:
    """In pixels; 0 if `motion` belongs to a subject."""
    height, width = first.shape
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    compensated = cv2.warpAffine(later, motion, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    static_errors, motion_errors = (
        _compute_cell_errors(first, later),
        _compute_cell_errors(first, compensated),
    )
    rows, columns = np.indices(static_errors.shape)
    centers = np.dstack([(columns + 0.5) / static_errors.shape[1], (rows + 0.5) / static_errors.shape[0]])
    shifts = centers * [width, height] @ (motion[:, :2] - np.eye(2)).T + motion[:, 2]
    is_moved = static_errors > MIN_ERROR_RATIO * motion_errors + NOISE_MARGIN
    moved_centers, static_centers = (
        centers[is_moved],
        centers[
            (static_errors < MAX_STATIC_ERROR)
            & (motion_errors > MIN_ERROR_RATIO * static_errors + NOISE_MARGIN)
        ],
    )
    min_cell_count = max(MIN_SUPPORT_COUNT, MIN_SUPPORT_FRACTION * (len(moved_centers) + len(static_centers)))
    if len(moved_centers) < min_cell_count or (
        len(static_centers) >= min_cell_count
        and _estimate_area(static_centers) >= _estimate_area(moved_centers)
    ):
        return 0.0
    explained_count = np.count_nonzero(is_moved & (static_errors > MAX_STATIC_ERROR))
    if is_moved.mean() < MIN_CELL_FRACTION and explained_count < MIN_EXPLAINED_FRACTION * np.count_nonzero(
        static_errors > MAX_STATIC_ERROR
    ):
        return 0.0
    # One outlier would decide the tests below, and warping alone smooths the noise of a textureless cell.
    is_confident = static_errors > MIN_ERROR_RATIO * motion_errors + STRICT_NOISE_MARGIN
    side_count = sum(
        side.sum() > 1
        for side in (is_confident[0], is_confident[-1], is_confident[:, 0], is_confident[:, -1])
    )
    fills_view = _estimate_area(moved_centers) >= MIN_AREA_FRACTION and side_count >= MIN_SIDE_COUNT
    if not fills_view and (
        not is_confident.any() or np.ptp(centers[is_confident][:, 0]) < MIN_WIDTH_FRACTION
    ):
        return 0.0
    return float(np.quantile(np.linalg.norm(shifts[is_moved], axis=1), 0.75))


def _compute_cell_errors(first: Array, second: Array) -> Array:
    """The standard deviation of the difference per cell, which ignores uniform brightness changes."""
    difference = cv2.subtract(first, second, dtype=cv2.CV_32F)
    grid = first.shape[1] // CELL_PIXELS, first.shape[0] // CELL_PIXELS
    mean, mean_square = (
        cv2.resize(values, grid, interpolation=cv2.INTER_AREA) for values in (difference, difference**2)
    )
    return np.sqrt(np.maximum(mean_square - mean**2, 0))


def _estimate_area(points: Array) -> float:
    """The area of a uniformly filled rectangle with the covariance of `points`. It tolerates outliers."""
    return 12 * float(np.sqrt(max(np.linalg.det(np.cov(points.T)), 0)))
