"""One window's downscaled frames without black bars, and the differences between them."""

import math
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np

from engine.arrays import Array
from engine.video.black_bars import find_content_region
from engine.video.windows import Window

CHANGE_THRESHOLD = 18  # levels in any channel; noise and compression artifacts stay below it
# Brightness changes and fades are measured in this fraction of the image, assumed to be background.
MIN_BACKGROUND_FRACTION = 0.2
CELL_PIXELS = 4  # the side of a cell in `coarse_images`
MIN_CELL_LEVEL, MAX_CELL_LEVEL = 12, 248
MIN_UNCLIPPED_FRACTION = 0.7
MAX_GAIN = 2.0


class WindowFrames:
    """`images` and `gray_images` have the preview size. Flow uses half of it, `coarse_images` a quarter."""

    def __init__(self, window: Window) -> None:
        self.samples = window
        gray_images = [cv2.cvtColor(sample.preview, cv2.COLOR_RGB2GRAY) for sample in window]
        content_region = find_content_region(gray_images)
        self.content_region, self.uncropped_shape = content_region, gray_images[0].shape
        self.images = [sample.preview[content_region] for sample in window]
        self.gray_images = [gray_image[content_region] for gray_image in gray_images]
        self.diagonal = math.hypot(*self.uncropped_shape)

    def __len__(self) -> int:
        return len(self.samples)

    @cached_property
    def half_size_images(self) -> list[Array]:
        return [downscale_by_half(image) for image in self.images]

    @cached_property
    def gains(self) -> Array:
        """(N, 3): each channel's gain relative to the first frame, from the mode of the cells' ratios."""
        height, width = self._quarter_size_images[0].shape[:2]
        grid = width // CELL_PIXELS, height // CELL_PIXELS
        cells = np.stack(
            [cv2.resize(image, grid, interpolation=cv2.INTER_AREA) for image in self._quarter_size_images]
        )
        cells = cells.reshape(len(self), -1, 3).astype(np.float32)
        # Clipped cells do not respond to light. They are excluded unless they are numerous, as in a backdrop.
        is_unclipped = (cells.max(axis=(0, 2)) > MIN_CELL_LEVEL) & (cells.min(axis=(0, 2)) < MAX_CELL_LEVEL)
        cells = (
            cells[:, is_unclipped if is_unclipped.mean() > MIN_UNCLIPPED_FRACTION else ...].reshape(
                len(self), -1, 3
            )
            + MIN_CELL_LEVEL / 4
        )
        ratios = np.log(cells / cells[0])
        mean_ratios = ratios.mean(axis=2)
        order = np.argsort(mean_ratios, axis=1)
        sorted_ratios = np.take_along_axis(mean_ratios, order, axis=1)
        background_count = max(1, int(MIN_BACKGROUND_FRACTION * sorted_ratios.shape[1]))
        densest_start = np.argmin(
            sorted_ratios[:, background_count - 1 :]
            - sorted_ratios[:, : sorted_ratios.shape[1] - background_count + 1],
            axis=1,
        )
        background_indices = np.take_along_axis(
            order, densest_start[:, None] + np.arange(background_count), axis=1
        )
        return np.exp(np.median(np.take_along_axis(ratios, background_indices[..., None], axis=1), axis=1))

    def normalize_gain(self, index: int, pixels: Array) -> Array:
        """Scales `pixels`, RGB or gray, from the gain of frame `index` to that of the first frame."""
        factors = 1 / self.gains[index].clip(1 / MAX_GAIN, MAX_GAIN)
        if pixels.ndim == 2:
            return cv2.convertScaleAbs(pixels, alpha=float(factors.mean()))
        return cv2.transform(pixels, np.diag(factors))

    @cached_property
    def coarse_images(self) -> Array:
        """(N, 3, h, w) uint8, gain-normalized."""
        frames = [self.normalize_gain(index, image) for index, image in enumerate(self._quarter_size_images)]
        return np.ascontiguousarray(np.stack(frames).transpose(0, 3, 1, 2))

    def compute_differences(self, index: int, other_indices: int | slice) -> Array:
        """The maximum absolute difference over the channels: (h, w) for an index, (n, h, w) for a slice."""
        image, other_images = self.coarse_images[index], self.coarse_images[other_indices]
        return (np.maximum(image, other_images) - np.minimum(image, other_images)).max(axis=-3)

    def compute_change_mask(self, first: int, second: int) -> Array:
        """(h, w) bool."""
        return self.compute_differences(first, second) > CHANGE_THRESHOLD

    @cached_property
    def changed_fractions(self) -> Array:
        """(N, N), upper triangular: the fraction of pixels that differ between two frames."""
        fractions = np.zeros((len(self), len(self)))
        for index in range(len(self) - 1):
            masks = self.compute_differences(index, slice(index + 1, None)) > CHANGE_THRESHOLD
            fractions[index, index + 1 :] = [np.count_nonzero(mask) for mask in masks]
        return fractions / self.coarse_images[0, 0].size

    @cached_property
    def step_changed_fractions(self) -> list[float]:
        """The fraction of pixels that differ between consecutive frames, without gain normalization."""
        steps = (cv2.split(cv2.absdiff(*frames)) for frames in pairwise(self._quarter_size_images))
        return [float((np.maximum.reduce(channels) > CHANGE_THRESHOLD).mean()) for channels in steps]

    @cached_property
    def activity_mask(self) -> Array:
        """(h, w) bool: the pixels that change anywhere in the window."""
        return np.ptp(self.coarse_images, axis=0).max(axis=0) > CHANGE_THRESHOLD

    @cached_property
    def _quarter_size_images(self) -> list[Array]:
        return [downscale_by_half(image) for image in self.half_size_images]


def downscale_by_half(pixels: Array) -> Array:
    return cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def upscale_mask(mask: Array, factor: int, margin: int = 0) -> Array:
    """Dilates a bool mask by `margin` pixels, then upscales it by `factor`. Returns uint8."""
    dilated = cv2.dilate(mask.astype(np.uint8), np.ones((2 * margin + 1,) * 2, np.uint8))
    return cv2.resize(dilated, None, fx=factor, fy=factor, interpolation=cv2.INTER_NEAREST)
