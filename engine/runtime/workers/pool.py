"""A pool of Ray actors, which are replaced when they crash, hang or exceed their memory limit."""

import logging
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from engine.errors import RESUME_HINT, DatagenError
from engine.runtime.workers.capacity import Resources, WorkerAllocation
from engine.runtime.workers.worker import (
    CRASHED,
    INTERNAL_ERROR,
    TIMED_OUT,
    Job,
    JobFailure,
    JobFinished,
    Worker,
    detect_full_disk,
)

log = logging.getLogger(__name__)

# A job fails when its retry costs sum to 1. A crash costs less, since another job may have caused it.
RETRY_COSTS = {TIMED_OUT: 0.5, INTERNAL_ERROR: 0.5, CRASHED: 0.34}
UNSTARTED_JOB_RETRY_COST = 0.02
MAX_STARTUP_FAILURES = 5
# The first render on some GPUs compiles kernels for ten minutes.
STARTUP_TIMEOUT_SECONDS = 30 * 60
FETCH_TIMEOUT_SECONDS = 300
MAX_INPUT_CACHE_BYTES = 8 * 2**30  # a worker that exceeds this is replaced, which deletes its copies
MAX_NOTICE_COUNT = 20


def get_available_resources() -> Resources:
    """Ray's resources, which honour container limits, restricted to this process's CPU affinity."""
    resources = ray.cluster_resources()
    cores = int(resources["CPU"])
    if hasattr(os, "sched_getaffinity"):
        cores = min(cores, len(os.sched_getaffinity(0)))
    return Resources(max(cores, 1), int(resources["memory"]), int(resources.get("GPU", 0)))


@dataclass
class JobAttempt:
    job: Job
    retry_budget_used: float = 0.0


@dataclass
class WorkerSlot:
    """Holds one worker. It is assigned a job only after startup, which may wait for a cluster node."""

    allocation: WorkerAllocation
    actor: Any = None
    pending_ref: Any = None  # the result of the actor's startup, or the message stream of its job
    attempt: JobAttempt | None = None
    progress_fraction: float | None = None  # None until the worker has started the job
    deadline: float = 0.0
    startup_failure_count: int = 0


class WorkerPool:
    def __init__(
        self,
        allocations: Sequence[WorkerAllocation],
        create_backend: Callable[[int, bool], Any],
        log_path: Path,
        heartbeat_timeout_seconds: float,
    ) -> None:
        """A worker that reports no progress for `heartbeat_timeout_seconds` is treated as hung."""
        self.allocations = allocations
        self.devices: set[str] = set()
        self.on_notice: Callable[[str], None] = log.warning  # called once for each distinct notice
        self._notices: set[str] = set()
        self.peak_memory = 0
        self.inputs: Mapping[str, Path] = {}  # by content hash; the run stops if one becomes unreadable
        self._create_backend, self._log_path, self._heartbeat_timeout_seconds = (
            create_backend,
            log_path.resolve(),
            heartbeat_timeout_seconds,
        )
        self._slots = [
            WorkerSlot(allocation) for allocation in allocations for _ in range(allocation.worker_count)
        ]
        self._queue: deque[JobAttempt] = deque()  # with the running jobs, never more than there are slots
        self._actor_class: Any = ray.remote(Worker)
        self._release = version("datagen")

    def map(self, jobs: Iterable[Job]) -> Iterator[tuple[Any, Any]]:
        """Yields each job with its result or Failure, in completion order."""
        return self.serve(partial(next, iter(jobs), None))

    def serve(
        self, get_next_job: Callable[[], Job | None], on_progress: Callable[[], None] = lambda: None
    ) -> Iterator[tuple[Any, Any]]:
        """Like `map`, but calls `get_next_job` after every result: None means that no job is needed yet."""
        last_active_time = time.monotonic()
        while True:
            free_slot_count = sum(slot.attempt is None for slot in self._slots)
            while len(self._queue) < free_slot_count and (job := get_next_job()) is not None:
                self._queue.append(JobAttempt(job))
            self._dispatch_jobs()
            if any(slot.attempt for slot in self._slots):
                last_active_time = time.monotonic()
            elif not self._queue:
                return
            elif time.monotonic() > last_active_time + STARTUP_TIMEOUT_SECONDS:
                raise DatagenError(
                    f"No worker started in {STARTUP_TIMEOUT_SECONDS} s. See {self._log_path}. {RESUME_HINT}"
                )
            for slot, has_message in self._poll_slots():
                attempt = slot.attempt
                if attempt is None:
                    self._complete_startup(slot)
                    continue
                if finished := self._process_message(slot, attempt, has_message):
                    yield attempt.job, finished.outcome
                last_active_time = time.monotonic()
            on_progress()

    def list_running_jobs(self) -> list[tuple[Any, float]]:
        """Each running job with its progress fraction."""
        return [(slot.attempt.job, slot.progress_fraction or 0.0) for slot in self._slots if slot.attempt]

    def close(self) -> None:
        for slot in self._slots:
            self._kill_worker(slot)

    def _dispatch_jobs(self) -> None:
        for slot in self._slots:
            if self._queue and slot.actor is not None and slot.pending_ref is None:
                slot.attempt, slot.progress_fraction = self._queue.popleft(), None
                slot.pending_ref = slot.actor.run.remote(slot.attempt.job)
                slot.deadline = time.monotonic() + self._heartbeat_timeout_seconds
        # A starting worker may never be scheduled, so every empty slot starts one.
        for slot in self._slots:
            if self._queue and slot.actor is None:
                self._start_worker(slot)

    def _start_worker(self, slot: WorkerSlot) -> None:
        allocation = slot.allocation
        # Soft affinity lets Ray use another node if this one is lost.
        strategy = (
            NodeAffinitySchedulingStrategy(allocation.node, soft=True) if allocation.node else "DEFAULT"
        )
        actor_class = self._actor_class.options(
            num_cpus=allocation.thread_count, num_gpus=allocation.gpu_fraction, scheduling_strategy=strategy
        )
        create_backend = partial(self._create_backend, allocation.thread_count, allocation.gpu_fraction > 0)
        slot.actor = actor_class.remote(
            create_backend, self._log_path, ray.get_runtime_context().get_node_id()
        )
        slot.pending_ref = slot.actor.start.remote(self._release)

    def _poll_slots(self) -> list[tuple[WorkerSlot, bool]]:
        """The slots that have a message or have passed their deadline."""
        active = [slot for slot in self._slots if slot.pending_ref is not None]
        pending_refs = [slot.pending_ref for slot in active]
        ray.wait(pending_refs, timeout=1.0)
        now = time.monotonic()
        ready = set(map(id, ray.wait(pending_refs, num_returns=len(pending_refs), timeout=0)[0]))
        return [
            (slot, id(slot.pending_ref) in ready)
            for slot in active
            if id(slot.pending_ref) in ready or (slot.attempt and now > slot.deadline)
        ]

    def _process_message(
        self, slot: WorkerSlot, attempt: JobAttempt, has_message: bool
    ) -> JobFinished | None:
        if not has_message:
            return self._handle_failure(
                slot,
                attempt,
                JobFailure(TIMED_OUT, f"Its worker hung for {self._heartbeat_timeout_seconds:.0f} s"),
            )
        try:
            message = ray.get(next(slot.pending_ref), timeout=FETCH_TIMEOUT_SECONDS)
        except ray.exceptions.RayError as error:
            log.warning("A worker died: %s", error)
            return self._handle_failure(
                slot, attempt, JobFailure(CRASHED, "Its worker crashed or ran out of memory")
            )
        if not isinstance(message, JobFinished):
            slot.progress_fraction, slot.deadline = (
                message,
                time.monotonic() + self._heartbeat_timeout_seconds,
            )
            return None
        if isinstance(message.outcome, DatagenError):
            raise message.outcome
        for path in filter(None, map(self.inputs.get, message.unreadable_inputs)):
            raise DatagenError(
                f"{path} was readable when the run started, and is now missing or unreadable. {RESUME_HINT}"
            )
        self._show_notices(message.notices)
        self.peak_memory = max(self.peak_memory, message.peak_memory_bytes)
        if isinstance(message.outcome, JobFailure) and message.outcome.reason == INTERNAL_ERROR:
            return self._handle_failure(slot, attempt, message.outcome)
        slot.attempt = slot.pending_ref = None
        if message.memory_bytes > slot.allocation.worker_bytes or message.disk_bytes > MAX_INPUT_CACHE_BYTES:
            self._kill_worker(slot)
        return message

    def _complete_startup(self, slot: WorkerSlot) -> None:
        try:
            started = ray.get(slot.pending_ref)
        except ray.exceptions.RayError as error:
            log.warning("A worker died during startup: %s", error)
            self._kill_worker(slot)
            slot.startup_failure_count += 1
            if slot.startup_failure_count >= MAX_STARTUP_FAILURES:
                hint = " Every node needs datagen installed." if slot.allocation.node else ""
                message = f"A worker crashed repeatedly during startup. See {self._log_path}.{hint}"
                raise detect_full_disk(self._log_path.parent) or DatagenError(message) from error
            return
        if isinstance(started, DatagenError):
            raise started
        self.devices.add(started.device)
        self._show_notices(started.notices)
        slot.pending_ref, slot.startup_failure_count = None, 0

    def _show_notices(self, notices: Iterable[str]) -> None:
        for notice in notices:
            if notice not in self._notices and len(self._notices) <= MAX_NOTICE_COUNT:
                self._notices.add(notice)
                is_over_limit = len(self._notices) > MAX_NOTICE_COUNT
                self.on_notice(f"Further notices are in {self._log_path}." if is_over_limit else notice)

    def _handle_failure(
        self, slot: WorkerSlot, attempt: JobAttempt, failure: JobFailure
    ) -> JobFinished | None:
        """Kills the worker, and requeues the job unless its retry budget is exhausted."""
        was_dead_before = failure.reason == CRASHED and slot.progress_fraction is None
        if failure.reason != INTERNAL_ERROR:
            failure = replace(failure, while_loading=not slot.progress_fraction)
        attempt.retry_budget_used += (
            UNSTARTED_JOB_RETRY_COST if was_dead_before else RETRY_COSTS[failure.reason]
        )
        self._kill_worker(slot)
        if error := detect_full_disk(self._log_path.parent):
            raise error
        if attempt.retry_budget_used >= 1:
            return JobFinished(failure, 0, 0)
        self._queue.appendleft(attempt)
        return None

    def _kill_worker(self, slot: WorkerSlot) -> None:
        # A graceful exit is not attempted, because bpy can crash or hang during shutdown.
        if slot.actor is not None:
            ray.kill(slot.actor)
        slot.actor = slot.pending_ref = slot.attempt = None
