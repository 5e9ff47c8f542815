"""`datagen assets scan`: lists a directory's 3D files in a manifest, imports each, and renders previews.

Every step streams its manifest, so memory grows only with the other manifests that cover the files.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from assets_manifest.archives import is_archive
from assets_manifest.asset import Asset
from assets_manifest.columns import Row
from assets_manifest.contact_sheet import ContactSheetTile, write_contact_sheets
from assets_manifest.files import check_file
from assets_manifest.formats import is_model
from assets_manifest.input_files import MODELS, SourceFile, expand_path, walk_inputs
from assets_manifest.listing import FileListing, find_file_rows
from assets_manifest.manifest import (
    check_manifest_name,
    list_manifests,
    read_manifest,
    resolve_row_path,
    update_manifest,
)
from assets_manifest.manifest_index import ManifestIndex, ManifestRow, merge_rows
from assets_manifest.resolve import complete_row, create_asset_from_row, locate_file
from assets_manifest.scan_cache import ScanCache, ScanResult
from engine.errors import AssetError
from engine.private_paths import redact_log, redact_paths
from engine.runtime.workers.worker import JobFailure
from pipelines.render.workers import start_blender_pool

ScanProgressCallback = Callable[[int, int], None]  # files imported, and files to import


@dataclass(frozen=True)
class InspectionJob:
    asset: Asset
    needs_preview: bool

    def perform(self, backend: object) -> ScanResult:
        from blender_scripts.scene.inspection import inspect_asset

        return inspect_asset(self.asset, self.needs_preview)


@dataclass
class ScanSummary:
    listed_count: int = 0
    hashed_count: int = 0  # new or changed files
    imported_count: int = 0
    invalid_count: int = 0
    unnamed_count: int = 0
    unknown_front_count: int = 0
    contact_sheets: list[Path] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def scan_directory(
    directory: Path,
    manifest: Path,
    preview_count: int,
    worker_count: int | None = None,
    force: bool = False,
    progress: ScanProgressCallback = lambda done, total: None,
) -> ScanSummary:
    """Both paths are absolute. The first `preview_count` assets get previews. `force` clears the cache."""
    if not manifest.exists() and not list_manifests(directory):
        check_manifest_name(directory)
    listing, index = FileListing(directory), ManifestIndex(manifest, is_streamed=True)
    if not manifest.exists() and next(_discover_rows(manifest, index, listing), None) is None:
        raise listing.make_error(
            f"{directory} holds no 3D file that can be used ({', '.join(MODELS.suffixes)})."
        )
    output_directory = manifest.with_name(f"{manifest.stem}-scan")
    output_directory.mkdir(parents=True, exist_ok=True)
    cache_path = output_directory / "findings.sqlite"
    if force:
        cache_path.unlink(missing_ok=True)
    summary = ScanSummary()
    with closing(ScanCache(cache_path)) as cache:
        _list_files(manifest, index, listing, preview_count, cache, summary)
        summary.imported_count = cache.get_queue_length()
        if summary.imported_count:
            _inspect_queue(cache, worker_count, output_directory / "blender.log", progress, listing.notices)
        # Read the manifest again, since the user may have edited it during the scan.
        update_manifest(manifest, lambda row: _add_scan_result(manifest.parent, row, cache, summary))
        summary.contact_sheets = write_contact_sheets(
            islice(_iter_tiles(manifest, cache), preview_count), output_directory
        )
    summary.notices = [*listing.notices, *index.describe_unused_columns(), *listing.describe_unused()]
    return summary


def _list_files(
    manifest: Path,
    index: ManifestIndex,
    listing: FileListing,
    preview_count: int,
    cache: ScanCache,
    summary: ScanSummary,
) -> None:
    directory = manifest.parent

    def complete_and_queue(row: Row) -> Row:
        if not row.get("skip"):
            row = _inherit_columns(manifest, row, index, listing)
        if not _is_model_row(directory, row):
            path = resolve_row_path(directory, row)
            if row.get("skip"):
                listing.report_unused(path, f"marked skip in {manifest.name}")
            else:
                expand_path(path, listing.report_unused)  # reports a missing archive
            return row
        completed = complete_row(directory, row)
        summary.hashed_count += completed["content_hash"] != row.get("content_hash")
        summary.listed_count += 1
        _enqueue_if_uncached(
            create_asset_from_row(directory, completed), summary.listed_count <= preview_count, cache
        )
        return completed

    update_manifest(manifest, complete_and_queue, _discover_rows(manifest, index, listing))


def _discover_rows(manifest: Path, index: ManifestIndex, listing: FileListing) -> Iterator[Row]:
    """Yields a row for each model. An archive that is skipped or has one model gets one row for itself."""
    for path in walk_inputs(listing.root, MODELS, listing.report_unused):
        paths = [path]
        if is_archive(path) and not merge_rows(index.find_rows([path])).get("skip"):
            members = [file.path for file in expand_path(path, listing.report_unused)]
            has_member_row = any(row.manifest == manifest for row in index.find_rows(members[:1]))
            paths = paths if len(members) == 1 and not has_member_row else members
        yield from (
            {"path": Path(os.path.relpath(row_path, manifest.parent)).as_posix()} for row_path in paths
        )


def _inherit_columns(manifest: Path, row: Row, index: ManifestIndex, listing: FileListing) -> Row:
    """Fills the row from the other manifests that list its file, as a run would."""
    path = resolve_row_path(manifest.parent, row)
    is_skipped = merge_rows(index.find_rows([path])).get("skip")
    file = SourceFile(path, path) if is_skipped else locate_file(manifest.parent, row)
    other_rows = find_file_rows(index, file, listing)
    return row | merge_rows([ManifestRow(manifest, None, path, row), *other_rows])


def _is_model_row(directory: Path, row: Row) -> bool:
    """False for a skipped row, a background, and an archive that does not hold exactly one model."""
    return not row.get("skip") and is_model(locate_file(directory, row).readable_path)


def _enqueue_if_uncached(asset: Asset, needs_preview: bool, cache: ScanCache) -> None:
    cached_result = cache.get_result(asset)
    if cached_result and (cached_result.faults or cached_result.preview or not needs_preview):
        return
    try:
        check_file(asset)
    except AssetError as error:
        cache.store_result(asset, _create_error_result(error))
    else:
        cache.enqueue_asset(asset, needs_preview)


def _inspect_queue(
    cache: ScanCache,
    worker_count: int | None,
    log_path: Path,
    progress: ScanProgressCallback,
    notices: list[str],
) -> None:
    total = cache.get_queue_length()
    progress(0, total)
    with start_blender_pool(worker_count, log_path, job_count=total) as pool:
        pool.on_notice = notices.append
        jobs = (InspectionJob(*queued) for queued in cache.iter_queue())
        for done, (job, outcome) in enumerate(pool.map(jobs), 1):
            cache.store_result(
                job.asset, _create_error_result(outcome) if isinstance(outcome, JobFailure) else outcome
            )
            progress(done, total)
    redact_log(log_path)


def _create_error_result(cause: AssetError | JobFailure) -> ScanResult:
    return ScanResult(faults=(f"{cause.reason}: {cause.detail}",))


def _add_scan_result(directory: Path, row: Row, cache: ScanCache, summary: ScanSummary) -> Row:
    if not _is_model_row(directory, row):
        return row
    row = complete_row(directory, row)
    asset = create_asset_from_row(directory, row)
    result = cache.get_result(asset) or ScanResult()
    summary.invalid_count += bool(result.faults)
    summary.unnamed_count += not (result.faults or asset.name)
    summary.unknown_front_count += not (result.faults or asset.front)
    return {"front": None, "size": None} | row | result.to_columns()


def _iter_tiles(manifest: Path, cache: ScanCache) -> Iterator[ContactSheetTile]:
    for _, row in read_manifest(manifest):
        if _is_model_row(manifest.parent, row):
            asset = create_asset_from_row(manifest.parent, row)
            result = cache.get_result(asset) or ScanResult()
            caption = f"{asset.front or '?'}  {asset.name or '(no name)'}"
            yield ContactSheetTile(
                redact_paths(row["path"]), caption, result.preview, " ".join(result.faults)
            )
