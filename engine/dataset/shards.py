"""A shard is a fixed range of one task's jobs. Its record is written last and has its checksums."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated

from pydantic import BaseModel, Field

from engine.core.job import JobRef
from engine.credits import Credit


class ShardFile(BaseModel):
    path: str  # within the run
    split: str | None  # None for the rejects
    rows: int
    sha256: str


class _StoredModel(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """Aliases are the stored keys, which are part of the run directory's format."""


class JobStatistics(_StoredModel):
    """Statistics that are summed over jobs and shards."""

    jobs: int = 0
    pairs: int = 0
    kept_views: int = 0
    rejects: dict[str, Counter[str]] = {}  # by stage, then reason
    # Model check results, by check, then outcome.
    model_outcomes: Annotated[dict[str, Counter[str]], Field(alias="judged")] = {}
    seconds: dict[str, float] = {}  # worker time, by stage

    def add(self, other: "JobStatistics") -> None:
        self.jobs += other.jobs
        self.pairs += other.pairs
        self.kept_views += other.kept_views
        for stage, reasons in other.rejects.items():
            self.rejects.setdefault(stage, Counter()).update(reasons)
        for check, outcomes in other.model_outcomes.items():
            self.model_outcomes.setdefault(check, Counter()).update(outcomes)
        for stage, seconds in other.seconds.items():
            self.seconds[stage] = self.seconds.get(stage, 0.0) + seconds


class FailureStreak(BaseModel, frozen=True):
    """Consecutive jobs of one origin whose workers crashed or hung while loading."""

    count: int
    last_ordinal: int
    reason: str  # of the last failure
    detail: str


class ShardRecord(_StoredModel):
    index: Annotated[int, Field(alias="number")]
    task: str
    seed: int
    first_ordinal: int
    # The pair limit of a task's last shard, which extending the run rewrites.
    max_pair_count: Annotated[int | None, Field(alias="most_pairs")]
    test_fraction: float
    statistics: Annotated[JobStatistics, Field(alias="tally")]
    files: list[ShardFile]
    credits: list[Credit]
    failure_streaks: dict[str, FailureStreak] = {}  # of its task after its last job, by origin

    @property
    def is_last(self) -> bool:
        return self.max_pair_count is not None

    def list_job_refs(self) -> list[JobRef]:
        return [
            JobRef(self.index, self.seed, index, self.first_ordinal + index)
            for index in range(self.statistics.jobs)
        ]


def sum_statistics_by_task(shards: Iterable[ShardRecord]) -> dict[str, JobStatistics]:
    statistics: dict[str, JobStatistics] = {}
    for shard in shards:
        statistics.setdefault(shard.task, JobStatistics()).add(shard.statistics)
    return statistics
