"""The Blender objects behind one object of a scene state."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import bpy
import numpy as np
from mathutils import Matrix

from assets_manifest.asset import Asset
from assets_manifest.object_metadata import build_model
from assets_manifest.origins import ObjectSource
from blender_scripts.importing.importer import import_object
from blender_scripts.scene.meshes import add_model, set_object_pose
from blender_scripts.scene.tinting import MaterialTint
from engine.core.scene_state import ObjectState
from engine.geometry.joints import transform_points
from engine.geometry.placement import Placement


class Instance(ABC):
    """Applies an ObjectState to Blender objects. Every change can be undone by applying an earlier state."""

    def __init__(self, members: Iterable[bpy.types.Object], state: ObjectState) -> None:
        """`members` are its meshes and lights, which now match `state`."""
        self.state, self._members = state, list(members)
        self._was_hidden = [member.hide_render for member in self._members]
        self._tint: MaterialTint | None = None
        self._rest_mesh: bpy.types.Mesh | None = None

    def apply_state(self, state: ObjectState) -> None:
        if state.is_removed != self.state.is_removed:
            for member, was_hidden in zip(self._members, self._was_hidden, strict=True):
                member.hide_render = was_hidden or state.is_removed
        if state.placement is not self.state.placement:
            self._set_transform(state.placement)
        if state.joint_angles != self.state.joint_angles:
            self._rotate_joints(state)
        if state.base_color != self.state.base_color:
            if self._tint:
                self._tint.restore_materials()
            self._tint = MaterialTint(self._members, state.base_color) if state.base_color else None
        self.state = state

    @abstractmethod
    def _set_transform(self, placement: Placement) -> None: ...

    def _rotate_joints(self, state: ObjectState) -> None:
        """Only built-in models have joints, and each is one mesh, which other instances may share."""
        [member] = [member for member in self._members if member.type == "MESH"]
        self._rest_mesh = self._rest_mesh or member.data
        previous, member.data = member.data, self._rest_mesh.copy()
        if previous != self._rest_mesh:
            bpy.data.meshes.remove(previous)
        attributes = member.data.attributes
        triangles = np.empty((len(member.data.polygons), 3), np.int32)
        attributes[".corner_vert"].data.foreach_get("value", triangles.ravel())
        for name in ("position", "custom_normal"):
            vectors = np.empty((len(member.data.vertices), 3), np.float32)
            attributes[name].data.foreach_get("vector", vectors.ravel())
            for joint, degrees in state.joint_angles:
                indices, matrix = joint.get_vertex_indices(triangles), joint.get_matrix(degrees)
                matrix[:3, 3] *= name == "position"
                vectors[indices] = transform_points(matrix, vectors[indices])
            attributes[name].data.foreach_set("vector", vectors.ravel())
        member.data.update()


class SceneInstance(Instance):
    """An object that was loaded with the scene. Its members may be anywhere in the file's hierarchy."""

    def __init__(self, members: Iterable[bpy.types.Object], state: ObjectState) -> None:
        super().__init__(members, state)
        self._world_to_local = np.linalg.inv(state.placement.matrix)
        # A member below another one moves with it.
        descendants = {child for member in self._members for child in member.children_recursive}
        self._rest_matrices = {
            member: np.array(member.matrix_world) for member in self._members if member not in descendants
        }

    def _set_transform(self, placement: Placement) -> None:
        for member, rest_matrix in self._rest_matrices.items():
            member.matrix_world = Matrix(placement.matrix @ self._world_to_local @ rest_matrix)


class AddedInstance(Instance):
    """An object that a state adds, below one root."""

    def __init__(self, root: bpy.types.Object, state: ObjectState) -> None:
        super().__init__([root, *root.children_recursive], state)
        self.root = root
        self._set_transform(state.placement)

    def delete(self) -> None:
        bpy.data.batch_remove(self._members)

    def _set_transform(self, placement: Placement) -> None:
        self.root.rotation_mode = "XYZ" if placement.tilt is None else "QUATERNION"
        set_object_pose(self.root, tuple(placement.position), placement.yaw_degrees).scale = (
            placement.scale,
        ) * 3
        if placement.tilt is not None:
            self.root.rotation_quaternion = Matrix(placement.rotation).to_quaternion()


def instantiate_source(source: ObjectSource) -> bpy.types.Object:
    """Adds the object to the current scene, standing on the origin and facing -Y. Returns its root."""
    return import_object(source) if isinstance(source, Asset) else add_model(build_model(source))
