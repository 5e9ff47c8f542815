"""Selects the tasks of a `datagen render` run, and allocates their pair quotas."""

from collections.abc import Mapping

from assets_manifest.object_metadata import has_front
from engine.core.task import Task
from engine.errors import UsageError
from engine.text import format_count, format_list
from pipelines.render.config import RenderConfig
from pipelines.render.inputs import Inputs, list_group_assets

MISSING_FRONT_HINT = "Give it with --front +Z, or in a manifest's front column (see `datagen assets scan`)."


def select_tasks(
    available_tasks: Mapping[str, type[Task]], config: RenderConfig, inputs: Inputs, notices: list[str]
) -> tuple[list[type[Task]], list[str]]:
    """Returns the run's tasks, and `notices` followed by a notice about objects without a front."""
    for name in (*config.tasks, *config.shares):
        if name not in available_tasks:
            raise UsageError(
                f"{name!r} is not a task. Use {format_list(list(available_tasks), 'or')}. "
                "A task of your own needs --plugin FILE.py."
            )
        if name in config.tasks and (options := _list_missing_options(available_tasks[name], config)):
            raise UsageError(f"The {name} task needs {format_list(options)}.")
    tasks = [
        task
        for task in available_tasks.values()
        if (task.name in config.tasks if config.tasks else task.is_default)
        and not _list_missing_options(task, config)
    ]
    if not tasks:
        raise UsageError("Nothing to render. Give --scenes or --objects: datagen render --scenes indoor")
    frontless_count = sum(not has_front(asset) for asset in list_group_assets(inputs.objects))
    front_task_names = [task.name for task in tasks if task.requires_front]
    if not front_task_names or not frontless_count:
        return tasks, notices
    cause = (
        f"A {format_list(front_task_names, 'or')} label needs a true front, "
        f"and none is known for {format_count(frontless_count, 'object')}"
    )
    if frontless_count == sum(map(len, inputs.objects)):
        if config.tasks:
            raise UsageError(" ".join([*notices, f"{cause}.", MISSING_FRONT_HINT]))
        tasks = [task for task in tasks if not task.requires_front]
    other_names = [
        task.name for task in tasks if "objects" in task.required_inputs and not task.requires_front
    ]
    outcome = f"{format_list(other_names)} pairs only" if other_names else "no pairs"
    return tasks, [*notices, f"{cause}, which will get {outcome}. {MISSING_FRONT_HINT}"]


def _list_missing_options(task: type[Task], config: RenderConfig) -> list[str]:
    return [f"--{option}" for option in task.required_inputs if not getattr(config, option)]


def allocate_quotas(pair_count: int, weights: list[int]) -> tuple[int, ...]:
    """Returns each task's quota. Quotas never decrease as `pair_count` grows, so a run can be extended."""
    schedule = sorted(
        (step / weight, task_index) for task_index, weight in enumerate(weights) for step in range(weight)
    )
    cycle_count, remainder = divmod(pair_count, len(schedule))
    return tuple(
        cycle_count * weight
        + sum(scheduled_index == task_index for _, scheduled_index in schedule[:remainder])
        for task_index, weight in enumerate(weights)
    )
