"""95% confidence intervals for correlated cases.

The cases of one origin share a scene, so they count as one sample. The variance is the leave-one-origin-out
jackknife estimate, used with Student's t. A test split has few origins, for which bootstrap intervals would
be far too narrow.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from engine.arrays import Array

CONFIDENCE = 0.95
MIN_HALF_WIDTH = 1e-6

Statistic = Callable[[Mapping[Any, Array]], Array]


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None  # None for a single case
    high: float | None


def compute_estimate(
    columns: Mapping[Any, Array],
    origins: Array,
    statistic: Statistic,
    bounds: tuple[float, float] = (-math.inf, math.inf),
) -> Estimate | None:
    """`statistic` is a function of the column means. A column has one value or NaN per case.

    With a single origin the cases count as independent, and the interval applies only to that origin.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        value = float(statistic({name: _compute_mean(column) for name, column in columns.items()}))
        if math.isnan(value):
            return None
        # A few origins can agree by chance, so the interval is at least as wide as for independent cases.
        groupings = np.unique(origins, return_inverse=True)[1], np.arange(len(origins))
        half_width = max(
            filter(
                math.isfinite,
                (_compute_half_width(columns, unit_indices, statistic) for unit_indices in groupings),
            ),
            default=None,
        )
    if half_width is None:
        return Estimate(value, None, None)
    if half_width < MIN_HALF_WIDTH and math.isfinite(bounds[1] - bounds[0]):
        # Zero variance in a small sample proves little, so use the Clopper-Pearson bound on the fraction of
        # cases that could differ.
        sample_count = origin_count if (origin_count := len(set(origins))) > 1 else len(origins)
        unseen_fraction = 1 - ((1 - CONFIDENCE) / 2) ** (1 / sample_count)
        return Estimate(value, *(value + unseen_fraction * (bound - value) for bound in bounds))
    return Estimate(value, max(bounds[0], value - half_width), min(bounds[1], value + half_width))


def _compute_mean(column: Array) -> Array:
    return np.nansum(column) / np.isfinite(column).sum()


def _compute_half_width(columns: Mapping[Any, Array], unit_indices: Array, statistic: Statistic) -> float:
    """Returns NaN if there are too few units."""

    def compute_leave_one_out_means(column: Array) -> Array:
        sums, counts = (
            np.bincount(unit_indices, np.nan_to_num(column)),
            np.bincount(unit_indices, np.isfinite(column)),
        )
        return np.where(counts < counts.sum(), (sums.sum() - sums) / (counts.sum() - counts), np.nan)

    replicates = statistic({name: compute_leave_one_out_means(column) for name, column in columns.items()})
    unit_count = len(replicates)
    return float(
        stdtrit(unit_count - 1, (1 + CONFIDENCE) / 2) * np.sqrt((unit_count - 1) * np.var(replicates))
    )
