"""Executes --plugin files. A path is taken only from the user's options or config file, never from a run."""

import hashlib
import sys
import traceback
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from engine.core.catalog import PluginRecord
from engine.core.check import Check
from engine.core.task import Task, build_catalog, collect_checks
from engine.dataset.run_info import describe_plugin_changes
from engine.errors import UsageError
from pipelines.tasks.catalog import load_builtin_catalog
from pipelines.tasks.registry import load_tasks

MODULE_PREFIX = "datagen_plugin_"


@dataclass(frozen=True)
class Plugin:
    record: PluginRecord
    tasks: tuple[type[Task], ...]


# A file is executed once in a process, so that editing it during a run cannot mix two versions.
_plugins_by_path: dict[str, Plugin] = {}


def load_plugins(paths: Iterable[str]) -> list[Plugin]:
    """Returns each distinct file's plugin. Raises UsageError for one that cannot be used."""
    plugins: dict[str, Plugin] = {}
    for path in paths:
        if path not in _plugins_by_path:
            _plugins_by_path[path] = _load_plugin(Path(path))
        plugin = _plugins_by_path[path]
        if plugin.record.sha256 not in plugins:
            for other in plugins.values():
                _reject_duplicate_names(path, plugin, other)
            plugins[plugin.record.sha256] = plugin
    return list(plugins.values())


def load_render_tasks(plugin_paths: Iterable[str]) -> dict[str, type[Task]]:
    """The plugins' tasks are sorted, since shard indices must not depend on the order of the options."""
    plugin_tasks = {task.name: task for plugin in load_plugins(plugin_paths) for task in plugin.tasks}
    return load_tasks("render") | dict(sorted(plugin_tasks.items()))


def require_stored_plugins(stored: Sequence[PluginRecord], paths: Iterable[str]) -> None:
    """Raises UsageError unless `paths` are the files that a run was made with. Executes none of them."""
    file_names = {hashlib.sha256(_read_source(path)).hexdigest(): path.name for path in map(Path, paths)}
    if changes := describe_plugin_changes(stored, file_names):
        raise UsageError(
            f"This command needs the same plugins as the run, but {'; '.join(changes)}. "
            "Give --plugin for exactly the run's files, unchanged."
        )


def _load_plugin(path: Path) -> Plugin:
    # Imported lazily: it adds a second of start-up time, and only commands with a plugin need it.
    from pipelines.plugins.validation import InvalidPluginError, find_tasks, validate_tasks

    source = _read_source(path)
    sha256 = hashlib.sha256(source).hexdigest()
    module = _execute_source(path, source, f"{MODULE_PREFIX}{sha256[:16]}")
    builtin_catalog = load_builtin_catalog()
    try:
        tasks = find_tasks(module)
        validate_tasks(tasks, builtin_catalog)
    except InvalidPluginError as error:
        raise UsageError(f"--plugin {path}: {error}.") from None
    checks: list[Check[Any]] = [
        check for check in collect_checks(tasks).values() if check.name not in builtin_catalog.checks
    ]
    catalog = build_catalog(tasks, checks)
    # A subclass of a built-in task inherits its role, but the benchmarks know only the built-in names.
    descriptions = {
        name: task.model_copy(update={"benchmark_role": None}) for name, task in catalog.tasks.items()
    }
    record = PluginRecord(file_name=path.name, sha256=sha256, tasks=descriptions, checks=catalog.checks)
    return Plugin(record, tuple(tasks))


def _read_source(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"--plugin {path}: {error.strerror}. Give a Python file.") from None


def _execute_source(path: Path, source: bytes, module_name: str) -> ModuleType:
    """The module is in sys.modules only while it executes, which dataclasses and pydantic require.

    Afterwards it cannot be imported, so Ray pickles its classes and functions by value, and a worker needs
    no copy of the file.
    """
    module = sys.modules[module_name] = ModuleType(module_name)
    module.__file__ = str(path)
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:  # noqa: BLE001 - users' code may raise anything
        frames = traceback.extract_tb(error.__traceback__)
        line_number = next((frame.lineno for frame in reversed(frames) if frame.filename == str(path)), None)
        message = str(error)
        if isinstance(error, SyntaxError) and not line_number:
            line_number, message = error.lineno, error.msg
        location = f"{path}, line {line_number}" if line_number else path
        raise UsageError(f"--plugin {location}: {type(error).__name__}: {message}") from None
    finally:
        sys.modules.pop(module_name, None)
    return module


def _reject_duplicate_names(path: str, plugin: Plugin, other: Plugin) -> None:
    """Rejects duplicate task and check names. Two plugins may import the same check class."""
    other_checks = collect_checks(other.tasks)
    check_names = {
        name
        for name, check in collect_checks(plugin.tasks).items()
        if type(other_checks.get(name, check)) is not type(check)
    }
    for kind, names in (("task", plugin.record.tasks.keys() & other.record.tasks), ("check", check_names)):
        if names:
            raise UsageError(
                f"--plugin {path}: the {kind} name {min(names)!r} is taken by {other.record.file_name}."
            )
