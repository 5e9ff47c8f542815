"""Verifies the labels of rendered move and rotate pairs against their pixels and passes."""

import re

import cv2
import numpy as np
import pytest

from tests.support.marked_objects import BLOCK_HEIGHT, segment_faces, write_marked_block
from tests.support.marked_room import compute_centroid
from tests.support.passes import compute_world_normals, compute_world_points
from tests.support.runs import decode_image_cell, read_rows

pytestmark = pytest.mark.slow

WIDTH, HEIGHT = 160, 112
OPTIONS = (
    *("--front", "+X", "--backgrounds", "studio", "--passes", "depth,normal", "--pairs", 32, "--seed", 3),
    *("--size", f"{WIDTH}x{HEIGHT}", "--quality", "draft", "--image-format", "png", "--test-fraction", 0),
)
# Per view: the visible faces from left to right, and the sign of the nose's x offset.
EXPECTED_FACES = {
    "right side": (["right"], 1),
    "front right side": (["right", "front"], 1),
    "front": (["front"], 0),
    "front left side": (["front", "left"], -1),
    "left side": (["left"], -1),
    "rear left side": (["left", "rear"], None),
    "rear": (["rear"], None),
    "rear right side": (["rear", "right"], None),
}
PAIR_SIDES = ("source", "target")


@pytest.fixture(scope="module")
def block(tmp_path_factory, blender_session):
    import bpy

    blender_session.clear_scene()
    return write_marked_block(bpy, tmp_path_factory.mktemp("objects") / "robot.blend")


@pytest.fixture(scope="module")
def run(block, datagen):
    result = datagen("render", "--objects", block, *OPTIONS, "--workers", 2, "--out", block.parent / "two")
    assert "Made 16 move pairs and 16 rotate pairs." in result.stdout
    return block.parent / "two"


@pytest.fixture(scope="module")
def moves(run):
    return read_rows(run, "move")


@pytest.fixture(scope="module")
def rotations(run):
    return read_rows(run, "rotate")


def decode_mask(row, side):
    return decode_image_cell(row[f"{side}_mask"]) > 0


def decode_clean_image(row, side):
    return decode_image_cell((side == "source" and row["clean_source_image"]) or row[f"{side}_image"])


def compute_bounding_box(mask):
    ys, xs = np.nonzero(mask)
    return [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]


def find_visible_faces(row, side):
    """Returns the masks of the faces that cover more than 4% of the block's mask."""
    mask = decode_mask(row, side)
    sides = segment_faces(decode_clean_image(row, side), mask)
    return {
        name: face_mask
        for name, face_mask in sides.items()
        if name != "nose" and face_mask.sum() > 0.04 * mask.sum()
    }


def measure_height(row, side):
    return compute_world_points(row, side)[decode_mask(row, side), 2].max()


def test_view_names_match_pixels_including_off_center(rotations):
    off_center_views = set()
    for row in rotations:
        view_name = re.fullmatch(r"Rotate the robot to show the (.+) view\.", row["instruction"]).group(1)
        assert view_name == row["target_view"] != row["source_view"]
        for side in PAIR_SIDES:
            expected, nose_side = EXPECTED_FACES[row[f"{side}_view"]]
            faces, mask = find_visible_faces(row, side), decode_mask(row, side)
            assert sorted(faces, key=lambda name: compute_centroid(faces[name])[0]) == expected
            nose = segment_faces(decode_clean_image(row, side), mask)["nose"]
            if len(faces) == 2:
                first, second = (
                    (face_mask | (nose & (name == "front"))).sum() for name, face_mask in faces.items()
                )
                assert first / second == pytest.approx(1, abs=0.25), "a diagonal shows two sides alike"
            if nose_side is not None:
                offset = (compute_centroid(nose)[0] - compute_centroid(mask)[0]) / np.ptp(np.nonzero(mask)[1])
                assert np.sign(offset) * (abs(offset) > 0.12) == nose_side
            focal = row[f"{side}_camera"]["intrinsics"][0]
            if abs(np.degrees(np.arctan((compute_centroid(mask)[0] - WIDTH / 2) / focal))) > 10:
                off_center_views.add(row[f"{side}_view"])
    assert off_center_views == set(EXPECTED_FACES)


def test_rotation_preserves_position_and_size(rotations):
    for row in rotations:
        assert row["scale_ratio"] == 1
        assert row["source_camera"] == row["target_camera"]
        assert measure_height(row, "source") == pytest.approx(measure_height(row, "target"), rel=0.02)
        base_centers = [np.mean(row[f"{side}_box_3d"][::2], axis=0) for side in PAIR_SIDES]
        assert base_centers[0] == pytest.approx(base_centers[1], abs=1)


def test_the_red_box_is_the_target_s_tight_box_and_the_clean_source_is_kept(moves):
    for row in moves:
        assert row["instruction"] == "Move the robot into the red box and finally remove the red box."
        marked = decode_image_cell(row["source_image"])
        drawn = (marked != decode_clean_image(row, "source")).any(axis=-1)
        assert (marked[drawn] == (255, 0, 0)).all()
        x0, y0, x1, y1 = compute_bounding_box(drawn)
        assert [x0, y0, x1, y1] == compute_bounding_box(decode_mask(row, "target")) == row["target_box"]
        assert drawn[[y0, y1 - 1], x0:x1].all() and drawn[y0:y1, [x0, x1 - 1]].all()
        assert not drawn[y0 + 3 : y1 - 3, x0 + 3 : x1 - 3].any()
        for side in PAIR_SIDES:
            assert not (decode_clean_image(row, side) == (255, 0, 0)).all(axis=-1).any()


def test_masks_contain_block_colors_and_3d_boxes_contain_masks(moves, rotations):
    for row in moves + rotations:
        for side in PAIR_SIDES:
            mask = decode_mask(row, side)
            core = cv2.erode(mask.astype(np.uint8), np.ones((3, 3))) > 0
            is_colored = np.any(list(segment_faces(decode_clean_image(row, side), mask).values()), axis=0)
            is_top = compute_world_normals(row, side)[..., 2] > 0.9
            assert (is_colored | is_top)[core].mean() > 0.85
            assert row[f"{side}_box"] == compute_bounding_box(mask)
            outline = cv2.convexHull(np.array(row[f"{side}_box_3d"], np.float32))
            centers = np.argwhere(mask)[:, ::-1] + 0.5
            assert min(cv2.pointPolygonTest(outline, tuple(center), True) for center in centers) > -0.05
            assert mask.sum() > 0.7 * cv2.contourArea(outline)


def test_moving_keeps_the_orientation_in_the_world(moves):
    for row in moves:
        before, after = (find_visible_faces(row, side) for side in PAIR_SIDES)
        face = max(before.keys() & after.keys(), key=lambda name: min(before[name].sum(), after[name].sum()))
        face_normals = [
            np.median(compute_world_normals(row, side)[faces[face]], axis=0)
            for side, faces in zip(PAIR_SIDES, (before, after), strict=True)
        ]
        assert face_normals[0] == pytest.approx(face_normals[1], abs=0.01)
        assert (decode_mask(row, "source") & decode_mask(row, "target")).sum() < 0.4 * decode_mask(
            row, "source"
        ).sum()


def test_half_of_the_moves_change_world_scale(moves):
    for row in moves:
        assert measure_height(row, "target") / measure_height(row, "source") == pytest.approx(
            row["scale_ratio"], rel=0.04
        )
        assert 0.7 < measure_height(row, "target") / BLOCK_HEIGHT < 1.25
    ratios = np.array([row["scale_ratio"] for row in moves])
    assert [(ratios == 1).sum(), (ratios > 1.1).sum(), (ratios < 0.9).sum()] == [8, 4, 4]


def test_depth_and_normals_are_raw_and_the_block_stands_on_the_ground(moves):
    for row in moves:
        points, normals, mask = (
            compute_world_points(row, "target"),
            compute_world_normals(row, "target"),
            decode_mask(row, "target"),
        )
        hit = ~np.isnan(points[..., 0])
        assert np.linalg.norm(normals[hit], axis=-1) == pytest.approx(1, abs=0.01)
        assert not decode_image_cell(row["target_normal"])[~hit].any()
        # Filtering would interpolate depth and normals across the outline.
        outline = (cv2.dilate(mask.astype(np.uint8), np.ones((3, 3))) > 0) & ~mask & hit
        assert np.mean(np.abs(points[outline, 2]) < 1e-3) > 0.7, "all but a companion's pixels"
        assert normals[outline & (np.abs(points[..., 2]) < 1e-4), 2].min() > 0.99
        assert np.isin(np.round(normals[mask, 2] * 20), [0, 20]).all()
        for face in find_visible_faces(row, "target").values():
            face_normal = np.median(normals[face], axis=0)
            flat = face & (normals @ face_normal > 0.99)
            assert np.ptp(np.percentile(points[flat] @ face_normal, [10, 90])) < 0.01
        meters_per_pixel = (
            decode_image_cell(row["target_depth"])[mask].max() / row["target_camera"]["intrinsics"][0]
        )
        assert -1e-3 < points[mask, 2].min() < 1.2 * meters_per_pixel
