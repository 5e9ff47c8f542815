import numpy as np
import pytest

from engine.checks.poses import POSE_CHECKS, PoseCandidate
from engine.core.check import evaluate_until_rejected
from engine.geometry.camera import Camera
from engine.geometry.subject import Subject
from tests.support.boxes import make_box, make_room_scene

ROOM = make_box((-4, -4, 0), (4, 4, 3))
CRATE = make_box((-0.4, -0.4, 0), (0.4, 0.4, 0.8))
VALID_POSITION = (0.3, -2.5, 1.3)


def get_reject_reason(position, *others, crate=CRATE, fov=55, see_through=(), limits=None):
    scene_objects = {"crate": crate} | {f"other{index}": other for index, other in enumerate(others)}
    subject = Subject(make_room_scene(ROOM, scene_objects, see_through), 0)
    camera = Camera.create_look_at(np.array(position, float), subject.focus, fov, (64, 48))
    return evaluate_until_rejected(POSE_CHECKS, PoseCandidate(subject, camera), limits or {})[-1].reason


@pytest.mark.parametrize(
    ("expected", "position", "others"),
    [
        (None, VALID_POSITION, []),
        ("outside_room", (0, -5, 1), []),
        ("outside_room", (0, -2, 3.4), []),
        ("too_close_to_surface", (0, -3.9, 1), []),
        ("inside_geometry", VALID_POSITION, [make_box((-0.2, -3, 0.1), (0.8, -2, 2))]),
        ("sight_blocked", VALID_POSITION, [make_box((-1, -1.5, 0), (1, -1.4, 2))]),
        ("subject_cut_off", (0, -0.9, 0.6), []),
        ("subject_blocked", (0, -2.5, 0.6), [make_box((-1, -0.6, 0), (1, -0.5, 0.4))]),
        ("foreground_in_the_way", (0, -2.5, 1.3), [make_box((0.25, -1.9, 0), (1, -1.8, 2.5))]),
    ],
)
def test_each_pose_defect_has_a_distinct_reason(expected, position, others):
    assert get_reject_reason(position, *others) == expected


def test_a_small_subject_is_rejected():
    assert (
        get_reject_reason(VALID_POSITION, crate=make_box((0, 0, 0), (0.1, 0.1, 0.1))) == "subject_too_small"
    )


def test_a_view_filled_by_a_wall_is_rejected():
    assert (
        get_reject_reason((0, 2, 1.5), crate=make_box((-0.3, 3.7, 1.3), (0.3, 4, 1.7))) == "wall_fills_view"
    )


def test_glass_does_not_occlude_the_subject():
    assert (
        get_reject_reason(VALID_POSITION, make_box((-1, -0.9, 0), (1, -0.8, 1)), see_through=["other0"])
        is None
    )


def test_limits_come_from_the_config():
    assert get_reject_reason(VALID_POSITION, limits={"clearance": 2.0}) == "too_close_to_surface"
