"""Reads what a SceneMap lacks from Blender: reflectances, lights and shared meshes."""

import bpy
import numpy as np

from blender_scripts.scene.reflectance import Reflectance, estimate_reflectance
from blender_scripts.scene.surfaces import read_instancer_names
from engine.core.render_backend import StateInspection
from engine.geometry.scene_map import STRUCTURE, SceneMap


def inspect_scene(scene: SceneMap) -> StateInspection:
    parts, instancer_names = scene.surfaces.parts, read_instancer_names()
    # The parts of an added object that is removed have no triangles, and may be unknown to Blender.
    _, instancer_indices = np.unique(
        [instancer_names.get(part.object_path, "") for part in parts], return_inverse=True
    )
    span = len(scene.objects) + 1
    part_indices, object_indices = np.divmod(
        np.flatnonzero(
            np.bincount(scene.surfaces.part.astype(np.int64) * span + scene.triangle_object_indices + 1)
        ),
        span,
    )
    object_indices -= 1
    instancer_object_pairs = np.unique(np.c_[instancer_indices[part_indices], object_indices], axis=0)
    is_shared = np.bincount(instancer_object_pairs[:, 0])[instancer_object_pairs[:, 0]] > 1
    inseparable = set(instancer_object_pairs[is_shared, 1].tolist()) - {STRUCTURE}

    # A name counts too, since an unusual shader may make a mirror.
    is_mirror = np.array(["mirror" in f"{part.material} {part.object_path[-1]}".lower() for part in parts])
    mirrors = [index for index, scene_object in enumerate(scene.objects) if scene_object.category == "mirror"]
    is_mirror[part_indices[np.isin(object_indices, mirrors)]] = True
    materials = {item.name: item for item in bpy.data.materials}
    reflectances = [
        estimate_reflectance(materials[part.material]) if part.material in materials else Reflectance()
        for part in parts
    ]
    sharp_reflectance, glossy_reflectance = np.maximum(np.transpose(reflectances), is_mirror)

    light_positions = [
        tuple(item.matrix_world.translation)
        for item in bpy.context.evaluated_depsgraph_get().object_instances
        if item.object.type == "LIGHT" and item.object.data.type != "SUN"
    ]
    return StateInspection(
        scene, sharp_reflectance, glossy_reflectance, np.reshape(light_positions, (-1, 3)), inseparable
    )
