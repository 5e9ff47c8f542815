import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engine.geometry.placement import ObjectHull
from engine.geometry.top_surfaces import TopSurface
from engine.planning.layouts import LayoutObject, compute_slot_bounds, sample_layout
from tests.support.boxes import make_box


def sample_layout_object(kind, rng):
    x, y, z = rng.uniform(0.3, 1, 3) * rng.choice([0.35, 0.8])
    shape = ObjectHull(make_box((-x / 2, -y / 2, 0), (x / 2, y / 2, z)).corners)
    top = TopSurface(np.array([0, 0, z]), min(x, y) / 2)
    return LayoutObject(kind, shape, top, max(x, y, z) < 0.4, rng.choice([-30, 30]))


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_layout_objects_are_disjoint_supported_and_of_distinct_kinds(seed, max_count):
    rng = np.random.default_rng(seed)
    layout_objects = {index: sample_layout_object(str(index // 2), rng) for index in range(20)}
    slots = sample_layout(layout_objects, 7, max_count, rng)
    chosen = {slot.reference: slot for slot in slots}
    assert slots[0].reference == 7 and all(slot.reference != 7 for slot in slots[1:])
    assert len({slot.layout_object.kind for slot in slots}) == len(chosen) <= max_count
    for slot in slots:
        support_height = 0 if slot.support is None else compute_slot_bounds([chosen[slot.support]]).high[2]
        assert np.isclose(compute_slot_bounds([slot]).low[2], support_height)
    for first, second in itertools.combinations((compute_slot_bounds([slot]) for slot in slots), 2):
        assert (np.minimum(first.high, second.high) - np.maximum(first.low, second.low)).min() < 1e-9
