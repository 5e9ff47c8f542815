"""Cases in a user's scene file: a sunny yard with a polished floor."""

import numpy as np
import pytest
from scipy import ndimage

from assets_manifest.resolve import resolve_assets
from engine.core.job import JobRef
from engine.core.render_backend import EditScope
from engine.core.scene_state import SceneState
from engine.geometry.camera import Camera
from pipelines.render.config import load_render_config
from pipelines.render.inputs import Inputs
from pipelines.runs.filter import FilterCommand
from pipelines.tasks.registry import load_task
from tests.support.marked_room import add_material
from tests.support.question_scenes import load_question_scene
from tests.support.runs import read_rows
from tests.support.single_jobs import TINY_OPTIONS

CAMERA = Camera.create_look_at(np.array([0, -4.5, 1.8]), np.array([0, 0, 0.4]), 55, (96, 96))


def write_yard(bpy, path, names=("Red_Fridge", "Piano", "Wardrobe")):
    def add_block(name, location, size, color):
        bpy.ops.mesh.primitive_cube_add(size=1, location=location, scale=size)
        blender_object = add_material(bpy, bpy.context.object, color)
        blender_object.name = name
        return blender_object

    floor = add_block("floor", (0, 0, -0.05), (30, 30, 0.1), (0.5, 0.5, 0.5))
    nodes = floor.data.materials[0].node_tree
    inputs = nodes.nodes["Principled BSDF"].inputs
    inputs["Metallic"].default_value, inputs["Roughness"].default_value = 0.45, 0.05
    tiles = nodes.nodes.new("ShaderNodeTexChecker")
    tiles.inputs["Scale"].default_value, tiles.inputs["Color2"].default_value = 30, (0.5, 0.5, 0.5, 1)
    nodes.links.new(tiles.outputs["Color"], inputs["Base Color"])
    add_block(names[0], (-1.2, 0, 0.6), (0.6, 0.6, 1.2), (0.8, 0.02, 0.02))
    add_block(names[1], (0.3, 2, 0.5), (1.2, 0.5, 1.0), (0.02, 0.02, 0.02))
    # The third is an instance of a collection that is not in the scene itself.
    model, collection = (
        add_block("body", (0, 0, 0.9), (0.9, 0.5, 1.8), (0.02, 0.1, 0.6)),
        bpy.data.collections.new("stock"),
    )
    model.users_collection[0].objects.unlink(model)
    collection.objects.link(model)
    bpy.ops.object.collection_instance_add(collection="stock", location=(1.6, 0.5, 0))
    bpy.context.object.name = names[2]
    bpy.ops.object.light_add(type="SUN", rotation=(0, -0.8, 0))
    bpy.context.object.data.energy = 3
    bpy.context.scene.world = bpy.data.worlds.new("sky")
    bpy.context.scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (0.5, 0.5, 0.5, 1)
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    return path


@pytest.fixture
def yard(blender, tmp_path):
    return write_yard(blender, tmp_path / "yard.blend")


@pytest.fixture
def backend(blender):
    from blender_scripts.backend import BlenderBackend

    return BlenderBackend("CPU")


def run_scene_job(backend, task, scene):
    config = load_render_config(None, TINY_OPTIONS | {"scenes": str(scene), "camera": {"yaws_per_orbit": 2}})
    job = load_task(task)(config, Inputs.create_from_config(config)).plan_job(JobRef(0, 0, 0, 0))
    return job.perform(backend).model_copy(update={"seconds": {}})


@pytest.mark.slow
@pytest.mark.parametrize("name", ["red fridge", "wardrobe"])
def test_removal_target_lacks_object_shadow_and_reflection(blender, yard, name):
    context, planner, segmentation = load_question_scene(resolve_assets(yard)[0], CAMERA, quality="standard")
    state, object_id = planner.state, [item.name for item in planner.scene.objects].index(name)
    before, after = context.render_states([state, state.remove_objects(object_id)], EditScope.LOCAL)
    assert (context.render_states([state], EditScope.LOCAL)[0].pixels == before.pixels).all()

    blender.data.objects[name.title().replace(" ", "_")].location.z = -100
    expected = context.render_states([state], EditScope.GLOBAL, exposure=before.exposure)[0].pixels.astype(
        int
    )
    object_mask = segmentation.refine_with_depth(CAMERA, before.frame.depth).instance_id_map == object_id
    effect_mask = (np.abs(before.pixels - expected).max(axis=-1) > 20) & ~object_mask
    error = np.abs(after.pixels - expected).max(axis=-1)
    assert effect_mask.sum() > 60
    assert error[effect_mask | object_mask].max() <= 8
    assert ndimage.uniform_filter(error, 3).max() <= 8
    assert (after.pixels == before.pixels).all(axis=-1).mean() > 0.25


def test_merged_object_is_inseparable_and_polished_metal_is_a_mirror(blender, yard, backend):
    blender.data.objects["Piano"].data.materials[0].node_tree.nodes["Principled BSDF"].inputs[
        "Metallic"
    ].default_value = 1
    blender.data.objects["Piano"].data.materials[0].node_tree.nodes["Principled BSDF"].inputs[
        "Roughness"
    ].default_value = 0
    for item in blender.context.scene.objects:
        item.select_set(item.name in ("floor", "Red_Fridge"))
    blender.context.view_layer.objects.active = blender.data.objects["floor"]
    blender.ops.object.join()
    blender.ops.wm.save_as_mainfile(filepath=str(yard), copy=True)
    scene = backend.load_scene(resolve_assets(yard)[0])
    inspection = backend.inspect_state(SceneState.create_from_scene(scene))
    assert [scene.objects[object_id].bounds.center[0] for object_id in inspection.inseparable_ids] == [
        pytest.approx(-1.2)
    ]
    assert [
        scene.surfaces.parts[part].object_path for part in np.flatnonzero(inspection.sharp_reflectance == 1)
    ] == [("Piano",)]


@pytest.mark.slow
def test_jobs_do_not_leak_state(yard, backend):
    tasks = ("camera", "remove")
    first = {task: run_scene_job(backend, task, yard) for task in tasks}
    assert all(record.views for record in first.values())
    for task in tasks:
        assert run_scene_job(backend, task, yard) == first[task]


def test_unnamed_objects_yield_no_questions(blender, tmp_path, backend):
    record = run_scene_job(
        backend, "remove", write_yard(blender, tmp_path / "yard.blend", ("a1", "a2", "a3"))
    )
    assert not record.views
    assert any("Name the file's objects" in reject.detail for reject in record.rejects)


@pytest.mark.slow
def test_render_creates_cases_and_filter_reevaluates_them(yard, datagen, tmp_path):
    run, filtered_run = tmp_path / "run", tmp_path / "strict"
    options = ("--pairs", 4, "--size", 96, "--quality", "draft", "--workers", 1, "--out", run)
    datagen("render", "--scenes", yard, "--tasks", "remove,highlight", *options)
    rows = read_rows(run)
    assert sorted(row["task"] for row in rows) == ["highlight"] * 2 + ["remove"] * 2

    def get_min_contrast(row):
        return min(item["score"] for item in row["checks"] if item["check"] == "outline_contrast")

    limit = sorted(map(get_min_contrast, rows))[-1]
    yard.unlink()
    FilterCommand(run, None, {"limits": (f"outline_contrast={limit}",), "out": str(filtered_run)}).execute(
        print
    )
    kept = read_rows(filtered_run)
    assert {row["id"] for row in rows if get_min_contrast(row) == limit} <= {row["id"] for row in kept}
    assert min(map(get_min_contrast, kept)) >= limit
