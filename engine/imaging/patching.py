"""Renders of one small region, blended into an image of the whole scene.

A coarse render with the object and one without it share their random numbers, so they differ only where
the object changes the light. That shows which pixels its shadows and reflections need. All others are the
base frame's, so the images of a job are identical there.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from engine.arrays import Array
from engine.imaging.frame import Frame, Window

PROBE_SIDE = 80
# Relative changes in radiance. One below the weak threshold is about one gray level, and is ignored. One
# below the strong threshold counts only if connected to a strong one, since stray paths cause such noise.
WEAK_CHANGE_THRESHOLD, STRONG_CHANGE_THRESHOLD = 0.05, 0.15
MIN_REFLECTION_FRACTION = 0.005  # of the light in one coarse cell
FEATHER_CELLS = 3
BLACK_LEVEL = 0.05  # of the image's mean: changes in near-black are invisible


@dataclass(frozen=True, eq=False)
class DirtyRegion:
    weight: Array  # (H, W) from 0, the base frame, to 1, the new render
    window: Window  # holds every weight above 0


def find_dirty_regions(
    base: Frame, probe: Frame, object_window: Window, size: tuple[int, int], reflection: Array | None = None
) -> list[DirtyRegion]:
    """Returns one DirtyRegion for each connected region that changes.

    `base` and `probe` are the coarse renders; `object_window` is in the full `size`. `reflection`, of any
    size, is the fraction of each pixel's light that is a reflection of the object. The coarse renders miss
    a small or faint one.
    """
    width, height = size
    rows, columns = base.depth.shape
    light = _blur_image(base.color.max(axis=-1), 1.2) + BLACK_LEVEL * base.color.mean() + 1e-6
    difference = np.ascontiguousarray(probe.color - base.color, np.float32)
    # A stray path changes a single cell, so the median filter removes it.
    change, median_change = (
        np.abs(_blur_image(image, 1.2)).max(axis=-1) / light
        for image in (difference, cv2.medianBlur(difference, 3))
    )

    object_mask = np.zeros((height, width), np.float32)
    object_mask[object_window] = 1
    is_object = cv2.resize(object_mask, (columns, rows), interpolation=cv2.INTER_AREA) > 0
    if reflection is not None:
        is_object |= (
            cv2.resize(reflection, (columns, rows), interpolation=cv2.INTER_AREA) > MIN_REFLECTION_FRACTION
        )
    _, components = cv2.connectedComponents((is_object | (change > WEAK_CHANGE_THRESHOLD)).astype(np.uint8))
    is_dirty = np.isin(components, components[is_object | (median_change > STRONG_CHANGE_THRESHOLD)]).astype(
        np.float32
    )

    side = 2 * FEATHER_CELLS + 1
    dilated = cv2.dilate(is_dirty, np.ones((side, side), np.uint8))
    weight = cv2.resize(cv2.blur(dilated, (side, side)), size, interpolation=cv2.INTER_LINEAR)
    weight = np.maximum(np.where(weight < 0.01, 0, weight), object_mask).astype(np.float32)
    regions, _ = ndimage.label(weight > 0)
    return [
        DirtyRegion(weight * (regions == label), window)
        for label, window in enumerate(ndimage.find_objects(regions), start=1)
    ]


def blend_patch(base: Frame, patch: Frame, region: DirtyRegion) -> Frame:
    """Blends color in linear light. Depth and normals are selected, never interpolated."""
    weight, inside = region.weight, region.weight > 0
    normal = None if base.normal is None else np.where(inside[..., None], patch.normal, base.normal)  # type: ignore[arg-type]
    return Frame(
        base.color + weight[..., None] * (patch.color - base.color),
        np.where(inside, patch.depth, base.depth),
        base.alpha,
        normal,
        inside if base.edit_mask is None else inside | base.edit_mask,
    )


def _blur_image(image: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(np.ascontiguousarray(image, np.float32), (0, 0), sigma)
