"""Replaces the shader nodes that work only on curves, for hair that was converted to a mesh."""

import bpy
import numpy as np

from blender_scripts.scene.shader_graph import ShaderGraph, Source, get_input_source

INTERCEPT_ATTRIBUTE, RANDOM_ATTRIBUTE = "datagen_hair_intercept", "datagen_hair_random"
HAIR_INFO_ATTRIBUTES = {"Intercept": INTERCEPT_ATTRIBUTE, "Random": RANDOM_ATTRIBUTE}
# Absorption coefficients of the two pigments, and the mapping from absorption to albedo at the default
# radial roughness, as in the Principled Hair BSDF.
EUMELANIN, PHEOMELANIN = np.array([0.506, 0.841, 1.653]), np.array([0.343, 0.733, 1.924])
ABSORPTION_SCALE = 5.89


def adapt_hair_shaders(tree: bpy.types.NodeTree) -> None:
    graph = ShaderGraph(tree)
    for link in list(tree.links):
        if link.from_node.type == "HAIR_INFO" and (name := HAIR_INFO_ATTRIBUTES.get(link.from_socket.name)):
            tree.links.new(graph.add_node("Attribute", attribute_name=name).outputs[2], link.to_socket)
    for node in list(tree.nodes):
        if node.type == "GROUP" and node.node_tree:
            adapt_hair_shaders(node.node_tree)
        elif node.type in {"BSDF_HAIR", "BSDF_HAIR_PRINCIPLED"}:
            color = _get_hair_color(node)
            shader = graph.add_node("BsdfPrincipled", (*color, 1) if isinstance(color, tuple) else color)
            for link in node.outputs[0].links:
                tree.links.new(shader.outputs[0], link.to_socket)
            tree.nodes.remove(node)


def _get_hair_color(shader: bpy.types.Node) -> Source:
    inputs = {socket.name: socket for socket in shader.inputs}
    match getattr(shader, "parametrization", "COLOR"):
        case "MELANIN":
            concentration = -np.log(max(1 - inputs["Melanin"].default_value, 1e-4))
            redness = inputs["Melanin Redness"].default_value
            absorption = concentration * ((1 - redness) * EUMELANIN + redness * PHEOMELANIN)
            tint = np.array(inputs["Tint"].default_value[:3]).clip(min=1e-4)
            absorption += (np.log(tint) / ABSORPTION_SCALE) ** 2
        case "ABSORPTION":
            absorption = np.array(inputs["Absorption Coefficient"].default_value)
        case _:
            return get_input_source(inputs["Color"])
    return tuple(np.exp(-ABSORPTION_SCALE * np.sqrt(absorption)).tolist())
