"""Serves a run's input files from the driver's node to the workers of a cluster."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from engine.core.input_cache import ACTOR_NAME, InputFileServer
from engine.runtime.workers.local_ray import get_driver_affinity_options


@contextmanager
def start_input_file_server(files: Mapping[str, tuple[Path, ...]]) -> Iterator[None]:
    """`files` holds each input and then its sidecars, by content hash."""
    import ray

    actor_class: Any = ray.remote(max_restarts=-1, max_task_retries=-1)(InputFileServer)
    actor = actor_class.options(name=ACTOR_NAME, max_concurrency=4, **get_driver_affinity_options()).remote(
        files
    )
    try:
        yield
    finally:
        ray.kill(actor)
