"""Each format, read back as its trainer reads it."""

import json
import os
import subprocess
import tarfile
from pathlib import Path

import datasets
import numpy as np
import pyarrow.parquet as pq
import pytest
import webdataset
from PIL import Image

from engine.errors import UsageError
from engine.export.formats import FORMATS
from engine.export.formats import webdataset as tar_format
from engine.scoring.datasets import motion_bench, spatial_bench
from pipelines.runs.export import ExportSettings, export_runs
from tests.support.catalog import CATALOG
from tests.support.runs import decode_image_cell, snapshot_directory
from tests.support.written_runs import TASKS, build_pair_row, read_json_lines, write_run

IMAGE_FORMATS = {".jpg": "JPEG", ".png": "PNG", ".webp": "WEBP"}
CREDIT = {"license": "CC-BY-4.0 AND CC0-1.0", "attribution": "“Chaise” par Zoé,\n<b>atelier</b>"}
ROWS = {
    row["id"]: row
    for task in TASKS
    for index in range(24)
    for row in [
        build_pair_row(task, index, ("jpeg", "png", "webp")[index % 3], **(CREDIT if index < 5 else {}))
    ]
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("run"), ROWS.values(), shard_size=16)


@pytest.fixture(scope="module")
def exports(run, tmp_path_factory):
    directory = tmp_path_factory.mktemp("exports")
    for name in FORMATS:
        export_runs([run], directory / name, ExportSettings(name, split="all"))
    return directory


@pytest.fixture(scope="module")
def splits(run):
    files = run.glob("data/*/*.parquet")
    split_by_id = {
        id.as_py(): path.name.split("-")[0]
        for path in files
        for id in pq.read_table(path, columns=["id"])["id"]
    }
    assert set(split_by_id.values()) == {"train", "test"}
    return split_by_id


def list_expected_images(id):
    row = ROWS[id]
    return [
        cell["bytes"]
        for cell in [*(row.get("reference_images") or [row["source_image"]]), row["target_image"]]
    ]


def list_task_ids(*tasks):
    return sorted(id for id, row in ROWS.items() if row["task"] in tasks)


@pytest.mark.slow
def test_webdataset_streams_every_task_with_images_in_order(exports, splits):
    seen_ids = []
    for sample in webdataset.WebDataset(
        sorted(map(str, exports.glob("webdataset/*/*.tar"))), shardshuffle=False
    ):
        id, tar = sample["__key__"], Path(sample["__url__"])
        row, record = ROWS[id], json.loads(sample["json"])
        keys = sorted((key for key in sample if key[0].isdigit()), key=lambda key: int(key.split(".")[0]))
        assert [sample[key] for key in keys] == list_expected_images(id)
        human, answer = record["conversations"]
        assert human == {"from": "human", "value": "<image>\n" * (len(keys) - 1) + row["instruction"]}
        assert answer == {"from": "gpt", "value": "<image>"}
        assert record["metadata"]["instruction_human"] == (row["instruction_human"] or row["instruction"])
        for column in ("instruction", "license", "attribution", "answer", "checklist", "delta_yaw"):
            assert record["metadata"].get(column) == row.get(column)
        directory = {"camera": "camera_control", "move": "object_moving", "rotate": "object_rotation"}
        assert (tar.parent.name, tar.name) == (
            directory.get(row["task"], row["task"]),
            f"{splits[id]}-00000.tar",
        )
        seen_ids.append(id)
    assert sorted(seen_ids) == list_task_ids(*TASKS)


def test_tars_split_at_sample_boundaries_and_open_with_tar_and_datasets(tmp_path, monkeypatch):
    monkeypatch.setattr(tar_format, "TARGET_TAR_BYTES", 20_000)
    rows = [build_pair_row("camera", index, instruction="Move the <image> sign.") for index in range(12)]
    export_runs([write_run(tmp_path / "run", rows, 0)], tmp_path / "out", ExportSettings("webdataset"))
    tars = sorted(tmp_path.glob("out/camera_control/*.tar"))
    assert len(tars) > 1
    listings = [
        subprocess.run(["tar", "tf", tar], capture_output=True, check=True, text=True) for tar in tars
    ]
    assert all(not listing.stderr and len(listing.stdout.split()) % 3 == 0 for listing in listings)
    with tarfile.open(tars[0]) as tar:
        assert tar.getnames()[:3] == [f"{rows[0]['id']}.{suffix}" for suffix in ("0.jpg", "1.jpg", "json")]
    loaded = datasets.load_dataset(
        "webdataset", data_files=list(map(str, tars)), cache_dir=tmp_path / "cache"
    )
    assert list(loaded["train"]["__key__"]) == [row["id"] for row in rows]
    assert (np.asarray(loaded["train"][7]["1.jpg"]) == decode_image_cell(rows[7]["target_image"])).all()
    assert loaded["train"][0]["json"]["conversations"][0]["value"].count("<image>") == 1


def test_tar_is_complete_after_partial_writes(run, exports, tmp_path, monkeypatch):
    monkeypatch.setattr(
        os, "writev", lambda descriptor, buffers: os.write(descriptor, b"".join(buffers)[:1700])
    )
    export_runs([run], tmp_path, ExportSettings("webdataset", split="all"))
    assert snapshot_directory(tmp_path) == snapshot_directory(exports / "webdataset")


def test_spatialedit_bench_matches_upstream_layout(exports):
    root = exports / "spatialedit-bench"
    cases = json.loads((root / "SpatialEdit_Bench_Meta_File.json").read_text(encoding="ascii"))
    assert sorted(case["edit_id"] for case in cases) == list_task_ids("camera", "move", "rotate")
    for case in cases:
        row, source = ROWS[case["edit_id"]], case["image_path"]
        target = source.replace(".jpg", "_gt.jpg")
        assert [(root / name).read_bytes() for name in (source, target)] == list_expected_images(row["id"])
        assert (case["type"], case["prompt"]) == (row["task"], row["instruction"])
        assert case["object"] == row.get("subject", "object")
        if case["type"] == "camera":
            sidecar_path = root / f"{source[:-4]}.json"
            assert sidecar_path.stem == case["edit_id"]
            move = json.loads(sidecar_path.read_text())["metadata"]["edit_ypd"]
            assert move == {"yaw": 45, "pitch": -15, "distance": 0}
        else:
            assert case["target_box"] == row["target_box"]
            # A 32 by 16 source is scaled to the 1408 by 704 bucket.
            assert json.loads(case["bbox_gt"]) == [44 * coordinate for coordinate in row["target_box"]]


def test_spatialedit_bench_exports_only_test_split_by_default(run, splits, tmp_path):
    exported = export_runs([run], tmp_path / "out", ExportSettings("spatialedit-bench"))
    assert {splits[line["id"]] for line in read_json_lines(tmp_path / "out" / "pairs.jsonl")} == {"test"}
    assert "--split all" in exported.notices[-1]
    with pytest.raises(UsageError, match="parses the template"):
        export_runs([run], tmp_path / "other", ExportSettings("spatialedit-bench", wording="natural"))


def test_motionedit_lists_source_then_target(exports, splits):
    root, seen_ids = exports / "motionedit", []
    for split in ("train", "test"):
        for line in read_json_lines(root / f"{split}_metadata.jsonl"):
            for name, content in zip(line["image"], list_expected_images(line["id"]), strict=True):
                letterboxed = decode_image_cell({"bytes": (root / name).read_bytes()}).astype(int)
                assert np.abs(letterboxed[8:24] - decode_image_cell({"bytes": content})).mean() < 3
            assert (line["prompt"], splits[line["id"]]) == (ROWS[line["id"]]["instruction"], split)
            seen_ids.append(line["id"])
    assert sorted(seen_ids) == list_task_ids(*set(TASKS) - {"compose"})


def test_motionedit_writes_metadata_file_for_empty_split(run, tmp_path):
    export_runs([run], tmp_path, ExportSettings("motionedit", split="train", sample=1))
    assert (tmp_path / "test_metadata.jsonl").read_text() == ""


def test_motionedit_reports_empty_test_split(tmp_path):
    run = write_run(tmp_path / "run", [build_pair_row("motion", 0)], test_fraction=0)
    [notice] = export_runs([run], tmp_path / "out", ExportSettings("motionedit")).notices
    assert "test_metadata.jsonl is empty" in notice


@pytest.mark.parametrize("name", ["diffsynth", "diffsynth-multi"])
def test_diffsynth_maps_inputs_to_edit_image_and_target_to_image(exports, splits, name):
    root, seen_ids = exports / name, []
    for split in ("train", "test"):
        for line in read_json_lines(root / f"{split}.jsonl"):
            row, inputs = ROWS[line["id"]], line["edit_image"]
            assert isinstance(inputs, list) == (name == "diffsynth-multi" or row["task"] == "compose")
            names = [*(inputs if isinstance(inputs, list) else [inputs]), line["image"]]
            assert [(root / name).read_bytes() for name in names] == list_expected_images(row["id"])
            assert (line["prompt"], line.get("answer")) == (row["instruction"], row.get("answer"))
            assert splits[row["id"]] == split and line["edit_image_auto_resize"] is False
            seen_ids.append(row["id"])
    assert sorted(seen_ids) == list_task_ids(*TASKS)


def test_folders_format_matches_stems_and_separates_numbered_controls(exports, splits):
    seen_ids = []
    for caption in exports.glob("folders/**/target/*.txt"):
        id, directory = caption.stem, caption.parents[1]
        is_compose = ROWS[id]["task"] == "compose"
        assert directory == exports / "folders" / splits[id] / ("compose" if is_compose else "")
        [target] = set(caption.parent.glob(f"{id}.*")) - {caption}
        controls = sorted(directory.glob(f"control_*/{id}.*" if is_compose else f"control/{id}.*"))
        assert [path.read_bytes() for path in [*controls, target]] == list_expected_images(id)
        assert caption.read_bytes().decode() == ROWS[id]["instruction"]
        seen_ids.append(id)
    assert sorted(seen_ids) == list_task_ids(*TASKS)


def test_musubi_metadata_lists_every_target_with_ordered_controls(exports, splits):
    root, listed_ids = exports / "folders", []
    for path in root.rglob("musubi.jsonl"):
        for line in read_json_lines(path):
            target_path, caption = line.pop("image_path"), line.pop("caption")
            pair_id = Path(target_path).stem
            numbered_keys = [f"control_path_{index}" for index in range(len(line))]
            assert list(line) == (numbered_keys if ROWS[pair_id]["task"] == "compose" else ["control_path"])
            assert [
                (root / name).read_bytes() for name in (*line.values(), target_path)
            ] == list_expected_images(pair_id)
            assert (caption, path.relative_to(root).parts[0]) == (
                ROWS[pair_id]["instruction"],
                splits[pair_id],
            )
            listed_ids.append(pair_id)
    assert sorted(listed_ids) == list_task_ids(*TASKS)


def test_imagefolder_loads_with_datasets_without_cache_collision(run, exports, splits, tmp_path):
    loaded = datasets.load_dataset(str(exports / "imagefolder"), cache_dir=tmp_path / "cache")
    assert {id: split for split in loaded for id in loaded[split]["id"]} == {
        id: splits[id] for id in list_task_ids(*set(TASKS) - {"compose"})
    }
    for pair in loaded["test"]:
        assert pair["instruction"] == ROWS[pair["id"]]["instruction"]
        for column in ("source_image", "target_image"):
            assert (np.asarray(pair[column]) == decode_image_cell(ROWS[pair["id"]][column])).all()
    export_runs([run], tmp_path / "imagefolder", ExportSettings("imagefolder", split="train", sample=3))
    other = datasets.load_dataset(str(tmp_path / "imagefolder"), cache_dir=tmp_path / "cache")
    assert other.num_rows == {"train": 3}


@pytest.mark.parametrize("name", sorted(set(FORMATS) - {"spatialedit-bench", "webdataset"}))
def test_image_suffix_matches_encoding(exports, name):
    paths = [path for path in (exports / name).rglob("*") if path.suffix in IMAGE_FORMATS]
    assert {path.suffix for path in paths} == set(IMAGE_FORMATS)
    for path in paths[::7]:
        with Image.open(path) as image:
            assert image.format == IMAGE_FORMATS[path.suffix]


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_includes_licenses_and_credits(exports, name):
    lines = read_json_lines(exports / name / "pairs.jsonl")
    assert sorted(line["id"] for line in lines) == list_task_ids(
        *(task for task in TASKS if FORMATS[name].supports_task(CATALOG.tasks[task]))
    )
    for line in lines:
        row = ROWS[line["id"]]
        assert (line["license"], line["attribution"]) == (row["license"], row.get("attribution"))
    credited_count = sum(bool(line["attribution"]) for line in lines)
    credit = f"CC-BY-4.0 AND CC0-1.0 ({credited_count} pairs): “Chaise” par Zoé, <b>atelier</b>"
    assert credit in (exports / name / "CREDITS.txt").read_text(encoding="utf-8").splitlines()


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMATS)
def test_export_is_deterministic(run, exports, name, tmp_path):
    export_runs([run], tmp_path, ExportSettings(name, split="all"))
    assert snapshot_directory(tmp_path) == snapshot_directory(exports / name)


def test_unsupported_task_is_skipped_with_notice_or_rejected_if_requested(run, tmp_path):
    exported = export_runs([run], tmp_path / "all", ExportSettings("motionedit", sample=6))
    assert exported.notices[0].startswith(
        "Left out 24 pairs: motionedit cannot hold compose pairs; webdataset"
    )
    with pytest.raises(UsageError, match="cannot hold compose"):
        export_runs([run], tmp_path / "named", ExportSettings("motionedit", tasks=("move", "compose")))
    assert not (tmp_path / "named").exists()


def test_scorer_reads_exported_benchmarks(exports, splits):
    spatial = [
        Path(case.id).name for case in spatial_bench.read_cases(exports / "spatialedit-bench", CATALOG)
    ]
    assert sorted(spatial) == list_task_ids("camera", "move", "rotate")
    motion = [case.id for case in motion_bench.read_cases(exports / "motionedit", CATALOG)]
    assert sorted(motion) == [id for id in list_task_ids(*set(TASKS) - {"compose"}) if splits[id] == "test"]


@pytest.mark.parametrize(
    ("name", "reader"), [("spatialedit-bench", spatial_bench), ("motionedit", motion_bench)]
)
def test_exported_benchmark_preserves_origins(exports, name, reader):
    origins = {Path(case.id).name: case.origin for case in reader.read_cases(exports / name, CATALOG)}
    assert origins and origins == {id: ROWS[id]["origin"] for id in origins}


def test_docs_list_every_format():
    page = (Path(__file__).parents[3] / "docs" / "export.md").read_text(encoding="utf-8")
    assert all(f"\n| `{name}` |" in page for name in FORMATS)
