"""The result types and errors that the header readers of all formats share."""

import mmap
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from engine.credits import Credit
from engine.errors import AssetError

URL = re.compile(r"[a-z][a-z0-9+.-]+:[/\\]{2}", re.IGNORECASE)
UDIM = "<UDIM>"
USD_SUFFIXES = (".usd", ".usda", ".usdc", ".usdz")
MODEL_SUFFIXES = (".glb", ".gltf", ".blend", ".obj", ".fbx", ".ply", *USD_SUFFIXES)


@dataclass(frozen=True)
class FileReference:
    raw_path: str  # the string in the model file
    literal_path: Path  # `raw_path` as an absolute path, before any search
    path: Path  # the resolved file, or `literal_path` unless exactly one file matches
    is_texture: bool
    required: bool = True  # False if it is optional, or if that is known only after import
    candidates: tuple[Path, ...] = ()  # the matching files, if there are several

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.candidates or (self.path,)

    def check_unambiguous(self, model: Path) -> None:
        if self.candidates:
            names = " or ".join(os.path.relpath(path, model.parent) for path in self.candidates)
            raise AssetError(
                "ambiguous_side_file",
                f"it refers to {self.raw_path}, which could be {names}; "
                "remove all but one of them, or write the exact path in the model",
            )


@dataclass
class ModelHeader:
    references: list[FileReference] = field(default_factory=list)
    credit: Credit = field(default_factory=Credit)
    triangle_count: int = 0  # a lower bound
    error: AssetError | None = None  # set if the file is readable but unusable

    @property
    def sidecar_files(self) -> tuple[Path, ...]:
        """The referenced files that exist, without duplicates, in order of first reference."""
        return tuple(
            filter(is_file, dict.fromkeys(path for reference in self.references for path in reference.paths))
        )


def is_file(path: Path) -> bool:
    """Unlike Path.is_file, does not raise for a name that is too long or an inaccessible directory."""
    try:
        return path.is_file()
    except OSError:
        return False


def list_udim_tiles(path: Path) -> list[Path]:
    """Returns the tile files of a UDIM texture, or else `[path]`."""
    if UDIM not in path.name:
        return [path]
    return sorted(path.parent.glob(path.name.replace(UDIM, "1[0-9][0-9][0-9]"))) or [path]


@contextmanager
def memory_map_file(path: Path) -> Iterator[mmap.mmap]:
    """Maps `path` read-only. The file must not be empty."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        yield content


def create_corrupt_file_error(cause: str) -> AssetError:
    return AssetError("corrupt_file", f"{cause}; download or export it again")


def create_missing_file_error(raw_path: str, is_texture: bool) -> AssetError:
    if URL.match(raw_path) and not raw_path.lower().startswith("file:"):
        return AssetError(
            "url_reference",
            f"it refers to {raw_path}, and URLs are never fetched; save that file beside the model",
        )
    kind = "texture" if is_texture else "side file"
    return AssetError(
        f"missing_{kind.replace(' ', '_')}",
        f"its {kind} {raw_path} is missing; put it back, or export the model as one GLB",
    )
