"""The identity of a job, and what the runtime needs from one."""

from dataclasses import dataclass
from typing import Any, Protocol

from engine.core.records import JobRecord
from engine.seeds import derive_seed


@dataclass(frozen=True)
class JobRef:
    shard: int
    shard_seed: int
    index: int  # within the shard
    ordinal: int  # among all the jobs of its task

    @property
    def seed(self) -> int:
        return derive_seed(self.shard_seed, self.index)


class PlannedJob(Protocol):
    @property
    def ref(self) -> JobRef: ...

    def create_empty_record(self) -> JobRecord:
        """Returns a record with only its origin, which holds the reject if the job fails."""

    def perform(self, backend: Any) -> Any:
        """Runs in a worker and returns a JobRecord. A generator also yields the completed fraction."""
