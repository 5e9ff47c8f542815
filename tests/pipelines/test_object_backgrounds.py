"""HDRIs, photographs and generated backgrounds."""

import cv2
import numpy as np
import pytest
from PIL import Image

from engine.dataset.rows import iter_rejects
from engine.errors import AssetError
from pipelines.tasks.shared import object_task
from tests.support.marked_objects import write_cylinder, write_glass_block, write_marked_block
from tests.support.room_photographs import make_room_photograph
from tests.support.runs import decode_image_cell, read_rows
from tests.support.single_jobs import run_object_job

IMAGE_SIZE = 96


def write_hdri(path, radiance):
    cv2.imwrite(str(path), np.ascontiguousarray(radiance[..., ::-1], np.float32))
    return path


def write_photograph(path, image):
    Image.fromarray(np.asarray(image, np.uint8)).save(path)
    return path


def compute_distance_transform(mask):
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_C, 3)


@pytest.fixture
def alone(monkeypatch):
    monkeypatch.setattr(object_task, "COMPANION_PROBABILITY", 0)


@pytest.mark.slow
@pytest.mark.parametrize("companion_probability", [0, 1])
def test_photograph_is_unchanged_outside_objects_and_shadows(
    blender, tmp_path, monkeypatch, companion_probability
):
    monkeypatch.setattr(object_task, "COMPANION_PROBABILITY", companion_probability)
    photograph = np.random.default_rng(0).integers(90, 200, (IMAGE_SIZE, IMAGE_SIZE, 3))
    background = write_photograph(tmp_path / "grain.png", photograph)
    record, rows = run_object_job(
        "move", write_cylinder(blender, tmp_path / "barrel.blend"), background, passes="depth"
    )
    assert rows and bool(record.views[0].details["companions"]) == companion_probability
    for row in rows:
        assert row["instruction"].startswith("Move the barrel in the foreground into")
        image, object_mask = (
            decode_image_cell(row["target_image"]).astype(int),
            decode_image_cell(row["target_depth"]) > 0,
        )
        companion_mask = object_mask & (
            compute_distance_transform(decode_image_cell(row["target_mask"]) > 0) > 1
        )
        assert companion_mask.any() == companion_probability, "only objects have a known depth"
        distance = compute_distance_transform(object_mask)
        assert (distance > 35).mean() > 0.1
        assert (image == photograph)[distance > 35].all()
        shadow = ((photograph - image).mean(axis=-1) > 10) & (distance > 1)
        assert shadow.sum() > 5
        assert np.corrcoef(image[shadow].ravel(), photograph[shadow].ravel())[0, 1] > 0.7


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["photograph", "hdri"])
# An emission above 1 is not converted to a lit material, whose shading would darken the outline.
@pytest.mark.parametrize("glow", [0.001, 1.01])
def test_an_outline_lies_between_the_object_and_its_background(blender, tmp_path, alone, kind, glow):
    background = (
        write_hdri(tmp_path / "grey.hdr", np.full((32, 64, 3), 0.3))
        if kind == "hdri"
        else write_photograph(tmp_path / "grey.png", np.full((IMAGE_SIZE, IMAGE_SIZE, 3), 130))
    )
    _, rows = run_object_job(
        "move", write_cylinder(blender, tmp_path / "barrel.blend", glow, (1, 1, 1)), background
    )
    assert rows
    for row in rows:
        gray, mask = (
            decode_image_cell(row["target_image"]).mean(axis=-1),
            decode_image_cell(row["target_mask"]) > 0,
        )
        top, bottom = row["target_box"][1::2]
        upper = np.indices(mask.shape)[0] < (top + bottom) / 2
        outline = upper & (
            np.maximum(compute_distance_transform(mask), compute_distance_transform(~mask)) == 1
        )
        both_sides = gray[
            upper & np.isin(compute_distance_transform(mask), [2, 3])
            | (compute_distance_transform(~mask) > 2)
        ]
        assert np.ptp(both_sides) > 40
        assert both_sides.min() - 8 < gray[outline].min() and gray[outline].max() < both_sides.max() + 8


@pytest.mark.slow
def test_glass_shows_the_photograph_behind_it(blender, tmp_path, alone):
    stripes = np.where((np.arange(IMAGE_SIZE) // 6 % 2)[:, None], (190, 70, 60), (60, 90, 190))
    photograph = np.tile(stripes, (IMAGE_SIZE, 1, 1))
    photograph[-IMAGE_SIZE // 6 :] = 125, 80, 125  # a floor in front of the striped wall
    background = write_photograph(tmp_path / "stripes.png", photograph)
    record, _ = run_object_job("move", write_glass_block(blender, tmp_path / "aquarium.blend"), background)
    assert record.views
    for view in record.views:
        image, mask = (
            decode_image_cell({"bytes": view.image}).astype(int),
            decode_image_cell({"bytes": view.mask}) > 0,
        )
        redness = [(array[..., 0] - array[..., 2])[mask] for array in (image, photograph)]
        assert np.corrcoef(*redness)[0, 1] > 0.65


@pytest.mark.slow
@pytest.mark.parametrize("task", ["move", "rotate"])
def test_an_object_stands_on_the_floor_of_a_photograph(blender, tmp_path, task):
    photograph, floor = make_room_photograph((IMAGE_SIZE, IMAGE_SIZE))
    background = write_photograph(tmp_path / "room.png", photograph)
    record, rows = run_object_job(
        task, write_marked_block(blender, tmp_path / "robot.blend"), background, front="+X"
    )
    assert rows
    for view in record.views:
        x, y = np.array(view.details["box_3d"])[::2].mean(axis=0).astype(int)
        assert floor[y, x]


def test_a_photograph_without_ground_is_rejected(blender, tmp_path):
    fence = np.tile(
        np.where((np.arange(IMAGE_SIZE) // 8 % 2)[:, None], (200,) * 3, (60,) * 3), (IMAGE_SIZE, 1, 1)
    )
    with pytest.raises(AssetError, match=r"fence\.png shows no open ground"):
        run_object_job("move", "builtin", write_photograph(tmp_path / "fence.png", fence))


@pytest.mark.slow
def test_a_tan_dog_in_tan_ruins_is_rejected(blender, shared_data, alone):
    dog, ruins = shared_data / "objects/sh3d_sitting_dog.glb", shared_data / "backgrounds/ruins.jpg"
    record, rows = run_object_job("rotate", dog, ruins, size="160", front="+Z", seed=2)
    assert record.views and not rows
    assert "object_blends_in" in {reject.reason for reject in iter_rejects(record)}


def test_hdri_lights_object_and_places_it_on_open_ground(blender, tmp_path, alone):
    radiance = np.full((64, 128, 3), (0.3, 0.3, 1.5))
    radiance[32:] = 0.1, 0.4, 0.1
    radiance[32:47, 50:] = radiance[32:44] = 0.6, 0.05, 0.05  # walls, too near for an object of true size
    white = write_cylinder(blender, tmp_path / "barrel.blend", color=(0.8, 0.8, 0.8))
    _, rows = run_object_job("move", white, write_hdri(tmp_path / "yard.hdr", radiance))
    assert rows
    for row in rows:
        image, mask = (
            decode_image_cell(row["target_image"]).astype(int),
            decode_image_cell(row["target_mask"]) > 0,
        )
        assert image[mask].mean(axis=0).argmax() == 2
        in_front = image[row["target_box"][3] + 1 :]
        assert (in_front[..., 1] > in_front[..., 0]).mean() > 0.98


def test_dark_ground_does_not_overexpose_object(blender, tmp_path, alone):
    radiance = np.full((32, 64, 3), 0.02)
    radiance[:10] = 2  # out of view
    gray = write_cylinder(blender, tmp_path / "barrel.blend", color=(0.2, 0.2, 0.2))
    record, _ = run_object_job("move", gray, write_hdri(tmp_path / "stage.hdr", radiance))
    view = record.views[0]
    assert (
        50
        < np.median(decode_image_cell({"bytes": view.image})[decode_image_cell({"bytes": view.mask}) > 0])
        < 150
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("absent.jpg", "does not exist"),
        ("notes.txt", "notes.txt is neither a background"),
        ("broken.jpg", "broken.jpg is not a readable picture"),
        ("broken.hdr", "broken.hdr is not a Radiance or OpenEXR file"),
    ],
)
def test_a_bad_background_is_refused_before_anything_is_written(datagen, tmp_path, name, error):
    if name != "absent.jpg":
        (tmp_path / name).write_text("words")
    result = datagen("render", "--objects", "builtin", "--backgrounds", name, cwd=tmp_path, status=2)
    assert "--backgrounds" in result.stderr and error in result.stderr
    assert not (tmp_path / "runs").exists()


def test_invalid_background_in_directory_fails_its_jobs(blender, tmp_path):
    write_hdri(tmp_path / "square.hdr", np.ones((16, 16, 3)))
    with pytest.raises(AssetError, match=r"square\.hdr is not a readable 2:1 panorama"):
        run_object_job("move", "builtin", tmp_path)


@pytest.mark.slow
def test_diffusers_model_generates_background(blender, datagen, tmp_path):
    pytest.importorskip("diffusers")
    from engine.models.background_generator import build_background_prompt
    from tests.support.tiny_diffusion_models import write_tiny_diffusion_model

    model = write_tiny_diffusion_model(tmp_path / "painter")
    datagen(
        *(
            "render",
            "--objects",
            write_cylinder(blender, tmp_path / "barrel.blend"),
            "--out",
            tmp_path / "run",
        ),
        *("--backgrounds", f"diffusers:{model}", "--pairs", 12, "--workers", 1, "--size", "80x64"),
        *("--quality", "draft", "--image-format", "png"),
    )
    first, *_, last = read_rows(tmp_path / "run")
    assert "barrel" in build_background_prompt("barrel", "garden", on_table=False)
    assert "generated" in first["license"]
    top_strips = [
        decode_image_cell(row[image])[:8]
        for row in (first, last)
        for image in ("clean_source_image", "target_image")
    ]
    assert top_strips[0].std(axis=(0, 1)).min() > 5, "an untrained model generates noise"
    assert (top_strips[0] == top_strips[1]).all() and (top_strips[0] != top_strips[2]).mean() > 0.8


def test_unusable_generator_model_raises_descriptive_error(tmp_path):
    pytest.importorskip("diffusers")
    from engine.errors import DatagenError
    from engine.models.background_generator import BackgroundGenerator
    from engine.models.sampling import SamplingSettings
    from tests.support.tiny_diffusion_models import write_promptless_model

    with pytest.raises(DatagenError, match=r"model_index\.json"):
        BackgroundGenerator(str(tmp_path), SamplingSettings())
    with pytest.raises(DatagenError, match="takes no prompt"):
        BackgroundGenerator(str(write_promptless_model(tmp_path / "model")), SamplingSettings())
