"""Writes a shard from its committed jobs."""

from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from engine.atomic_files import compute_checksum
from engine.core.job import JobRef
from engine.core.splits import SPLITS
from engine.core.task import Task
from engine.credits import Credit
from engine.dataset import schema
from engine.dataset.checklists import convert_checklist
from engine.dataset.parquet import RowWriter
from engine.dataset.rows import (
    apply_rewrites,
    build_pair_row,
    build_reject_row,
    iter_rejects,
    validate_pair_columns,
)
from engine.dataset.run_directory import RunDirectory
from engine.dataset.shards import FailureStreak, JobStatistics, ShardFile, ShardRecord

REJECT_GROUP_ROWS = 2000


def rewrite_shard(
    run_directory: RunDirectory, task: Task, shard: ShardRecord, has_model_checks: bool
) -> None:
    """Writes a shard with the job range, pair limit and splits of an existing record."""
    write_shard(
        run_directory,
        task,
        shard.list_job_refs(),
        shard.max_pair_count,
        shard.test_fraction,
        has_model_checks,
        shard.failure_streaks,
    )


def write_shard(
    run_directory: RunDirectory,
    task: Task,
    refs: list[JobRef],
    max_pair_count: int | None,
    test_fraction: float,
    has_model_checks: bool,
    failure_streaks: Mapping[str, FailureStreak],
) -> None:
    """Keeps only one job and one row group in memory.

    `max_pair_count` is set only for a task's last shard. `has_model_checks` requires their stored results.
    """
    task_name, shard_index, seed = task.name, refs[0].shard, refs[0].shard_seed
    statistics = JobStatistics()
    credits: set[Credit] = set()
    paths: dict[str | None, Path] = {
        split: run_directory.get_data_path(task_name, split, shard_index) for split in SPLITS
    }
    paths[None] = run_directory.get_rejects_path(shard_index)
    info = run_directory.read_info()
    description = task.build_description()
    columns = schema.build_pairs_schema(info.format_version, description.columns)
    writers: dict[str | None, RowWriter] = {
        split: RowWriter(run_directory.staging.get_staged_path(shard_index, paths[split]), columns)
        for split in SPLITS
    }
    writers[None] = RowWriter(
        run_directory.staging.get_staged_path(shard_index, paths[None]), schema.REJECTS, REJECT_GROUP_ROWS
    )
    with ExitStack() as stack:
        for writer in writers.values():
            stack.enter_context(writer)
        for ref in refs:
            job = run_directory.job_store.require_job(ref, has_model_checks)
            remaining_pair_count = None if max_pair_count is None else max_pair_count - statistics.pairs
            pairs = [
                apply_rewrites(job, pair) for pair in task.build_job_pairs(ref, job)[:remaining_pair_count]
            ]
            for pair in pairs:
                validate_pair_columns(description, pair)
            rows = [build_pair_row(task_name, seed, ref.seed, job, pair) for pair in pairs]
            rows = [convert_checklist(row, info.format_version) for row in rows]
            writers[info.get_split(job.origin, test_fraction)].add_rows(rows)
            rejects = list(iter_rejects(job))
            writers[None].add_rows(
                [build_reject_row(task_name, ref.index, job, reject) for reject in rejects]
            )
            credits.update(job.credits if pairs else ())
            kept_views = sum(view.is_kept for view in job.views)
            statistics.add(
                JobStatistics(jobs=1, pairs=len(pairs), kept_views=kept_views, seconds=job.seconds)
            )
            for reject in rejects:
                statistics.rejects.setdefault(reject.stage, Counter())[reject.reason] += 1
            for result in chain(
                *(view.verdicts for view in job.views), *(pair.check_results for pair in pairs)
            ):
                if result.model:
                    statistics.model_outcomes.setdefault(result.check, Counter())[result.outcome] += 1
    files = [
        ShardFile(
            path=paths[split].relative_to(run_directory.root).as_posix(),
            split=split,
            rows=writer.row_count,
            sha256=compute_checksum(writer.path),
        )
        for split, writer in writers.items()
        if writer.row_count
    ]
    run_directory.staging.commit_shard(
        ShardRecord(
            index=shard_index,
            task=task_name,
            seed=seed,
            first_ordinal=refs[0].ordinal,
            max_pair_count=max_pair_count,
            test_fraction=test_fraction,
            statistics=statistics,
            files=files,
            credits=sorted(credits),
            failure_streaks=dict(failure_streaks),
        )
    )
