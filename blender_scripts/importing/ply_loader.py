"""Imports a PLY mesh with its colors or textures."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy_extras.io_utils import axis_conversion

from assets_manifest.formats import ply
from assets_manifest.formats.ply_text import convert_to_ascii
from blender_scripts.importing.vertex_colors import connect_vertex_colors, create_matte_material, get_shader
from engine.arrays import Array

BLENDER_COLOR_PROPERTIES = ("red", "green", "blue")
COLOR_PROPERTIES = (
    BLENDER_COLOR_PROPERTIES,
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
    ("r", "g", "b"),
)

type PlyElement = dict[str, Any]


def load_ply(path: Path) -> set[str]:
    header = ply.read_header(path)
    # Blender's importer is faster, but only trimesh reads face properties.
    if (
        header.references
        or _find_color_properties(header.face_properties)
        or _find_color_properties(header.vertex_properties) not in {None, BLENDER_COLOR_PROPERTIES}
    ):
        mesh_object = bpy.data.objects.new(path.stem, _build_mesh(path, header))
        bpy.context.scene.collection.objects.link(mesh_object)
    elif "FINISHED" in bpy.ops.wm.ply_import(filepath=str(path), import_colors="SRGB"):
        mesh_object = bpy.context.view_layer.objects.active
    else:
        return {"CANCELLED"}
    if not header.is_z_up:
        mesh_object.matrix_world = axis_conversion(from_forward="-Z", from_up="Y").to_4x4()
    connect_vertex_colors(over_plain_materials=False)
    return {"FINISHED"}


def _read_elements(path: Path) -> dict[str, PlyElement]:
    from trimesh.exchange.ply import load_ply as read_ply  # slow to import

    try:
        with path.open("rb") as file:
            content = read_ply(file, fix_texture=False, skip_materials=True)
    except ValueError:  # trimesh expects all binary polygons to have the size of the first
        content = read_ply(convert_to_ascii(path), fix_texture=False, skip_materials=True)
    return content["metadata"]["_ply_raw"]


def _build_mesh(path: Path, header: ply.PlyHeader) -> bpy.types.Mesh:
    try:
        elements = _read_elements(path)
        vertices, faces = elements["vertex"], elements["face"]
        polygons = _get_column(faces, min(header.face_properties & {"vertex_index", "vertex_indices"}))
        positions = _stack_columns(vertices, ("x", "y", "z"))
        corners = np.concatenate(polygons).astype(np.int32)
    except (LookupError, TypeError) as error:
        raise ValueError(f"its PLY data does not match its header: {error}") from error
    if len(polygons) != faces["length"] or not 0 <= corners.min() <= corners.max() < len(positions):
        raise ValueError("its PLY data is cut short, or a face has a vertex index that does not exist")
    mesh = bpy.data.meshes.new(path.stem)
    mesh.from_pydata(positions, [], [polygon.tolist() for polygon in polygons])
    if header.references:
        _add_textures(mesh, header, vertices, faces, corners)
    else:
        color_candidates = [
            _read_colors(element, names)[indices]
            for element, indices in (
                (vertices, corners),
                (faces, np.repeat(np.arange(len(polygons)), list(map(len, polygons)))),
            )
            if (names := _find_color_properties(set(element["properties"])))
        ]
        # Where both exist, one is usually a uniform default.
        colors = max(
            color_candidates,
            key=lambda candidate: (bool(np.ptp(candidate, axis=0).any()), np.ptp(candidate[0, :3])),
        )
        mesh.color_attributes.new("Col", "FLOAT_COLOR", "CORNER").data.foreach_set(
            "color_srgb", colors.ravel()
        )
    mesh.validate()
    return mesh


def _add_textures(
    mesh: bpy.types.Mesh, header: ply.PlyHeader, vertices: PlyElement, faces: PlyElement, corners: Array
) -> None:
    if "texcoord" in header.face_properties or not header.vertex_uv_properties:
        uv = np.concatenate(_get_column(faces, "texcoord"))
    else:
        uv = _stack_columns(vertices, header.vertex_uv_properties)[corners]
    mesh.uv_layers.new().uv.foreach_set("vector", uv.astype(np.float32).ravel())
    for reference in header.references:
        material = create_matte_material(reference.path.stem)
        texture = material.node_tree.nodes.new("ShaderNodeTexImage")
        texture.image = bpy.data.images.load(str(reference.path))
        material.node_tree.links.new(texture.outputs["Color"], get_shader(material).inputs["Base Color"])
        mesh.materials.append(material)
    if "texnumber" in header.face_properties:
        mesh.polygons.foreach_set("material_index", _get_column(faces, "texnumber").astype(np.int32).ravel())


def _find_color_properties(properties: set[str]) -> tuple[str, ...] | None:
    return next((names for names in COLOR_PROPERTIES if properties.issuperset(names)), None)


def _read_colors(element: PlyElement, names: tuple[str, ...]) -> Array:
    """Returns (N, 4) opaque sRGB. `connect_vertex_colors` rescales 0-255 values stored in a wider type."""
    values = _stack_columns(element, names)
    scale = {"uint8": 255, "uint16": 65_535}.get(values.dtype.name, 1)
    return np.column_stack([values / scale, np.ones(len(values))]).astype(np.float32)


def _stack_columns(element: PlyElement, names: tuple[str, ...]) -> Array:
    return np.column_stack([_get_column(element, name) for name in names])


def _get_column(element: PlyElement, name: str) -> Array:
    """A binary list property is a record of its length and its values."""
    column = element["data"][name]
    return column["f1"] if column.dtype.names else column
