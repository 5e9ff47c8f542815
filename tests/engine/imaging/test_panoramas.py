import numpy as np
import pytest

from engine.imaging.panoramas import compute_ground_radiance, sample_open_direction


@pytest.mark.parametrize(("degrees", "fraction"), [(180, 1), (90, 1), (30, 0.25)])
def test_ground_radiance_is_squared_sine_of_sky_cap_angle(degrees, fraction):
    panorama = np.zeros((180, 360, 3))
    panorama[:degrees] = 1, 2, 3
    assert compute_ground_radiance(panorama) == pytest.approx(fraction * np.array([1, 2, 3]), rel=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_open_direction_points_at_farthest_wall(seed):
    panorama = np.full((180, 360, 3), 0.5)
    panorama[125:] = panorama[105:, 40:140] = 0.3, 0.2, 0.1
    opening = sample_open_direction(panorama, np.random.default_rng(seed))
    assert np.degrees(opening.azimuth) == pytest.approx(90, abs=30)
    assert np.degrees(opening.edge) == pytest.approx(17, abs=1)
