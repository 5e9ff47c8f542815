"""`datagen mine` on numbered frames, copies, and the runs of release 0.2.0."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from engine.core import input_cache
from engine.core.job import JobRef
from engine.errors import UsageError
from engine.runtime.workers.local_ray import import_private_ray
from engine.video import sources
from pipelines.mine.command import FINGERPRINT_VERSION_KEY, MineCommand
from pipelines.mine.config import load_mine_config
from tests.support.clips import FRAME_RATE, SyntheticShot, write_frames, write_video
from tests.support.mining import mine_clip
from tests.support.runs import read_rows


def plan_run(directory, **options):
    options |= {"videos": (str(directory),), "candidates_only": True, "out": str(directory / "run")}
    return MineCommand(load_mine_config(None, options))


@pytest.mark.slow
def test_frames_and_a_copy_of_them_are_mined_with_one_origin(datagen, tmp_path):
    frames = list(SyntheticShot().generate_frames())
    write_frames(tmp_path / "walk", frames)
    write_video(tmp_path / "rotated.mp4", map(np.rot90, frames))
    (tmp_path / "more.zip").write_bytes(b"PK")
    options = "--candidates-only", "--fps", FRAME_RATE, "--workers", 1, "--test-fraction", 0
    stderr = datagen("mine", tmp_path, *options, "--out", tmp_path / "run").stderr
    assert "shares footage with" in stderr and "'more.zip': an archive" in stderr
    rows = read_rows(tmp_path / "run")
    assert {row["video"] for row in rows} == {"walk/#.jpg", "rotated.mp4"}
    assert len({row["origin"] for row in rows}) == 1 and all(row["target_time"] > 1.45 for row in rows)
    assert not (tmp_path / "run/.fingerprints").exists()
    [task] = plan_run(tmp_path, fps=FRAME_RATE, test_fraction=0).plan.tasks
    assert task.origins == {rows[0]["origin"]}


def test_worker_on_another_node_receives_every_frame(tmp_path, monkeypatch):
    write_frames(tmp_path / "driver", SyntheticShot().generate_frames())
    [video] = sources.find_videos([tmp_path / "driver"], FRAME_RATE).videos
    server = input_cache.InputFileServer({video.content_hash: video.paths})
    actor = SimpleNamespace(
        list_files=SimpleNamespace(remote=server.list_files),
        read_chunk=SimpleNamespace(remote=server.read_chunk),
    )
    ray = import_private_ray()
    monkeypatch.setattr(ray, "get_actor", lambda name: actor)
    monkeypatch.setattr(ray, "get", lambda value: value)
    listing = server.list_files(video.content_hash)
    # The driver's modification times differ from the worker's, which simulates separate disks.
    actor.list_files.remote = lambda content_hash: [(path, (signature[0], 0)) for path, signature in listing]
    cache = input_cache.InputFileCache()
    cache.enable_copying()
    monkeypatch.setattr(sources, "get_local_path", cache.get_local_path)
    with cache._exit_stack:
        source = video.fetch_source()
        (tmp_path / "driver").rename(tmp_path / "moved")
        assert len(mine_clip(source).views) == 1


def test_fps_is_an_error_without_frames_and_its_default_is_logged(tmp_path):
    SyntheticShot().write_clip(tmp_path / "walk.mp4", 1)
    with pytest.raises(UsageError, match="--fps applies only to numbered frames"):
        plan_run(tmp_path, fps=30)
    write_frames(tmp_path / "frames", SyntheticShot().generate_frames(1))
    [notice] = plan_run(tmp_path).notices
    assert "1 frame sequence at 25 frames a second" in notice


def test_a_run_of_release_0_2_keeps_its_inputs_and_origins(tmp_path):
    SyntheticShot().write_clip(tmp_path / "walk.mp4", 1)
    info = plan_run(tmp_path).info.model_dump(mode="json")
    del info["versions"][FINGERPRINT_VERSION_KEY], info["config"]["fps"]
    (tmp_path / "run").mkdir()
    (tmp_path / "run/run.json").write_text(json.dumps(info))
    write_frames(tmp_path / "frames", SyntheticShot().generate_frames(1))
    run = plan_run(tmp_path)
    job = run.plan.tasks[0].plan_job(JobRef(0, 0, 0, 0))
    assert run.info.inputs == info["inputs"] and FINGERPRINT_VERSION_KEY not in run.info.versions
    assert job.create_empty_record().origin == f"video-{job.video.content_hash[:16]}"
    assert "frames/#.jpg" in run.notices[0]
