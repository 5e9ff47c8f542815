import numpy as np
import pytest

from engine.geometry.camera import Camera
from engine.geometry.relations import RenderedInstance, find_relations
from tests.support.boxes import make_box

CAMERA = Camera.create_look_at(np.array([0, -6.0, 2.5]), np.zeros(3), 45, (200, 200))


def make_instance(reference, x, y, z=0.0, support=None):
    hull = make_box((x - 0.25, y - 0.25, z), (x + 0.25, y + 0.25, z + 0.5)).corners
    corners = CAMERA.project(hull)[0].round().astype(int)
    (left, top), (right, bottom) = corners.min(axis=0), corners.max(axis=0)
    mask = np.zeros((200, 200), bool)
    mask[top:bottom, left:right] = True
    return RenderedInstance(reference, support, hull, mask, np.zeros_like(mask))


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ([make_instance(2, 1, 0)], [(1, "left", 2)]),
        ([make_instance(2, 0.55, 0)], []),  # nearly touching
        ([make_instance(2, 0.1, 1)], [(2, "behind", 1)]),
        ([make_instance(2, 0.45, 1)], []),  # columns overlap too little
        ([make_instance(2, 1.5, 2)], [(1, "left", 2)]),  # further back, but off to a side
        ([make_instance(2, 0, 0.4)], []),  # not wholly further away
        ([make_instance(2, 0, 0, 0.5, support=1)], [(2, "on", 1)]),
        ([make_instance(2, 0, 0, 1.5, support=1)], []),  # no visible contact
        ([make_instance(2, 1, 0), make_instance(2, 2, 0)], [(1, "left", 2)]),
        ([make_instance(2, 1, 0), make_instance(2, -1, 0)], []),  # true of one copy only
    ],
)
def test_only_unambiguous_relations_are_found(others, expected):
    assert find_relations([make_instance(1, 0, 0), *others], CAMERA) == expected


def test_left_relation_requires_image_and_world_order_to_agree():
    far, near = make_instance(1, 1.6, 8), make_instance(2, 1.4, -1.5)
    assert far.box[2] + 10 < near.box[0]
    assert find_relations([far, near], CAMERA) == []
