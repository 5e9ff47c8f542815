"""Measures three kinds of change between two frames: a cut-off subject, a sway and a shadow."""

from collections.abc import Iterator

import cv2
import numpy as np

from engine.arrays import Array
from engine.video.frame_pair import FramePair
from engine.video.window_frames import CHANGE_THRESHOLD, upscale_mask

MIN_REGION_FRACTION = 0.1  # of the changed pixels
STRONG_CHANGE_THRESHOLD = 2 * CHANGE_THRESHOLD
BOTTOM_ROTATION_COUNT = 2  # the number of 90-degree rotations that bring the bottom side to the top
REVEALING_SHIFTS = 0.01, 0.025  # of the frame, perpendicular to a side: from no weight to full weight
CLOSE_UP_FRACTION = 0.5  # of a side's length
# A sway moves a subject by less than this fraction of its size. The size is capped, in diagonals.
MAX_SWAY_FRACTION, MAX_SUBJECT_SIZE = 0.1, 0.4
SWAY_KERNEL = np.ones((5, 5), np.uint8)  # coarse pixels
MIN_SHADOW_TRANSMISSION = 0.3  # of the lit surface's level
TINT_NOISE, MAX_TINT_FRACTION = 5, 0.15  # levels, and a fraction of the change: daylight shadows are bluish
TEXTURE_NOISE = 0.015  # in the natural logarithm of the level
BLACK_OFFSET = 8  # levels; it keeps the noise of dark pixels out of the ratios
MIN_INTERIOR_FRACTION = 0.1


def measure_cut_off(pair: FramePair) -> float:
    """The width of a moving subject where a side of the frame cuts it, over its largest width.

    A medium shot cuts a person at the bottom, and a close-up at any side. There, the cut counts only as far
    as the subject moves across that side, which reveals or hides a part of it.
    """
    max_fraction = 0.0
    is_strong = pair.footage.compute_differences(pair.first, pair.second) > STRONG_CHANGE_THRESHOLD
    for region in _find_regions(pair):
        for rotation_count in range(4):
            rotated = np.rot90(region, rotation_count)
            if not rotated[0].any():
                continue
            is_close_up = rotated[-1].any() and rotated.any(axis=0).mean() > CLOSE_UP_FRACTION
            if rotation_count == BOTTOM_ROTATION_COUNT or is_close_up:
                shift = _measure_region_shift(
                    rotated, np.rot90(pair.displacement.flow[..., 1 - rotation_count % 2], rotation_count)
                )
                contact = rotated[0].sum() * np.interp(shift, REVEALING_SHIFTS, (0, 1))
            else:
                contact = np.rot90(region & is_strong, rotation_count)[0].sum()
            max_fraction = max(max_fraction, float(contact / rotated.sum(axis=1).max()))
    return max_fraction


def _measure_region_shift(region: Array, flow: Array) -> float:
    """How far a region that touches row 0 moves along the columns as a whole, over the frame's height.

    A gesture or a nod moves only one third of it. Columns that miss the side may show another subject.
    """
    region = region & region[0]
    is_tracked = (upscale_mask(region, 2) > 0) & (flow != 0)
    depth = 2 * (np.flatnonzero(region.any(axis=1))[-1] + 1)
    thirds = [flow[rows][is_tracked[rows]] for rows in np.array_split(np.arange(depth), 3)]
    return abs(float(np.median([np.median(values) if len(values) else 0.0 for values in thirds]))) / len(flow)


def measure_sway(pair: FramePair) -> float:
    """The fraction of the change that a small shift of the subject explains."""
    displacement, window_frames = pair.displacement, pair.footage
    sizes = [2 * max(cv2.boundingRect(region.astype(np.uint8))[2:]) for region in _find_regions(pair)]
    size = min([max(sizes, default=0), MAX_SUBJECT_SIZE * window_frames.diagonal / 2])
    moved_far = displacement.find_explained_change(displacement.distances > MAX_SWAY_FRACTION * size)
    # Flow cannot track a fast hand. Its color is then absent from the neighborhood in the other frame.
    first, second = (window_frames.coarse_images[index] for index in (pair.first, pair.second))
    is_new = upscale_mask(_find_new_colors(first, second) | _find_new_colors(second, first), 2) > 0
    return 1 - float(
        ((moved_far | is_new) & displacement.change_mask).sum() / max(displacement.change_mask.sum(), 1)
    )


def measure_shadow(pair: FramePair) -> float:
    """The fraction of the change where only the brightness differs, and hue and texture are preserved."""
    window_frames = pair.footage
    first, second = (
        window_frames.normalize_gain(index, window_frames.images[index])
        for index in (pair.first, pair.second)
    )
    changed = cv2.absdiff(first, second).max(axis=2) > CHANGE_THRESHOLD
    # The edge of a shadow looks like texture.
    interior = cv2.erode(changed.astype(np.uint8), np.ones((7, 7), np.uint8)) > 0
    has_interior = interior.sum() > MIN_INTERIOR_FRACTION * changed.sum()
    region = interior if has_interior else changed
    if not region.any():
        return 0.0
    before, after = (cv2.blur(image.astype(np.float32), (3, 3)) for image in (first, second))
    gray_images = [image.mean(axis=2) + BLACK_OFFSET for image in (before, after)]
    lit, shaded = np.where((gray_images[0] > gray_images[1])[..., None], (before, after), (after, before))
    transmission = shaded.sum(axis=2) / np.maximum(lit.sum(axis=2), 1)
    tint = np.abs(shaded - transmission[..., None] * lit).max(axis=2)
    has_same_hue = tint < TINT_NOISE + MAX_TINT_FRACTION * (lit - shaded).max(axis=2)
    is_shaded = region & has_same_hue & (transmission > MIN_SHADOW_TRANSMISSION)
    shaded_fraction = float(is_shaded.sum() / region.sum())
    if not (shaded_fraction and has_interior):
        return shaded_fraction
    # A gray object has the hue of a gray wall, but it occludes the wall's texture.
    first_texture, second_texture = (
        (image - cv2.blur(image, (5, 5)))[is_shaded] for image in map(np.log, gray_images)
    )
    mismatch = np.mean((first_texture - second_texture) ** 2) / (
        np.mean(first_texture**2 + second_texture**2) + 2 * TEXTURE_NOISE**2
    )
    return shaded_fraction * max(0.0, 1 - float(mismatch))


def _find_regions(pair: FramePair) -> Iterator[Array]:
    """(h, w) bool, at the coarse size: each large connected component of the change mask."""
    changed = pair.footage.compute_change_mask(pair.first, pair.second)
    labels: Array = cv2.connectedComponents(upscale_mask(changed, 1, 1))[1]
    sizes = np.bincount(labels[changed])
    for label in np.flatnonzero(sizes > MIN_REGION_FRACTION * sizes.sum()):
        yield changed & (labels == label)


def _find_new_colors(frame: Array, other: Array) -> Array:
    """Both are (3, h, w). Returns (h, w) bool."""
    lowest, highest = (
        np.stack([operation(channel, SWAY_KERNEL) for channel in other]).astype(np.int16)
        for operation in (cv2.erode, cv2.dilate)
    )
    return ((frame < lowest - CHANGE_THRESHOLD) | (frame > highest + CHANGE_THRESHOLD)).any(axis=0)
