"""What happens to a shard when the scheduler has counted its last job."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from engine.core.job import JobRef
from engine.dataset.run_directory import RunDirectory
from engine.dataset.shards import FailureStreak, ShardRecord
from engine.runtime.job_range import JobRange
from engine.runtime.shard_writer import write_shard


@dataclass(frozen=True)
class CompletedShard:
    refs: list[JobRef]
    pair_count: int
    remaining_quota: int | None  # the pair limit of the range's last shard; None for any other
    failure_streaks: Mapping[str, FailureStreak]
    is_aborted: bool  # whether the stop policy ended the range here


class ShardSink(Protocol):
    def find_existing_shard(self, shard_index: int) -> ShardRecord | None:
        """A written shard that the scheduler may count without reading its jobs."""

    def accept_shard(self, shard: CompletedShard) -> str | None:
        """Returns the cause if it rejects the shard, which stops the scheduler."""

    def describe_stop(self, pair_count: int, cause: str) -> str: ...


@dataclass(frozen=True)
class AppendingSink:
    """For rendering and resuming: keeps the shards that exist, and writes the others."""

    run_directory: RunDirectory
    job_range: JobRange

    def find_existing_shard(self, shard_index: int) -> ShardRecord | None:
        shard = self.run_directory.shard_store.find_complete_record(shard_index)
        return None if shard is None or self.run_directory.job_store.has_jobs_to_retry(shard) else shard

    def accept_shard(self, shard: CompletedShard) -> str | None:
        test_fraction = self.job_range.plan.test_fraction
        _write_completed_shard(
            self.run_directory, self.job_range, shard, shard.remaining_quota, test_fraction
        )
        return None

    def describe_stop(self, pair_count: int, cause: str) -> str:
        task_name = self.job_range.task.name
        quota = f" of {self.job_range.pair_quota:,}" if self.job_range.plan.job_count is None else ""
        return f"The {task_name} task stopped at {pair_count:,}{quota} pairs, since {cause}"


@dataclass(frozen=True)
class ReplacingSink:
    """For regeneration and repair: replaces one shard, and keeps the old one if the new one fails."""

    run_directory: RunDirectory
    job_range: JobRange
    shard_index: int
    old_record: ShardRecord | None
    max_pair_count: int | None
    keeps_files: bool  # True to restore only the stored jobs

    def find_existing_shard(self, shard_index: int) -> ShardRecord | None:
        return None

    def accept_shard(self, shard: CompletedShard) -> str | None:
        if self.keeps_files or shard.is_aborted:
            return None
        old_record = self.old_record
        if not shard.pair_count and old_record and old_record.statistics.pairs:
            return "that seed produced no pair. Try another --seed."
        is_repair = old_record and old_record.seed == shard.refs[0].shard_seed
        test_fraction = (
            old_record.test_fraction if old_record and is_repair else self.job_range.plan.test_fraction
        )
        _write_completed_shard(self.run_directory, self.job_range, shard, self.max_pair_count, test_fraction)
        return None

    def describe_stop(self, pair_count: int, cause: str) -> str:
        return f"Shard {self.shard_index} was not replaced, since {cause}"


def _write_completed_shard(
    run_directory: RunDirectory,
    job_range: JobRange,
    shard: CompletedShard,
    max_pair_count: int | None,
    test_fraction: float,
) -> None:
    task, has_model_checks = job_range.task, job_range.plan.has_model_checks
    write_shard(
        run_directory,
        task,
        shard.refs,
        max_pair_count,
        test_fraction,
        has_model_checks,
        shard.failure_streaks,
    )
