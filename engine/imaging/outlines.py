"""Measures the contrast between an object and its surroundings."""

from collections.abc import Callable

import cv2
import numpy as np

from engine.arrays import Array


def compute_outline_contrast(pixels: Array, mask: Array, blur: Callable[[Array], Array]) -> Array:
    """At each outline pixel, the difference between the mean colors just inside and just outside `mask`.

    Means suppress the edges within a texture, such as a hedge or cobblestones.
    """
    inside, outside = (average_along_outline(pixels, mask, side, blur) for side in (mask, ~mask))
    return np.asarray(np.abs(inside - outside).max(axis=-1))


def average_along_outline(values: Array, mask: Array, region: Array, blur: Callable[[Array], Array]) -> Array:
    """(N, C): at each pixel of the outline of `mask`, the local mean of (H, W, C) `values` over `region`.

    It is NaN where `blur` reaches no pixel of `region`.
    """
    outline = mask & (cv2.erode(mask.astype(np.uint8), np.ones((3, 3), np.uint8)) == 0)
    sums = blur(np.dstack([values * region[..., None], region]).astype(np.float32))[outline]
    return np.asarray(sums[:, :-1] / np.where(sums[:, -1:] > 0, sums[:, -1:], np.nan))
