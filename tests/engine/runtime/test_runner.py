import contextlib
import shutil

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from engine.dataset.notices import describe_missing_train_split
from engine.dataset.run_directory import RunDirectory
from engine.dataset.shards import sum_statistics_by_task
from engine.runtime import circuit_breaker
from tests.support.runs import read_rejects, read_rows, snapshot_directory
from tests.support.synthetic_run import Interrupted, NoiseTask, run_synthetic_jobs

UNRELIABLE = NoiseTask(failure_rate=0.2, dark_fraction=0.25), NoiseTask(name="move", failure_rate=0.1)


def snapshot_without_jobs(run):
    return {path: content for path, content in snapshot_directory(run).items() if path.parts[0] != "views"}


@pytest.mark.slow
@settings(max_examples=15)
@given(pairs=st.integers(1, 90), workers=st.integers(2, 9), stop_after=st.integers(0, 12))
def test_workers_and_interruptions_change_no_byte(tmp_path_factory, pairs, workers, stop_after):
    uninterrupted, interrupted = (
        tmp_path_factory.mktemp("uninterrupted"),
        tmp_path_factory.mktemp("interrupted"),
    )
    _, jobs = run_synthetic_jobs(uninterrupted, pairs, *UNRELIABLE)
    with contextlib.suppress(Interrupted):
        run_synthetic_jobs(interrupted, pairs, *UNRELIABLE, workers=workers, stop_after=stop_after)
    _, jobs_after = run_synthetic_jobs(interrupted, pairs, *UNRELIABLE, workers=workers)

    assert snapshot_without_jobs(interrupted) == snapshot_without_jobs(uninterrupted)
    assert jobs_after == max(0, jobs - stop_after), "no job is repeated or unnecessary"
    assert len(read_rows(uninterrupted, "camera")) == len(read_rows(uninterrupted, "move")) == pairs
    assert len({row["id"] for row in read_rows(uninterrupted)}) == 2 * pairs


@pytest.mark.slow
@settings(max_examples=15)
@given(first=st.sampled_from([1, 12, 35, 36, 37, 72]), extra_pairs=st.integers(1, 60))
def test_an_extended_run_equals_a_single_run(tmp_path_factory, first, extra_pairs):
    at_once, extended = tmp_path_factory.mktemp("once"), tmp_path_factory.mktemp("extended")
    run_synthetic_jobs(at_once, first + extra_pairs)
    run_synthetic_jobs(extended, first)
    run_synthetic_jobs(extended, first + extra_pairs)
    assert snapshot_directory(extended) == snapshot_directory(at_once)


def test_extending_leaves_full_shards_untouched(tmp_path):
    run_synthetic_jobs(tmp_path, 50)
    written = (tmp_path / "shards/00000.json").stat().st_mtime_ns
    run_synthetic_jobs(tmp_path, 90)
    assert (tmp_path / "shards/00000.json").stat().st_mtime_ns == written


def test_a_deleted_file_is_written_again_without_rendering(tmp_path):
    run_synthetic_jobs(tmp_path, 80)
    before = snapshot_directory(tmp_path)
    min(tmp_path.glob("data/camera/*-00000.parquet")).unlink()
    assert run_synthetic_jobs(tmp_path, 80)[1] == 0
    assert snapshot_directory(tmp_path) == before


def test_every_candidate_is_kept_or_rejected(tmp_path):
    run_synthetic_jobs(tmp_path, 60, UNRELIABLE[0])
    statistics = sum_statistics_by_task(RunDirectory(tmp_path).iter_shards())["camera"]
    rendered_jobs = statistics.jobs - statistics.rejects["load"]["unreadable"]
    assert statistics.kept_views + statistics.rejects["picture"]["too_dark"] == 4 * rendered_jobs
    rejects = read_rejects(tmp_path)
    assert len(rejects) == sum(reasons.total() for reasons in statistics.rejects.values())
    dark = next(reject for reject in rejects if reject["reason"] == "too_dark")
    assert dark["detail"] == "brightness was 0.1, under the limit of 0.2"
    assert dark["thumbnail"]["bytes"].startswith(b"\xff\xd8")


@pytest.mark.parametrize(
    ("task", "reason"), [(NoiseTask(failure_rate=1), "unreadable"), (NoiseTask(dark_fraction=1), "too_dark")]
)
def test_empty_jobs_stop_the_run_with_their_reason(tmp_path, task, reason):
    runner, jobs = run_synthetic_jobs(tmp_path, 1000, task)
    assert jobs == 8
    assert f"8 consecutive jobs produced no pair, mostly for {reason}" in runner.shortfalls[0]
    assert not (tmp_path / "data").exists()


def test_a_run_without_pairs_can_be_retried(tmp_path):
    run_synthetic_jobs(tmp_path / "retried", 40, NoiseTask(failure_rate=1))
    run_synthetic_jobs(tmp_path / "retried", 40, seed=1)
    run_synthetic_jobs(tmp_path / "fresh", 40, seed=1)
    assert snapshot_directory(tmp_path / "retried") == snapshot_directory(tmp_path / "fresh")


def read_origins(run, split):
    import pyarrow.parquet as pq

    return {
        origin
        for path in run.glob(f"data/*/{split}-*")
        for origin in pq.read_table(path)["origin"].to_pylist()
    }


def test_no_origin_is_in_both_splits(tmp_path):
    run_synthetic_jobs(tmp_path, 300)
    assert read_origins(tmp_path, "train") and read_origins(tmp_path, "test")
    assert not read_origins(tmp_path, "train") & read_origins(tmp_path, "test")


@pytest.mark.parametrize(("pairs", "known"), [(100, frozenset(["only"])), (5, None)])
def test_a_single_origin_follows_its_hash_and_produces_a_notice(tmp_path, pairs, known):
    run_synthetic_jobs(tmp_path / "held_out", pairs, NoiseTask(origins=known), test_fraction=1.0)
    assert len(read_origins(tmp_path / "held_out", "test")) == 1
    assert not read_origins(tmp_path / "held_out", "train")
    [notice] = describe_missing_train_split(RunDirectory(tmp_path / "held_out"))
    assert "no train rows for camera" in notice and "--test-fraction 0" in notice
    run_synthetic_jobs(tmp_path / "trained", pairs, NoiseTask(origins=known), test_fraction=0)
    assert not describe_missing_train_split(RunDirectory(tmp_path / "trained"))


def test_frequent_crashes_stop_the_run_despite_rare_successes(tmp_path):
    runner, jobs = run_synthetic_jobs(
        tmp_path, 10**6, NoiseTask(failure_rate=0.85, failure_reason="worker_crashed"), seed=3
    )
    assert "of the last 20 jobs failed, mostly for worker_crashed" in runner.shortfalls[0]
    assert jobs < 200


def test_an_asset_that_keeps_hanging_is_rejected_without_a_worker(tmp_path):
    hanging = NoiseTask(failure_rate=1, failure_reason="timed_out", origins=frozenset(["only"]))
    _, jobs = run_synthetic_jobs(tmp_path, 1000, hanging)
    assert jobs == 3
    assert [reject["reason"] for reject in read_rejects(tmp_path)] == ["timed_out"] * 8


# Workers hang at random, so a banned job that was already running often succeeds.
FLAKY = NoiseTask(failure_rate=0.35, failure_reason="timed_out", origins=frozenset("abcde"))


@pytest.mark.slow
@settings(max_examples=4)
@given(seed=st.integers(0, 99), workers=st.integers(2, 20), stop_after=st.integers(0, 30))
def test_bans_do_not_depend_on_workers_or_interruptions(tmp_path_factory, seed, workers, stop_after):
    serial, parallel = tmp_path_factory.mktemp("serial"), tmp_path_factory.mktemp("parallel")
    options = {"seed": seed, "jobs": 30, "shard_size": 84}
    run_synthetic_jobs(serial, 10**9, FLAKY, **options)
    assume(any(reject["detail"].startswith("Skipped after 3") for reject in read_rejects(serial)))
    with contextlib.suppress(Interrupted):
        run_synthetic_jobs(parallel, 10**9, FLAKY, workers=workers, stop_after=stop_after, **options)
    run_synthetic_jobs(parallel, 10**9, FLAKY, workers=workers, **options)
    assert snapshot_without_jobs(parallel) == snapshot_without_jobs(serial)

    shutil.rmtree(parallel / "views")
    seeds = {shard.index: shard.seed for shard in RunDirectory(parallel).iter_shards()}
    run_synthetic_jobs(parallel, 10**9, FLAKY, workers=workers, new_shard_seeds=seeds, **options)
    assert snapshot_without_jobs(parallel) == snapshot_without_jobs(serial)


def test_a_banned_origin_is_tried_again_when_its_ban_expires(tmp_path, monkeypatch):
    monkeypatch.setattr(circuit_breaker, "EXPIRY_JOB_COUNT", 2)
    hanging = NoiseTask(failure_rate=1, failure_reason="timed_out", origins=frozenset(["only"]))
    run_synthetic_jobs(tmp_path, 1000, hanging)
    skipped = [reject["detail"].startswith("Skipped") for reject in read_rejects(tmp_path)]
    assert skipped == [False] * 3 + [True] * 2 + [False] * 3


def test_finite_inputs_are_all_processed_despite_failures(tmp_path):
    runner, jobs = run_synthetic_jobs(tmp_path, 10**9, NoiseTask(failure_rate=1), jobs=100)
    assert (jobs, runner.shortfalls, len(read_rejects(tmp_path))) == (100, [], 100)


@pytest.mark.parametrize("jobs", [1, 6, 7])
def test_extending_stops_at_the_end_of_finite_inputs(tmp_path, jobs):
    run_synthetic_jobs(tmp_path / "extended", 5, jobs=jobs)
    run_synthetic_jobs(tmp_path / "extended", 10**9, jobs=jobs, workers=3)
    run_synthetic_jobs(tmp_path / "once", 10**9, jobs=jobs)
    assert snapshot_directory(tmp_path / "extended") == snapshot_directory(tmp_path / "once")
    shutil.rmtree(tmp_path / "once/views")
    assert run_synthetic_jobs(tmp_path / "once", 10**9, jobs=jobs)[1] == 0
    assert len(read_rows(tmp_path / "once")) == 12 * jobs


def test_a_missing_shard_does_not_rerender_other_full_shards(tmp_path):
    run_synthetic_jobs(tmp_path, 150)
    before = snapshot_without_jobs(tmp_path)
    shutil.rmtree(tmp_path / "views")
    (tmp_path / "shards/00001.json").unlink()
    assert run_synthetic_jobs(tmp_path, 150, workers=2)[1] <= 4
    assert snapshot_without_jobs(tmp_path) == before


def test_crashes_that_stopped_a_run_are_retried_in_every_shard(tmp_path):
    run_synthetic_jobs(tmp_path / "once", 10**9, jobs=20)
    run_synthetic_jobs(tmp_path / "run", 12, jobs=20)
    runner, _ = run_synthetic_jobs(
        tmp_path / "run", 10**9, NoiseTask(failure_rate=1, failure_reason="worker_crashed"), jobs=20
    )
    assert runner.shortfalls
    run_synthetic_jobs(tmp_path / "run", 10**9, jobs=20)
    assert snapshot_without_jobs(tmp_path / "run") == snapshot_without_jobs(tmp_path / "once")
