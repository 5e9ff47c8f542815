"""Synthetic training pairs for image-editing models. These names are the whole Python interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from datagen._engine import Camera, DatagenError, motion_reward, optical_flow
    from datagen._pair import ChecklistItem, Pair, View
    from datagen._run import Run, open_run
    from datagen._task import (
        EditScope,
        ImageCheck,
        JobContext,
        RenderedImage,
        SceneState,
        StateCheck,
        Task,
        TaskPair,
        TaskView,
    )

__all__ = [
    "Camera",
    "ChecklistItem",
    "DatagenError",
    "EditScope",
    "ImageCheck",
    "JobContext",
    "Pair",
    "RenderedImage",
    "Run",
    "SceneState",
    "StateCheck",
    "Task",
    "TaskPair",
    "TaskView",
    "View",
    "motion_reward",
    "open_run",
    "optical_flow",
]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `import datagen` costs nothing."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"{__name__}.{module}") for module in ("_engine", "_pair", "_run", "_task"))
    globals()[name] = next(getattr(module, name) for module in modules if hasattr(module, name))
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
