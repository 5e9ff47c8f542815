"""Estimates how a material reflects, from its shader nodes and their textures."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import bpy
import numpy as np

from engine.arrays import Array

SHARP_ROUGHNESS = 0.1  # chrome is rougher, and shows nothing that could be counted
GLOSSY_ROUGHNESS = 0.3  # a rougher reflection is wide enough for the coarse probe renders to detect
DIELECTRIC_REFLECTANCE = 0.04  # of glass, glaze and varnish, at normal incidence
TEXTURE_SIDE = 32
CACHE_PROPERTY = "datagen reflectance"

type GroupStack = tuple[bpy.types.Node, ...]  # the group nodes that enclose a node, outermost first
type Extreme = Callable[..., float]  # `min` or `max`


class Reflectance(NamedTuple):
    """Fractions of the light that is reflected at normal incidence, averaged over the textures."""

    sharp: float = 0.0  # as an image in which objects can be recognized
    glossy: float = 0.0  # as a sharp or a slightly blurred image


def estimate_reflectance(material: bpy.types.Material) -> Reflectance:
    """Cached on the material, since it reads textures and is called for every view."""
    if CACHE_PROPERTY not in material:
        lobes = list(_find_lobes(material.node_tree, ())) if material.node_tree else []
        material[CACHE_PROPERTY] = [
            max(
                (float(np.mean(strength * (roughness <= limit))) for strength, roughness in lobes),
                default=0.0,
            )
            for limit in np.array([SHARP_ROUGHNESS, GLOSSY_ROUGHNESS], np.float32)
        ]
    return Reflectance(*material[CACHE_PROPERTY])


def _find_lobes(
    tree: bpy.types.NodeTree, groups: GroupStack
) -> Iterator[tuple[Array | float, Array | float]]:
    """The reflectance and the roughness of every specular lobe, per texel where they are textured."""
    for node in tree.nodes:
        if not any(output.is_linked for output in node.outputs):
            continue
        if node.type == "GROUP" and node.node_tree:
            yield from _find_lobes(node.node_tree, (*groups, node))
        elif node.type in {"BSDF_GLOSSY", "BSDF_METALLIC", "BSDF_GLASS"}:
            strength = DIELECTRIC_REFLECTANCE if node.type == "BSDF_GLASS" else 1.0
            yield strength, _evaluate_input(node.inputs["Roughness"], groups, min)
        elif node.type == "BSDF_PRINCIPLED":
            metallic, coat = (
                _evaluate_input(node.inputs[name], groups, max) for name in ("Metallic", "Coat Weight")
            )
            roughness, coat_roughness = (
                _evaluate_input(node.inputs[name], groups, min) for name in ("Roughness", "Coat Roughness")
            )
            specular = 2 * _evaluate_input(node.inputs["Specular IOR Level"], groups, max)  # 0.5 is neutral
            yield metallic + (1 - metallic) * specular * DIELECTRIC_REFLECTANCE, roughness
            yield coat * DIELECTRIC_REFLECTANCE, coat_roughness


def _evaluate_input(
    socket: bpy.types.NodeSocket, groups: GroupStack, extreme: Extreme, channel: int | None = None
) -> Array | float:
    """A constant, or samples of an image. Any other input gives the `extreme` of its range.

    `channel` selects one channel of a color. By default, the channels are averaged.
    """
    if not socket.is_linked:
        return float(_select_channel(np.array(socket.default_value), channel))
    output = socket.links[0].from_socket
    node = output.node
    match node.type:
        case "REROUTE":
            return _evaluate_input(node.inputs[0], groups, extreme, channel)
        case "GROUP_INPUT" if groups:
            return _evaluate_input(groups[-1].inputs[output.identifier], groups[:-1], extreme, channel)
        case "SEPARATE_COLOR":
            return _evaluate_input(node.inputs[0], groups, extreme, list(node.outputs).index(output))
        case "MATH" if node.operation == "MULTIPLY":
            first, second = (_evaluate_input(element, groups, extreme) for element in node.inputs[:2])
            return first * second
        case "VALUE":
            return float(output.default_value)
        case "VALTORGB":
            return extreme(float(np.mean(element.color[:3])) for element in node.color_ramp.elements)
        case "MAP_RANGE":
            return extreme(node.inputs[name].default_value for name in ("To Min", "To Max"))
        case "TEX_IMAGE" if node.image and all(node.image.size):
            return _select_channel(_sample_image(node.image), 3 if output.name == "Alpha" else channel)
    return extreme(0.0, 1.0)


def _select_channel(values: Array, channel: int | None) -> Array:
    if values.ndim == 0:
        return values
    return values[..., :3].mean(axis=-1) if channel is None else values[..., channel]


def _sample_image(image: bpy.types.Image) -> Array:
    """(TEXTURE_SIDE, TEXTURE_SIDE, 4) texels on a regular grid."""
    width, height = image.size
    pixels = np.empty((height, width, image.channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    steps = (np.arange(TEXTURE_SIDE) + 0.5) / TEXTURE_SIDE
    texels = pixels[np.ix_((steps * height).astype(int), (steps * width).astype(int))]
    return texels[..., np.arange(4) % image.channels]
