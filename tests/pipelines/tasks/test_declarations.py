import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

from engine.audit.labels import AUDITS
from engine.checks.optional import MODEL_CHECKS
from engine.core.check import Check
from engine.dataset.schema import FORMAT_VERSION, PAIRS, build_pairs_schema, parse_column_type
from engine.scoring.registry import SCORERS
from pipelines.tasks.catalog import CATALOG_PATH, generate_catalog_text
from pipelines.tasks.registry import TASK_NAMES, load_task
from tests.support.catalog import CATALOG, load_builtin_checks

ROOT = Path(__file__).parents[3]
PACKAGES = ("datagen", "engine", "pipelines")
# Files where "camera" is not the task name, but a column suffix, a key, a CSS class or an object category.
CAMERA_NOUN_FILES = {
    "datagen/_pair.py",
    "engine/dataset/schema.py",
    "engine/report/plan_view.py",
    "engine/report/scripts/cards.js",
    "pipelines/render/labeling.py",
}


def list_string_literals(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix != ".py":
        return re.findall(r"""["'`](\w+)["'`]""", text)
    return [node.value for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Constant)]


def list_subclasses(base):
    return [
        descendant
        for subclass in base.__subclasses__()
        for descendant in (subclass, *list_subclasses(subclass))
    ]


def test_no_task_name_is_a_literal_outside_the_tasks_package():
    paths = [
        path.relative_to(ROOT).as_posix()
        for package in PACKAGES
        for pattern in ("*.py", "*.js", "*.jinja")
        for path in (ROOT / package).rglob(pattern)
        if not path.is_relative_to(ROOT / "pipelines" / "tasks")
    ]
    occurrences = {
        (path, text) for path in paths for text in list_string_literals(ROOT / path) if text in TASK_NAMES
    }
    assert not occurrences - {(path, "camera") for path in CAMERA_NOUN_FILES}


def test_the_generated_catalog_is_current():
    is_current = CATALOG_PATH.read_text(encoding="utf-8") == generate_catalog_text()
    assert is_current, "Run `python -m pipelines.tasks.catalog`."


def test_every_check_belongs_to_a_task_or_a_model():
    declared_names = set(load_builtin_checks())
    classes = [
        descendant
        for descendant in list_subclasses(Check)
        if descendant.__module__.partition(".")[0] in PACKAGES
    ]
    assert {descendant.name for descendant in classes if hasattr(descendant, "name")} == declared_names
    assert all(check.meaning for check in load_builtin_checks().values())
    assert {check.stage for check in MODEL_CHECKS} == {"model"}


@pytest.mark.parametrize("name", TASK_NAMES)
def test_a_builtin_task_references_only_existing_audits_scorers_and_columns(name):
    task = CATALOG.tasks[name]
    assert load_task(name).name == name
    assert task.audits or task.has_custom_audit
    assert set(task.audits) <= set(AUDITS) and set(task.scorers) <= set(SCORERS)
    assert build_pairs_schema(FORMAT_VERSION, task.columns).equals(PAIRS, check_metadata=True)
    for column, type_name in task.columns.items():
        assert "dict" in type_name or parse_column_type(type_name) == PAIRS.field(column).type


@pytest.mark.slow
def test_reading_a_run_imports_no_job_code():
    code = """
import sys
import datagen._run, engine.report.page, pipelines.cli
import pipelines.runs.export, pipelines.runs.score, pipelines.runs.verify
from pipelines.tasks.catalog import load_builtin_catalog
load_builtin_catalog()
print(*sys.modules)
"""
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not modules & {
        "trimesh",
        "numba",
        "av",
        "assets_manifest.builtin.worlds",
        "pipelines.tasks.camera",
    }
