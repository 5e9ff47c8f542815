"""The `datagen` module, and the Python in the manual."""

import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import datagen
from engine.core.pass_encoding import encode_passes
from engine.core.records import CameraRecord
from engine.export.formats import FORMATS
from engine.geometry.camera import Camera
from engine.imaging.encoding import encode_image, encode_mask
from engine.imaging.frame import Frame
from pipelines.runs.export import ExportSettings, export_runs
from tests.support.runs import decode_image_cell, read_rows
from tests.support.synthetic_run import run_synthetic_jobs
from tests.support.written_runs import (
    TASKS,
    build_image_cell,
    build_noise_cell,
    build_pair_row,
    read_json_lines,
    write_run,
)

ROOT = Path(__file__).parents[1]
FOCUS = np.array([1.0, 2.0, 0.0])
CAMERA = Camera.create_look_at(np.array([4.0, -3.0, 1.0]), FOCUS, 50, (32, 16))
INSTANCES = np.arange(16 * 32, dtype=np.uint8).reshape(16, 32) % 5


def create_ground_row():
    """Both views see level ground at z = 0, and the sky above it."""
    descent = -CAMERA.directions(CAMERA.pixel_grid())[..., 2]
    depth = np.where(descent > 0, CAMERA.position[2] / descent, np.inf)
    frame = Frame(None, depth, None, np.broadcast_to([0.0, 0.0, 1.0], (16, 32, 3)))
    mask = np.zeros((16, 32), bool)
    mask[10:14, 3:9] = True
    images = encode_passes(frame, CAMERA, ["depth", "normal"]) | {"mask": encode_mask(mask)}
    view = {name: build_image_cell(content) for name, content in images.items()}
    view |= {"box": [3, 10, 9, 14], "camera": CameraRecord.create_from_camera(CAMERA).model_dump()}
    columns = {f"{side}_{name}": value for side in ("source", "target") for name, value in view.items()}
    return build_pair_row("camera", 0, focus_point=FOCUS.tolist(), **columns)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A directory with the manual's runs/demo, of one pair for each task."""
    directory = tmp_path_factory.mktemp("home")
    changes = {
        "move": {"clean_source_image": build_noise_cell("clean", "png")},
        "highlight": {"instance_mask": build_image_cell(encode_image(INSTANCES, "png"))},
        "motion": {"instruction": None},
    }
    rows = [create_ground_row(), *(build_pair_row(task, 0, **changes.get(task, {})) for task in TASKS[1:])]
    write_run(directory / "runs" / "demo", rows, 0)
    return directory


@pytest.fixture(scope="module")
def pairs(home):
    return {pair.task: pair for pair in datagen.open_run(home / "runs" / "demo")}


def execute_docs_page(name):
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / name).read_text(encoding="utf-8"), re.S):
        exec(block, names)
    return names


def run_python(*arguments, cwd):
    result = subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_python_page_runs_and_its_comments_are_true(home, monkeypatch):
    monkeypatch.chdir(home)
    names = execute_docs_page("python.md")
    assert names["pixel"] == pytest.approx([16, 8])
    assert names["subject_points"].shape == (names["subject_pixels"], 3) == (24, 3)
    assert names["subject_points"][:, 2] == pytest.approx(0, abs=1e-5)
    assert (
        np.asarray(Image.open("target.png")) == decode_image_cell(create_ground_row()["target_image"])
    ).all()


def test_the_reward_prefers_the_true_motion_to_none_and_to_its_opposite():
    texture = Image.fromarray(decode_image_cell(build_noise_cell("texture", "png"))).resize(
        (128, 128), Image.Resampling.BICUBIC
    )
    source, target, opposite = (np.roll(texture, shift, axis=1) for shift in (0, 6, -6))
    true_flow, *wrong_flows = (
        datagen.optical_flow(source, edit, "opencv") for edit in (target, source, opposite)
    )
    static_reward, reversed_reward = (
        datagen.motion_reward(flow, true_flow, rounded=False) for flow in wrong_flows
    )
    assert datagen.motion_reward(true_flow, true_flow) == 1 > static_reward > reversed_reward


def test_docs_list_every_public_name():
    page = "".join(
        (ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("python.md", "custom-tasks.md")
    )
    assert all(callable(getattr(datagen, name)) and f"`{name}" in page for name in datagen.__all__)
    assert not hasattr(datagen, "RunDirectory")


def test_documented_custom_format_exports(tmp_path, monkeypatch):
    monkeypatch.setitem(FORMATS, "captions", execute_docs_page("export.md")["Captions"])
    row = build_pair_row("rotate", 0, target_caption="A chair.")
    export_runs([write_run(tmp_path / "run", [row], 0)], tmp_path / "out", ExportSettings("captions"))
    [line] = read_json_lines(tmp_path / "out" / "train.jsonl")
    assert line["text"] == "A chair."
    assert (tmp_path / "out" / line["image"]).read_bytes() == row["target_image"]["bytes"]


def test_the_example_draws_every_kind_of_pair(home):
    stdout = run_python(ROOT / "examples" / "show_pairs.py", "runs/demo", "sheet.png", cwd=home)
    assert len(stdout.splitlines()) == 6
    sheet = np.asarray(Image.open(home / "sheet.png"))
    assert sheet.shape == (6 * 256, 512, 3)
    assert sheet[8 * 8 + 4, 16 * 8 + 4].min() > 230  # the focus point


def test_normals_are_unit_vectors_on_surfaces_and_zero_in_the_sky(pairs):
    view = pairs["camera"].target
    ground = view.depth > 0
    assert 0 < ground.mean() < 1
    assert np.abs(view.normal[ground] @ view.camera.rotation - [0, 0, 1]).max() < 0.01
    assert not view.normal[~ground].any()
    assert (view.box, view.camera.size) == ((3, 10, 9, 14), view.image.size)


def test_pair_attributes_are_none_where_task_has_no_value(pairs):
    motion, move, compose = pairs["motion"], pairs["move"], pairs["compose"]
    view = motion.source
    assert (motion.instruction, motion.instance_mask, motion.references, motion.checklist) == (
        None,
        None,
        [],
        [],
    )
    assert (view.mask, view.box, view.camera, view.depth, view.normal) == (None,) * 5
    assert motion.inputs == [view.image] == [view.clean_image]
    assert (np.asarray(move.source.clean_image) == decode_image_cell(build_noise_cell("clean", "png"))).all()
    assert move.target.clean_image == move.target.image
    assert (pairs["highlight"].instance_mask == INSTANCES).all()
    assert compose.source is None
    assert np.array_equal(
        compose.inputs, [decode_image_cell(cell) for cell in build_pair_row("compose", 0)["reference_images"]]
    )
    assert compose.checklist[0].references == [2]
    assert len(repr(compose) + repr(compose.target)) < 120


def test_run_supports_iteration_and_lookup_by_index_and_id(tmp_path):
    run_synthetic_jobs(tmp_path, 300, shard_size=240)
    stored = {row["id"]: row for row in read_rows(tmp_path)}
    run = datagen.open_run(tmp_path)
    ids = [pair.id for pair in run]
    assert (len(run), sorted(ids)) == (300, sorted(stored))
    copy = pickle.loads(pickle.dumps(run))
    for position in (299, 0, 150, 97, 96, -1, np.int64(5)):
        assert copy[position].row == run[ids[position]].row == stored[ids[position]]
    assert ids[0] in run
    with pytest.raises(IndexError):
        run[300]
    with pytest.raises(KeyError):
        run["camera-0"]
    train, test = ({pair.id for pair in datagen.open_run(tmp_path, split=name)} for name in ("train", "test"))
    assert train and test and sorted([*train, *test]) == sorted(ids)


def test_a_run_of_the_first_format_version_opens(tmp_path):
    [pair] = datagen.open_run(write_run(tmp_path, [build_pair_row("move", 0)], version=1))
    assert (pair.instance_mask, pair.row["video"], pair.target.box) == (None, None, (1, 2, 5, 7))


@pytest.mark.parametrize(
    ("directory", "filters", "message"),
    [
        ("runs", {}, "is not a datagen run"),
        ("runs/demo", {"task": "camra"}, "did you mean camera"),
        ("runs/demo", {"split": "validation"}, "use one of train, test"),
    ],
)
def test_a_wrong_name_is_an_error(home, directory, filters, message):
    with pytest.raises(datagen.DatagenError, match=message):
        datagen.open_run(home / directory, **filters)


@pytest.mark.parametrize("first_line", ["import engine", ""])
def test_module_imports_lazily_and_coexists_with_user_engine_module(home, tmp_path, first_line):
    (tmp_path / "engine.py").write_text("OWNER = 'user'")
    script = f"""{first_line}
import pickle, sys
import datagen
assert "numpy" not in sys.modules
run = pickle.loads(pickle.dumps(datagen.open_run(sys.argv[1])))
datagen.optical_flow(run[0].source.image, run[0].target.image, "opencv")
import engine
print(engine.OWNER, run[0].source.camera.size, {{"bpy", "ray", "torch"}} & set(sys.modules))
"""
    (tmp_path / "train.py").write_text(script)
    assert run_python("train.py", home / "runs" / "demo", cwd=tmp_path) == "user (32, 16) set()\n"
