import numpy as np
import pytest

from engine.scene_analysis.survey.darkness import compute_light_multiplier, is_dark

EVENLY_LIT_IMAGE = np.random.default_rng(0).uniform(0.1, 1, (16, 16, 3))


@pytest.mark.parametrize("gain", [1e-5, 1, 1e4])
def test_darkness_with_lamps_depends_only_on_contrast(gain):
    assert not is_dark([EVENLY_LIT_IMAGE * gain], has_lamps=True)
    assert is_dark([EVENLY_LIT_IMAGE * gain, EVENLY_LIT_IMAGE * gain / 1000], has_lamps=True)


def test_black_image_and_dim_emission_are_dark():
    assert is_dark([EVENLY_LIT_IMAGE * 0], has_lamps=True)
    assert is_dark([EVENLY_LIT_IMAGE / 1000], has_lamps=False)


def test_light_multiplier_scales_with_scene_luminance():
    assert (
        compute_light_multiplier([EVENLY_LIT_IMAGE * 0]),
        compute_light_multiplier([np.full((4, 4, 3), 100.0)]),
    ) == (1, 128)
