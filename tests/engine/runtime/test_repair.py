import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.models.client import CachedModelClient
from tests.support.runs import snapshot_directory
from tests.support.synthetic_run import NoiseTask, run_synthetic_jobs

TASKS = NoiseTask(dark_fraction=0.2), NoiseTask(name="move", failure_rate=0.1)


def truncate_file(path):
    path.write_bytes(path.read_bytes()[:100])


def flip_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    path.write_bytes(content)


DAMAGES = truncate_file, flip_byte, lambda path: path.write_bytes(b""), lambda path: path.unlink()


@pytest.fixture(scope="module")
def intact_run(tmp_path_factory):
    run = tmp_path_factory.mktemp("intact")
    run_synthetic_jobs(run, 50, *TASKS)
    return run


@pytest.mark.slow
@settings(max_examples=20)
@given(data=st.data(), workers=st.integers(1, 4))
def test_resuming_restores_any_damaged_files(intact_run, tmp_path_factory, data, workers):
    run = shutil.copytree(intact_run, tmp_path_factory.mktemp("damaged") / "run")
    names = sorted(path for path in snapshot_directory(run) if len(path.parts) > 1)
    damaged = data.draw(
        st.dictionaries(st.sampled_from(names), st.sampled_from(DAMAGES), min_size=1, max_size=6)
    )
    for name, damage in damaged.items():
        damage(run / name)
    _, job_count = run_synthetic_jobs(run, 50, *TASKS, workers=workers)
    assert job_count == sum(name.parts[0] == "views" for name in damaged)
    assert snapshot_directory(run) == snapshot_directory(intact_run)


def test_a_deleted_job_directory_is_restored(intact_run, tmp_path):
    run = shutil.copytree(intact_run, tmp_path / "run")
    shutil.rmtree(next(run.glob("views/00001-*")))
    run_synthetic_jobs(run, 50, *TASKS)
    assert snapshot_directory(run) == snapshot_directory(intact_run)


def test_restoring_a_job_never_replaces_intact_rows(tmp_path):
    run_synthetic_jobs(tmp_path, 40)
    before, job_path = snapshot_directory(tmp_path / "data"), min(tmp_path.glob("views/*/*"))
    job_path.unlink()
    assert run_synthetic_jobs(tmp_path, 40, NoiseTask(image_size=9))[1] == 1
    assert job_path.exists() and snapshot_directory(tmp_path / "data") == before


def test_jobs_that_the_user_discarded_are_not_rendered_again(tmp_path):
    run_synthetic_jobs(tmp_path, 80)
    shutil.rmtree(tmp_path / "views")
    assert run_synthetic_jobs(tmp_path, 90)[1] == 2
    assert run_synthetic_jobs(tmp_path, 90)[1] == 0
    min(tmp_path.glob("views/00002-*/*")).unlink()
    assert run_synthetic_jobs(tmp_path, 90)[1] == 1


def test_damaged_model_check_results_are_restored_from_cached_responses(tmp_path):
    class Detector:
        def answer_queries(self, queries):
            return ([[0.9, 0, 0, 4, 4]] for _ in queries)

    run_synthetic_jobs(tmp_path, 40, client=CachedModelClient({"yolo": "finder"}, {"yolo": Detector()}))
    before, results_path = snapshot_directory(tmp_path / "data"), min(tmp_path.glob("views/*/*.verdicts"))
    size = results_path.stat().st_size
    truncate_file(results_path)
    assert run_synthetic_jobs(tmp_path, 40, client=CachedModelClient({"yolo": "finder"}, {}))[1] == 0
    assert results_path.stat().st_size == size and snapshot_directory(tmp_path / "data") == before
