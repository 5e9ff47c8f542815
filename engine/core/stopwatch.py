"""Seconds spent in each stage of a job."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._current_stage: str | None = None
        self._start_time = 0.0

    def switch_stage(self, name: str | None) -> str | None:
        """Counts the time from now on as `name`, or not at all for None. Returns the previous stage."""
        now, previous = time.perf_counter(), self._current_stage
        if previous is not None:
            self.seconds[previous] += now - self._start_time
        self._current_stage, self._start_time = name, now
        return previous

    @contextmanager
    def time_stage(self, name: str) -> Iterator[None]:
        """Counts the block's time as `name`, and then resumes the previous stage."""
        previous = self.switch_stage(name)
        try:
            yield
        finally:
            self.switch_stage(previous)
