"""A contiguous range of one task's jobs, and the shard and seed of each."""

from collections.abc import Callable
from dataclasses import dataclass

from engine.core.job import JobRef
from engine.core.task import Task
from engine.runtime.run_plan import RunPlan


@dataclass(frozen=True)
class JobRange:
    """The jobs with ordinals in [start, stop). `start` is the first job of a shard."""

    plan: RunPlan
    task_index: int
    start: int
    stop: int
    get_shard_seed: Callable[[int], int]
    pair_quota: int
    stops_at_quota: bool = True  # if False, every job runs, and `pair_quota` only scales the progress

    @property
    def task(self) -> Task:
        return self.plan.tasks[self.task_index]

    @property
    def jobs_per_shard(self) -> int:
        return self.plan.get_jobs_per_shard(self.task)

    def create_ref(self, ordinal: int) -> JobRef:
        """Tasks take shard indices in round-robin order."""
        round_index, job_index = divmod(ordinal, self.jobs_per_shard)
        shard_index = round_index * len(self.plan.tasks) + self.task_index
        return JobRef(shard_index, self.get_shard_seed(shard_index), job_index, ordinal)

    def __contains__(self, ref: JobRef) -> bool:
        is_same_task = ref.shard % len(self.plan.tasks) == self.task_index
        return is_same_task and self.start <= ref.ordinal < self.stop
