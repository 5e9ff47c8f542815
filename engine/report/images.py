"""Downscales the report's images, and embeds them as data URLs."""

import base64
import hashlib
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from engine.imaging.encoding import decode_image, encode_thumbnail

OVERLAY_COLORS = [
    (0, 220, 255),
    (255, 64, 200),
    (255, 214, 0),
    (60, 230, 90),
    (255, 120, 30),
    (150, 110, 255),
]


@dataclass(frozen=True)
class EmbeddedImage:
    url: str

    @classmethod
    def create_from_bytes(cls, content: bytes, image_format: str = "jpeg") -> "EmbeddedImage":
        return cls(f"data:image/{image_format};base64,{base64.b64encode(content).decode()}")


class ThumbnailCache:
    """Downscales each image once per size, because several cards can show the same view."""

    def __init__(self) -> None:
        self._thumbnails: dict[tuple[bytes, int], EmbeddedImage] = {}

    def get_thumbnail(self, content: bytes, longest_side: int) -> EmbeddedImage:
        key = hashlib.sha1(content, usedforsecurity=False).digest(), longest_side
        if key not in self._thumbnails:
            self._thumbnails[key] = EmbeddedImage.create_from_bytes(encode_thumbnail(content, longest_side))
        return self._thumbnails[key]


def create_mask_overlay(mask: bytes, longest_side: int) -> EmbeddedImage:
    """Returns an overlay that is transparent where `mask` is 0, with one color per instance."""
    image = decode_image(mask)
    image.thumbnail((longest_side, longest_side), Image.Resampling.NEAREST, reducing_gap=None)
    instance_ids = np.asarray(image)
    instance_indices = np.searchsorted(np.unique(instance_ids[instance_ids > 0]), instance_ids)
    overlay = Image.fromarray(
        np.where(instance_ids, 1 + instance_indices % len(OVERLAY_COLORS), 0).astype(np.uint8)
    )
    overlay.putpalette([0, 0, 0, *np.ravel(OVERLAY_COLORS).tolist()])
    buffer = io.BytesIO()
    overlay.save(buffer, "png", transparency=0)
    return EmbeddedImage.create_from_bytes(buffer.getvalue(), "png")
