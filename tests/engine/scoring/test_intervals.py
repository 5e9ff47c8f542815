import numpy as np
import pytest
from scipy import stats

from engine.scoring.intervals import Estimate, compute_estimate


def estimate_mean(values, origins, **options):
    return compute_estimate(
        {"x": np.array(values, float)}, np.array(origins), lambda means: means["x"], **options
    )


@pytest.mark.parametrize("count", [3, 12])
def test_coverage_with_correlated_cases(count):
    rng, covered, covered_if_independent = np.random.default_rng(0), [], []
    for _ in range(400):
        origins = np.repeat(np.arange(count), rng.integers(8, 40, count))
        values = rng.normal(size=count)[origins] + rng.normal(0, 0.3, len(origins))
        for units, outcomes in ((origins, covered), (np.arange(len(origins)), covered_if_independent)):
            interval = estimate_mean(values, units)
            outcomes.append(interval.low < 0 < interval.high)
    assert 0.9 < np.mean(covered) < 0.99 and np.mean(covered_if_independent) < 0.5


@pytest.mark.parametrize("origins", ["abcde", "aaaaa"])
def test_independent_cases_and_single_origin_get_t_interval(origins):
    values = [0.1, 0.5, 0.4, 0.9, 0.3]
    interval = estimate_mean(values, list(origins))
    assert (interval.low, interval.high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


def test_zero_variance_gets_binomial_interval_and_bounds_are_respected():
    interval = estimate_mean([1, 1, 1], list("abc"), bounds=(0, 1))
    assert (interval.low, interval.high) == pytest.approx(stats.binomtest(3, 3).proportion_ci())
    assert estimate_mean([0, 1], list("ab"), bounds=(0, 1)) == Estimate(0.5, 0, 1)


def test_more_successes_from_same_origins_do_not_narrow_interval():
    assert estimate_mean([1] * 90, list("abc") * 30, bounds=(0, 1)) == estimate_mean(
        [1] * 3, list("abc"), bounds=(0, 1)
    )


def test_single_case_has_no_interval_and_nan_has_no_estimate():
    assert estimate_mean([0.4], ["a"]) == Estimate(0.4, None, None)
    assert estimate_mean([np.nan], ["a"]) is None


def test_paired_difference_cancels_shared_variance():
    difficulty = np.random.default_rng(0).normal(size=20)
    columns = {"prediction": difficulty + 0.1, "baseline": difficulty}
    interval = compute_estimate(
        columns, np.arange(20) // 4, lambda means: means["prediction"] - means["baseline"]
    )
    assert (interval.low, interval.high) == pytest.approx((0.1, 0.1))
