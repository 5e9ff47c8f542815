"""Model checks and filtering through the real runner, with models that respond by image hash."""

import contextlib
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.dataset.run_directory import RunDirectory
from engine.errors import DatagenError
from engine.models.client import CachedModelClient
from engine.runtime.model_check_evaluator import ViewEvaluator
from engine.runtime.model_check_executor import ModelCheckExecutor
from engine.runtime.refilter import Refilter
from engine.runtime.scheduler import MAX_UNCHECKED_JOBS
from tests.support.catalog import load_builtin_checks
from tests.support.mock_vlm import NO_FAULT
from tests.support.runs import read_rejects, read_rows, snapshot_directory
from tests.support.synthetic_run import Interrupted, NoiseTask, run_synthetic_jobs

TASK = NoiseTask(failure_rate=0.1, dark_fraction=0.15)


class HashModel:
    def __init__(self, create_response, fail_after=None):
        self.create_response, self.fail_after, self.queried_images = create_response, fail_after, []

    def answer_queries(self, queries):
        for query in queries:
            if self.fail_after is not None and len(self.queried_images) >= self.fail_after:
                raise DatagenError("the model is down")
            self.queried_images.append(query.images[0])
            yield self.create_response(zlib.crc32(query.images[0]) / 2**32)


def create_client(fail_after=None, failure_rate=0.15):
    yolo = HashModel(lambda hash_fraction: [[hash_fraction, 0, 0, 4, 4]])
    vlm = HashModel(
        lambda hash_fraction: (
            NO_FAULT | {"intersection": "yes" if hash_fraction >= 1 - failure_rate else "no"}
        ),
        fail_after,
    )
    return CachedModelClient({"yolo": "finder", "vlm": "critic"}, {"yolo": yolo, "vlm": vlm})


def run_refilter(source, target, client, limits):
    refilter_command = Refilter(
        RunDirectory(source), RunDirectory(target), {"camera": TASK}, limits, load_builtin_checks()
    )
    evaluator = ViewEvaluator(client.names, limits)
    required_roles = refilter_command.find_required_roles(evaluator, client)
    executor = ModelCheckExecutor(refilter_command.target, evaluator, client, 2)
    with (
        refilter_command.target.acquire_lock(refilter_command.source.read_info()),
        contextlib.closing(executor),
    ):
        refilter_command.run(executor, lambda job_count: None)
    return required_roles


@pytest.mark.slow
@settings(max_examples=10)
@given(
    pairs=st.integers(1, 50),
    workers=st.integers(2, 6),
    stop_after=st.integers(0, 9),
    fail_after=st.integers(0, 20),
)
def test_workers_interruptions_and_outages_change_no_row(
    tmp_path_factory, pairs, workers, stop_after, fail_after
):
    uninterrupted, interrupted = (
        tmp_path_factory.mktemp("uninterrupted"),
        tmp_path_factory.mktemp("interrupted"),
    )
    run_synthetic_jobs(uninterrupted, pairs, TASK, client=create_client())
    for options in (
        {"client": create_client(), "stop_after": stop_after},
        {"client": create_client(fail_after)},
    ):
        with contextlib.suppress(Interrupted, DatagenError):
            run_synthetic_jobs(interrupted, pairs, TASK, workers=workers, **options)
    run_synthetic_jobs(interrupted, pairs, TASK, workers=workers, client=create_client())
    assert len(read_rows(uninterrupted)) == pairs
    assert (read_rows(interrupted), read_rejects(interrupted)) == (
        read_rows(uninterrupted),
        read_rejects(uninterrupted),
    )


def test_an_outage_rejects_nothing_and_preserves_renders_and_responses(tmp_path):
    first, second = create_client(fail_after=1), create_client()
    with pytest.raises(DatagenError, match="is down"):
        run_synthetic_jobs(tmp_path, 5, client=first)
    assert len(list(tmp_path.glob("views/*/*.msgpack"))) == 1
    assert not read_rows(tmp_path) and not read_rejects(tmp_path)
    run_synthetic_jobs(tmp_path, 5, client=second)
    for role in first.names:
        assert first.running_models[role].queried_images and not set(
            first.running_models[role].queried_images
        ) & set(second.running_models[role].queried_images)


def test_rendering_pauses_at_the_unchecked_job_limit(tmp_path):
    with pytest.raises(DatagenError):
        run_synthetic_jobs(tmp_path, 10_000, client=create_client(fail_after=0))
    assert len(list(tmp_path.glob("views/*/*.msgpack"))) == MAX_UNCHECKED_JOBS


def test_a_model_gets_only_views_that_passed_earlier_checks_and_is_named_in_rows(tmp_path):
    run_synthetic_jobs(tmp_path, 60, TASK, client=(client := create_client()))
    rejects = [(reject["stage"], reject["reason"]) for reject in read_rejects(tmp_path)]
    yolo, vlm = (len(model.queried_images) for model in client.running_models.values())
    assert yolo - vlm == rejects.count(("model", "not_detected")) > 0
    kept = sum(shard.statistics.kept_views for shard in RunDirectory(tmp_path).iter_shards())
    assert vlm - kept == rejects.count(("model", "meshes_intersect")) > 0
    for row in read_rows(tmp_path):
        assert {check["model"] for check in row["checks"]} == {None, "finder", "critic"}
    assert "| `vlm` | critic |" in (tmp_path / "README.md").read_text()


def test_filtering_with_the_same_checks_sends_no_query_and_writes_equal_files(tmp_path):
    run_synthetic_jobs(tmp_path / "run", 50, TASK, client=create_client())
    before = snapshot_directory(tmp_path / "run")
    assert (
        run_refilter(tmp_path / "run", tmp_path / "new", CachedModelClient(create_client().names, {}), {})
        == set()
    )
    assert snapshot_directory(tmp_path / "run") == before
    assert snapshot_directory(tmp_path / "new/data") == snapshot_directory(tmp_path / "run/data")


def test_a_looser_limit_queries_only_newly_accepted_views(tmp_path):
    run_synthetic_jobs(tmp_path / "run", 50, TASK, client=create_client())
    client = create_client()
    assert run_refilter(tmp_path / "run", tmp_path / "new", client, {"yolo_confidence": 0}) == {"vlm"}
    undetected_count = sum(reject["reason"] == "not_detected" for reject in read_rejects(tmp_path / "run"))
    assert (
        len(client.running_models["yolo"].queried_images),
        len(client.running_models["vlm"].queried_images),
    ) == (0, undetected_count)
    old, new = ({row["id"]: row for row in read_rows(tmp_path / name)} for name in ("run", "new"))
    assert len(new) > len(old)
    for side in ("source_image", "target_image"):
        assert all(new[key][side] == old[key][side] for key in old.keys() & new.keys())


def test_cached_responses_are_specific_to_a_model(tmp_path):
    run_synthetic_jobs(tmp_path / "run", 5, TASK, client=(client := create_client()))
    other = CachedModelClient({"yolo": "finder", "vlm": "another"}, client.running_models)
    assert run_refilter(tmp_path / "run", tmp_path / "new", other, {}) == {"vlm"}


def test_a_run_whose_views_a_model_rejected_can_be_filtered_without_that_model(tmp_path):
    runner, _ = run_synthetic_jobs(
        tmp_path / "run", 500, NoiseTask(failure_rate=0.3), client=create_client(failure_rate=1)
    )
    assert "8 consecutive jobs produced no pair" in runner.shortfalls[0] and list(
        tmp_path.glob("run/views/*/*.failed")
    )
    run_refilter(tmp_path / "run", tmp_path / "new", CachedModelClient({}, {}), {})
    assert read_rows(tmp_path / "new") and not read_rows(tmp_path / "run")
