"""Writes Parquet row groups that are small enough for viewers and store repeated images once."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from engine.atomic_files import open_atomic_file

MAX_GROUP_ROWS = 100
MAX_GROUP_BYTES = 128 * 2**20


class RowWriter(ExitStack):
    """A context manager. The file is created on exit, and only if it has rows."""

    def __init__(self, path: Path, schema: pa.Schema, max_group_rows: int = MAX_GROUP_ROWS) -> None:
        super().__init__()
        self.path = path
        self.row_count = 0
        self._schema = schema
        self._max_group_rows = max_group_rows
        self._writer: pq.ParquetWriter | None = None
        self._group: list[pa.Table] = []

    def add_rows(self, rows: list[dict[str, Any]]) -> None:
        """Adds one job's rows. They share a row group, since equal bytes are stored once only within one."""
        if not rows:
            return
        if unknown_columns := set().union(*rows) - set(self._schema.names):
            raise KeyError(f"not in the schema: {sorted(unknown_columns)}")
        if self._writer is None:
            self._open_file()
        table = pa.Table.from_pylist(rows, self._schema)
        tables = [*self._group, table]
        if (
            sum(map(len, tables)) > self._max_group_rows
            or sum(part.nbytes for part in tables) > MAX_GROUP_BYTES
        ):
            self._flush_group()
        self._group.append(table)
        self.row_count += len(rows)

    def _open_file(self) -> None:
        file = self.enter_context(open_atomic_file(self.path))
        self._writer = self.enter_context(
            pq.ParquetWriter(
                file,
                self._schema,
                compression="zstd",
                dictionary_pagesize_limit=2 * MAX_GROUP_BYTES,
                write_statistics=[field.name for field in self._schema if not pa.types.is_nested(field.type)],
            )
        )
        self.push(lambda error_type, *_: None if error_type else self._flush_group())

    def _flush_group(self) -> None:
        if not self._group:
            return
        table, self._group = pa.concat_tables(self._group), []
        # A single job with large images can exceed MAX_GROUP_BYTES.
        max_row_count = max(1, len(table) * MAX_GROUP_BYTES // max(table.nbytes, 1))
        assert self._writer
        self._writer.write_table(table, row_group_size=min(max_row_count, len(table)))
