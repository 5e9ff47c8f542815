import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engine.imaging.masks import compute_bounding_box
from engine.imaging.red_box import draw_red_box

BLANK = np.zeros((512, 600, 3), np.uint8)


@given(st.integers(0, 300), st.integers(0, 256), st.integers(3, 300), st.integers(3, 256), st.integers(0, 99))
def test_outline_matches_box_and_interior_is_unchanged(x, y, width, height, seed):
    box = x, y, x + width, y + height
    red = draw_red_box(BLANK, box, np.random.default_rng(seed)).any(axis=-1)
    assert compute_bounding_box(red) == box
    assert not red[y + height // 2, x + width // 2] and not BLANK.any()


def test_stroke_width_varies():
    rng = np.random.default_rng(0)
    stroke_widths = {
        draw_red_box(BLANK, (0, 0, 100, 100), rng)[50, :50].any(axis=-1).sum() for _ in range(40)
    }
    assert stroke_widths == {2, 3, 4, 5, 6}
