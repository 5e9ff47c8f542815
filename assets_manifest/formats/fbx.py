"""Finds the textures that an FBX file references."""

import mmap
import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path

from assets_manifest.formats.header import (
    FileReference,
    ModelHeader,
    create_corrupt_file_error,
    is_file,
    memory_map_file,
)
from assets_manifest.formats.sidecars import SidecarResolver

BINARY_MAGIC = b"Kaydara FBX Binary"
# A texture has an absolute and then a relative path. The data of an embedded one follows them.
BINARY_PATH = re.compile(rb"File[Nn]ameS(..)\0\0", re.DOTALL)
BINARY_CONTENT = re.compile(rb".{12,24}\x07ContentR(?!\0{4})", re.DOTALL)
ASCII_PATH = re.compile(rb'File[Nn]ame: *"([^"\r\n]*)"')
ASCII_CONTENT = re.compile(rb'\s*Content:[\s,]*"[^"]')


def read_header(path: Path) -> ModelHeader:
    with memory_map_file(path) as content:
        if content[: len(BINARY_MAGIC)] != BINARY_MAGIC and b"FBX" not in content[:1024]:
            raise create_corrupt_file_error("it does not start like an FBX file")
        textures = list(_iter_textures(content))
    embedded = {raw_path for raw_path, is_embedded in textures if is_embedded}
    header, resolver = ModelHeader(), SidecarResolver(path)
    for raw_path in dict.fromkeys(raw_path for raw_path, _ in textures if raw_path):
        if raw_path in embedded:  # needs no file, so the sidecar search is skipped
            literal_path = resolver.get_literal_path(raw_path)
            original = literal_path if is_file(literal_path) else path.parent / literal_path.name
            header.references.append(
                FileReference(raw_path, literal_path, original, is_texture=True, required=False)
            )
        else:
            header.references += resolver.resolve_references(raw_path, is_texture=True, required=False)
    return header


def _iter_textures(content: mmap.mmap) -> Iterator[tuple[str, bool]]:
    """Yields the path of each texture, and whether it is embedded."""
    is_binary = content[: len(BINARY_MAGIC)] == BINARY_MAGIC
    absolute_path = b""
    for match in (BINARY_PATH if is_binary else ASCII_PATH).finditer(content):
        end = match.end() + (struct.unpack("<H", match[1])[0] if is_binary else 0)
        raw_path = content[match.end() : end] if is_binary else match[1]
        is_relative = content[match.start() - 8 : match.start()] == b"Relative"
        if is_relative:
            is_embedded = (BINARY_CONTENT if is_binary else ASCII_CONTENT).match(content, end)
            yield os.fsdecode(raw_path or absolute_path), bool(is_embedded)
        absolute_path = b"" if is_relative else raw_path
