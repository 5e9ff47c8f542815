"""Splits consecutive frames into windows, and buffers only one window's samples."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

from engine.arrays import Array
from engine.video.decoding import TimedFrame
from engine.video.frame_conversion import FrameConverter

SAMPLES_PER_SECOND = 6
# Timestamps are rounded, in Matroska to a millisecond.
TIME_TOLERANCE_SECONDS = 0.002
# A final window is added if at least this fraction of a window would otherwise be uncovered.
MIN_TAIL_FRACTION = 1 / 6
MIN_WINDOW_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class FrameSample:
    time: float
    decoded: Any
    converter: FrameConverter

    @cached_property
    def preview(self) -> Array:
        return self.converter.convert_to_preview(self.decoded)


Window = list[FrameSample]  # its first and last frames, and samples between them


@dataclass(frozen=True)
class WindowSampler:
    length: float  # seconds
    stride: float
    phase: float  # from 0 to 1: it shifts the samples, and every window but the first

    def generate_windows(self, frames: Iterable[TimedFrame], converter: FrameConverter) -> Iterator[Window]:
        """The first window starts with the clip and the last ends with it, whatever the phase.

        A clip that is shorter than `length` is one window, if it lasts MIN_WINDOW_SECONDS.
        """
        buffered_samples: deque[FrameSample] = deque()
        window_starts: deque[float] = deque()  # of the windows that are open
        next_start = next_sample_time = covered_until = None
        for frame, next_frame in pairwise(chain(frames, [None])):
            assert frame
            frame_end = next_frame.time if next_frame else frame.end
            is_first = next_start is None
            if next_start is None or next_sample_time is None:
                next_start, next_sample_time = frame.time, frame.time + self.phase / SAMPLES_PER_SECOND
            opens_window = next_start <= frame.time + TIME_TOLERANCE_SECONDS
            if opens_window:
                window_starts.append(frame.time)
                next_start += self.stride * (1 - self.phase / 2 if is_first else 1)
                next_start += max(0, (frame.time - next_start) // self.stride + 1) * self.stride
            closes_window = (
                bool(window_starts) and window_starts[0] + self.length <= frame_end + TIME_TOLERANCE_SECONDS
            )
            is_sample_due = next_sample_time <= frame.time
            if is_sample_due:
                next_sample_time += (
                    (frame.time - next_sample_time) * SAMPLES_PER_SECOND // 1 + 1
                ) / SAMPLES_PER_SECOND
            if opens_window or closes_window or is_sample_due or not next_frame:
                buffered_samples.append(FrameSample(frame.time, frame.decoded, converter))
            while window_starts and window_starts[0] + self.length <= frame_end + TIME_TOLERANCE_SECONDS:
                start, covered_until = window_starts.popleft(), frame_end
                yield [sample for sample in buffered_samples if sample.time >= start]
            while (
                buffered_samples
                and buffered_samples[0].time < frame_end - self.length - TIME_TOLERANCE_SECONDS
            ):
                buffered_samples.popleft()
            if next_frame or not buffered_samples:
                continue
            if covered_until:
                has_tail = (
                    frame_end - covered_until >= MIN_TAIL_FRACTION * self.length
                    and self.stride <= self.length
                )
            else:
                has_tail = frame_end - window_starts[0] >= MIN_WINDOW_SECONDS - TIME_TOLERANCE_SECONDS
            if has_tail:
                yield list(buffered_samples)
