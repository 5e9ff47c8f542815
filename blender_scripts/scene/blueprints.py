"""Builds a planned world in Blender."""

from dataclasses import replace

import bpy
import numpy as np

from assets_manifest.asset import Asset
from assets_manifest.builtin.blueprint import Blueprint, PlacedModel
from assets_manifest.builtin.model import Model
from blender_scripts import session
from blender_scripts.scene.furniture import add_imported_furniture
from blender_scripts.scene.meshes import add_object, create_mesh, set_object_pose
from blender_scripts.scene.sky import add_light, set_sky
from blender_scripts.scene.surfaces import read_surfaces
from engine.credits import BUILTIN_CREDIT
from engine.geometry.box import Box
from engine.geometry.placement import Placement
from engine.geometry.scene_map import STRUCTURE, SceneMap, SceneObject


def build_blueprint(blueprint: Blueprint) -> SceneMap:
    """Replaces the scene. Each PlacedModel becomes a SceneObject, unless it intersects or lacks support."""
    session.clear_scene()
    imported_roots = add_imported_furniture(blueprint.placed_models)
    assets = [placed.model.asset if root else None for placed, root in imported_roots.items()]
    meshes: dict[Model, bpy.types.Mesh] = {}
    roots = [root or _add_builtin_model(placed, meshes) for placed, root in imported_roots.items()]
    add_object("structure", create_mesh("structure", blueprint.structure))
    set_sky(blueprint.sky)
    light_names = {light: add_light(light).name for light in blueprint.lights}

    surfaces = read_surfaces()
    index_by_name = {root.name: index for index, root in enumerate(roots)}
    object_indices = np.array([index_by_name.get(part.object_path[0], STRUCTURE) for part in surfaces.parts])[
        surfaces.part
    ]
    indices: dict[PlacedModel | None, int] = {placed: index for index, placed in enumerate(imported_roots)}
    objects = tuple(
        replace(
            _create_scene_object(
                placed,
                asset,
                surfaces.compute_bounds(object_indices == index) if asset else placed.mesh.bounds,
            ),
            placement=Placement(np.array(placed.position, float), placed.yaw_degrees, 1.0),
            support=indices.get(placed.base),
            lights=(light_names[placed.light],) if placed.light else (),
        )
        for index, (placed, asset) in enumerate(zip(imported_roots, assets, strict=True))
    )
    credits = tuple(sorted({BUILTIN_CREDIT, *(asset.credit for asset in assets if asset)}))
    return SceneMap(
        surfaces,
        object_indices,
        objects,
        blueprint.camera_region,
        blueprint.indoors,
        blueprint.scene_type,
        credits,
    )


def _add_builtin_model(placed: PlacedModel, meshes: dict[Model, bpy.types.Mesh]) -> bpy.types.Object:
    model = placed.model
    if model not in meshes:
        meshes[model] = create_mesh(model.name, model.mesh)
    return set_object_pose(add_object(model.name, meshes[model]), placed.position, placed.yaw_degrees)


def _create_scene_object(placed: PlacedModel, asset: Asset | None, bounds: Box) -> SceneObject:
    salience = placed.model.salience * placed.prominence
    if asset:
        return SceneObject(asset.name or asset.category, asset.category, bounds, salience)
    return SceneObject(
        placed.model.name, placed.model.category or None, bounds, salience, joints=placed.model.joints
    )
