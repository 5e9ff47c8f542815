"""Rejects a setting of `datagen render` that would have no effect on the run."""

from collections.abc import Iterator, Sequence

from assets_manifest.backgrounds import BUILTIN
from assets_manifest.builtin.worlds import WORLDS
from engine.core.task import collect_checks
from engine.errors import UsageError
from engine.text import format_list
from pipelines.plugins.loading import load_plugins, load_render_tasks
from pipelines.render.config import RenderConfig

# The input whose tasks use each option.
OPTION_INPUTS = {"scenes": "scenes", "objects": "objects", "backgrounds": "objects", "front": "objects"}


def reject_unused_settings(config: RenderConfig, task_names: Sequence[str]) -> None:
    for setting, consumers in _list_task_settings(config):
        if not set(consumers) & set(task_names):
            raise UsageError(
                f"{setting} is not used by {format_list(list(task_names), 'or')}, "
                f"only by {format_list(consumers)}. "
                "Remove it, or add such a task to --tasks."
            )
    if config.front and set(config.objects) == {BUILTIN}:
        raise UsageError("--front applies only to model files, and --objects names none. Remove it.")
    has_builtin_scene = set(config.scenes) & set(WORLDS) or (config.objects and BUILTIN in config.backgrounds)
    if config.furniture and not has_builtin_scene:
        raise UsageError(
            "--furniture furnishes built-in scenes, so it needs --scenes indoor, "
            "or --objects with --backgrounds builtin."
        )


def _list_task_settings(config: RenderConfig) -> Iterator[tuple[str, list[str]]]:
    """Yields each non-default, task-specific setting with the names of the tasks that use it."""
    default, tasks = RenderConfig(), load_render_tasks(config.plugin).values()
    for plugin in load_plugins(config.plugin):
        yield f"--plugin {plugin.record.file_name}", list(plugin.record.tasks)
    for option, input_name in OPTION_INPUTS.items():
        if getattr(config, option) != getattr(default, option):
            yield (
                f"--{option}",
                [task.name for task in tasks if {option, input_name} & {*task.required_inputs}],
            )
    for table in dict.fromkeys(table for task in tasks for table in task.config_tables):
        if getattr(config, table, None) != getattr(default, table, None):
            yield f"The [{table}] table", [task.name for task in tasks if table in task.config_tables]
    for name in config.shares:
        yield f"shares.{name}", [name]
    for name, check in collect_checks(tasks).items():
        if config.limits[name] != check.limit:
            yield f"The limit {name}", [task.name for task in tasks if name in collect_checks([task])]
