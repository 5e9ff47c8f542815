"""Two frames of a window, and the measurements that the checks use."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Array
from engine.video.sharpness import measure_sharpness
from engine.video.tracking import DisplacementField, PixelTracks
from engine.video.window_frames import WindowFrames


class WindowAnalysis:
    """Lazily computed measurements that all pairs of a window share."""

    def __init__(self, window_frames: WindowFrames) -> None:
        self.footage = window_frames

    @cached_property
    def sharpness(self) -> Array:
        """(N,)"""
        return np.array([measure_sharpness(self.footage, index) for index in range(len(self.footage))])

    @cached_property
    def tracks(self) -> PixelTracks:
        return PixelTracks(self.footage)

    @cached_property
    def crossing_fractions(self) -> Array:
        """(N, N): the fraction of the change between two frames that crossed the image border."""
        return (self.tracks.border_crossings / np.maximum(self.footage.changed_fractions, 1e-9)).clip(0, 1)


@dataclass(frozen=True, eq=False)
class FramePair:
    analysis: WindowAnalysis
    first: int
    second: int

    @property
    def footage(self) -> WindowFrames:
        return self.analysis.footage

    @property
    def changed_fraction(self) -> float:
        return float(self.footage.changed_fractions[self.first, self.second])

    @property
    def sharpness(self) -> float:
        return float(self.analysis.sharpness[[self.first, self.second]].min())

    @cached_property
    def displacement(self) -> DisplacementField:
        return self.analysis.tracks.compute_displacement(self.first, self.second)

    @cached_property
    def motion_size(self) -> float:
        """The 90th percentile of the moving pixels' displacements, as a fraction of the diagonal."""
        distances = self.displacement.distances[self.displacement.motion_mask]
        return 2 * float(np.quantile(distances, 0.9)) / self.footage.diagonal if len(distances) else 0.0

    def visualize_flow(self) -> Array:
        """Covers the uncropped frame, so that it aligns with the source image."""
        height, width = self.footage.uncropped_shape
        image = np.full((height // 2, width // 2, 3), 255, np.uint8)
        rows, columns = self.footage.content_region
        image[rows.start // 2 : rows.stop // 2, columns.start // 2 : columns.stop // 2] = (
            self.displacement.visualize_flow()
        )
        return image
