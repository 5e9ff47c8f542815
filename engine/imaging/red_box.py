"""The red box that marks a move's destination."""

import numpy as np

from engine.arrays import Array
from engine.imaging.masks import PixelBox

RED = (255, 0, 0)
STROKE_WIDTH_FRACTION_RANGE = (0.004, 0.012)  # fractions of the image's shorter side


def draw_red_box(pixels: Array, box: PixelBox, rng: np.random.Generator) -> Array:
    """A copy with an outline whose outer edge is `box`."""
    x0, y0, x1, y1 = box
    stroke_width = round(rng.uniform(*STROKE_WIDTH_FRACTION_RANGE) * min(pixels.shape[:2]))
    stroke_width = max(1, min(stroke_width, min(x1 - x0, y1 - y0) // 4))
    inside = slice(y0 + stroke_width, y1 - stroke_width), slice(x0 + stroke_width, x1 - stroke_width)
    marked = pixels.copy()
    marked[y0:y1, x0:x1] = RED
    marked[inside] = pixels[inside]
    return marked
