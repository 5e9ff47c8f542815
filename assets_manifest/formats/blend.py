"""Finds the textures and libraries that a .blend file references."""

import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from assets_manifest import textures
from assets_manifest.formats.header import FileReference, ModelHeader, create_corrupt_file_error, is_file
from assets_manifest.formats.sidecars import SidecarResolver

CODECS = {b"\x28\xb5": "zstd", b"\x1f\x8b": "gzip"}
BLOCK_BYTES = 2**22
MAX_PATH_BYTES = 1024
# Blender stores a path as a C string, which starts with // when it is relative to the file.
STORED_PATH = re.compile(
    rb"[/\\][^\0-\x1f]{1,%d}?\.(?:blend|%b)(?=\0)" % (MAX_PATH_BYTES, "|".join(textures.SUFFIXES).encode()),
    re.IGNORECASE,
)
FILE_NAME = re.compile(r"[^/\\]*$")
# The record of a packed image ends with its tile number, which is 1001, and its original path.
PACKED_PREFIX = re.compile(re.escape(struct.pack("<i", 1001)) + rb"(?:[A-Za-z]:)?\Z")


def read_header(path: Path) -> ModelHeader:
    header, resolver = ModelHeader(), SidecarResolver(path)
    files, visited = [path], {path.resolve()}
    for file in files:
        for raw_path, is_packed in _read_paths(file).items():
            is_texture, relative = not raw_path.lower().endswith(".blend"), raw_path.removeprefix("//")
            # Every .blend file stores its own absolute save path, which is not a reference.
            if not is_texture and raw_path == relative:
                continue
            for reference in resolver.resolve_references(relative, is_texture, required=False, referrer=file):
                if is_packed and reference.paths != (reference.literal_path,):
                    reference = FileReference(
                        relative, reference.literal_path, reference.literal_path, True, required=False
                    )
                header.references.append(reference)
                if not is_texture and is_file(reference.path) and reference.path.resolve() not in visited:
                    visited.add(reference.path.resolve())
                    files.append(reference.path)
    return header


def _read_paths(path: Path) -> dict[str, bool]:
    """Maps each stored path to whether the file contains a packed copy."""
    try:
        paths = list(_iter_stored_paths(path))
    except (OSError, pa.ArrowException) as error:
        raise create_corrupt_file_error(f"{path.name} cannot be decompressed ({error})") from error
    # The original path keeps its old directory when the image's own path is made relative.
    packed_names = {FILE_NAME.findall(raw_path)[0] for raw_path, is_packed in paths if is_packed}
    return {raw_path: FILE_NAME.findall(raw_path)[0] in packed_names for raw_path, _ in paths}


def _iter_stored_paths(path: Path) -> Iterator[tuple[str, bool]]:
    with path.open("rb") as file:
        codec = CODECS.get(file.read(2))
    with pa.input_stream(path, compression=codec) as stream:
        block = stream.read(BLOCK_BYTES)
        if not block.startswith(b"BLENDER"):
            raise create_corrupt_file_error(f"{path.name} does not start like a .blend file")
        while True:
            for match in STORED_PATH.finditer(block):
                prefix = block[max(match.start() - 6, 0) : match.start()]
                yield os.fsdecode(match[0]), bool(PACKED_PREFIX.search(prefix))
            if not (next_block := stream.read(BLOCK_BYTES)):
                break
            block = block[-MAX_PATH_BYTES:] + next_block
    if b"ENDB" not in block[-MAX_PATH_BYTES:]:
        raise create_corrupt_file_error(f"{path.name} is cut short")
