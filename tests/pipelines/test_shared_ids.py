"""Exporting and scoring stored runs that hold different pairs under one id, and damaged shards."""

import shutil
from unittest.mock import patch

import pytest

from engine.errors import DatagenError, UsageError
from engine.export import integrity
from engine.export.formats import FORMATS
from pipelines.runs.export import ExportSettings, export_runs
from pipelines.runs.score import ScoreRequest, score_predictions
from tests.support.runs import extract_stored_run
from tests.support.written_runs import build_noise_cell, build_pair_row, read_json_lines, write_run


def build_rows(variant):
    """Row 0 is the same in every variant."""
    return [
        build_pair_row("move", index, target_mask=build_noise_cell("mask", "png"))
        | ({"target_image": build_noise_cell(f"{variant} {index}", "png")} if index else {})
        for index in range(4)
    ]


@pytest.fixture
def runs(tmp_path):
    return [write_run(tmp_path / variant, build_rows(variant), 0) for variant in "ab"]


def score_run(run, predictions):
    return score_predictions(ScoreRequest(run, predictions, run.parent / "scores"), lambda message: None)


@pytest.mark.parametrize("format_name", FORMATS)
def test_qualified_ids_are_independent_of_run_order(runs, tmp_path, format_name):
    settings, exported_ids = ExportSettings(format_name, split="all"), []
    for name, ordered_runs in (("forward", runs), ("backward", [*runs[::-1], runs[0]])):
        exported = export_runs(ordered_runs, tmp_path / name, settings)
        assert exported.counts == {"move": {"train": 7}} and "Renamed 6 pairs" in exported.notices[1]
        exported_ids.append({line["id"] for line in read_json_lines(tmp_path / name / "pairs.jsonl")})
    assert exported_ids[0] == exported_ids[1] and len(exported_ids[0]) == 7


@pytest.mark.parametrize(
    ("task", "changes"),
    [
        ("move", {"source_image": build_noise_cell("other", "png")}),
        ("motion", {"instruction": "Wave."}),
        ("compose", {"reference_images": build_pair_row("compose", 0)["reference_images"][::-1]}),
    ],
)
def test_pairs_with_different_inputs_are_both_kept_in_one_split(tmp_path, task, changes):
    train_run = write_run(tmp_path / "a", [build_pair_row(task, 0)], 0)
    test_run = write_run(tmp_path / "b", [build_pair_row(task, 0, **changes)], 1)
    exported = export_runs([train_run, test_run], tmp_path / "out", ExportSettings("folders"))
    assert exported.counts == {task: {"test": 2}}


def test_sample_counts_pairs_with_shared_id_separately(runs, tmp_path):
    assert (
        export_runs(runs, tmp_path / "out", ExportSettings("folders", sample=4)).counts["move"]["train"] == 4
    )


def test_each_run_is_scored_only_on_matching_predictions(runs, tmp_path):
    export_runs(runs, tmp_path / "out", ExportSettings("folders"))
    predictions = shutil.copytree(tmp_path / "out/train/target", tmp_path / "predictions")
    for run in runs:
        assert [
            case_scores.values["Edited pixels right"].score
            for case_scores in score_run(run, predictions).case_scores
        ] == [1] * 4
    row = build_rows("b")[1]
    [path] = (path for path in predictions.iterdir() if path.read_bytes() == row["target_image"]["bytes"])
    path.unlink()
    assert [
        (case_scores.id, case_scores.problem) for case_scores in score_run(runs[1], predictions).failures
    ] == [(row["id"], "missing")]


def test_predictions_for_another_runs_export_are_rejected(runs, tmp_path):
    export_runs(runs[:1], tmp_path / "out", ExportSettings("folders"))
    copy = shutil.copytree(tmp_path / "out/train/target", tmp_path / "predictions")
    shutil.copy(tmp_path / "out/pairs.jsonl", copy)
    for predictions in (tmp_path / "out/train/target", copy):
        assert not score_run(runs[0], predictions).failures
        with pytest.raises(UsageError, match="different pair with the same id"):
            score_run(runs[1], predictions)


@pytest.mark.parametrize("version", ["1", "2"])
def test_duplicate_stored_run_is_exported_once(tmp_path, version):
    run = extract_stored_run(version, tmp_path / "run")
    once = export_runs([run], tmp_path / "once", ExportSettings("webdataset"))
    assert export_runs([run, run], tmp_path / "twice", ExportSettings("webdataset")).counts == once.counts


def test_export_hashes_each_file_once_and_detects_corruption(tmp_path):
    run = write_run(tmp_path / "run", [build_pair_row("move", index) for index in range(48)], shard_size=8)
    paths = sorted(run.glob("data/move/*.parquet"))
    assert len(paths) > integrity.LOOKAHEAD_FILE_COUNT and paths[0].name.startswith("test")
    with patch.object(integrity, "compute_checksum", wraps=integrity.compute_checksum) as checksum:
        export_runs([run, run], tmp_path / "intact", ExportSettings("webdataset"))
    assert sorted(call.args[0] for call in checksum.call_args_list) == paths
    for path in paths:
        intact = path.read_bytes()
        path.write_bytes(intact.replace(b"JFIF", b"JFIX", 1))
        with pytest.raises(DatagenError, match=path.name):
            export_runs([run], tmp_path / "out", ExportSettings("webdataset"))
        path.write_bytes(intact)


def test_bit_flip_in_shard_fails_export_and_score(runs, tmp_path):
    export_runs(runs[:1], tmp_path / "intact", ExportSettings("folders"))
    [path] = runs[0].glob("data/move/*.parquet")
    intact = path.read_bytes()
    for offset in range(0, len(intact), len(intact) // 40):
        path.write_bytes(intact[:offset] + bytes([intact[offset] ^ 0x80]) + intact[offset + 1 :])
        with pytest.raises(DatagenError, match=path.name):
            export_runs(runs[:1], tmp_path / "out", ExportSettings("folders"))
        with pytest.raises(DatagenError, match=path.name):
            score_run(runs[0], tmp_path / "intact/train/target")
    assert not (tmp_path / "out").exists()
