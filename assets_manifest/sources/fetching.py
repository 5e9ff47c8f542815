"""Code shared by all sources: the request, atomic file writes, and the manifest update."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import IO

from assets_manifest.archives import parse_entry_name
from assets_manifest.columns import Row
from assets_manifest.licenses import create_license_filter
from assets_manifest.manifest import get_manifest_path, update_manifest
from assets_manifest.resolve import complete_row
from assets_manifest.sources import SOURCES
from engine.atomic_files import open_atomic_file
from engine.errors import DatagenError, UsageError


@dataclass(frozen=True)
class FetchRequest:
    output_directory: Path
    local_paths: tuple[Path, ...] = ()  # local copies to read instead of the default location
    count: int | None = None
    licenses: tuple[str, ...] = ()
    warn: Callable[[str], None] = print  # called for each skipped model

    @property
    def license_predicate(self) -> Callable[[str], bool]:
        return create_license_filter(self.licenses)


def fetch_source(
    source: str, request: FetchRequest, progress: Callable[[int, int | None], None] = lambda done, total: None
) -> int:
    """Returns the model count. Existing files and rows in the output directory are unchanged."""
    manifest = get_manifest_path(request.output_directory)
    fetched_count = 0
    failures: list[BaseException] = []

    def iter_rows() -> Iterator[Row]:
        nonlocal fetched_count
        try:
            for row in islice(import_module(SOURCES[source]).fetch(request), request.count):
                fetched_count += 1
                progress(fetched_count, request.count)
                yield row
        except (DatagenError, OSError, KeyboardInterrupt) as failure:
            if not fetched_count:
                raise
            failures.append(failure)  # raised after the fetched models are in the manifest
        if not fetched_count:
            license_clause = " under those licences" if request.licenses else ""
            raise DatagenError(f"{source} has no model to fetch{license_clause}.")

    update_manifest(manifest, lambda row: complete_row(request.output_directory, row), iter_rows())
    if failures:
        raise failures[0]
    return fetched_count


def resolve_output_path(directory: Path, name: str) -> Path:
    """Joins a name from an archive or index to `directory`. Raises UsageError if it leads outside."""
    relative = parse_entry_name(name)
    if relative is None or ":" in name:
        raise UsageError(f"{name!r} would be written outside {directory}, so the collection is refused.")
    return directory / relative


def save_stream(content: IO[bytes], path: Path) -> None:
    """Writes `path` atomically, so that an interrupted fetch can resume."""
    with open_atomic_file(path) as file:
        shutil.copyfileobj(content, file)
