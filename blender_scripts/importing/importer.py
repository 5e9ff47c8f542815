"""Imports a 3D file into Blender as a scene or as one object. An invalid file raises AssetError."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import bpy
import numpy as np
from mathutils import Matrix

from assets_manifest.asset import FRONT_YAW_DEGREES, Asset
from assets_manifest.files import check_file
from assets_manifest.geometry_origins import record_geometry
from blender_scripts import session
from blender_scripts.importing import loaders
from blender_scripts.importing.coincident_faces import separate_object_faces
from blender_scripts.importing.hair_and_points import convert_hair_and_points
from blender_scripts.importing.import_checks import check_loose_points, check_scene
from blender_scripts.importing.mesh_editing import keep_triangles
from blender_scripts.importing.render_state import freeze_render_state
from blender_scripts.importing.triangle_fans import restore_folded_polygons
from blender_scripts.importing.unlit_materials import convert_unlit_materials
from blender_scripts.scene.surfaces import is_rendered, read_surfaces
from engine.arrays import Array
from engine.core.input_cache import get_local_path
from engine.errors import AssetError
from engine.geometry.box import Box
from engine.geometry.surfaces import Surfaces
from engine.scene_analysis.objects.isolation import isolate_object

GLTF_TO_BLENDER = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
GEOMETRY_TYPES = {"MESH", "VOLUME"}
IMPORTED_PROPERTY = "datagen_imported"  # marks data that may be freed once nothing uses it
MIN_EXTENT_FRACTION = 1e-6  # of the longest side: a shorter side counts as zero and is not scaled
MIN_SCENE_FOLD_FRACTION = (
    0.03  # of a mesh's diagonal: includes a covered window or doorway, but not the end of a molding
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EvaluatedGeometry:
    """Evaluated geometry, which no longer depends on a rig, a modifier or another object."""

    name: str
    data: bpy.types.ID
    matrix: Array
    color: tuple[float, ...]


def import_scene(asset: Asset) -> None:
    """Replaces the current scene with the file's, including lights, in the file's units and coordinates."""
    asset = replace(asset, path=get_local_path(asset.content_hash, asset.path))
    check_file(asset)
    session.clear_scene()
    try:
        loaders.open_file(asset.path)
        _prepare_scene(asset, _collect_data_blocks(), MIN_SCENE_FOLD_FRACTION)
    except AssetError:
        session.clear_scene()
        raise


def import_object(asset: Asset, keeps_file_size: bool = False) -> bpy.types.Object:
    """Adds the file's object to the current scene, without lights, cameras or scenery; returns its parent.

    The parent is an empty at the origin, and its children are plain meshes. Together they stand upright on
    the origin, face -Y if the front is known, and measure `asset.size`, if known, unless `keeps_file_size`.
    """
    asset = replace(asset, path=get_local_path(asset.content_hash, asset.path))
    check_file(asset)
    try:
        with _use_temporary_scene() as existing_data:
            meters_per_unit = loaders.add_file(asset.path)
            _prepare_scene(asset, _collect_data_blocks() - existing_data)
            surfaces = read_surfaces()
            selection, rotation = _isolate_object(asset, surfaces, meters_per_unit)
            vertices = surfaces.vertices[np.unique(surfaces.triangles[selection])]
            placement = _compute_placement(
                vertices, rotation, meters_per_unit, None if keeps_file_size else asset.size
            )
            record_geometry(asset, surfaces.vertices, surfaces.triangles[selection])
            components = _copy_components(surfaces, selection)
            convert_unlit_materials(surfaces, selection)
        root = bpy.data.objects.new(asset.name or "object", None)
        bpy.context.scene.collection.objects.link(root)
        for component in components:
            _add_child(root, component, placement)
    finally:
        _free_unused_imports()
    try:
        separate_object_faces(root)
    except AssetError:
        remove_object(root)
        raise
    bpy.context.view_layer.update()
    return root


def remove_object(root: bpy.types.Object) -> None:
    """Removes what `import_object` added, and frees the meshes, materials and textures that only it used."""
    bpy.data.batch_remove([root, *root.children_recursive])
    _free_unused_imports()


@contextmanager
def _use_temporary_scene() -> Iterator[set[bpy.types.ID]]:
    """Importers set a scene's world, frame and selection, so they run in a temporary scene.

    Yields the existing data blocks. New objects are removed with the scene; the rest is marked imported.
    """
    window = bpy.context.window
    scene, layer, existing_data = window.scene, window.view_layer, _collect_data_blocks()
    window.scene = bpy.data.scenes.new("import")
    try:
        yield existing_data
    finally:
        window.scene, window.view_layer = scene, layer
        containers = bpy.types.Scene | bpy.types.Collection | bpy.types.Object | bpy.types.Text
        bpy.data.batch_remove(
            [
                data_block
                for data_block in _collect_data_blocks() - existing_data
                if isinstance(data_block, containers)
            ]
        )
        for data_block in _collect_data_blocks() - existing_data:
            data_block.use_fake_user = data_block.use_extra_user = False
            data_block[IMPORTED_PROPERTY] = True


def _collect_data_blocks() -> set[bpy.types.ID]:
    kinds = (kind.identifier for kind in bpy.data.bl_rna.properties if kind.type == "COLLECTION")
    return {data_block for kind in kinds for data_block in getattr(bpy.data, kind)}


def _free_unused_imports() -> None:
    def is_used(data: bpy.types.ID) -> bool:
        # A library counts no users, and removing it removes the materials that it holds.
        return bool(data.users_id if isinstance(data, bpy.types.Library) else data.users)

    while unused := [
        data_block
        for data_block in _collect_data_blocks()
        if data_block.get(IMPORTED_PROPERTY) and not is_used(data_block)
    ]:
        bpy.data.batch_remove(unused)


def _prepare_scene(asset: Asset, imported: set[bpy.types.ID], min_fold_fraction: float = 0.0) -> None:
    """Leaves only triangles to render in the current scene, and raises AssetError if they cannot be used."""
    freeze_render_state(imported)
    convert_hair_and_points(imported)
    check_scene()
    check_loose_points(asset.path)
    for mesh in imported:
        if isinstance(mesh, bpy.types.Mesh):
            restore_folded_polygons(mesh, min_fold_fraction)


def _get_rotation(asset: Asset) -> Array:
    """Returns the (3, 3) rotation that makes the object upright and aligns its front with -Y."""
    rotation = np.array(Matrix.Rotation(np.radians(FRONT_YAW_DEGREES[asset.front or "+Z"]), 3, "Z")).round()
    if asset.rotation:
        rotation = rotation @ GLTF_TO_BLENDER @ np.reshape(asset.rotation, (3, 3)) @ GLTF_TO_BLENDER.T
    return rotation


def _isolate_object(asset: Asset, surfaces: Surfaces, meters_per_unit: float) -> tuple[Array, Array]:
    """Returns the (T,) mask of the object's triangles in `surfaces`, and its (3, 3) upright rotation."""
    rotation = _get_rotation(asset)
    upright = replace(surfaces, vertices=surfaces.vertices @ (meters_per_unit * rotation).T)
    selection, leveling = isolate_object(upright, asset.size)
    if not selection.all():
        names = sorted(
            {surfaces.parts[part].object_path[-1] for part in np.unique(surfaces.part[~selection])}
        )
        log.warning(
            "%s: removed %d triangles of ground, backdrop or stray specks from %s.",
            *(asset.path, np.count_nonzero(~selection), ", ".join(names[:5])),
        )
    return selection, leveling @ rotation


def _compute_placement(
    vertices: Array, rotation: Array, meters_per_unit: float, size: tuple[float, float, float] | None
) -> Array:
    """Returns the (4, 4) transform that rotates, scales and centers the (N, 3) `vertices`."""
    box = Box.create_from_points(vertices @ rotation.T)
    has_length = box.size > MIN_EXTENT_FRACTION * box.size.max()
    if has_length.sum() < 2:
        raise AssetError("no_geometry", "its surfaces have no area; check its scale, and export it again")
    scale = np.full(3, meters_per_unit)
    if size:
        scale = np.divide(size, box.size, out=np.ones(3), where=has_length)
    placement = np.eye(4)
    placement[:3, :3] = scale[:, None] * rotation
    placement[:3, 3] = -scale * [*box.center[:2], box.low[2]]
    return placement


def _copy_components(surfaces: Surfaces, selection: Array) -> list[EvaluatedGeometry]:
    """Copies the current scene's geometry, without the triangles of `surfaces` that `selection` omits."""
    instances = np.array([part.instance for part in surfaces.parts])[surfaces.part]
    components = []
    copies: dict[tuple[object, ...], bpy.types.ID] = {}
    for index, instance in enumerate(bpy.context.evaluated_depsgraph_get().object_instances):
        scene_object = instance.object
        if scene_object.type not in GEOMETRY_TYPES or not is_rendered(instance):
            continue
        is_kept = selection[slice(*np.searchsorted(instances, [index, index + 1]))]
        if scene_object.type == "MESH" and not is_kept.any():
            continue
        materials = [slot.material and slot.material.original for slot in scene_object.material_slots]
        key = (scene_object.data.as_pointer(), None if is_kept.all() else index, *materials)
        if key not in copies:
            # A plain copy of a mesh keeps its shape keys, which would undo the pose.
            copies[key] = (
                bpy.data.meshes.new_from_object(scene_object)
                if scene_object.type == "MESH"
                else scene_object.data.copy()
            )
            for slot, material in enumerate(materials[: len(scene_object.data.materials)]):
                copies[key].materials[slot] = material
            if not is_kept.all():
                keep_triangles(copies[key], is_kept)
        components.append(
            EvaluatedGeometry(
                scene_object.name, copies[key], np.array(instance.matrix_world), tuple(scene_object.color)
            )
        )
    return components


def _add_child(root: bpy.types.Object, component: EvaluatedGeometry, placement: Array) -> None:
    child = bpy.data.objects.new(component.name, component.data)
    bpy.context.scene.collection.objects.link(child)
    child.shape_key_clear()  # the copy of an evaluated mesh keeps its keys, which would undo its pose
    child.parent, child.color = root, component.color
    child.matrix_basis = matrix = Matrix(placement @ component.matrix)
    # Non-uniform scaling shears a rotated component, and only this matrix can represent a shear.
    child.matrix_parent_inverse = matrix @ child.matrix_basis.inverted_safe()
