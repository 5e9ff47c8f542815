import numpy as np
import pytest

from assets_manifest.names import infer_name_from_label
from engine.geometry.rays import RayCaster
from engine.scene_analysis.survey.openings import find_lamp_positions, find_openings
from engine.scene_analysis.survey.scene_survey import survey_scene
from tests.engine.scene_analysis.block_scenes import (
    WIDTH,
    build_surfaces,
    make_furniture,
    make_room,
    transform_blocks,
)


def survey_room(shell, yaw_degrees=0):
    surfaces, _ = build_surfaces(
        transform_blocks(shell + make_furniture(np.random.default_rng(0)), yaw_degrees=yaw_degrees)
    )
    survey = survey_scene(surfaces, infer_name_from_label)
    return survey.space, survey.plan, RayCaster(surfaces)


@pytest.mark.parametrize("yaw_degrees", [0, 35, 200])
def test_an_opening_lies_just_inside_its_window(yaw_degrees):
    (opening,) = find_openings(*survey_room(make_room(), yaw_degrees))
    east = np.array([np.cos(np.radians(yaw_degrees)), np.sin(np.radians(yaw_degrees)), 0])
    assert opening.inward == pytest.approx(-east, abs=0.1)
    assert WIDTH / 2 - 0.2 < opening.center @ east < WIDTH / 2
    assert (opening.width, opening.height, opening.center[2]) == pytest.approx((2, 1.2, 1.6), abs=0.3)


def test_a_closed_room_has_no_opening():
    assert find_openings(*survey_room(make_room(window=False))) == []


def test_lamp_positions_are_separated_and_have_clearance():
    (first, first_clearance), (second, second_clearance) = find_lamp_positions(
        *survey_room(make_room()), count=2
    )
    assert np.linalg.norm(first - second) > 2
    assert min(first_clearance, second_clearance) > 0.6
