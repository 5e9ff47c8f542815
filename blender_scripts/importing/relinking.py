"""Points imported images and libraries at the files that the sidecar rule resolved for them."""

import os
from collections.abc import Sequence
from pathlib import Path

import bpy

from assets_manifest.formats import READERS
from assets_manifest.formats.header import UDIM, FileReference
from assets_manifest.formats.sidecars import count_common_tail


def relink_libraries(model: Path, libraries: Sequence[bpy.types.Library]) -> None:
    missing = [library for library in libraries if any(data.is_missing for data in library.users_id)]
    references = _read_references(model) if missing else []
    for library in missing:
        if reference := _match_reference(get_file_path(library), references):
            reference.check_unambiguous(model)
            if reference.path != get_file_path(library):
                library.filepath = str(reference.path)
                library.reload()


def relink_images(model: Path, images: Sequence[bpy.types.Image]) -> None:
    """Each importer has its own search, which could find files that the content hash does not cover."""
    external = [image for image in images if is_external(image)]
    references = _read_references(model) if external else []
    for image in external:
        if reference := _match_reference(get_file_path(image), references):
            if image.users:
                reference.check_unambiguous(model)
            resolved = str(get_tile_pattern(reference))
            if resolved != os.path.normpath(bpy.path.abspath(image.filepath, library=image.library)):
                image.filepath = resolved


def is_external(image: bpy.types.Image) -> bool:
    return image.source in {"FILE", "TILED"} and not image.packed_files


def get_file_path(data: bpy.types.Image | bpy.types.Library) -> Path:
    return Path(os.path.normpath(bpy.path.abspath(data.filepath, library=data.library).replace("\\", "/")))


def get_tile_pattern(reference: FileReference) -> Path:
    """Returns the resolved path, with the tile number replaced by the UDIM token."""
    start = reference.literal_path.name.find(UDIM)
    name = reference.path.name
    if start < 0 or UDIM in name:
        return reference.path
    return reference.path.with_name(name[:start] + UDIM + name[start + len("1001") :])


def _read_references(model: Path) -> list[FileReference]:
    return READERS[model.suffix.lower()](model).references


def _match_reference(path: Path, references: Sequence[FileReference]) -> FileReference | None:
    """Returns the reference from which an importer derived `path`, possibly in another directory."""

    def measure_match(reference: FileReference) -> tuple[bool, int]:
        is_exact = path in {reference.literal_path, reference.path}
        return is_exact, count_common_tail(path.parts, reference.literal_path.parts)

    best = max(references, key=measure_match, default=None)
    return best if best and any(measure_match(best)) else None
