"""Blender shaders for the built-in materials.

Color and texture scale are mesh attributes, so the shader count is independent of the color count.
"""

import hashlib

import bpy
import numpy as np

from assets_manifest.builtin.kit.material import MATTE_ROUGHNESS, Material, Texture

TINT_ATTRIBUTE = "tint"


def get_shader(material: Material) -> bpy.types.Material:
    """The session's shader for materials like this one, made on first use."""
    traits = (
        min(material.roughness, MATTE_ROUGHNESS),
        material.metallic,
        material.emission_strength,
        material.translucency,
    )
    name = _get_datablock_name((*traits, material.texture))
    return bpy.data.materials.get(name) or _create_shader(name, material)


def get_texture_image(texture: Texture) -> bpy.types.Image:
    name = _get_datablock_name(texture)
    if image := bpy.data.images.get(name):
        return image
    srgb = texture.to_srgb()
    height, width = srgb.shape[:2]
    pixels = np.ones((height, width, 4), np.float32)
    np.multiply(srgb, np.float32(1 / 255), out=pixels[..., :3])
    image = bpy.data.images.new(name, width, height)
    image.pixels.foreach_set(pixels.ravel())
    return image


def _get_datablock_name(key: object) -> str:
    return "builtin " + hashlib.blake2b(repr(key).encode(), digest_size=8).hexdigest()


def _create_shader(name: str, material: Material) -> bpy.types.Material:
    shader = bpy.data.materials.new(name)
    shader.cycles.emission_sampling = "NONE"
    tree = shader.node_tree
    tree.nodes.clear()
    color = _add_color_nodes(tree, material)
    surface = _add_reflection_nodes(tree, material, color)
    if material.translucency:
        blend = tree.nodes.new("ShaderNodeMixShader")
        blend.inputs[0].default_value = material.translucency
        tree.links.new(surface, blend.inputs[1])
        tree.links.new(
            _add_colored_node(tree, "ShaderNodeBsdfTranslucent", color).outputs[0], blend.inputs[2]
        )
        surface = blend.outputs[0]
    if material.emission_strength:
        emission = _add_colored_node(tree, "ShaderNodeEmission", color)
        emission.inputs["Strength"].default_value = material.emission_strength
        add_shader = tree.nodes.new("ShaderNodeAddShader")
        tree.links.new(surface, add_shader.inputs[0])
        tree.links.new(emission.outputs[0], add_shader.inputs[1])
        surface = add_shader.outputs[0]
    tree.links.new(surface, tree.nodes.new("ShaderNodeOutputMaterial").inputs["Surface"])
    return shader


def _add_color_nodes(tree: bpy.types.NodeTree, material: Material) -> bpy.types.NodeSocket:
    tint = tree.nodes.new("ShaderNodeVertexColor")
    tint.layer_name = TINT_ATTRIBUTE
    if material.texture is None:
        return tint.outputs["Color"]
    texture_node = tree.nodes.new("ShaderNodeTexImage")
    texture_node.image = get_texture_image(material.texture)
    product = tree.nodes.new("ShaderNodeVectorMath")
    product.operation = "MULTIPLY"
    tree.links.new(tint.outputs["Color"], product.inputs[0])
    tree.links.new(texture_node.outputs["Color"], product.inputs[1])
    return product.outputs["Vector"]


def _add_reflection_nodes(
    tree: bpy.types.NodeTree, material: Material, color: bpy.types.NodeSocket
) -> bpy.types.NodeSocket:
    if material.roughness >= MATTE_ROUGHNESS and not material.metallic:
        return _add_colored_node(tree, "ShaderNodeBsdfDiffuse", color).outputs[0]
    node = _add_colored_node(tree, "ShaderNodeBsdfPrincipled", color)
    node.distribution = "GGX"
    node.inputs["Roughness"].default_value = min(material.roughness, MATTE_ROUGHNESS)
    node.inputs["Metallic"].default_value = float(material.metallic)
    return node.outputs[0]


def _add_colored_node(tree: bpy.types.NodeTree, kind: str, color: bpy.types.NodeSocket) -> bpy.types.Node:
    node = tree.nodes.new(kind)
    tree.links.new(color, node.inputs[0])
    return node
