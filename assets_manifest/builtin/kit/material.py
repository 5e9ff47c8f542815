"""Materials and textures as plain, hashable values."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from engine.arrays import Array

Color = tuple[float, float, float]  # linear Rec. 709
WHITE: Color = (1.0, 1.0, 1.0)
# Above this roughness, highlights are invisible and the cheaper diffuse shader is used.
MATTE_ROUGHNESS = 0.8


@dataclass(frozen=True)
class Texture:
    """A lazily generated image.

    `generator(*arguments)` returns (H, W) or (H, W, 3) linear values in [0, 1], bottom row first.
    """

    generator: Callable[..., Array]
    arguments: tuple[Hashable, ...] = ()

    def to_srgb(self) -> Array:
        """(H, W, 3) uint8."""
        return _generate_srgb(self)


@dataclass(frozen=True)
class Material:
    color: Color  # multiplies the texture
    roughness: float = 0.5
    metallic: bool = False
    texture: Texture | None = None
    tile_size: float = 1.0  # meters that one repeat of the texture covers
    has_grain: bool = False  # aligns texture rows with a board's long side instead of the horizontal
    emission_strength: float = 0.0  # emission strength in the base color; never sampled as a light
    translucency: float = 0.0  # the transmitted fraction of light, for leaves and curtains
    label: str = ""  # an unambiguous adjective for objects of this material: "blue", "wooden"

    def scale_color(self, factor: float) -> "Material":
        red, green, blue = (min(channel * factor, 0.92) for channel in self.color)
        return replace(self, color=(red, green, blue))


def parse_hex_color(hex_code: str) -> Color:
    """Converts an sRGB hex code such as "#c8a165" to a linear color."""
    red, green, blue = (
        value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4
        for value in (byte / 255 for byte in bytes.fromhex(hex_code.removeprefix("#")))
    )
    return red, green, blue


@lru_cache(maxsize=96)
def _generate_srgb(texture: Texture) -> Array:
    linear = np.clip(texture.generator(*texture.arguments), 0, 1).astype(np.float32)
    encoded = np.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)
    pixels = (encoded * 255 + 0.5).astype(np.uint8)
    return pixels if pixels.ndim == 3 else np.repeat(pixels[..., None], 3, axis=2)
