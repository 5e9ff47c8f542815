"""Estimates a file's units per meter from the typical sizes of rooms and furniture."""

import numpy as np

from engine.scene_analysis.survey.components import Extents
from engine.scene_analysis.survey.space import SceneSpace

KNOWN_UNITS_PER_METER = np.array([100.0, 1000.0, 1 / 0.0254, 1 / 0.3048, 10.0, 0.01, 0.001])
# In meters.
CEILING_HEIGHT = 2.9
FURNITURE_HEIGHT = 0.85
OUTDOOR_HEIGHT = 6.0
OUTDOOR_SPAN = 30.0
# The factor by which an estimate may differ from a known unit.
INDOOR_TOLERANCE_RATIO, OUTDOOR_TOLERANCE_RATIO = 1.4, 3.5
HALL_HEIGHT_RATIO = 2.2  # a ceiling this many times higher than the furniture implies is not residential


def estimate_units_per_meter(space: SceneSpace, extents: Extents) -> float:
    """A known unit within tolerance, preferring meters; otherwise the raw estimate."""
    if space.kind == "open":
        span = float(np.linalg.norm(space.contents.size[:2]))
        estimate, tolerance_ratio = (
            float(np.sqrt(space.story_height / OUTDOOR_HEIGHT * span / OUTDOOR_SPAN)),
            OUTDOOR_TOLERANCE_RATIO,
        )
    else:
        estimate, tolerance_ratio = space.story_height / CEILING_HEIGHT, INDOOR_TOLERANCE_RATIO
        standing_heights = extents.height[
            (extents.low[:, 2] < space.interpolate_height(0.03))
            & (extents.height > 0.04 * space.story_height)
        ]
        if len(standing_heights) >= 3 and estimate > HALL_HEIGHT_RATIO * (
            furniture_estimate := np.median(standing_heights) / FURNITURE_HEIGHT
        ):
            estimate = float(furniture_estimate)
    if abs(np.log(estimate)) < np.log(1.15 * tolerance_ratio):
        return 1.0
    log_errors = np.abs(np.log(KNOWN_UNITS_PER_METER / estimate))
    return (
        float(KNOWN_UNITS_PER_METER[log_errors.argmin()])
        if log_errors.min() < np.log(tolerance_ratio)
        else estimate
    )
