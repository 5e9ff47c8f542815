"""Checklists in runs of each format version."""

import pytest

import datagen
from engine.audit.run import audit_run
from engine.dataset.card import write_card
from engine.dataset.run_directory import RunDirectory
from engine.runtime.shard_writer import rewrite_shard
from pipelines.render.command import EMPTY_INPUTS
from pipelines.render.config import load_render_config
from pipelines.tasks.compose.task import ComposeTask
from tests.support.catalog import CATALOG
from tests.support.runs import extract_stored_run, read_rows


@pytest.mark.parametrize(("format_version", "expected_answers"), [(2, {True}), (3, {True, False})])
def test_a_rewritten_shard_has_only_the_items_that_its_format_can_label(
    tmp_path, format_version, expected_answers
):
    run_directory = RunDirectory(extract_stored_run(format_version, tmp_path))
    stored_rows = read_rows(tmp_path, "compose")
    shard = next(shard for shard in run_directory.iter_shards() if shard.task == "compose")
    task = ComposeTask(load_render_config(None, {}), EMPTY_INPUTS)
    rewrite_shard(run_directory, task, shard, has_model_checks=False)
    assert read_rows(tmp_path, "compose") == stored_rows
    write_card(run_directory, CATALOG)
    assert not audit_run(run_directory, CATALOG).faults
    for pair in datagen.open_run(tmp_path, task="compose"):
        assert {item.expected_answer for item in pair.checklist} == expected_answers
        assert {item["expected_answer"] for item in pair.row["checklist"]} == expected_answers
