import weakref
from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engine.video.decoding import TimedFrame
from engine.video.windows import MIN_WINDOW_SECONDS, SAMPLES_PER_SECOND, WindowSampler


@given(
    gaps=st.lists(st.sampled_from([1 / 60, 1 / 30, 1 / 24, 0.1]), min_size=1, max_size=8),
    count=st.integers(1, 400),
    length=st.floats(0.5, 5),
    overlap=st.floats(0.5, 1),
    phase=st.floats(0, 1),
)
def test_windows_cover_clip_within_length_limit(gaps, count, length, overlap, phase):
    edges = np.r_[0, np.cumsum(np.resize(gaps, count))]
    frames = [TimedFrame(start, end, None) for start, end in pairwise(edges)]
    windows = [
        [sample.time for sample in window]
        for window in WindowSampler(length, length * overlap, phase).generate_windows(frames, None)
    ]
    if edges[-1] < MIN_WINDOW_SECONDS - 0.01:
        assert not windows
    if MIN_WINDOW_SECONDS <= edges[-1] < length - 0.01:
        assert [(times[0], times[-1]) for times in windows] == [(0, edges[-2])]
    if edges[-1] >= length:
        assert windows[0][0] == 0 and edges[-1] - windows[-1][-1] <= length / 6 + 0.11
    for times in windows:
        assert min(length, edges[-1]) - 0.37 <= times[-1] - times[0] <= length + 0.01
        assert 0 < np.diff(times).min() <= np.diff(times).max() <= 1 / SAMPLES_PER_SECOND + 0.11
    assert all(window[0] < next_window[0] <= window[-1] + 0.21 for window, next_window in pairwise(windows))


def test_buffered_frame_count_is_bounded_by_one_window():
    class FakeFrame:
        pass

    live_frames = weakref.WeakSet()

    def generate_frames():
        for index in range(3600 * 12):
            live_frames.add(decoded := FakeFrame())
            yield TimedFrame(index / 12, (index + 1) / 12, decoded)

    live_counts = [
        len(live_frames) for _ in WindowSampler(3, 3, 0.3).generate_windows(generate_frames(), None)
    ]
    assert len(live_counts) >= 1200 and max(live_counts) <= 3 * SAMPLES_PER_SECOND + 6
