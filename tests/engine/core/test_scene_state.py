"""Scene states, without Blender."""

import numpy as np
import pytest

from assets_manifest.origins import BuiltinObject
from engine.core.scene_state import SceneState
from engine.geometry.box import Box
from engine.geometry.camera import UP
from engine.geometry.placement import Placement
from engine.geometry.scene_map import SceneMap, SceneObject
from engine.geometry.support import find_settling_rotation, find_supports
from pipelines.tasks.shared.props import build_builtin_model

TABLE_ID, LAPTOP_ID = 0, 1


@pytest.fixture(scope="module")
def state():
    """A scene that is one table, with a laptop added on top of it."""
    surfaces = build_builtin_model(BuiltinObject("dining table", 0)).surfaces
    table = SceneObject("table", "table", surfaces.compute_bounds(), 1.0)
    scene = SceneMap(
        surfaces, np.zeros(len(surfaces.triangles), int), (table,), table.bounds, False, None, ()
    )
    laptop = build_builtin_model(BuiltinObject("laptop", 0))
    placement = Placement(table.bounds.high * UP, 30.0, 1.0)
    return SceneState.create_from_scene(scene).add_object(laptop, placement, "laptop", support_id=TABLE_ID)


def find_object_below(state, x=0.0):
    """The id of the first object under a point, or None."""
    [triangle] = state.rays.cast_rays(np.array([x, 0, 3.0]), -UP).triangle
    return None if triangle < 0 else state.scene_map.triangle_object_indices[triangle]


def test_ray_casts_follow_each_state_and_ids_are_stable(state):
    without_table = state.remove_objects(TABLE_ID)
    moved_table = state.replace_placement(TABLE_ID, Placement(np.array([5.0, 0, 0]), 0.0, 1.0))
    assert find_object_below(state.remove_objects(LAPTOP_ID)) == TABLE_ID
    assert (find_object_below(without_table), find_object_below(without_table, 0.4)) == (LAPTOP_ID, None)
    assert (find_object_below(moved_table, 5), find_object_below(moved_table, 0.4)) == (TABLE_ID, None)
    assert (find_object_below(state), find_object_below(state, 0.4)) == (LAPTOP_ID, TABLE_ID)
    assert moved_table.get_changed_ids(state) == [TABLE_ID]
    assert state.get_supported_ids(TABLE_ID) == [LAPTOP_ID]


def test_a_joint_moves_only_its_part_and_keeps_the_topology(state):
    [lid] = state.objects[LAPTOP_ID].joints
    closed = state.replace_joint_angle(LAPTOP_ID, "lid", lid.angle_range[1])
    before, after = state.get_surfaces(LAPTOP_ID), closed.get_surfaces(LAPTOP_ID)
    has_moved = np.abs(after.get_corners() - before.get_corners()).max(axis=(1, 2)) > 1e-5
    assert np.flatnonzero(has_moved).tolist() == list(lid.triangles)
    assert before.compute_bounds().size[2] > 0.2 and after.compute_bounds().size[2] < 0.04
    assert (closed.scene_map.surfaces.triangles == state.scene_map.surfaces.triangles).all()
    assert not closed.replace_joint_angle(LAPTOP_ID, "lid", 0).get_changed_ids(state)


@pytest.mark.parametrize(("name", "degrees", "message"), [("door", 0, "'door'"), ("lid", 170, "degrees=170")])
def test_an_unknown_joint_or_an_impossible_angle_is_an_error(state, name, degrees, message):
    with pytest.raises(ValueError, match=message):
        state.replace_joint_angle(LAPTOP_ID, name, degrees)


@pytest.mark.parametrize("object_id", [TABLE_ID, LAPTOP_ID])
def test_a_rotated_object_stays_on_its_support(state, object_id):
    rotated = state.rotate_object(object_id, [0, 1, 0], 90)
    before, after = (current.get_surfaces(object_id).compute_bounds() for current in (state, rotated))
    assert rotated.objects[object_id].placement.rotation @ UP == pytest.approx([1, 0, 0])
    assert after.size == pytest.approx(before.size[::-1], abs=1e-5)
    assert [*after.center[:2], after.low[2]] == pytest.approx([*before.center[:2], before.low[2]], abs=1e-5)


def test_a_tilted_box_settles_on_its_nearest_face():
    cosine, sine = np.cos(0.3), np.sin(0.3)
    tilt = np.array([[cosine, 0, sine], [0, 1, 0], [-sine, 0, cosine]])
    corners = Box(np.zeros(3), np.array([1.0, 2, 3])).corners @ tilt.T
    assert find_settling_rotation(corners) @ tilt == pytest.approx(np.eye(3), abs=1e-6)


def test_supports_are_inferred_from_bounding_boxes():
    table, mug, chair = (
        Box(np.array(low, float), np.array(high, float))
        for low, high in (
            ((0, 0, 0), (2, 1, 0.7)),
            ((1, 0.4, 0.7), (1.1, 0.5, 0.8)),
            ((0, 0, 0), (0.5, 0.5, 0.9)),
        )
    )
    assert find_supports([table, mug, chair], 1.0) == [None, 0, None]
