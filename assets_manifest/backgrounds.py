"""Resolves and validates the inputs of `--backgrounds`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from assets_manifest.asset import Asset
from assets_manifest.files import compute_content_hash
from assets_manifest.input_files import BACKGROUNDS
from assets_manifest.listing import FileListing, list_files
from assets_manifest.resolve import parse_credit
from assets_manifest.textures import HDRI_SUFFIXES, PHOTO_SUFFIXES
from engine.errors import AssetError, UsageError
from engine.imaging.photographs import read_photograph

BUILTIN, STUDIO, DIFFUSERS = "builtin", "studio", "diffusers:"

HDRI_SIGNATURES = (b"#?", b"v/1\x01")


BackgroundKind = Literal["builtin", "studio", "hdri", "photo", "diffusers"]


@dataclass(frozen=True)
class Background:
    kind: BackgroundKind
    file: Asset | None = None

    @classmethod
    def create_from_entry(cls, entry: str | Asset) -> "Background":
        if isinstance(entry, Asset):
            return cls("hdri" if entry.path.suffix.lower() in HDRI_SUFFIXES else "photo", entry)
        return cls("builtin" if entry == BUILTIN else "studio" if entry == STUDIO else "diffusers")

    @property
    def is_image(self) -> bool:
        """Whether it is an image, whose content has no geometry or labels."""
        return self.kind not in (BUILTIN, STUDIO)


def resolve_backgrounds(path: Path) -> list[Asset]:
    """`path` is an image, a directory of images, or a manifest that lists them with their licenses."""
    return load_backgrounds(list_files(path, BACKGROUNDS))


def load_backgrounds(listing: FileListing) -> list[Asset]:
    """Returns an asset for each entry."""
    paths = [entry.file.path for entry in listing.entries]
    if missing_path := next((path for path in paths if not path.is_file()), None):
        raise UsageError(f"--backgrounds: {missing_path} is not a file.")
    # As with models, one invalid file among many fails only the jobs that use it.
    if len(paths) == 1:
        _check_image(paths[0])
    return [
        Asset(path, compute_content_hash(path, ()), credit=parse_credit(entry.row))
        for path, entry in zip(paths, listing.entries, strict=True)
    ]


def _check_image(path: Path) -> None:
    try:
        if path.suffix.lower() in PHOTO_SUFFIXES:
            read_photograph(path, (1, 1))
            return
        with path.open("rb") as file:
            if not file.read(4).startswith(HDRI_SIGNATURES):
                raise UsageError(f"--backgrounds: {path} is not a Radiance or OpenEXR file.")
    except (AssetError, OSError) as error:
        raise UsageError(f"--backgrounds: {error}.") from None
