"""A run as a sequence of pairs."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyarrow as pa

from datagen._engine import (
    SPLITS,
    DatagenError,
    PairFile,
    RunDirectory,
    format_suggestion,
    iter_pair_files,
    list_columns,
    read_labels,
    read_positions,
)
from datagen._pair import Pair


def open_run(path: str | os.PathLike[str], task: str | None = None, split: str | None = None) -> "Run":
    """Opens the pairs of the currently finished shards, optionally restricted to `task` and `split`."""
    sources = list(iter_pair_files(RunDirectory(Path(path).expanduser().absolute())))
    tasks = list(dict.fromkeys(source.task for source in sources))
    if task and task not in tasks:
        raise DatagenError(f"{path} has no {task} pair{format_suggestion(task, tasks) if tasks else ''}")
    if split and split not in SPLITS:
        raise DatagenError(f"There is no split {split}{format_suggestion(split, list(SPLITS))}")
    return Run(source for source in sources if task in (None, source.task) and split in (None, source.split))


class Run:
    """A sequence of pairs, indexed by position or id. Caches one row group in memory."""

    def __init__(self, sources: Iterable[PairFile]) -> None:
        self._sources = list(sources)
        self._source_offsets = list(accumulate((source.row_count for source in self._sources), initial=0))
        self._columns: dict[int, list[str]] = {}  # by the index of the source
        self._cached_row_group = 0, pa.table({})  # (index of its first pair, the row group read last)

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(source.task for source in self._sources))

    def __len__(self) -> int:
        return self._source_offsets[-1]

    def __iter__(self) -> Iterator[Pair]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, id: object) -> bool:
        return id in self._indices_by_id

    def __getitem__(self, key: int | str) -> Pair:
        if isinstance(key, slice):
            raise TypeError("A run cannot be sliced. Use itertools.islice.")
        position = self._indices_by_id[key] if isinstance(key, str) else range(len(self))[key]
        source_index = bisect_right(self._source_offsets, position) - 1
        source, (start, table) = self._sources[source_index], self._cached_row_group
        if not start <= position < start + len(table):
            if source_index not in self._columns:
                self._columns[source_index] = list_columns(source)
            row_index = position - self._source_offsets[source_index]
            [(start, table, _)] = read_positions(source, [row_index], self._columns[source_index])
            start += self._source_offsets[source_index]
            self._cached_row_group = start, table
        [row] = table.slice(position - start, 1).to_pylist()
        return Pair(row["id"], source.task, source.split, row["instruction"], row["instruction_human"], row)

    def __repr__(self) -> str:
        return f"Run(pairs={len(self)}, tasks={self.tasks})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles only the file list, so that data loader workers receive no cached rows."""
        return _reopen_run, ([astuple(source) for source in self._sources],)

    @cached_property
    def _indices_by_id(self) -> dict[str, int]:
        ids = (row["id"] for source in self._sources for row in read_labels(source, ["id"]))
        return {id: position for position, id in enumerate(ids)}


def _reopen_run(sources: list[tuple[Any, ...]]) -> Run:
    return Run(PairFile(*fields) for fields in sources)
