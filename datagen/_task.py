"""The names that a user's task needs."""

from datagen._shadowing import prefer_bundled_packages

with prefer_bundled_packages():
    from engine.checks.images import MaskedImage as RenderedImage
    from engine.core.records import Pair as TaskPair
    from engine.core.records import View as TaskView
    from engine.core.render_backend import EditScope
    from engine.core.scene_state import SceneState
    from pipelines.tasks.shared.job_context import JobContext
    from pipelines.tasks.shared.render_task import ImageCheck, StateCheck
    from pipelines.tasks.shared.render_task import RenderTask as Task

__all__ = [
    "EditScope",
    "ImageCheck",
    "JobContext",
    "RenderedImage",
    "SceneState",
    "StateCheck",
    "Task",
    "TaskPair",
    "TaskView",
]
