"""Meters one exposure for a set of views."""

from collections.abc import Iterable

import numpy as np

from engine.arrays import Array

LUMINANCE_WEIGHTS = np.array([0.2126, 0.7152, 0.0722], np.float32)
# A little over 18% gray: under AgX, 18% makes rooms with white walls look dull.
MID_TONE = 0.26
BRIGHT_TONE, MAX_COMPENSATION_STOPS = 1.0, 0.8
METERED_PERCENTILES = (25, 95)
MAX_STOPS = 20.0


def meter_exposure(colors: Iterable[Array]) -> float:
    """Stops that bring linear (H, W, 3) images to the mid tone, ignoring deep shadows and lamps."""
    luminance = np.concatenate([(color[::4, ::4] @ LUMINANCE_WEIGHTS).ravel() for color in colors])
    low, high = np.percentile(luminance, METERED_PERCENTILES)
    metered = np.clip(luminance, low, high) + 1e-9
    stops = np.log2(MID_TONE) - np.log2(metered).mean()
    # Metering maps a white room to gray. Increase the exposure until the highlights reach BRIGHT_TONE.
    stops += np.clip(np.log2(BRIGHT_TONE / (high + 1e-9)) - stops, 0, MAX_COMPENSATION_STOPS)
    return round(float(np.clip(stops, -MAX_STOPS, MAX_STOPS)), 1)
