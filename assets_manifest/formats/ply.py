"""Reads the text header of a PLY file. Blender and trimesh read its data."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from assets_manifest.formats.header import ModelHeader, create_corrupt_file_error, memory_map_file
from assets_manifest.formats.sidecars import SidecarResolver
from engine.errors import AssetError

MAX_HEADER_BYTES = 2**20
ELEMENT = re.compile(r"^element[ \t]+(\w+)[ \t]+(\d+)(.*?)(?=^element|\Z)", re.MULTILINE | re.DOTALL)
PROPERTY = re.compile(r"^property[ \t].*?(\S+)\s*$", re.MULTILINE)
TEXTURE_FILE = re.compile(r"^comment[ \t]+TextureFile[ \t]+(.*\S)", re.MULTILINE | re.IGNORECASE)
UV_PROPERTIES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"))


@dataclass
class PlyHeader(ModelHeader):
    vertex_properties: set[str] = field(default_factory=set)
    face_properties: set[str] = field(default_factory=set)
    is_z_up: bool = False

    @property
    def vertex_uv_properties(self) -> tuple[str, str] | None:
        return next((names for names in UV_PROPERTIES if self.vertex_properties.issuperset(names)), None)


def read_header(path: Path) -> PlyHeader:
    with memory_map_file(path) as content:
        end = content.find(b"end_header", 0, MAX_HEADER_BYTES)
        if content[:3] != b"ply" or end < 0:
            raise create_corrupt_file_error("it does not start with a PLY header")
        text = os.fsdecode(content[:end])
    elements = ELEMENT.findall(text)
    counts = {name: int(count) for name, count, _ in elements}
    properties = {name: set(PROPERTY.findall(lines)) for name, _, lines in elements}
    header = PlyHeader(
        triangle_count=counts.get("face", 0),
        vertex_properties=properties.get("vertex", set()),
        face_properties=properties.get("face", set()),
        # The format has no up axis. Blender, unlike most programs, writes Z up.
        is_z_up=bool(re.search(r"^comment Created (in|by) Blender", text, re.MULTILINE)),
    )
    if not counts.get("face") and not counts.get("tristrips"):
        header.error = AssetError(
            "no_geometry",
            f"it has {counts.get('vertex', 0):,} vertices and no face, like a point cloud; "
            "reconstruct a mesh from it",
        )
    elif header.vertex_uv_properties or "texcoord" in header.face_properties:
        resolver = SidecarResolver(path)
        header.references = [
            resolver.resolve_references(name.strip('"'), True)[0] for name in TEXTURE_FILE.findall(text)
        ]
    return header
