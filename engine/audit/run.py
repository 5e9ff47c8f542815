"""Checks every shard of a run, and the invariants across shards."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.pool import ThreadPool

import numpy as np
import pyarrow as pa

from engine.arrays import Array
from engine.audit.labels import RowAudit
from engine.audit.shard import audit_shard
from engine.core.catalog import Catalog
from engine.core.splits import TEST, TRAIN
from engine.dataset.card import is_card_current
from engine.dataset.run_directory import RunDirectory
from engine.dataset.run_info import RunInfo

MAX_THREAD_COUNT = 8  # only image decoding runs in parallel


@dataclass(frozen=True)
class AuditFault:
    location: str
    problem: str
    remedy: str


@dataclass
class RunAudit:
    shard_count: int
    pair_count: int = 0
    faults: list[AuditFault] = field(default_factory=list)
    unaudited_tasks: set[str] = field(default_factory=set)  # tasks with an unavailable audit


def audit_run(
    run_directory: RunDirectory,
    catalog: Catalog,
    on_progress: Callable[[int], None] = lambda completed_count: None,
    custom_audits: Mapping[str, RowAudit] | None = None,
) -> RunAudit:
    """Read-only. Uses 8 bytes of memory per pair, and 16 per origin in each shard.

    `custom_audits` holds `Task.audit_row` by task name, for the tasks whose code is loaded.
    """
    info, shard_indices = run_directory.read_info(), run_directory.list_known_shards()
    audit_one_shard = partial(
        audit_shard, run_directory, info, catalog.merge(info.plugins), custom_audits or {}
    )
    audit = RunAudit(len(shard_indices))
    shard_faults: list[tuple[int, str]] = []
    ids: dict[int, Array] = {}
    origins: dict[str, dict[int, Array]] = {TRAIN: {}, TEST: {}}
    with ThreadPool(min(pa.cpu_count(), MAX_THREAD_COUNT)) as thread_pool:
        for completed_count, shard in enumerate(thread_pool.imap(audit_one_shard, shard_indices), 1):
            shard_faults += [(shard.shard_index, fault) for fault in shard.faults]
            if shard.unaudited_task:
                audit.unaudited_tasks.add(shard.unaudited_task)
            audit.pair_count += len(shard.ids)
            ids[shard.shard_index] = _hash_strings(shard.ids)
            for split, origin_hashes in origins.items():
                origin_hashes[shard.shard_index] = _hash_strings(
                    [origin for origin, origin_split in shard.origins if origin_split == split]
                )
            on_progress(completed_count)

    values, counts = np.unique(_concatenate_hashes(ids), return_counts=True)
    shard_faults += [
        (shard_index, "it contains an id that is duplicated in the run")
        for shard_index in _find_shards_containing(ids, values[counts > 1])
    ]
    leaked_origins = np.intersect1d(_concatenate_hashes(origins[TRAIN]), _concatenate_hashes(origins[TEST]))
    for split, origin_hashes in origins.items():
        shard_faults += [
            (shard_index, f"an origin in its {split} split is also in the other split")
            for shard_index in _find_shards_containing(origin_hashes, leaked_origins)
        ]

    shard_faults += [
        (shard_index, f"`datagen regenerate` was interrupted before it wrote this shard with seed {seed}")
        for shard_index, seed in info.pending_shard_seeds.items()
    ]

    is_finished = run_directory.list_expected_shards() is not None
    repair_command = run_directory.format_repair_command(
        *sorted({shard_index for shard_index, _ in shard_faults})
    )
    for shard_index, problem in sorted(shard_faults, key=lambda entry: entry[0]):
        remedy = (
            None
            if run_directory.shard_store.find_record(shard_index)
            else find_missing_record_remedy(run_directory)
        )
        audit.faults.append(AuditFault(f"Shard {shard_index}", problem, remedy or repair_command))
    for path in _find_untracked_files(run_directory):
        audit.faults.append(
            AuditFault(path, "it belongs to no shard, but loaders would read it", shlex.join(["rm", path]))
        )
    if not is_finished:
        audit.faults.append(AuditFault("The run", "it is unfinished", _describe_rerun(info)))
    elif shard_indices and not shard_faults and not is_card_current(run_directory):
        audit.faults.append(AuditFault("The card", "it does not list these shards", _describe_rerun(info)))
    return audit


def find_missing_record_remedy(run_directory: RunDirectory) -> str | None:
    """Returns None if `regenerate` can derive the shard's jobs, which needs a finished, unfiltered run."""
    info = run_directory.read_info()
    return (
        _describe_rerun(info) if info.filtered_from or run_directory.list_expected_shards() is None else None
    )


def _describe_rerun(info: RunInfo) -> str:
    if info.filtered_from:
        return "finish its source and repeat `datagen filter`, with a new --out if the source changed"
    return f"repeat the `datagen {info.command}` command that made it"


def _find_untracked_files(run_directory: RunDirectory) -> list[str]:
    """Returns the files that match the dataset card's patterns but belong to no shard, such as copies."""
    tasks = {shard.index: shard.task for shard in run_directory.shard_store.iter_intact_records()}
    untracked_paths = []
    for split in (TRAIN, TEST):
        for path in sorted(run_directory.root.glob(f"data/*/{split}-*.parquet")):
            digits = path.stem.removeprefix(f"{split}-")
            shard_index = int(digits) if digits.isdecimal() else None
            if shard_index is None or path != run_directory.get_data_path(
                tasks.get(shard_index, path.parent.name), split, shard_index
            ):
                untracked_paths.append(str(path))
    return untracked_paths


def _hash_strings(strings: list[str]) -> Array:
    return np.array([hash(text) for text in strings], np.int64)


def _concatenate_hashes(hashes_by_shard: dict[int, Array]) -> Array:
    return np.concatenate([_hash_strings([]), *hashes_by_shard.values()])


def _find_shards_containing(hashes_by_shard: dict[int, Array], query_hashes: Array) -> list[int]:
    return [
        shard_index for shard_index, hashes in hashes_by_shard.items() if np.isin(hashes, query_hashes).any()
    ]
