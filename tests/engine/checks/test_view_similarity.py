import numpy as np
import pytest

from engine.checks.view_similarity import TurntableViews, ViewDifferenceCheck


def draw_cabinet(left, has_door=False):
    mask = np.zeros((80, 80), bool)
    mask[15:65, left : left + 30] = True
    image = np.where(mask[..., None], 200, 90).repeat(3, axis=2).astype(np.uint8)
    if has_door:
        image[25:40, left + 5 : left + 20] = 40
    return image, mask


@pytest.mark.parametrize("shift", [0, 1, 6])
def test_views_that_differ_only_by_translation_are_rejected(shift):
    views = TurntableViews(
        *zip(draw_cabinet(20), draw_cabinet(20 + shift), draw_cabinet(20, has_door=True), strict=True)
    )
    reasons = [ViewDifferenceCheck().evaluate_candidate((views, index), {}).reason for index in range(3)]
    assert reasons == ["views_look_alike", "views_look_alike", None]
