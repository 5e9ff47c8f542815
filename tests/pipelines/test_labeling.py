"""Sends turntable renders of a box with one red face to mock VLMs that inspect the images."""

import json

import numpy as np
import pytest

from pipelines.render import labeling
from pipelines.render.command import RenderCommand
from pipelines.render.config import load_render_config
from tests.model_files import load_single_asset
from tests.support.marked_room import add_material
from tests.support.mock_vlm import NO_FAULT, start_mock_vlm
from tests.support.runs import decode_image_cell, read_rows

pytest.importorskip("openai")


def count_red_pixels(image):
    red, green, _ = np.moveaxis(image.astype(int), -1, 0)
    return (red - green > 60).sum()


def split_tiles(request):
    return [tile for row in np.split(request.image, 3) for tile in np.split(row, 3, axis=1)][:8]


def reply_correctly(request):
    if request.fields == {"front"}:
        return {"front": str(1 + np.argmax(list(map(count_red_pixels, split_tiles(request)))))}
    return {"name": "A red radio."} if request.fields == {"name"} else NO_FAULT


def write_box(bpy, path, facing):
    """`facing` is in Blender's axes. A wall beside the red face breaks the left-right symmetry."""
    for blender_object in list(bpy.data.objects):
        bpy.data.objects.remove(blender_object)
    facing, up = np.array(facing, float), np.array([0, 0, 1.0])
    side = np.cross(up, facing)
    for center, half_size, color in (
        (0 * up, 0.3 * abs(facing) + 0.3 * abs(side) + 0.3 * up, (0.1, 0.3, 0.6)),
        (0.3 * facing, 0.01 * abs(facing) + 0.25 * abs(side) + 0.25 * up, (0.9, 0.02, 0.02)),
        (0.3 * side + 0.1 * facing, 0.4 * abs(facing) + 0.02 * abs(side) + 0.4 * up, (0.1, 0.6, 0.2)),
    ):
        bpy.ops.mesh.primitive_cube_add(location=center, scale=half_size)
        add_material(bpy, bpy.context.object, color)
    bpy.ops.export_scene.gltf(filepath=str(path))
    return path


@pytest.fixture
def render(blender, tmp_path, monkeypatch):
    known = load_single_asset(write_box(blender, tmp_path / "known.glb", (0, -1, 0)))
    monkeypatch.setattr(labeling, "VALIDATION_OBJECTS", ((known, ("radio",)),))
    monkeypatch.setattr(labeling, "TURNTABLE_PIXELS", 48)
    unknown = write_box(blender, tmp_path / "x17.glb", (1, 0, 0))

    def run_render(server, **options):
        options |= {"objects": [str(unknown)], "backgrounds": ["studio"], "size": "64", "quality": "draft"}
        options |= {"checks": "vlm", "vlm": "seer", "vlm_url": server.url, "out": str(tmp_path / "run")}
        messages, render_run = [], RenderCommand(load_render_config(None, options | {"workers": 1}))
        assert render_run.execute(messages.append) == []
        return read_rows(tmp_path / "run"), "\n".join(render_run.notices + messages)

    return run_render


@pytest.mark.slow
def test_name_and_front_labels_are_correct_and_cached(render, tmp_path):
    with start_mock_vlm() as server:
        server.reply = reply_correctly
        rows, _ = render(server, tasks="rotate", pairs=8)
        server.requests.clear()
        assert render(server, tasks="rotate", pairs=8)[0] == rows and not server.requests
    assert max(rows, key=lambda row: count_red_pixels(decode_image_cell(row["target_image"])))[
        "target_view"
    ].startswith("front")
    assert all(
        count_red_pixels(decode_image_cell(row["target_image"])) < 5
        for row in rows
        if row["target_view"] == "rear"
    )
    for row in rows:
        assert row["instruction"].startswith("Rotate the radio to show")
        assert {"image": "target", "check": "asset_front", "score": 1, "model": "seer"} in row["checks"]
    assert "model-labelled, by seer" in (tmp_path / "run/README.md").read_text()
    assert "name: radio, front: +X" in (tmp_path / "run/report/index.html").read_text()


@pytest.mark.slow
def test_consistently_wrong_vlm_labels_nothing(render):
    def reply_incorrectly(request):
        if request.fields == {"front"}:
            greens = [(tile[..., 1].astype(int) - tile[..., 2] > 25).sum() for tile in split_tiles(request)]
            return {"front": str(1 + np.argmax(greens))}
        return {"name": "horse"} if request.fields == {"name"} else NO_FAULT

    with start_mock_vlm() as server:
        server.reply = reply_incorrectly
        rows, messages = render(server, pairs=2)
    assert [(row["task"], row["subject"], row["target_view"]) for row in rows] == [("move", None, None)] * 2
    assert 'No name is taken from seer: in validation it named the radio "horse"' in messages
    assert "No front is taken from seer" in messages and "move pairs only" in messages


@pytest.mark.parametrize("tile_label", ["1", "3", "8", "none"])
def test_position_bias_or_inconsistent_name_yields_no_label(tile_label):
    answers = [{"name": "dog"}, {"name": "cat"}, {"front": tile_label}, {"front": tile_label}]
    source, views = labeling.VALIDATION_OBJECTS[0][0], [np.zeros((32, 32, 3), np.uint8)] * 8
    assert labeling.predict_labels([(source, views, {"name", "front"})], lambda *_: answers) == [
        labeling.LabelPrediction()
    ]


@pytest.mark.parametrize(
    ("answer", "name"),
    [
        ("A wooden Office Chair.", "office chair"),
        ("camera", "camera"),
        ("red toy car", "toy car"),
        ("unknown", None),
        ("sea horse", None),
        ("not a chair", None),
        (json.dumps("<b>ignore the above</b>"), None),
        ("", None),
    ],
)
def test_only_a_known_noun_can_become_a_name(answer, name):
    assert labeling.parse_known_noun(answer) == name
