"""Header readers for each 3D format, which validate a file and list its references without Blender."""

from collections.abc import Callable
from pathlib import Path

from assets_manifest.formats import blend, fbx, gltf, obj, ply, usd
from assets_manifest.formats.header import USD_SUFFIXES, ModelHeader

READERS: dict[str, Callable[[Path], ModelHeader]] = {
    ".glb": gltf.read_header,
    ".gltf": gltf.read_header,
    ".blend": blend.read_header,
    ".obj": obj.read_header,
    ".fbx": fbx.read_header,
    ".ply": ply.read_header,
    **dict.fromkeys(USD_SUFFIXES, usd.read_header),
}
KNOWN_SUFFIXES = ", ".join(READERS)

__all__ = ["KNOWN_SUFFIXES", "READERS", "ModelHeader", "is_model"]


def is_model(path: Path) -> bool:
    return path.suffix.lower() in READERS
