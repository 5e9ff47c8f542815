import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engine.geometry.camera import Camera
from engine.geometry.placement import VIEWS, Placement, compute_yaw_for_view

COORDINATES = st.floats(-3, 3)


@given(st.sampled_from(VIEWS), COORDINATES, COORDINATES, st.floats(0, 2 * np.pi))
def test_view_name_matches_front_direction_from_any_camera_position(view, x, y, azimuth):
    position, viewpoint = np.array([x, y, 0]), np.array([8 * np.cos(azimuth), 8 * np.sin(azimuth), 0])
    placement = Placement(position, compute_yaw_for_view(VIEWS.index(view), position, viewpoint), 1.0)
    camera = Camera.create_look_at(viewpoint, position, 50, (64, 64))
    right, _, away = np.sign((camera.rotation @ placement.rotation @ [0, -1, 0]).round(6))
    assert right == ("right" in view) - ("left" in view)
    assert away == ("rear" in view) - ("front" in view)
    assert placement.get_view_name(viewpoint) == view
    assert Placement(position, placement.yaw_degrees + 22, 1.0).get_view_name(viewpoint) is None
