"""Restores the Blender scene state of each view of a finished run."""

from collections.abc import Callable
from pathlib import Path

from blender_scripts.backend import BlenderBackend
from blender_scripts.rendering.renderer import Renderer
from engine.core.records import JobRecord, View
from engine.dataset.run_directory import RunDirectory
from pipelines.render.command import RenderCommand
from pipelines.render.config import load_render_config
from pipelines.render.job import RenderJob
from pipelines.tasks.camera import CameraTask
from pipelines.tasks.shared.job_context import JobContext
from pipelines.tasks.shared.render_task import RenderTask

ViewCallback = Callable[[Renderer, View, float], None]  # with the exposure


def replay_run(run: Path, on_view: ViewCallback) -> None:
    run_directory = RunDirectory(run)
    (task,) = RenderCommand(
        load_render_config(None, {"out": str(run)}, run_directory.read_info().config)
    ).plan.tasks
    backend = BlenderBackend("CPU")
    for ref in (ref for shard in run_directory.iter_shards() for ref in shard.list_job_refs()):
        job, record = task.plan_job(ref), run_directory.job_store.require_job(ref)
        if isinstance(task, CameraTask):
            renderer = Renderer("standard", backend.load_scene(job.source).units_per_meter)
            for view in record.views:
                on_view(renderer, view, view.details["exposure"])
        else:
            _replay_object(task, job, record, on_view)


def _replay_object(task: RenderTask, job: RenderJob, record: JobRecord, on_view: ViewCallback) -> None:
    """The run stores no placements, so the job is planned again."""
    backend = BlenderBackend("CPU")
    context = JobContext(job, backend, task.rng_name)
    states = task.plan_states(context)
    if not states:
        return
    exposure = task.render_states(context, states[:1])[0].exposure
    renderer = Renderer(job.config.quality, states[0].clip_scale)
    for state, view in zip(states, record.views, strict=True):
        backend.inspect_state(state)  # which applies it to Blender's scene
        on_view(renderer, view, exposure)
