"""The real runner, run directory and writers, with jobs of random noise that need no Blender or Ray."""

from contextlib import closing
from dataclasses import dataclass

import numpy as np

from engine.core.check import CheckResult
from engine.core.job import JobRef
from engine.core.records import CameraRecord, JobRecord, Pair, Reject, View
from engine.credits import Credit
from engine.dataset.card import lock_and_update_card
from engine.dataset.run_directory import RunDirectory
from engine.dataset.run_info import RunInfo
from engine.imaging.encoding import encode_image, encode_mask
from engine.models.client import CachedModelClient
from engine.runtime.model_check_evaluator import ViewEvaluator
from engine.runtime.model_check_executor import ModelCheckExecutor
from engine.runtime.repair import create_repair_schedulers, find_damage
from engine.runtime.run_plan import RunPlan
from engine.runtime.runner import Runner
from engine.runtime.scheduler_factory import create_shard_scheduler
from engine.runtime.workers.worker import JobFailure
from engine.seeds import create_rng
from tests.support.catalog import CATALOG


class Interrupted(Exception):
    pass


@dataclass(frozen=True)
class NoiseJob:
    ref: JobRef
    task: "NoiseTask"

    def create_empty_record(self):
        origins = sorted(self.task.origins or [f"scene-{self.ref.seed}"])
        origin = origins[self.ref.ordinal % len(origins)]
        return JobRecord(origin=origin, label=self.task.text)

    def perform(self, backend):
        rng, text = create_rng(self.ref.seed), self.task.text
        if rng.random() < self.task.failure_rate:
            return JobFailure(
                self.task.failure_reason, text, while_loading=self.task.failure_reason == "timed_out"
            )
        record = self.create_empty_record()
        record.credits = [Credit("CC-BY-4.0", text)]
        record.rejects = [Reject(stage="gate", reason="sight_blocked", detail=text)]
        for _ in range(self.task.views_per_job):
            reason = "too_dark" if rng.random() < self.task.dark_fraction else None
            noise = rng.integers(256, size=(self.task.image_size, self.task.image_size, 3), dtype=np.uint8)
            record.views.append(
                View(
                    image=encode_image(noise, "png"),
                    mask=encode_mask(np.ones((4, 4), bool)),
                    box=(0, 0, 4, 4),
                    camera=CameraRecord(intrinsics=[0.0] * 9, world_to_camera=[0.0] * 16),
                    subject=text,
                    verdicts=[
                        CheckResult(
                            check="brightness", score=0.1 if reason else 0.5, limit=0.2, reason=reason
                        )
                    ],
                )
            )
        return record


@dataclass(frozen=True)
class NoiseTask:
    name: str = "camera"
    failure_rate: float = 0.0
    failure_reason: str = "unreadable"
    dark_fraction: float = 0.0
    image_size: int = 8
    text: str = "plain words"
    origins: frozenset | None = None
    views_per_job = 4
    pairs_per_job = 12

    def build_description(self):
        return CATALOG.get_task(self.name)

    def plan_job(self, ref):
        return NoiseJob(ref, self)

    def build_job_pairs(self, ref, record):
        kept = [view for view in record.views if view.is_kept]
        return [Pair(a, b, self.text, self.text, self.text) for a in kept for b in kept if a is not b]


class RandomOrderPool:
    """Finishes its jobs in a random order."""

    def __init__(self, workers, stop_after):
        self.worker_count, self.stop_after, self.completed_count = workers, stop_after, 0

    def serve(self, get_next_job, on_progress):
        rng, running = np.random.default_rng(self.worker_count), []
        while True:
            while len(running) < self.worker_count and (job := get_next_job()):
                running.append(job)
            if not running:
                return
            if self.completed_count == self.stop_after:
                raise Interrupted
            self.completed_count += 1
            job = running.pop(rng.integers(len(running)))
            yield job, job.perform(None)


def run_synthetic_jobs(
    root,
    pairs,
    *tasks,
    jobs=None,
    new_shard_seeds=None,
    seed=0,
    shard_size=36,
    test_fraction=0.3,
    workers=1,
    stop_after=None,
    client=None,
):
    """Returns the runner and its executed job count. `new_shard_seeds` regenerates shards, by index."""
    tasks = tasks or (NoiseTask(),)
    config = {
        "pairs": pairs * len(tasks),
        "seed": seed,
        "size": "8",
        "quality": "draft",
        "test_fraction": test_fraction,
    }
    run_directory, pool = RunDirectory(root), RandomOrderPool(workers, stop_after)
    client = client or CachedModelClient({}, {})
    info = RunInfo(config=config, inputs={}, versions={"datagen": "0", "bpy": "0"}, models=client.names)
    plan = RunPlan(tasks, (pairs,) * len(tasks), shard_size, test_fraction, bool(client.names), jobs)
    with (
        lock_and_update_card(run_directory, None if new_shard_seeds else info, catalog=CATALOG),
        closing(
            ModelCheckExecutor(run_directory, ViewEvaluator(client.names, {}), client, workers)
        ) as executor,
    ):
        if new_shard_seeds:
            schedulers = [
                create_shard_scheduler(plan, run_directory, *shard_and_seed)
                for shard_and_seed in new_shard_seeds.items()
            ]
        else:
            schedulers = create_repair_schedulers(
                plan, run_directory, find_damage(run_directory, plan.has_model_checks)
            )
        runner = Runner(plan, run_directory, schedulers)
        runner.run(pool, lambda progress: None, executor if plan.has_model_checks else None)
        if not new_shard_seeds:
            runner = Runner(plan, run_directory)
            runner.run(pool, lambda progress: None, executor if plan.has_model_checks else None)
            run_directory.mark_finished()
    return runner, pool.completed_count
