"""Caches scan results on disk by content hash, so that a scan never imports a file twice."""

import hashlib
import json
import pickle
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from assets_manifest.asset import Asset
from assets_manifest.columns import Row
from engine.private_paths import redact_paths


@dataclass(frozen=True)
class ScanResult:
    faults: tuple[str, ...] = ()
    measured_size: tuple[float, ...] | None = None
    triangle_count: int | None = None
    preview: bytes | None = None  # JPEG

    def __post_init__(self) -> None:
        # `faults` is written to manifests and contact sheets, which users share.
        object.__setattr__(self, "faults", tuple(map(redact_paths, self.faults)))

    def to_columns(self) -> Row:
        size = list(self.measured_size) if self.measured_size else None
        return {"faults": list(self.faults), "measured_size": size, "triangles": self.triangle_count}


class ScanCache:
    """The stored scan results, and a queue of the assets that have none."""

    def __init__(self, path: Path) -> None:
        self._versions = version("bpy"), version("datagen")
        self._database = sqlite3.connect(path, isolation_level=None)
        self._database.executescript(
            """PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; PRAGMA cache_size = -256;
            CREATE TABLE IF NOT EXISTS findings (key TEXT PRIMARY KEY, facts TEXT, preview BLOB);
            CREATE TEMP TABLE queue (key TEXT PRIMARY KEY, asset BLOB, needs_preview INTEGER);
            PRAGMA temp.cache_size = -256;"""
        )

    def get_result(self, asset: Asset) -> ScanResult | None:
        query = "SELECT facts, preview FROM findings WHERE key = ?"
        if not (row := self._database.execute(query, [self._compute_key(asset)]).fetchone()):
            return None
        faults, size, triangles = json.loads(row[0])
        return ScanResult(tuple(faults), size and tuple(size), triangles, row[1])

    def store_result(self, asset: Asset, result: ScanResult) -> None:
        result_json = json.dumps([result.faults, result.measured_size, result.triangle_count])
        self._database.execute(
            "REPLACE INTO findings VALUES (?, ?, ?)", [self._compute_key(asset), result_json, result.preview]
        )

    def enqueue_asset(self, asset: Asset, needs_preview: bool) -> None:
        """Copies of one file are queued once."""
        values = self._compute_key(asset), pickle.dumps(asset), needs_preview
        self._database.execute("INSERT OR IGNORE INTO queue VALUES (?, ?, ?)", values)

    def get_queue_length(self) -> int:
        return int(self._database.execute("SELECT COUNT(*) FROM queue").fetchone()[0])

    def iter_queue(self) -> Iterator[tuple[Asset, bool]]:
        # One query per row, since an open cursor would keep `store_result` from committing.
        for row_id in range(1, self.get_queue_length() + 1):
            query = "SELECT asset, needs_preview FROM queue WHERE rowid = ?"
            [(asset, needs_preview)] = self._database.execute(query, [row_id]).fetchall()
            yield pickle.loads(asset), bool(needs_preview)

    def close(self) -> None:
        self._database.close()

    def _compute_key(self, asset: Asset) -> str:
        key_parts = (
            asset.content_hash,
            asset.path.suffix,
            asset.front,
            asset.rotation,
            asset.size,
            self._versions,
        )
        return hashlib.sha256(repr(key_parts).encode()).hexdigest()[:32]
