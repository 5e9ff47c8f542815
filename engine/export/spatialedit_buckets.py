"""The image size at which SpatialEdit-Bench compares boxes.

Its inference script scales each source to cover the bucket of the nearest aspect ratio, and crops the center.
Its scorer compares `bbox_gt` with a box in the resulting image. These are the buckets of `--basesize 1024`.
"""

import math
from collections.abc import Sequence

from engine.imaging.sizes import Size

CELL_SIZE, CELL_COUNT, MAX_ASPECT_RATIO = 64, 256, 4
BUCKETS: list[Size] = [
    (columns * CELL_SIZE, rows * CELL_SIZE)
    for columns in range(1, CELL_COUNT + 1)
    for rows in range(CELL_COUNT // columns, CELL_COUNT // (columns + 1) - 1, -1)
    if max(columns, rows) <= MAX_ASPECT_RATIO * min(columns, rows)
]


def find_bucket(source_size: Size) -> Size:
    width, height = source_size
    return min(BUCKETS, key=lambda bucket: abs(bucket[1] / bucket[0] - height / width))


def map_box_to_bucket(box: Sequence[float], source_size: Size) -> list[float]:
    """`box` is x0, y0, x1, y1 in source pixels."""
    bucket = find_bucket(source_size)
    scale = max(bucket[0] / source_size[0], bucket[1] / source_size[1])
    coordinates = []
    for coordinate, source_side, bucket_side in zip(box, source_size * 2, bucket * 2, strict=True):
        scaled_side = math.ceil(source_side * scale)
        mapped = coordinate * scaled_side / source_side - round((scaled_side - bucket_side) / 2)
        coordinates.append(round(min(max(mapped, 0.0), bucket_side), 2))
    return coordinates
