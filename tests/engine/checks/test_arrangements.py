import numpy as np
import pytest

from engine.checks.appearance import AppearanceDescriptor
from engine.checks.arrangements import (
    AppearanceDistanceCheck,
    ColorConfusionCheck,
    OutlineClarityCheck,
    RenderedGroup,
    compute_mean_color,
)
from engine.checks.images import MaskedImage
from engine.geometry.relations import RenderedInstance

RED, BLUE = (180, 40, 40), (40, 60, 180)


def create_patch(color, width=24, height=24, ground=(128, 128, 128)):
    mask = np.zeros((48, 48), bool)
    mask[24 - height // 2 : 24 + height // 2, 24 - width // 2 : 24 + width // 2] = True
    return np.where(mask[..., None], color, ground).astype(np.uint8), mask


def build_appearance(*sides):
    return AppearanceDescriptor.create_from_images(*map(list, zip(*(sides * 4)[:4], strict=True)))


@pytest.mark.parametrize(
    ("other", "is_distinct"),
    [
        (build_appearance(create_patch(BLUE)), True),
        (build_appearance(create_patch(RED, 8, 44)), True),
        (build_appearance(create_patch((160, 36, 36))), False),  # a lighting difference
        (build_appearance(create_patch(RED, 26, 22)), False),  # a viewpoint difference
        (
            build_appearance(create_patch(BLUE), create_patch(BLUE), create_patch(RED), create_patch(BLUE)),
            False,
        ),  # identical from the rear
    ],
)
def test_appearance_distance_rejects_similar_hard_negative(other, is_distinct):
    assert (
        AppearanceDistanceCheck()
        .evaluate_candidate((build_appearance(create_patch(RED)), [other]), {})
        .reason
        is None
    ) == is_distinct


def test_confusable_negative_is_omitted_unless_it_is_the_only_one():
    pixels, mask = create_patch((120, 120, 120))
    colors = dict(
        enumerate(
            compute_mean_color(*create_patch(color)) for color in ((235,) * 3, (110,) * 3, (20, 20, 250))
        )
    )
    instances = [RenderedInstance(0, None, np.zeros((1, 3)), mask, ~mask)]
    assert ColorConfusionCheck().find_confusable_negatives(
        RenderedGroup(pixels, instances, [], {0: [1, 2]}, colors), {}
    ) == {1}
    assert (
        ColorConfusionCheck().find_confusable_negatives(
            RenderedGroup(pixels, instances, [], {0: [1]}, colors), {}
        )
        == set()
    )


def test_appearance_distance_depends_on_hue_more_than_saturation():
    def is_distinct(one, other):
        return (
            AppearanceDistanceCheck()
            .evaluate_candidate(
                (build_appearance(create_patch(one)), [build_appearance(create_patch(other))]), {}
            )
            .reason
            is None
        )

    assert not is_distinct((70, 170, 30), (45, 140, 70))
    assert is_distinct((220, 185, 60), (210, 115, 45))


@pytest.mark.parametrize(("ground", "reason"), [(BLUE, None), ((176, 42, 40), "outline_lost")])
def test_outline_clarity_rejects_object_of_background_color(ground, reason):
    pixels, mask = create_patch(RED, ground=ground)
    assert OutlineClarityCheck().evaluate_candidate(MaskedImage(pixels, mask, ~mask), {}).reason == reason


@pytest.mark.parametrize(
    ("rendered_color", "reason"), [((215, 215, 215), None), ((120, 120, 120), "looks_like_negative")]
)
def test_color_confusion_rejects_shaded_white_object_with_gray_negative(rendered_color, reason):
    pixels, mask = create_patch(rendered_color)
    colors = {
        1: compute_mean_color(*create_patch((235, 235, 235))),
        2: compute_mean_color(*create_patch((110, 110, 110))),
    }
    group = RenderedGroup(
        pixels, [RenderedInstance(1, None, np.zeros((1, 3)), mask, ~mask)], [], {1: [2]}, colors
    )
    assert ColorConfusionCheck().evaluate_candidate(group, {}).reason == reason
