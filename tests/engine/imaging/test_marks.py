import numpy as np
import pytest
from scipy import ndimage

from engine.imaging.marks import MARK_COLORS, choose_mark, draw_marks

GRAY_IMAGE = np.full((200, 200, 3), 128, np.uint8)


def make_instance_id_map():
    """A ring, and two blocks that touch."""
    instance_id_map = np.zeros((200, 200), np.uint8)
    instance_id_map[20:80, 20:80], instance_id_map[120:160, 40:80], instance_id_map[120:160, 80:120] = 1, 2, 3
    instance_id_map[32:68, 32:68] = 0
    return instance_id_map


@pytest.mark.parametrize("style", ["dot", "tint"])
def test_each_instance_gets_one_separate_mark(style):
    instance_id_map = make_instance_id_map()
    marked = draw_marks(GRAY_IMAGE, instance_id_map, style, "magenta").astype(int)
    marks, count = ndimage.label(marked[..., 0] - marked[..., 1] > 100)
    assert [set(instance_id_map[marks == mark]) for mark in range(1, count + 1)] == [{1}, {2}, {3}]


def test_a_box_lies_just_outside_its_instance():
    instance_id_map = (make_instance_id_map() == 1).astype(np.uint8)
    drawn = (draw_marks(GRAY_IMAGE, instance_id_map, "box", "red") != GRAY_IMAGE).any(axis=-1)
    assert ndimage.find_objects(drawn.astype(int)) == [(slice(19, 81), slice(19, 81))]
    assert not drawn[20:80, 20:80].any()


def test_choose_mark_avoids_overlapping_boxes_and_common_colors():
    instance_id_map, pixels = make_instance_id_map(), GRAY_IMAGE.copy()
    instance_id_map[40:60, 40:60], pixels[:50] = 4, (220, 30, 200)
    styles, colors = zip(
        *(choose_mark(pixels, instance_id_map, np.random.default_rng(seed)) for seed in range(30)),
        strict=True,
    )
    assert set(styles) == {"dot", "tint"}
    assert set(colors) == set(MARK_COLORS) - {"magenta"}


def test_tint_is_never_magenta():
    chosen = {
        choose_mark(GRAY_IMAGE, make_instance_id_map(), np.random.default_rng(seed)) for seed in range(60)
    }
    assert ("dot", "magenta") in chosen and ("tint", "magenta") not in chosen
