"""Joins a user's Ray cluster, with the user's own token and network settings."""

import contextlib
import os
import socket
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import urlsplit

from engine.errors import DatagenError, UsageError
from engine.runtime.workers.capacity import Resources
from engine.runtime.workers.local_ray import handle_sigterm_as_interrupt, redirect_logs

AUTO = "auto"
CONNECT_TIMEOUT_SECONDS = 10


def check_address(address: str) -> str:
    """Other values would make Ray start a cluster that listens on external interfaces."""
    if address != AUTO:
        parts = urlsplit(f"//{address}")
        if "/" in address or not parts.hostname or not parts.port:
            raise ValueError(
                f"it should be {AUTO}, or the head's HOST:PORT. Run datagen on a node of the cluster"
            )
    return address


@contextlib.contextmanager
def connect_to_cluster(address: str, log_path: Path) -> Iterator[None]:
    """On exit, this run's actors are removed and the cluster keeps running."""
    if address != AUTO:
        _check_reachable(address)
    os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    with redirect_logs(log_path):
        try:
            try:
                # Ray adds the working directory to the workers' path; a user's engine.py would shadow ours.
                with tempfile.TemporaryDirectory() as empty_directory, contextlib.chdir(empty_directory):
                    ray.init(address=address, log_to_driver=False, configure_logging=False)
            except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
                cause = " ".join(str(error).split())
                raise DatagenError(f"The Ray cluster at {address} cannot be joined: {cause}") from error
            handle_sigterm_as_interrupt()
            yield
        finally:
            ray.shutdown()


def get_node_resources() -> dict[str, Resources]:
    """The resources of each live node that has CPUs, by node id."""
    import ray

    node_counts = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    return {
        node: _parse_resources(counts) for node, counts in node_counts.items() if counts.get("CPU", 0) >= 1
    }


def list_scalable_node_types() -> list[Resources]:
    """The node types that the autoscaler may add. Only autoscaler v2 publishes them."""
    from ray._private.state import state

    config = state.get_cluster_config()
    groups = [group for group in (config.node_group_configs if config else ()) if group.max_count != 0]
    return [_parse_resources(group.resources) for group in groups if group.resources.get("CPU", 0) >= 1]


def _parse_resources(counts: Mapping[str, float]) -> Resources:
    """A node type without a memory value has no memory limit."""
    return Resources(int(counts["CPU"]), int(counts.get("memory", sys.maxsize)), int(counts.get("GPU", 0)))


def _check_reachable(address: str) -> None:
    """Fails fast, because Ray retries an unreachable address for many minutes."""
    parts = urlsplit(f"//{address}")
    try:
        socket.create_connection((parts.hostname, parts.port or 0), CONNECT_TIMEOUT_SECONDS).close()
    except OSError as error:
        raise UsageError(f"--address: nothing answers at {address} ({error.strerror or error}).") from None
