"""The built-in tasks' declarations, and their checks by name."""

from functools import cache

from engine.checks.optional import MODEL_CHECKS
from engine.core.task import collect_checks
from pipelines.tasks.catalog import load_builtin_catalog
from pipelines.tasks.registry import TASK_NAMES, load_task

CATALOG = load_builtin_catalog()


@cache
def load_builtin_checks():
    return collect_checks(map(load_task, TASK_NAMES)) | {check.name: check for check in MODEL_CHECKS}
