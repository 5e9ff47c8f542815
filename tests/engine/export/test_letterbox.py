"""Letterboxing must prevent MotionEdit's trainer from cropping an exported pair."""

import numpy as np
import pytest

from engine.imaging.encoding import decode_image, encode_image
from engine.scoring.datasets.motion_bench import read_split
from engine.scoring.datasets.predictions import PredictionDirectory
from engine.scoring.scorer import Case
from pipelines.runs.export import ExportSettings, export_runs
from tests.support.catalog import CATALOG
from tests.support.written_runs import build_image_cell, build_pair_row, read_json_lines, write_run


def export_pair(directory, source, target):
    row = build_pair_row(
        "motion", 0, source_image=build_image_cell(source), target_image=build_image_cell(target)
    )
    export_runs([write_run(directory / "run", [row], 0)], directory / "out", ExportSettings("motionedit"))
    [line] = read_json_lines(directory / "out/train_metadata.jsonl")
    return [(directory / "out" / name).read_bytes() for name in line["image"]]


def is_cropped_by_trainer(content):
    gray = np.asarray(decode_image(content).convert("L"))
    return gray.shape[0] != gray.shape[1] or min(gray[0].var(), gray[:, 0].var()) <= 5


@pytest.mark.parametrize(
    ("width", "height", "flat_region", "image_format"),
    [
        (96, 96, np.s_[:30], "jpeg"),
        (96, 96, np.s_[:, :30], "png"),
        (160, 90, np.s_[:0], "jpeg"),
        (91, 160, np.s_[:], "webp"),
        (2047, 64, np.s_[:], "jpeg"),
    ],
    ids=["sky", "wall", "landscape", "portrait", "largest with a one-pixel marker"],
)
def test_letterbox_prevents_cropping_and_preserves_alignment(
    tmp_path, width, height, flat_region, image_format
):
    background = np.random.default_rng(0).integers(100, 140, (height, width, 3), np.uint8)
    background[flat_region] = 120
    source, target = background.copy(), background.copy()
    source[40:56, 8:16] = target[40:56, -8:] = 255
    originals = [encode_image(frame, image_format) for frame in (source, target)]
    assert is_cropped_by_trainer(originals[1])
    side = max(width, height)
    top, left = (side - height) // 2, (side - width) // 2
    for content, frame in zip(export_pair(tmp_path, *originals), (source, target), strict=True):
        assert not is_cropped_by_trainer(content)
        is_subject = np.asarray(decode_image(content).convert("L")) > 200
        is_subject[:2, :2] = False
        assert np.array_equal(np.argwhere(is_subject) - (top, left), np.argwhere(frame[..., 0] == 255))


def test_square_pair_without_flat_edge_is_copied_unchanged(tmp_path):
    frames = np.random.default_rng(0).integers(256, size=(2, 64, 64, 3), dtype=np.uint8)
    originals = [encode_image(frame, "jpeg") for frame in frames]
    assert export_pair(tmp_path, *originals) == originals


@pytest.mark.parametrize("shape", [(45, 80), (80, 45)])
def test_scoring_removes_padding_for_exports_and_runs(tmp_path, shape):
    frames = np.random.default_rng(0).integers(256, size=(2, *shape, 3), dtype=np.uint8)
    source, target = (encode_image(frame, "png") for frame in frames)
    letterboxed_target = export_pair(tmp_path, source, target)[1]
    [exported_case] = read_split(tmp_path / "out", CATALOG, "train")
    assert np.array_equal(decode_image(exported_case.source), frames[0])
    for case in (exported_case, Case(exported_case.id, "motion", "origin", "", source)):
        for content in (letterboxed_target, target):
            (tmp_path / f"{case.id}.png").write_bytes(content)
            prediction = PredictionDirectory(tmp_path).read_prediction(case)
            assert np.array_equal(decode_image(prediction.image), frames[1]) and not prediction.was_stretched
