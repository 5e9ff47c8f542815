"""Reads the shard records under shards/, and checks the files that they list."""

import re
from collections.abc import Iterator
from contextlib import suppress

from engine.atomic_files import compute_checksum
from engine.dataset.run_layout import RunLayout
from engine.dataset.shards import ShardRecord
from engine.errors import DatagenError

SHARD_FILE_PATTERN = re.compile(r"(?:train-|test-)?([0-9]{5,})")


class ShardStore:
    def __init__(self, layout: RunLayout) -> None:
        self._layout, self._root = layout, layout.root

    def read_record(self, shard_index: int) -> ShardRecord | None:
        """None if the record is missing. Raises if it is damaged."""
        path = self._layout.get_shard_record_path(shard_index)
        try:
            record = ShardRecord.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return None
        except ValueError:
            record = None
        if record is None or record.index != shard_index:
            command = self._layout.format_repair_command(shard_index)
            raise DatagenError(f"{path} is damaged. To repair it, run: {command}")
        return record

    def find_record(self, shard_index: int) -> ShardRecord | None:
        """None if the record is missing or damaged."""
        with suppress(DatagenError):
            return self.read_record(shard_index)
        return None

    def find_complete_record(self, shard_index: int) -> ShardRecord | None:
        """None unless the record is intact and all its files exist."""
        shard = self.find_record(shard_index)
        return shard if shard and all((self._root / file.path).exists() for file in shard.files) else None

    def iter_intact_records(self) -> Iterator[ShardRecord]:
        yield from filter(None, map(self.find_record, self.list_indices()))

    def list_indices(self) -> list[int]:
        """The shards that have a record."""
        return sorted(int(path.stem) for path in self._root.glob("shards/*.json") if path.stem.isdigit())

    def find_parquet_indices(self) -> set[int]:
        """The shards that have a Parquet file, with or without a record."""
        paths = [*self._root.glob("data/*/*.parquet"), *self._root.glob("rejects/*.parquet")]
        return {int(match[1]) for path in paths if (match := SHARD_FILE_PATTERN.fullmatch(path.stem))}

    def has_intact_files(self, shard: ShardRecord) -> bool:
        try:
            return all(compute_checksum(self._root / file.path) == file.sha256 for file in shard.files)
        except FileNotFoundError:
            return False
