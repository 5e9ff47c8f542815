import re
from pathlib import Path

from engine.core.reasons import COMMON_REASONS
from engine.report.advice import DEFAULT_ADVICE, explain_reason
from engine.runtime.workers.worker import WORKER_FAILURE_REASONS
from pipelines.cli import cli
from tests.support.catalog import CATALOG

ROOT = Path(__file__).parents[3]


def list_all_reasons():
    packages = ("engine", "pipelines", "blender_scripts", "assets_manifest")
    source = "".join(path.read_text("utf-8") for name in packages for path in (ROOT / name).rglob("*.py"))
    raised = re.findall(r'AssetError\(\s*"(\w+)"', source)
    assert "corrupt_file" in raised
    declared = {reason for task in CATALOG.tasks.values() for reason in task.reasons}
    declared |= {*COMMON_REASONS, *(check.reason for check in CATALOG.checks.values())}
    return {*raised, "missing_side_file", "missing_texture", *WORKER_FAILURE_REASONS, *declared}


def test_every_reason_has_meaning_and_advice():
    explained = {reason: explain_reason(reason, "render", CATALOG) for reason in list_all_reasons()}
    assert [
        name
        for name, explanation in explained.items()
        if not explanation["meaning"] or explanation["advice"] == DEFAULT_ADVICE
    ] == []


def test_advice_names_only_existing_options_and_checks():
    text = " ".join(explain_reason(reason, "render", CATALOG)["advice"] for reason in list_all_reasons())
    options = {name for command in cli.commands.values() for option in command.params for name in option.opts}
    assert set(re.findall(r"--[a-z-]+", text)) <= options
    assert set(re.findall(r"(?:raise|lower) `(\w+)` (?:with|or)", text)) <= set(CATALOG.checks)


def test_advice_relaxes_only_relaxable_limits_in_correct_direction():
    assert (
        "raise `burnt_out` with `datagen filter" in explain_reason("too_bright", "render", CATALOG)["advice"]
    )
    assert (
        "lower `clearance` with `--limits` in a new `datagen render`"
        in (explain_reason("too_close_to_surface", "render", CATALOG)["advice"])
    )
    assert "in a new `datagen mine`" in explain_reason("blurred", "mine", CATALOG)["advice"]
    assert "Leave the limit" in explain_reason("views_look_alike", "render", CATALOG)["advice"]
