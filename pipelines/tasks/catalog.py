"""The built-in tasks' declarations, for the commands that need no job code.

catalog.json is generated from the task classes by `python -m pipelines.tasks.catalog`, and a test keeps it
current. The command line's help imports this module, so its other imports are local.
"""

import json
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipelines.tasks.registry import TASK_NAMES, TASK_PATHS, load_task

if TYPE_CHECKING:
    from engine.core.catalog import Catalog

CATALOG_PATH = Path(__file__).with_suffix(".json")


def load_builtin_catalog() -> "Catalog":
    from engine.core.catalog import Catalog

    return Catalog.model_validate(_read_catalog_data())


def list_render_task_names(required_input: str | None = None, only_default: bool = False) -> list[str]:
    tasks = _read_catalog_data()["tasks"]
    return [
        name
        for name in TASK_PATHS["render"]
        if required_input in (None, *tasks[name]["required_inputs"])
        and (tasks[name]["is_default"] or not only_default)
    ]


def generate_catalog_text() -> str:
    from engine.checks.optional import MODEL_CHECKS
    from engine.core.task import build_catalog, collect_checks

    tasks = list(map(load_task, TASK_NAMES))
    catalog = build_catalog(tasks, [*collect_checks(tasks).values(), *MODEL_CHECKS])
    return catalog.model_dump_json(indent=1) + "\n"


@cache
def _read_catalog_data() -> dict[str, Any]:
    """A task that was registered after the file was generated works too, but all tasks are then imported."""
    data = json.loads(CATALOG_PATH.read_bytes())
    return data if tuple(data["tasks"]) == TASK_NAMES else json.loads(generate_catalog_text())


if __name__ == "__main__":
    CATALOG_PATH.write_text(generate_catalog_text(), encoding="utf-8")
