"""Transfers a job's input files from the driver's node to workers that cannot read them."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from engine.cleanup_process import create_temporary_directory

ACTOR_NAME = "input_file_server"
CHUNK_BYTES = 16 * 2**20

FileSignature = tuple[int, int]  # size and modification time


def _get_signature(path: Path) -> FileSignature | None:
    """None unless `path` is a readable file."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):  # noqa: PTH113 - it never raises
        return None
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def find_readable_inputs(files: Mapping[str, tuple[Path, ...]]) -> dict[str, Path]:
    return {content_hash: paths[0] for content_hash, paths in files.items() if _get_signature(paths[0])}


class InputFileServer:
    """Serves the run's input files, and no other file."""

    def __init__(self, files: Mapping[str, tuple[Path, ...]]) -> None:
        self._files = files

    def list_files(self, content_hash: str) -> list[tuple[Path, FileSignature | None]]:
        return [(path, _get_signature(path)) for path in self._files[content_hash]]

    def read_chunk(self, content_hash: str, index: int, offset: int) -> bytes:
        with self._files[content_hash][index].open("rb") as file:
            file.seek(offset)
            return file.read(CHUNK_BYTES)


class InputFileCache:
    """A worker's copies of input files. They mirror the driver's paths, so relative references resolve."""

    def __init__(self) -> None:
        self.size_bytes = 0
        self._root: Path | None = None
        self._exit_stack = ExitStack()
        self._inputs: dict[str, Path] = {}
        self._requested_paths: dict[str, Path] = {}

    def enable_copying(self) -> None:
        """Enables copying. Called only by workers that are not on the driver's node."""
        self._root = self._exit_stack.enter_context(create_temporary_directory("datagen-inputs-"))

    def get_local_path(self, content_hash: str, path: Path) -> Path:
        """The worker's path for the input that the driver has at `path`."""
        if self._root and content_hash not in self._inputs:
            self._inputs[content_hash] = self._fetch_files(content_hash, self._root / content_hash)
        self._requested_paths[content_hash] = self._inputs.get(content_hash, path)
        return self._requested_paths[content_hash]

    def pop_unreadable_hashes(self) -> list[str]:
        """The hashes of the inputs that were requested since the last call and are now unreadable."""
        requested_paths, self._requested_paths = self._requested_paths, {}
        return [
            content_hash for content_hash, path in requested_paths.items() if _get_signature(path) is None
        ]

    def get_mirrored_path(self, path: Path, model: Path) -> Path:
        """Maps the driver's absolute `path` into the directory tree of `model`, which may be a copy."""
        if not self._root or not model.is_relative_to(self._root):
            return path
        return self._root / model.relative_to(self._root).parts[0] / path.relative_to(path.anchor)

    def _fetch_files(self, content_hash: str, directory: Path) -> Path:
        import ray

        server: Any = ray.get_actor(ACTOR_NAME)
        listing: Any = ray.get(server.list_files.remote(content_hash))
        if all(_get_signature(path) == signature for path, signature in listing):  # a shared disk
            return Path(listing[0][0])
        copies = [directory / os.path.normpath(path).lstrip("/") for path, _ in listing]
        for index, ((_, signature), copy) in enumerate(zip(listing, copies, strict=True)):
            if signature is None:
                continue
            copy.parent.mkdir(parents=True, exist_ok=True)
            with copy.open("wb") as file:
                for offset in range(0, signature[0], CHUNK_BYTES):
                    self.size_bytes += file.write(
                        ray.get(server.read_chunk.remote(content_hash, index, offset))
                    )
        return copies[0]


input_file_cache = InputFileCache()
get_local_path = input_file_cache.get_local_path
