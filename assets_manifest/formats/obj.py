"""Finds the material libraries and textures of a Wavefront OBJ file."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from pathlib import Path

from assets_manifest.formats import mtl
from assets_manifest.formats.header import FileReference, ModelHeader, create_corrupt_file_error, is_file
from assets_manifest.formats.sidecars import SidecarResolver
from engine.errors import AssetError

BLOCK_BYTES = 2**22
# Each pattern starts at a line break, which is many times faster to search for than a multi-line anchor.
VERTEX = re.compile(rb"\n[ \t]*v[ \t]([^\n#]*)")
VERTEX_WITH_COMMA = re.compile(rb"\nv [-\d \t]*\d,\d")
MATERIAL_STATEMENT = re.compile(rb"(mtllib|usemtl)[ \t]+([^\r\n]+)", re.IGNORECASE)
LIBRARY_SEPARATOR = re.compile(r"(?<=\.mtl)\"?\s+\"?", re.IGNORECASE)
COLORED_VERTEX_VALUE_COUNT = 6
# What exporters write after `usemtl` for faces that have no material.
PLACEHOLDER_MATERIAL = re.compile(r"\(?(null|none)\)?|_?default.*|initialShadingGroup|off", re.IGNORECASE)
IMPLICIT_MATERIAL = "implicit"

type MaterialDefinitions = dict[
    str, tuple[Path, list[str]]
]  # the library and the statements, by material name


@dataclass
class ObjHeader(ModelHeader):
    # The used materials, as one MTL file with Blender's keywords and resolved paths.
    library_lines: list[str] = field(default_factory=list)
    has_implicit_material: bool = False  # it has no `usemtl`, and its library has one textured material
    has_miscased_keyword: bool = False
    undefined_materials: list[str] = field(default_factory=list)


def read_header(path: Path) -> ObjHeader:
    header = ObjHeader()
    libraries: list[str] = []
    materials: set[str] = set()
    first_vertex, has_uv = None, False
    for block in _iter_line_blocks(path):
        if not first_vertex and VERTEX_WITH_COMMA.search(block):
            raise create_corrupt_file_error(
                "its coordinates have decimal commas, which Blender would truncate"
            )
        first_vertex = first_vertex or VERTEX.search(block)
        has_uv = has_uv or b"\nvt " in block
        header.triangle_count += block.count(b"\nf ")
        for match in (
            MATERIAL_STATEMENT.finditer(block)
            if b"mtl" in block or b"MTL" in block or b"Mtl" in block
            else ()
        ):
            if not block[block.rfind(b"\n", 0, match.start()) : match.start()].strip():
                add = libraries.append if match[1].lower() == b"mtllib" else materials.add
                header.has_miscased_keyword |= not match[1].islower()
                add(os.fsdecode(match[2]).strip())
    if not first_vertex:
        raise create_corrupt_file_error("it holds no vertex, so it is not an OBJ model")
    has_colors = len(first_vertex[1].split()) >= COLORED_VERTEX_VALUE_COUNT
    resolver = SidecarResolver(path)
    definitions: MaterialDefinitions = {}
    library_references = _resolve_libraries(path, libraries, bool(materials) and not has_colors, resolver)
    for library in library_references:
        for name, statements in mtl.read_materials(library.path).items() if is_file(library.path) else ():
            definitions.setdefault(name, (library.path, statements))
    if not materials and has_uv and not has_colors and len(definitions) == 1:
        [(_, statements)] = definitions.values()
        header.has_implicit_material = any(statement.startswith("map_Kd ") for statement in statements)
    matched = _match_materials(
        {IMPLICIT_MATERIAL} if header.has_implicit_material else materials, definitions
    )
    for library in library_references:  # the content hash depends on this order
        header.references.append(library)
        for name, (source, statements) in matched.items():
            if source == library.path:
                _add_material(header, name, statements, source, resolver)
    if not has_colors and any(is_file(library.path) for library in library_references):
        header.undefined_materials = sorted(
            filterfalse(PLACEHOLDER_MATERIAL.fullmatch, materials - set(matched))
        )
    if header.undefined_materials and not matched:
        header.error = AssetError(
            "missing_side_file",
            f"its material library {library_references[0].path.name} defines none of the materials "
            f"that it uses ({', '.join(header.undefined_materials[:3])}); "
            "restore the right library, or export it again",
        )
    return header


def _iter_line_blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while block := file.read(BLOCK_BYTES):
            yield b"\n" + block.removeprefix(BOM_UTF8) + file.readline()


def _resolve_libraries(
    path: Path, statements: list[str], required: bool, resolver: SidecarResolver
) -> list[FileReference]:
    """Includes the library named after the model, as Blender does. It also replaces a missing library."""
    names = dict.fromkeys(
        name.strip('"') for statement in statements for name in LIBRARY_SEPARATOR.split(statement)
    )
    libraries = [resolver.resolve_references(name, is_texture=False, required=required)[0] for name in names]
    default_library = path.with_suffix(".mtl")
    if is_file(default_library) or (required and not any(is_file(library.paths[0]) for library in libraries)):
        fallback = resolver.resolve_references(default_library.name, is_texture=False, required=required)[0]
        if is_file(fallback.paths[0]):
            return list(
                {
                    library.path: replace(library, required=library is fallback)
                    for library in (*libraries, fallback)
                }.values()
            )
    return libraries


def _match_materials(used_names: set[str], definitions: MaterialDefinitions) -> MaterialDefinitions:
    """Returns the definition of each used name that has one, in the order of `definitions`."""
    if len(used_names) == len(definitions) == 1:  # one of the two files was renamed or exported again
        return dict(zip(used_names, definitions.values(), strict=True))
    respelled: dict[str, list[str]] = {}
    for name in sorted(used_names - definitions.keys()):
        respelled.setdefault(_fold_material_name(name), []).append(name)
    return {
        name: definition
        for defined_name, definition in definitions.items()
        for name in (*used_names & {defined_name}, *respelled.pop(_fold_material_name(defined_name), ()))
    }


def _fold_material_name(name: str) -> str:
    return re.sub(r"[\s_]+", " ", name.strip('"')).casefold()


def _add_material(
    header: ObjHeader, name: str, statements: list[str], library: Path, resolver: SidecarResolver
) -> None:
    header.library_lines.append(f"newmtl {name}")
    for statement in statements:
        if texture := mtl.parse_texture_statement(statement):
            required = texture.keyword in mtl.REQUIRED_MAPS
            references = resolver.resolve_references(texture.raw_path, True, required, referrer=library)
            header.references += references
            statement = texture.format_line(references[0].path)
        header.library_lines.append(statement)
