"""Starts Ray and the worker pool."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.runtime.workers.capacity import (
    Resources,
    allocate_cluster_workers,
    allocate_workers,
    distribute_over_gpus,
)
from engine.runtime.workers.cluster import connect_to_cluster, get_node_resources, list_scalable_node_types
from engine.runtime.workers.local_ray import start_local_ray

if TYPE_CHECKING:
    from engine.runtime.workers.pool import WorkerPool


@dataclass(frozen=True)
class WorkerSpec:
    """The backend and resources that a run's workers need."""

    # Called in a worker with (thread_count, use_gpu). Jobs receive the result, which has a `device`.
    create_backend: Callable[[int, bool], Any]
    heartbeat_timeout_seconds: float  # a worker that reports no progress for this long is treated as hung
    worker_bytes: int
    uses_gpus: bool


@contextmanager
def start_worker_pool(
    worker_spec: WorkerSpec,
    log_path: Path,
    max_worker_count: int | None,
    job_count: int | None = None,
    address: str | None = None,
) -> Iterator["WorkerPool"]:
    """Starts at most min(`max_worker_count`, `job_count`) workers, locally unless `address` is given."""

    def get_usable_resources(resources: Resources) -> Resources:
        return resources if worker_spec.uses_gpus else replace(resources, gpu_count=0)

    with connect_to_cluster(address, log_path) if address else start_local_ray(log_path):
        from engine.runtime.workers.pool import WorkerPool, get_available_resources

        if address:
            nodes = {
                node: get_usable_resources(resources) for node, resources in get_node_resources().items()
            }
            scalable_types = list(map(get_usable_resources, list_scalable_node_types()))
            allocations = allocate_cluster_workers(
                nodes, max_worker_count, job_count, worker_spec.worker_bytes, scalable_types
            )
        else:
            machine = get_usable_resources(get_available_resources())
            allocations = distribute_over_gpus(
                allocate_workers(machine, max_worker_count, job_count, worker_spec.worker_bytes),
                machine.gpu_count,
            )
        with closing(
            WorkerPool(
                allocations, worker_spec.create_backend, log_path, worker_spec.heartbeat_timeout_seconds
            )
        ) as pool:
            yield pool
