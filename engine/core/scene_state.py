"""An immutable description of one frame: a scene, the state of each object in it, and a camera."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Array
from engine.core.check import CheckResult
from engine.geometry.additions import extend_scene_map
from engine.geometry.box import Box
from engine.geometry.camera import UP, Camera
from engine.geometry.joints import Joint, build_rotation_matrix, transform_points
from engine.geometry.placement import ObjectHull, Placement
from engine.geometry.rays import RayCaster
from engine.geometry.scene_map import SceneMap, SceneObject
from engine.geometry.support import find_settling_rotation
from engine.geometry.surfaces import Surfaces
from engine.geometry.visibility import compute_subject_masks

Color = tuple[float, float, float]  # linear Rec. 709


@dataclass(frozen=True, eq=False)
class ObjectModel:
    """The geometry of an object that can be added to a scene. It stands on the origin and faces -Y."""

    source: Hashable  # the key from which the backend instantiates it
    surfaces: Surfaces
    joints: tuple[Joint, ...] = ()

    @cached_property
    def shape(self) -> ObjectHull:
        return ObjectHull.create_from_vertices(self.surfaces.vertices[np.unique(self.surfaces.triangles)])

    @cached_property
    def rays(self) -> RayCaster:
        return RayCaster(self.surfaces)


@dataclass(frozen=True)
class ObjectState:
    """Equal states render identically. Placements and models compare by identity."""

    id: int  # its index in `SceneState.objects`, which no edit changes
    name: str | None = field(compare=False)
    category: str | None = field(compare=False)
    placement: Placement
    model: ObjectModel | None = None  # None for an object that was loaded with the scene
    support_id: int | None = None  # the object that it rests on; None is the floor, a wall or the ceiling
    lights: tuple[str, ...] = ()  # the lights that move and disappear with it
    joints: tuple[Joint, ...] = ()
    joint_angles: tuple[tuple[Joint, float], ...] = ()  # degrees; only joints away from their rest pose
    base_color: Color | None = None  # tints the materials of this instance alone
    is_removed: bool = False


@dataclass(frozen=True, eq=False)
class SceneState:
    """Every edit returns a new state. Lengths are in scene units, with Z up."""

    scene: SceneMap  # as it was loaded
    objects: tuple[ObjectState, ...]
    camera: Camera | None = None
    seed: int = 0  # of the render's noise
    clip_scale: float = 1.0  # multiplies the camera's clipping distances
    ground_radius: float | None = None  # around the camera, in which a panorama needs open ground
    backdrop: Hashable | None = None  # the floor, wall and lights around an isolated object
    subject_id: int | None = None  # the object that the view's mask shows
    check_results: tuple[CheckResult, ...] = ()  # of the checks that it passed before rendering
    details: Mapping[str, Any] = field(default_factory=dict)  # stored with its view, for pairing

    @classmethod
    def create_from_scene(cls, scene: SceneMap, seed: int = 0) -> Self:
        objects = tuple(
            ObjectState(
                index,
                scene_object.name,
                scene_object.category,
                scene_object.rest_placement,
                support_id=scene_object.support,
                lights=scene_object.lights,
                joints=scene_object.joints,
            )
            for index, scene_object in enumerate(scene.objects)
        )
        return cls(scene, objects, seed=seed, clip_scale=scene.units_per_meter)

    @property
    def subject(self) -> ObjectState:
        if self.subject_id is None:
            raise ValueError("the state has no subject_id; call replace_subject first")
        return self.objects[self.subject_id]

    def get_camera(self) -> Camera:
        if self.camera is None:
            raise ValueError("the state has no camera; call replace_camera first")
        return self.camera

    def replace_camera(self, camera: Camera) -> Self:
        return replace(self, camera=camera)

    def replace_subject(self, object_id: int | None) -> Self:
        return replace(self, subject_id=object_id)

    def add_details(self, **details: Any) -> Self:
        return replace(self, details={**self.details, **details})

    def add_check_results(self, *check_results: CheckResult) -> Self:
        return replace(self, check_results=(*self.check_results, *check_results))

    def add_object(
        self,
        model: ObjectModel,
        placement: Placement,
        name: str | None = None,
        category: str | None = None,
        support_id: int | None = None,
    ) -> Self:
        """The new object is the last of `objects`."""
        added = ObjectState(
            len(self.objects), name, category, placement, model, support_id, joints=model.joints
        )
        return replace(self, objects=(*self.objects, added))

    def remove_objects(self, *object_ids: int) -> Self:
        """Also removes their lights, but not the objects that rest on them: see `get_supported_ids`."""
        return self._replace_objects(
            *(replace(self.objects[object_id], is_removed=True) for object_id in object_ids)
        )

    def replace_placement(self, object_id: int, placement: Placement) -> Self:
        return self._replace_objects(replace(self.objects[object_id], placement=placement))

    def replace_name(self, object_id: int, name: str | None) -> Self:
        return self._replace_objects(replace(self.objects[object_id], name=name))

    def replace_base_color(self, object_id: int, color: Color | None) -> Self:
        return self._replace_objects(replace(self.objects[object_id], base_color=color))

    def replace_joint_angle(self, object_id: int, joint_name: str, degrees: float) -> Self:
        instance = self.objects[object_id]
        joints = {joint.name: joint for joint in instance.joints}
        if joint_name not in joints:
            raise ValueError(f"joint_name {joint_name!r} is not among the object's joints, {list(joints)}")
        joint = joints[joint_name]
        if not joint.angle_range[0] <= degrees <= joint.angle_range[1]:
            raise ValueError(f"degrees={degrees} is outside the range of {joint_name!r}, {joint.angle_range}")
        angles = dict(instance.joint_angles) | {joint: degrees}
        joint_angles = tuple((hinge, angles[hinge]) for hinge in instance.joints if angles.get(hinge))
        return self._replace_objects(replace(instance, joint_angles=joint_angles))

    def rotate_object(self, object_id: int, axis: ArrayLike, degrees: float) -> Self:
        """Rotates anticlockwise about a world `axis`, keeping its horizontal center and lowest height."""
        rotation = build_rotation_matrix(np.asarray(axis, float), degrees, np.zeros(3))[:3, :3]
        return self._rotate_on_support(object_id, rotation)

    def settle_object(self, object_id: int) -> Self:
        """Rotates the object to the nearest stable resting orientation."""
        return self._rotate_on_support(object_id, find_settling_rotation(self.get_points(object_id)))

    def get_supported_ids(self, object_id: int) -> list[int]:
        """The objects that rest on it, directly or through others."""
        direct_ids = [
            supported.id
            for supported in self.objects
            if supported.support_id == object_id and not supported.is_removed
        ]
        return [
            index for supported in direct_ids for index in (supported, *self.get_supported_ids(supported))
        ]

    def get_changed_ids(self, other: "SceneState") -> list[int]:
        """The objects that differ from those of `other`, or that only one of the two states has."""
        counts = sorted((len(self.objects), len(other.objects)))
        changed = (
            instance.id
            for instance, other_instance in zip(self.objects, other.objects, strict=False)
            if instance != other_instance
        )
        return [*changed, *range(*counts)]

    def has_object(self, object_id: int) -> bool:
        return object_id < len(self.objects) and not self.objects[object_id].is_removed

    def get_points(self, object_id: int) -> Array:
        """(N, 3) world points that have the object's convex hull."""
        instance = self.objects[object_id]
        if instance.model and not instance.joint_angles:
            return instance.placement.transform_to_world(instance.model.shape.hull)
        return self.get_surfaces(object_id).get_corners().reshape(-1, 3)

    def get_surfaces(self, object_id: int) -> Surfaces:
        """The object's triangles in the world. They have the same order in every state."""
        instance = self.objects[object_id]
        if instance.model:
            surfaces, rest_matrix = instance.model.surfaces, np.eye(4)
        else:
            surfaces = self.scene.surfaces.select(self.scene.triangle_object_indices == object_id)
            if not self._is_displaced(instance):
                return surfaces
            rest_matrix = self.scene.objects[object_id].rest_placement.matrix
        vertices = transform_points(np.linalg.inv(rest_matrix), surfaces.vertices)
        for joint, degrees in instance.joint_angles:
            indices = joint.get_vertex_indices(surfaces.triangles)
            vertices[indices] = transform_points(joint.get_matrix(degrees), vertices[indices])
        return replace(surfaces, vertices=instance.placement.transform_to_world(vertices).astype(np.float32))

    def compute_masks(self, object_id: int, depth: Array) -> tuple[Array, Array]:
        """Returns (H, W) masks of the object's visible and occluded pixels, given a rendered `depth`."""
        instance, camera = self.objects[object_id], self.get_camera()
        if instance.is_removed:
            return np.zeros(depth.shape, bool), np.zeros(depth.shape, bool)
        if (model := instance.model) and not instance.joint_angles:
            local_camera = instance.placement.transform_camera_to_local(camera)
            return compute_subject_masks(
                model.rays, model.shape.hull, local_camera, depth / instance.placement.scale
            )
        if instance.model or self._is_displaced(instance):
            surfaces = self.get_surfaces(object_id)
            return compute_subject_masks(
                RayCaster(surfaces), surfaces.compute_bounds().corners, camera, depth
            )
        corners = self.scene.objects[object_id].bounds.corners
        return compute_subject_masks(self.scene.get_object_rays(object_id), corners, camera, depth)

    @cached_property
    def scene_map(self) -> SceneMap:
        """The geometry of this state. Its object indices are object ids."""
        return self.build_scene_map({})

    @property
    def rays(self) -> RayCaster:
        """Casts against this state's geometry."""
        return self.scene_map.rays

    def build_scene_map(self, added_surfaces: Mapping[int, Surfaces]) -> SceneMap:
        """`added_surfaces` overrides the computed world surfaces of added objects, by id."""
        scene, additions = self.scene, []
        for instance in self.objects:
            if instance.model:
                surfaces = added_surfaces.get(instance.id) or self.get_surfaces(instance.id)
                additions.append(
                    (surfaces, SceneObject(instance.name, instance.category, surfaces.compute_bounds(), 0.0))
                )
            elif self._is_displaced(instance):
                scene = _replace_geometry(scene, instance.id, self.get_surfaces(instance.id))
        scene = extend_scene_map(scene, additions) if additions else scene
        if removed_ids := [instance.id for instance in self.objects if instance.is_removed]:
            is_kept = ~np.isin(scene.triangle_object_indices, removed_ids)
            scene = replace(
                scene,
                surfaces=scene.surfaces.select(is_kept),
                triangle_object_indices=scene.triangle_object_indices[is_kept],
            )
        return scene

    def _is_displaced(self, instance: ObjectState) -> bool:
        rest_placement = self.scene.objects[instance.id].rest_placement
        return instance.placement is not rest_placement or bool(instance.joint_angles)

    def _replace_objects(self, *changed: ObjectState) -> Self:
        by_id = {instance.id: instance for instance in changed}
        return replace(self, objects=tuple(by_id.get(instance.id, instance) for instance in self.objects))

    def _rotate_on_support(self, object_id: int, rotation: Array) -> Self:
        placement, points = self.objects[object_id].placement, self.get_points(object_id)
        before, after = (
            Box.create_from_points(points),
            Box.create_from_points((points - placement.position) @ rotation.T),
        )
        position = (before.center - after.center) * (1 - UP) + (before.low - after.low) * UP
        rotated = Placement(position, 0.0, placement.scale, tilt=rotation @ placement.rotation)
        return self.replace_placement(object_id, rotated)


def _replace_geometry(scene: SceneMap, object_id: int, surfaces: Surfaces) -> SceneMap:
    vertices, scene_objects = scene.surfaces.vertices.copy(), list(scene.objects)
    vertices[scene.surfaces.triangles[scene.triangle_object_indices == object_id]] = surfaces.get_corners()
    scene_objects[object_id] = replace(scene_objects[object_id], bounds=surfaces.compute_bounds())
    return replace(scene, surfaces=replace(scene.surfaces, vertices=vertices), objects=tuple(scene_objects))
