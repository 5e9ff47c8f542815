"""Rejects a frame pair that nearly duplicates a kept pair of the same video."""

from collections.abc import Sequence

import cv2
import numpy as np

from engine.arrays import Array
from engine.core.check import Check
from engine.video.frame_pair import FramePair
from engine.video.window_frames import CHANGE_THRESHOLD, downscale_by_half

NEIGHBORHOOD_KERNEL = np.ones((5, 5), np.uint8)  # tolerates the offset between repetitions of a gesture


class _FrameDescriptor:
    """A downsampled frame, and the color range of each pixel's neighborhood."""

    def __init__(self, frame: Array) -> None:
        coarse = downscale_by_half(downscale_by_half(frame))
        self.pixels, min_colors, max_colors = (
            np.ascontiguousarray(array.transpose(2, 0, 1), np.int16)
            for array in (
                coarse,
                cv2.erode(coarse, NEIGHBORHOOD_KERNEL),
                cv2.dilate(coarse, NEIGHBORHOOD_KERNEL),
            )
        )
        self._lower_bounds, self._upper_bounds = min_colors - CHANGE_THRESHOLD, max_colors + CHANGE_THRESHOLD

    def count_differing_pixels(self, other: "_FrameDescriptor") -> int:
        return int(
            np.count_nonzero(
                self._find_unmatched_pixels(other.pixels) | other._find_unmatched_pixels(self.pixels)
            )
        )

    def _find_unmatched_pixels(self, pixels: Array) -> Array:
        return ((pixels < self._lower_bounds) | (pixels > self._upper_bounds)).any(axis=0)


class PairFingerprint:
    def __init__(self, pair: FramePair) -> None:
        self._frames = [
            _FrameDescriptor(pair.footage.samples[index].preview) for index in (pair.first, pair.second)
        ]
        self._changed_pixel_count = self._frames[0].count_differing_pixels(self._frames[1])

    def compute_distance(self, other: "PairFingerprint") -> float:
        """The difference from `other`, in either frame order, relative to the change within the pairs."""
        if self._frames[0].pixels.shape != other._frames[0].pixels.shape:
            return 1.0
        differing_count = min(
            sum(map(_FrameDescriptor.count_differing_pixels, self._frames, frames))
            for frames in (other._frames, other._frames[::-1])
        )
        return min(1.0, differing_count / max(self._changed_pixel_count + other._changed_pixel_count, 1))


class PairNoveltyCheck(Check[tuple[PairFingerprint, Sequence[PairFingerprint]]]):
    name, limit, reason = "pair_novelty", 0.3, "near_duplicate"
    score_description = "How much the frames differ, in either order, from the video's earlier pairs."
    meaning = "The video had already given a pair with nearly the same two frames."
    advice = "More videos give more pairs than a shorter `--stride` does."
    stage = "gate"

    def measure(self, candidate: tuple[PairFingerprint, Sequence[PairFingerprint]]) -> float:
        fingerprint, kept_fingerprints = candidate
        return min(map(fingerprint.compute_distance, kept_fingerprints), default=1.0)
