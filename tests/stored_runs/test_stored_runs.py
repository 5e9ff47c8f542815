"""Each archive was created by the release that introduced its format. Never regenerate one."""

import shutil

import pytest

from engine.dataset.run_directory import RunDirectory
from engine.dataset.schema import FORMAT_VERSION
from tests.support.runs import extract_stored_run, read_rejects, read_rows

pytestmark = pytest.mark.slow

# Stored jobs are worded by the current templates, which correct some of the earlier ones.
REWORDED_COLUMNS = ("instruction_human", "target_caption")


def read_stable_rows(run):
    return [
        row
        | {name: bool(row[name]) for name in REWORDED_COLUMNS if row["task"] in ("camera", "move", "rotate")}
        for row in read_rows(run)
    ]


@pytest.fixture(params=[*range(1, FORMAT_VERSION + 1), "2-mined"])
def run(request, tmp_path):
    return extract_stored_run(request.param, tmp_path / "run")


def test_stored_run_passes_verify_and_report(run, datagen):
    assert f"Verified {len(read_rows(run))} pair" in datagen("verify", run).stdout
    datagen("report", run)


def test_stored_jobs_reproduce_stored_rows(run, datagen):
    rows, rejects = read_stable_rows(run), read_rejects(run)
    datagen("filter", run, "--out", run.with_name("filtered"))
    assert read_stable_rows(run.with_name("filtered")) == rows
    for path in run.glob("data/*/*"):
        path.unlink()
    datagen("regenerate", run, "--shard", f"0-{len(list(run.glob('shards/*'))) - 1}")
    assert (read_stable_rows(run), read_rejects(run)) == (rows, rejects)


def test_the_first_format_extends_with_its_own_columns(tmp_path, datagen):
    run = extract_stored_run(1, tmp_path)
    rows = read_stable_rows(run)
    options = "--scenes indoor --objects builtin --size 64 --quality draft --pairs 18"
    datagen("render", *options.split(), "--out", run)
    assert all(row in read_stable_rows(run) for row in rows)
    assert "Verified 18 pairs" in datagen("verify", run).stdout


def test_filter_does_not_mark_incomplete_run_as_finished(tmp_path, datagen):
    source = RunDirectory(extract_stored_run(1, tmp_path / "run"))
    with source.acquire_lock(source.read_info()):
        pass
    datagen("filter", source.root, "--out", tmp_path / "part")
    assert "unfinished" in datagen("verify", tmp_path / "part", status=1).stdout
    source.mark_finished()
    (source.root / "shards/00001.json").unlink()
    assert "--shard 1" in datagen("filter", source.root, "--out", tmp_path / "new", status=1).stderr


def test_the_exact_cases_regenerate_resume_verify_and_export(tmp_path, datagen):
    run = extract_stored_run(2, tmp_path / "run")
    previous_ids = {row["id"] for row in read_rows(run)}
    datagen("regenerate", run, "--shard", "3-5", "--seed", 1)
    rows = read_rows(run)
    assert {row["task"] for row in rows if row["id"] not in previous_ids} == {
        "remove",
        "highlight",
        "compose",
    }

    for shard_index in (3, 4, 5):
        (run / f"shards/{shard_index:05d}.json").unlink()
    shutil.rmtree(next(run.glob("views/00004-*")))
    options = "--scenes indoor --objects builtin --size 128 --quality draft --pairs 12"
    datagen(
        "render", *options.split(), "--tasks", "camera,move,rotate,remove,highlight,compose", "--out", run
    )
    assert read_rows(run) == rows
    datagen("verify", run)
    datagen("export", run, "--format", "diffsynth", "--out", tmp_path / "export")
    assert len((tmp_path / "export/pairs.jsonl").read_text().splitlines()) == 12


def test_a_run_on_user_files_extends_with_its_ids_and_origins(tmp_path, datagen):
    run = extract_stored_run("2-user-files", tmp_path) / "run"
    rows = read_rows(run)
    datagen(
        "render", "--config", tmp_path / "inputs/run.toml", "--pairs", 36, "--shard-size", 4, "--out", run
    )
    extended = {row["id"]: row for row in read_rows(run)}
    assert all(extended[row["id"]]["target_image"] == row["target_image"] for row in rows)
    assert len(extended) == 36 and all(row["origin"].startswith("file-") for row in extended.values())
    datagen("verify", run)
