"""The mean light that leaves each small cell of a scene's surfaces, as a hash table for a shader."""

import numpy as np

from engine.arrays import Array

TABLE_SIDE = 1024
MIN_SAMPLE_COUNT = 3
EMPTY_TAG = -1.0


def build_cell_table(keys: Array, light: Array) -> Array:
    """(TABLE_SIDE, TABLE_SIDE, 4): the light, and the tag of the cell that owns the slot.

    `keys` (N, 3) are the hashes of the samples' cells, from 0 to 1: a column, a row and a tag.
    On a collision, only the cell with the larger tag is stored.
    """
    column, row = (keys[:, :2] * TABLE_SIDE).astype(int).clip(0, TABLE_SIDE - 1).T
    slots, tags = row * TABLE_SIDE + column, keys[:, 2]
    table = np.zeros((TABLE_SIDE**2, 4), np.float32)
    np.maximum.at(table[:, 3], slots, tags)
    is_stored = table[slots, 3] == tags
    counts = np.bincount(slots[is_stored], minlength=len(table))
    for channel in range(3):
        table[:, channel] = np.bincount(
            slots[is_stored], light[is_stored, channel], len(table)
        ) / counts.clip(min=1)
    table[counts < MIN_SAMPLE_COUNT, 3] = EMPTY_TAG
    return table.reshape(TABLE_SIDE, TABLE_SIDE, 4)
