"""Scenes of boxes for ray casts, without Blender."""

import numpy as np

from engine.geometry.box import Box
from engine.geometry.scene_map import STRUCTURE, SceneMap, SceneObject
from engine.geometry.surfaces import Part, Surfaces

QUADS = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
OUTWARD_TRIANGLES = np.array([face for a, b, c, d in QUADS for face in ((a, b, c), (a, c, d))], np.int32)


def make_box(low, high):
    return Box(np.array(low, float), np.array(high, float))


def make_room_scene(room, scene_objects, see_through=()):
    """`scene_objects` maps names to boxes. Only the first has a positive salience."""
    boxes = [room, *scene_objects.values()]
    triangles = [OUTWARD_TRIANGLES[:, ::-1]] + [
        OUTWARD_TRIANGLES + 8 * index for index in range(1, len(boxes))
    ]
    parts = tuple(
        Part((name,), index, "", name in see_through) for index, name in enumerate(["room", *scene_objects])
    )
    part = np.repeat(np.arange(len(boxes), dtype=np.int32), 12)
    vertices = np.concatenate([bounds.corners for bounds in boxes]).astype(np.float32)
    return SceneMap(
        Surfaces(vertices, np.concatenate(triangles), part, parts),
        np.where(part == 0, STRUCTURE, part - 1),
        tuple(
            SceneObject(name, name, bounds, float(index == 0))
            for index, (name, bounds) in enumerate(scene_objects.items())
        ),
        room,
        True,
        "room",
        (),
    )
