"""Resolves an input path (a 3D file, archive, directory or manifest) to assets, without Blender."""

import os
from pathlib import Path, PureWindowsPath

from assets_manifest.archives import find_archive
from assets_manifest.asset import Asset
from assets_manifest.columns import Row
from assets_manifest.files import check_file, compute_content_hash, compute_stamp, read_header_or_empty
from assets_manifest.input_files import MODELS, SourceFile, expand_path, has_several_models
from assets_manifest.licenses import normalize_license
from assets_manifest.listing import FileListing, list_files
from assets_manifest.manifest import resolve_row_path
from assets_manifest.manifest_index import get_user_values
from assets_manifest.names import infer_category, infer_name_from_label, parse_manifest_name
from engine.credits import UNKNOWN_LICENSE, Credit
from engine.paths import make_absolute

__all__ = [
    "check_file",
    "complete_row",
    "create_asset_from_row",
    "load_assets",
    "locate_file",
    "parse_credit",
    "resolve_assets",
]

# Generic file stems, as in Sketchfab downloads. The name is inferred from the parent directory.
ANONYMOUS_STEMS = {"scene", "model"}


def resolve_assets(path: Path) -> list[Asset]:
    """Returns assets in manifest order, else by path. Includes invalid files, which `check_file` rejects."""
    return load_assets(list_files(path, MODELS))


def load_assets(listing: FileListing) -> list[Asset]:
    """Returns an asset for each entry. Their sidecar files, such as USD layers, no longer count as unused."""
    assets = [
        create_asset_from_row(entry.directory, complete_row(entry.directory, entry.row))
        for entry in listing.entries
    ]
    for asset in assets:
        for path in asset.side_files:
            listing.unused.pop(path, None)
    return assets


def locate_file(directory: Path, row: Row) -> SourceFile:
    """Returns the row's file. The row of an archive with one model resolves to that model."""
    path = resolve_row_path(directory, row)
    files = expand_path(path)
    return files[0] if len(files) == 1 else SourceFile(path, path)


def complete_row(directory: Path, row: Row) -> Row:
    """Adds the columns derived from the file. Keeps user values, and does not read an unchanged file."""
    file = locate_file(directory, row)
    path = file.readable_path
    stored_sidecar_files = [directory / name for name in row.get("side_files") or ()]
    if row.get("content_hash") and row.get("stamp") == compute_stamp(path, stored_sidecar_files):
        return row
    header = read_header_or_empty(path)
    row = dict(row)
    if "name" not in row:
        row["name"] = _derive_name(file)
    if "category" not in row:
        row["category"] = infer_category(parse_manifest_name(row["name"] or ""))
    _apply_file_credit(row, header.credit)
    # Includes missing files, so that the stamp changes when one is restored.
    sidecar_files = {path: reference.raw_path for reference in header.references for path in reference.paths}
    row["side_files"] = [_format_sidecar_path(directory, file, *item) for item in sidecar_files.items()]
    row["stamp"] = compute_stamp(path, sidecar_files)
    row["content_hash"] = compute_content_hash(path, header.sidecar_files)
    return row


def create_asset_from_row(directory: Path, row: Row) -> Asset:
    """`row` must be a result of `complete_row`."""
    name = parse_manifest_name(row.get("name") or "")
    sidecar_files = (
        make_absolute(directory / relative_path) for relative_path in row.get("side_files") or ()
    )
    return Asset(
        path=locate_file(directory, row).readable_path,
        content_hash=row["content_hash"],
        name=name,
        category=(row.get("category") or "").lower() or infer_category(name),
        front=row.get("front"),
        size=tuple(row["size"]) if row.get("size") else None,
        credit=parse_credit(row),
        focus=tuple(row.get("focus") or ()),
        rotation=tuple(row["rotation"]) if row.get("rotation") else None,
        side_files=tuple(filter(os.path.isfile, sidecar_files)),
    )


def parse_credit(row: Row) -> Credit:
    return Credit(normalize_license(row.get("license") or ""), row.get("attribution") or "")


def _derive_name(file: SourceFile) -> str | None:
    """For the only model of an archive, falls back to the archive's name."""
    path, archive = file.path, find_archive(file.path)
    name = infer_name_from_label(path.parent.name if path.stem.lower() in ANONYMOUS_STEMS else path.stem)
    if archive and file.is_extracted and not has_several_models(archive):
        return name or infer_name_from_label(archive.stem)
    return name


def _format_sidecar_path(directory: Path, file: SourceFile, path: Path, raw_path: str) -> str:
    """Returns an absolute path, which no manifest stores, where a relative one would expose directories."""
    path = make_absolute(path)
    is_in_library = os.path.isfile(path) and (  # noqa: PTH113 - never raises
        path.is_relative_to(directory) or path.is_relative_to(file.path.parent)
    )
    if file.is_extracted or (PureWindowsPath(raw_path).root and not is_in_library):
        return str(path)
    return Path(os.path.relpath(path, directory)).as_posix()


def _apply_file_credit(row: Row, file_credit: Credit) -> None:
    """Applies `file_credit` where the row has no credit, or only one from an earlier scan."""
    user_values = get_user_values(row)
    license = None if file_credit.license == UNKNOWN_LICENSE else file_credit.license
    row["license"] = user_values.get("license", license)
    row["attribution"] = user_values.get("attribution", file_credit.attribution or None)
    applied_values = [row[column] for column in ("license", "attribution") if column not in user_values]
    row["stated_credit"] = "; ".join(filter(None, applied_values)) or None
