"""Connects vertex colors, which the OBJ, PLY, FBX and USD importers read but link to no material."""

import bpy
import numpy as np

from engine.arrays import Array

# Exporters write a light gray for a material that specifies no color.
MIN_PLAIN_LEVEL = 0.3
MAX_PLAIN_CHROMA = 0.02
MAX_UNIT_COLOR = 2  # a larger value means that colors range from 0 to 255


def connect_vertex_colors(over_plain_materials: bool) -> None:
    """Applies vertex colors to the faces that have no material, and optionally to those with a plain one.

    A texture or explicit color takes precedence: game models store masks and occlusion in vertex colors.
    """
    colored_materials: dict[tuple[bpy.types.Material | None, str], bpy.types.Material] = {}
    for mesh in dict.fromkeys(
        scene_object.data for scene_object in bpy.context.scene.objects if scene_object.type == "MESH"
    ):
        if not mesh.color_attributes:
            continue
        attribute = mesh.color_attributes.get("displayColor") or mesh.color_attributes[0]
        colors = _read_unit_colors(attribute)
        is_placeholder = (colors > 0.99).all() or not colors.any()
        if not mesh.materials:
            mesh.materials.append(None)
        for index, material in enumerate(mesh.materials):
            if material and (is_placeholder or not over_plain_materials or not _is_plain(material)):
                continue
            if (material, attribute.name) not in colored_materials:
                colored_materials[material, attribute.name] = _create_colored_material(
                    material, attribute.name
                )
            mesh.materials[index] = colored_materials[material, attribute.name]


def create_matte_material(name: str) -> bpy.types.Material:
    """Matches the OBJ importer's result for a material that specifies only its color."""
    material = bpy.data.materials.new(name)
    shader = get_shader(material)
    shader.inputs["Roughness"].default_value, shader.inputs["Specular IOR Level"].default_value = 1, 0
    return material


def get_shader(material: bpy.types.Material) -> bpy.types.Node:
    return next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")


def _read_unit_colors(attribute: bpy.types.Attribute) -> Array:
    """Returns (N, 3) sRGB. Rescales an attribute with values in 0-255 to 0-1, in place."""
    colors = np.empty((len(attribute.data), 4), np.float32)
    attribute.data.foreach_get("color_srgb", colors.ravel())
    if colors[:, :3].max(initial=0) > MAX_UNIT_COLOR:
        colors[:, :3] /= 255
        attribute.data.foreach_set("color_srgb", colors.ravel())
    return colors[:, :3]


def _is_plain(material: bpy.types.Material) -> bool:
    socket = get_shader(material).inputs["Base Color"]
    color = socket.default_value[:3]
    return not socket.is_linked and min(color) >= max(MIN_PLAIN_LEVEL, max(color) - MAX_PLAIN_CHROMA)


def _create_colored_material(base: bpy.types.Material | None, attribute_name: str) -> bpy.types.Material:
    """Copies `base`, since a mesh without the attribute may share it."""
    material = base.copy() if base else create_matte_material("vertex colors")
    node = material.node_tree.nodes.new("ShaderNodeVertexColor")
    node.layer_name = attribute_name
    material.node_tree.links.new(node.outputs["Color"], get_shader(material).inputs["Base Color"])
    return material
