"""Finds the layers and textures that a USD file references, recursively."""

import mmap
import os
import re
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from assets_manifest import textures
from assets_manifest.formats.header import (
    USD_SUFFIXES,
    FileReference,
    ModelHeader,
    create_corrupt_file_error,
    is_file,
    memory_map_file,
)
from assets_manifest.formats.sidecars import SidecarResolver

TEXTURE_SUFFIXES = tuple(f".{suffix}" for suffix in textures.SUFFIXES)
ASSET_PATH = re.compile(rb"@([^@\r\n]+)@")
CRATE_SECTION = struct.Struct("<16sqq")  # name, start, length


def read_header(path: Path) -> ModelHeader:
    return ModelHeader([reference for _, reference in iter_references(path)])


def iter_references(path: Path) -> Iterator[tuple[Path, FileReference]]:
    """Yields each reference with the layer that contains it."""
    resolver = SidecarResolver(path)
    layers, visited = [path], {path.resolve()}
    for layer in layers:
        for raw_path in _list_referenced_paths(layer):
            is_texture = raw_path.lower().endswith(TEXTURE_SUFFIXES)
            if not is_texture and not raw_path.lower().endswith(USD_SUFFIXES):
                continue
            for reference in resolver.resolve_references(
                raw_path, is_texture, not is_texture, referrer=layer
            ):
                yield layer, reference
                target = reference.path
                if is_texture or not is_file(target) or target.resolve() in visited:
                    continue
                visited.add(target.resolve())
                if target.stat().st_size:
                    layers.append(target)


def _list_referenced_paths(layer: Path) -> list[str]:
    with memory_map_file(layer) as content:
        if content[:5] == b"#usda":
            return list(map(os.fsdecode, ASSET_PATH.findall(content)))
        if content[:8] == b"PXR-USDC":
            try:
                return _read_crate_strings(content)
            except (struct.error, OSError, ValueError, OverflowError, pa.ArrowException) as error:
                raise create_corrupt_file_error(
                    f"the USD layer {layer.name} is damaged or cut short"
                ) from error
    if zipfile.is_zipfile(layer):
        return []  # a USDZ is self-contained
    raise create_corrupt_file_error(f"{layer.name} does not start like a USD file")


def _read_crate_strings(content: mmap.mmap) -> list[str]:
    """A binary layer stores all its strings, including asset paths, in one LZ4 block."""
    (contents_start,) = struct.unpack_from("<q", content, 16)
    (section_count,) = struct.unpack_from("<q", content, contents_start)
    for index in range(section_count):
        name, start, _ = CRATE_SECTION.unpack_from(content, contents_start + 8 + index * CRATE_SECTION.size)
        if name.startswith(b"TOKENS"):
            _, length, packed_length = struct.unpack_from("<qqq", content, start)
            packed = content[start + 25 : start + 24 + packed_length]  # its first byte counts chunks
            return os.fsdecode(pa.decompress(packed, length, codec="lz4_raw", asbytes=True)).split("\0")
    return []
