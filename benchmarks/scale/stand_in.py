"""`datagen render --scenes indoor`, but each job returns a copy of a stored job under its own origin.

Run as `python -m benchmarks.scale.stand_in REAL_RUN OUT PAIRS MAX_REJECTS`.
"""

import sys
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from engine.core.job import JobRef
from engine.core.job_progress import report_progress
from engine.core.records import JobRecord
from engine.dataset.run_directory import RunDirectory
from engine.runtime.workers.capacity import WORKER_BYTES
from engine.runtime.workers.startup import WorkerSpec
from pipelines.render.command import RenderCommand
from pipelines.render.config import load_render_config
from pipelines.render.job import RenderJob
from pipelines.tasks.camera import CameraTask


class ReplayBackend:
    device = "a replay stub"

    def __init__(self, real_run: Path, max_reject_count: int, threads: int, use_gpu: bool) -> None:
        run_directory = RunDirectory(real_run)
        jobs = (
            run_directory.job_store.require_job(ref)
            for shard in run_directory.iter_shards()
            for ref in shard.list_job_refs()
        )
        self.jobs = [
            job.model_copy(update={"rejects": job.rejects[:max_reject_count]}) for job in jobs if job.views
        ]


class ReplayJob(RenderJob):
    def perform(self, backend: ReplayBackend) -> JobRecord:
        real = backend.jobs[self.ref.seed % len(backend.jobs)]
        # Trailing bytes make each image unique, so that no cache is shared between jobs.
        tail = self.ref.seed.to_bytes(8)
        views = []
        for view in real.views:
            views.append(view.model_copy(update={"image": view.image + tail, "mask": view.mask + tail}))
            report_progress(len(views) / len(real.views))
        return real.model_copy(
            update={"views": views, **self.create_empty_record().model_dump(include={"origin", "label"})}
        )


@dataclass
class ReplayPipeline:
    real: CameraTask

    def __getattr__(self, name: str) -> object:
        return getattr(self.real, name)

    def plan_job(self, ref: JobRef) -> ReplayJob:
        return ReplayJob(**vars(self.real.plan_job(ref)))


class ReplayRun(RenderCommand):
    def __init__(self, real_run: Path, out: Path, pairs: int, max_reject_count: int) -> None:
        settings = RunDirectory(real_run).read_info().config
        super().__init__(load_render_config(None, {"out": str(out), "pairs": pairs, "workers": 2}, settings))
        self.plan = replace(self.plan, tasks=tuple(map(ReplayPipeline, self.plan.tasks)))
        self._create_backend = partial(ReplayBackend, real_run.absolute(), max_reject_count)

    def _build_worker_spec(self) -> WorkerSpec:
        return WorkerSpec(self._create_backend, 600, WORKER_BYTES, uses_gpus=False)


if __name__ == "__main__":
    run = ReplayRun(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
    sys.exit("\n".join(run.execute(print)) or None)
