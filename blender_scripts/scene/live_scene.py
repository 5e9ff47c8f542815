"""Synchronizes Blender's scene with scene states, by applying only the differences."""

from dataclasses import replace
from functools import cached_property
from typing import cast

import bpy
import numpy as np

from assets_manifest.builtin.reference_backdrop import ReferenceBackdrop
from assets_manifest.object_metadata import build_model
from assets_manifest.origins import BuiltinObject, ObjectSource
from blender_scripts.scene.backdrops import UNIFORM_LIGHT_COLOR, Panorama, set_uniform_light
from blender_scripts.scene.instances import AddedInstance, Instance, SceneInstance, instantiate_source
from blender_scripts.scene.meshes import add_object, create_mesh
from blender_scripts.scene.scene_index import inspect_scene
from blender_scripts.scene.sky import add_light
from blender_scripts.scene.surfaces import read_instancer_names, read_surfaces
from engine.core.render_backend import StateInspection
from engine.core.scene_state import ObjectModel, ObjectState, SceneState
from engine.geometry.surfaces import Surfaces


class LiveScene:
    def __init__(self, surfaces: Surfaces, panorama: Panorama | None = None) -> None:
        """`surfaces` are those of the scene that Blender has just loaded."""
        self.is_modified = False
        self._surfaces, self._panorama = surfaces, panorama
        self._instances: dict[int, Instance] = {}  # by object id, from the first state that edits each
        self._unused_roots: dict[ObjectModel, bpy.types.Object] = {}
        self._backdrop: object = None
        self._backdrop_objects: list[bpy.types.Object] = []
        self._inspection: tuple[SceneState, StateInspection] | None = None

    def import_model(self, source: ObjectSource) -> ObjectModel:
        """The imported objects stay, unlinked, for the first state that adds the model."""
        root = instantiate_source(source)
        joints = build_model(source).joints if isinstance(source, BuiltinObject) else ()
        model = ObjectModel(source, read_surfaces(root), joints)
        for blender_object in (root, *root.children_recursive):
            bpy.context.scene.collection.objects.unlink(blender_object)
        self._unused_roots[model] = root
        return model

    def apply_state(self, state: SceneState) -> None:
        if state.scene.surfaces is not self._surfaces:
            raise ValueError("the state belongs to a scene that is no longer loaded")
        for object_id, instance in list(self._instances.items()):
            model = state.objects[object_id].model if object_id < len(state.objects) else None
            if isinstance(instance, AddedInstance) and instance.state.model is not model:
                instance.delete()
                del self._instances[object_id]
        rest_objects = SceneState.create_from_scene(state.scene).objects
        for expected in state.objects:
            if expected.id not in self._instances:
                if expected.model:
                    self._instances[expected.id] = self._add_instance(expected.model, expected)
                elif expected != rest_objects[expected.id]:
                    self._instances[expected.id] = self._find_instance(state, rest_objects[expected.id])
                else:
                    continue
            self._instances[expected.id].apply_state(expected)
            self.is_modified = True
        if state.backdrop is not self._backdrop:
            self._replace_backdrop(cast(ReferenceBackdrop | None, state.backdrop))
        if self._panorama and state.ground_radius is not None:
            self._panorama.align_to_camera(state.get_camera(), state.ground_radius)

    def inspect_state(self, state: SceneState) -> StateInspection:
        if self._inspection:
            inspected, inspection = self._inspection
            if inspected.scene is state.scene and inspected.objects == state.objects:
                return inspection
        self.apply_state(state)
        added_surfaces = {
            object_id: read_surfaces(instance.root)
            for object_id, instance in self._instances.items()
            if isinstance(instance, AddedInstance) and not instance.state.is_removed
        }
        self._inspection = state, inspect_scene(state.build_scene_map(added_surfaces))
        return self._inspection[1]

    @cached_property
    def _instancer_names(self) -> dict[tuple[str, ...], str]:
        return read_instancer_names()

    def _add_instance(self, model: ObjectModel, state: ObjectState) -> AddedInstance:
        if root := self._unused_roots.pop(model, None):
            for blender_object in (root, *root.children_recursive):
                bpy.context.scene.collection.objects.link(blender_object)
        else:
            root = instantiate_source(cast(ObjectSource, model.source))
        return AddedInstance(root, replace(state, joint_angles=(), base_color=None, is_removed=False))

    def _find_instance(self, state: SceneState, rest: ObjectState) -> SceneInstance:
        surfaces = state.scene.surfaces
        parts = np.unique(surfaces.part[state.scene.triangle_object_indices == rest.id])
        names = sorted({self._instancer_names[surfaces.parts[part].object_path] for part in parts})
        return SceneInstance((bpy.context.scene.objects[name] for name in (*names, *rest.lights)), rest)

    def _replace_backdrop(self, backdrop: ReferenceBackdrop | None) -> None:
        bpy.data.batch_remove(self._backdrop_objects)
        self._backdrop, self._backdrop_objects, self.is_modified = backdrop, [], True
        set_uniform_light(backdrop.sky_color if backdrop else UNIFORM_LIGHT_COLOR)
        if backdrop:
            mesh = add_object("backdrop", create_mesh("backdrop", backdrop.mesh))
            self._backdrop_objects = [mesh, add_light(backdrop.sun)]
