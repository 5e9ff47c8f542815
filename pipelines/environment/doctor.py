"""Tests each requirement of a run through the code path that a run uses."""

import platform
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

from assets_manifest.origins import BuiltinScene
from engine.core.job_progress import report_progress
from engine.core.render_backend import EditScope, RenderBackend, RenderSettings
from engine.core.scene_state import SceneState
from engine.errors import DatagenError
from engine.geometry.camera import Camera
from engine.models.registry import LOCAL_VLM, SERVER_VLM, YOLO
from engine.runtime.workers.capacity import allocate_workers
from engine.runtime.workers.worker import JobFailure
from engine.text import format_count, format_list
from pipelines.render.workers import start_blender_pool


@dataclass(frozen=True)
class SmokeTestJob:
    def perform(self, backend: RenderBackend) -> JobFailure | None:
        state = SceneState.create_from_scene(backend.load_scene(BuiltinScene("indoor", 0)))
        region = state.scene.camera_region
        # Uses the view count of an orbit, to exercise the same code path.
        states = [state.replace_camera(Camera.create_look_at(region.center, region.low, 60, (32, 32)))] * 12
        frames = backend.render_states(states, EditScope.CAMERA, RenderSettings("standard"), report_progress)
        return (
            None
            if backend.apply_tone_mapping(frames[0].color, 0).any()
            else JobFailure("black", "the image was black")
        )


def check_environment(log: Callable[[str, str], None]) -> None:
    """Calls `log(topic, message)` for each result. Raises DatagenError at the first failure."""
    log("Python", platform.python_version())
    log("Libraries", ", ".join(f"{name} {version(name)}" for name in ("datagen", "bpy", "ray")))
    extras = {backend.extra: backend.is_installed for backend in (LOCAL_VLM, SERVER_VLM, YOLO)}
    log(
        "Extras",
        ", ".join(
            f"{name} {'installed' if is_installed else 'absent'}" for name, is_installed in extras.items()
        ),
    )
    log("Disk", f"{shutil.disk_usage('.').free / 2**30:,.0f} GB free here")
    # The log is kept on failure, because error messages refer to it.
    log_path = Path(tempfile.mkdtemp(prefix="datagen-doctor-"), "datagen.log")
    with start_blender_pool(1, log_path) as pool:
        from engine.runtime.workers.pool import get_available_resources

        resources = get_available_resources()
        parts = [
            format_count(resources.core_count, "core"),
            f"{resources.memory_bytes / 2**30:.0f} GB",
            format_count(resources.gpu_count, "GPU"),
        ]
        log(
            "Machine",
            f"{format_list(parts)}: room for "
            f"{format_count(allocate_workers(resources, None).worker_count, 'worker')}",
        )
        pool.on_notice = partial(log, "GPU")
        [(_, failure)] = pool.map([SmokeTestJob()])
        if failure:
            raise DatagenError(f"The test render failed: {failure.detail}. See {log_path}.")
        log("Blender", f"rendered a room on {format_list(sorted(pool.devices))}")
    shutil.rmtree(log_path.parent)
