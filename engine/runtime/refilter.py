"""Re-evaluates a run's stored jobs into another directory, with the same job ranges and splits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from engine.core.check import Check, Limits
from engine.core.job import JobRef
from engine.core.records import JobRecord
from engine.core.task import Task
from engine.dataset.run_directory import RunDirectory
from engine.dataset.shards import ShardRecord
from engine.models.client import CachedModelClient
from engine.models.query import Query
from engine.models.response_cache import ResponseCache
from engine.runtime.garbage_collection import raise_gc_threshold
from engine.runtime.model_check_executor import ModelCheckEvaluator, ModelCheckExecutor
from engine.runtime.repair import check_shard
from engine.runtime.shard_writer import rewrite_shard


@dataclass(frozen=True)
class Refilter:
    source: RunDirectory
    target: RunDirectory
    tasks: Mapping[str, Task]  # by name
    limits: Limits
    checks: Mapping[str, Check[Any]]

    @cached_property
    def remaining_shards(self) -> list[ShardRecord]:
        """The source's shards that are missing or damaged in the target."""
        return [shard for shard in self.source.iter_shards() if not self._is_shard_complete(shard.index)]

    def find_required_roles(self, evaluator: ModelCheckEvaluator, client: CachedModelClient) -> set[str]:
        """The roles with uncached queries. Sends no request and writes nothing."""
        required_roles: set[str] = set()

        def record_cache_misses(cache: ResponseCache, role: str, queries: Sequence[Query]) -> list[Any]:
            if client.find_uncached_queries(cache, role, queries):
                required_roles.add(role)
            return client.get_cached_responses(cache, role, queries)

        for shard in self.remaining_shards:
            for ref in shard.list_job_refs():
                if len(required_roles) == len(client.names):
                    return required_roles
                build_pairs = partial(self.tasks[shard.task].build_job_pairs, ref)
                cache = ResponseCache.create_from_snapshot(self._read_responses(ref))
                evaluator.evaluate_job(
                    self._reapply_limits(ref), build_pairs, partial(record_cache_misses, cache)
                )
        return required_roles

    @raise_gc_threshold()
    def run(self, executor: ModelCheckExecutor, on_progress: Callable[[int], None]) -> None:
        """`on_progress` gets the number of jobs done."""
        job_count = 0
        for shard in self.remaining_shards:
            task, refs = self.tasks[shard.task], shard.list_job_refs()
            for ref in refs:
                if not executor.has_capacity:
                    executor.collect_job(None)
                self.target.job_store.write_job(ref, self._reapply_limits(ref))
                self.target.job_store.write_responses(ref, self._read_responses(ref))
                executor.submit_job(task, ref)
                on_progress(job_count := job_count + 1)
            while not executor.is_idle:
                executor.collect_job(None)
            rewrite_shard(self.target, task, shard, has_model_checks=True)

    def _is_shard_complete(self, shard_index: int) -> bool:
        shard = self.target.shard_store.find_record(shard_index)
        return shard is not None and all(check_shard(self.target, True, shard))

    def _read_responses(self, ref: JobRef) -> dict[str, Any]:
        return self.source.job_store.read_responses(ref) | self.target.job_store.read_responses(ref)

    def _reapply_limits(self, ref: JobRef) -> JobRecord:
        """Returns the stored job with the new limits applied to its scores."""
        record = self.source.job_store.require_job(ref)
        for view in record.views:
            view.verdicts[:] = [
                self.checks[result.check].apply_threshold(result.score, self.limits)
                if result.check in self.checks
                else result
                for result in view.verdicts
            ]
        return record
