"""The cache of model responses, for model checks, labeling and scoring."""

import sqlite3
import threading
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgpack

from engine.errors import DatagenError

BUSY_TIMEOUT_SECONDS = 60  # another process may share the file


class ResponseCache:
    """Thread-safe. The first response for a key is kept, so that repeating a command gives equal results.

    With a `path`, each response is written to that SQLite file as it arrives. Otherwise the cache is in
    memory, and a run stores its snapshot beside the job, so that a shard's files stay independent.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._database = sqlite3.connect(
            path or ":memory:", timeout=BUSY_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
        )
        self._close_database = weakref.finalize(self, self._database.close)
        self._execute("CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, answer BLOB)")

    @classmethod
    def create_from_snapshot(cls, responses: Mapping[str, Any]) -> "ResponseCache":
        cache = cls()
        for key, response in responses.items():
            cache.add_response(key, response)
        return cache

    def create_snapshot(self) -> dict[str, Any]:
        rows = self._execute("SELECT key, answer FROM answers ORDER BY rowid")
        return {key: msgpack.unpackb(content) for key, content in rows}

    def __contains__(self, key: str) -> bool:
        return bool(self._execute("SELECT 1 FROM answers WHERE key = ?", key))

    def get_response(self, key: str) -> Any:
        """None if `key` is not cached."""
        rows = self._execute("SELECT answer FROM answers WHERE key = ?", key)
        return msgpack.unpackb(rows[0][0]) if rows else None

    def add_response(self, key: str, response: Any) -> None:
        self._execute("INSERT OR IGNORE INTO answers VALUES (?, ?)", key, msgpack.packb(response))

    def close(self) -> None:
        with self._lock:
            self._close_database()

    def _execute(self, statement: str, *values: Any) -> list[Any]:
        with self._lock:
            try:
                return self._database.execute(statement, values).fetchall()
            except sqlite3.Error as error:
                raise DatagenError(
                    f"The response cache {self._path or 'in memory'} cannot be used ({error}). "
                    "If the file is damaged, delete it, and the models are queried again."
                ) from None
