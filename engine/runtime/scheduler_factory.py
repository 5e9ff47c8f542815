"""Configures the scheduler for a whole task (rendering, resuming) or one shard (repair, regeneration)."""

import sys

from engine.dataset.run_directory import RunDirectory
from engine.runtime.circuit_breaker import AssetCircuitBreaker
from engine.runtime.job_range import JobRange
from engine.runtime.run_plan import RunPlan
from engine.runtime.scheduler import TaskScheduler
from engine.runtime.shard_sinks import AppendingSink, ReplacingSink
from engine.runtime.stop_policy import StopPolicy


def create_task_scheduler(plan: RunPlan, run_directory: RunDirectory, task_index: int) -> TaskScheduler:
    get_shard_seed = run_directory.read_info().get_shard_seed
    job_range = JobRange(plan, task_index, 0, _get_job_limit(plan), get_shard_seed, plan.quotas[task_index])
    return TaskScheduler(
        job_range,
        run_directory.job_store,
        AppendingSink(run_directory, job_range),
        StopPolicy(len(job_range.task.origins or ()), has_finite_inputs=plan.job_count is not None),
        AssetCircuitBreaker({}),
    )


def create_shard_scheduler(
    plan: RunPlan, run_directory: RunDirectory, shard_index: int, seed: int, keeps_files: bool = False
) -> TaskScheduler:
    """Keeps the shard's job range and pair limit, and derives them again if its record is missing.

    `keeps_files` restores only missing jobs: another release or device could produce different rows.
    """
    task_count, shard_store = len(plan.tasks), run_directory.shard_store
    round_index, task_index = divmod(shard_index, task_count)
    task = plan.tasks[task_index]
    old_record = shard_store.find_record(shard_index)
    previous_record = shard_store.find_record(shard_index - task_count) if round_index else None

    start = round_index * plan.get_jobs_per_shard(task)
    job_count = old_record.statistics.jobs if old_record else plan.get_jobs_per_shard(task)
    stop = min(_get_job_limit(plan), start + job_count)
    max_pair_count = (
        old_record.max_pair_count if old_record else _derive_pair_limit(plan, run_directory, shard_index)
    )
    pair_quota = (stop - start) * task.pairs_per_job
    if max_pair_count is not None:
        pair_quota = min(pair_quota, max_pair_count)
    stops_at_quota = old_record is None and max_pair_count is not None
    job_range = JobRange(plan, task_index, start, stop, lambda _: seed, pair_quota, stops_at_quota)
    return TaskScheduler(
        job_range,
        run_directory.job_store,
        ReplacingSink(run_directory, job_range, shard_index, old_record, max_pair_count, keeps_files),
        # The range is bounded, and may legitimately start with empty jobs.
        StopPolicy(0, has_finite_inputs=True),
        AssetCircuitBreaker(previous_record.failure_streaks if previous_record else {}),
    )


def is_unrecorded_last_shard(plan: RunPlan, run_directory: RunDirectory, shard_index: int) -> bool:
    """Whether it is its task's last shard and has no record, so its pair limit depends on earlier shards."""
    if run_directory.shard_store.find_record(shard_index):
        return False
    return shard_index + len(plan.tasks) not in (run_directory.list_expected_shards() or ())


def _derive_pair_limit(plan: RunPlan, run_directory: RunDirectory, shard_index: int) -> int | None:
    if not is_unrecorded_last_shard(plan, run_directory, shard_index):
        return None
    task_count = len(plan.tasks)
    task_index = shard_index % task_count
    earlier_shards = map(run_directory.shard_store.read_record, range(task_index, shard_index, task_count))
    return max(1, plan.quotas[task_index] - sum(shard.statistics.pairs for shard in earlier_shards if shard))


def _get_job_limit(plan: RunPlan) -> int:
    return sys.maxsize if plan.job_count is None else plan.job_count
