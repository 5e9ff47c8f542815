"""Sends the schedulers' jobs to the worker pool and the model checks, and returns the results to them."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from engine.core.job import JobRef, PlannedJob
from engine.core.records import JobRecord, Reject
from engine.dataset.run_directory import RunDirectory
from engine.dataset.shards import sum_statistics_by_task
from engine.errors import UsageError
from engine.runtime.garbage_collection import raise_gc_threshold
from engine.runtime.model_check_executor import ModelCheckExecutor
from engine.runtime.run_plan import RunPlan
from engine.runtime.scheduler import TaskScheduler
from engine.runtime.scheduler_factory import create_task_scheduler
from engine.runtime.workers.worker import JobFailure

if TYPE_CHECKING:
    from engine.runtime.workers.pool import WorkerPool


def check_quotas_not_reduced(plan: RunPlan, run_directory: RunDirectory) -> None:
    # A regenerated shard may have more pairs than before, which must not make the same command fail.
    if not run_directory.info_path.exists() or sum(plan.quotas) >= run_directory.read_info().config["pairs"]:
        return
    statistics = sum_statistics_by_task(run_directory.iter_shards())
    for task, quota in zip(plan.tasks, plan.quotas, strict=True):
        if task.name in statistics and (pair_count := statistics[task.name].pairs) > quota:
            raise UsageError(
                f"{run_directory.root} already has {pair_count:,} {task.name} pairs, "
                f"more than the {quota:,} requested. Raise --pairs, or choose another --out."
            )


class Runner:
    def __init__(
        self,
        plan: RunPlan,
        run_directory: RunDirectory,
        shard_schedulers: Sequence[TaskScheduler] | None = None,
    ) -> None:
        """Runs `shard_schedulers` in shard order if they are given, and otherwise the whole plan."""
        self._is_whole_plan = shard_schedulers is None
        self._planned_job_count = plan.job_count if self._is_whole_plan else None
        if shard_schedulers is None:
            task_indices = range(len(plan.tasks))
            self._schedulers = [create_task_scheduler(plan, run_directory, index) for index in task_indices]
        else:
            self._schedulers = list(shard_schedulers)
        for scheduler in self._schedulers:
            scheduler.load_committed_jobs()

    @property
    def remaining_job_count(self) -> int:
        """A lower bound on the number of jobs that have yet to be rendered or checked."""
        return sum(
            scheduler.remaining_job_count + len(scheduler.unchecked_jobs)
            for scheduler in self._schedulers
            if not scheduler.is_finished
        )

    @property
    def committed_pair_count(self) -> int:
        return sum(scheduler.committed_pair_count for scheduler in self._schedulers)

    @property
    def shortfalls(self) -> list[str]:
        return [scheduler.shortfall for scheduler in self._schedulers if scheduler.shortfall]

    def get_progress_total(self) -> tuple[int, str]:
        """The total and the unit of `estimate_progress`."""
        if self._planned_job_count is not None:
            return self._planned_job_count, "jobs"
        return sum(scheduler.job_range.pair_quota for scheduler in self._schedulers), "pairs"

    def estimate_progress(self, running_jobs: Sequence[tuple[PlannedJob, float]] = ()) -> float:
        """`running_jobs` holds each running job with its progress fraction."""
        if self._planned_job_count is not None:
            completed_count = sum(scheduler.completed_job_count for scheduler in self._schedulers)
            return completed_count + sum(fraction for _, fraction in running_jobs)
        pair_counts = {scheduler: float(scheduler.committed_pair_count) for scheduler in self._schedulers}
        for job, fraction in running_jobs:
            scheduler = self._get_scheduler(job.ref)
            pair_counts[scheduler] += fraction * scheduler.task.pairs_per_job
        return sum(min(count, scheduler.job_range.pair_quota) for scheduler, count in pair_counts.items())

    @raise_gc_threshold()
    def run(
        self,
        pool: "WorkerPool",
        on_progress: Callable[[float], None],
        executor: ModelCheckExecutor | None = None,
    ) -> None:
        """`executor` is required if the plan has model checks."""

        def report_progress() -> None:
            if executor:
                self._poll_model_checks(executor, 0)
            on_progress(self.estimate_progress(pool.list_running_jobs()))

        while not self._is_finished:
            for job, outcome in pool.serve(self._take_next_job, report_progress):
                self._get_scheduler(job.ref).commit_job(job.ref, _convert_to_record(job, outcome))
                if self._is_finished:
                    break
            # No job can be scheduled until model checks determine how many pairs are missing.
            if executor and not self._is_finished:
                self._poll_model_checks(executor, 1.0)
            on_progress(self.estimate_progress())

    @property
    def _is_finished(self) -> bool:
        return all(scheduler.is_finished for scheduler in self._schedulers)

    def _poll_model_checks(self, executor: ModelCheckExecutor, timeout_seconds: float) -> None:
        """Submits waiting jobs, and completes those whose model checks have finished."""
        while True:
            for scheduler in self._schedulers:
                while scheduler.unchecked_jobs and executor.has_capacity and not scheduler.is_finished:
                    executor.submit_job(scheduler.task, scheduler.unchecked_jobs.popleft())
            if not (job := executor.collect_job(timeout_seconds)):
                return
            self._get_scheduler(job.ref).complete_job(job.ref, job.record)
            timeout_seconds = 0

    def _take_next_job(self) -> PlannedJob | None:
        for scheduler in sorted(self._schedulers, key=self._get_sort_key):
            if job := scheduler.take_next_job():
                return job
        return None

    def _get_sort_key(self, scheduler: TaskScheduler) -> float:
        """The task with the least progress goes first, so that an unfinished run has pairs of each."""
        if self._is_whole_plan:
            return -scheduler.remaining_fraction
        return scheduler.job_range.create_ref(scheduler.job_range.start).shard

    def _get_scheduler(self, ref: JobRef) -> TaskScheduler:
        return next(scheduler for scheduler in self._schedulers if ref in scheduler.job_range)


def _convert_to_record(job: PlannedJob, outcome: JobRecord | JobFailure) -> JobRecord:
    if isinstance(outcome, JobRecord):
        return outcome
    record = job.create_empty_record()
    record.rejects.append(Reject(stage="load", reason=outcome.reason, detail=outcome.detail))
    record.failed_while_loading = outcome.while_loading
    return record
