"""Blender workers."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from engine.errors import DatagenError
from engine.runtime.workers.capacity import WORKER_BYTES
from engine.runtime.workers.startup import WorkerSpec, start_worker_pool
from pipelines.environment.system_libraries import require_system_libraries

if TYPE_CHECKING:
    from blender_scripts.backend import BlenderBackend
    from engine.runtime.workers.pool import WorkerPool

# Memory for large images: Blender and the scene, plus a job's samples, frames and denoiser.
BASE_BYTES, BYTES_PER_MEGAPIXEL = 1.65 * 2**30, 1.2 * 2**30


def build_blender_worker_spec(heartbeat_timeout_seconds: float = 600, megapixels: float = 0) -> WorkerSpec:
    worker_bytes = max(WORKER_BYTES, int(BASE_BYTES + BYTES_PER_MEGAPIXEL * megapixels))
    return WorkerSpec(_open_backend, heartbeat_timeout_seconds, worker_bytes, uses_gpus=True)


def start_blender_pool(
    worker_count: int | None, log_path: Path, job_count: int | None = None
) -> AbstractContextManager["WorkerPool"]:
    """Starts a pool on the local machine, for work outside a run."""
    return start_worker_pool(build_blender_worker_spec(), log_path, worker_count, job_count)


def _open_backend(thread_count: int, use_gpu: bool) -> "BlenderBackend":
    """Runs in a worker: the driver never imports bpy."""
    require_system_libraries()
    from blender_scripts.launch import start_blender

    try:
        device = start_blender(thread_count, use_gpu)
    except ImportError as error:
        raise DatagenError(f"Blender cannot start: {error}. Run `datagen doctor`.") from error
    from blender_scripts.backend import BlenderBackend

    return BlenderBackend(device)
