"""A synthetic photograph of a room whose floor is known."""

import numpy as np


def make_room_photograph(size, floor_color=(120, 75, 45), seed=0):
    """The (H, W, 3) photograph and its (H, W) floor mask. Cabinets on the left hide a part of the floor."""
    width, height = size
    y, x = np.mgrid[:height, :width] / np.reshape([height, width], (2, 1, 1))
    is_cabinet = (x < 0.35) & (y > 0.45) & (y < 0.99 - 0.5 * x)
    is_floor = (y > 0.78) & ~is_cabinet
    photograph = np.full((height, width, 3), (150.0, 170, 140))
    photograph[is_cabinet] = 235, 230, 215
    photograph[is_floor] = floor_color
    photograph += np.random.default_rng(seed).normal(0, 5, (height, width, 1))
    return photograph.clip(0, 255).astype(np.uint8), is_floor
