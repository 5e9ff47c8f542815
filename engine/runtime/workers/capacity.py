"""Allocates workers to the available cores, memory and GPUs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from engine.text import format_count

WORKER_BYTES = 2 * 2**30
# While one worker builds its scene on the CPU, the other keeps the GPU busy.
WORKERS_PER_GPU = 2


@dataclass(frozen=True)
class Resources:
    core_count: int
    memory_bytes: int
    gpu_count: int = 0


@dataclass(frozen=True)
class WorkerAllocation:
    worker_count: int
    thread_count: int
    gpu_fraction: float  # per worker
    limiting_resource: str | None  # set if there are fewer workers than requested
    worker_bytes: int = WORKER_BYTES  # a worker whose memory exceeds this after a job is replaced
    node: str | None = None  # the id of the preferred cluster node


def allocate_workers(
    resources: Resources,
    requested_count: int | None,
    job_count: int | None = None,
    worker_bytes: int = WORKER_BYTES,
) -> WorkerAllocation:
    """`requested_count` is an upper bound. Spare cores become additional threads."""
    limits = {
        format_count(resources.core_count, "core"): resources.core_count,
        f"{resources.memory_bytes / 2**30:.0f} GB of free memory": resources.memory_bytes // worker_bytes,
    }
    if resources.gpu_count:
        limits[format_count(resources.gpu_count, "GPU")] = resources.gpu_count * WORKERS_PER_GPU
    if job_count is not None:
        limits[f"{format_count(job_count, 'job')} to do"] = job_count
    lowest_limit = min(limits, key=limits.__getitem__)
    worker_count = max(1, min(limits[lowest_limit], requested_count or resources.core_count))
    gpu_fraction = (
        0.0
        if not resources.gpu_count
        else 1.0
        if worker_count <= resources.gpu_count
        else 1 / WORKERS_PER_GPU
    )
    limiting_resource = lowest_limit if requested_count and worker_count < requested_count else None
    return WorkerAllocation(
        worker_count,
        max(1, resources.core_count // worker_count),
        gpu_fraction,
        limiting_resource,
        worker_bytes,
    )


def distribute_over_gpus(allocation: WorkerAllocation, gpu_count: int) -> list[WorkerAllocation]:
    """Ray packs GPU fractions onto the fewest GPUs, so workers share one only when all are in use."""
    if not gpu_count:
        return [allocation]
    exclusive_count = min(allocation.worker_count, WORKERS_PER_GPU * gpu_count - allocation.worker_count)
    exclusive = replace(allocation, worker_count=exclusive_count, gpu_fraction=1.0)
    shared = replace(
        allocation, worker_count=allocation.worker_count - exclusive_count, gpu_fraction=1 / WORKERS_PER_GPU
    )
    return [part for part in (exclusive, shared) if part.worker_count]


def allocate_cluster_workers(
    nodes: Mapping[str, Resources],
    requested_count: int | None,
    job_count: int | None,
    worker_bytes: int,
    scalable_types: Sequence[Resources] = (),
) -> list[WorkerAllocation]:
    """Distributes workers over the nodes. The excess waits for a node, with a GPU if one can join.

    `scalable_types` are the node types that the cluster's autoscaler may add.
    """
    max_allocations = {
        node: allocate_workers(resources, None, None, worker_bytes) for node, resources in nodes.items()
    }
    best_type = max(
        [*nodes.values(), *scalable_types], key=lambda resources: resources.gpu_count > 0, default=None
    )
    pending = allocate_workers(best_type or Resources(1, worker_bytes), None, None, worker_bytes)
    target_count = (
        requested_count
        or sum(allocation.worker_count for allocation in max_allocations.values())
        or pending.worker_count
    )
    target_count = min(target_count, job_count or target_count)
    # One worker for every GPU comes first, then round-robin order.
    slots = sorted(
        (index >= nodes[node].gpu_count, index, not nodes[node].gpu_count, node)
        for node, allocation in max_allocations.items()
        for index in range(allocation.worker_count)
    )[:target_count]
    allocations = [
        part
        for node, count in Counter(node for *_, node in slots).items()
        for part in distribute_over_gpus(
            replace(max_allocations[node], worker_count=count, node=node), nodes[node].gpu_count
        )
    ]
    if pending_count := target_count - len(slots):
        allocations.append(replace(pending, worker_count=pending_count))
    return allocations


def describe_allocations(
    allocations: Sequence[WorkerAllocation], requested_count: int | None, is_cluster: bool
) -> str:
    if is_cluster:
        scheduled_counts = [allocation.worker_count for allocation in allocations if allocation.node]
        node_count = len({allocation.node for allocation in allocations if allocation.node})
        pending_count = sum(allocation.worker_count for allocation in allocations if not allocation.node)
        text = (
            f"Running {format_count(sum(scheduled_counts), 'worker')} on {format_count(node_count, 'node')}"
        )
        return f"{text}; {pending_count:,} more will start if nodes join." if pending_count else f"{text}."
    allocation, worker_count = allocations[0], sum(allocation.worker_count for allocation in allocations)
    text = (
        f"Running {format_count(worker_count, 'worker')} with "
        f"{format_count(allocation.thread_count, 'thread')} each"
    )
    if allocation.limiting_resource:
        return (
            f"{text}, not the {requested_count} asked for: that is what fits {allocation.limiting_resource}."
        )
    return f"{text}."
