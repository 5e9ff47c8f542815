"""Finds fragments and small clusters that lie apart from a model, such as the noise of a scan."""

import numpy as np

from engine.arrays import Array
from engine.geometry.box import Box
from engine.scene_analysis.survey.components import Extents

CORE_QUANTILE = 0.03  # of the area, on each side of each axis
MAX_TOTAL_AREA_FRACTION = 0.05
# Fractions of the diagonal of the box around everything that is not stray.
MAX_STRAY_SIZE, MIN_GAP = 0.15, 0.015
MIN_GAP_TO_SIZE = 0.5


def find_strays(components: Extents) -> Array:
    """(N,) mask of the small components that a gap separates from the bounding box of all others."""
    core = Box(
        np.quantile(components.low, CORE_QUANTILE, axis=0, weights=components.area, method="inverted_cdf"),
        np.quantile(
            components.high, 1 - CORE_QUANTILE, axis=0, weights=components.area, method="inverted_cdf"
        ),
    )
    # By area too, since a sliver is long and still invisible.
    size = np.minimum(components.diagonal, 2 * np.sqrt(components.area))
    outside = np.arange(len(components))
    while len(outside):
        offset = np.maximum(core.low - components.high[outside], components.low[outside] - core.high)
        gap = np.linalg.norm(offset.clip(min=0), axis=1)
        is_attached = gap <= np.maximum(MIN_GAP * core.diagonal, MIN_GAP_TO_SIZE * size[outside])
        is_attached |= size[outside] > MAX_STRAY_SIZE * core.diagonal
        if not is_attached.any():
            break
        core = Box.create_from_points(
            np.vstack([core.corners, components.compute_bounds(outside[is_attached]).corners])
        )
        outside = outside[~is_attached]
    is_stray = np.zeros(len(components), bool)
    is_stray[outside] = components.area[outside].sum() <= MAX_TOTAL_AREA_FRACTION * components.area.sum()
    return is_stray
