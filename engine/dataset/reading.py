"""Reads the pairs of a run of any format version, one row group at a time. Errors name the file."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from engine.core.splits import SPLITS
from engine.dataset.checklists import add_expected_answers
from engine.dataset.run_directory import RunDirectory
from engine.dataset.schema import PAIRS
from engine.errors import DatagenError


@dataclass(frozen=True, slots=True)
class PairFile:
    path: Path
    task: str
    split: str
    row_count: int
    sha256: str

    @contextmanager
    def translate_read_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowException) as error:
            state = "is missing" if isinstance(error, FileNotFoundError) else f"cannot be read ({error})"
            raise self.build_damage_error(state) from None

    def build_damage_error(self, state: str) -> DatagenError:
        return DatagenError(f"{self.path} {state}. `datagen verify` checks the run.")


def iter_pair_files(run: RunDirectory) -> Iterator[PairFile]:
    """Yields the pair files of the written shards. Raises if a finished run lacks a shard record."""
    run.require_all_records()
    for shard in run.iter_shards():
        for file in shard.files:
            if file.split in SPLITS:
                yield PairFile(run.root / file.path, shard.task, file.split, file.rows, file.sha256)


def list_columns(pair_file: PairFile) -> list[str]:
    """Returns the columns of the current format, then those that the file's task added."""
    with pair_file.translate_read_errors():
        return list(dict.fromkeys([*PAIRS.names, *pq.read_schema(pair_file.path).names]))


def read_labels(pair_file: PairFile, columns: Sequence[str]) -> list[dict[str, Any]]:
    return [row for table in read_groups(pair_file, columns) for row in table.to_pylist()]


def read_groups(pair_file: PairFile, columns: Sequence[str]) -> Iterator[pa.Table]:
    return (table for _, table, _ in read_positions(pair_file, range(pair_file.row_count), columns))


def read_positions(
    pair_file: PairFile, positions: Sequence[int], columns: Sequence[str]
) -> Iterator[tuple[int, pa.Table, list[int]]]:
    """Yields (first position, table, row indices) for each row group with any of the sorted `positions`."""
    # pre_buffer helps only remote stores. On a local disk it costs memory and time.
    with pair_file.translate_read_errors(), pq.ParquetFile(pair_file.path, pre_buffer=False) as file:
        if (row_count := file.metadata.num_rows) != pair_file.row_count:
            raise pair_file.build_damage_error(
                f"has {row_count:,} rows, where its shard's record had {pair_file.row_count:,}"
            )
        start = 0
        for group_index in range(file.num_row_groups):
            end = start + file.metadata.row_group(group_index).num_rows
            if group_positions := positions[bisect_left(positions, start) : bisect_left(positions, end)]:
                yield (
                    start,
                    read_group(file, group_index, columns),
                    [position - start for position in group_positions],
                )
            start = end


def read_group(file: pq.ParquetFile, group_index: int, columns: Sequence[str]) -> pa.Table:
    stored_columns = set(file.schema_arrow.names)
    table = file.read_row_group(group_index, [name for name in columns if name in stored_columns])
    return add_missing_columns(add_expected_answers(table), columns)


def add_missing_columns[Rows: (pa.Table, pa.RecordBatch)](rows: Rows, columns: Iterable[str]) -> Rows:
    """Appends a null column for each of `columns` from a later format version or another task."""
    stored_columns = set(rows.schema.names)
    for name in dict.fromkeys(columns):
        if name not in stored_columns:
            data_type = PAIRS.field(name).type if name in PAIRS.names else pa.null()
            rows = rows.append_column(name, pa.nulls(len(rows), data_type))
    return rows
