from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from engine.checks.placements import FreeSpaceCheck, PlacementCandidate
from engine.geometry.camera import Camera
from engine.geometry.ground import Ground
from engine.geometry.intersection import CollisionMesh, do_meshes_intersect
from engine.geometry.placement import ObjectHull, Placement
from engine.geometry.scene_map import STRUCTURE
from tests.support.boxes import OUTWARD_TRIANGLES, make_box, make_room_scene

TOLERANCE = 0.005


def make_mesh(*extents):
    vertices = np.concatenate([make_box(*extent).corners for extent in extents])
    return CollisionMesh.create_from_triangles(
        vertices, np.concatenate([OUTWARD_TRIANGLES + 8 * index for index in range(len(extents))])
    )


TABLE = ((0, 0, 0.7), (2, 1, 0.75)), ((0, 0, 0), (0.1, 1, 0.7)), ((1.9, 0, 0), (2, 1, 0.7))


@pytest.mark.parametrize(
    ("extent", "expected"),
    [
        (((0.5, 0.2, 0.75), (0.8, 0.5, 1)), False),
        (((0.5, 0.2, 0.747), (0.8, 0.5, 1)), False),
        (((0.5, 0.2, 0), (0.8, 0.5, 0.698)), False),
        (((2, 0, 0), (3, 1, 0.75)), False),
        (((0.5, 0.2, 0.73), (0.8, 0.5, 1)), True),
        (((0.5, 0.2, 0), (0.501, 0.201, 2)), True),
        (((-5, 0.3, -5), (5, 0.301, 9)), True),
        (((0.5, 0.2, 0.71), (0.6, 0.3, 0.73)), True),
        (((-1, -1, -1), (3, 2, 2)), True),
    ],
    ids=["on top", "uneven", "below", "beside", "sunk", "wire", "sheet", "enclosed", "enclosing"],
)
def test_contact_is_allowed_and_penetration_is_not(extent, expected):
    assert do_meshes_intersect(make_mesh(extent), make_mesh(*TABLE), TOLERANCE) == expected


@given(st.integers(0, 10**6))
def test_boxes_intersect_exactly_if_their_intervals_overlap(seed):
    rng = np.random.default_rng(seed)
    low, size = rng.uniform(0, 0.6, (2, 3)), rng.uniform(0.05, 1, (2, 3))
    overlap = ((low + size).min(axis=0) - low.max(axis=0)).min()
    assume(abs(overlap) > 2 * TOLERANCE)
    placed, fixed = make_mesh((np.zeros(3), size[0] / 2)), make_mesh((low[1], low[1] + size[1]))
    assert do_meshes_intersect(placed, fixed, TOLERANCE, Placement(low[0], 0, 2).matrix) == (overlap > 0)


@pytest.mark.parametrize(
    ("x", "yaw_degrees", "expected"), [(0, 0, 1), (1.3, 0, 1), (1.3, 45, 0), (1.6, 30, 0)]
)
def test_free_space_check_detects_thin_post_between_object_corners(x, yaw_degrees, expected):
    scene = make_room_scene(
        make_box((-4, -4, 0), (4, 4, 3)), {"post": make_box((1.85, 0.07, 0), (1.86, 0.08, 2))}
    )
    camera = Camera.create_look_at(np.array([0, -3.0, 1]), np.zeros(3), 60, (64, 64))
    shape, placement = (
        ObjectHull(make_box((-0.5, -0.5, 0), (0.5, 0.5, 1)).corners),
        Placement(np.array([x, 0, 0]), yaw_degrees, 1),
    )
    assert (
        FreeSpaceCheck().measure(
            PlacementCandidate(Ground.create_from_scene(scene, table_index=0), camera, shape, (placement,))
        )
        == expected
    )
    assert (
        FreeSpaceCheck().measure(
            PlacementCandidate(Ground.create_from_scene(scene), camera, shape, (placement,))
        )
        == 1
    ), "the post is removed as an obstacle"


@pytest.mark.parametrize(("height", "expected"), [(0.08, 1), (0.4, 0)])
def test_free_space_check_allows_low_grass(height, expected):
    scene = make_room_scene(
        make_box((-4, -4, 0), (4, 4, 3)), {"blade": make_box((0.1, 0.07, 0), (0.11, 0.08, height))}
    )
    scene = replace(
        scene,
        indoors=False,
        triangle_object_indices=np.full_like(scene.triangle_object_indices, STRUCTURE),
        objects=(),
    )
    camera = Camera.create_look_at(np.array([0, -3.0, 1]), np.zeros(3), 60, (64, 64))
    shape, placement = (
        ObjectHull(make_box((-0.3, -0.3, 0), (0.3, 0.3, 0.6)).corners),
        Placement(np.zeros(3), 0, 1),
    )
    assert (
        FreeSpaceCheck().measure(
            PlacementCandidate(Ground.create_from_scene(scene), camera, shape, (placement,))
        )
        == expected
    )
