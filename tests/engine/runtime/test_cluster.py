import pytest

from engine.runtime.workers.cluster import list_scalable_node_types
from engine.runtime.workers.local_ray import start_local_ray


@pytest.mark.slow
def test_node_types_are_read_from_the_config_that_the_autoscaler_reports(tmp_path):
    with start_local_ray(tmp_path / "log"):
        import ray
        from ray.core.generated.autoscaler_pb2 import ClusterConfig, NodeGroupConfig

        assert list_scalable_node_types() == []
        groups = [
            NodeGroupConfig(name="head", resources={"CPU": 0}, max_count=1),
            NodeGroupConfig(name="disabled", resources={"CPU": 4, "GPU": 8}, max_count=0),
            NodeGroupConfig(name="workers", resources={"CPU": 16, "GPU": 2, "memory": 2**36}, max_count=5),
        ]
        client = ray._private.worker.global_worker.gcs_client
        client.report_cluster_config(ClusterConfig(node_group_configs=groups).SerializeToString())
        [node_type] = list_scalable_node_types()
    assert (node_type.core_count, node_type.gpu_count, node_type.memory_bytes) == (16, 2, 2**36)
