"""Prepares a pair so that MotionEdit's trainer crops neither image.

That trainer crops both images to their central square. Before that, if the target's first row or first column
is flat, it removes the target's flat borders and crops the source about its center, which misaligns the two.
"""

from dataclasses import replace

import numpy as np
from PIL import Image

from engine.export.sample import ExportImage, ExportSample
from engine.imaging.encoding import decode_image, encode_image
from engine.imaging.sizes import Size

# The trainer's threshold on the variance of gray levels is 5. The margin covers other JPEG decoders.
MIN_EDGE_VARIANCE = 6
# With one marker cell of each color per this many pixels, any row or column has a variance over 15.
PIXELS_PER_MARKER_CELL = 2048
CONTENT_SIZE_KEY = "content_size"  # the key of a letterboxed pair's original width and height
MAX_BAR_LEVEL = 16  # the upper bound on the mean gray level of padding in a prediction
IMAGE_FORMATS = {".jpg": "jpeg", ".png": "png", ".webp": "webp"}


def letterbox_sample(sample: ExportSample) -> ExportSample:
    """Returns `sample` itself if the trainer would not crop it."""
    [source] = sample.inputs
    source_image, target_image = (
        decode_image(bytes(export_image.content)) for export_image in (source, sample.target)
    )
    is_square = all(image.width == image.height for image in (source_image, target_image))
    if is_square and not _has_flat_edge(target_image):
        return sample
    return replace(
        sample,
        labels=sample.labels | {CONTENT_SIZE_KEY: source_image.size},
        inputs=[_letterbox_image(source_image, source.suffix)],
        target=_letterbox_image(target_image, sample.target.suffix),
    )


def remove_letterbox(content: bytes, content_size: Size) -> bytes:
    """`content` is a letterboxed image at any scale."""
    image = decode_image(content)
    return encode_image(np.asarray(image.crop(_compute_content_box(image.width, content_size))), "png")


def has_black_bars(content: bytes, content_size: Size) -> bool:
    """Whether the image, stretched to a square, is black where a letterbox of `content_size` is."""
    side = 256
    left, top, right, bottom = _compute_content_box(side, content_size)
    is_bar = np.ones((side, side), bool)
    is_bar[top:bottom, left:right] = False
    levels = np.asarray(decode_image(content).convert("L").resize((side, side)))
    return bool(is_bar.any() and levels[is_bar].mean() < MAX_BAR_LEVEL)


def _compute_content_box(side: int, content_size: Size) -> tuple[int, int, int, int]:
    width, height = (max(1, round(length * side / max(content_size))) for length in content_size)
    left, top = (side - width) // 2, (side - height) // 2
    return left, top, left + width, top + height


def _has_flat_edge(image: Image.Image) -> bool:
    edge_boxes = (0, 0, image.width, 1), (0, 0, 1, image.height)
    return any(np.asarray(image.crop(box).convert("L")).var() <= MIN_EDGE_VARIANCE for box in edge_boxes)


def _letterbox_image(image: Image.Image, suffix: str) -> ExportImage:
    """Centers `image` on a black square, and draws a 2 by 2 checker marker in the top left corner."""
    side = max(image.size)
    canvas = Image.new("RGB", (side, side))
    canvas.paste(image.convert("RGB"), _compute_content_box(side, image.size))
    cell_size = 1 + side // PIXELS_PER_MARKER_CELL
    marker = Image.fromarray(np.eye(2, dtype=np.uint8) * 255)
    canvas.paste(marker.resize((2 * cell_size, 2 * cell_size), Image.Resampling.NEAREST))
    return ExportImage(memoryview(encode_image(np.asarray(canvas), IMAGE_FORMATS[suffix])), suffix)
