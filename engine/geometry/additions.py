"""Extends a SceneMap with added geometry."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.geometry.scene_map import STRUCTURE, SceneMap, SceneObject
from engine.geometry.surfaces import Surfaces


def extend_scene_map(scene: SceneMap, additions: Sequence[tuple[Surfaces, SceneObject | None]]) -> SceneMap:
    """Each addition is one object, or structure if its object is None. Existing indices are unchanged."""
    existing, objects = scene.surfaces, list(scene.objects)
    vertices, triangles, part, parts = (
        [existing.vertices],
        [existing.triangles],
        [existing.part],
        list(existing.parts),
    )
    object_indices, instance = (
        [scene.triangle_object_indices],
        max((mesh_part.instance for mesh_part in parts), default=0),
    )
    for offset, (added, scene_object) in enumerate(additions, start=1):
        triangles.append(added.triangles + sum(map(len, vertices)))
        vertices.append(added.vertices)
        part.append(added.part + len(parts))
        parts += [replace(mesh_part, instance=instance + offset) for mesh_part in added.parts]
        object_indices.append(np.full(len(added.part), len(objects) if scene_object else STRUCTURE))
        objects += [scene_object] if scene_object else []
    surfaces = Surfaces(np.vstack(vertices), np.vstack(triangles), np.concatenate(part), tuple(parts))
    return replace(
        scene,
        surfaces=surfaces,
        triangle_object_indices=np.concatenate(object_indices),
        objects=tuple(objects),
    )
