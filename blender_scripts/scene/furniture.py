"""Imports asset files at the positions that a blueprint reserves for them."""

import logging
from dataclasses import replace

import bpy
import numpy as np

from assets_manifest.asset import Asset
from assets_manifest.builtin.blueprint import PlacedModel
from assets_manifest.builtin.kit.mesh import create_rotation_matrix
from blender_scripts.importing.importer import import_object
from blender_scripts.scene.furniture_collisions import remove_intersecting_models
from blender_scripts.scene.meshes import set_object_pose
from blender_scripts.scene.surfaces import read_surfaces
from engine.errors import AssetError
from engine.geometry.rays import RayCaster

LEVEL_TOLERANCE_METERS = 0.004  # maximum height variation of the surface under one object
# Points that need support, as fractions of the object's width and depth.
SUPPORT_POINTS = np.array([(x, y, 0.0) for x in (-0.4, 0, 0.4) for y in (-0.4, 0, 0.4)])

log = logging.getLogger(__name__)


def add_imported_furniture(
    placed_models: tuple[PlacedModel, ...],
) -> dict[PlacedModel, bpy.types.Object | None]:
    """Adds file-based models to an empty scene, and returns the root of every model that is kept.

    The root is None for a model still to be built: a built-in one, or one whose file fails to import.
    """
    imported: dict[Asset, bpy.types.Object | None] = {}
    roots = {placed: _add_imported_model(placed, imported) for placed in placed_models if placed.base is None}
    rays = RayCaster(read_surfaces()) if any(roots.values()) else None
    for placed in placed_models:
        if placed.base:
            settled = _lower_onto_base(placed, placed.base, rays) if rays and roots[placed.base] else placed
            if settled:
                roots[settled] = _add_imported_model(settled, imported)
    return remove_intersecting_models(roots) if rays else roots


def _add_imported_model(
    placed: PlacedModel, imported: dict[Asset, bpy.types.Object | None]
) -> bpy.types.Object | None:
    asset = placed.model.asset
    if asset is None:
        return None
    if asset in imported:
        root = imported[asset] and _copy_hierarchy(imported[asset])
    else:
        root = imported[asset] = _try_import_asset(asset)
    return root and set_object_pose(root, placed.position, placed.yaw_degrees)


def _try_import_asset(asset: Asset) -> bpy.types.Object | None:
    try:
        return import_object(asset)
    except AssetError as error:
        log.warning("%s: %s. A built-in model of its size takes its place.", asset.path, error.detail)
        return None


def _copy_hierarchy(original: bpy.types.Object) -> bpy.types.Object:
    """Shares the original's meshes."""
    copy = original.copy()
    bpy.context.scene.collection.objects.link(copy)
    for child in original.children:
        child_copy = _copy_hierarchy(child)
        child_copy.parent = copy
        child_copy.matrix_parent_inverse = child.matrix_parent_inverse
    return copy


def _lower_onto_base(placed: PlacedModel, base: PlacedModel, rays: RayCaster) -> PlacedModel | None:
    """Lowers the model onto `base`, of which the blueprint knows only the box. None if it is not level."""
    x, y, _ = placed.position
    above = base.position[2] + base.model.size[2] + LEVEL_TOLERANCE_METERS
    support_points = (SUPPORT_POINTS * placed.model.size) @ create_rotation_matrix(placed.yaw_degrees).T + (
        x,
        y,
        above,
    )
    distances = rays.cast_rays(support_points, np.array([0.0, 0.0, -1.0])).distance
    if distances.max() > base.model.size[2] / 2 or np.ptp(distances) > LEVEL_TOLERANCE_METERS:
        return None
    return replace(placed, position=(x, y, float(above - distances.min())))
