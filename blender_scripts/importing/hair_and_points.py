"""Converts hair curves and point clouds to meshes, since masks and ray casts see only triangles."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np

from assets_manifest import limits
from blender_scripts.importing.hair_materials import INTERCEPT_ATTRIBUTE, RANDOM_ATTRIBUTE, adapt_hair_shaders
from blender_scripts.scene.shader_graph import Socket
from blender_scripts.scene.surfaces import is_rendered
from engine.errors import AssetError

STRAND_SIDE_COUNT = 3
SPHERE_SUBDIVISIONS = 2
TRIANGLES_PER_POINT = {"CURVES": 2 * STRAND_SIDE_COUNT, "POINTCLOUD": 20 * 4 ** (SPHERE_SUBDIVISIONS - 1)}
DEFAULT_RADIUS = 0.005  # of a curve that has no radius attribute
ROOT_UV_ATTRIBUTE = "surface_uv_coordinate"


def convert_hair_and_points(imported: Iterable[bpy.types.ID]) -> None:
    """Appends a modifier to each object that renders curves or points. Raises AssetError above a limit."""
    for emitter in sorted(
        (data_block for data_block in imported if isinstance(data_block, bpy.types.Object)), key=str
    ):
        for index, system in enumerate(emitter.particle_systems):
            if system.settings.type == "HAIR" and system.settings.render_type == "PATH":
                _convert_particle_hair(emitter, index)
    # Realizing copies every instance, so it is only for the curves and points that are nested in one.
    for realizes_instances in (False, True):
        for owner, materials in _find_owners().items():
            if owner.hide_render:
                # It is only instanced, and Blender does not instance the generated mesh of a hidden object.
                for collection in owner.users_collection:
                    collection.objects.unlink(owner)
                owner.hide_render = owner.hide_viewport = False
            tree = _build_conversion(materials, realizes_instances, _get_root_uv_name(owner))
            owner.modifiers.new("triangles", "NODES").node_group = tree
            for material in {
                slot_material for slots in materials.values() for slot_material in slots if slot_material
            }:
                adapt_hair_shaders(material.node_tree)
    for owner in _find_owners():
        raise _build_error(f"the hair or points of {owner.name} cannot be triangulated")


def _find_owners() -> dict[bpy.types.Object, dict[str, list[bpy.types.Material | None]]]:
    """Maps each object that renders curves or points to their material slots by geometry type."""
    owners: dict[bpy.types.Object, dict[str, list[bpy.types.Material | None]]] = {}
    triangle_counts: Counter[str] = Counter()
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        evaluated = instance.object
        if evaluated.type == "MESH" and is_rendered(instance):
            triangle_counts["MESH"] += len(evaluated.data.loops) - 2 * len(evaluated.data.polygons)
        elif evaluated.type in TRIANGLES_PER_POINT and is_rendered(instance) and len(evaluated.data.points):
            if getattr(evaluated.data, "type", None) == "GAUSSIAN_SPLAT":
                raise _build_error(f"{evaluated.name} consists of Gaussian splats, which have no surface")
            triangle_counts[evaluated.type] += TRIANGLES_PER_POINT[evaluated.type] * len(
                evaluated.data.points
            )
            slots = [slot.material and slot.material.original for slot in evaluated.material_slots]
            owners.setdefault(evaluated.original, {})[evaluated.type] = slots
        limits.check_triangles(triangle_counts.total())
    return owners


def _build_error(cause: str) -> AssetError:
    return AssetError("unsupported_geometry", f"{cause}; convert that to a mesh, or remove it")


def _convert_particle_hair(emitter: bpy.types.Object, index: int) -> None:
    """Replaces the particle system at `index` with a curves object of the same shape and material."""
    system = emitter.particle_systems[index]
    settings = system.settings
    modifier = next(
        candidate for candidate in emitter.modifiers if getattr(candidate, "particle_system", None) == system
    )
    evaluated = emitter.evaluated_get(bpy.context.evaluated_depsgraph_get())
    if emitter.hide_render or not modifier.show_render or not evaluated.is_evaluated:
        return
    emitter.particle_systems.active_index, settings.display_step = index, settings.render_step
    limits.check_triangles(
        TRIANGLES_PER_POINT["CURVES"]
        * 2**settings.render_step
        * settings.count
        * (1 if settings.child_type == "NONE" else settings.rendered_child_count)
    )
    existing_objects = set(bpy.data.objects)
    with bpy.context.temp_override(object=emitter, active_object=emitter):
        bpy.ops.curves.convert_from_particle_system()
    for hair in set(bpy.data.objects) - existing_objects:
        for collection in hair.users_collection:
            collection.objects.unlink(hair)
        for collection in emitter.users_collection:
            collection.objects.link(hair)
        # As a child, it belongs to the same object of a scene.
        hair.parent, hair.matrix_parent_inverse = emitter, evaluated.matrix_world.inverted_safe()
        hair.data.surface = emitter
        if emitter.data.uv_layers:
            # Attaching the strands stores their root UVs, at which textures are sampled.
            hair.data.surface_uv_map = _get_root_uv_name(hair)
            with bpy.context.temp_override(object=hair, active_object=hair, selected_objects=[hair]):
                bpy.ops.curves.snap_curves_to_surface(attach_mode="NEAREST")
        if emitter.material_slots:
            slot = min(settings.material, len(emitter.material_slots)) - 1
            hair.data.materials.append(emitter.material_slots[slot].material)
        taper = [
            np.linspace(settings.root_radius, settings.tip_radius, curve.points_length)
            for curve in hair.data.curves
        ]
        radii = np.concatenate([[], *taper]).astype(np.float32) * settings.radius_scale / 2
        attributes = hair.data.attributes
        radius = attributes.get("radius") or attributes.new("radius", "FLOAT", "POINT")
        radius.data.foreach_set("value", radii)
        hair.data.set_types(type="POLY")
    modifier.show_render = modifier.show_viewport = False


def _get_root_uv_name(owner: bpy.types.Object) -> str:
    surface = getattr(owner.data, "surface", None) or owner
    layers = getattr(surface.data, "uv_layers", ())
    return next((layer.name for layer in layers if layer.active_render), "UVMap")


def _build_conversion(
    materials: dict[str, list[bpy.types.Material | None]], realizes_instances: bool, uv_name: str
) -> bpy.types.GeometryNodeTree:
    tree = bpy.data.node_groups.new("triangles", "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")

    def add_node(kind: str, inputs: dict[str | int, Any] | None = None, **settings: object) -> Any:
        """Returns the node's outputs."""
        node = tree.nodes.new(kind if "Node" in kind else f"GeometryNode{kind}")
        for name, value in settings.items():
            setattr(node, name, value)
        for key, value in (inputs or {}).items():
            if isinstance(value, bpy.types.NodeSocket):
                tree.links.new(value, node.inputs[key])
            else:
                node.inputs[key].default_value = value
        return node.outputs

    def store_attribute(geometry: Socket, name: str, value: Socket, **settings: str) -> Socket:
        return add_node("StoreNamedAttribute", {0: geometry, "Name": name, "Value": value}, **settings)[0]

    def assign_materials(mesh: Socket, kind: str) -> Socket:
        slot = add_node("InputMaterialIndex")[0]
        for index, material in enumerate(materials[kind]):
            if index == 0:  # Set Material overwrites the index
                mesh = store_attribute(mesh, "datagen_slot", slot, domain="FACE")
                slot = add_node("InputNamedAttribute", {"Name": "datagen_slot"})[0]
            is_slot = add_node("ShaderNodeMath", {0: slot, 1: index, 2: 0.5}, operation="COMPARE")[0]
            mesh = add_node("SetMaterial", {0: mesh, "Selection": is_slot, "Material": material})[0]
        return mesh

    geometry = add_node("NodeGroupInput")[0]
    if realizes_instances:
        geometry = add_node("RealizeInstances", {0: geometry})[0]
    components = add_node("SeparateComponents", {0: geometry})
    stored_radius, has_radius = add_node("InputNamedAttribute", {"Name": "radius"})[:2]
    radius = add_node("Switch", {0: has_radius, 1: DEFAULT_RADIUS, 2: stored_radius}, input_type="FLOAT")[0]

    curves = store_attribute(components["Curve"], INTERCEPT_ATTRIBUTE, add_node("SplineParameter")["Factor"])
    random = next(socket for socket in add_node("FunctionNodeRandomValue") if socket.enabled)
    curves = store_attribute(curves, RANDOM_ATTRIBUTE, random, domain="CURVE")
    # One ring for each control point, as TRIANGLES_PER_POINT assumes.
    curves = add_node("SetSplineResolution", {0: curves, "Resolution": 1})[0]
    profile = add_node("CurvePrimitiveCircle", {"Resolution": STRAND_SIDE_COUNT})[0]
    strands = add_node("CurveToMesh", {0: curves, "Profile Curve": profile, "Scale": radius})[0]
    root_uv = add_node("InputNamedAttribute", {"Name": ROOT_UV_ATTRIBUTE}, data_type="FLOAT_VECTOR")[0]
    strands = store_attribute(strands, uv_name, root_uv, data_type="FLOAT2", domain="CORNER")

    sphere = add_node("MeshIcoSphere", {"Subdivisions": SPHERE_SUBDIVISIONS})[0]
    spheres = add_node(
        "InstanceOnPoints", {0: components["Point Cloud"], "Instance": sphere, "Scale": radius}
    )
    spheres = add_node("SetShadeSmooth", {0: add_node("RealizeInstances", {0: spheres[0]})[0]})[0]

    joined = add_node("JoinGeometry")[0]
    # Cycles renders curves only on a curves object; on any other they are guides.
    meshes = {"CURVES": strands, "POINTCLOUD": spheres}
    converted = [assign_materials(meshes[kind], kind) for kind in materials]
    for component in (*converted, *(components[name] for name in ("Instances", "Volume", "Mesh"))):
        tree.links.new(component, joined.node.inputs[0])
    add_node("NodeGroupOutput", {0: joined})
    return tree
