"""Imports an OBJ file with a normalized copy of its materials."""

import logging
import os
from codecs import BOM_UTF8
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy

from assets_manifest.formats import obj
from blender_scripts.bundled import OpenImageIO
from blender_scripts.importing.vertex_colors import connect_vertex_colors

DEFAULT_IOR = 1.45

log = logging.getLogger(__name__)


def load_obj(path: Path) -> set[str]:
    header = obj.read_header(path)
    if names := header.undefined_materials:
        log.warning("%s: these materials are not defined, and render grey: %s.", path, ", ".join(names[:5]))
    with TemporaryDirectory(prefix="datagen-obj-") as directory:
        # Blender reads the library that has the model's name, and this directory contains no other.
        staged = Path(directory, path.name)
        _stage_model(path, staged, header)
        staged.with_suffix(".mtl").write_bytes(os.fsencode("\n".join([*header.library_lines, ""])))
        status = bpy.ops.wm.obj_import(filepath=str(staged))
    for material in {
        slot.material for scene_object in bpy.context.scene.objects for slot in scene_object.material_slots
    }:
        if material and material.node_tree:
            _repair_obj_material(material.node_tree)
    connect_vertex_colors(over_plain_materials=True)
    return status


def _stage_model(path: Path, staged: Path, header: obj.ObjHeader) -> None:
    """Blender skips a line that starts with a byte order mark or with a keyword in upper case."""
    with path.open("rb") as source:
        has_bom = source.read(len(BOM_UTF8)) == BOM_UTF8
        if not (has_bom or header.has_implicit_material or header.has_miscased_keyword):
            staged.symlink_to(path.absolute())
            return
        source.seek(len(BOM_UTF8) if has_bom else 0)
        with staged.open("wb") as target:
            if header.has_implicit_material:
                target.write(f"usemtl {obj.IMPLICIT_MATERIAL}\n".encode())
            target.writelines(
                b"usemtl" + line[6:] if line[:6].lower() == b"usemtl" else line for line in source
            )


def _repair_obj_material(tree: bpy.types.NodeTree) -> None:
    """Repairs Blender's MTL import, which leaves cutouts opaque and specular highlights too weak."""
    shader = next(node for node in tree.nodes if node.type == "BSDF_PRINCIPLED")
    if shader.inputs["IOR"].default_value <= 1:  # exporters write this for an unspecified IOR
        shader.inputs["IOR"].default_value = DEFAULT_IOR
    alpha, color = shader.inputs["Alpha"], shader.inputs["Base Color"]
    emission = shader.inputs["Emission Color"]
    if color.is_linked and not emission.is_linked and len(set(emission.default_value[:3])) == 1:
        # The color texture also multiplies a neutral `Ke`; Blender would emit plain white.
        shader.inputs["Emission Strength"].default_value *= emission.default_value[0]
        if shader.inputs["Emission Strength"].default_value:
            tree.links.new(color.links[0].from_socket, emission)
    for link in [*alpha.links, *color.links][:1]:
        texture = link.from_node
        if texture.type != "TEX_IMAGE" or not texture.image:
            continue
        if _has_transparency(texture.image):
            tree.links.new(texture.outputs["Alpha"], alpha)
        elif alpha.is_linked and not any(
            color_link.from_node.image == texture.image for color_link in color.links
        ):
            tree.links.new(texture.outputs["Color"], alpha)  # a grayscale mask


def _has_transparency(image: bpy.types.Image) -> bool:
    texture = OpenImageIO.ImageBuf(bpy.path.abspath(image.filepath))
    channel = texture.spec().alpha_channel
    return channel >= 0 and OpenImageIO.ImageBufAlgo.computePixelStats(texture).min[channel] < 1
