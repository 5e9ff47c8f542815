"""Draco and meshopt for Blender's glTF importer.

The importer calls each decoder through a small bridge library, and the bpy wheel leaves the bridges out.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np

from assets_manifest.formats.gltf_document import MESHOPT_EXTENSIONS
from blender_scripts.bundled import load_bundled_library
from engine.arrays import Array

COMPONENT_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
UNSIGNED_INT = 5125
MESHOPT_DECODERS = {
    "ATTRIBUTES": "meshopt_decodeVertexBuffer",
    "TRIANGLES": "meshopt_decodeIndexBuffer",
    "INDICES": "meshopt_decodeIndexSequence",
}
MESHOPT_FILTERS = {
    "OCTAHEDRAL": "meshopt_decodeFilterOct",
    "QUATERNION": "meshopt_decodeFilterQuat",
    "EXPONENTIAL": "meshopt_decodeFilterExp",
    "COLOR": "meshopt_decodeFilterColor",
}


@cache
def install_missing_decoders() -> None:
    from io_scene_gltf2.blender.imp import mesh
    from io_scene_gltf2.io.imp.gltf2_io_binary_meshopt import MeshoptDecoder

    mesh.decode_primitive = _decode_draco
    # The original method also decodes the filter COLOR as EXPONENTIAL, and fails on NONE.
    MeshoptDecoder.get_buffer_view = staticmethod(_decode_meshopt)


def _decode_meshopt(gltf: Any, view_index: int) -> memoryview:
    decoded_views = vars(gltf).setdefault("meshopt_cache", {})
    if view_index in decoded_views:
        return decoded_views[view_index]
    extensions = gltf.data.buffer_views[view_index].extensions
    view = next(extensions[name] for name in MESHOPT_EXTENSIONS if name in extensions)
    if view["buffer"] not in gltf.buffers:
        gltf.load_buffer(view["buffer"])
    encoded = bytes(gltf.buffers[view["buffer"]][view.get("byteOffset", 0) :][: view["byteLength"]])
    library = load_bundled_library("meshoptimizer")
    output = ctypes.create_string_buffer(view["count"] * view["byteStride"])
    target = output, ctypes.c_size_t(view["count"]), ctypes.c_size_t(view["byteStride"])
    if status := library[MESHOPT_DECODERS[view["mode"]]](*target, encoded, ctypes.c_size_t(len(encoded))):
        raise ValueError(f"the meshopt data of bufferViews[{view_index}] is damaged (status {status})")
    if view.get("filter", "NONE") != "NONE":
        library[MESHOPT_FILTERS[view["filter"]]](*target)
    decoded_views[view_index] = memoryview(output.raw)
    return decoded_views[view_index]


def _decode_draco(gltf: Any, primitive: Any) -> None:
    """Points the primitive's accessors at decoded copies of their data."""
    import DracoPy
    from io_scene_gltf2.io.imp.gltf2_io_binary import BinaryData

    extension = primitive.extensions["KHR_draco_mesh_compression"]
    decoded = DracoPy.decode(bytes(BinaryData.get_buffer_view(gltf, extension["bufferView"])))
    indices = gltf.data.accessors[primitive.indices]
    indices.component_type = UNSIGNED_INT
    _set_accessor_data(gltf, indices, np.ravel(decoded.faces))
    for name, identifier in extension["attributes"].items():
        values = decoded.get_attribute_by_unique_id(identifier)["data"]
        _set_accessor_data(gltf, gltf.data.accessors[primitive.attributes[name]], values)


def _set_accessor_data(gltf: Any, accessor: Any, values: Array) -> None:
    from io_scene_gltf2.io.com.gltf2_io import BufferView

    buffer = max([len(gltf.data.buffers), *gltf.buffers]) + 1
    gltf.buffers[buffer] = content = values.astype(COMPONENT_TYPES[accessor.component_type]).tobytes()
    gltf.data.buffer_views.append(BufferView.from_dict({"buffer": buffer, "byteLength": len(content)}))
    accessor.buffer_view, accessor.byte_offset, accessor.count = (
        len(gltf.data.buffer_views) - 1,
        0,
        len(values),
    )
