import contextlib
import itertools
import shutil
from pathlib import Path
from unittest.mock import patch

import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.atomic_files import compute_checksum
from engine.core.splits import assign_split
from engine.dataset.run_directory import RunDirectory
from tests.support.runs import read_rows, read_shard_files, snapshot_directory
from tests.support.synthetic_run import Interrupted, NoiseTask, run_synthetic_jobs

TASKS = NoiseTask(dark_fraction=0.2), NoiseTask(name="move", failure_rate=0.1)


@pytest.mark.slow
@settings(max_examples=8)
@given(choice=st.integers(0, 99), seed=st.integers(0, 2**63 - 1), workers=st.integers(1, 5))
def test_a_new_seed_changes_one_shard_and_the_old_seed_restores_it(tmp_path_factory, choice, seed, workers):
    run = tmp_path_factory.mktemp("run")
    run_synthetic_jobs(run, 70, *TASKS)
    run_directory = RunDirectory(run)
    before = {
        shard.index: (shard, read_shard_files(run, shard.index)) for shard in run_directory.iter_shards()
    }
    old, files = before.pop(list(before)[choice % len(before)])

    runner, _ = run_synthetic_jobs(run, 70, *TASKS, new_shard_seeds={old.index: seed}, workers=workers)
    new = run_directory.shard_store.read_record(old.index)
    assert runner.shortfalls or (new.seed, new.statistics.jobs) == (seed, old.statistics.jobs)
    assert all(read_shard_files(run, shard_index) == kept for shard_index, (_, kept) in before.items())
    rows = read_rows(run)
    assert (
        len({row["id"] for row in rows})
        == len(rows)
        == sum(shard.statistics.pairs for shard in run_directory.iter_shards())
    )
    for path in run.glob("data/*/*"):
        assert {assign_split(origin, 0.3) for origin in read_origins(path)} == {path.name.split("-")[0]}

    run_synthetic_jobs(run, 70, *TASKS, new_shard_seeds={old.index: old.seed})
    assert read_shard_files(run, old.index) == files


def read_origins(path):
    return pq.read_table(path)["origin"].to_pylist()


def test_every_deleted_shard_is_regenerated_identically(tmp_path):
    run_synthetic_jobs(tmp_path, 70, *TASKS)
    run_synthetic_jobs(tmp_path, 70, *TASKS, new_shard_seeds={1: 5})
    run_synthetic_jobs(tmp_path, 70, *TASKS)
    before, run_directory = snapshot_directory(tmp_path), RunDirectory(tmp_path)
    for shard_index in run_directory.shard_store.list_indices():
        for path in read_shard_files(tmp_path, shard_index):
            (tmp_path / path).unlink()
        run_synthetic_jobs(
            tmp_path,
            70,
            *TASKS,
            new_shard_seeds={shard_index: run_directory.read_info().get_shard_seed(shard_index)},
        )
        assert snapshot_directory(tmp_path) == before


def test_resuming_and_extending_preserve_a_regenerated_shard(tmp_path):
    run_synthetic_jobs(tmp_path, 50)
    run_synthetic_jobs(tmp_path, 50, new_shard_seeds={0: 5, 1: 6})
    first = read_shard_files(tmp_path, 0)
    assert run_synthetic_jobs(tmp_path, 50)[1] == 0
    run_synthetic_jobs(tmp_path, 100)
    assert read_shard_files(tmp_path, 0) == first
    assert [row["seed"] for row in read_rows(tmp_path)][36:72] == [6] * 36


@pytest.mark.parametrize("task", [NoiseTask(failure_rate=1), NoiseTask(dark_fraction=1)])
def test_a_seed_without_pairs_keeps_the_old_shard(tmp_path, task):
    run_synthetic_jobs(tmp_path, 50)
    before = snapshot_directory(tmp_path)
    runner, _ = run_synthetic_jobs(tmp_path, 50, task, new_shard_seeds={0: 5})
    assert "Shard 0 was not replaced" in runner.shortfalls[0]
    assert before.items() <= snapshot_directory(tmp_path).items()


@pytest.mark.slow
def test_shard_replacement_is_atomic_at_every_rename(tmp_path):
    first, uninterrupted = tmp_path / "first", tmp_path / "uninterrupted"
    run_synthetic_jobs(first, 50, test_fraction=0.5)
    shutil.copytree(first, uninterrupted)
    run_synthetic_jobs(uninterrupted, 50, test_fraction=0.5, new_shard_seeds={0: 5})
    outcomes = [RunDirectory(run).shard_store.read_record(0) for run in (first, uninterrupted)]
    rename = Path.replace
    for allowed_count in itertools.count():
        run_directory, renames = (
            RunDirectory(shutil.copytree(first, tmp_path / str(allowed_count))),
            itertools.count(),
        )

        def rename_or_stop(path, target, renames=renames, allowed_count=allowed_count):
            if next(renames) == allowed_count:
                raise Interrupted
            return rename(path, target)

        with patch.object(Path, "replace", rename_or_stop), contextlib.suppress(Interrupted):
            run_synthetic_jobs(run_directory.root, 50, test_fraction=0.5, new_shard_seeds={0: 5})
            break
        if shard := run_directory.shard_store.read_record(0):
            assert all(
                compute_checksum(run_directory.root / file.path) == file.sha256 for file in shard.files
            )
        with run_directory.acquire_lock():
            assert run_directory.shard_store.read_record(0) in outcomes
        run_synthetic_jobs(run_directory.root, 50, test_fraction=0.5, new_shard_seeds={0: 5})
        assert snapshot_directory(run_directory.root) == snapshot_directory(uninterrupted)
    assert allowed_count > 8


def test_a_shard_that_starts_with_empty_jobs_can_be_repaired(tmp_path):
    sparse = NoiseTask(failure_rate=0.8)
    run_synthetic_jobs(tmp_path, 96, sparse, shard_size=144, seed=10)
    before, run_directory = snapshot_directory(tmp_path), RunDirectory(tmp_path)
    assert any(
        not any(run_directory.job_store.read_job(ref).views for ref in shard.list_job_refs()[:8])
        for shard in run_directory.iter_shards()
    )
    shutil.rmtree(tmp_path / "views")
    seeds = {shard.index: shard.seed for shard in run_directory.iter_shards()}
    run_synthetic_jobs(tmp_path, 96, sparse, shard_size=144, seed=10, new_shard_seeds=seeds)
    assert snapshot_directory(tmp_path) == before
