"""Users' tasks, through the names that `datagen` exports."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np

import datagen
from engine.core.job import JobRef
from engine.dataset.rows import iter_rejects
from engine.imaging.encoding import decode_image
from engine.runtime.workers.local_ray import import_private_ray
from pipelines.render.config import load_render_config
from pipelines.render.inputs import Inputs
from tests.pipelines.test_case_scene_files import write_yard
from tests.support.marked_room import add_material
from tests.support.single_jobs import TINY_OPTIONS

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "custom_task.py"


def run_task_job(task_class, **options):
    from blender_scripts.backend import BlenderBackend

    config, ref = load_render_config(None, TINY_OPTIONS | options), JobRef(0, 0, 0, 0)
    task = task_class(config, Inputs.create_from_config(config))
    cloudpickle = import_private_ray().cloudpickle
    record = cloudpickle.loads(cloudpickle.dumps(task.plan_job(ref))).perform(BlenderBackend("CPU"))
    return record, task.build_job_pairs(ref, record)


def write_post(bpy, path):
    """Writes a red post with a blue top."""
    for height, color in ((0.3, (0.8, 0.02, 0.02)), (0.9, (0.02, 0.02, 0.8))):
        bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, height), scale=(0.3, 0.3, 0.6))
        add_material(bpy, bpy.context.object, color)
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    return str(path)


def test_the_example_tips_an_object_in_the_stated_direction(blender, tmp_path):
    task_class = runpy.run_path(str(EXAMPLE))["TipOverTask"]
    post = write_post(blender, tmp_path / "bollard.blend")
    _, pairs = run_task_job(task_class, objects=post, backgrounds="studio")
    assert [pair.columns["tip_direction"] for pair in pairs] == ["left", "right"]
    for pair, sign in zip(pairs, (-1, 1), strict=True):
        mask = np.asarray(decode_image(pair.target.mask)) > 0
        red, _, blue = np.moveaxis(np.asarray(decode_image(pair.target.image)).astype(int), -1, 0)
        top_x, base_x = (np.nonzero(mask & part)[1].mean() for part in (blue > red, red > blue))
        assert sign * (top_x - base_x) > 5
        assert abs(pair.target.box[3] - pair.source.box[3]) <= 3
        assert {result.check: result.score for result in pair.target.verdicts}["tilt"] > 89


def test_a_scene_task_runs_its_own_state_and_image_checks(blender, tmp_path):
    class BrightColorCheck(datagen.StateCheck):
        name, limit, reason = "color_value", 0.1, "color_too_dark"

        def measure(self, state):
            return state.subject.base_color and max(state.subject.base_color)

    class SubjectAreaCheck(datagen.ImageCheck):
        name, limit, reason = "subject_area", 0.001, "subject_too_small"

        def measure(self, image):
            return image.mask.mean()

    class RecolorTask(datagen.Task):
        name, required_inputs = "recolor", ("scenes",)
        checks = (BrightColorCheck(), SubjectAreaCheck())

        def plan_states(self, context):
            state = context.sample_viewpoint(context.load_scene())
            colors = ((0.0, 0.8, 0.0), (0.01, 0.01, 0.01))
            return [state, *(state.replace_base_color(state.subject_id, color) for color in colors)]

        def build_pairs(self, views, rng):
            yield datagen.TaskPair(*views, "Make it green.", "Make it green.", "It is green.")

    record, [pair] = run_task_job(RecolorTask, scenes=str(write_yard(blender, tmp_path / "yard.blend")))
    assert [reject.reason for reject in iter_rejects(record)].count("color_too_dark") == 1
    assert [result.check for result in pair.target.verdicts] == ["color_value", "subject_area"]
    mask = np.asarray(decode_image(pair.target.mask)) > 0
    assert np.asarray(decode_image(pair.target.image))[mask].mean(axis=0).argmax() == 1


def test_the_example_is_short_and_imports_beside_the_users_own_modules(tmp_path):
    assert len(EXAMPLE.read_text().splitlines()) <= 60
    for name in ("engine", "pipelines"):
        (tmp_path / f"{name}.py").write_text("OWNER = 'user'")
    script = f"""import runpy, sys
task = runpy.run_path({str(EXAMPLE)!r})["TipOverTask"]
import engine, pipelines
print(task.name, engine.OWNER, pipelines.OWNER, {{"bpy", "ray", "torch"}} & set(sys.modules))
"""
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.stdout == "tip_over user user set()\n", result.stderr
