"""Detects letterbox and pillarbox bars, which are static under any camera motion."""

import numpy as np

from engine.arrays import Array

MAX_BLACK_LEVEL = 20  # gray level
# Fractions of a row or column above MAX_BLACK_LEVEL. A bar may contain a caption.
MAX_BAR_LIT_FRACTION, MIN_EDGE_LIT_FRACTION = 0.4, 0.5
MIN_CONTENT_PIXELS, MAX_ASYMMETRY_PIXELS = 64, 3  # pixels


def find_content_region(gray_images: list[Array]) -> tuple[slice, slice]:
    """The rows and columns between the bars. The bounds are multiples of 4, like the frame's sides."""
    is_lit = np.stack(gray_images) > MAX_BLACK_LEVEL
    any_frame_region, majority_region = (
        _find_lit_region(is_lit.any(axis=0)),
        _find_lit_region(is_lit.sum(axis=0, dtype=np.uint8) > 0.75 * len(gray_images)),
    )
    # A region that varies over time is a black background around a moving subject, not bars.
    return (
        any_frame_region
        if any_frame_region == majority_region
        else (slice(0, is_lit.shape[1]), slice(0, is_lit.shape[2]))
    )


def _find_lit_region(is_lit: Array) -> tuple[slice, slice]:
    rows = _find_content_range(is_lit.mean(axis=1))
    columns = _find_content_range(is_lit[rows].mean(axis=0))
    return _find_content_range(is_lit[:, columns].mean(axis=1)), columns


def _find_content_range(lit_fractions: Array) -> slice:
    """Requires two bars of equal width, which distinguishes them from a dark sky or wall."""
    is_content = lit_fractions > MAX_BAR_LIT_FRACTION
    leading_width, trailing_width = int(np.argmax(is_content)), int(np.argmax(is_content[::-1]))
    bar_width = (min(leading_width, trailing_width) + 4) // 4 * 4
    content_range = slice(bar_width, len(lit_fractions) - bar_width)
    content_fractions = lit_fractions[content_range]
    has_bars = (
        min(leading_width, trailing_width) > 0
        and len(content_fractions) >= MIN_CONTENT_PIXELS
        and max(content_fractions[0], content_fractions[-1]) > MIN_EDGE_LIT_FRACTION
    )
    return (
        content_range
        if has_bars and abs(leading_width - trailing_width) <= MAX_ASYMMETRY_PIXELS
        else slice(0, len(lit_fractions))
    )
