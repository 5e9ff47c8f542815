"""Selects the next job of a job range, and counts the results.

Results arrive in any order and are counted strictly in job order, so rows never depend on the worker count
or on an interruption.
"""

import math
from collections import deque
from dataclasses import dataclass

from engine.core.job import JobRef, PlannedJob
from engine.core.records import JobRecord, Reject
from engine.dataset.job_store import JobStore
from engine.dataset.shards import ShardRecord
from engine.runtime.circuit_breaker import AssetCircuitBreaker
from engine.runtime.job_range import JobRange
from engine.runtime.shard_sinks import CompletedShard, ShardSink
from engine.runtime.stop_policy import EmptyJobResult, StopPolicy

# Rendering pauses while this many jobs wait for their model checks.
MAX_UNCHECKED_JOBS = 32


@dataclass(frozen=True)
class JobSummary:
    """The part of a committed job that stays in memory until it is counted."""

    pair_count: int
    origin: str
    label: str
    empty_result: EmptyJobResult | None
    load_failure: Reject | None

    @classmethod
    def create_from_record(cls, ref: JobRef, record: JobRecord, pair_count: int) -> "JobSummary":
        empty_result = None if pair_count else EmptyJobResult.create_from_record(ref, record)
        load_failure = record.rejects[-1] if record.failed_while_loading else None
        return cls(pair_count, record.input_id, record.label, empty_result, load_failure)


class TaskScheduler:
    """Schedules any range of a task's jobs. `scheduler_factory` configures it for each use."""

    def __init__(
        self,
        job_range: JobRange,
        job_store: JobStore,
        sink: ShardSink,
        stop_policy: StopPolicy,
        circuit_breaker: AssetCircuitBreaker,
    ) -> None:
        self.job_range = job_range
        self.task = job_range.task
        self.shortfall: str | None = None  # why the range stopped early
        self.unchecked_jobs: deque[JobRef] = deque()  # committed, and waiting for model checks
        self._job_store, self._sink = job_store, sink
        self._stop_policy, self._circuit_breaker = stop_policy, circuit_breaker
        self._next_to_start = self._next_to_count = job_range.start  # job ordinals
        self._running_job_count = 0
        self._pair_count = self._pair_count_before_shard = 0  # of the counted jobs
        self._pending_results: dict[int, JobSummary | ShardRecord] = {}  # not yet counted, by ordinal
        self._pending_pair_count = 0

    @property
    def is_finished(self) -> bool:
        is_exhausted = self._next_to_count >= self.job_range.stop
        return self._is_quota_reached or is_exhausted or self.shortfall is not None

    @property
    def committed_pair_count(self) -> int:
        return min(self.job_range.pair_quota, self._pair_count + self._pending_pair_count)

    @property
    def completed_job_count(self) -> int:
        return self._next_to_start - self.job_range.start - self._running_job_count

    @property
    def remaining_job_count(self) -> int:
        """A lower bound on the number of jobs that have yet to start."""
        if self.is_finished:
            return 0
        job_count = self.job_range.stop - self._next_to_start
        if self.job_range.stops_at_quota:
            missing_pair_count = self.job_range.pair_quota - self.committed_pair_count
            required_job_count = math.ceil(missing_pair_count / self.task.pairs_per_job)
            job_count = min(job_count, required_job_count - self._running_job_count)
        return max(0, job_count)

    @property
    def remaining_fraction(self) -> float:
        return self.remaining_job_count * self.task.pairs_per_job / (self.job_range.pair_quota or 1)

    def load_committed_jobs(self) -> None:
        """Counts stored shards and jobs, up to the first job that has to run."""
        while self._needs_job:
            ref = self.job_range.create_ref(self._next_to_start)
            if ref.index == 0 and (shard := self._find_reusable_shard(ref.shard)):
                self._next_to_start += shard.statistics.jobs
                self._enqueue_result(ref, shard)
            elif record := self._job_store.read_job(ref):
                self._accept_job(self._start_job(), record)
            else:
                return

    def take_next_job(self) -> PlannedJob | None:
        """None if the running jobs can fill the quota, so that no render is wasted."""
        self.load_committed_jobs()
        while self._needs_job:
            job = self.task.plan_job(self._start_job())
            empty_record = job.create_empty_record()
            ban_record = self._circuit_breaker.build_ban_record(
                job.ref.ordinal, empty_record.origin, empty_record.label
            )
            if not ban_record:
                return job
            self.commit_job(job.ref, ban_record)
            self.load_committed_jobs()
        return None

    def commit_job(self, ref: JobRef, record: JobRecord) -> None:
        if not self.is_finished or record.views:
            self._job_store.write_job(ref, record)
            self._accept_job(ref, record)

    def complete_job(self, ref: JobRef, record: JobRecord) -> None:
        """`record` must have all its check results."""
        pair_count = len(self.task.build_job_pairs(ref, record))
        self._running_job_count -= 1
        self._enqueue_result(ref, JobSummary.create_from_record(ref, record, pair_count))

    @property
    def _is_quota_reached(self) -> bool:
        return self.job_range.stops_at_quota and self._pair_count >= self.job_range.pair_quota

    @property
    def _needs_job(self) -> bool:
        return self.remaining_job_count > 0 and len(self.unchecked_jobs) < MAX_UNCHECKED_JOBS

    def _start_job(self) -> JobRef:
        self._next_to_start += 1
        self._running_job_count += 1
        return self.job_range.create_ref(self._next_to_start - 1)

    def _accept_job(self, ref: JobRef, record: JobRecord) -> None:
        checked = (
            self._job_store.apply_model_checks(ref, record)
            if self.job_range.plan.has_model_checks
            else record
        )
        if checked:
            self.complete_job(ref, checked)
        else:
            self.unchecked_jobs.append(ref)

    def _find_reusable_shard(self, shard_index: int) -> ShardRecord | None:
        """A shard that was truncated at an earlier quota is reusable only if it still ends the range."""
        shard = self._sink.find_existing_shard(shard_index)
        if shard is None or shard.max_pair_count is None:
            return shard
        fills_quota = (
            self._next_to_start == self._next_to_count
            and self._pair_count + shard.statistics.pairs >= self.job_range.pair_quota
        )
        exhausts_range = (
            self._next_to_start + shard.statistics.jobs >= self.job_range.stop
            and shard.statistics.pairs < shard.max_pair_count
        )
        return shard if fills_quota or exhausts_range else None

    def _enqueue_result(self, ref: JobRef, result: JobSummary | ShardRecord) -> None:
        self._pending_results[ref.ordinal] = result
        self._pending_pair_count += _get_pair_count(result)
        while not self.is_finished and (next_result := self._pending_results.pop(self._next_to_count, None)):
            self._pending_pair_count -= _get_pair_count(next_result)
            if isinstance(next_result, ShardRecord):
                self._count_shard(next_result)
            else:
                next_ref = self.job_range.create_ref(self._next_to_count)
                self._count_job(next_ref, self._apply_circuit_breaker(next_ref, next_result))

    def _apply_circuit_breaker(self, ref: JobRef, job: JobSummary) -> JobSummary:
        """A job that started before its origin was banned is rejected like one that never ran."""
        if ban_record := self._circuit_breaker.build_ban_record(ref.ordinal, job.origin, job.label):
            self._job_store.write_job(ref, ban_record)
            return JobSummary.create_from_record(ref, ban_record, 0)
        self._circuit_breaker.record_outcome(ref.ordinal, job.origin, job.load_failure)
        return job

    def _count_shard(self, shard: ShardRecord) -> None:
        self._advance_counts(shard.statistics.jobs, shard.statistics.pairs)
        self._pair_count_before_shard = self._pair_count
        self._circuit_breaker = AssetCircuitBreaker(shard.failure_streaks)

    def _count_job(self, ref: JobRef, job: JobSummary) -> None:
        self._advance_counts(1, job.pair_count)
        cause = self._stop_policy.record_outcome(job.empty_result, self._pair_count > 0)
        if cause and not self._is_quota_reached:
            self.shortfall = self._sink.describe_stop(self._pair_count, cause)
        if self.is_finished or ref.index == self.job_range.jobs_per_shard - 1:
            self._complete_shard(ref)
        if self.shortfall or (self.is_finished and not self._pair_count):
            self._mark_failures_for_retry()

    def _advance_counts(self, job_count: int, pair_count: int) -> None:
        self._next_to_count += job_count
        self._pair_count = min(self.job_range.pair_quota, self._pair_count + pair_count)

    def _complete_shard(self, last_ref: JobRef) -> None:
        ordinals = range(last_ref.ordinal - last_ref.index, last_ref.ordinal + 1)
        remaining_quota = self.job_range.pair_quota - self._pair_count_before_shard
        shard = CompletedShard(
            refs=list(map(self.job_range.create_ref, ordinals)),
            pair_count=self._pair_count - self._pair_count_before_shard,
            remaining_quota=remaining_quota if self.is_finished else None,
            failure_streaks=self._circuit_breaker.get_active_streaks(last_ref.ordinal),
            is_aborted=self.shortfall is not None,
        )
        if cause := self._sink.accept_shard(shard):
            self.shortfall = self._sink.describe_stop(self._pair_count, cause)
        self._pair_count_before_shard = self._pair_count

    def _mark_failures_for_retry(self) -> None:
        """Resuming retries the jobs that rendered no view, because the failure may be specific to a host."""
        pending = [job.empty_result for job in self._pending_results.values() if isinstance(job, JobSummary)]
        for result in (*self._stop_policy.empty_results, *pending):
            if result and not result.has_views:
                self._job_store.mark_for_retry(result.ref)


def _get_pair_count(result: JobSummary | ShardRecord) -> int:
    return result.statistics.pairs if isinstance(result, ShardRecord) else result.pair_count
