"""Selects the best pair of frames in a window."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from engine.arrays import Array
from engine.core.check import CheckResult, Limits, evaluate_until_rejected, find_first_rejection
from engine.video.checks.frame_pairs import (
    FRAME_PAIR_CHECKS,
    BorderCrossingCheck,
    ChangedFractionCheck,
    SharpnessCheck,
)
from engine.video.frame_pair import FramePair, WindowAnalysis
from engine.video.window_frames import WindowFrames

FrameSelectionMode = Literal["best", "ends"]

MAX_ATTEMPT_COUNT = 16
# The score factor of a pair at the `border_crossing` limit.
MIN_CROSSING_FACTOR = 0.3
MIN_STILLNESS_FACTOR = 0.6  # the factor of a frame that changes as much in one step as the whole pair
# The changed fraction saturates once a subject has left its initial outline. This exponent then makes the
# longer interval decide, rather than encoding noise.
INTERVAL_EXPONENT = 0.4


def select_frame_pair(
    window_frames: WindowFrames, selection_mode: FrameSelectionMode, limits: Limits
) -> tuple[FramePair, list[CheckResult]]:
    """The best pair that passes the checks, or else the most changed pair, with its check results."""
    analysis = WindowAnalysis(window_frames)
    for pair in _rank_frame_pairs(analysis, limits) if selection_mode == "best" else ():
        check_results = evaluate_until_rejected(FRAME_PAIR_CHECKS, pair, limits)
        if not find_first_rejection(check_results):
            return pair, check_results
    first, second = 0, len(window_frames) - 1
    if selection_mode == "best" and window_frames.changed_fractions.any():
        first, second = divmod(int(window_frames.changed_fractions.argmax()), len(window_frames))
    pair = FramePair(analysis, first, second)
    return pair, evaluate_until_rejected(FRAME_PAIR_CHECKS, pair, limits)


def _rank_frame_pairs(analysis: WindowAnalysis, limits: Limits) -> Iterator[FramePair]:
    min_change, min_sharpness, max_crossing = (
        limits.get(check.name, check.limit)
        for check in (ChangedFractionCheck, SharpnessCheck, BorderCrossingCheck)
    )
    scores = analysis.footage.changed_fractions * (analysis.footage.changed_fractions >= min_change)
    if not scores.any():
        return
    sharpness = np.minimum.outer(analysis.sharpness, analysis.sharpness)
    scores *= sharpness**2 * (sharpness >= min_sharpness)
    if not scores.any():
        return
    scores *= _compute_stillness_factors(analysis.footage)
    times = np.array([sample.time for sample in analysis.footage.samples])
    scores *= np.abs(times - times[:, None]) ** INTERVAL_EXPONENT
    crossing = analysis.crossing_fractions / max(max_crossing, 1e-9)
    scores *= (1 - (1 - MIN_CROSSING_FACTOR) * crossing) * (crossing <= 1)
    for flat_index in np.argsort(-scores, axis=None, kind="stable")[
        : min(MAX_ATTEMPT_COUNT, np.count_nonzero(scores))
    ]:
        yield FramePair(analysis, *divmod(int(flat_index), len(scores)))


def _compute_stillness_factors(window_frames: WindowFrames) -> Array:
    """(N, N) score factors. A held pose is sharper, and easier to describe, than a transient one."""
    steps = np.diagonal(window_frames.changed_fractions, 1)
    speeds = np.minimum(np.r_[steps[0], steps], np.r_[steps, steps[-1]])
    change = np.maximum(window_frames.changed_fractions, 1e-9)
    first_factors, second_factors = (
        1 - (1 - MIN_STILLNESS_FACTOR) * (speed / change).clip(0, 1) for speed in (speeds[:, None], speeds)
    )
    return first_factors * second_factors
