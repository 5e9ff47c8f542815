"""Selects the pairs to export, and assigns their splits.

The selection is stored in a temporary SQLite file, so memory use does not grow with the pair count.
"""

import re
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from engine.core.catalog import Catalog
from engine.core.splits import TEST, TRAIN
from engine.dataset.reading import PairFile, iter_pair_files
from engine.dataset.run_directory import RunDirectory
from engine.errors import DatagenError
from engine.export.edits import classify_edit, list_edit_columns
from engine.export.identity import qualify_id, read_fingerprints
from engine.export.integrity import ChecksumVerifier, read_checked_labels
from engine.seeds import derive_seed

SAFE_NAME_PATTERN = re.compile(r"[\w-]{1,72}", re.ASCII)  # a qualified id must fit a tar header

CREATE_TABLES = """
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    CREATE TABLE held_out (origin TEXT PRIMARY KEY);
    CREATE TABLE pairs (id TEXT, source, row_index, task, split, origin, license, attribution,
                        kind, edit, random_key, fingerprint, exported_id);
    CREATE INDEX pairs_by_id ON pairs (id);
"""
SELECT_SHARED_IDS = "SELECT id FROM pairs GROUP BY id HAVING count(*) > 1"
DROP_DUPLICATES = """
    DELETE FROM pairs WHERE fingerprint IS NOT NULL AND rowid NOT IN (
        SELECT min(rowid) FROM pairs WHERE fingerprint IS NOT NULL GROUP BY id, fingerprint
    )
"""
# Nested round-robin sampling: over edits within a kind, over kinds within a task, and over tasks.
DROP_UNSAMPLED = """
    WITH edits AS (
        SELECT rowid AS key, task, kind, random_key,
               row_number() OVER (PARTITION BY task, kind, edit ORDER BY random_key) AS round_index
        FROM pairs WHERE split = :split
    ), kinds AS (
        SELECT key, task, random_key,
               row_number() OVER (PARTITION BY task, kind ORDER BY round_index, random_key) AS round_index
        FROM edits
    ), tasks AS (
        SELECT key, random_key,
               row_number() OVER (PARTITION BY task ORDER BY round_index, random_key) AS round_index
        FROM kinds
    )
    DELETE FROM pairs WHERE rowid IN (
        SELECT key FROM tasks ORDER BY round_index, random_key LIMIT -1 OFFSET :size
    )
"""


@dataclass(frozen=True, slots=True)
class SelectedPair:
    row_index: int  # within the source file
    id: str  # in the export: qualified, if different pairs share `stored_id`
    stored_id: str
    split: str
    origin: str
    license: str | None
    attribution: str | None


class PairSelection:
    def __init__(self, database: sqlite3.Connection, runs: Sequence[RunDirectory], catalog: Catalog) -> None:
        self.catalog = catalog.merge(plugin for run in runs for plugin in run.read_info().plugins)
        self.sources = [source for run in runs for source in iter_pair_files(run)]
        self.duplicate_count = 0  # pairs with the same id and content as an earlier one
        self.renamed_count = 0  # different pairs that share an id
        self.missing_instruction_count = 0
        self.moved_to_test_count = 0  # train pairs whose origin is in another test split
        self._database = database
        self._verifier = ChecksumVerifier()
        database.executescript(CREATE_TABLES)

    def load_pairs(self, tasks: Collection[str], seed: int | None) -> None:
        """Inserts the pairs of `tasks`. `seed` is required only if `keep_sample` will be called."""
        columns = ["id", "origin", "license", "attribution", "instruction"]
        for source_index, source in enumerate(self.sources):
            if source.task in tasks:
                self._insert_source_pairs(source_index, source, columns, seed)
        # Includes unselected tasks: an origin in one task's test split must not be in another's train split.
        for source in self._verifier.verify_with_lookahead(
            source for source in self.sources if source.split == TEST
        ):
            origins = {(row["origin"],) for row in read_checked_labels(source, ["origin"])}
            self._database.executemany("INSERT OR IGNORE INTO held_out VALUES (?)", origins)
        self._resolve_shared_ids()
        self.moved_to_test_count = self._database.execute(
            "UPDATE pairs SET split = ? WHERE split = ? AND origin IN held_out", (TEST, TRAIN)
        ).rowcount

    def keep_splits(self, splits: Collection[str]) -> None:
        for split in {TRAIN, TEST} - set(splits):
            self._database.execute("DELETE FROM pairs WHERE split = ?", (split,))

    def keep_sample(self, size: int) -> None:
        """Preserves the split ratio, and keeps at least one pair per non-empty split if `size` > 1."""
        split_sizes = self.count_pairs_by_split()
        train_count, test_count = split_sizes[TRAIN], split_sizes[TEST]
        if size >= train_count + test_count:
            return
        test_sample_size = round(size * test_count / (train_count + test_count))
        if train_count and test_count and size > 1:
            test_sample_size = min(max(test_sample_size, 1), size - 1)
        for split, split_sample_size in ((TRAIN, size - test_sample_size), (TEST, test_sample_size)):
            self._database.execute(DROP_UNSAMPLED, {"split": split, "size": split_sample_size})

    def count_pairs_by_task(self) -> dict[str, Counter[str]]:
        """Returns the pair counts by task, then by split."""
        counts: dict[str, Counter[str]] = {}
        for task, split, count in self._database.execute(
            "SELECT task, split, count(*) FROM pairs GROUP BY 1, 2"
        ):
            counts.setdefault(task, Counter())[split] = count
        return counts

    def count_pairs_by_split(self) -> Counter[str]:
        return sum(self.count_pairs_by_task().values(), Counter())

    def iter_credits(self) -> Iterator[tuple[str | None, str | None, int]]:
        """Yields (license, attribution, pair count)."""
        return self._database.execute("SELECT license, attribution, count(*) FROM pairs GROUP BY 1, 2")

    def iter_pairs_by_source(self) -> Iterator[tuple[PairFile, list[SelectedPair]]]:
        rows = self._database.execute(
            "SELECT source, row_index, coalesce(exported_id, id), id, split, origin, license, attribution "
            "FROM pairs ORDER BY rowid"
        )
        for source_index, source_rows in groupby(rows, key=lambda row: row[0]):
            yield self.sources[source_index], [SelectedPair(*row[1:]) for row in source_rows]

    def iter_verified_sources(self) -> Iterator[tuple[PairFile, list[SelectedPair]]]:
        """Like `iter_pairs_by_source`, but raises at the first file that differs from its checksum."""
        indices = self._database.execute(
            "SELECT source FROM pairs GROUP BY source ORDER BY source"
        ).fetchall()
        verified = self._verifier.verify_with_lookahead(self.sources[index] for (index,) in indices)
        return zip(
            verified, (selected_pairs for _, selected_pairs in self.iter_pairs_by_source()), strict=True
        )

    def _insert_source_pairs(
        self, source_index: int, source: PairFile, columns: list[str], seed: int | None
    ) -> None:
        _check_name(source.task, source.path)
        task = self.catalog.get_task(source.task)
        if seed is not None:
            columns = list(dict.fromkeys([*columns, *list_edit_columns(task)]))
        entries, previous_missing_count = [], self.missing_instruction_count
        for row_index, row in enumerate(read_checked_labels(source, columns)):
            _check_name(row["id"], source.path)
            if not row["instruction"]:
                self.missing_instruction_count += 1
                continue
            sampling_keys = (
                (None,) * 3 if seed is None else (*classify_edit(task, row), derive_seed(seed, row["id"]))
            )
            credit = row["origin"], row["license"], row["attribution"]
            entries.append(
                (row["id"], source_index, row_index, source.task, source.split, *credit, *sampling_keys)
            )
        if self.missing_instruction_count > previous_missing_count:
            self._verifier.verify_source(source)  # a damaged column name also reads as null
        insert = "INSERT INTO pairs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)"
        self._database.executemany(insert, entries)

    def _resolve_shared_ids(self) -> None:
        """Drops exact duplicates, and qualifies the ids that remain shared. Reads only those rows' images."""
        database = self._database
        database.execute(
            "CREATE TABLE shared AS "
            f"SELECT source, row_index, rowid AS key FROM pairs WHERE id IN ({SELECT_SHARED_IDS})"
        )
        shared_rows = database.execute("SELECT source, row_index, key FROM shared ORDER BY key")
        for source_index, rows in groupby(shared_rows, key=lambda row: row[0]):
            _, row_indices, keys = zip(*rows, strict=True)
            source = self._verifier.verify_source(self.sources[source_index])
            updates = zip(read_fingerprints(source, row_indices), keys, strict=True)
            database.executemany("UPDATE pairs SET fingerprint = ? WHERE rowid = ?", updates)
        self.duplicate_count = database.execute(DROP_DUPLICATES).rowcount
        database.create_function("qualify_id", 2, qualify_id)
        self.renamed_count = database.execute(
            f"UPDATE pairs SET exported_id = qualify_id(id, fingerprint) WHERE id IN ({SELECT_SHARED_IDS})"
        ).rowcount


def _check_name(name: str | None, path: Path) -> None:
    if not SAFE_NAME_PATTERN.fullmatch(name or ""):
        raise DatagenError(f"{path} contains the id or task {name!r}, which is not a valid file name.")
