import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.runtime.workers.capacity import (
    Resources,
    WorkerAllocation,
    allocate_cluster_workers,
    allocate_workers,
    describe_allocations,
    distribute_over_gpus,
)
from pipelines.render.workers import build_blender_worker_spec

GB = 2**30


@pytest.mark.parametrize(
    ("resources", "requested", "jobs", "allocation"),
    [
        (Resources(2, 16 * GB), 64, 100, WorkerAllocation(2, 1, 0, "2 cores")),
        (Resources(8, 64 * GB), None, 100, WorkerAllocation(8, 1, 0, None)),
        (Resources(8, 64 * GB), 2, 100, WorkerAllocation(2, 4, 0, None)),
        (Resources(64, 8 * GB), 64, 100, WorkerAllocation(4, 16, 0, "8 GB of free memory")),
        (Resources(4, GB), None, 100, WorkerAllocation(1, 4, 0, None)),
        (Resources(64, 256 * GB), 64, 8, WorkerAllocation(8, 8, 0, "8 jobs to do")),
        (Resources(32, 256 * GB, 4), 64, 100, WorkerAllocation(8, 4, 0.5, "4 GPUs")),
        (Resources(32, 256 * GB, 4), 4, 100, WorkerAllocation(4, 8, 1.0, None)),
    ],
)
def test_workers_is_an_upper_bound_and_spare_cores_become_threads(resources, requested, jobs, allocation):
    assert allocate_workers(resources, requested, jobs) == allocation


def test_large_images_reduce_the_worker_count():
    machine = Resources(64, 24 * GB)
    memory_requirements = [
        build_blender_worker_spec(megapixels=size).worker_bytes for size in (0.26, 1.05, 16.8)
    ]
    assert [
        allocate_workers(machine, 64, None, worker_bytes).worker_count for worker_bytes in memory_requirements
    ] == [
        12,
        8,
        1,
    ]


def test_cluster_workers_are_distributed_over_nodes_and_gpus():
    nodes = {
        "cpu": Resources(8, 64 * 2**30),
        "gpu": Resources(32, 256 * 2**30, 2),
        "thin": Resources(8, 2**32),
    }

    def allocate(requested, jobs=None):
        allocations = allocate_cluster_workers(nodes, requested, jobs, 2**31)
        return {
            allocation.node: (allocation.worker_count, allocation.thread_count, allocation.gpu_fraction)
            for allocation in allocations
        }

    assert allocate(None) == {"gpu": (4, 8, 0.5), "cpu": (8, 1, 0), "thin": (2, 4, 0)}
    assert allocate(4) == allocate(64, jobs=4) == {"gpu": (2, 8, 1.0), "cpu": (1, 1, 0), "thin": (1, 4, 0)}
    assert allocate(20)[None] == (6, 8, 0.5), "the rest wait for nodes to join"


@given(st.lists(st.integers(1, 8), min_size=1, max_size=4), st.integers(1, 64))
def test_no_gpu_is_idle_while_another_is_shared(gpu_counts, requested):
    nodes = {str(index): Resources(64, 512 * GB, count) for index, count in enumerate(gpu_counts)}
    cluster = [
        allocation
        for allocation in allocate_cluster_workers(nodes, requested, None, 2 * GB)
        if allocation.node
    ]
    local = distribute_over_gpus(allocate_workers(nodes["0"], requested), gpu_counts[0])
    for allocations, gpu_count in ((cluster, sum(gpu_counts)), (local, gpu_counts[0])):
        assert sum(allocation.worker_count for allocation in allocations) == min(requested, 2 * gpu_count)
        assert sum(allocation.worker_count * allocation.gpu_fraction for allocation in allocations) == min(
            requested, gpu_count
        )
    assert f"Running {min(requested, 2 * gpu_counts[0])} worker" in describe_allocations(
        local, requested, False
    )


@pytest.mark.parametrize("nodes", [{}, {"head": Resources(1, 8 * GB)}])
def test_workers_that_wait_for_the_autoscaler_request_a_gpu_if_a_node_type_has_one(nodes):
    node_types = [Resources(16, 64 * GB), Resources(32, 256 * GB, 4)]
    assert allocate_cluster_workers(nodes, 17, None, 2 * GB, node_types)[-1] == WorkerAllocation(
        17 - len(nodes), 4, 0.5, None
    )
    assert allocate_cluster_workers(nodes, 17, None, 2 * GB, node_types[:1])[-1].gpu_fraction == 0


def test_an_empty_cluster_is_asked_for_one_full_node_by_default():
    assert allocate_cluster_workers({}, None, None, 2 * GB, [Resources(32, 256 * GB, 4)]) == [
        WorkerAllocation(8, 4, 0.5, None)
    ]
