"""Checks one shard against its record."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.parquet as pq

from engine.atomic_files import compute_checksum
from engine.audit.images import DecodedImageCache
from engine.audit.labels import AUDITS, Row, RowAudit, find_row_faults
from engine.core.catalog import Catalog, TaskDescription
from engine.core.splits import SPLITS
from engine.dataset import schema
from engine.dataset.run_directory import RunDirectory
from engine.dataset.run_info import RunInfo
from engine.dataset.shards import ShardFile, ShardRecord

MAX_FAULTS_PER_SHARD = 3


@dataclass
class ShardAudit:
    shard_index: int
    faults: list[str] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    origins: set[tuple[str, str]] = field(default_factory=set)  # (origin, split)
    unaudited_task: str | None = None  # the task name, if one of its audits is unavailable


def audit_shard(
    run_directory: RunDirectory,
    info: RunInfo,
    catalog: Catalog,
    custom_audits: Mapping[str, RowAudit],
    shard_index: int,
) -> ShardAudit:
    audit = ShardAudit(shard_index)
    record = run_directory.shard_store.find_record(shard_index)
    if record is None:
        audit.faults.append("its record is missing or damaged")
        return audit
    task = catalog.get_task(record.task)
    row_audits = [AUDITS[name] for name in task.audits if name in AUDITS]
    if task.name in custom_audits:
        row_audits.append(custom_audits[task.name])
    if len(row_audits) < len(task.audits) + task.has_custom_audit or task.name not in catalog.tasks:
        audit.unaudited_task = task.name
    if record.seed != info.get_shard_seed(shard_index):
        audit.faults.append("the seed in its record differs from the one in run.json")
    recorded_paths = {run_directory.root / file.path for file in record.files}
    for path in (run_directory.get_data_path(record.task, split, shard_index) for split in SPLITS):
        if path.exists() and path not in recorded_paths:
            audit.faults.append(f"{path.relative_to(run_directory.root)} is not listed in its record")
    row_counts = Counter[bool]()
    for file in record.files:
        row_counts[bool(file.split)] += file.rows
        try:
            _audit_file(audit, run_directory, info, record, file, task, row_audits)
        except (OSError, pa.ArrowException) as error:
            cause = "is missing" if isinstance(error, FileNotFoundError) else f"cannot be read ({error})"
            audit.faults.append(f"{file.path} {cause}")
    if (row_counts[True], row_counts[False]) != (
        record.statistics.pairs,
        sum(map(Counter.total, record.statistics.rejects.values())),
    ):
        audit.faults.append("the pair or reject count in its record differs from its files' row counts")
    del audit.faults[MAX_FAULTS_PER_SHARD:]
    return audit


def _audit_file(
    audit: ShardAudit,
    run_directory: RunDirectory,
    info: RunInfo,
    record: ShardRecord,
    file: ShardFile,
    task: TaskDescription,
    row_audits: list[RowAudit],
) -> None:
    path = run_directory.root / file.path
    if compute_checksum(path) != file.sha256:
        audit.faults.append(f"{file.path} does not match its checksum")
        return
    expected_schema = (
        schema.build_pairs_schema(info.format_version, task.columns) if file.split else schema.REJECTS
    )
    with pq.ParquetFile(path) as parquet:
        if not parquet.schema_arrow.equals(expected_schema):
            audit.faults.append(f"{file.path} does not match the schema of format {info.format_version}")
            return
        if parquet.metadata.num_rows != file.rows:
            audit.faults.append(f"{file.path} has {parquet.metadata.num_rows:,} rows, not {file.rows:,}")
        # `checks` holds most of a row's values, and no audit reads it.
        selected_columns = (
            [name for name in expected_schema.names if name != "checks"] if file.split else ["thumbnail"]
        )
        for group_index in range(parquet.num_row_groups):
            table = parquet.read_row_group(group_index, selected_columns, use_threads=False)
            image_cache = DecodedImageCache(table.schema)
            for row in (table if file.split else table.drop_null()).to_pylist():
                faults = list(image_cache.find_decoding_faults(row))
                if file.split:
                    faults = faults or _find_pair_faults(
                        row, image_cache, info, record, file.split, row_audits
                    )
                    audit.ids.append(row["id"])
                    audit.origins.add((row["origin"], file.split))
                audit.faults += [f"{row.get('id', 'a reject')}: {fault}" for fault in faults]


def _find_pair_faults(
    row: Row,
    image_cache: DecodedImageCache,
    info: RunInfo,
    record: ShardRecord,
    split: str,
    row_audits: list[RowAudit],
) -> list[str]:
    try:
        if (row["task"], row["seed"]) != (record.task, record.seed):
            return ["task or seed differs from the shard's record"]
        if split != info.get_split(row["origin"], record.test_fraction):
            return [f"its origin does not belong in {split}"]
        return list(find_row_faults(row, image_cache, row_audits))
    except (TypeError, ValueError, LookupError, AttributeError):
        return ["a column that the task requires is null or malformed"]
