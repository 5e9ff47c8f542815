"""Imports a glTF file, after removing invisible content from its document."""

from pathlib import Path

import bpy

from assets_manifest.formats.gltf import list_references, read_document
from assets_manifest.formats.gltf_credit import XMP_EXTENSIONS
from assets_manifest.formats.gltf_document import (
    VISIBILITY_EXTENSION,
    Json,
    get_image_index,
    list_root_nodes,
    list_visible_nodes,
)
from blender_scripts.importing.gltf_decoders import install_missing_decoders
from blender_scripts.session import override_settings

LIGHTS_EXTENSION = "KHR_lights_punctual"
LIGHT_POINTER = f"/extensions/{LIGHTS_EXTENSION}/lights/"


def load_gltf(path: Path) -> set[str]:
    from io_scene_gltf2.io.imp.gltf2_io_gltf import glTFImporter

    install_missing_decoders()
    document, _ = read_document(path)
    for item, reference in list_references(path, document):
        item["uri"] = str(reference.path).replace("%", "%25")
    _select_images(document)
    _remove_invisible_content(document)
    required = document.get("extensionsRequired", [])
    required[:] = [name for name in required if name not in (VISIBILITY_EXTENSION, *XMP_EXTENSIONS)]
    with override_settings(glTFImporter, load_json=lambda content: document):
        # Bone shapes are meshes that never render, but would count towards the bounds.
        return bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)


def _select_images(document: Json) -> None:
    """Leaves one image for each texture, or the importer would call the KTX2 bridge that bpy lacks."""
    for texture in document.get("textures", []):
        texture["source"] = get_image_index(texture)
        texture.pop("extensions", None)


def _remove_invisible_content(document: Json) -> None:
    """The importer shows hidden nodes and those outside the scene. They remain as empties, for skins."""
    roots, visible = list_root_nodes(document), set(list_visible_nodes(document))
    scenes = document.get("scenes") or []
    document["scenes"] = [next((scene for scene in scenes if scene.get("nodes") == roots), {"nodes": roots})]
    document["scene"] = 0
    lights = set()
    for index, node in enumerate(document.get("nodes", [])):
        if index not in visible:
            for key in ("mesh", "skin", "weights", "extensions"):
                node.pop(key, None)
        elif light := node.get("extensions", {}).get(LIGHTS_EXTENSION):
            lights.add(str(light["light"]))
    for animation in document.get("animations", []):
        animation["channels"] = [
            channel for channel in animation["channels"] if _get_light_index(channel) in {None, *lights}
        ]


def _get_light_index(channel: Json) -> str | None:
    """Returns the index of the light that an animation channel drives."""
    pointer = channel["target"].get("extensions", {}).get("KHR_animation_pointer", {}).get("pointer", "")
    return pointer.removeprefix(LIGHT_POINTER).split("/")[0] if pointer.startswith(LIGHT_POINTER) else None
