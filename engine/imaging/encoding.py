"""Encodes and decodes images."""

import io
from typing import Any, Literal

from PIL import Image

from engine.arrays import Array

ImageFormat = Literal["jpeg", "png", "webp"]

ENCODER_OPTIONS: dict[str, dict[str, Any]] = {
    "jpeg": {"quality": 95, "subsampling": 0},
    "png": {"compress_level": 3},
    # Lossy WebP always halves the chroma, which smears thin colored lines such as the red box.
    "webp": {"lossless": True, "method": 1, "quality": 20},
    "tiff": {"compression": "tiff_adobe_deflate"},
}
THUMBNAIL_SIDE_PIXELS = 192
DECODING_ERRORS = (OSError, SyntaxError, ValueError, Image.DecompressionBombError)


def encode_image(pixels: Array, image_format: str) -> bytes:
    return _save_to_bytes(Image.fromarray(pixels), image_format, **ENCODER_OPTIONS[image_format])


def encode_mask(mask: Array) -> bytes:
    """A grayscale PNG: 255 on the subject, 0 elsewhere."""
    return encode_image(mask.astype("uint8") * 255, "png")


def decode_image(content: bytes) -> Image.Image:
    return Image.open(io.BytesIO(content))


def encode_thumbnail(source: Array | bytes, max_side: int = THUMBNAIL_SIDE_PIXELS) -> bytes:
    image = decode_image(source) if isinstance(source, bytes) else Image.fromarray(source)
    image.thumbnail((max_side, max_side))
    return _save_to_bytes(image.convert("RGB"), "jpeg", quality=85)


def _save_to_bytes(image: Image.Image, image_format: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, image_format, **options)
    return buffer.getvalue()
