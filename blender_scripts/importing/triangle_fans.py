"""Restores the concave polygons that a converter triangulated as fans.

Such a fan folds over itself: its triangles z-fight, and cover the polygon's holes and notches.
"""

import bmesh
import bpy
import numpy as np
from mathutils import Vector

from blender_scripts.importing.mesh_editing import CUSTOM_NORMAL, edit_mesh
from engine.arrays import Array
from engine.geometry.box import Box
from engine.geometry.surfaces import compute_area_vectors

# Fractions of the summed area of a fan's triangles.
MIN_FOLDED_FRACTION, MIN_NET_FRACTION, MAX_TILTED_FRACTION = 1e-3, 1e-3, 1e-3


def restore_folded_polygons(mesh: bpy.types.Mesh, min_size: float) -> None:
    """Skips a fold smaller than a square whose side is `min_size` times the diagonal of `mesh`."""
    if not (fans := _find_folded_fans(mesh, min_size)):
        return
    with edit_mesh(mesh) as editable:
        replaced = [([editable.faces[index] for index in indices], normal) for indices, normal in fans]
        for faces, normal in replaced:
            _add_polygon(editable, faces, Vector(normal))
        bmesh.ops.delete(editable, geom=[face for faces, _ in replaced for face in faces], context="FACES")


def _find_folded_fans(mesh: bpy.types.Mesh, min_size: float) -> list[tuple[Array, Array]]:
    """Returns the face indices and normal of each planar fan that has triangles of both windings."""
    if not mesh.polygons or len(mesh.loops) != 3 * len(mesh.polygons):
        return []  # a converter leaves only triangles
    vertices = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.vertices.foreach_get("co", vertices.ravel())
    triangles = np.empty((len(mesh.polygons), 3), np.int32)
    mesh.loops.foreach_get("vertex_index", triangles.ravel())
    materials = np.empty(len(triangles), np.int32)
    mesh.polygons.foreach_get("material_index", materials)
    corners = vertices[triangles]
    continues_fan = (corners[1:, :2] == corners[:-1, ::2]).all(axis=(1, 2)) & (
        materials[1:] == materials[:-1]
    )
    starts = np.flatnonzero(np.r_[True, ~continues_fan])
    counts = np.diff(starts, append=len(triangles))

    with np.errstate(invalid="ignore"):  # coordinates that are not finite are reported later
        diagonal = Box.create_from_points(vertices).diagonal
        vectors = compute_area_vectors(corners.astype(float))
        total_areas = np.add.reduceat(np.linalg.norm(vectors, axis=1), starts)
        net_vectors = np.add.reduceat(vectors, starts)
        net_areas = np.linalg.norm(net_vectors, axis=1)
        normals = net_vectors / net_areas[:, None]
        along_normal = np.abs(np.einsum("nd,nd->n", vectors, normals.repeat(counts, axis=0)))
    projected_areas = np.add.reduceat(along_normal, starts)
    is_folded = (projected_areas - net_areas > MIN_FOLDED_FRACTION * total_areas) & (
        total_areas - projected_areas < MAX_TILTED_FRACTION * total_areas
    )
    is_folded &= (projected_areas - net_areas) / 2 > (min_size * diagonal) ** 2
    # The two sides of a double-sided face cancel out.
    is_folded &= net_areas > MIN_NET_FRACTION * total_areas
    return [(starts[fan] + np.arange(counts[fan]), normals[fan]) for fan in np.flatnonzero(is_folded)]


def _add_polygon(editable: bmesh.types.BMesh, fan: list[bmesh.types.BMFace], normal: Vector) -> None:
    outline = [*fan[0].loops[:2], *(face.loops[2] for face in fan)]
    # New vertices, because an outline with a hole passes through some of them twice.
    polygon = editable.faces.new([editable.verts.new(loop.vert.co, loop.vert) for loop in outline], fan[0])
    for index, original in enumerate(outline):
        polygon.loops[index].copy_from(original)  # invalidates the loop's Python object
    if (normals := editable.loops.layers.float_vector.get(CUSTOM_NORMAL)) is not None:
        for loop in polygon.loops:
            if loop[normals].dot(normal) <= 0:
                loop[normals] = normal
