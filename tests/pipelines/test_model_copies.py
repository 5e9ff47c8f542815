from dataclasses import replace

import pytest

from engine.core.job import JobRef
from engine.core.splits import assign_split
from pipelines.render.config import load_render_config
from pipelines.render.inputs import Inputs
from pipelines.tasks.compose.task import ComposeTask
from tests.model_files import load_single_asset
from tests.support.marked_objects import write_marked_block
from tests.support.marked_room import add_material, write_marked_room
from tests.support.single_jobs import TINY_OPTIONS, run_object_job, run_single_job


def export_copies(blender, directory):
    blender.ops.export_scene.gltf(filepath=str(directory / "a.glb"))
    blender.ops.wm.obj_export(filepath=str(directory / "b.obj"), global_scale=2.5)
    blender.ops.export_scene.fbx(filepath=str(directory / "c.fbx"))
    blender.ops.wm.usd_export(filepath=str(directory / "d.usdc"))
    return [directory / name for name in ("a.glb", "b.obj", "c.fbx", "d.usdc")]


@pytest.mark.slow
def test_copies_of_an_object_in_any_format_have_one_origin(blender, tmp_path):
    from assets_manifest.geometry_origins import get_imported_origin
    from blender_scripts.importing.importer import import_object

    paths = [write_marked_block(blender, tmp_path / "robot.blend"), *export_copies(blender, tmp_path)]
    assets = list(map(load_single_asset, paths))
    for asset in assets:
        import_object(asset)
    [origin] = {get_imported_origin(asset, "geometry") for asset in assets}
    assert len({get_imported_origin(asset, "file") for asset in assets}) == len(paths)
    _, rows = run_object_job("move", paths[1], size="64")
    assert {row["origin"] for row in rows} == {origin}


def test_copies_of_a_scene_have_one_origin(blender, tmp_path):
    write_marked_room(blender, tmp_path / "room.blend")
    blender.ops.export_scene.gltf(filepath=str(tmp_path / "copy.glb"))
    first, second = (
        run_single_job(task, scenes=str(tmp_path / name), size="32")[0]
        for task, name in (("camera", "room.blend"), ("remove", "copy.glb"))
    )
    assert first.origin == second.origin and first.input_id != second.input_id


@pytest.fixture
def library(blender, blender_session, tmp_path):
    for index in range(6):
        blender_session.clear_scene()
        blender.ops.mesh.primitive_cone_add(radius1=0.2, radius2=0.04 * index, depth=0.2 + 0.12 * index)
        add_material(
            blender, blender.context.object, [0.05 + 0.7 * (index + 1 >> bit & 1) for bit in range(3)]
        )
        blender.ops.export_scene.gltf(filepath=str(tmp_path / f"{('vase', 'bucket')[index % 2]}_{index}.glb"))
    return tmp_path


@pytest.mark.slow
def test_a_compose_job_shows_only_files_of_its_own_split(library):
    from blender_scripts.backend import BlenderBackend

    config = load_render_config(
        None, TINY_OPTIONS | {"objects": str(library), "size": "48", "test_fraction": 0.7}
    )
    task = ComposeTask(config, Inputs.create_from_config(config))
    splits = set()
    for ordinal in range(6):
        job = replace(task.plan_job(JobRef(0, 0, ordinal, ordinal)), backgrounds=(), max_reference_count=2)
        record = job.perform(BlenderBackend("CPU"))
        origins = {view.details["origin"] for view in record.views}
        [split] = {
            assign_split(origin, 0.7) for origin in {record.origin, *origins} if origin.startswith("model-")
        }
        splits.add(split)
    assert splits == {"train", "test"}
