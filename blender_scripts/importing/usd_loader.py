"""Imports a USD file, with the paths in its layers resolved by the sidecar rule."""

from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy

from assets_manifest.formats import usd
from assets_manifest.formats.header import is_file
from blender_scripts.importing.relinking import get_tile_pattern
from blender_scripts.importing.vertex_colors import connect_vertex_colors
from engine.errors import AssetError


def load_usd(path: Path) -> set[str]:
    with TemporaryDirectory(prefix="datagen-usd-") as directory:
        # USD caches each open layer per process, so the importer reads the edits while these are referenced.
        edited_layers = [
            _replace_asset_paths(layer, replacements)
            for layer, replacements in _list_replacements(path, Path(directory)).items()
        ]
        try:
            status = bpy.ops.wm.usd_import(filepath=str(path))
            _check_splats(path)
        finally:
            edited_layers.clear()
    _mark_missing_textures()
    connect_vertex_colors(over_plain_materials=False)  # `displayColor` is only a preview of a bound material
    return status


def _list_replacements(path: Path, stub_directory: Path) -> dict[Path, dict[str, str]]:
    """Returns the path replacements by layer. A missing texture gets a stub, or the importer drops it."""
    replacements: dict[Path, dict[str, str]] = defaultdict(dict)
    for layer, reference in usd.iter_references(path):
        target = get_tile_pattern(reference)
        if reference.is_texture and not is_file(reference.path):
            target = stub_directory / target.relative_to(target.anchor)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.touch()
        if target != layer.parent / reference.raw_path:
            replacements[layer][reference.raw_path] = str(target)
    return replacements


def _check_splats(path: Path) -> None:
    """The importer can skip Gaussian splats without an error, which leaves the model incomplete."""
    from pxr import Usd  # bundled with bpy, and slow to import

    stage = Usd.Stage.Open(str(path))
    for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
        if prim.GetTypeName().startswith("ParticleField"):
            raise AssetError(
                "unsupported_geometry",
                f"{prim.GetName()} consists of Gaussian splats, which have no surface; remove them",
            )


def _mark_missing_textures() -> None:
    """A texture that is missing inside a USDZ leaves a node without an image, which renders pink."""
    materials = {
        slot.material for scene_object in bpy.context.scene.objects for slot in scene_object.material_slots
    }
    for material in filter(None, materials):
        for node in material.node_tree.nodes:
            if node.type == "TEX_IMAGE" and not node.image:
                node.image = bpy.data.images.new(f"of the material {material.name}", 1, 1)
                node.image.source = "FILE"


def _replace_asset_paths(path: Path, replacements: dict[str, str]) -> object:
    """Returns the layer, which is changed only in memory."""
    from pxr import Sdf, UsdUtils  # bundled with bpy, and slow to import

    layer = Sdf.Layer.FindOrOpen(str(path))
    UsdUtils.ModifyAssetPaths(layer, lambda raw_path: replacements.get(raw_path, raw_path))
    return layer
