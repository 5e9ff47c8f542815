import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import binary_dilation

from engine.imaging.ground_mask import estimate_ground_mask
from engine.imaging.photographs import read_photograph
from tests.support.room_photographs import make_room_photograph


@settings(max_examples=15)
@given(
    st.sampled_from([(96, 96), (256, 256), (320, 180), (200, 280)]),
    st.sampled_from([(120, 75, 45), (60, 60, 65), (70, 90, 160)]),
    st.booleans(),
)
def test_mask_matches_floor(size, floor_color, is_mirrored):
    photograph, floor = make_room_photograph(size, floor_color)
    if is_mirrored:
        photograph, floor = np.fliplr(photograph), np.fliplr(floor)
    mask = estimate_ground_mask(photograph)
    assert not (mask & ~binary_dilation(floor, iterations=2)).any()
    assert mask.sum() > 0.7 * floor.sum()


def test_a_wall_that_reaches_the_bottom_is_not_ground():
    photograph, _ = make_room_photograph((320, 160))
    photograph[:, 250:] = 150, 170, 140
    mask = estimate_ground_mask(photograph)
    assert mask[-5, 150] and not mask[:, 252:].any()


@pytest.mark.parametrize("vanishing_x", [0.4, 0.5, 0.6])
@pytest.mark.parametrize("is_floor", [True, False], ids=["floor", "fence"])
def test_planks_are_ground_only_if_they_converge(vanishing_x, is_floor):
    y, x = np.mgrid[:1:512j, :1:512j]
    positions = (x - vanishing_x) / (np.maximum(y - 0.3, 0.1) if is_floor else 0.7)
    shades = np.random.default_rng(0).uniform(0.7, 1.1, 64)[np.floor(12 * positions).astype(int) % 64]
    shades[12 * positions % 1 < 0.12] = 0.5
    photograph = np.where(y[..., None] > 0.6, shades[..., None] * (160, 100, 50), (215, 215, 225))
    mask = estimate_ground_mask(photograph.astype(np.uint8))
    assert not mask[y < 0.58].any()
    assert mask[y > 0.85].mean() > 0.9 if is_floor else not mask.any()


def test_street_with_partly_indistinct_horizon_is_ground():
    photograph = np.full((256, 256, 3), 100, np.uint8)
    photograph[:136] = 240
    photograph[100:136, 100:156] = 100  # a building of the street's color
    assert estimate_ground_mask(photograph)[200:].all()


def test_a_seamless_backdrop_is_all_ground():
    assert estimate_ground_mask(np.full((90, 120, 3), 130, np.uint8))[45:].all()


@pytest.mark.parametrize("size", [(512, 512), (640, 384)])
def test_ground_masks_of_real_photographs(shared_data, size):
    masks = {
        path.stem: estimate_ground_mask(read_photograph(path, size))
        for path in (shared_data / "backgrounds").glob("*.jpg")
    }
    assert {name for name, mask in masks.items() if not mask.any()} == {"bakery", "city", "paris"}
    width, height = size

    def is_ground(name, x, y):
        """`x` and `y` are shares of the central square."""
        return masks[name][int(y * height), int(width / 2 + (x - 0.5) * height)]

    assert is_ground("kitchen", 0.45, 0.93) and is_ground("living_room", 0.5, 0.95)
    assert not is_ground("kitchen", 0.05, 0.8), "the drawers"
    assert not is_ground("living_room", 0.5, 0.8), "the sofa"
