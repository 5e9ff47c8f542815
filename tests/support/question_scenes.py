"""A scene file, loaded as a remove job loads it."""

from dataclasses import replace

from engine.core.job import JobRef
from engine.scene_analysis.instances.segmentation import InstanceSegmentation
from pipelines.render.config import load_render_config
from pipelines.render.job import RenderJob
from pipelines.tasks.remove import RemoveTask
from pipelines.tasks.shared.job_context import JobContext
from pipelines.tasks.shared.question_planner import QuestionPlanner
from tests.support.single_jobs import TINY_OPTIONS


def load_question_scene(asset, camera, **options):
    """Returns the job's context, its planner with `camera` set, and that view's segmentation."""
    from blender_scripts.backend import BlenderBackend

    job = RenderJob(RemoveTask, JobRef(0, 0, 0, 0), load_render_config(None, TINY_OPTIONS | options), asset)
    context = JobContext(job, BlenderBackend("CPU"), RemoveTask.rng_name)
    planner = QuestionPlanner(context)
    planner.state = replace(planner.state, camera=camera, seed=0)
    return (
        context,
        planner,
        InstanceSegmentation.create_from_ray_casts(
            planner.scene, camera, planner.inspection.sharp_reflectance
        ),
    )
