"""Finds what is damaged or missing in a run's recorded shards, and restores it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.pool import ThreadPool

from engine.core.records import LEGACY_ID_VERSION
from engine.core.task import Task
from engine.dataset.run_directory import RunDirectory
from engine.dataset.shards import ShardRecord
from engine.errors import DatagenError
from engine.imaging.encoding import DECODING_ERRORS, decode_image
from engine.runtime.run_plan import RunPlan
from engine.runtime.scheduler import TaskScheduler
from engine.runtime.scheduler_factory import create_shard_scheduler
from engine.runtime.shard_writer import rewrite_shard

READER_THREAD_COUNT = 8


@dataclass
class DamagedShards:
    """Shard records, by what is damaged or missing."""

    files: list[ShardRecord] = field(default_factory=list)  # a Parquet file, and possibly stored jobs too
    jobs: list[ShardRecord] = field(default_factory=list)  # only stored jobs or their model check results

    def get_shard_indices(self) -> list[int]:
        return sorted(shard.index for shard in (*self.files, *self.jobs))


def find_damage(
    run_directory: RunDirectory,
    has_model_checks: bool,
    on_progress: Callable[[int], None] = lambda shard_count: None,
) -> DamagedShards:
    """Compares every file with its checksum, and parses no row. Schedulers rebuild missing records."""
    damage, shards = DamagedShards(), list(run_directory.shard_store.iter_intact_records())
    with ThreadPool(READER_THREAD_COUNT) as threads:
        results = threads.imap(partial(check_shard, run_directory, has_model_checks), shards)
        for index, (has_files, has_jobs) in enumerate(results):
            if not has_files:
                damage.files.append(shards[index])
            elif not has_jobs:
                damage.jobs.append(shards[index])
            on_progress(index + 1)
    return damage


def create_repair_schedulers(
    plan: RunPlan, run_directory: RunDirectory, damage: DamagedShards
) -> list[TaskScheduler]:
    """Rewrites the shards whose jobs are all stored, and returns schedulers for the others."""
    schedulers: list[TaskScheduler] = [
        create_shard_scheduler(plan, run_directory, shard.index, shard.seed, keeps_files=True)
        for shard in damage.jobs
    ]
    for shard in damage.files:
        task = plan.tasks[shard.index % len(plan.tasks)]
        if not try_rewrite_shard(run_directory, task, shard, plan.has_model_checks):
            schedulers.append(create_shard_scheduler(plan, run_directory, shard.index, shard.seed))
    return schedulers


def try_rewrite_shard(
    run_directory: RunDirectory, task: Task, shard: ShardRecord, has_model_checks: bool
) -> bool:
    """False unless all its jobs are stored. It needs no worker and no input file."""
    if run_directory.read_info().format_version == 1:
        _mark_undecodable_jobs_for_retry(run_directory, shard)
    if run_directory.job_store.has_jobs_to_retry(shard):
        return False
    try:
        rewrite_shard(run_directory, task, shard, has_model_checks)
    except DatagenError:
        run_directory.staging.publish_shards()
        return False
    return True


def check_shard(run_directory: RunDirectory, has_model_checks: bool, shard: ShardRecord) -> tuple[bool, bool]:
    """Whether its Parquet files are intact, and whether its stored jobs are."""
    # The task's scheduler reruns the jobs that are marked for retry.
    needs_no_jobs = run_directory.job_store.are_jobs_discarded(
        shard
    ) or run_directory.job_store.has_jobs_to_retry(shard)
    return run_directory.shard_store.has_intact_files(
        shard
    ), needs_no_jobs or run_directory.job_store.has_intact_jobs(shard, has_model_checks)


def _mark_undecodable_jobs_for_retry(run_directory: RunDirectory, shard: ShardRecord) -> None:
    """Format 1 stored its jobs without a checksum."""
    for ref in shard.list_job_refs():
        job = run_directory.job_store.read_job(ref)
        try:
            for view in job.views if job and job.id_version == LEGACY_ID_VERSION else ():
                for image in (view.image, view.mask, *view.passes.values(), *view.attachments.values()):
                    decode_image(image).load()
        except DECODING_ERRORS:
            run_directory.job_store.mark_for_retry(ref)
