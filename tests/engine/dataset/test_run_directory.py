import json

import pytest

from engine.dataset.run_directory import RunDirectory
from engine.errors import DatagenError, UsageError
from tests.support.runs import snapshot_directory
from tests.support.synthetic_run import NoiseTask, run_synthetic_jobs


@pytest.mark.parametrize("name", ["notes.txt", "run.json", "data"])
def test_a_directory_with_other_files_is_not_modified(tmp_path, name):
    (tmp_path / name).write_text('{"mine": true}')
    before = snapshot_directory(tmp_path)
    with pytest.raises(UsageError, match=r"contains no run\.json|is not a datagen run"):
        run_synthetic_jobs(tmp_path, 5)
    assert snapshot_directory(tmp_path) == before


def test_a_settings_mismatch_names_the_setting(tmp_path):
    run_synthetic_jobs(tmp_path, 5)
    before = snapshot_directory(tmp_path)
    with pytest.raises(UsageError, match="seed was 0 and is now 7"):
        run_synthetic_jobs(tmp_path, 5, seed=7)
    assert snapshot_directory(tmp_path) == before


def test_a_locked_run_raises(tmp_path):
    run_synthetic_jobs(tmp_path, 5)
    run_directory = RunDirectory(tmp_path)
    with (
        run_directory.acquire_lock(run_directory.read_info()),
        pytest.raises(DatagenError, match="Another datagen process"),
    ):
        run_synthetic_jobs(tmp_path, 5)


def test_a_later_format_version_raises(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(UsageError, match="later release"):
        RunDirectory(tmp_path).read_info()


@pytest.mark.parametrize("damage", [lambda job: job[:100], lambda job: job.replace(b"IDAT", b"IDAX", 1)])
def test_a_damaged_job_is_rerun(tmp_path, damage):
    run_synthetic_jobs(tmp_path / "run", 12)
    job = next(tmp_path.glob("run/views/*/*"))
    job.write_bytes(damage(job.read_bytes()))
    run_synthetic_jobs(tmp_path / "run", 20)
    run_synthetic_jobs(tmp_path / "fresh", 20)
    assert snapshot_directory(tmp_path / "run") == snapshot_directory(tmp_path / "fresh")


def test_credits_are_escaped_in_the_card(tmp_path):
    run_synthetic_jobs(tmp_path, 5, NoiseTask(text="![x](y) <img src=z>\n# {{ 7*7 }}"))
    assert r"- \!\[x\](y) \<img src=z\> \# {{ 7\*7 }} (CC-BY-4.0)" in (tmp_path / "README.md").read_text()
