"""Finds the tasks in a plugin's module, and validates their declarations before any job runs."""

import inspect
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from types import ModuleType
from typing import Any

from pydantic import ValidationError

from engine.audit.labels import AUDITS
from engine.checks.optional import MODEL_CHECKS
from engine.core.catalog import Catalog, TaskDescription
from engine.core.check import Check
from engine.core.task import Task, collect_checks
from engine.dataset.schema import COLUMN_TYPES, PAIRS, parse_column_type
from engine.report.quantities import DERIVED_QUANTITIES
from engine.scoring.registry import SCORERS
from engine.text import format_list, format_suggestion
from pipelines.render.config import INPUT_OPTIONS
from pipelines.tasks.registry import TASK_NAMES, load_task

# A task's name is a directory, a prefix of file names, and a value of --tasks, which is lowercased.
NAME_PATTERN = re.compile(r"[a-z][a-z0-9_]{0,35}")
# Keywords of options, and the device names that Windows allows no directory to have.
RESERVED_TASK_NAME = re.compile(r"all|none|con|prn|aux|nul|(com|lpt)[0-9]")


class InvalidPluginError(Exception):
    """The message names the declaration and what is wrong with it."""


def find_tasks(module: ModuleType) -> list[type[Task]]:
    """Returns the tasks that `module` defines. A class that declares no `name` may be their base class."""
    classes = [
        value
        for value in dict.fromkeys(filter(inspect.isclass, vars(module).values()))
        if issubclass(value, Task) and value.__module__ == module.__name__
    ]
    tasks = [task for task in classes if "name" in vars(task)]
    for candidate in classes:
        if not any(issubclass(task, candidate) for task in tasks):
            raise InvalidPluginError(f"{candidate.__name__} declares no `name`")
    if not tasks:
        raise InvalidPluginError("it defines no task. Define a subclass of datagen.Task")
    return tasks


def validate_tasks(tasks: Sequence[type[Task]], builtin_catalog: Catalog) -> None:
    task_names = set(builtin_catalog.tasks)
    builtin_checks = [*collect_checks(map(load_task, TASK_NAMES)).values(), *MODEL_CHECKS]
    check_classes = {check.name: type(check) for check in builtin_checks}
    for task in tasks:
        _validate_name("task", task.name)
        if task.name in task_names or RESERVED_TASK_NAME.fullmatch(task.name):
            raise InvalidPluginError(f"the task name {task.name!r} is taken")
        task_names.add(task.name)
        if inspect.isabstract(task):
            raise InvalidPluginError(
                f"{task.__name__} does not implement {format_list(sorted(task.__abstractmethods__))}"
            )
        if not isinstance(task.checks, list | tuple):
            raise InvalidPluginError(f"{task.__name__}.checks must be a tuple, such as (MyCheck(),)")
        for check in task.checks:
            _validate_check(task, check, check_classes)
        if not isinstance(task.columns, Mapping):
            raise InvalidPluginError(f'{task.__name__}.columns must be a dict, such as {{"angle": float}}')
        for name in task.columns:
            _validate_name("column", name)
        description = _describe_declaration(task)
        _validate_columns(description, builtin_catalog)
        _validate_references(description)


def _validate_name(kind: str, name: Any) -> None:
    if not (isinstance(name, str) and NAME_PATTERN.fullmatch(name)):
        raise InvalidPluginError(
            f"the {kind} name {name!r} must be 1 to 36 lowercase letters, digits and underscores, "
            "starting with a letter"
        )


def _describe_declaration(declaration: Any) -> Any:
    try:
        return declaration.build_description()
    except ValidationError as error:
        class_name = (declaration if inspect.isclass(declaration) else type(declaration)).__name__
        first_error = error.errors()[0]
        message = "it is not declared" if first_error["type"] == "missing" else first_error["msg"]
        raise InvalidPluginError(f"{class_name}.{first_error['loc'][0]}: {message}") from None


def _validate_check(task: type[Task], check: Any, check_classes: dict[str, type[Check[Any]]]) -> None:
    """Adds the check's class to `check_classes`, which is keyed by check name."""
    if not isinstance(check, Check):
        example = f"{check.__name__}()" if inspect.isclass(check) else "MyCheck()"
        raise InvalidPluginError(f"{task.__name__}.checks must hold instances of Check, such as {example}")
    description = _describe_declaration(check)
    _validate_name("check", description.name)
    _validate_name("reason", description.reason)
    if check_classes.setdefault(check.name, type(check)) is not type(check):
        raise InvalidPluginError(f"the check name {check.name!r} is taken")
    if not (isinstance(check.limit, int | float) and 0 <= check.limit <= check.max_score):
        raise InvalidPluginError(
            f"{type(check).__name__}.limit is {check.limit!r}, but must be a number from 0 to its "
            f"`max_score`, which is {check.max_score:g}"
        )


def _validate_columns(task: TaskDescription, builtin_catalog: Catalog) -> None:
    """A task may reuse a built-in task-specific column, such as `answer`, with the same type."""
    reusable_types = {
        name: text
        for builtin_task in builtin_catalog.tasks.values()
        for name, text in builtin_task.columns.items()
    }
    for name, type_name in task.columns.items():
        if name in PAIRS.names:
            if name not in reusable_types:
                raise InvalidPluginError(f"the column {name!r} of {task.name} collides with a common column")
            if type_name != reusable_types[name]:
                raise InvalidPluginError(
                    f"the column {name!r} of {task.name} collides with a built-in column of type "
                    f"{reusable_types[name]}"
                )
            continue
        try:
            parse_column_type(type_name)
        except ValueError:
            raise InvalidPluginError(
                f"the column {name!r} of {task.name} has the unsupported type {type_name}. "
                f"Use {', '.join(COLUMN_TYPES)}, or a list such as list[float]"
            ) from None


def _validate_references(task: TaskDescription) -> None:
    columns = [*PAIRS.names, *task.columns]
    quantities = [axis.quantity.split(".")[0] for chart in task.charts for axis in (chart.x, chart.y) if axis]
    _require_known_names(task, "required_inputs", task.required_inputs, INPUT_OPTIONS)
    _require_known_names(task, "audits", task.audits, AUDITS)
    _require_known_names(task, "scorers", task.scorers, SCORERS)
    _require_known_names(task, "charts", quantities, [*columns, *DERIVED_QUANTITIES])
    _require_known_names(task, "balance_column", filter(None, [task.balance_column]), columns)


def _require_known_names(
    task: TaskDescription, field: str, names: Iterable[str], known_names: Collection[str]
) -> None:
    for name in names:
        if name not in known_names:
            raise InvalidPluginError(
                f"`{field}` of {task.name} names {name!r}, which is "
                f"unknown{format_suggestion(name, list(known_names))}"
            )
