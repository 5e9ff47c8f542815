"""Composites a render over a photograph."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from engine.arrays import Array
from engine.errors import AssetError
from engine.imaging.sizes import Size

# The range of radiance that a photograph represents. Brighter ground would light objects from below.
GRAY_RADIANCE_RANGE = (1e-4, 3.0)
CORRECTION_ITERATIONS = 2
RATIO_EPSILON = 0.02  # stabilizes ratios of near-black pixels


def read_photograph(path: Path, size: Size) -> Array:
    """(H, W, 3) uint8: upright, and cropped to `size` from the bottom, where the ground is."""
    try:
        with Image.open(path) as file:
            return fit_photograph(ImageOps.exif_transpose(file), size)
    except Image.DecompressionBombError as error:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0)
        raise AssetError(
            "bad_background",
            f"the background {path.name} is too large: the limit is {limit:,} pixels; downscale it",
        ) from error
    except (OSError, ValueError) as error:
        raise AssetError("bad_background", f"the background {path.name} is not a readable picture") from error


def fit_photograph(image: Image.Image, size: Size) -> Array:
    return np.asarray(
        ImageOps.fit(image.convert("RGB"), size, Image.Resampling.LANCZOS, centering=(0.5, 1.0))
    )


def invert_tone_mapping(photograph: Array, tone_map: Callable[[Array], Array]) -> Array:
    """(H, W, 3) linear radiance that `tone_map` maps to approximately `photograph`."""
    grays = np.geomspace(*GRAY_RADIANCE_RANGE, 256, dtype=np.float32)
    levels, first_indices = np.unique(tone_map(np.tile(grays[None, :, None], 3))[0, :, 1], return_index=True)
    level_to_radiance = np.interp(np.arange(256), levels, grays[first_indices]).astype(np.float32)
    radiance = target_radiance = level_to_radiance[photograph]
    # A view transform mixes the channels, so colors need correcting where grays do not.
    for _ in range(CORRECTION_ITERATIONS):
        radiance = (radiance * target_radiance / level_to_radiance[tone_map(radiance)]).clip(
            max=GRAY_RADIANCE_RANGE[1]
        )
    return radiance


def composite_over_photograph(
    render: Array, background_render: Array, photograph: Array, covered: Array
) -> Array:
    """Replaces the background of `render` with `photograph`, multiplied by the rendered shading.

    `background_render` has no objects, and the (H, W) mask `covered` marks the objects' pixels.
    Edge pixels already blend the object with the correct color, so there is no fringe.
    """
    shading = (_convert_to_linear(render) + RATIO_EPSILON) / (
        _convert_to_linear(background_render) + RATIO_EPSILON
    )
    return np.where(
        covered[..., None],
        render,
        _convert_to_srgb((_convert_to_linear(photograph) + RATIO_EPSILON) * shading - RATIO_EPSILON),
    )


def _convert_to_linear(pixels: Array) -> Array:
    levels = np.arange(256, dtype=np.float32) / 255
    return np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)[pixels]


def _convert_to_srgb(radiance: Array) -> Array:
    levels = np.where(
        radiance <= 0.0031308, radiance * 12.92, 1.055 * radiance.clip(min=0) ** (1 / 2.4) - 0.055
    )
    return (levels.clip(0, 1) * 255 + 0.5).astype(np.uint8)
