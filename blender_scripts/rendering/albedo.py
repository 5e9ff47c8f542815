"""Adds an albedo AOV to materials, and lets a render skip lighting on matte surfaces.

A camera ray that stops at a matte surface costs a tenth of a path. Whatever is not known to be matte (metal,
glass, mirrors, lamps, the holes of cut-outs, any unusual shader) is always lit in full.
"""

from contextlib import AbstractContextManager
from dataclasses import dataclass

import bpy

from blender_scripts.rendering import bounce_cache
from blender_scripts.scene.shader_graph import ShaderGraph, Socket, get_input_source, set_uniforms
from engine.lighting.samples import ALBEDO_OFFSET

ALBEDO_PASS = "datagen_paint"
# Tested at each point of a Principled surface, since any of these may be a texture.
MATTE_CONDITIONS = (
    ("Alpha", "GREATER_THAN", 0.999),
    ("Transmission Weight", "LESS_THAN", 0.001),
    ("Subsurface Weight", "LESS_THAN", 0.001),
    ("Metallic", "LESS_THAN", 0.5),
    ("Roughness", "GREATER_THAN", 0.15),
)
DIFFUSE_SHADERS = ("BSDF_DIFFUSE", "BSDF_TRANSLUCENT")


@dataclass(frozen=True)
class DiffuseInputs:
    color: Socket
    normal: Socket
    principled: bpy.types.Node | None = None


def add_albedo_aov() -> None:
    """Idempotent for each material. The pass is black where the surface is not matte."""
    layer = bpy.context.view_layer
    if ALBEDO_PASS not in layer.aovs:
        layer.aovs.add().name = ALBEDO_PASS
    for material in bpy.data.materials:
        tree = material.node_tree
        if not tree or material.library or ALBEDO_PASS in tree.nodes:
            continue
        output = tree.get_output_node("CYCLES")
        if output and (inputs := _find_diffuse_inputs(output.inputs["Surface"])):
            _add_albedo_nodes(ShaderGraph(tree), output.inputs["Surface"], inputs)
            material.cycles.emission_sampling = "NONE"  # or its cached light would make it an emitter
            material.update_tag()


def disable_matte_lighting() -> AbstractContextManager[None]:
    """Matte surfaces emit their normal plus one instead of being lit."""
    return set_uniforms(datagen_unlit=1)


def has_volumes() -> bool:
    """Whether the scene has a volume, which may emit or absorb light along camera rays."""
    datablocks = [*bpy.data.materials, *bpy.data.worlds]
    outputs = (
        datablock.node_tree.get_output_node("CYCLES")
        for datablock in datablocks
        if datablock.node_tree and datablock.users
    )
    return any(output and output.inputs["Volume"].is_linked for output in outputs) or any(
        blender_object.type == "VOLUME" for blender_object in bpy.context.scene.objects
    )


def _find_diffuse_inputs(surface: Socket) -> DiffuseInputs | None:
    if not surface.is_linked or surface.links[0].is_muted or (node := surface.links[0].from_node).mute:
        return None
    if node.type in DIFFUSE_SHADERS:
        return DiffuseInputs(node.inputs["Color"], node.inputs["Normal"])
    if node.type == "BSDF_PRINCIPLED":
        is_emissive = _can_be_nonzero(node.inputs["Emission Strength"]) and _can_be_nonzero(
            node.inputs["Emission Color"]
        )
        return None if is_emissive else DiffuseInputs(node.inputs["Base Color"], node.inputs["Normal"], node)
    if (
        node.type == "MIX_SHADER"
        and (first := _find_diffuse_inputs(node.inputs[1]))
        and (second := _find_diffuse_inputs(node.inputs[2]))
    ):
        is_leaf_shader = not second.principled and get_input_source(first.color) == get_input_source(
            second.color
        )
        return first if is_leaf_shader else None
    return None


def _can_be_nonzero(socket: Socket) -> bool:
    value = socket.default_value
    return bool(socket.is_linked or (any(value[:3]) if socket.type == "RGBA" else value))


def _add_albedo_nodes(graph: ShaderGraph, surface: Socket, inputs: DiffuseInputs) -> None:
    path = graph.add_node("LightPath").outputs
    matte = graph.add_math("LESS_THAN", path["Transparent Depth"], 0.5)
    if inputs.principled:
        for name, comparison, limit in MATTE_CONDITIONS:
            is_satisfied = graph.add_math(comparison, get_input_source(inputs.principled.inputs[name]), limit)
            matte = graph.add_math("MULTIPLY", matte, is_satisfied)

    albedo = graph.add_vector_math(
        "ADD",
        graph.add_vector_math("MAXIMUM", get_input_source(inputs.color), (0,) * 3),
        (ALBEDO_OFFSET,) * 3,
    )
    aov_color = graph.add_node(
        "MixRGB", graph.add_uniform("datagen_keys"), albedo, bounce_cache.add_cell_key_nodes(graph)
    ).outputs[0]
    graph.add_node(
        "OutputAOV", graph.add_vector_math("MULTIPLY", aov_color, matte), aov_name=ALBEDO_PASS
    ).name = ALBEDO_PASS

    unlit = graph.add_math("MULTIPLY", path["Is Camera Ray"], graph.add_uniform("datagen_unlit"))
    shader = bounce_cache.add_cache_lookup_nodes(graph, surface.links[0].from_socket, matte)
    # Without a BSDF, Cycles' own normal pass would miss the normal map.
    normal = (
        get_input_source(inputs.normal)
        if inputs.normal.is_linked
        else graph.add_node("NewGeometry").outputs["Normal"]
    )
    normal_emission = graph.add_node("Emission", graph.add_vector_math("ADD", normal, (1.0,) * 3)).outputs[0]
    graph.tree.links.new(
        graph.add_shader_switch(graph.add_math("MULTIPLY", unlit, matte), shader, normal_emission), surface
    )
