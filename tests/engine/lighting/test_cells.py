import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engine.lighting.cells import EMPTY_TAG, MIN_SAMPLE_COUNT, TABLE_SIDE, build_cell_table


def get_slot(table, key):
    return table[int(key[1] * TABLE_SIDE), int(key[0] * TABLE_SIDE)]


@given(st.integers(0, 2**32))
def test_slot_stores_mean_of_one_cell_or_is_empty(seed):
    rng = np.random.default_rng(seed)
    cells = rng.random((12, 3), np.float32)
    cells[6:, :2] = cells[:6, :2]  # two cells collide in every slot
    cell_indices = rng.integers(12, size=50)
    light = rng.random((50, 3))
    table = build_cell_table(cells[cell_indices], light)
    for index, key in enumerate(cells):
        *mean, tag = get_slot(table, key)
        if tag == key[2]:
            assert np.sum(cell_indices == index) >= MIN_SAMPLE_COUNT
            np.testing.assert_allclose(mean, light[cell_indices == index].mean(axis=0), rtol=1e-5)
        else:
            assert tag in (EMPTY_TAG, cells[(index + 6) % 12, 2])


def test_no_samples_give_an_empty_table():
    assert (build_cell_table(np.zeros((0, 3)), np.zeros((0, 3)))[..., 3] == EMPTY_TAG).all()
