"""Tracks pixels by chaining optical flow, because direct flow between distant frames loses large motions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from engine.arrays import Array
from engine.video.window_frames import WindowFrames, upscale_mask

MAX_STATIC_CHANGE_FRACTION = 0.0005  # no flow is computed for a step that changes fewer pixels
MAX_COLOR_DIFFERENCE = 40  # levels; a track with a larger color difference is invalid
MIN_STEP_PIXELS, MIN_DISPLACEMENT_PIXELS = 0.3, 1.0
# The estimator finds large displacements only in a box that is large enough for its image pyramid.
BOX_MARGIN_PIXELS, MIN_BOX_PIXELS = 8, 90
BORDER_INSET_PIXELS = 2  # the distance from the border at which crossing flow is sampled
SATURATION_QUANTILE = 0.95  # of the displacements; the flow visualization saturates there


@dataclass(frozen=True, eq=False)
class DisplacementField:
    """The displacement from one frame to a later one, at half the preview size."""

    flow: Array  # (h, w, 2) in pixels, x right and y down; zero where no motion was tracked
    change_mask: Array  # (h, w) bool: where the two frames differ

    @cached_property
    def distances(self) -> Array:
        return np.hypot(self.flow[..., 0], self.flow[..., 1])

    @cached_property
    def motion_mask(self) -> Array:
        return self.distances > 0

    def find_explained_change(self, pixel_mask: Array) -> Array:
        """(h, w) bool: the changed pixels at the start or end points of the tracks in `pixel_mask`."""
        is_covered = pixel_mask.copy()
        y, x = np.nonzero(pixel_mask)
        end_points = (np.c_[x, y] + self.flow[pixel_mask]).round().astype(int)
        is_covered[
            end_points[:, 1].clip(0, len(is_covered) - 1), end_points[:, 0].clip(0, is_covered.shape[1] - 1)
        ] = True
        return is_covered & self.change_mask

    def visualize_flow(self) -> Array:
        """(h, w, 3) uint8. Hue is direction (red right, cyan left), saturation distance. White is static."""
        saturation_distance = (
            np.quantile(self.distances[self.motion_mask], SATURATION_QUANTILE)
            if self.motion_mask.any()
            else 1
        )
        degrees = np.degrees(np.arctan2(self.flow[..., 1], self.flow[..., 0])) % 360
        hsv = np.dstack(
            [degrees / 2, (self.distances / saturation_distance).clip(0, 1) * 255, np.full_like(degrees, 255)]
        )
        return cv2.cvtColor(hsv.astype(np.uint8), cv2.COLOR_HSV2RGB)


class PixelTracks:
    def __init__(self, window_frames: WindowFrames) -> None:
        self._footage = window_frames
        self._color_images = [
            window_frames.normalize_gain(index, image)
            for index, image in enumerate(window_frames.half_size_images)
        ]
        gray_images = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in self._color_images]
        estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        estimator.setFinestScale(0)
        self._step_flows: dict[int, Array] = {}  # from each frame to the next; absent for static steps
        for index in map(
            int, np.flatnonzero(np.diagonal(window_frames.changed_fractions, 1) > MAX_STATIC_CHANGE_FRACTION)
        ):
            box = _compute_flow_region(upscale_mask(window_frames.compute_change_mask(index, index + 1), 2))
            before, after = (
                np.ascontiguousarray(gray_image[box]) for gray_image in gray_images[index : index + 2]
            )
            self._step_flows[index] = np.zeros((*gray_images[0].shape, 2), np.float32)
            self._step_flows[index][box] = estimator.calc(before, after, None)  # type: ignore[call-overload]

    @cached_property
    def border_crossings(self) -> Array:
        """(N, N): the fraction of the image that crossed its border between two frames."""
        active = upscale_mask(self._footage.activity_mask, 2)
        side_flux = np.zeros((len(self._footage), 4))
        sides: tuple[Any, ...] = (
            np.s_[:, BORDER_INSET_PIXELS],
            np.s_[:, -1 - BORDER_INSET_PIXELS],
            np.s_[BORDER_INSET_PIXELS, :],
            np.s_[-1 - BORDER_INSET_PIXELS, :],
        )
        for index, flow in self._step_flows.items():
            for side_index, side in enumerate(sides):
                normal_flow = flow[side][:, side_index // 2] * active[side]
                side_flux[index + 1, side_index] = normal_flow[np.abs(normal_flow) > MIN_STEP_PIXELS].sum()
        totals = side_flux.cumsum(axis=0) / active.size
        return np.abs(totals[:, None] - totals[None]).sum(axis=2)

    def compute_displacement(self, first: int, second: int) -> DisplacementField:
        height, width = self._color_images[0].shape[:2]
        start = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
        positions = start.copy()
        for index in range(first, second):
            if index in self._step_flows:
                positions += _sample_image(self._step_flows[index], positions)
        flow = positions - start
        mismatch = cv2.absdiff(
            self._color_images[first], _sample_image(self._color_images[second], positions)
        )
        changed = self._footage.compute_change_mask(first, second)
        is_valid = np.maximum.reduce(cv2.split(mismatch)) < MAX_COLOR_DIFFERENCE
        is_valid &= (np.hypot(flow[..., 0], flow[..., 1]) > MIN_DISPLACEMENT_PIXELS) & (
            upscale_mask(changed, 2, 1) > 0
        )
        return DisplacementField(flow * is_valid[..., None], upscale_mask(changed, 2) > 0)


def _compute_flow_region(change_mask: Array) -> tuple[slice, slice]:
    """The padded bounding box of `change_mask`, as rows and columns. Flow is computed only there."""
    x, y, width, height = cv2.boundingRect(change_mask)

    def expand_range(start: int, length: int, total_length: int) -> slice:
        range_length = min(total_length, max(length + 2 * BOX_MARGIN_PIXELS, MIN_BOX_PIXELS))
        range_start = min(max(0, start - (range_length - length) // 2), total_length - range_length)
        return slice(range_start, range_start + range_length)

    return expand_range(y, height, change_mask.shape[0]), expand_range(x, width, change_mask.shape[1])


def _sample_image(image: Array, positions: Array) -> Array:
    return cv2.remap(image, positions, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
