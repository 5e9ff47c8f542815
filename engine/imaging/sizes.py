"""Image sizes as users write them: 512, 1152x896 or 1mp."""

import re

import numpy as np

Size = tuple[int, int]  # width, height

MIN_SIDE_PIXELS, MAX_SIDE_PIXELS = 32, 4096
_LANDSCAPE_SIZES = [(1152, 896), (1216, 832), (1344, 768)]
MEGAPIXEL_BUCKETS = [
    (1024, 1024),
    *_LANDSCAPE_SIZES,
    *[(height, width) for width, height in _LANDSCAPE_SIZES],
]


def normalize_size(value: object) -> str:
    """The canonical spelling of a size such as 512, `512X384`, `512 x 384` or `1MP`."""
    text = re.sub(r"\s*[x*\u00d7]\s*", "x", str(value).strip().lower())
    parse_sizes(text)
    return text


def parse_sizes(text: str) -> list[Size]:
    """The sizes that a job may sample from."""
    if text == "1mp":
        return MEGAPIXEL_BUCKETS
    match = re.fullmatch(r"(\d+)(?:x(\d+))?", text)
    if not match:
        raise ValueError(f"{text!r} is not a size such as 512, 1152x896 or 1mp")
    width, height = int(match[1]), int(match[2] or match[1])
    if min(width, height) < MIN_SIDE_PIXELS or max(width, height) > MAX_SIDE_PIXELS:
        raise ValueError(f"each side must be from {MIN_SIDE_PIXELS} to {MAX_SIDE_PIXELS} pixels")
    return [(width, height)]


def sample_size(text: str, rng: np.random.Generator) -> Size:
    sizes = parse_sizes(text)
    return sizes[rng.integers(len(sizes))]
