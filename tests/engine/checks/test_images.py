import numpy as np
import pytest

from engine.checks.images import SCENE_IMAGE_CHECKS, MaskedImage, ObjectContrastCheck, ObjectSeparationCheck
from engine.core.check import find_first_rejection

TILES = np.kron(np.random.default_rng(0).integers(70, 200, (12, 16, 1)), np.ones((8, 8, 3)))
RAMP = np.broadcast_to(np.linspace(90, 170, 128)[:, None], TILES.shape)


def create_column_mask(start, stop):
    mask = np.zeros(TILES.shape[:2], bool)
    mask[30:60, start:stop] = True
    return mask


@pytest.mark.parametrize(
    ("expected", "pixels", "mask", "occlusion_mask"),
    [
        (None, TILES, create_column_mask(40, 80), create_column_mask(0, 0)),
        ("subject_missing", TILES, create_column_mask(0, 0), create_column_mask(0, 0)),
        ("subject_hidden", TILES, create_column_mask(40, 55), create_column_mask(55, 80)),
        ("too_dark", TILES / 6, create_column_mask(40, 80), create_column_mask(0, 0)),
        ("too_bright", (TILES * 2.2).clip(0, 255), create_column_mask(40, 80), create_column_mask(0, 0)),
        ("featureless", RAMP, create_column_mask(40, 80), create_column_mask(0, 0)),
    ],
)
def test_each_image_defect_has_a_distinct_reason(expected, pixels, mask, occlusion_mask):
    image = MaskedImage(np.ascontiguousarray(pixels, np.uint8), mask, occlusion_mask)
    check_result = find_first_rejection(check.evaluate_candidate(image, {}) for check in SCENE_IMAGE_CHECKS)
    assert (check_result and check_result.reason) == expected


@pytest.mark.parametrize(
    ("color", "texture", "expected"),
    [((170, 130, 90), 45, "object_blends_in"), ((40, 70, 190), 45, None), ((200, 165, 130), 0, None)],
    ids=["camouflaged", "other hue", "plain background"],
)
def test_texture_does_not_count_as_contrast(color, texture, expected):
    shading = np.random.default_rng(0).normal(0, texture, (48, 64, 1)).repeat(2, axis=0).repeat(2, axis=1)
    background = (shading + np.array([170, 130, 90])).clip(0, 255).astype(np.uint8)
    mask = create_column_mask(40, 70)
    image = MaskedImage(
        np.where(mask[..., None], np.uint8(color), background), mask, create_column_mask(0, 0), background
    )
    assert ObjectContrastCheck().evaluate_candidate(image, {}).reason is None
    assert ObjectSeparationCheck().evaluate_candidate(image, {}).reason == expected


def test_an_object_between_the_shades_of_two_plain_surfaces_is_distinct():
    background = np.full(TILES.shape, 220, np.uint8)
    background[:45] = 40
    mask = create_column_mask(40, 70)
    image = MaskedImage(
        np.where(mask[..., None], np.uint8(130), background), mask, create_column_mask(0, 0), background
    )
    assert ObjectSeparationCheck().evaluate_candidate(image, {}).reason is None
