"""Stops a task whose jobs keep failing or producing no pairs."""

from collections import Counter, deque
from dataclasses import dataclass

from engine.core.job import JobRef
from engine.core.records import JobRecord
from engine.runtime.failure_causes import find_decisive_rejects
from engine.runtime.workers.worker import WORKER_FAILURE_REASONS

# Limits on consecutive jobs without a pair: before a task's first pair, and after it.
INITIAL_EMPTY_JOB_LIMIT, MAX_CONSECUTIVE_EMPTY_JOBS = 8, 64
# Crashes, timeouts and exceptions cost far more than empty jobs, so they count even if not consecutive.
MAX_WORKER_FAILURES, FAILURE_WINDOW_SIZE = 18, 20


@dataclass(frozen=True)
class EmptyJobResult:
    """A job that produced no pair."""

    ref: JobRef
    has_views: bool
    reason: str
    example: str

    @classmethod
    def create_from_record(cls, ref: JobRef, record: JobRecord) -> "EmptyJobResult":
        reason, detail = "unpaired", "no two kept views made a pair"
        if rejects := find_decisive_rejects(record):
            reason = Counter(reject.reason for reject in rejects).most_common(1)[0][0]
            detail = next(reject.detail for reject in rejects if reject.reason == reason)
        return cls(ref, bool(record.views), reason, f"{record.label}: {detail}")


class StopPolicy:
    def __init__(self, origin_count: int, has_finite_inputs: bool) -> None:
        """With `has_finite_inputs`, only worker failures count towards the limits."""
        # With many input files, a few consecutive bad ones do not predict the rest.
        self._initial_limit = min(max(INITIAL_EMPTY_JOB_LIMIT, 2 * origin_count), MAX_CONSECUTIVE_EMPTY_JOBS)
        self._has_finite_inputs = has_finite_inputs
        self._failure_window: deque[EmptyJobResult | None] = deque(maxlen=FAILURE_WINDOW_SIZE)
        self.empty_results: list[EmptyJobResult] = []  # the current streak, or the jobs that caused the stop

    def record_outcome(self, result: EmptyJobResult | None, has_pairs: bool) -> str | None:
        """Call in job order, with None for a job that has pairs. Returns the cause if the task must stop."""
        failure = result if result and result.reason in WORKER_FAILURE_REASONS else None
        self._failure_window.append(failure)
        result = failure if self._has_finite_inputs else result
        self.empty_results = [*self.empty_results, result] if result else []
        if len(self.empty_results) >= (MAX_CONSECUTIVE_EMPTY_JOBS if has_pairs else self._initial_limit):
            return f"{len(self.empty_results)} consecutive jobs produced no pair, {self._describe_cause()}"
        if len(failures := list(filter(None, self._failure_window))) >= MAX_WORKER_FAILURES:
            self.empty_results = failures
            window_size = len(self._failure_window)
            return f"{len(failures)} of the last {window_size} jobs failed, {self._describe_cause()}"
        return None

    def _describe_cause(self) -> str:
        reason = Counter(result.reason for result in self.empty_results).most_common(1)[0][0]
        examples = [result.example for result in self.empty_results if result.reason == reason]
        return f"mostly for {reason}. {examples[-1]}"
