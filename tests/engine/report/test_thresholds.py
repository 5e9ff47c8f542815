import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engine.report.thresholds import MAX_BAR_COUNT, Threshold

SCORES = st.one_of(st.floats(-1, 1), st.floats(-1e4, 1e4)).map(lambda value: round(value, 4))


@given(SCORES, st.booleans(), st.lists(SCORES, max_size=150))
def test_bars_partition_scores_at_limit(limit, is_upper_bound, scores):
    threshold, scores = Threshold(limit, is_upper_bound), np.array([limit, *scores])
    is_kept = scores <= limit if is_upper_bound else scores >= limit
    bars = threshold.build_bars(threshold.compute_bins(scores), is_kept, np.ones(len(scores), int))
    assert len(bars) <= MAX_BAR_COUNT + 1
    assert sum(bar["kept"] for bar in bars if bar["passes"]) == is_kept.sum()
    assert sum(bar["rejected"] for bar in bars if not bar["passes"]) == (~is_kept).sum()
    for bar in bars:
        low, high = (
            end if edge is None else edge for edge, end in zip(bar["edges"], (-9e9, 9e9), strict=True)
        )
        inside = (low < scores) & (scores <= high) if is_upper_bound else (low <= scores) & (scores < high)
        assert bar["kept"] + bar["rejected"] == inside.sum()
