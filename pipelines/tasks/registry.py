"""The built-in tasks. Each is imported on first use, because its job code takes seconds to import."""

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engine.core.task import Task

# A run assigns shards to its tasks in this order, so a new task goes at the end of its command's.
TASK_PATHS = {
    "render": {
        "camera": "pipelines.tasks.camera:CameraTask",
        "move": "pipelines.tasks.move:MoveTask",
        "rotate": "pipelines.tasks.rotate:RotateTask",
        "remove": "pipelines.tasks.remove:RemoveTask",
        "highlight": "pipelines.tasks.highlight:HighlightTask",
        "compose": "pipelines.tasks.compose.task:ComposeTask",
    },
    "mine": {
        "motion": "pipelines.tasks.motion:MotionTask",
    },
}
_PATHS_BY_NAME = {name: path for paths in TASK_PATHS.values() for name, path in paths.items()}
TASK_NAMES = tuple(_PATHS_BY_NAME)


def load_task(name: str) -> "type[Task]":
    return pkgutil.resolve_name(_PATHS_BY_NAME[name])


def load_tasks(command: str) -> "dict[str, type[Task]]":
    """Returns the built-in tasks of `render` or `mine`, by name."""
    return {name: load_task(name) for name in TASK_PATHS[command]}
