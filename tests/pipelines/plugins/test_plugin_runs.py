"""Every command on a run of a plugin's task."""

import json
import shutil
import tarfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from datagen import open_run
from engine.audit.run import audit_run
from engine.dataset.run_directory import RunDirectory
from engine.dataset.schema import PAIRS
from engine.errors import UsageError
from engine.report.contents import build_report_data
from pipelines.cli import cli
from tests.support.catalog import CATALOG
from tests.support.cluster import Cluster
from tests.support.runs import read_rejects, read_rows

pytestmark = pytest.mark.slow

SOURCE = (Path(__file__).parents[2] / "support" / "fill_plugin.py").read_text(encoding="utf-8")
RENDER = ("render", "--tasks", "fill", "--pairs", 6, "--workers", 1, "--limits", "gray_level=0.3")


def invoke_command(*arguments):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    path = tmp_path_factory.mktemp("plugin") / "fill.py"
    path.write_text(SOURCE, encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def original_run(datagen, plugin):
    datagen(*RENDER, "--plugin", plugin.name, "--out", "run", cwd=plugin.parent)
    return plugin.parent / "run"


@pytest.fixture
def run(original_run, tmp_path):
    return shutil.copytree(original_run, tmp_path / "run")


@pytest.fixture
def decoy_plugin(tmp_path):
    """A file with the plugin's name, which fails the test if it is executed."""
    (tmp_path / "fill.py").write_text("import pytest\npytest.fail('executed')\n")
    return tmp_path / "fill.py"


def test_workers_write_plugin_columns_and_apply_plugin_limits(run):
    [path] = run.glob("data/fill/train-*.parquet")
    assert pq.read_schema(path).names == [*PAIRS.names, "level", "levels", "swatch", "remark"]
    assert [pair.row["levels"] for pair in open_run(run)] == [[90, 220], [150, 220]] * 3
    assert {(row["reason"], row["figures"][0]["limit"]) for row in read_rejects(run)} == {
        ("fill_too_dark", 0.3)
    }
    assert "The `fill` task comes from the plugin fill.py" in (run / "README.md").read_text(encoding="utf-8")


def test_verify_reports_a_skipped_custom_audit(run, plugin):
    assert "The fill task's own audit was not run: it needs --plugin fill.py." in invoke_command(
        "verify", run
    )
    assert invoke_command("verify", run, "--plugin", plugin) == "Verified 6 pairs in 1 shard.\n"
    faults = audit_run(RunDirectory(run), CATALOG, custom_audits={"fill": lambda row: ["it is false"]}).faults
    assert faults and all(fault.problem.endswith("it is false") for fault in faults)


def test_the_report_needs_only_the_stored_declarations(run):
    invoke_command("report", run)
    info = RunDirectory(run).read_info()
    contents, _ = build_report_data(RunDirectory(run), info, CATALOG.merge(info.plugins))
    [task] = contents["tasks"]
    assert task["coverage"][0]["title"] == "level" and task["coverage"][0]["counts"] == [[6]]
    assert [threshold["check"] for threshold in task["thresholds"]] == ["gray_level"]
    assert contents["cards"][task["sample"][0]]["custom"]["level"] == 220
    assert "Use lighter fills. To keep more, lower `gray_level`" in RunDirectory(run).report_path.read_text(
        "utf-8"
    )


def test_an_export_includes_plugin_columns(run, tmp_path):
    invoke_command("export", run, "--format", "webdataset", "--sample", 4, "--out", tmp_path / "export")
    with tarfile.open(tmp_path / "export" / "fill" / "train-00000.tar") as tar:
        name = next(name for name in tar.getnames() if name.endswith(".json"))
        assert json.load(tar.extractfile(name))["metadata"]["level"] == 220


def test_filter_applies_plugin_limits(run, plugin, tmp_path):
    invoke_command("filter", run, "--plugin", plugin, "--limits", "gray_level=0.5", "--out", tmp_path / "out")
    assert [row["levels"] for row in read_rows(tmp_path / "out")] == [[150, 220]] * 3
    assert "Verified 3 pairs" in invoke_command("verify", tmp_path / "out")


def test_regenerate_and_resuming_accept_a_moved_plugin(run, plugin, tmp_path):
    expected_rows, moved = read_rows(run), shutil.copy(plugin, tmp_path / "moved.py")
    shutil.rmtree(run / "data")
    invoke_command("regenerate", run, "--shard", 0, "--plugin", moved)
    invoke_command(*RENDER, "--plugin", moved, "--out", run)
    assert read_rows(run) == expected_rows


@pytest.mark.parametrize("command", [("filter", "--out", "unused"), ("regenerate", "--shard", 0)])
def test_the_same_file_is_required_and_no_other_is_executed(run, decoy_plugin, command):
    info = json.loads((run / "run.json").read_bytes())
    info["config"]["plugin"] = [str(decoy_plugin)]
    (run / "run.json").write_text(json.dumps(info))
    with pytest.raises(UsageError, match=r"it was made with --plugin fill\.py"):
        invoke_command(*command, run)
    with pytest.raises(UsageError, match=r"the plugin fill\.py has changed"):
        invoke_command(*command, run, "--plugin", decoy_plugin)


def test_resuming_rejects_a_changed_or_missing_plugin(run, tmp_path):
    (tmp_path / "fill.py").write_text(SOURCE.replace("(40,", "(41,"), encoding="utf-8")
    with pytest.raises(UsageError, match=r"the plugin fill\.py has changed"):
        invoke_command(*RENDER, "--plugin", tmp_path / "fill.py", "--out", run)
    with pytest.raises(UsageError, match=r"it was made with --plugin fill\.py"):
        invoke_command("render", "--tasks", "fill", "--out", run)


def test_a_cluster_whose_nodes_cannot_read_the_plugin_gives_the_same_rows(
    datagen, plugin, original_run, tmp_path
):
    with Cluster() as cluster:
        cluster.add_node(hidden_directory=plugin.parent)
        options = "--plugin", plugin, "--address", cluster.address, "--out", tmp_path / "run"
        result = datagen(*RENDER, *options, env=cluster.environment)
    assert "1 worker on 1 node" in result.stderr
    assert read_rows(tmp_path / "run") == read_rows(original_run)
