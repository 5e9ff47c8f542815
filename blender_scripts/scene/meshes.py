"""Adds built-in meshes and models to the current scene."""

import math

import bpy
import numpy as np

from assets_manifest.builtin.kit.mesh import ORIGIN, Mesh, Point
from assets_manifest.builtin.model import Model
from blender_scripts.scene.materials import TINT_ATTRIBUTE, get_shader


def add_model(model: Model, position: Point = ORIGIN, yaw_degrees: float = 0.0) -> bpy.types.Object:
    """Adds a family's model as one object. `yaw_degrees` is anticlockwise from above."""
    return set_object_pose(add_object(model.name, create_mesh(model.name, model.mesh)), position, yaw_degrees)


def add_object(name: str, data: bpy.types.ID) -> bpy.types.Object:
    blender_object = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(blender_object)
    return blender_object


def set_object_pose(
    blender_object: bpy.types.Object, position: Point, yaw_degrees: float
) -> bpy.types.Object:
    blender_object.location = position
    blender_object.rotation_euler = (0, 0, math.radians(yaw_degrees))
    return blender_object


def create_mesh(name: str, mesh: Mesh) -> bpy.types.Mesh:
    data = bpy.data.meshes.new(name)
    corners = mesh.triangles.astype(np.int32).ravel()
    data.vertices.add(len(mesh.vertices))
    data.loops.add(len(corners))
    data.polygons.add(len(mesh.triangles))
    data.attributes["position"].data.foreach_set("vector", mesh.vertices.astype(np.float32).ravel())
    data.attributes[".corner_vert"].data.foreach_set("value", corners)
    data.polygons.foreach_set("loop_start", np.arange(0, len(corners), 3, dtype=np.int32))

    material_indices = {material: index for index, material in enumerate(dict.fromkeys(mesh.materials))}
    vertex_materials = np.repeat(
        [material_indices[material] for material in mesh.materials], mesh.material_vertex_counts
    )
    shaders = [get_shader(material) for material in material_indices]
    slots = list(dict.fromkeys(shaders))
    for shader in slots:
        data.materials.append(shader)
    slot = np.array([slots.index(shader) for shader in shaders], np.int32)
    tint = np.array([(*material.color, 1) for material in material_indices], np.float32)
    tile = np.array([[material.tile_size] for material in material_indices])
    uvs = (mesh.uvs / tile[vertex_materials]).astype(np.float32)
    for attribute, kind, domain, field, values in (
        ("material_index", "INT", "FACE", "value", slot[vertex_materials[corners[::3]]]),
        (TINT_ATTRIBUTE, "FLOAT_COLOR", "POINT", "color", tint[vertex_materials]),
        ("custom_normal", "FLOAT_VECTOR", "POINT", "vector", mesh.normals.astype(np.float32)),
    ):
        data.attributes.new(attribute, kind, domain).data.foreach_set(field, values.ravel())
    data.uv_layers.new(do_init=False).uv.foreach_set("vector", uvs[corners].ravel())
    data.update(calc_edges=True)
    return data
