"""Imports one asset to measure it and to render its preview."""

import io
from dataclasses import replace

import bpy
import numpy as np
from PIL import Image

from assets_manifest.asset import Asset
from assets_manifest.contact_sheet import PREVIEW_PIXELS
from assets_manifest.scan_cache import ScanResult
from blender_scripts import session
from blender_scripts.importing.importer import import_object, remove_object
from blender_scripts.rendering.renderer import Renderer
from blender_scripts.rendering.tone_mapping import apply_tone_mapping
from blender_scripts.scene.surfaces import read_surfaces
from engine.arrays import Array
from engine.geometry.camera import Camera

# Mostly from the front, so that a person can tell from the preview which way the model faces.
DIRECTION_TO_CAMERA = np.array([0.4, -0.86, 0.32])
FIELD_OF_VIEW_DEGREES = 30
SKY_BRIGHTNESS, SUN_STRENGTH, SUN_ANGLES = 0.3, 3.0, (0.9, 0.0, -0.6)


def inspect_asset(asset: Asset, with_preview: bool) -> ScanResult:
    """Needs an empty scene, and leaves one. Raises AssetError for a bad file."""
    root = import_object(asset, keeps_file_size=True)
    try:
        surfaces = read_surfaces(root)
        measured = surfaces.compute_bounds().size
        finding = ScanResult((), tuple(float(f"{side:.4g}") for side in measured), len(surfaces.triangles))
        if not with_preview:
            return finding
        size = np.array(asset.size or measured)
        diagonal = np.linalg.norm(size)
        root.scale = np.divide(size, measured, out=np.ones(3), where=measured > 0) / diagonal
        return replace(finding, preview=_render_preview(center=np.array([0, 0, size[2] / 2 / diagonal])))
    finally:
        if with_preview:
            session.clear_scene()
        else:
            remove_object(root)


def _render_preview(center: Array) -> bytes:
    """A JPEG of what lies within half a meter of `center`."""
    _add_light()
    distance = 0.5 / np.sin(np.radians(FIELD_OF_VIEW_DEGREES / 2))
    camera = Camera.create_look_at(
        center + distance * DIRECTION_TO_CAMERA, center, FIELD_OF_VIEW_DEGREES, (PREVIEW_PIXELS,) * 2
    )
    jpeg = io.BytesIO()
    Image.fromarray(apply_tone_mapping(Renderer("standard").render(camera).color, 0)).save(
        jpeg, "JPEG", quality=88
    )
    return jpeg.getvalue()


def _add_light() -> None:
    scene = bpy.context.scene
    scene.world = bpy.data.worlds.new("preview")
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (*[SKY_BRIGHTNESS] * 3, 1)
    sun = bpy.data.objects.new("sun", bpy.data.lights.new("sun", "SUN"))
    sun.data.energy, sun.rotation_euler = SUN_STRENGTH, SUN_ANGLES
    scene.collection.objects.link(sun)
