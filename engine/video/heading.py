"""Classifies unambiguous motion as leftward or rightward."""

from typing import Literal

import cv2
import numpy as np

from engine.arrays import Array
from engine.video.tracking import DisplacementField
from engine.video.window_frames import WindowFrames, upscale_mask

HorizontalDirection = Literal["left", "right"]

MIN_SHIFT_FRACTION = 0.015  # of the longer side
MIN_HORIZONTAL_FRACTION = 0.5  # of a pixel's displacement
MIN_AGREEING_FRACTION, MAX_OPPOSING_FRACTION = 0.85, 0.02  # of the pixels that moved
MIN_COMPONENT_FRACTION = 0.002  # of the image
MIN_EXPLAINED_FRACTION = 0.5  # of a connected component of the change mask


def estimate_heading(
    window_frames: WindowFrames, first: int, second: int, displacement: DisplacementField
) -> HorizontalDirection | None:
    """None unless all changed regions moved one way, because an instruction may refer to any of them."""
    horizontal_flow = displacement.flow[..., 0]
    min_shift = MIN_SHIFT_FRACTION * max(horizontal_flow.shape)
    is_displaced = displacement.distances > min_shift
    if not is_displaced.any():
        return None
    sign = np.sign(np.median(horizontal_flow[is_displaced]))
    is_agreeing = is_displaced & (sign * horizontal_flow > MIN_HORIZONTAL_FRACTION * displacement.distances)
    is_opposing = sign * horizontal_flow < -min_shift / 2
    if (
        is_agreeing.sum() < MIN_AGREEING_FRACTION * is_displaced.sum()
        or is_opposing.sum() > MAX_OPPOSING_FRACTION * is_displaced.sum()
    ):
        return None
    if (
        not _explains_every_change(displacement, is_agreeing)
        or sign * _measure_centroid_drift(window_frames, first, second) <= 0
    ):
        return None
    return "right" if sign > 0 else "left"


def _explains_every_change(displacement: DisplacementField, is_agreeing: Array) -> bool:
    """False if a component is unexplained, as for a small object that is untracked or moves elsewhere."""
    component_labels: Array = cv2.connectedComponents(upscale_mask(displacement.change_mask, 1, 1))[1]
    component_sizes = np.bincount(
        component_labels[displacement.change_mask], minlength=component_labels.max() + 1
    )
    explained_sizes = np.bincount(
        component_labels[displacement.find_explained_change(is_agreeing)], minlength=len(component_sizes)
    )
    return bool(
        np.all(
            (explained_sizes >= MIN_EXPLAINED_FRACTION * component_sizes)
            | (component_sizes < MIN_COMPONENT_FRACTION * component_labels.size)
        )
    )


def _measure_centroid_drift(window_frames: WindowFrames, first: int, second: int) -> float:
    """The horizontal shift of the change's centroid over time. Unlike flow, it cannot alias on stripes."""
    change_masks = [window_frames.compute_change_mask(index, index + 1) for index in range(first, second)]
    columns = [np.nonzero(mask)[1] for mask in change_masks if mask.any()]
    if len(columns) < 2:
        return 0.0
    midpoint = len(columns) // 2
    return float(np.concatenate(columns[midpoint:]).mean() - np.concatenate(columns[:midpoint]).mean())
