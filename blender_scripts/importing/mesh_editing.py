"""Changes the faces of an imported mesh and keeps its attributes."""

from collections.abc import Iterator
from contextlib import contextmanager

import bmesh
import bpy
import numpy as np

from engine.arrays import Array

CUSTOM_NORMAL = "custom_normal"


@contextmanager
def edit_mesh(mesh: bpy.types.Mesh) -> Iterator[bmesh.types.BMesh]:
    if mesh.has_custom_normals:
        # Importers encode normals relative to adjacent faces. Plain vectors stay valid when those change.
        normals = np.empty(3 * len(mesh.loops), np.float32)
        mesh.corner_normals.foreach_get("vector", normals)
        mesh.attributes.remove(mesh.attributes[CUSTOM_NORMAL])
        mesh.attributes.new(CUSTOM_NORMAL, "FLOAT_VECTOR", "CORNER").data.foreach_set("vector", normals)
    editable = bmesh.new()
    try:
        editable.from_mesh(mesh)
        editable.faces.ensure_lookup_table()
        yield editable
        editable.to_mesh(mesh)
        mesh.update()
    finally:
        editable.free()


def keep_triangles(mesh: bpy.types.Mesh, is_kept: Array) -> None:
    """Deletes each face of which the (T,) mask `is_kept` over `mesh.loop_triangles` keeps no triangle."""
    face_indices = _read_face_indices(mesh)
    with edit_mesh(mesh) as editable:
        deleted = [editable.faces[index] for index in np.setdiff1d(face_indices, face_indices[is_kept])]
        bmesh.ops.delete(editable, geom=deleted, context="FACES")


def detach_triangles(mesh: bpy.types.Mesh, is_detached: Array) -> None:
    """Splits off the faces in the (T,) mask `is_detached` over `mesh.loop_triangles` from the mesh."""
    face_indices = np.unique(_read_face_indices(mesh)[is_detached])
    with edit_mesh(mesh) as editable:
        bmesh.ops.split(editable, geom=[editable.faces[index] for index in face_indices])


def _read_face_indices(mesh: bpy.types.Mesh) -> Array:
    face_indices = np.empty(len(mesh.loop_triangles), np.int32)
    mesh.loop_triangles.foreach_get("polygon_index", face_indices)
    return face_indices
