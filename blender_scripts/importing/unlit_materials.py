"""Makes unlit and emission-only materials react to light, and leaves screens and bulbs emissive."""

from collections.abc import Iterator
from dataclasses import dataclass

import bpy
import numpy as np

from blender_scripts.scene.shader_graph import ShaderGraph, Socket, get_input_source
from engine.arrays import Array
from engine.geometry.surfaces import Surfaces, compute_area_vectors

MAX_BLACK_LEVEL = 0.02
MATTE_ROUGHNESS = 1.0
# Fractions of the model's area. A screen or a bulb never covers a whole model.
MIN_WHOLE_MODEL_FRACTION, MIN_BAKED_FRACTION = 0.9, 0.2
MIN_PLANAR_ALIGNMENT = 0.9  # mean squared cosine between a screen's normals and their principal axis


@dataclass(frozen=True)
class EmissiveShader:
    """A shader that emits a surface's color."""

    target: Socket  # the shader input that it feeds
    color: Socket  # the input that holds its color
    strength: float = 1.0
    reflects: bool = False  # its base color equals the emission

    @property
    def is_textured(self) -> bool:
        """Whether the color comes from an image, vertex colors or a procedural texture."""
        return any(
            node.type.startswith(("TEX_", "VERTEX_", "ATTR")) for node in _find_upstream_nodes(self.color)
        )

    @property
    def is_bright(self) -> bool:
        """Whether the emission exceeds any surface color, which indicates a light source."""
        return self.strength * (1 if self.color.is_linked else max(self.color.default_value[:3])) > 1.001


def convert_unlit_materials(surfaces: Surfaces, selection: Array, is_in_scene: bool = False) -> None:
    """Converts the unlit materials of the object in the (T,) mask `selection`, except its light sources.

    With `is_in_scene`, the whole of `selection` may be a lamp or a screen.
    """
    parts = surfaces.part[selection]
    emitters = {index: find_emitters(surfaces.parts[index].material) for index in np.unique(parts).tolist()}
    unlit = {
        index: part_emitters
        for index, part_emitters in emitters.items()
        if part_emitters
        and all(
            not emitter.is_bright or (emitter.is_textured and not is_in_scene) for emitter in part_emitters
        )
    }
    if not unlit:
        return
    vectors = compute_area_vectors(surfaces.get_corners(selection).astype(float))
    areas = np.linalg.norm(vectors, axis=1)
    if is_in_scene and _is_planar(vectors[areas > 0]):
        return
    if areas[np.isin(parts, list(unlit))].sum() < MIN_WHOLE_MODEL_FRACTION * areas.sum():
        unlit = {
            index: part_emitters
            for index, part_emitters in unlit.items()
            if all(
                emitter.is_textured and not emitter.is_bright and not emitter.reflects
                for emitter in part_emitters
            )
        }
        is_baked = np.isin(parts, list(unlit)) & (areas > 0)
        if areas[is_baked].sum() <= MIN_BAKED_FRACTION * areas.sum() or _is_planar(vectors[is_baked]):
            return
    for name in sorted({surfaces.parts[index].material for index in unlit}):
        for emitter in find_emitters(name):
            _convert_emitter(emitter)
        for mix in _find_camera_ray_switches(bpy.data.materials[name].node_tree):
            for link in mix.outputs[0].links:
                mix.id_data.links.new(get_input_source(mix.inputs[2]), link.to_socket)
            mix.id_data.nodes.remove(mix)


def expose_unlit_materials() -> None:
    """Makes glTF unlit materials visible to indirect rays; the importer limits them to camera rays.

    Shadow rays still pass, so that an unlit sky dome does not block the sun.
    """
    for material in bpy.data.materials:
        for mix in _find_camera_ray_switches(material.node_tree) if find_emitters(material.name) else ():
            path, links = mix.inputs[0].links[0].from_node, material.node_tree.links
            transparent, emission = get_input_source(mix.inputs[1]), get_input_source(mix.inputs[2])
            for source, target in zip((path.outputs["Is Shadow Ray"], emission, transparent), mix.inputs):  # noqa: B905
                links.new(source, target)
            material.cycles.emission_sampling = "NONE"  # or each triangle would be sampled as a light


def find_emitters(material_name: str) -> list[EmissiveShader]:
    """Returns the shaders of an emission-only material, and [] for any other material."""
    material = bpy.data.materials.get(material_name)
    output = material and material.node_tree and material.node_tree.get_output_node("CYCLES")
    if not output:
        return []
    emitters = [_read_emitter(target) for target in _find_shader_inputs(output.inputs["Surface"])]
    return [emitter for emitter in emitters if emitter] if all(emitters) else []


def _find_shader_inputs(target: Socket) -> Iterator[Socket]:
    """Yields the inputs fed by visible shaders upstream of `target`, through mixes, reroutes and groups."""
    if not target.is_linked:
        return
    source = target.links[0].from_socket
    node = source.node
    if node.type in {"MIX_SHADER", "ADD_SHADER", "REROUTE"} and source.type == "SHADER":
        for socket in node.inputs:
            if socket.type == "SHADER":
                yield from _find_shader_inputs(socket)
    elif node.type == "GROUP" and node.node_tree and source.type == "SHADER":
        for group_node in node.node_tree.nodes:
            if group_node.type == "GROUP_OUTPUT" and group_node.is_active_output:
                yield from _find_shader_inputs(group_node.inputs[list(node.outputs).index(source)])
    elif node.type != "BSDF_TRANSPARENT":
        yield target


def _read_emitter(target: Socket) -> EmissiveShader | None:
    source = target.links[0].from_socket
    inputs = source.node.inputs
    if source.type != "SHADER":
        return EmissiveShader(target, target)  # Cycles emits a color that is linked to a shader input
    if source.node.type in {"EMISSION", "BACKGROUND"}:
        return EmissiveShader(target, inputs["Color"], _read_strength(inputs["Strength"]))
    if source.node.type != "BSDF_PRINCIPLED":
        return None
    base, color, strength = inputs["Base Color"], inputs["Emission Color"], inputs["Emission Strength"]
    if _is_black(color) or not (strength.is_linked or strength.default_value):
        return None
    if _is_black(base):
        return EmissiveShader(target, color, _read_strength(strength))
    if _identify_color(base) == _identify_color(color):
        return EmissiveShader(target, color, _read_strength(strength), reflects=True)
    return None


def _read_strength(strength: Socket) -> float:
    """At least 1 for a linked input, whose unused `default_value` must not darken the colour."""
    return float(max(strength.default_value, 1) if strength.is_linked else strength.default_value)


def _is_black(color: Socket) -> bool:
    if not color.is_linked:
        return bool(max(color.default_value[:3]) <= MAX_BLACK_LEVEL)
    node = color.links[0].from_node
    is_product = node.type in {"MIX", "MIX_RGB"} and node.blend_type == "MULTIPLY"
    return is_product and any(
        _is_black(socket) for socket in node.inputs if socket.type == "RGBA" and socket.enabled
    )


def _identify_color(color: Socket) -> object:
    """Returns a key that is equal for inputs with the same images, or else the same link or constant."""
    images = (getattr(node, "image", None) for node in _find_upstream_nodes(color))
    return {image.filepath or image.name for image in images if image} or get_input_source(color)


def _find_upstream_nodes(socket: Socket) -> list[bpy.types.Node]:
    nodes = [link.from_node for link in socket.links]
    for node in nodes:
        sources = dict.fromkeys(link.from_node for socket in node.inputs for link in socket.links)
        nodes += [source for source in sources if source not in nodes]
    return nodes


def _find_camera_ray_switches(tree: bpy.types.NodeTree) -> list[bpy.types.Node]:
    """Returns the mix nodes that use their second shader for camera rays, and their first for others."""
    return [
        link.to_node
        for link in tree.links
        if link.from_socket.name == "Is Camera Ray"
        and link.to_node.type == "MIX_SHADER"
        and all(socket.is_linked for socket in link.to_node.inputs)
    ]


def _is_planar(vectors: Array) -> bool:
    """Whether the triangles with the (N, 3) area `vectors` are parallel."""
    areas = np.linalg.norm(vectors, axis=1, keepdims=True)
    return bool(np.linalg.eigvalsh(vectors.T @ (vectors / areas))[-1] >= MIN_PLANAR_ALIGNMENT * areas.sum())


def _convert_emitter(emitter: EmissiveShader) -> None:
    tree, shader = emitter.target.id_data, emitter.target.links[0].from_node
    color = get_input_source(emitter.color)
    if shader.type != "BSDF_PRINCIPLED":
        shader = ShaderGraph(tree).add_node("BsdfPrincipled")
        tree.links.new(shader.outputs[0], emitter.target)
    values: dict[str, object] = {"Emission Strength": 0.0}
    if not emitter.reflects:
        # Highlights are already baked into the color.
        values |= {"Metallic": 0.0, "Roughness": MATTE_ROUGHNESS, "Specular IOR Level": 0.0}
        if emitter.strength < 1:
            color = ShaderGraph(tree).add_vector_math("MULTIPLY", color, (emitter.strength,) * 3)
        values["Base Color"] = (*color, 1) if isinstance(color, tuple) else color
    for name, value in values.items():
        socket = shader.inputs[name]
        for link in socket.links:
            tree.links.remove(link)
        if isinstance(value, bpy.types.NodeSocket):
            tree.links.new(value, socket)
        else:
            socket.default_value = value
