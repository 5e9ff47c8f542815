import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.geometry.orbit import OrbitPose
from engine.models.registry import INSTALL_VGGT, VGGT
from engine.scoring.metrics.viewpoint_error import compute_viewpoint_error
from engine.scoring.scorers.camera_scores import FAILED_VE


def make_world_to_camera(yaw, pitch, distance, focus=(0, 0, 0)):
    return OrbitPose(yaw, pitch, distance).create_camera(np.array(focus, float), 50, (8, 8)).world_to_camera


def test_error_matches_reference_implementation(shared_data):
    for case in json.loads((shared_data.parent / "reference/ve.json").read_text())["cases"]:
        error = compute_viewpoint_error(*(np.array(case["w2c"][name]) for name in ("src", "gt", "pred")))
        expected = case["xyz_err"], case["rot_err"], case["ve"]
        assert (error.position, error.rotation, error.total) == pytest.approx(expected, abs=1e-6), case[
            "name"
        ]


def test_half_zoom_has_half_position_error_and_no_rotation_error():
    error = compute_viewpoint_error(
        make_world_to_camera(30, 10, 6), make_world_to_camera(30, 10, 4), make_world_to_camera(30, 10, 5)
    )
    assert (error.position, error.rotation, error.total) == pytest.approx((0.5, 0, 0.25), abs=1e-6)


@given(st.floats(10, 180), st.floats(0.5, 500), st.tuples(*[st.floats(-50, 50)] * 3))
def test_unedited_error_is_scene_independent_and_below_failure_penalty(yaw, distance, focus):
    source, target = (
        make_world_to_camera(0, 20, distance, focus),
        make_world_to_camera(yaw, 20, distance, focus),
    )
    assert compute_viewpoint_error(source, target, target).total == pytest.approx(0, abs=1e-6)
    assert compute_viewpoint_error(source, target, source).total == pytest.approx(
        (1 + yaw / 90) / 2, abs=1e-6
    )
    assert compute_viewpoint_error(source, target, source).total < FAILED_VE


def test_vggt_install_hint_lists_imports_and_skips_declared_dependencies():
    dependencies_command, package_command = (command.split() for command in INSTALL_VGGT.split("&&"))
    assert set(VGGT.modules) - {"vggt"} <= set(dependencies_command) and "--no-deps" in package_command
