"""Queries on a glTF document: its scene, its visible nodes and the images that they use."""

from collections.abc import Iterator
from typing import Any

type Json = dict[str, Any]

MESHOPT_EXTENSIONS = ("EXT_meshopt_compression", "KHR_meshopt_compression")
VISIBILITY_EXTENSION = "KHR_node_visibility"
# Without one of these textures, a model has the wrong color or silhouette.
REQUIRED_TEXTURES = ("baseColorTexture", "diffuseTexture", "emissiveTexture", "transmissionTexture")


def list_root_nodes(document: Json) -> list[int]:
    """Uses the default scene, else the first scene that has nodes, else all nodes without a parent."""
    scenes, nodes = document.get("scenes") or [], document.get("nodes", [])
    preferred = [scenes[document["scene"]]] if scenes and "scene" in document else []
    if scene := next((scene for scene in (*preferred, *scenes) if scene.get("nodes")), None):
        return list(scene["nodes"])
    children = {child for node in nodes for child in node.get("children", [])}
    return [index for index in range(len(nodes)) if index not in children]


def list_visible_nodes(document: Json) -> list[int]:
    """A hidden node hides its descendants too."""
    pending, visible = list_root_nodes(document), dict[int, None]()
    while pending:
        index = pending.pop()
        node = document["nodes"][index]
        is_visible = node.get("extensions", {}).get(VISIBILITY_EXTENSION, {}).get("visible", True)
        if is_visible and index not in visible:
            visible[index] = None
            pending += node.get("children", [])
    return list(visible)


def get_image_index(texture: Json) -> int | None:
    """Returns the texture's `source`, or the source from an extension if it has none."""
    choices = (texture, *texture.get("extensions", {}).values())
    return next((choice["source"] for choice in choices if "source" in choice), None)


def find_used_images(document: Json) -> dict[int, bool]:
    """Maps the index of each image that a visible mesh uses to whether the image is required."""
    meshes = {document["nodes"][index].get("mesh") for index in list_visible_nodes(document)} - {None}
    materials = {
        primitive.get("material") for mesh in meshes for primitive in document["meshes"][mesh]["primitives"]
    }
    used_images: dict[int, bool] = {}
    for material in sorted(materials - {None}):
        for slot, texture in _iter_textures(document["materials"][material]):
            if (image := get_image_index(document["textures"][texture])) is not None:
                used_images[image] = used_images.get(image, False) or slot in REQUIRED_TEXTURES
    return used_images


def _iter_textures(properties: Json) -> Iterator[tuple[str, int]]:
    for key, value in properties.items():
        if isinstance(value, dict) and key != "extras":
            if key.endswith("Texture") and value.get("index", -1) >= 0:
                yield key, value["index"]
            yield from _iter_textures(value)
