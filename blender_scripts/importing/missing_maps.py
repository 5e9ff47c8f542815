"""Disconnects missing texture maps that affect neither a material's color nor its silhouette."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

import bpy

from assets_manifest.formats.header import is_file, list_udim_tiles
from blender_scripts.importing.relinking import get_file_path, is_external

OPTIONAL_INPUT = re.compile(
    r"normal|bump|height|displace|tangent|rough|gloss|metal|specular|anisotrop|occlusion|coat|sheen|ior"
    r"|thickness|iridescence|thin film",
    re.IGNORECASE,
)
OUTPUT_NODES = {"OUTPUT_MATERIAL", "GROUP_OUTPUT"}

log = logging.getLogger(__name__)


def disconnect_missing_maps(model: Path, trees: Iterable[bpy.types.NodeTree]) -> None:
    """A missing map that reaches any other input stays connected, and `check_scene` rejects the model."""
    for tree in trees:
        for node in tree.nodes:
            image = node.image if node.type == "TEX_IMAGE" else None
            if (
                not image
                or not is_external(image)
                or any(map(is_file, list_udim_tiles(get_file_path(image))))
            ):
                continue
            if links := _find_optional_links(node):
                log.warning("%s: the map %s is missing, and is left out.", model, get_file_path(image).name)
            for link in links:
                _keep_factor(link)
                tree.links.remove(link)


def _find_optional_links(texture: bpy.types.Node) -> list[bpy.types.NodeLink]:
    """Returns the links from `texture` to optional inputs, or [] if it also has another path to an output."""
    connected_nodes, optional_links = [texture], []
    for node in connected_nodes:
        for link in (link for output in node.outputs for link in output.links):
            if OPTIONAL_INPUT.search(link.to_socket.name):
                optional_links.append(link)
            elif link.to_node.type in OUTPUT_NODES:
                return []
            elif link.to_node not in connected_nodes:
                connected_nodes.append(link.to_node)
    return optional_links


def _keep_factor(link: bpy.types.NodeLink) -> None:
    """An input that was a map times a factor, such as glTF's `roughnessFactor`, becomes that factor."""
    source = link.from_node
    if source.type == "MATH" and source.operation == "MULTIPLY" and link.to_socket.type == "VALUE":
        for socket in source.inputs[:2]:
            if not socket.is_linked:
                link.to_socket.default_value = socket.default_value
