"""Lists the input files at a path with their manifest rows, and the files that are not used."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from assets_manifest.archives import find_archive, is_archive
from assets_manifest.columns import Row
from assets_manifest.input_files import FileKind, SourceFile, expand_path, has_several_models, walk_inputs
from assets_manifest.manifest import (
    MANIFEST_SUFFIXES,
    check_manifest_name,
    find_manifest,
    get_location,
    list_manifests,
)
from assets_manifest.manifest_index import Manifest, ManifestIndex, ManifestRow, merge_rows
from engine.errors import UsageError
from engine.paths import make_absolute
from engine.text import format_count

# The other columns describe one model, so they cannot apply to an archive that holds several.
ARCHIVE_COLUMNS = ("license", "attribution", "front", "skip")
SINGLE_MODEL_COLUMNS = ("name", "category", "size", "rotation", "focus")
MAX_NAMES_IN_NOTICE = 20


@dataclass(frozen=True)
class ListingEntry:
    file: SourceFile
    directory: Path  # the base of relative paths in `row`
    row: Row


@dataclass
class FileListing:
    root: Path  # the directory that names in messages are relative to
    entries: list[ListingEntry] = field(default_factory=list)
    unused: dict[Path, str] = field(default_factory=dict)  # the cause, by file
    notices: list[str] = field(default_factory=list)

    def report_unused(self, path: Path, cause: str) -> None:
        self.unused.setdefault(path, cause)

    def format_name(self, path: Path) -> str:
        name = os.path.relpath(path, self.root)
        return name if name.isprintable() else ascii(name)

    def describe_unused(self) -> list[str]:
        return self.describe_files(self.unused, "not used", None)

    def describe_files(self, causes: Mapping[Path, str], state: str, max_names: int | None) -> list[str]:
        """Returns a line with the count, and a line for each cause with at most `max_names` files."""
        names_by_cause: dict[str, list[str]] = {}
        for path, cause in causes.items():
            names_by_cause.setdefault(cause, []).append(self.format_name(path))
        lines = [
            f"{format_count(len(causes), 'file')} in {self.root} "
            f"{'is' if len(causes) == 1 else 'are'} {state}:"
        ]
        for cause, names in names_by_cause.items():
            shown_names = names[:max_names]
            overflow_text = (
                f" and {len(names) - len(shown_names):,} more, which --dry-run names"
                if shown_names != names
                else ""
            )
            lines.append(f"  {', '.join(shown_names)}{overflow_text}: {cause}")
        return lines if causes else []

    def make_error(self, message: str) -> UsageError:
        return UsageError("\n".join([message, *self.describe_unused()]))


def list_files(path: Path, kind: FileKind) -> FileListing:
    """Lists a file, an archive, a directory or a manifest: in its manifest's order, or else by path."""
    path = make_absolute(path)
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises for an inaccessible directory
        raise UsageError(f"{path} does not exist.")
    is_directory = path.is_dir()
    is_manifest = not is_directory and path.suffix.lower() in MANIFEST_SUFFIXES
    if not (is_directory or is_manifest or kind.supports_file(path)):
        raise UsageError(
            f"{path} is neither a {kind.noun} ({', '.join(kind.suffixes)}) nor a manifest (.jsonl, .csv)."
        )
    manifest = path if is_manifest else find_manifest(path) if is_directory else None
    if is_directory and not manifest:
        check_manifest_name(path)
    listing, index = FileListing(path if is_directory else path.parent), ManifestIndex(manifest)
    if manifest:
        _list_manifest(listing, index, index.load_manifest(manifest), kind)
    else:
        paths = list(walk_inputs(path, kind, listing.report_unused)) if is_directory else [path]
        _list_paths(listing, index, sorted(paths) if kind.sorts_by_path else paths, kind)
    listing.notices += index.describe_unused_columns()
    if not listing.entries:
        raise listing.make_error(
            f"{manifest} lists no asset that can be used."
            if manifest
            else f"{path} holds no {kind.noun} that can be used ({', '.join(kind.suffixes)})."
        )
    return listing


def find_file_rows(index: ManifestIndex, file: SourceFile, listing: FileListing) -> list[ManifestRow]:
    """Returns the file's rows. A row of an archive with several models keeps only `ARCHIVE_COLUMNS`."""
    rows = []
    for row in index.find_rows(file.aliases):
        if file.is_extracted and is_archive(row.path) and has_several_models(row.path):
            ignored = ", ".join(column for column in SINGLE_MODEL_COLUMNS if row.values.get(column))
            notice = f"{row}: {row.path.name} holds several models, so these values are not used: {ignored}."
            if ignored and notice not in listing.notices:
                listing.notices.append(notice)
            row = replace(row, values={column: row.values.get(column) for column in ARCHIVE_COLUMNS})
        rows.append(row)
    return rows


def report_if_skipped(listing: FileListing, path: Path, rows: Iterable[ManifestRow]) -> bool:
    skipping_row = next((row for row in rows if row.values.get("skip")), None)
    if skipping_row:
        listing.report_unused(path, f"marked skip in {listing.format_name(skipping_row.manifest)}")
    return skipping_row is not None


def _list_manifest(listing: FileListing, index: ManifestIndex, manifest: Manifest, kind: FileKind) -> None:
    paths = [row.path for row in manifest.rows.values() if kind.supports_file(row.path)]
    files = {file.path: file for file in _expand_paths(listing, index, paths)}
    for file in files.values():
        _add_entry(listing, file, find_file_rows(index, file, listing))

    locations = {
        *manifest.rows,
        *(get_location(path) for path in files if files[path].is_extracted),
        *map(get_location, listing.unused),
    }
    archives = {get_location(archive) for path in files if (archive := find_archive(path))}
    library = _find_library(manifest.path, paths)
    for path in walk_inputs(library, kind, listing.report_unused) if library else ():
        is_opened = is_archive(path) and get_location(path) in archives
        members = expand_path(path, listing.report_unused) if is_opened else []
        for candidate in [member.path for member in members] or [path]:
            if get_location(candidate) not in locations:
                listing.report_unused(candidate, _explain_unlisted(listing, manifest))


def _find_library(manifest: Path, paths: list[Path]) -> Path | None:
    """Returns the directory in which to report files that have no row."""
    if manifest in list_manifests(manifest.parent):
        return manifest.parent
    directories = [(find_archive(path) or path).parent for path in paths]
    common = Path(os.path.commonpath(directories)) if directories else None
    # Files from unrelated directories could have the whole file system in common.
    is_library = common and (common.is_relative_to(manifest.parent) or common in directories)
    return common if common and is_library and common.is_dir() else None


def _list_paths(listing: FileListing, index: ManifestIndex, paths: list[Path], kind: FileKind) -> None:
    """A manifest that lists any of `paths` also excludes the unlisted files below its directory."""
    rows_by_file = {
        file: find_file_rows(index, file, listing) for file in _expand_paths(listing, index, paths)
    }
    is_library_by_path: dict[Path, bool] = {}
    without_row: dict[Path, str] = {}
    for file, rows in rows_by_file.items():
        manifests = [] if rows else index.find_manifests(file.aliases)
        if applied := next((candidate for candidate in manifests if candidate.path in index.applied), None):
            listing.report_unused(file.path, _explain_unlisted(listing, applied))
            continue
        for manifest in manifests:
            if manifest.path not in is_library_by_path:
                is_library_by_path[manifest.path] = any(
                    kind.supports_file(row.path) for row in manifest.rows.values()
                )
            if is_library_by_path[manifest.path]:
                without_row.setdefault(file.path, f"not listed in {manifest.path}")
        _add_entry(listing, file, rows)
    if without_row:
        listing.notices.append("\n".join(listing.describe_files(without_row, "used without a row", None)))


def _expand_paths(listing: FileListing, index: ManifestIndex, paths: list[Path]) -> Iterator[SourceFile]:
    for path in paths:
        # A skipped archive is not extracted.
        if not (is_archive(path) and report_if_skipped(listing, path, index.find_rows([path]))):
            yield from expand_path(path, listing.report_unused)


def _add_entry(listing: FileListing, file: SourceFile, rows: list[ManifestRow]) -> None:
    if report_if_skipped(listing, file.path, rows):
        return
    # Scanned columns apply only to the scanned path, since a symlink has different sidecar files.
    direct_row = next((row for row in rows if row.path in file.aliases), None)
    directory, values = (direct_row.manifest.parent, direct_row.values) if direct_row else (listing.root, {})
    listing.entries.append(
        ListingEntry(file, directory, values | merge_rows(rows) | {"path": str(file.path)})
    )


def _explain_unlisted(listing: FileListing, manifest: Manifest) -> str:
    return f"not listed in {listing.format_name(manifest.path)}; add a row"
