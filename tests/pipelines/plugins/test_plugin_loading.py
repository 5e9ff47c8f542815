import re
import subprocess
import sys
from pathlib import Path

import pytest

from engine.core.job import JobRef
from engine.core.records import Pair
from engine.dataset.rows import validate_pair_columns
from engine.errors import DatagenError, UsageError
from engine.runtime.workers.local_ray import import_private_ray
from pipelines.plugins.loading import load_plugins, load_render_tasks
from pipelines.render.command import RenderCommand
from pipelines.render.config import load_render_config

SOURCE = (Path(__file__).parents[2] / "support" / "fill_plugin.py").read_text(encoding="utf-8")


def write_plugin(directory, old="", new="", file_name="plugin.py"):
    assert old in SOURCE
    (directory / file_name).write_text(SOURCE.replace(old, new, 1), encoding="utf-8")
    return str(directory / file_name)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("LEVELS = (", "LEVELS = = (", "line 14: SyntaxError"),
        ("import numpy", "import numpy_typo", "line 5: ModuleNotFoundError"),
        ("LEVELS = ", "raise SystemExit(3)\nLEVELS = ", "line 14: SystemExit: 3"),
        ("FillTask(Task)", "FillTask", "it defines no task"),
        ('    name = "fill"\n', "", "FillTask declares no `name`"),
        ('name = "fill"', 'name = "camera"', "the task name 'camera' is taken"),
        ('name = "fill"', 'name = "motion"', "the task name 'motion' is taken"),
        ('name = "fill"', 'name = "nul"', "the task name 'nul' is taken"),
        ('name = "fill"', 'name = "../fill"', "the task name '../fill' must be"),
        ("def plan_job", "def plan", "FillTask does not implement plan_job"),
        ('"level": int', '"subject": str', "'subject' of fill collides with a common column"),
        ('"level": int', '"answer": int', "collides with a built-in column of type str"),
        ('"level": int', '"level": np.ndarray', "has the unsupported type ndarray"),
        ('"level": int', '"level": int | str', "has the unsupported type int | str"),
        ('"level": int', '"level": list[list[bytes]]', "has the unsupported type"),
        ('"level": int', '"a.b": int', "the column name 'a.b' must be"),
        ("(GrayLevelCheck(),)", "(GrayLevelCheck,)", "such as GrayLevelCheck()"),
        ("(GrayLevelCheck(),)", "GrayLevelCheck()", "checks must be a tuple"),
        ('"gray_level", 0.2', '"brightness", 0.2', "the check name 'brightness' is taken"),
        ('"gray_level", 0.2', '"gray_level", 30', "its `max_score`, which is 1"),
        ("name, limit, reason", "name, limit, cause", "GrayLevelCheck.reason: it is not declared"),
        ('name = "fill"', 'name, required_inputs = "fill", ("scene",)', "(did you mean scenes?)"),
        ('name = "fill"', 'name, required_inputs = "fill", "scenes"', "FillTask.required_inputs"),
        ('name = "fill"', 'name, scorers = "fill", ("pixelmatch",)', "(did you mean pixel_match?)"),
    ],
)
def test_invalid_plugin_raises_usage_error(tmp_path, old, new, message):
    path = write_plugin(tmp_path, old, new)
    with pytest.raises(UsageError, match=f"^--plugin {re.escape(path)}.*{re.escape(message)}"):
        load_render_config(None, {"plugin": (path,)})


def test_a_missing_file_is_an_error(tmp_path):
    with pytest.raises(UsageError, match="No such file"):
        load_plugins([str(tmp_path / "absent.py")])


def test_two_plugins_cannot_share_a_name_but_one_may_be_repeated(tmp_path):
    first, second = write_plugin(tmp_path), write_plugin(tmp_path, "(40,", "(41,", "second.py")
    assert len(load_plugins([first, first])) == 1
    with pytest.raises(UsageError, match=r"the task name 'fill' is taken by plugin\.py"):
        load_plugins([first, second])
    third = write_plugin(tmp_path, 'name = "fill"', 'name = "flood"', "third.py")
    with pytest.raises(UsageError, match=r"the check name 'gray_level' is taken by plugin\.py"):
        load_plugins([first, third])


def test_a_config_file_names_a_plugin_relative_to_itself_and_sets_its_limits(tmp_path):
    write_plugin(tmp_path)
    (tmp_path / "run.toml").write_text('plugin = "plugin.py"\ntasks = "fill"\n[limits]\ngray_level = 0.4\n')
    run = RenderCommand(load_render_config(tmp_path / "run.toml", {"out": str(tmp_path / "run")}))
    assert [task.name for task in run.plan.tasks] == ["fill"]
    assert run.info.config["limits"]["gray_level"] == 0.4
    assert "plugin" not in run.info.config


def test_a_plugin_whose_tasks_do_not_run_is_an_error(tmp_path):
    options = {"plugin": (write_plugin(tmp_path),), "scenes": "indoor", "out": str(tmp_path / "run")}
    with pytest.raises(UsageError, match="is not used by camera, only by fill"):
        RenderCommand(load_render_config(None, options))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"color": "red"}, "the column color, which is not in its `columns`"),
        ({"level": None}, "no level. Fill it"),
        ({"level": "high"}, "level='high', but declares that column as int"),
    ],
)
def test_a_pair_must_match_the_declared_columns(tmp_path, changes, message):
    description = load_render_tasks([write_plugin(tmp_path)])["fill"].build_description()
    columns = {"level": 1, "levels": [1.0], "swatch": b"image"}
    validate_pair_columns(description, Pair(None, None, "", "", "", columns))
    with pytest.raises(DatagenError, match=re.escape(message)):
        validate_pair_columns(description, Pair(None, None, "", "", "", columns | changes))


@pytest.mark.slow
def test_a_job_runs_in_a_process_that_cannot_read_the_file(tmp_path):
    cloudpickle = import_private_ray().cloudpickle
    path = write_plugin(tmp_path)
    task = load_render_tasks([path])["fill"](load_render_config(None, {"plugin": (path,)}), None)
    payload = cloudpickle.dumps((task, task.plan_job(JobRef(0, 0, 0, 0))))
    Path(path).unlink()
    code = (
        "import pickle, sys; task, job = pickle.load(sys.stdin.buffer);"
        "print(len(task.build_job_pairs(job.ref, job.perform(0))))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], input=payload).strip() == b"2"
