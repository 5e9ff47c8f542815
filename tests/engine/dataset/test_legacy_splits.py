import json
import shutil

import pyarrow.parquet as pq
import pytest

from engine.audit.run import audit_run
from engine.dataset.run_directory import RunDirectory
from tests.support.catalog import CATALOG
from tests.support.runs import extract_stored_run, read_rows
from tests.support.synthetic_run import NoiseTask, run_synthetic_jobs


def set_test_fraction(run, test_fraction):
    """Makes a run with test_fraction=0 look like a single-origin run of release 0.2.0."""
    info = json.loads((run / "run.json").read_text())
    info["config"]["test_fraction"] = test_fraction
    info.pop("train_origins", None)
    (run / "run.json").write_text(json.dumps(info))


def read_origins(run, split):
    paths = run.glob(f"data/*/{split}-*")
    return {origin for path in paths for origin in pq.read_table(path)["origin"].to_pylist()}


@pytest.mark.parametrize("deleted_directory", [None, "data", "shards", "views"])
def test_extending_keeps_the_stored_origin_in_train_and_splits_the_new_ones(tmp_path, deleted_directory):
    run_synthetic_jobs(tmp_path, 5, test_fraction=0)
    set_test_fraction(tmp_path, 1)
    stored_origins = read_origins(tmp_path, "train")
    if deleted_directory:
        shutil.rmtree(tmp_path / deleted_directory)
    for pair_count in (30, 60):
        run_synthetic_jobs(tmp_path, pair_count, test_fraction=1)
        assert read_origins(tmp_path, "train") == stored_origins
        assert read_origins(tmp_path, "test") and not read_origins(tmp_path, "test") & stored_origins


def test_a_single_origin_stays_in_train_in_new_and_regenerated_shards(tmp_path):
    task = NoiseTask(origins=frozenset(["only"]))
    run_synthetic_jobs(tmp_path, 40, task, test_fraction=0)
    set_test_fraction(tmp_path, 1)
    run_synthetic_jobs(tmp_path, 40, task, test_fraction=1, new_shard_seeds={0: 5})
    run_synthetic_jobs(tmp_path, 100, task, test_fraction=1)
    assert len(read_rows(tmp_path)) == 100
    assert not read_origins(tmp_path, "test")


def test_verify_accepts_a_pinned_origin_in_a_shard_with_the_usual_fraction(tmp_path):
    run = RunDirectory(extract_stored_run("2-mined", tmp_path))
    set_test_fraction(tmp_path, 1)
    assert not audit_run(run, CATALOG).faults
    with run.acquire_lock():
        record = run.shard_store.read_record(0).model_copy(update={"test_fraction": 1})
        (tmp_path / "shards/00000.json").write_text(record.model_dump_json())
    assert not audit_run(run, CATALOG).faults
