"""The tasks of a run, their pair quotas, and how their jobs are grouped into shards."""

from dataclasses import dataclass

from engine.core.task import Task


@dataclass(frozen=True)
class RunPlan:
    tasks: tuple[Task, ...]
    quotas: tuple[int, ...]  # the number of pairs requested from each
    shard_size: int
    test_fraction: float
    has_model_checks: bool = False  # whether a job counts only after its model checks
    job_count: int | None = (
        None  # the job count of finite inputs such as videos; quotas are then upper bounds
    )

    def get_jobs_per_shard(self, task: Task) -> int:
        return max(1, round(self.shard_size / task.pairs_per_job))
