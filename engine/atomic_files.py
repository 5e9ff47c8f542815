"""Atomic file writes, checksummed records and directory locks."""

import hashlib
import os
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO

import msgpack
from filelock import FileLock, Timeout
from pydantic import BaseModel

from engine.errors import DatagenError


@contextmanager
def open_atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Yields a temporary file, which is synced and renamed to `path` when the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Hidden, so that no loader's pattern matches it.
    temporary_path = path.with_name(f".{path.name}.partial")
    try:
        with temporary_path.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with open_atomic_file(path) as file:
        file.write(content)


def compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_record(path: Path, record: BaseModel) -> None:
    content = msgpack.packb(record.model_dump())
    write_atomically(path, content + _compute_crc(content))


def read_record[Record: BaseModel](path: Path, record_type: type[Record]) -> Record | None:
    """None if it is absent or damaged."""
    try:
        content = path.read_bytes()
        try:
            return record_type.model_validate(msgpack.unpackb(content))  # format 1 has no CRC
        except msgpack.ExtraData as parts:
            is_intact = parts.extra == _compute_crc(memoryview(content)[:-4])
            return record_type.model_validate(parts.unpacked) if is_intact else None
    except (FileNotFoundError, ValueError):
        return None


def has_valid_crc(path: Path) -> bool:
    """Checks a record without parsing it."""
    try:
        content = memoryview(path.read_bytes())
    except FileNotFoundError:
        return False
    return len(content) > 4 and content[-4:] == _compute_crc(content[:-4])


def _compute_crc(content: bytes | memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(4)


def acquire_exclusive_lock(lock_path: Path, directory: Path) -> AbstractContextManager[object]:
    """Acquires a directory's lock without blocking. The OS releases it when the process exits."""
    try:
        return FileLock(lock_path).acquire(blocking=False)
    except Timeout:
        raise DatagenError(f"Another datagen process is writing to {directory}.") from None
