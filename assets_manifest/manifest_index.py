"""Finds a file's manifest rows, regardless of the path by which the file is specified."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from assets_manifest.archives import find_archive
from assets_manifest.columns import COLUMNS, USER_COLUMNS, Row
from assets_manifest.licenses import normalize_license
from assets_manifest.manifest import (
    create_duplicate_path_error,
    get_location,
    list_manifests,
    read_manifest,
    resolve_row_path,
)
from engine.credits import UNKNOWN_LICENSE
from engine.errors import UsageError

MAX_SYMLINK_HOPS = 40


@dataclass(frozen=True)
class ManifestRow:
    manifest: Path
    line: int | None
    path: Path  # absolute
    values: Row

    def __str__(self) -> str:
        return f"{self.manifest}, line {self.line}" if self.line else str(self.manifest)


@dataclass
class Manifest:
    path: Path
    rows: dict[str, ManifestRow] = field(default_factory=dict)  # by location, in the file's order
    rows_by_inode: dict[tuple[int, int], ManifestRow] = field(default_factory=dict)
    unused_columns: dict[str, None] = field(default_factory=dict)
    error: UsageError | None = None


class ManifestIndex:
    """Finds a file's rows: in `named_manifest`, then in the manifests above the file, nearest first."""

    def __init__(self, named_manifest: Path | None = None, is_streamed: bool = False) -> None:
        """With `is_streamed`, the caller supplies that manifest's rows, and only archives' rows are held."""
        self._streamed = get_location(named_manifest) if named_manifest and is_streamed else None
        self._by_directory: dict[Path, list[Manifest]] = {}
        self._by_location: dict[str, Manifest] = {}
        self._named_manifests = (
            [self.load_manifest(named_manifest)] if named_manifest and named_manifest.exists() else []
        )
        for manifest in self._named_manifests:
            if manifest.error:
                raise manifest.error
        self.applied: dict[Path, Manifest] = {manifest.path: manifest for manifest in self._named_manifests}

    def load_manifest(self, path: Path) -> Manifest:
        location = get_location(path)
        if location not in self._by_location:
            self._by_location[location] = _load_manifest(path, location == self._streamed)
        return self._by_location[location]

    def find_manifests(self, paths: Sequence[Path]) -> list[Manifest]:
        """Returns the manifests that may list a file, which `paths` name in different ways."""
        manifests = list(self._named_manifests)
        for path in paths:
            for alias in _follow_symlinks(path):
                manifests += self._find_manifests_above(alias.parent)
        return list({manifest.path: manifest for manifest in manifests}.values())

    def find_rows(self, paths: Sequence[Path]) -> list[ManifestRow]:
        locations = dict.fromkeys(get_location(alias) for path in paths for alias in _follow_symlinks(path))
        rows: list[ManifestRow] = []
        for manifest in self.find_manifests(paths):
            if manifest.error and any(_mentions_file(manifest.path, path) for path in paths):
                raise manifest.error
            matches = [manifest.rows[location] for location in locations if location in manifest.rows]
            if not matches:
                inodes = filter(None, map(_get_inode, paths))
                matches = [
                    manifest.rows_by_inode[inode] for inode in inodes if inode in manifest.rows_by_inode
                ]
            if matches:
                self.applied[manifest.path] = manifest
            rows += matches
        return rows

    def _find_manifests_above(self, directory: Path) -> list[Manifest]:
        """Searches the directory and its ancestors, both as it is named and with its symlinks resolved."""
        if directory not in self._by_directory:
            manifests = list(map(self.load_manifest, list_manifests(directory)))
            real_directory = Path(os.path.realpath(directory))
            for next_directory in (real_directory, directory.parent):
                if next_directory != directory:
                    manifests += self._find_manifests_above(next_directory)
            self._by_directory[directory] = list({manifest.path: manifest for manifest in manifests}.values())
        return self._by_directory[directory]

    def describe_unused_columns(self) -> list[str]:
        return [
            f"{path}: these columns are not used: {', '.join(map(repr, manifest.unused_columns))}."
            for path, manifest in self.applied.items()
            if manifest.unused_columns
        ]


def merge_rows(rows: Sequence[ManifestRow]) -> Row:
    """Returns the `USER_COLUMNS`, each from the first row that has a value for it.

    `skip` in any row applies. Raises UsageError for conflicting licenses.
    """
    merged: Row = {}
    licensed: list[ManifestRow] = []
    for row in rows:
        user_values = get_user_values(row.values)
        merged |= {column: value for column, value in user_values.items() if merged.get(column) is None}
        if user_values.get("skip"):
            merged["skip"] = True
        if normalize_license(user_values.get("license", "")) != UNKNOWN_LICENSE:
            licensed.append(row)
    for row in licensed:
        first_license, other_license = (
            normalize_license(source_row.values["license"]) for source_row in (licensed[0], row)
        )
        if first_license != other_license and not merged.get("skip"):
            raise UsageError(
                f"{row.path.name} is licensed {first_license} in {licensed[0]}, "
                f"and {other_license} in {row}. Correct one."
            )
        merged["license"] = licensed[0].values["license"]
    return merged


def get_user_values(row: Row) -> Row:
    """Returns the row's `USER_COLUMNS`, except a credit that is empty or was scanned from the file."""
    values = {column: row[column] for column in USER_COLUMNS if column in row}
    file_credit = row.get("stated_credit") or ""
    if not values.get("license") or f"{file_credit};".startswith(f"{values['license']};"):
        values.pop("license", None)
    if not values.get("attribution") or f"; {file_credit}".endswith(f"; {values['attribution']}"):
        values.pop("attribution", None)
    return values


def _load_manifest(path: Path, archives_only: bool) -> Manifest:
    """Stores the error instead of raising it, since a `manifest.csv` may belong to another program."""
    manifest = Manifest(path)
    try:
        for line, values in read_manifest(path):
            manifest.unused_columns |= dict.fromkeys(column for column in values if column not in COLUMNS)
            row = ManifestRow(path, line, resolve_row_path(path.parent, values), values)
            if archives_only and not find_archive(row.path):
                continue
            if manifest.rows.setdefault(get_location(row.path), row) is not row:
                raise create_duplicate_path_error(path, line, values)
            if inode := _get_inode(row.path):
                manifest.rows_by_inode.setdefault(inode, row)
    except UsageError as error:
        return Manifest(path, error=error)
    return manifest


def _mentions_file(manifest: Path, path: Path) -> bool:
    """Searches for the ASCII suffix of the file name, which differs between encodings only by NULs."""
    name = re.split(r"[^ -~]", path.name)[-1].lower().encode()
    with suppress(OSError), manifest.open("rb") as file:
        return any(name in line.replace(b"\0", b"").lower() for line in file)
    return True  # an unreadable manifest may list it


def _follow_symlinks(path: Path) -> Iterator[Path]:
    """Yields the path, and then each target in its chain of symlinks."""
    for _ in range(MAX_SYMLINK_HOPS):
        yield path
        if not os.path.islink(path):  # noqa: PTH114 - never raises
            return
        target = path.parent / path.readlink()
        path = Path(os.path.realpath(target.parent), target.name)


def _get_inode(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None
