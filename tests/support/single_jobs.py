"""Runs one job in the test process's Blender."""

from engine.core.job import JobRef
from engine.dataset.rows import build_pair_row
from pipelines.render.config import load_render_config
from pipelines.render.inputs import Inputs
from pipelines.tasks.registry import load_task

TINY_OPTIONS = {"size": "96", "quality": "draft", "image_format": "png"}


def run_object_job(task, objects, backgrounds="studio", **options):
    return run_single_job(task, objects=str(objects), backgrounds=str(backgrounds), **options)


def run_single_job(task, seed=0, **options):
    """The job's record and its rows."""
    from blender_scripts.backend import BlenderBackend

    config = load_render_config(None, TINY_OPTIONS | options)
    task_instance, ref = load_task(task)(config, Inputs.create_from_config(config)), JobRef(0, seed, 0, 0)
    record = task_instance.plan_job(ref).perform(BlenderBackend("CPU"))
    pairs = task_instance.build_job_pairs(ref, record)
    return record, [build_pair_row(task, seed, ref.seed, record, pair) for pair in pairs]
