"""Reads the triangles that Cycles will render: after modifiers, skinning, morphs and instancing."""

import bpy
import numpy as np

from engine.arrays import Array
from engine.errors import AssetError
from engine.geometry.surfaces import Part, Surfaces

TRANSPARENT_SHADERS = {"BSDF_TRANSPARENT", "BSDF_GLASS", "BSDF_REFRACTION"}


def read_surfaces(root: bpy.types.Object | None = None) -> Surfaces:
    """Every triangle that a camera can see, in world space: of the scene, or of `root` and its children."""
    hierarchy = {root, *root.children_recursive} if root else None
    vertices, triangles, part_of_triangle = [], [], []
    parts: list[Part] = []
    vertex_count = 0
    for instance_index, instance in enumerate(bpy.context.evaluated_depsgraph_get().object_instances):
        if instance.object.type != "MESH" or not is_rendered(instance):
            continue
        if hierarchy and _get_instancer(instance).original not in hierarchy:
            continue
        local, faces, slots = _read_mesh(instance.object)
        if not len(faces):
            continue
        matrix = np.array(instance.matrix_world)
        vertices.append((local @ matrix[:3, :3].T + matrix[:3, 3]).astype(np.float32))
        triangles.append((faces[:, ::-1] if np.linalg.det(matrix) < 0 else faces) + vertex_count)
        vertex_count += len(local)
        used_slots, slot_of_triangle = np.unique(slots, return_inverse=True)
        part_of_triangle.append(slot_of_triangle.astype(np.int32) + len(parts))
        parts += [_create_part(instance, instance_index, int(slot)) for slot in used_slots]
    if not parts:
        raise create_no_geometry_error()
    return Surfaces(
        np.concatenate(vertices), np.concatenate(triangles), np.concatenate(part_of_triangle), tuple(parts)
    )


def read_instancer_names() -> dict[tuple[str, ...], str]:
    """For each `Part.object_path`, the object that puts it in the scene: its own, or its instancer."""
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    return {
        _get_instance_path(instance): _get_instancer(instance).name
        for instance in instances
        if instance.object.type == "MESH"
    }


def is_rendered(instance: bpy.types.DepsgraphObjectInstance) -> bool:
    """Legacy curves and text are listed twice: as themselves, and as an instance of their evaluated mesh."""
    instancer = _get_instancer(instance)
    return (
        instance.show_self
        and instance.object.visible_camera
        and instancer.visible_camera
        and not instancer.hide_render
    )


def create_no_geometry_error() -> AssetError:
    return AssetError(
        "no_geometry", "it holds no surface to render; check that its meshes are exported and visible"
    )


def _get_instancer(instance: bpy.types.DepsgraphObjectInstance) -> bpy.types.Object:
    return instance.parent if instance.is_instance else instance.object


def _read_mesh(blender_object: bpy.types.Object) -> tuple[Array, Array, Array]:
    mesh = blender_object.data
    vertices = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.vertices.foreach_get("co", vertices.ravel())
    faces = np.empty((len(mesh.loop_triangles), 3), np.int32)
    mesh.loop_triangles.foreach_get("vertices", faces.ravel())
    slots = np.zeros(len(faces), np.int32)
    if len(blender_object.material_slots) > 1:
        mesh.loop_triangles.foreach_get("material_index", slots)
    return vertices, faces, slots


def _create_part(instance: bpy.types.DepsgraphObjectInstance, instance_index: int, slot: int) -> Part:
    blender_object = instance.object
    slots = blender_object.material_slots
    material = slots[min(slot, len(slots) - 1)].material if slots else None
    see_through = bool(material and material.node_tree and _is_transmissive(material.node_tree))
    return Part(_get_instance_path(instance), instance_index, material.name if material else "", see_through)


def _get_instance_path(instance: bpy.types.DepsgraphObjectInstance) -> tuple[str, ...]:
    original = instance.object.original
    is_placed = instance.is_instance and instance.parent.original != original
    return (_get_object_path(instance.parent.original) if is_placed else ()) + _get_object_path(original)


def _get_object_path(blender_object: bpy.types.Object) -> tuple[str, ...]:
    return (*(_get_object_path(blender_object.parent) if blender_object.parent else ()), blender_object.name)


def _is_hidden_from_camera(link: bpy.types.NodeLink) -> bool:
    """Whether `link` feeds the branch of a Light Path mix that no camera ray takes, as in unlit materials."""
    mix = link.to_node
    if mix.type != "MIX_SHADER" or not mix.inputs[0].is_linked:
        return False
    branch = {"Is Camera Ray": 1, "Is Shadow Ray": 2}.get(mix.inputs[0].links[0].from_socket.name)
    return branch is not None and link.to_socket == mix.inputs[branch]


def _is_transmissive(tree: bpy.types.NodeTree) -> bool:
    for node in tree.nodes:
        if not any(output.is_linked for output in node.outputs):
            continue
        if node.type in TRANSPARENT_SHADERS and not all(map(_is_hidden_from_camera, node.outputs[0].links)):
            return True
        if node.type == "GROUP" and node.node_tree and _is_transmissive(node.node_tree):
            return True
        if node.type == "BSDF_PRINCIPLED":
            alpha, transmission = node.inputs["Alpha"], node.inputs["Transmission Weight"]
            if alpha.is_linked or alpha.default_value < 1:
                return True
            if transmission.is_linked or transmission.default_value > 0.5:
                return True
    return False
