"""Validates and hashes a 3D file and its sidecar files, without Blender."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from assets_manifest import limits
from assets_manifest.asset import Asset
from assets_manifest.formats import KNOWN_SUFFIXES, READERS, ModelHeader, is_model
from assets_manifest.formats.header import create_missing_file_error, is_file
from assets_manifest.formats.sidecars import SidecarResolver
from assets_manifest.textures import check_texture_header
from engine.errors import AssetError

LFS_POINTER = b"version https://git-lfs"
STAMP_VERSION = 2  # increment when header parsing changes, to invalidate scanned rows


def check_file(asset: Asset) -> None:
    """Raises AssetError for any defect that is detectable without importing the file."""
    try:
        header = _read_header(asset.path)
        if header.error:
            raise header.error
        limits.check_triangles(header.triangle_count)
        limits.check_bytes(sum(path.stat().st_size for path in (asset.path, *header.sidecar_files)))
        _check_references(asset.path, header)
    except OSError as error:
        raise AssetError("unreadable_file", f"it cannot be read: {error}") from error


def read_header_or_empty(path: Path) -> ModelHeader:
    """Returns an empty header for an invalid file. `check_file` reports the error when it is used."""
    try:
        return _read_header(path)
    except (AssetError, OSError):
        return ModelHeader()


def compute_content_hash(path: Path, sidecar_files: Iterable[Path]) -> str:
    """Returns the file's SHA-256, or with sidecar files, the SHA-256 of the concatenated digests."""
    digests = [_compute_digest(file_path) for file_path in (path, *sidecar_files)]
    return digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()


def compute_stamp(path: Path, sidecar_files: Iterable[Path]) -> str:
    """Hashes only file metadata. Changes when a file changes or another file of the same name appears."""
    sidecar_files, resolver = list(sidecar_files), SidecarResolver(path)
    same_name_files = [
        match for file_path in sidecar_files for match in resolver.find_by_name(file_path.name)
    ]
    states = [
        (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        for status in (
            file_path.stat() for file_path in (path, *sidecar_files, *same_name_files) if is_file(file_path)
        )
    ]
    # The prefix keeps spreadsheets from parsing the stamp as a number.
    return "s" + hashlib.sha256(repr((STAMP_VERSION, states)).encode()).hexdigest()[:15]


def _compute_digest(path: Path) -> str:
    """Hashes the name instead of the content if the file is missing, unreadable, empty or too large."""
    if is_file(path) and os.access(path, os.R_OK) and 0 < path.stat().st_size <= limits.MAX_BYTES:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return hashlib.sha256(os.fsencode(path.name)).hexdigest()


def _read_header(path: Path) -> ModelHeader:
    if not is_model(path):
        raise AssetError("unsupported_format", f"its type is not one of {KNOWN_SUFFIXES}; export it as GLB")
    if not path.is_file():
        raise AssetError("missing_file", "the file does not exist; restore it, or correct its path")
    if not path.stat().st_size:
        raise AssetError("empty_file", "the file is empty; download or export it again")
    limits.check_bytes(path.stat().st_size)
    with path.open("rb") as file:
        if file.read(len(LFS_POINTER)) == LFS_POINTER:
            raise AssetError("lfs_pointer", "it is a Git LFS pointer, not the model; run `git lfs pull`")
    return READERS[path.suffix.lower()](path)


def _check_references(model: Path, header: ModelHeader) -> None:
    budget = limits.TextureBudget()
    for reference in {
        reference.path: reference for reference in header.references if reference.required
    }.values():
        reference.check_unambiguous(model)
        if not is_file(reference.path):
            raise create_missing_file_error(reference.raw_path, reference.is_texture)
        if reference.is_texture:
            with reference.path.open("rb") as file:
                check_texture_header(reference.raw_path, file, budget)
