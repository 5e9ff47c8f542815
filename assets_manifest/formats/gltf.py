"""Reads the JSON of a GLB or glTF file."""

import base64
import io
import json
import struct
from pathlib import Path
from urllib.parse import unquote

from assets_manifest.formats.gltf_credit import read_credit
from assets_manifest.formats.gltf_document import (
    MESHOPT_EXTENSIONS,
    Json,
    find_used_images,
    get_image_index,
    list_visible_nodes,
)
from assets_manifest.formats.header import (
    FileReference,
    ModelHeader,
    create_corrupt_file_error,
    memory_map_file,
)
from assets_manifest.formats.sidecars import SidecarResolver
from assets_manifest.limits import TextureBudget
from assets_manifest.textures import check_texture_header
from engine.errors import AssetError

GLB_HEADER = struct.Struct("<4sIII4s")  # magic, version, file length, JSON length, chunk type
CHUNK_HEADER_BYTES = 8
TRIANGLE_LIST, TRIANGLE_STRIP = 4, 5


def read_header(path: Path) -> ModelHeader:
    try:
        document, binary_start = read_document(path)
        references = list_references(path, document)
        header = ModelHeader(
            [reference for _, reference in references], read_credit(document), _count_triangles(document)
        )
        try:
            _check_embedded_textures(path, document, binary_start)
        except AssetError as texture_error:
            header.error = texture_error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, struct.error) as error:
        raise create_corrupt_file_error(f"it is not valid glTF ({type(error).__name__}: {error})") from error
    return header


def read_document(path: Path) -> tuple[Json, int]:
    """Returns the document and the offset of the binary chunk (0 if none). Skips a byte order mark."""
    with memory_map_file(path) as content:
        if content[:4] != b"glTF":
            if b"{" not in content[:256]:
                raise create_corrupt_file_error("it does not start like a GLB or glTF file")
            return json.loads(content[:]), 0
        _, version, length, json_length, _ = GLB_HEADER.unpack_from(content)
        if version != 2:
            raise AssetError("unsupported_format", f"it is glTF {version}; export it as glTF 2")
        if length > len(content):
            raise create_corrupt_file_error(f"it is cut short, at {len(content):,} of {length:,} bytes")
        json_end = GLB_HEADER.size + json_length
        return json.loads(content[GLB_HEADER.size : json_end]), json_end + CHUNK_HEADER_BYTES


def list_references(path: Path, document: Json) -> list[tuple[Json, FileReference]]:
    """Returns each buffer and image that is an external file, with its reference."""
    resolver, used_images = SidecarResolver(path), find_used_images(document)
    indices = dict.fromkeys(map(get_image_index, document.get("textures", [])))
    items = [(buffer, False, not _is_fallback(buffer)) for buffer in document.get("buffers", [])]
    items += [
        (document["images"][index], True, used_images.get(index, False))
        for index in indices
        if index is not None
    ]
    return [
        (item, resolver.resolve_references(unquote(item["uri"]), is_texture, required)[0])
        for item, is_texture, required in items
        if not item.get("uri", "data:").startswith("data:")
    ]


def _is_fallback(buffer: Json) -> bool:
    """A fallback buffer is for importers that cannot decode meshopt."""
    return any(buffer.get("extensions", {}).get(name, {}).get("fallback") for name in MESHOPT_EXTENSIONS)


def _count_triangles(document: Json) -> int:
    """Counts the visible triangles, once per mesh instance."""
    accessors, triangle_count = document.get("accessors", []), 0
    for index in list_visible_nodes(document):
        node = document["nodes"][index]
        if "mesh" in node:
            instancing = node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes", {})
            instance_count = max(
                (accessors[accessor_index]["count"] for accessor_index in instancing.values()), default=1
            )
            primitives = document["meshes"][node["mesh"]]["primitives"]
            triangle_count += instance_count * sum(
                _count_primitive_triangles(primitive, accessors) for primitive in primitives
            )
    return triangle_count


def _count_primitive_triangles(primitive: Json, accessors: list[Json]) -> int:
    accessor_index = primitive.get("indices", primitive["attributes"].get("POSITION"))
    mode = primitive.get("mode", TRIANGLE_LIST)
    if accessor_index is None or mode < TRIANGLE_LIST:
        return 0
    count = int(accessors[accessor_index]["count"])
    return count - 2 if mode >= TRIANGLE_STRIP else count // 3


def _check_embedded_textures(path: Path, document: Json, binary_start: int) -> None:
    budget = TextureBudget()
    with memory_map_file(path) as content:
        for index in find_used_images(document):
            image = document["images"][index]
            name = image.get("name") or image.get("uri", "")[:80] or f"images[{index}]"
            if image.get("uri", "").startswith("data:"):
                data = base64.b64decode(image["uri"].partition(",")[2])
            elif "bufferView" in image and binary_start:
                view = document["bufferViews"][image["bufferView"]]
                if "uri" in document["buffers"][view["buffer"]]:
                    continue
                start = binary_start + view.get("byteOffset", 0)
                data = content[start : start + view["byteLength"]]
            else:
                continue
            check_texture_header(name, io.BytesIO(data), budget)
