"""Mines one video: decodes it, splits it into windows, checks them and collects the candidates."""

import time
from collections.abc import Iterator

from engine.core.check import Limits, evaluate_until_rejected, find_first_rejection
from engine.core.records import Reject
from engine.video.candidates import CandidatePool
from engine.video.checks.windows import WINDOW_CHECKS
from engine.video.clips import ClipSource, open_clip
from engine.video.decoding import Discontinuity, TimedFrame
from engine.video.frame_selection import FrameSelectionMode, select_frame_pair
from engine.video.window_frames import WindowFrames
from engine.video.windows import MIN_WINDOW_SECONDS, Window, WindowSampler

MAX_LOAD_REJECT_COUNT = 100  # per video


class VideoMiner:
    """Fills a CandidatePool from one video."""

    def __init__(
        self,
        window_sampler: WindowSampler,
        selection_mode: FrameSelectionMode,
        limits: Limits,
        candidate_pool: CandidatePool,
    ) -> None:
        self.window_count = 0
        self._windowing, self._selection_mode, self._limits, self._candidate_pool = (
            window_sampler,
            selection_mode,
            limits,
            candidate_pool,
        )
        self.seconds_read = 0.0
        self._load_error_count = 0

    def mine_video(self, source: ClipSource) -> Iterator[float]:
        """Yields the completed fraction after each window. Raises AssetError if `source` cannot be opened."""
        start = time.perf_counter()
        with open_clip(source) as clip:
            for item in clip.read_segments():
                if isinstance(item, Discontinuity):
                    self._record_load_error(item.reason, item.detail)
                    continue
                for window in self._windowing.generate_windows(
                    map(self._record_progress, item.frames), item.converter
                ):
                    self._evaluate_window(window)
                    yield min(1.0, window[-1].time / clip.duration) if clip.duration > 0 else 0.0
        if not self.window_count and not self._load_error_count:
            detail = f"it lasts {self.seconds_read:.2f} s, and the minimum is {MIN_WINDOW_SECONDS:g} s"
            self._record_load_error("too_short", detail)
        seconds = self._candidate_pool.stopwatch.seconds
        seconds["decode"] = time.perf_counter() - start - sum(seconds.values())

    def _record_progress(self, frame: TimedFrame) -> TimedFrame:
        self.seconds_read = frame.end
        return frame

    def _evaluate_window(self, window: Window) -> None:
        self.window_count += 1
        candidate_pool = self._candidate_pool
        with candidate_pool.stopwatch.time_stage("gate"):
            # A frame that lasts a whole window is evaluated as a pair without motion.
            window_frames = WindowFrames(window if len(window) > 1 else window * 2)
            check_results = evaluate_until_rejected(WINDOW_CHECKS, window_frames, self._limits)
            if find_first_rejection(check_results):
                return candidate_pool.add_reject("gate", check_results, window[0], window[-1])
            pair, pair_results = select_frame_pair(window_frames, self._selection_mode, self._limits)
            if find_first_rejection(pair_results):
                first, second = window_frames.samples[pair.first], window_frames.samples[pair.second]
                return candidate_pool.add_reject("gate", check_results + pair_results, first, second)
        return candidate_pool.add_candidate(pair, check_results + pair_results)

    def _record_load_error(self, reason: str, detail: str) -> None:
        self._load_error_count += 1
        if self._load_error_count <= MAX_LOAD_REJECT_COUNT:
            self._candidate_pool.rejects.append(Reject(stage="load", reason=reason, detail=detail))
