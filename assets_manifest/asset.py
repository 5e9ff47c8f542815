"""A 3D file and the metadata that is available without importing it."""

from dataclasses import dataclass, field
from pathlib import Path

from engine.credits import Credit

# The yaw that aligns each front axis with Blender's -Y, counterclockwise from above.
FRONT_YAW_DEGREES = {"+Z": 0, "+X": -90, "-Z": 180, "-X": 90}


@dataclass(frozen=True)
class Asset:
    path: Path  # absolute
    content_hash: str  # SHA-256 of the file and its sidecar files
    name: str | None = None  # a noun phrase without an article, or None if unknown
    category: str | None = None
    front: str | None = None  # the glTF axis that it faces (+Z, -Z, +X or -X), or None when unknown
    size: tuple[float, float, float] | None = None  # real-world width, depth and height in meters
    credit: Credit = field(default_factory=Credit)
    focus: tuple[str, ...] = ()  # for a scene: the names of the objects that cameras orbit
    rotation: tuple[float, ...] | None = None  # row-major 3x3 in glTF axes that makes an object upright
    side_files: tuple[Path, ...] = ()  # absolute paths of its buffers, materials and textures
