"""The outputs of the three kinds of render. Every sample lies at the center of its pixel."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Array
from engine.geometry.camera import Camera

# Added to the albedo of a matte surface, so that black differs from no albedo and is a valid divisor.
ALBEDO_OFFSET = 0.001
NORMAL_STEPS, ALBEDO_STEPS = 127, 255
# Light cannot be recovered from a channel with a lower albedo.
MIN_READABLE_ALBEDO = 0.002


@dataclass(frozen=True, eq=False)
class FineSamples:
    """Several samples per pixel. Matte samples are unlit."""

    is_matte: Array  # (H, W)
    color: Array  # (H, W, 3) float32; the albedo where it is matte, and else linear light
    depth: Array  # (H, W) float32, planar; inf for the sky
    normal: Array  # (H, W, 3) int8, in the world; in glass and mirrors, of the surface visible in them
    indirect_albedo: Array  # (H, W, 3) uint8, of the surface visible in glass and mirrors

    @classmethod
    def create_from_passes(
        cls, color: Array, depth: Array, matte_albedo: Array, albedo: Array, normal: Array
    ) -> "FineSamples":
        """Where `matte_albedo` is positive, `color` is the normal plus one."""
        is_matte = matte_albedo[..., :1] > 0
        return cls(
            is_matte[..., 0],
            np.where(is_matte, matte_albedo, color),
            depth,
            _quantize_normals(np.where(is_matte, color - 1, normal)),
            (albedo.clip(0, 1) * ALBEDO_STEPS).round().astype(np.uint8),
        )

    @classmethod
    def create_from_bands(cls, bands: list["FineSamples"]) -> "FineSamples":
        return cls(
            *(np.vstack(parts) for parts in zip(*(vars(band).values() for band in bands), strict=True))
        )


@dataclass(frozen=True, eq=False)
class SpecularSamples:
    """Additional samples of non-matte surfaces, whose light is view-dependent and cannot be shared."""

    color: Array  # (H, W, 3) the mean of a pixel's samples
    count: int


@dataclass(frozen=True, eq=False)
class LitSamples:
    """One sample per pixel. On matte surfaces, color = albedo * diffuse_fraction * diffuse_light + gloss.

    A job stores one instance per view, so the dtypes are compact.
    """

    camera: Camera
    depth: Array  # (H, W) float32
    normal: Array  # (H, W, 3) int8, in NORMAL_STEPS
    is_matte: Array  # (H, W)
    is_readable: Array  # (H, W, 3) the channels in which the light is known
    is_shareable: Array  # (H, W) known in all three
    diffuse_light: Array  # (H, W, 3) float32; the same from every viewpoint
    diffuse_fraction: Array  # (H, W, 3) float16; a clear coat transmits less at a grazing angle
    gloss: Array  # (H, W, 3) float32; zero where the surface is not matte

    @property
    def is_specular(self) -> Array:
        """The pixels that are neither matte nor sky."""
        return ~self.is_matte & np.isfinite(self.depth)

    @classmethod
    def create_from_passes(
        cls,
        camera: Camera,
        color: Array,
        depth: Array,
        normal: Array,
        matte_albedo: Array,
        diffuse_color: Array,
        diffuse_light: Array,
    ) -> "LitSamples":
        is_matte = matte_albedo[..., 0] > 0
        diffuse_color = np.nan_to_num(diffuse_color) * is_matte[..., None]
        diffuse_light, is_readable = np.nan_to_num(diffuse_light), diffuse_color >= MIN_READABLE_ALBEDO
        return cls(
            camera,
            depth,
            _quantize_normals(normal),
            is_matte,
            is_readable,
            is_readable[..., 0] & is_readable[..., 1] & is_readable[..., 2],
            diffuse_light,
            ((diffuse_color + ALBEDO_OFFSET) / np.maximum(matte_albedo, ALBEDO_OFFSET)).astype(np.float16),
            np.maximum(color * is_matte[..., None] - diffuse_color * diffuse_light, 0),
        )


def _quantize_normals(normal: Array) -> Array:
    return (normal.clip(-1, 1) * NORMAL_STEPS).round().astype(np.int8)
