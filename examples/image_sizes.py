"""Prints the training sizes of a directory's target images, as diffusers buckets: H,W;H,W."""

import sys
from pathlib import Path

from PIL import Image

MAX_PIXEL_COUNT = 1024 * 1024
SIDE_MULTIPLE = 16


def compute_training_size(path: Path) -> tuple[int, int]:
    """The nearest width and height that the models accept."""
    with Image.open(path) as image:
        width, height = image.size
    scale = min(1.0, (MAX_PIXEL_COUNT / (width * height)) ** 0.5)
    return int(width * scale) // SIDE_MULTIPLE * SIDE_MULTIPLE, int(
        height * scale
    ) // SIDE_MULTIPLE * SIDE_MULTIPLE


if __name__ == "__main__":
    sizes = {compute_training_size(path) for path in Path(sys.argv[1]).glob("*_target.*")}
    if not sizes:
        sys.exit(f"{sys.argv[1]} contains no target images. Export train pairs with --format imagefolder.")
    print(";".join(f"{height},{width}" for width, height in sorted(sizes)))
