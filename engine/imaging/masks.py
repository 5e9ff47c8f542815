"""Boxes from masks."""

import numpy as np

from engine.arrays import Array

PixelBox = tuple[int, int, int, int]


def compute_bounding_box(mask: Array) -> PixelBox | None:
    """x0, y0, x1, y1 around an (H, W) mask, with x1 and y1 exclusive; None if it is empty."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not len(rows):
        return None
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1
