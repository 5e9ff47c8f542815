"""Single object jobs: rejected assets, unchanged pixels and other objects in the image."""

import cv2
import numpy as np
import pytest

from engine.dataset.rows import iter_rejects
from engine.errors import AssetError
from pipelines.tasks.shared import object_task
from tests.support.marked_objects import write_cylinder, write_half_cut_block, write_marked_block
from tests.support.passes import compute_world_points
from tests.support.runs import decode_image_cell
from tests.support.single_jobs import run_object_job


def test_a_symmetric_asset_gets_no_rotate_pair(blender, tmp_path):
    record, rows = run_object_job("rotate", write_cylinder(blender, tmp_path / "vase.blend"), front="+Z")
    assert not rows and not record.views
    assert [reject.reason for reject in iter_rejects(record)] == ["views_look_alike"] * 8


def test_ceiling_lamp_is_rejected_as_mounted(blender, tmp_path):
    with pytest.raises(AssetError, match="the ceiling lamp is made to hang") as raised:
        run_object_job("move", write_cylinder(blender, tmp_path / "ceiling_lamp.blend"))
    assert raised.value.reason == "mounted_object"


@pytest.mark.slow
def test_animal_view_text_refers_to_its_body(blender, tmp_path):
    _, rows = run_object_job(
        "rotate", write_marked_block(blender, tmp_path / "bulldog.blend"), front="+X", size="64"
    )
    assert rows
    assert all(
        "the body fac" in row[column] for row in rows for column in ("instruction_human", "target_caption")
    )


def test_masks_and_depth_respect_alpha_cutouts(blender, tmp_path):
    _, rows = run_object_job("move", write_half_cut_block(tmp_path / "barrel.obj"), passes="depth")
    assert rows
    for row in rows:
        mask, corners = decode_image_cell(row["target_mask"]) > 0, np.array(row["target_box_3d"])
        assert 0.35 < compute_world_points(row, "target")[mask, 2].max() < 0.65
        assert row["target_box"][1] > corners[:, 1].min() + 0.2 * np.ptp(corners[:, 1])
        red, green, _ = decode_image_cell(row["target_image"])[mask].astype(int).T
        assert np.mean(red > green + 15) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("background", ["studio", "builtin"])
def test_pairs_differ_only_around_the_object_and_its_shadow(blender, tmp_path, background):
    _, rows = run_object_job(
        "move", write_cylinder(blender, tmp_path / "barrel.blend"), background, size="224x96"
    )
    assert len(rows) >= 6
    for row in rows:
        change = np.abs(
            decode_image_cell(row["clean_source_image"]).astype(int) - decode_image_cell(row["target_image"])
        ).max(axis=-1)
        union_mask = (decode_image_cell(row["source_mask"]) | decode_image_cell(row["target_mask"])) > 0
        height = max(row[box][3] - row[box][1] for box in ("source_box", "target_box"))
        distance = cv2.distanceTransform((~union_mask).astype(np.uint8), cv2.DIST_L2, 3) / height
        assert (distance > 2).any()
        assert not change[distance > 2].any()
        assert (change[(distance > 0.08) & (distance < 0.5)] > 10).sum() > 10, "it casts a shadow"


def test_unnamed_object_has_no_companions(blender, tmp_path, monkeypatch):
    monkeypatch.setattr(object_task, "COMPANION_PROBABILITY", 1)
    _, rows = run_object_job(
        "move", write_cylinder(blender, tmp_path / "Mesh042.blend"), "builtin", passes="depth", size="64"
    )
    assert rows[0]["instruction"].startswith("Move the object into") and rows[0]["subject"] is None
    heights = compute_world_points(rows[0], "target")[decode_image_cell(rows[0]["target_mask"]) == 0, 2]
    assert np.nanmax(np.abs(heights)) < 0.01


@pytest.mark.slow
def test_scene_objects_with_the_subject_name_are_hidden(blender, tmp_path, monkeypatch):
    from blender_scripts.backend import BlenderBackend

    scenes, load_scene = [], BlenderBackend.load_scene
    monkeypatch.setattr(
        BlenderBackend, "load_scene", lambda *arguments: scenes.append(load_scene(*arguments)) or scenes[0]
    )
    block = write_marked_block(blender, tmp_path / "dining_chair.blend")
    _, rows = run_object_job("move", block, "builtin", size="64", seed=2)
    assert rows[0]["subject"] == "dining chair"
    assert any("chair" in (scene_object.name or "") for scene_object in scenes[0].objects), (
        "the room was furnished with some"
    )
    rendered = [
        scene_object.name for scene_object in blender.context.scene.objects if not scene_object.hide_render
    ]
    assert [name.split(".")[0] for name in rendered if "chair" in name] == ["dining chair"]
