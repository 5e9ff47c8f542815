"""One job of a rendered task, as the driver sends it to a worker."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from assets_manifest.asset import Asset
from assets_manifest.backgrounds import Background
from assets_manifest.origins import ObjectSource, SceneSource, get_origin_id, get_source_label
from engine.core.job import JobRef
from engine.core.records import JobRecord
from engine.core.render_backend import RenderBackend
from pipelines.render.config import RenderConfig

if TYPE_CHECKING:
    from pipelines.tasks.shared.render_task import RenderTask


@dataclass(frozen=True)
class RenderJob:
    """Holds the task's class and only this job's inputs, not those of the whole run."""

    task_class: type["RenderTask"]
    ref: JobRef
    config: RenderConfig
    source: SceneSource | ObjectSource
    backgrounds: tuple[Background, ...] = ()
    furniture: tuple[Asset, ...] = ()

    def create_empty_record(self) -> JobRecord:
        return JobRecord(origin=get_origin_id(self.source), label=get_source_label(self.source))

    def perform(self, backend: RenderBackend) -> JobRecord:
        return self.task_class.perform_job(self, backend)
