"""Sweet Home 3D furniture libraries: ZIP files of OBJ models with a catalog of names, sizes and creators."""

import io
import os
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from assets_manifest import limits
from assets_manifest.columns import Row, parse_row
from assets_manifest.formats.header import is_file
from assets_manifest.formats.mtl import parse_texture_statement
from assets_manifest.formats.sidecars import SidecarResolver
from assets_manifest.licenses import parse_license_field
from assets_manifest.sources.fetching import FetchRequest, resolve_output_path, save_stream
from assets_manifest.sources.sweethome3d_labels import infer_labels
from assets_manifest.textures import SUFFIXES
from engine.errors import UsageError

DEBIAN_DIRECTORY = Path("/usr/share/sweethome3d/furniture")
CATALOG_FILE_NAME = "PluginFurnitureCatalog.properties"
MODEL_SUFFIXES = tuple(f".{suffix}" for suffix in ("obj", "mtl", *SUFFIXES))
DIFFUSE_COLOR = re.compile(rb"^[ \t]*Kd((?:[ \t]+\d*\.?\d+(?:[eE]-?\d+)?){3})", re.MULTILINE)
MAX_TEXT_BYTES = 64 * 2**20  # the catalog and the material files are read into memory


def fetch(request: FetchRequest) -> Iterator[Row]:
    for library in _find_libraries(request.local_paths):
        try:
            with zipfile.ZipFile(library) as archive:
                yield from _extract_library(archive, library, request)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise UsageError(
                f"{library} is not a valid .sh3f library ({error}); download it again."
            ) from error


def _find_libraries(local_paths: tuple[Path, ...]) -> list[Path]:
    libraries = [
        library
        for local_path in local_paths or (DEBIAN_DIRECTORY,)
        for library in ([local_path] if local_path.is_file() else sorted(local_path.glob("*.sh3f")))
    ]
    if local_paths and not libraries:
        raise UsageError(f"There is no .sh3f library in {', '.join(map(str, local_paths))}.")
    if not libraries:
        raise UsageError(
            "Sweet Home 3D's furniture is not installed. On Debian or Ubuntu, run\n"
            "  sudo apt install --no-install-recommends sweethome3d-furniture\n"
            "Elsewhere, download a library from sweethome3d.com and give it with --from FILE.sh3f."
        )
    return libraries


def _extract_library(archive: zipfile.ZipFile, library: Path, request: FetchRequest) -> Iterator[Row]:
    _check_archive(archive, library, request.output_directory)
    library_properties, entries = _parse_catalog(archive.read(CATALOG_FILE_NAME).decode("latin-1"))
    is_allowed, names = request.license_predicate, set(archive.namelist())
    for entry in entries:
        notice = entry.get("license") or library_properties.get("license", "")
        if not is_allowed(parse_license_field(notice)):
            continue
        model = entry.get("model", "").lstrip("/")
        try:
            if model not in names or not model.lower().endswith(".obj"):
                raise ValueError(f"its model {model!r} is not an OBJ file in the library")
            row = _create_row(entry, f"{library.stem}/{model}", notice)
        except ValueError as error:
            request.warn(f"{library.name}: {entry.get('name', 'a model')} is left out: {error}.")
            continue
        _extract_directory(archive, PurePosixPath(model).parent, request.output_directory / library.stem)
        yield row


def _check_archive(archive: zipfile.ZipFile, library: Path, output_directory: Path) -> None:
    """Runs before any file is written. zipfile never inflates a member past its declared size."""
    if CATALOG_FILE_NAME not in archive.namelist():
        raise UsageError(f"{library} has no {CATALOG_FILE_NAME}, so it is not a furniture library.")
    for member in archive.infolist():
        resolve_output_path(output_directory, member.filename)
    text_members = [
        member for member in archive.infolist() if member.filename.lower().endswith((".mtl", ".properties"))
    ]
    if sum(member.file_size for member in archive.infolist()) > limits.MAX_BYTES or any(
        member.file_size > MAX_TEXT_BYTES for member in text_members
    ):
        raise UsageError(f"{library} exceeds the limit on the extracted size of a furniture library.")


def _parse_catalog(text: str) -> tuple[dict[str, str], list[dict[str, str]]]:
    """Parses Java properties. `name#7` belongs to model 7, and a key without `#` to the library."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    joined = re.sub(r"\\\r?\n\s*", "", text)
    for key, model_index, value in re.findall(
        r"^[ \t]*(\w+)(?:\\?#(\d+))?[ \t]*[=:](.*)", joined, re.MULTILINE
    ):
        groups[model_index][key] = re.sub(r"\\(?:u([0-9a-fA-F]{4})|(.))", _unescape_character, value).strip()
    return groups.pop("", {}), [groups[model_index] for model_index in sorted(groups, key=int)]


def _unescape_character(match: re.Match[str]) -> str:
    return chr(int(match[1], 16)) if match[1] else {"n": " ", "t": " "}.get(match[2], match[2])


def _create_row(entry: dict[str, str], path: str, notice: str) -> Row:
    size = [round(float(entry.get(dimension, "0")) / 100, 5) for dimension in ("width", "depth", "height")]
    row = {
        "path": path,
        "size": size,
        "license": parse_license_field(notice),
        "attribution": ", ".join(filter(None, (entry.get("creator"), "via Sweet Home 3D"))),
        "rotation": entry.get("modelRotation"),
    }
    return parse_row(row | infer_labels(entry, size))


def _extract_directory(archive: zipfile.ZipFile, directory: PurePosixPath, output_directory: Path) -> None:
    prefix = f"{directory}/".removeprefix("./")
    names = [
        name
        for name in archive.namelist()
        if name.startswith(prefix) and name.lower().endswith(MODEL_SUFFIXES)
    ]
    for name in sorted(names, key=_is_material_library):  # textures before the materials that use them
        if not (path := resolve_output_path(output_directory, name)).exists():
            with archive.open(name) as content:
                save_stream(
                    _convert_materials(content.read(), path) if _is_material_library(name) else content,
                    path,
                )


def _is_material_library(name: str) -> bool:
    return name.lower().endswith(".mtl")


def _convert_materials(materials: bytes, path: Path) -> io.BytesIO:
    """Drops missing textures, as Sweet Home 3D does, and converts `Kd` from sRGB to linear."""

    def convert_to_linear(color: re.Match[bytes]) -> bytes:
        return b"Kd %.5f %.5f %.5f" % tuple(float(value) ** 2.2 for value in color[1].split())

    def is_kept(line: bytes) -> bool:
        texture = parse_texture_statement(os.fsdecode(line))
        return texture is None or is_file(
            SidecarResolver(path).resolve_references(texture.raw_path, True)[0].path
        )

    lines = DIFFUSE_COLOR.sub(convert_to_linear, materials).splitlines(keepends=True)
    return io.BytesIO(b"".join(line for line in lines if is_kept(line)))
