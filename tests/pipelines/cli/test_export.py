"""`datagen export`: its output, its usage errors, and cleanup after an interruption."""

import json
import subprocess
import sys

import pytest

from engine.atomic_files import write_atomically
from engine.errors import DatagenError, UsageError
from pipelines.runs.export import ExportSettings, export_runs
from tests.support.runs import snapshot_directory
from tests.support.synthetic_run import Interrupted, run_synthetic_jobs
from tests.support.written_runs import build_image_cell, build_pair_row, write_run

ROWS = [build_pair_row(task, index) for task in ("camera", "compose") for index in range(6)]
DIFFSYNTH = ExportSettings("diffsynth")
KILLED_EXPORT_SCRIPT = """
import os, signal, sys
from pathlib import Path
from pipelines.runs.export import ExportSettings, export_runs
kill_self = lambda completed_count, total_count: os.kill(os.getpid(), signal.SIGKILL)
export_runs([Path(sys.argv[1])], Path(sys.argv[2]), ExportSettings("folders"), kill_self)
"""


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path / "my run", ROWS, 0, shard_size=3)


@pytest.mark.slow
def test_command_prints_counts_and_output_directory(datagen, run, tmp_path):
    before = snapshot_directory(run)
    options = "--format", "motionedit", "--sample", 4, "--wording", "natural", "--split", "train"
    result = datagen("export", run.name, *options, cwd=tmp_path)
    assert (
        result.stdout
        == "Exported 4 camera pairs: 4 train, 0 test.\nExport: exports/my run-motionedit-train\n"
    )
    assert "cannot hold compose pairs" in result.stderr
    record = json.loads((tmp_path / "exports" / "my run-motionedit-train" / "export.json").read_text())
    assert (record["runs"], record["wording"], record["pairs"]) == (
        ["my run"],
        "natural",
        {"camera": {"train": 4}},
    )
    assert snapshot_directory(run) == before
    assert "not empty" in datagen("export", run.name, *options, cwd=tmp_path, status=2).stderr


def test_help_lists_formats(datagen):
    assert "webdataset, spatialedit-bench" in datagen("export", "--help").stdout


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (ExportSettings("difsynth"), "did you mean diffsynth"),
        (ExportSettings("diffsynth", tasks=("camera", "move")), "no move pair .use one of camera, compose"),
        (ExportSettings("diffsynth", split="test"), "no test pair to export. `--split train` takes the 12"),
        (ExportSettings("spatialedit-bench"), "no test pair to export. `--split train` takes the 6"),
    ],
)
def test_invalid_settings_are_rejected_without_output(run, tmp_path, settings, message):
    with pytest.raises(UsageError, match=message):
        export_runs([run], tmp_path / "out", settings)
    assert not (tmp_path / "out").exists()


def test_invalid_or_empty_run_is_rejected(run, tmp_path):
    with pytest.raises(UsageError, match="is not a datagen run"):
        export_runs([run, run / "data"], tmp_path / "out", DIFFSYNTH)
    with pytest.raises(UsageError, match="no finished shard"):
        export_runs([write_run(tmp_path / "empty", [])], tmp_path / "out", DIFFSYNTH)


def test_duplicate_task_is_exported_once(run, tmp_path):
    exported = export_runs([run], tmp_path / "out", ExportSettings("diffsynth", tasks=("camera", "camera")))
    assert (exported.counts, exported.notices) == ({"camera": {"train": 6}}, [])


def test_existing_files_are_never_overwritten(run, tmp_path):
    notes = tmp_path / "out" / "README.md"

    def write_notes(completed_count, total_count):
        notes.write_text("mine")

    with pytest.raises(UsageError, match="not empty"):
        export_runs([run], notes.parent, DIFFSYNTH, write_notes)
    before = snapshot_directory(tmp_path)
    for output_directory, message in ((notes.parent, "not empty"), (notes, "is a file"), (run, "not empty")):
        with pytest.raises(UsageError, match=message):
            export_runs([run], output_directory, DIFFSYNTH)
    assert snapshot_directory(tmp_path) == before
    assert [(path, path.read_text()) for path in notes.parent.iterdir()] == [(notes, "mine")]


@pytest.mark.parametrize("error_type", [KeyboardInterrupt, OSError])
def test_interrupted_export_leaves_no_output(run, tmp_path, error_type):
    def raise_error(completed_count, total_count):
        if completed_count > 3:
            raise error_type

    with pytest.raises(error_type):
        export_runs([run], tmp_path / "out", ExportSettings("webdataset"), raise_error)
    assert not (tmp_path / "out").exists()


def test_killed_export_leaves_only_staging_directory_and_can_be_repeated(run, tmp_path):
    output_directory = tmp_path / "out"
    assert (
        subprocess.run([sys.executable, "-c", KILLED_EXPORT_SCRIPT, run, output_directory]).returncode == -9
    )
    assert list(output_directory.rglob("*.jpg"))
    assert [path.name[0] for path in output_directory.iterdir()] == ["."]
    export_runs([run], output_directory, DIFFSYNTH)
    export_runs([run], tmp_path / "undisturbed", DIFFSYNTH)
    assert snapshot_directory(output_directory) == snapshot_directory(tmp_path / "undisturbed")


def test_concurrent_export_to_same_directory_is_rejected(run, tmp_path):
    def start_second_export(completed_count, total_count):
        with pytest.raises(DatagenError, match="Another datagen process"):
            export_runs([run], tmp_path / "out", DIFFSYNTH)

    export_runs([run], tmp_path / "out", DIFFSYNTH, start_second_export)
    assert len((tmp_path / "out" / "train.jsonl").read_text().splitlines()) == len(ROWS)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "is missing"),
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "cannot be read"),
    ],
)
def test_error_names_damaged_file(run, tmp_path, damage, message):
    damage(run / "data" / "camera" / "train-00001.parquet")
    with pytest.raises(DatagenError, match=f"train-00001.parquet {message}.*datagen verify"):
        export_runs([run], tmp_path / "out", DIFFSYNTH)
    assert not (tmp_path / "out").exists()


def test_finished_run_with_missing_record_is_rejected(run, tmp_path):
    (run / "shards" / "00002.json").unlink()
    with pytest.raises(DatagenError, match=r"datagen regenerate .* --shard 2"):
        export_runs([run], tmp_path / "out", DIFFSYNTH)


def test_unfinished_run_exports_finished_shards_with_notice(tmp_path):
    with pytest.raises(Interrupted):
        run_synthetic_jobs(tmp_path / "run", 120, test_fraction=0, stop_after=5)
    exported = export_runs([tmp_path / "run"], tmp_path / "out", DIFFSYNTH)
    assert exported.counts == {"camera": {"train": 36}}
    assert "is unfinished" in exported.notices[0]


def test_shard_replacement_during_export_raises(run, tmp_path):
    def replace_shard(completed_count, total_count):
        other = (run / "data/compose/train-00002.parquet").read_bytes()
        write_atomically(run / "data/compose/train-00003.parquet", other)

    with pytest.raises(DatagenError, match=r"train-00003\.parquet is damaged or was replaced"):
        export_runs([run], tmp_path / "out", DIFFSYNTH, replace_shard)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"id": "chairs/1.2"}, "not a valid file name"),
        ({"source_image": None}, "not a JPEG"),
        ({"target_image": build_image_cell(b"words")}, "not a JPEG"),
    ],
)
def test_invalid_row_is_rejected(tmp_path, changes, message):
    run = write_run(tmp_path / "run", [build_pair_row("move", 0, **changes)])
    with pytest.raises(DatagenError, match=message):
        export_runs([run], tmp_path / "out", DIFFSYNTH)
    assert not (tmp_path / "out").exists()
