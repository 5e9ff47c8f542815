"""Aggregates a run's shards. Shard summaries are cached, so a later report reads only changed shards."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from engine.atomic_files import write_atomically
from engine.core.catalog import Catalog, TaskDescription
from engine.dataset.run_directory import RunDirectory
from engine.dataset.shards import ShardRecord
from engine.report.coverage import list_charts
from engine.report.scanning import scan_shard
from engine.report.shard_files import UnreadableShardError, open_shard_files
from engine.report.summary import RowSummary
from engine.report.thresholds import Threshold

MAX_UNMERGED_SUMMARIES = 48
DIGEST_BYTES = 32


@dataclass
class RunStatistics:
    shards: list[ShardRecord] = field(default_factory=list)  # the shards included in `summaries`
    summaries: dict[str, RowSummary] = field(default_factory=dict)  # by task
    damaged_shard_indices: set[int] = field(default_factory=set)
    is_finished: bool = False

    def record_unreadable_shard(self, run_directory: RunDirectory, shard: ShardRecord) -> ShardRecord | None:
        """Returns the new record if `shard` was replaced. If it is unchanged, marks it as damaged."""
        current = run_directory.shard_store.find_record(shard.index)
        if current != shard:
            return current
        self.damaged_shard_indices.add(shard.index)
        return None


def collect_run_statistics(
    run_directory: RunDirectory, catalog: Catalog, thresholds: Mapping[str, Threshold]
) -> RunStatistics:
    statistics = RunStatistics()
    summaries_by_task: dict[str, list[RowSummary]] = defaultdict(list)
    # The cache key includes this package's source, so a code change invalidates cached summaries.
    source_code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    cache_key = hashlib.sha256(source_code + repr(thresholds).encode()).digest()
    expected_indices = run_directory.list_expected_shards()
    statistics.is_finished = expected_indices is not None
    for shard_index in run_directory.shard_store.list_indices():
        shard = run_directory.shard_store.find_record(shard_index)
        while shard:
            try:
                summaries_by_task[shard.task].append(
                    _load_shard_summary(
                        run_directory, shard, catalog.get_task(shard.task), thresholds, cache_key
                    )
                )
            except UnreadableShardError:
                shard = statistics.record_unreadable_shard(run_directory, shard)
                continue
            statistics.shards.append(shard)
            if len(summaries_by_task[shard.task]) > MAX_UNMERGED_SUMMARIES:
                summaries_by_task[shard.task] = [
                    RowSummary.create_from_summaries(summaries_by_task[shard.task])
                ]
            break
    unread_indices = {*(expected_indices or ()), *run_directory.shard_store.list_indices()} - {
        shard.index for shard in statistics.shards
    }
    statistics.damaged_shard_indices |= {
        shard_index
        for shard_index in unread_indices
        if not run_directory.shard_store.find_record(shard_index)
    }
    statistics.summaries = {
        task: RowSummary.create_from_summaries(summaries)
        for task, summaries in summaries_by_task.items()
        if summaries
    }
    return statistics


def _load_shard_summary(
    run_directory: RunDirectory,
    shard: ShardRecord,
    task: TaskDescription,
    thresholds: Mapping[str, Threshold],
    cache_key: bytes,
) -> RowSummary:
    path = run_directory.report_path.with_name(".summaries") / f"{shard.index:05d}"

    def compute_digest(content: bytes) -> bytes:
        return hashlib.sha256(cache_key + repr((shard.files, list_charts(task))).encode() + content).digest()

    cached = path.read_bytes() if path.exists() else b""
    with open_shard_files(run_directory, shard) as files:
        if cached[:DIGEST_BYTES] == compute_digest(cached[DIGEST_BYTES:]):
            return RowSummary.create_from_bytes(cached[DIGEST_BYTES:])
        summary = scan_shard(shard, files, task, thresholds)
    content = summary.serialize_to_bytes()
    write_atomically(path, compute_digest(content) + content)
    return summary
