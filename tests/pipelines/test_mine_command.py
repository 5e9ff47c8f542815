"""End-to-end tests of `datagen mine`, with a mock VLM that locates a marker by color threshold."""

import base64
import io
import re
import shutil

import datasets
import numpy as np
import pytest
from PIL import Image

from engine.core.splits import assign_split
from engine.errors import UsageError
from pipelines.mine.command import MineCommand
from pipelines.mine.config import load_mine_config
from pipelines.runs.filter import FilterCommand
from pipelines.tasks.motion import MotionTask
from tests.support.clips import SyntheticShot, add_marker
from tests.support.mock_vlm import start_mock_vlm
from tests.support.runs import decode_image_cell, read_rejects, read_rows, snapshot_directory

pytestmark = pytest.mark.slow

SHOTS = {
    "east.mp4": add_marker(SyntheticShot(1)),
    "trip/west.mkv": add_marker(SyntheticShot(2, position=lambda time: (0.7 - 0.12 * time, 0.5))),
    "east again.mov": add_marker(SyntheticShot(3)),
}


def locate_markers(request):
    positions = []
    for part in request.body["messages"][0]["content"][:-1]:
        image = Image.open(io.BytesIO(base64.b64decode(part["image_url"]["url"].partition(",")[2])))
        positions.append(np.nonzero((np.asarray(image) > 235).all(axis=2))[1].mean())
    return positions


def answer_from_markers(request):
    if request.fields == {"instruction"}:
        return {"instruction": "move the figure " + re.search(r"moves (to the \w+)", request.prompt)[1]}
    first, second = locate_markers(request)
    side = "right" if second > first else "left"
    if request.fields == {"result"}:
        return {"result": "second" if f"to the {side}" in request.prompt else "first"}
    passing_answers = dict.fromkeys(("same_setting", "clear_motion", "subjects_intact"), "yes")
    return passing_answers | {
        "summary": f"The figure moves to the {side}.",
        "category": "Locomotion / Distance",
    }


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    directory = tmp_path_factory.mktemp("clips")
    (directory / "trip").mkdir()
    for name, shot in SHOTS.items():
        shot.write_clip(directory / name)
    SyntheticShot(4, pan=lambda time: (0.05 * time, 0)).write_clip(directory / "<b>pan.mp4")
    shutil.copy(directory / "east.mp4", directory / "trip/copy.mp4")
    (directory / "a empty.mp4").touch()
    (directory / "broken.mp4").write_bytes((directory / "east.mp4").read_bytes()[:3000])
    return directory


def build_mine_arguments(clips, output_directory):
    return (
        "mine",
        clips,
        "--workers",
        1,
        "--shard-size",
        60,
        "--test-fraction",
        0.5,
        "--out",
        output_directory,
    )


@pytest.fixture(scope="module")
def candidates(datagen, clips, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("candidates") / "run"
    stderr = datagen(
        *build_mine_arguments(clips, output_directory), "--candidates-only", "--license", "cc by 4.0"
    ).stderr
    assert "Leaving out 1 file" in stderr and "1 empty_video" in stderr and "datagen filter" in stderr
    return output_directory


@pytest.fixture(scope="module")
def triplets(datagen, clips, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("triplets") / "run"
    with start_mock_vlm() as server:
        server.reply = answer_from_markers
        datagen(
            *build_mine_arguments(clips, output_directory),
            "--vlm",
            "mock",
            "--vlm-url",
            server.url,
            "--license",
            "CC-BY-4.0",
        )
    assert len(server.requests) == 4 * len(SHOTS)
    return output_directory


def test_row_contains_frames_timestamps_instruction_and_all_check_results(triplets):
    rows = read_rows(triplets)
    assert {row["video"] for row in rows} == set(SHOTS)
    for row in rows:
        shot = SHOTS[row["video"]]
        for side in "source", "target":
            assert (
                np.abs(
                    decode_image_cell(row[f"{side}_image"]).astype(int)
                    - shot.render_frame(row[f"{side}_time"])
                ).mean()
                < 4
            )
        displacement = shot.position(row["target_time"])[0] - shot.position(row["source_time"])[0]
        assert row["instruction"] == f"Move the figure to the {'right' if displacement > 0 else 'left'}."
        assert row["motion_category"] == "Locomotion / Distance" and "moves" in row["motion_summary"]
        assert row["motion_size"] == pytest.approx(abs(displacement) * 320 / np.hypot(320, 180), rel=0.2)
        red, _, blue = decode_image_cell(row["flow"]).mean(axis=(0, 1))
        assert (red > blue) == (displacement > 0)
        assert [result["check"] for result in row["checks"]] == [check.name for check in MotionTask.checks]
        assert (row["license"], row["source_camera"], row["target_mask"]) == ("CC-BY-4.0", None, None)


def test_invalid_files_and_windows_are_rejected_and_reported(triplets):
    rejects = {row["label"]: row for row in read_rejects(triplets)}
    assert {label: row["reason"] for label, row in rejects.items()} == {
        "<b>pan.mp4": "camera_moved",
        "a empty.mp4": "empty_video",
        "broken.mp4": "unreadable_video",
    }
    assert decode_image_cell(rejects["<b>pan.mp4"]["thumbnail"]).shape == (108, 384, 3)
    page = (triplets / "report/index.html").read_text(encoding="utf-8")
    assert "broken.mp4" in page and "Move the figure to the left." in page and "<b>pan" not in page


def test_run_loads_with_datasets_and_is_split_by_video(triplets, tmp_path):
    splits = datasets.load_dataset(str(triplets), "motion", cache_dir=str(tmp_path))
    assert sum(map(len, splits.values())) == len(SHOTS)
    for name, split in splits.items():
        assert all(
            assign_split(row["origin"], 0.5) == name and row["flow"].size == (160, 90) for row in split
        )


def test_filtering_candidates_with_a_vlm_equals_mining_with_it(datagen, candidates, triplets, tmp_path):
    rows = read_rows(candidates)
    assert len(rows) == len(SHOTS)
    assert {(row["instruction"], row["instruction_human"], row["motion_category"]) for row in rows} == {
        (None, None, None)
    }
    with start_mock_vlm() as server:
        server.reply = answer_from_markers
        datagen(
            "filter", candidates, "--vlm", "mock", "--vlm-url", server.url, "--out", tmp_path / "filtered"
        )
    assert read_rows(tmp_path / "filtered") == read_rows(triplets)


def test_stricter_limit_needs_no_vlm_requests(triplets, tmp_path):
    sizes = sorted(row["motion_size"] for row in read_rows(triplets))
    FilterCommand(
        triplets, None, {"limits": (f"motion_size={sizes[1]}",), "out": str(tmp_path / "b")}
    ).execute(print)
    assert sorted(row["motion_size"] for row in read_rows(tmp_path / "b")) == sizes[1:]
    assert all(row["instruction"] for row in read_rows(tmp_path / "b"))
    [reject] = [row for row in read_rejects(tmp_path / "b") if row["reason"] == "motion_too_small"]
    assert " s: motion_size was" in reject["detail"] and reject["pose"] is None
    assert decode_image_cell(reject["thumbnail"]).shape == (108, 384, 3)


def test_rerun_is_idempotent_and_a_changed_window_is_rejected(clips, candidates):
    before, messages = snapshot_directory(candidates / "data"), []
    settings = {"videos": (str(clips),), "shard_size": 60, "test_fraction": 0.5, "out": str(candidates)}
    settings |= {"candidates_only": True, "license": "cc by 4.0"}
    assert MineCommand(load_mine_config(None, settings)).execute(messages.append) == []
    assert (
        not any("Running" in line for line in messages) and snapshot_directory(candidates / "data") == before
    )
    [shortfall] = MineCommand(load_mine_config(None, settings | {"pairs": 9})).execute(messages.append)
    assert shortfall == "The videos yielded only 3 of 9 requested pairs."
    with pytest.raises(UsageError, match="window was 3"):
        MineCommand(load_mine_config(None, settings | {"window": 2}))


def test_shard_is_regenerated_with_a_new_seed(datagen, candidates, tmp_path):
    run = shutil.copytree(candidates, tmp_path / "run")
    rows = read_rows(run)
    datagen("regenerate", run, "--shard", 1, "--seed", 7, "--workers", 1)
    regenerated_rows = read_rows(run)
    assert {row["video"] for row in regenerated_rows} == set(SHOTS) and regenerated_rows != rows
    datagen("verify", run)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({}, "requires a VLM"),
        ({"vlm": "mock", "candidates_only": True}, "mutually exclusive"),
        ({"candidates_only": True, "videos": ()}, "VIDEO_OR_DIR is required"),
        ({"candidates_only": True, "window": 60}, "--window: it should be less than or equal to 10"),
        ({"candidates_only": True, "frames": "last"}, "'best' or 'ends'"),
        ({"candidates_only": True, "limits": ("brightness=1",)}, "brightness is not a check"),
        ({"checks": "sam3"}, "only vlm"),
        ({"candidates_only": True, "yolo": "yolo26n.pt"}, "only vlm"),
        ({"candidates_only": True, "videos": ("",)}, "^VIDEO_OR_DIR was given an empty name"),
        ({"candidates_only": True, "limits": ("vlm_order=0",)}, "vlm_order does nothing"),
        ({"candidates_only": True, "vlm_retries": 2}, "vlm_retries does nothing"),
        ({"candidates_only": True, "fps": 0}, "--fps: it should be greater"),
    ],
)
def test_invalid_options_raise_usage_error(overrides, message):
    with pytest.raises(UsageError, match=message):
        load_mine_config(None, {"videos": ("clips",)} | overrides)
