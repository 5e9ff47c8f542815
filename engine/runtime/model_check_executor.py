"""Runs model checks on committed jobs, concurrently with rendering."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from multiprocessing.pool import ThreadPool
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from engine.core.job import JobRef
from engine.core.records import JobRecord, ModelCheckRecord, Pair
from engine.core.task import Task
from engine.dataset.run_directory import RunDirectory
from engine.models.client import CachedModelClient, QueryFunction
from engine.models.response_cache import ResponseCache


class ModelCheckEvaluator(Protocol):
    def evaluate_job(
        self, record: JobRecord, build_pairs: Callable[[JobRecord], list[Pair]], query_models: QueryFunction
    ) -> ModelCheckRecord:
        """A pure function of the job and the model responses."""


@dataclass(frozen=True)
class CheckedJob:
    ref: JobRef
    record: JobRecord  # with its model check results


class ModelCheckExecutor:
    """Worker threads query the models. Only the calling thread writes to the run directory."""

    def __init__(
        self,
        run_directory: RunDirectory,
        evaluator: ModelCheckEvaluator,
        client: CachedModelClient,
        thread_count: int,
    ) -> None:
        self._job_store, self._evaluator, self._client = run_directory.job_store, evaluator, client
        self._capacity = thread_count
        self._threads = ThreadPool(thread_count)
        self._active_caches: dict[JobRef, ResponseCache] = {}
        self._completed: SimpleQueue[Any] = SimpleQueue()

    @property
    def is_idle(self) -> bool:
        return not self._active_caches

    @property
    def has_capacity(self) -> bool:
        return len(self._active_caches) < self._capacity

    def submit_job(self, task: Task, ref: JobRef) -> None:
        record = self._job_store.require_job(ref)
        self._active_caches[ref] = ResponseCache.create_from_snapshot(self._job_store.read_responses(ref))
        self._threads.apply_async(
            self._run_checks,
            (task, ref, record),
            callback=self._completed.put,
            error_callback=self._completed.put,
        )

    def collect_job(self, timeout_seconds: float | None) -> CheckedJob | None:
        """Commits the next result, or returns None on timeout. Re-raises a model's error."""
        try:
            outcome = self._completed.get(timeout=timeout_seconds)
        except Empty:
            return None
        if isinstance(outcome, BaseException):
            raise outcome
        ref, record, results = outcome
        self._job_store.write_responses(ref, self._active_caches.pop(ref).create_snapshot())
        self._job_store.write_model_checks(ref, results)
        return CheckedJob(ref, results.apply_to_job(record))

    def close(self) -> None:
        """Saves the responses of unfinished jobs, so that resuming does not request them again."""
        self._threads.terminate()
        for ref, cache in self._active_caches.items():
            self._job_store.write_responses(ref, cache.create_snapshot())

    def _run_checks(
        self, task: Task, ref: JobRef, record: JobRecord
    ) -> tuple[JobRef, JobRecord, ModelCheckRecord]:
        start = time.perf_counter()
        query_models = partial(self._client.query_model, self._active_caches[ref])
        results = self._evaluator.evaluate_job(record, partial(task.build_job_pairs, ref), query_models)
        results.seconds = time.perf_counter() - start
        return ref, record, results
