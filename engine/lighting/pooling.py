"""Diffuse light is the same from every viewpoint, so each view can use the samples of all the others.

A sample is scattered to the one pixel that it lands in. Gathering would give it to several, and the denoiser
preserves spatially correlated noise.
"""

from collections.abc import Iterable

import numpy as np

from engine.arrays import Array
from engine.lighting.kernel import compile_kernel
from engine.lighting.samples import NORMAL_STEPS, LitSamples

# A sample contributes to a pixel if it is near the pixel's tangent plane and has a similar normal.
MAX_PLANE_DISTANCE_PIXELS, MIN_NORMAL_COSINE = 0.5, 0.95


def pool_diffuse_light(target: LitSamples, others: Iterable[LitSamples]) -> tuple[Array, Array]:
    """The mean diffuse light of all the samples in each pixel, and where it has any. Both are (H, W, 3)."""
    camera = target.camera
    sums = np.dstack([target.diffuse_light * target.is_readable, np.zeros_like(target.depth)])
    for source in others:
        _scatter_samples(
            (source.depth, source.normal, source.is_shareable, source.diffuse_light),
            (target.depth, target.normal, target.is_matte),
            source.camera.focal,
            camera.focal,
            camera.world_to_camera @ np.linalg.inv(source.camera.world_to_camera),
            camera.rotation / NORMAL_STEPS,
            sums,
        )
    counts = sums[..., 3:] + target.is_readable
    return sums[..., :3] / np.maximum(counts, 1), counts > 0


@compile_kernel
def _scatter_samples(
    source: tuple[Array, ...],
    target: tuple[Array, ...],
    source_focal_length: float,
    focal_length: float,
    transform: Array,
    rotation: Array,
    sums: Array,
) -> None:
    source_depth, source_normal, is_shareable, light = source
    depth, normal, is_matte = target
    height, width = depth.shape
    rows, columns = source_depth.shape
    for row in range(rows):
        for column in range(columns):
            if not is_shareable[row, column]:
                continue
            c = source_depth[row, column]
            a, b = (
                (column + 0.5 - columns / 2) * c / source_focal_length,
                (row + 0.5 - rows / 2) * c / source_focal_length,
            )
            x = transform[0, 0] * a + transform[0, 1] * b + transform[0, 2] * c + transform[0, 3]
            y = transform[1, 0] * a + transform[1, 1] * b + transform[1, 2] * c + transform[1, 3]
            z = transform[2, 0] * a + transform[2, 1] * b + transform[2, 2] * c + transform[2, 3]
            pixel_x, pixel_y = focal_length * x / z + width / 2, focal_length * y / z + height / 2
            if not (z > 0 and 0 <= pixel_x < width and 0 <= pixel_y < height):
                continue
            u, v = int(pixel_x), int(pixel_y)
            pixel_size = depth[v, u] / focal_length
            x, y, z = (
                x - (u + 0.5 - width / 2) * pixel_size,
                y - (v + 0.5 - height / 2) * pixel_size,
                z - depth[v, u],
            )
            cosine = plane_distance = 0.0
            for axis in range(3):
                normal_component = float(normal[v, u, axis])
                cosine += normal_component * source_normal[row, column, axis]
                plane_distance += normal_component * (
                    rotation[0, axis] * x + rotation[1, axis] * y + rotation[2, axis] * z
                )
            if (
                is_matte[v, u]
                and cosine > MIN_NORMAL_COSINE * NORMAL_STEPS**2
                and abs(plane_distance) < MAX_PLANE_DISTANCE_PIXELS * pixel_size
            ):
                for channel in range(3):
                    sums[v, u, channel] += light[row, column, channel]
                sums[v, u, 3] += 1
