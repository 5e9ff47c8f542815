"""Checks that the camera, background and lighting are constant throughout a video window."""

import math

import cv2
import numpy as np

from engine.core.check import Check, CheckResult, Limits
from engine.video.camera_motion import estimate_camera_shifts
from engine.video.window_frames import MIN_BACKGROUND_FRACTION, WindowFrames

IGNORED_BRIGHT_FRACTION = 0.02  # of the frame; a logo or a caption on black covers less
NEIGHBOR_STEP_COUNT = 3


class FrameBrightnessCheck(Check[WindowFrames]):
    name, limit, reason = "frame_light", 0.12, "black_frames"
    score_description = "The level of the brightest part of the darkest frame."
    meaning = "A frame of the window was black, or nearly."
    advice = "Use brighter footage."
    stage = "gate"

    def measure(self, window: WindowFrames) -> float:
        levels = np.stack([frame[::4, ::4].ravel() for frame in window.gray_images])
        return (
            float(
                np.sort(levels, axis=1, kind="stable")[
                    :, -1 - int(IGNORED_BRIGHT_FRACTION * levels.shape[1])
                ].min()
            )
            / 255
        )


class SuddenChangeCheck(Check[WindowFrames]):
    name, limit, is_upper_bound, reason = "sudden_change", 0.15, True, "cut"
    score_description = (
        "The fraction of the image that changes in one step, minus the fraction that changes in the "
        "neighboring steps."
    )
    meaning = "Much more of the image changed from one moment to the next than just before and after."
    advice = "A shorter `--window` or `--stride` fits more windows between cuts."
    stage = "gate"
    is_relaxable = False

    def measure(self, window: WindowFrames) -> float:
        """The minimum with and without gain correction, which excludes light changes and dissolves."""
        return min(
            map(
                self._measure_peak_change,
                (window.step_changed_fractions, np.diagonal(window.changed_fractions, 1).tolist()),
            )
        )

    def _measure_peak_change(self, steps: list[float]) -> float:
        excesses = [0.0]
        for index, step in enumerate(steps):
            neighbors = (
                steps[max(0, index - NEIGHBOR_STEP_COUNT) : index] + steps[index + 1 :][:NEIGHBOR_STEP_COUNT]
            )
            # Use the second largest neighbor, because the largest may be the cut that ends a short insert.
            excesses.append(step - sorted([0, 0, *neighbors])[-2])
        return max(excesses)


class CameraShiftCheck(Check[WindowFrames]):
    name, limit, is_upper_bound, reason = "camera_shift", 0.004, True, "camera_moved"
    score_description = "How far the background pans, zooms or shakes, as a fraction of the diagonal."
    meaning = "The camera panned, zoomed or shook."
    advice = "Use footage from a fixed camera, or a shorter `--window`."
    stage = "gate"

    def measure(self, window: WindowFrames) -> float:
        return max(estimate_camera_shifts(window), default=0.0)

    def evaluate_candidate(self, window: WindowFrames, limits: Limits) -> CheckResult:
        """Stops at the first frame that is over the limit."""
        max_shift = 0.0
        for shift in estimate_camera_shifts(window):
            if (max_shift := max(max_shift, round(shift, 4))) > limits.get(self.name, self.limit):
                break
        return self.apply_threshold(max_shift, limits)


class BackgroundChangeCheck(Check[WindowFrames]):
    name, limit, is_upper_bound, reason = "background_change", 0.03, True, "fade"
    score_description = (
        "The change of level in the least changing fifth of the image, after correcting for exposure."
    )
    meaning = "Even the calmest part of the image changed, as in a fade or a dissolve."
    advice = "A shorter `--window` or `--stride` fits more windows between fades."
    stage = "gate"

    def measure(self, window: WindowFrames) -> float:
        # Blur first, because single pixels of different frames match by chance.
        changes = np.stack(
            [
                cv2.blur(difference, (3, 3)).ravel()
                for difference in window.compute_differences(0, slice(None))
            ]
        )
        return (
            float(
                np.sort(changes, axis=1, kind="stable")[
                    :, int(MIN_BACKGROUND_FRACTION * changes.shape[1])
                ].max()
            )
            / 255
        )


class LightChangeCheck(Check[WindowFrames]):
    name, limit, is_upper_bound, reason = "light_change", 0.2, True, "light_changed"
    max_score = math.inf
    score_description = "The difference between the darkest and the brightest frame, in stops."
    meaning = "The light or the exposure changed, or the image faded towards black. The score is in stops."
    advice = "Use footage with steady light and a fixed exposure."
    stage = "gate"

    def measure(self, window: WindowFrames) -> float:
        return float(np.ptp(np.log2(window.gains).mean(axis=1)))


WINDOW_CHECKS: tuple[Check[WindowFrames], ...] = (
    FrameBrightnessCheck(),
    CameraShiftCheck(),
    SuddenChangeCheck(),
    BackgroundChangeCheck(),
    LightChangeCheck(),
)
