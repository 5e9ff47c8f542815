"""Changes the base color of one instance, and keeps its textures."""

from collections.abc import Iterable

import bpy
import numpy as np

from engine.core.scene_state import Color
from engine.errors import AssetError
from engine.imaging.exposure import LUMINANCE_WEIGHTS

TINT_RANGE = (0.15, 2.0)  # the tint's strength where the object was black, and where it was white


class MaterialTint:
    """Links tinted copies of their materials to the objects, since other objects may share the meshes."""

    def __init__(self, objects: Iterable[bpy.types.Object], color: Color) -> None:
        meshes = [blender_object for blender_object in objects if hasattr(blender_object.data, "materials")]
        if not meshes:
            raise AssetError("not_editable", "a collection instance has no materials of its own to recolour")
        self._original_slots = []
        self._copies: dict[bpy.types.Material | None, bpy.types.Material] = {}
        for mesh in meshes:
            if not mesh.material_slots:
                mesh.data.materials.append(None)
            has_materials = any(slot.material for slot in mesh.material_slots)
            for index, slot in enumerate(mesh.material_slots):
                material = slot.material
                if material or not has_materials:
                    self._original_slots.append((mesh, index, slot.link, material))
                    slot.link, slot.material = "OBJECT", self._get_tinted_copy(material, color)

    def restore_materials(self) -> None:
        for mesh, index, link, material in self._original_slots:
            slot = mesh.material_slots[index]
            slot.material, slot.link = material, link
        bpy.data.batch_remove(list(self._copies.values()))

    def _get_tinted_copy(self, material: bpy.types.Material | None, color: Color) -> bpy.types.Material:
        if material not in self._copies:
            copy = self._copies[material] = material.copy() if material else bpy.data.materials.new("tinted")
            for node in list(copy.node_tree.nodes) if copy.node_tree else ():
                if node.type in {"BSDF_PRINCIPLED", "BSDF_DIFFUSE", "EMISSION"}:
                    _tint_socket(copy.node_tree, node.inputs[0], color)
        return self._copies[material]


def _tint_socket(tree: bpy.types.NodeTree, socket: bpy.types.NodeSocket, color: Color) -> None:
    """The object's own lightness scales the tint, so that its texture still shows."""
    blend = tree.nodes.new("ShaderNodeMixRGB")
    lightness, *shades = blend.inputs
    lightness.default_value = LUMINANCE_WEIGHTS @ socket.default_value[:3]
    for shade, strength in zip(shades, TINT_RANGE, strict=True):
        shade.default_value = (*np.minimum(np.multiply(color, strength), 0.9), 1)
    if socket.is_linked:
        tree.links.new(socket.links[0].from_socket, lightness)
    tree.links.new(blend.outputs[0], socket)
