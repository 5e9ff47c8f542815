import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.scoring.metrics.motion import compare_flows, motion_reward

FORMULAS = ["code", "paper"]


def make_flow(x, y, scale=1):
    """Returns a flow with a diagonal of 50 x `scale` pixels, a quarter of which moves by (x, y)."""
    flow = np.zeros((30 * scale, 40 * scale, 2))
    flow[: 15 * scale, : 20 * scale] = x * scale, y * scale
    return flow


def test_terms_match_reference_implementation(shared_data):
    cases = json.loads((shared_data.parent / "reference/motion_reward.json").read_text())["cases"]
    assert len(cases) == 12
    for case in cases:
        flows = case["flow_pred"], case["flow_gt"]
        terms = compare_flows(*flows, "code")
        actual = {
            "reward": motion_reward(*flows),
            "continuous": motion_reward(*flows, rounded=False),
            "d_mag": terms.magnitude,
            "d_dir": terms.direction,
            "move": terms.movement_penalty,
            "d_comb": terms.distance,
            "mean_mag_gt": terms.mean_true,
            "mean_mag_pred": terms.mean_predicted,
        }
        assert actual == pytest.approx({name: case[name] for name in actual}, abs=1e-5), case["name"]


def test_magnitude_is_per_component_in_code_and_summed_in_paper():
    code, paper = (compare_flows(make_flow(0, 0), make_flow(3, 4), formula) for formula in FORMULAS)
    static_term = 0.75 * 1e-6**0.4
    assert code.magnitude == pytest.approx(static_term + (0.06**0.4 + 0.08**0.4) / 8, abs=1e-5)
    assert paper.magnitude == pytest.approx(static_term + 0.14**0.4 / 4, abs=1e-5)


def test_paper_formula_weights_direction_by_true_magnitude():
    true, predicted = make_flow(9, 0), make_flow(9, 0)
    true[15:, 20:], predicted[15:, 20:] = (1, 0), (-1, 0)
    assert compare_flows(predicted, true, "code").direction == pytest.approx(0.5)
    assert compare_flows(predicted, true, "paper").direction == pytest.approx(0.1)


def test_zero_flow_has_high_reward_and_zero_alignment():
    assert motion_reward(make_flow(0, 0), make_flow(8, 0)) == 0.8
    assert compare_flows(make_flow(0.5, 0), make_flow(8, 0), "paper").alignment == 0


def test_alignment_decreases_with_flow_error():
    edits = [(8, 0), (6, 0), (6, 4), (0, 8), (-8, 0)]
    scores = [compare_flows(make_flow(*edit), make_flow(8, 0), "paper").alignment for edit in edits]
    assert scores[0] == pytest.approx(100) and all(np.diff(scores) < 0)


def test_zero_flow_aligns_with_zero_true_flow():
    assert compare_flows(make_flow(0, 0), make_flow(0, 0), "paper").alignment == pytest.approx(100)


@given(st.lists(st.floats(-60, 60), min_size=4, max_size=4), st.sampled_from(FORMULAS))
def test_scores_are_bounded_and_independent_of_resolution(moves, formula):
    small, large = (
        compare_flows(make_flow(*moves[:2], scale), make_flow(*moves[2:], scale), formula) for scale in (1, 2)
    )
    assert small.reward in (0, 0.2, 0.4, 0.6, 0.8, 1) and 0 <= small.alignment <= 100
    assert small.continuous_reward == pytest.approx(large.continuous_reward)


@pytest.mark.parametrize(
    ("flow", "message"),
    [
        (np.zeros((2, 30, 40)), r"\(height, width, 2\), not \(2, 30, 40\)"),
        (np.zeros((30, 41, 2)), "differ in shape"),
        (make_flow(np.nan, 0), "NaN"),
    ],
)
def test_invalid_flow_is_rejected(flow, message):
    with pytest.raises(ValueError, match=message):
        motion_reward(flow, make_flow(1, 0))
