"""Verifies the labels of rendered camera runs against their pixels and stored matrices."""

import json
import os
import re

import numpy as np
import pytest

from tests.support.marked_room import MARKERS, compute_centroid, compute_color_weights, write_marked_room
from tests.support.runs import (
    compute_camera_position,
    decode_image_cell,
    project_to_pixels,
    read_rejects,
    read_rows,
)

pytestmark = pytest.mark.slow

CONFIG = """
scenes = "room.blend"
pairs = 40
size = "192x144"
image-format = "png"
quality = "high"  # the command line wins
test_fraction = 0

[camera]
pitch_range = [22, 56]

[limits]
detail = 0
"""


@pytest.fixture(scope="module")
def directory(tmp_path_factory, blender_session):
    import bpy

    directory = tmp_path_factory.mktemp("camera")
    blender_session.clear_scene()
    write_marked_room(bpy, directory / "room.blend")
    (directory / "run.toml").write_text(CONFIG)
    return directory


@pytest.fixture(scope="module")
def result(directory, datagen):
    # The working directory shadows the `engine` package, and TMPDIR exceeds the socket path limit.
    (directory / "engine.py").write_text("raise SystemExit('the wrong engine')")
    temporary_directory = directory / ("long" * 25)
    temporary_directory.mkdir()
    environment = os.environ | {"TMPDIR": str(temporary_directory)}
    return datagen(
        "render",
        "--config",
        "run.toml",
        "--quality",
        "standard",
        "--workers",
        64,
        cwd=directory,
        env=environment,
    )


@pytest.fixture(scope="module")
def run(directory, result):
    return directory / "runs/room-seed0"


@pytest.fixture(scope="module")
def rows(run):
    return read_rows(run)


def locate_markers(image):
    return np.array(
        [compute_centroid(compute_color_weights(decode_image_cell(image), name)) for name in MARKERS]
    )


def parse_camera_move(row):
    yaw, pitch, zoom = re.search(
        r"Yaw (\S+)°, Pitch (\S+)°\.\n- Camera zoom: (\w+)", row["instruction"]
    ).groups()
    return float(yaw), float(pitch), zoom


def compute_angle_difference(first, second):
    return abs((first - second + 180) % 360 - 180)


def test_command_prints_only_summary_and_progress(result, run):
    assert result.stdout.splitlines() == [
        "Made 40 camera pairs.",
        f"Data:   {run}",
        f"Report: {run}/report/index.html",
    ]
    assert "not the 64 asked for" in result.stderr
    assert all(re.match(r"Running|Rendered|\d+ of 40 pairs", line) for line in result.stderr.splitlines())
    assert "Read blend" in (run / "datagen.log").read_text()
    assert json.loads((run / "run.json").read_text())["config"]["quality"] == "standard"


def test_markers_project_within_half_a_pixel(rows):
    for row in rows:
        for side in ("source", "target"):
            expected, _ = project_to_pixels(row[f"{side}_camera"], list(MARKERS.values()))
            assert np.linalg.norm(locate_markers(row[f"{side}_image"]) - expected, axis=1).max() < 0.5
            assert project_to_pixels(row[f"{side}_camera"], [row["focus_point"]])[0][0] == pytest.approx(
                [96, 72]
            )


def test_camera_matrices_match_instruction(rows):
    for row in rows:
        offsets = [
            compute_camera_position(row[side]) - row["focus_point"]
            for side in ("source_camera", "target_camera")
        ]
        yaws = [np.degrees(np.arctan2(x, -y)) for x, y, _ in offsets]
        pitches = [np.degrees(np.arctan2(z, np.hypot(x, y))) for x, y, z in offsets]
        distance_delta = np.linalg.norm(offsets[1]) - np.linalg.norm(offsets[0])
        yaw, pitch, zoom = parse_camera_move(row)
        assert compute_angle_difference(yaws[1] - yaws[0], yaw) < 1e-4
        assert pitches[1] - pitches[0] == pytest.approx(pitch, abs=1e-4)
        assert zoom == {-1: "in", 0: "unchanged", 1: "out"}[np.sign(round(distance_delta, 6))]
        assert (row["delta_yaw"], row["delta_pitch"], row["delta_distance"]) == pytest.approx(
            (yaw, pitch, distance_delta)
        )
        assert row["source_camera"]["intrinsics"] == row["target_camera"]["intrinsics"]


def measure_marker_ring(image):
    """Returns the camera azimuth, and the marker ring's aspect ratio and width, from pixels only."""
    east, north, west, south = locate_markers(image)
    across, along = east - west, north - south
    # When the camera moves right, far points shift right relative to near points.
    azimuth = np.degrees(np.arctan2(along[0], across[0]))
    width = np.hypot(across[0], along[0])
    return azimuth, np.hypot(across[1], along[1]) / width, width


def test_markers_confirm_signs_of_yaw_pitch_and_zoom(rows):
    seen = set()
    for row in rows:
        (azimuth, aspect_ratio, width), after = (
            measure_marker_ring(row["source_image"]),
            measure_marker_ring(row["target_image"]),
        )
        yaw, pitch, zoom = parse_camera_move(row)
        assert compute_angle_difference(after[0] - azimuth, yaw) < 5
        if pitch:
            assert (after[1] > aspect_ratio) == (pitch > 0), "a higher pitch must increase the aspect ratio"
        if zoom != "unchanged":
            assert after[2] / width == pytest.approx(1.4 if zoom == "in" else 1 / 1.4, rel=0.1)
        seen |= {("yaw", np.sign(yaw)), ("pitch", np.sign(pitch)), zoom}
    assert len(seen) == 9


def test_masks_and_boxes_cover_the_table(rows):
    angles = np.linspace(0, 2 * np.pi, 200)
    rim = [(0.45 * np.cos(angle), 0.45 * np.sin(angle), z) for angle in angles for z in (0, 0.5)]
    for row in rows:
        mask = decode_image_cell(row["target_mask"]) > 0
        ys, xs = np.nonzero(mask)
        assert row["target_box"] == [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]
        outline, _ = project_to_pixels(row["target_camera"], rim)
        x0, _, x1, y1 = row["target_box"]
        assert (x0, x1, y1) == pytest.approx((outline[:, 0].min(), *outline.max(axis=0)), abs=1)
        assert all(mask[int(y), int(x)] for x, y in locate_markers(row["target_image"]))


def test_rejects_include_scores_and_pose(run):
    rejects = read_rejects(run)
    assert rejects
    assert all(reject["figures"] and reject["pose"]["yaw"] is not None for reject in rejects)
