"""Resuming, `regenerate` and `filter` on edited, damaged and interrupted runs. No worker is started."""

import json
import shutil
from unittest.mock import patch

import pytest

from engine.audit.run import audit_run
from engine.dataset.run_directory import RunDirectory
from engine.errors import UsageError
from engine.runtime.refilter import Refilter
from pipelines.mine.command import MineCommand
from pipelines.mine.config import load_mine_config
from pipelines.render.command import RenderCommand
from pipelines.render.config import load_render_config
from pipelines.runs import regenerate
from pipelines.runs.filter import FilterCommand
from pipelines.runs.regenerate import RegenerateCommand
from tests.model_files import encode_png, write_obj
from tests.support.catalog import CATALOG
from tests.support.runs import extract_stored_run, read_rows, snapshot_directory


def resume_run(run):
    config = load_render_config(None, {"out": str(run)}, RunDirectory(run).read_info().config)
    return RenderCommand(config).execute(print)


def regenerate_shards(run, shard_indices, seed=None, config_file=None):
    return RegenerateCommand(run, shard_indices, seed, config_file, {}).execute(print)


def filter_run(run, output_directory, **options):
    return FilterCommand(run, None, {"out": str(output_directory), **options}).execute(print)


def edit_card(text):
    text = text.replace("license: cc0-1.0", "license: other").replace(
        "## Checks", "Custom text.\n\n## Checks"
    )
    return text.replace("- **Turn random flips", "- **Please turn random flips")


@pytest.mark.slow
@pytest.mark.parametrize("name", [1, 2, "2-mined"])
def test_dataset_card_edits_are_preserved_by_every_command(tmp_path, name):
    run, filtered = extract_stored_run(name, tmp_path / "run"), tmp_path / "filtered"
    card_path = run / "README.md"
    card_path.write_text(edit_card(card_path.read_text()))
    before = snapshot_directory(run)
    with patch.object(Refilter, "run", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        filter_run(run, filtered)
    filter_run(run, filtered)
    assert snapshot_directory(run) == before
    regenerate_shards(run, [0])
    if name != "2-mined":
        resume_run(run)
    for directory in (run, filtered):
        text = (directory / "README.md").read_text()
        assert all(part in text for part in ("license: other", "Custom text.", "Please turn", "| Config |"))
        assert not any(part in text for part in ("Turn random", "is all `train`", "unfinished", "No shard"))
        assert ("- synthetic" in text) == (name != "2-mined")
        assert not audit_run(RunDirectory(directory), CATALOG).faults
    assert "`datagen filter` made this run" in (filtered / "README.md").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", [1, 2])
def test_resuming_and_filtering_again_repair_a_truncated_shard_and_keep_its_ids(tmp_path, name):
    run, filtered = extract_stored_run(name, tmp_path / "run"), tmp_path / "filtered"
    ids = [row["id"] for row in read_rows(run)]
    filter_run(run, filtered)
    for directory, repeat_command in (
        (filtered, lambda: filter_run(run, filtered)),
        (run, lambda: resume_run(run)),
    ):
        path = directory / "data/move/train-00001.parquet"
        path.write_bytes(path.read_bytes()[:5000])
        assert repeat_command() == []
        assert [row["id"] for row in read_rows(directory)] == ids
        assert not audit_run(RunDirectory(directory), CATALOG).faults


def test_an_interrupted_regeneration_fails_verification_until_it_is_finished(tmp_path):
    run, rewrite = extract_stored_run(2, tmp_path), regenerate.try_rewrite_shard

    def rewrite_first_shard_only(run_directory, task, shard, has_model_checks):
        if shard.index:
            raise KeyboardInterrupt
        return rewrite(run_directory, task, shard, has_model_checks)

    with (
        patch.object(regenerate, "try_rewrite_shard", rewrite_first_shard_only),
        pytest.raises(KeyboardInterrupt),
    ):
        regenerate_shards(run, [0, 1, 2, 3])
    resume_run(run)
    faults = audit_run(RunDirectory(run), CATALOG).faults
    assert [fault.location for fault in faults] == ["Shard 1", "Shard 2", "Shard 3"]
    assert {fault.remedy for fault in faults} == {f"datagen regenerate {run} --shard 1,2,3"}
    regenerate_shards(run, [1, 2, 3])
    assert not audit_run(RunDirectory(run), CATALOG).faults


def test_pending_seed_is_reused_and_the_current_shard_seed_cancels_it(tmp_path):
    run = RunDirectory(extract_stored_run(2, tmp_path))
    seeds = []
    for seed in (7, None):
        with (
            patch.object(RenderCommand, "run_jobs", side_effect=KeyboardInterrupt),
            pytest.raises(KeyboardInterrupt),
        ):
            regenerate_shards(run.root, [1], seed)
        seeds.append(run.read_info().pending_shard_seeds[1])
    assert seeds[0] == seeds[1] != run.shard_store.read_record(1).seed
    regenerate_shards(run.root, [1], run.shard_store.read_record(1).seed)
    assert not audit_run(run, CATALOG).faults


@pytest.mark.parametrize(("content", "state"), [("", "empty"), ('{"format_v', "damaged"), (None, "missing")])
def test_missing_or_corrupt_run_json_is_reported(tmp_path, content, state):
    run = extract_stored_run(2, tmp_path / "run")
    (run / "run.json").unlink()
    if content is not None:
        (run / "run.json").write_text(content)
    with pytest.raises(UsageError, match=f"run.json is {state}.*backup"):
        RenderCommand(load_render_config(None, {"scenes": ["indoor"], "out": str(run)}))
    with pytest.raises(UsageError, match=f"run.json is {state}"):
        audit_run(RunDirectory(run), CATALOG)


def test_refiltering_a_changed_source_raises_usage_error(tmp_path):
    run = extract_stored_run(1, tmp_path / "run")
    filter_run(run, tmp_path / "filtered")
    config = load_render_config(None, {"out": str(run), "pairs": 16}, RunDirectory(run).read_info().config)
    RenderCommand(config).execute(print)
    with pytest.raises(UsageError, match="The source was extended"):
        filter_run(run, tmp_path / "filtered")


def start_run(command):
    """Stores the settings and a placeholder for a shard, without starting a worker."""
    with (
        patch.object(type(command), "run_jobs", side_effect=KeyboardInterrupt),
        pytest.raises(KeyboardInterrupt),
    ):
        command.execute(print)
    stored = extract_stored_run("2-mined", command.run_directory.root.with_name("stored"))
    for name in ("data", "shards"):
        shutil.copytree(stored / name, command.run_directory.root / name)


def test_mine_reports_the_videos_that_differ(tmp_path):
    (clips := tmp_path / "clips").mkdir()
    for name in ("changed", "removed", "renamed", "same"):
        (clips / f"{name}.mp4").write_text(name)
    config = load_mine_config(
        None, {"videos": [str(clips)], "candidates_only": True, "out": str(tmp_path / "run")}
    )
    start_run(MineCommand(config))
    (clips / "changed.mp4").write_text("other content")
    (clips / "added.mp4").write_text("added")
    (clips / "removed.mp4").unlink()
    (clips / "renamed.mp4").rename(clips / "new.mp4")
    with pytest.raises(UsageError) as error:
        MineCommand(config)
    assert (
        "its videos differ (added.mp4 was added, changed.mp4 has changed, "
        "removed.mp4 is no longer among them, renamed.mp4 is now new.mp4)"
    ) in str(error.value)
    assert str(tmp_path) not in (tmp_path / "run/inputs.json").read_text()


def test_regenerate_reports_moved_and_changed_inputs_without_render_options(tmp_path):
    models, moved, run = tmp_path / "models", tmp_path / "moved", tmp_path / "run"
    models.mkdir()
    (models / "albedo.png").write_bytes(encode_png((200, 0, 0)))
    write_obj(models / "block.obj", "map_Kd albedo.png")
    start_run(RenderCommand(load_render_config(None, {"objects": [str(models)], "out": str(run)})))
    info = (run / "run.json").read_bytes()
    models.rename(moved)
    with pytest.raises(
        UsageError, match=r"models does not exist.*--config FILE\.toml.*objects = \["
    ) as missing:
        regenerate_shards(run, [0], 7)
    (moved / "albedo.png").write_bytes(encode_png((0, 200, 0)))
    (tmp_path / "moved.toml").write_text(f"objects = {json.dumps([str(moved)])}")
    with pytest.raises(
        UsageError, match=r"block\.obj or a file that it refers to \(.*albedo\.png"
    ) as changed:
        regenerate_shards(run, [0], 7, tmp_path / "moved.toml")
    assert not any(option in f"{missing.value} {changed.value}" for option in ("--objects", "--out"))
    assert (run / "run.json").read_bytes() == info
