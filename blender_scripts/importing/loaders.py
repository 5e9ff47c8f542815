"""Runs the importer of each format, and converts its failures to AssetError."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy

from assets_manifest.formats.header import USD_SUFFIXES
from blender_scripts.importing.gltf_loader import load_gltf
from blender_scripts.importing.ktx2 import decode_ktx2_images
from blender_scripts.importing.missing_maps import disconnect_missing_maps
from blender_scripts.importing.obj_loader import load_obj
from blender_scripts.importing.ply_loader import load_ply
from blender_scripts.importing.relinking import relink_images, relink_libraries
from blender_scripts.importing.usd_loader import load_usd
from blender_scripts.importing.vertex_colors import connect_vertex_colors
from engine.errors import AssetError

BLEND_SUFFIX = ".blend"
UNKNOWN_EXTENSION = re.compile(r"Extension (\w+) is not available")


def _load_fbx(path: Path) -> set[str]:
    status = bpy.ops.wm.fbx_import(filepath=str(path))
    connect_vertex_colors(over_plain_materials=True)
    return status


IMPORTERS: dict[str, Callable[[Path], set[str]]] = {
    ".glb": load_gltf,
    ".gltf": load_gltf,
    ".obj": load_obj,
    ".fbx": _load_fbx,
    ".ply": load_ply,
    **dict.fromkeys(USD_SUFFIXES, load_usd),
}


def open_file(path: Path) -> None:
    """Loads the file into an empty Blender session."""
    if path.suffix.lower() != BLEND_SUFFIX:
        add_file(path)
        return
    with _wrap_import(path, set()):
        bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=False)


def add_file(path: Path) -> float:
    """Imports the file into the window's scene, and returns its meters per unit."""
    with _wrap_import(path, {data.session_uid for data in _list_data_blocks()}):
        if path.suffix.lower() == BLEND_SUFFIX:
            return _append_scene(path)
        if "FINISHED" not in IMPORTERS[path.suffix.lower()](path):
            raise RuntimeError("the importer gave up")
    return 1.0


def _append_scene(path: Path) -> float:
    """Appending does not report the file's active scene, so the scene with the most objects is used."""
    bpy.context.preferences.filepaths.use_scripts_auto_execute = False
    with bpy.data.libraries.load(str(path), link=False) as (stored, appended):
        appended.scenes = stored.scenes
        if not stored.scenes:  # as in an asset library
            appended.objects = stored.objects
    for scene_object in appended.objects:
        bpy.context.scene.collection.objects.link(scene_object)
    scene = max(appended.scenes, key=lambda candidate: len(candidate.objects), default=bpy.context.scene)
    bpy.context.window.scene = scene
    return scene.unit_settings.scale_length if scene.unit_settings.system != "NONE" else 1.0


def _list_data_blocks() -> list[bpy.types.ID]:
    return [*bpy.data.libraries, *bpy.data.images, *bpy.data.materials, *bpy.data.node_groups]


@contextmanager
def _wrap_import(path: Path, known_ids: set[int]) -> Iterator[None]:
    """Relinks and decodes the textures that the block imports: all data that is not in `known_ids`."""

    def list_imported(collection: bpy.types.bpy_prop_collection) -> list[bpy.types.ID]:
        return [data for data in collection if data.session_uid not in known_ids]

    try:
        yield
        relink_libraries(path, list_imported(bpy.data.libraries))
        relink_images(path, list_imported(bpy.data.images))
        trees = [material.node_tree for material in list_imported(bpy.data.materials) if material.node_tree]
        disconnect_missing_maps(path, [*trees, *list_imported(bpy.data.node_groups)])
        decode_ktx2_images(list_imported(bpy.data.images))
    except (RuntimeError, OSError, ValueError, LookupError) as error:
        if extension := UNKNOWN_EXTENSION.search(str(error)):
            raise AssetError(
                "unsupported_extension",
                f"it requires the glTF extension {extension[1]}, which Blender lacks; export it without that",
            ) from error
        # An importer written in Python reports its whole traceback.
        lines = [
            line for line in str(error).splitlines() if line.strip() and not line.startswith("Location:")
        ]
        cause = lines[-1].removeprefix("Error: ").strip(". ") if lines else "no reason given"
        raise AssetError("import_failed", f"Blender cannot import it ({cause}); export it again") from error
