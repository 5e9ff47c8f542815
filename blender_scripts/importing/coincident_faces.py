"""Separates coincident faces.

A rasterizer draws one of them, so artists do not notice. In Cycles each shadows the other, and both render
black. The smaller face is offset by 1e-4 of the model's size, like a decal.
"""

from dataclasses import replace

import bpy
import numpy as np

from blender_scripts.importing.mesh_editing import detach_triangles
from blender_scripts.scene.surfaces import read_surfaces
from engine.arrays import Array
from engine.errors import AssetError
from engine.geometry.rays import RayCaster
from engine.geometry.scene_map import SceneMap
from engine.geometry.surfaces import Surfaces
from engine.scene_analysis.objects.overlaps import CoplanarOverlaps
from engine.scene_analysis.survey.space import SceneSpace

MAX_OBJECT_LAYER_COUNT, MAX_SCENE_LAYER_COUNT = 4, 2
MAX_EXPOSED_FRACTION = 0.03
SCENE_SCALE_IN_STORY_HEIGHTS = 2  # about the diagonal of a room


def separate_object_faces(root: bpy.types.Object) -> None:
    """Moves vertices of the root's children. Raises AssetError if visible overlaps remain."""
    surfaces, overlaps = _separate_layers(root)
    if overlaps.measure_exposed_fraction() <= MAX_EXPOSED_FRACTION:
        return
    # Faces that share their vertices, as the two sides of a double-sided export do, cannot move apart.
    _detach_faces(surfaces, overlaps.select_upper_layer())
    if (exposed_fraction := _separate_layers(root)[1].measure_exposed_fraction()) > MAX_EXPOSED_FRACTION:
        raise AssetError(
            "coincident_faces",
            f"{min(exposed_fraction, 1):.0%} of its visible area has overlapping faces that "
            "cannot be separated and would render black; delete the duplicate faces",
        )


def separate_scene_faces(scene: SceneMap, space: SceneSpace) -> SceneMap:
    """Separates the overlaps that are visible from within `space`, and returns the updated scene."""
    for _ in range(MAX_SCENE_LAYER_COUNT):
        overlaps = CoplanarOverlaps(
            scene.surfaces, scene.rays, SCENE_SCALE_IN_STORY_HEIGHTS * space.story_height, space.probes
        )
        if not len(overlaps.pairs):
            break
        scene = replace(scene, surfaces=_move_vertices(scene.surfaces, overlaps.compute_offsets()))
    return scene


def _separate_layers(root: bpy.types.Object) -> tuple[Surfaces, CoplanarOverlaps]:
    """Returns the new surfaces, and the overlaps that remain."""
    surfaces = read_surfaces(root)
    scale = surfaces.compute_bounds().diagonal
    for layer in range(MAX_OBJECT_LAYER_COUNT + 1):
        overlaps = CoplanarOverlaps(surfaces, RayCaster(surfaces), scale)
        if not len(overlaps.pairs) or layer == MAX_OBJECT_LAYER_COUNT:
            break
        surfaces = _move_vertices(surfaces, overlaps.compute_offsets())
    return surfaces, overlaps


def _detach_faces(surfaces: Surfaces, selection: Array) -> None:
    """Disconnects the triangles in the (T,) mask `selection` from the rest of their meshes."""
    instances = np.array([part.instance for part in surfaces.parts])[surfaces.part]
    owners = [instance.object.original for instance in bpy.context.evaluated_depsgraph_get().object_instances]
    for index in np.unique(instances[selection]):
        owner = owners[index]
        if owner.data.users > 1:
            owner.data = owner.data.copy()
        detach_triangles(owner.data, selection[instances == index])


def _move_vertices(surfaces: Surfaces, offsets: Array) -> Surfaces:
    """Applies the (V, 3) world `offsets` to the meshes that render as stored; returns the new surfaces."""
    indices = {part.instance for part in surfaces.parts}
    moves, start = [], 0
    for index, instance in enumerate(bpy.context.evaluated_depsgraph_get().object_instances):
        if index in indices:
            owner, span = instance.object.original, slice(start, start + len(instance.object.data.vertices))
            start = span.stop
            is_plain = not (instance.is_instance or owner.modifiers or owner.data.shape_keys or owner.library)
            if is_plain and offsets[span].any():
                moves.append((owner, span, np.array(instance.matrix_world.inverted_safe())[:3, :3]))
    moved_vertices = surfaces.vertices.copy()
    for owner, span, world_to_local in moves:
        if owner.data.users > 1:
            owner.data = owner.data.copy()
        vertices = np.empty((span.stop - span.start, 3), np.float32)
        owner.data.vertices.foreach_get("co", vertices.ravel())
        vertices += offsets[span] @ world_to_local.T
        owner.data.vertices.foreach_set("co", vertices.ravel())
        owner.data.update()
        moved_vertices[span] += offsets[span]
    return replace(surfaces, vertices=moved_vertices)
