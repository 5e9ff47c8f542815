"""A check's limit in one run, and histograms of its scores that always have an edge at that limit."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.arrays import Array
from engine.core.catalog import Catalog

FINE_BIN_COUNT = 2000  # on each side of the limit; the outermost bins include all scores beyond them
MAX_BAR_COUNT = 40
BAR_WIDTHS = (1, 2, 5, 10, 20, 50, 100)  # in fine bins
TAIL_FRACTION = 0.01


@dataclass(frozen=True)
class Threshold:
    limit: float
    is_upper_bound: bool

    @property
    def bin_width(self) -> float:
        """The width of a fine bin. It depends only on `limit`, so histograms merge across shards."""
        return 10.0 ** math.floor(math.log10(max(abs(self.limit), 1e-3) / 5 if self.limit else 0.01))

    def compute_margins(self, scores: Array) -> Array:
        """Returns each score's signed distance from `limit`, negative if the score fails."""
        return self.limit - scores if self.is_upper_bound else scores - self.limit

    def compute_bins(self, scores: Array) -> Array:
        """Returns bin indices, which are negative exactly for the failing scores."""
        margins = self.compute_margins(scores)
        bins = np.floor(np.clip(margins / self.bin_width, -FINE_BIN_COUNT, FINE_BIN_COUNT - 1) + 1e-6)
        return np.where(margins < 0, np.minimum(bins, -1), bins).astype(np.int64)

    def build_bars(self, bins: Array, is_kept: Array, counts: Array) -> list[dict[str, Any]]:
        """Returns bars in ascending score order. An edge of None is unbounded: that bar includes a tail."""
        bin_bounds = [-1, 0]
        for mask in (is_kept, ~is_kept):
            if mask.any():
                bin_bounds += _compute_weighted_quantiles(
                    bins[mask], counts[mask], [TAIL_FRACTION, 1 - TAIL_FRACTION]
                )
        width = next(
            (
                bar_width
                for bar_width in BAR_WIDTHS
                if (max(bin_bounds) - min(bin_bounds)) / bar_width < MAX_BAR_COUNT
            ),
            100,
        )
        first, last = min(bin_bounds) // width, max(bin_bounds) // width
        bar_indices = np.clip(bins // width, first, last)
        bars = []
        for bar_index in range(first, last + 1):
            low, high = bar_index * width, (bar_index + 1) * width
            edges = [
                None
                if bar_index == first and bins.min() < max(low, 1 - FINE_BIN_COUNT)
                else self._compute_edge_score(low),
                None
                if bar_index == last and bins.max() >= min(high, FINE_BIN_COUNT - 1)
                else self._compute_edge_score(high),
            ]
            bars.append(
                {
                    "edges": edges[::-1] if self.is_upper_bound else edges,
                    "passes": bar_index >= 0,
                    "kept": int(counts[(bar_indices == bar_index) & is_kept].sum()),
                    "rejected": int(counts[(bar_indices == bar_index) & ~is_kept].sum()),
                }
            )
        return bars[::-1] if self.is_upper_bound else bars

    def _compute_edge_score(self, edge: int) -> float:
        return round(self.limit + edge * self.bin_width * (-1 if self.is_upper_bound else 1), 8)


def resolve_thresholds(config: Mapping[str, Any], catalog: Catalog) -> dict[str, Threshold]:
    limits = config.get("limits", {})
    return {
        name: Threshold(limits.get(name, check.limit), check.is_upper_bound)
        for name, check in catalog.checks.items()
    }


def _compute_weighted_quantiles(values: Array, counts: Array, fractions: list[float]) -> list[int]:
    order = np.argsort(values)
    cumulative_counts = np.cumsum(counts[order])
    return values[order][
        np.searchsorted(cumulative_counts, np.multiply(fractions, cumulative_counts[-1]))
    ].tolist()
