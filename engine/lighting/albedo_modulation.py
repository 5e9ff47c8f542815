"""Multiplies a view's light by supersampled albedo, and applies Cycles' pixel filter.

Light is smooth and expensive. Albedo is cheap, and has the edges and textures that need many samples.
"""

from collections.abc import Callable

import cv2
import numpy as np

from engine.arrays import Array
from engine.lighting.kernel import compile_kernel
from engine.lighting.samples import ALBEDO_STEPS, NORMAL_STEPS, FineSamples, LitSamples, SpecularSamples

FILTER_WIDTH_PIXELS = 3.0  # the whole width of Cycles' default Blackman-Harris filter
BLACKMAN_HARRIS = (0.35875, 0.48829, 0.14128, 0.01168)
# The dissimilarity of two samples is 1 - the cosine between their normals, plus these costs (in pixels).
PLANE_DISTANCE_COST, SQUARED_DISTANCE_COST, NON_MATTE_COST = 0.05, 0.02, 1.5
MAX_SAME_SURFACE_COST = 0.1
SEARCH_RADIUS_PIXELS = 2
DOWNSAMPLE_FACTOR = 8

Denoise = Callable[[Array, Array, Array], Array]  # of color, albedo and normals


def modulate_albedo(
    light: Array,
    is_known: Array,
    lit: LitSamples,
    specular: SpecularSamples,
    fine: FineSamples,
    denoise: Denoise,
) -> Array:
    """The finished (H, W, 3) image, from the view's pooled diffuse `light`."""
    step = len(fine.depth) // len(light)
    light = light * lit.diffuse_fraction.astype(np.float32)
    # Albedo that is thinner than a pixel, such as a twig against the sky, has no light sample of its own.
    light = np.where(is_known, light, _compute_masked_mean(light, is_known))
    means = _compute_specular_means(
        specular.color, lit.is_specular, specular.count, fine.color, fine.depth, fine.is_matte
    )

    color, albedo, normal = np.zeros((3, *light.shape), np.float32)
    _filter_samples(
        (light, lit.gloss, means, lit.depth, lit.normal, lit.is_matte),
        (fine.color, fine.depth, fine.normal, fine.is_matte, fine.indirect_albedo),
        lit.camera.focal,
        np.ascontiguousarray(lit.camera.rotation),
        _compute_filter_weights(step),
        (color, albedo, normal),
    )
    # The denoiser blurs texture, so its input has only the square root of the texture contrast.
    is_matte = np.repeat(lit.is_matte[..., None], 3, axis=-1)
    gloss_ratio = _compute_masked_mean(lit.gloss, is_matte) / (_compute_masked_mean(light, is_matte) + 1e-9)
    albedo = albedo.clip(0, 1)
    texture = np.sqrt(albedo + np.minimum(gloss_ratio, 1) + 0.003)
    return denoise(color / texture, albedo / texture, normal) * texture


def _compute_masked_mean(image: Array, mask: Array) -> Array:
    """A smooth local mean of `image` over `mask`, which also fills the pixels outside `mask`."""
    height, width = image.shape[:2]
    size = max(1, width // DOWNSAMPLE_FACTOR), max(1, height // DOWNSAMPLE_FACTOR)

    def downsample_and_blur(values: Array) -> Array:
        coarse = cv2.GaussianBlur(cv2.resize(values, size, interpolation=cv2.INTER_AREA), (0, 0), 0.7)
        return coarse + 1e-3 * coarse.mean(axis=(0, 1))

    return cv2.resize(
        downsample_and_blur(image * mask) / (downsample_and_blur(mask.astype(np.float32)) + 1e-12),
        (width, height),
    )


def _compute_filter_weights(step: int) -> Array:
    """For the fine samples across a pixel and half way into its neighbors."""
    radius = (step + 1) // 2
    offsets = (np.arange(-radius, step + radius) + 0.5) / step - 0.5
    angles = 2 * np.pi * offsets / FILTER_WIDTH_PIXELS
    return np.asarray(sum(term * np.cos(order * angles) for order, term in enumerate(BLACKMAN_HARRIS)))


@compile_kernel
def _compute_specular_means(
    color: Array, is_specular: Array, count: int, fine_color: Array, fine_depth: Array, fine_is_matte: Array
) -> Array:
    """(H, W, 4): the mean and the number of the samples in each pixel that were lit in full."""
    step = len(fine_depth) // len(color)
    means = np.zeros((color.shape[0], color.shape[1], 4), np.float32)
    for v in range(color.shape[0]):
        for u in range(color.shape[1]):
            if is_specular[v, u]:
                means[v, u, 3] = count
                for channel in range(3):
                    means[v, u, channel] = color[v, u, channel]
            for row in range(v * step, (v + 1) * step):
                for column in range(u * step, (u + 1) * step):
                    if not fine_is_matte[row, column] and np.isfinite(fine_depth[row, column]):
                        means[v, u, 3] += 1
                        for channel in range(3):
                            delta = fine_color[row, column, channel] - means[v, u, channel]
                            means[v, u, channel] += delta / means[v, u, 3]
    return means


@compile_kernel
def _filter_samples(
    lit: tuple[Array, ...],
    fine: tuple[Array, ...],
    focal_length: float,
    rotation: Array,
    weights: Array,
    out: tuple[Array, ...],
) -> None:
    """A pixel prefers its own light sample, since the denoiser preserves spatially correlated noise."""
    light, gloss, specular, depth, normal, is_matte = lit
    fine_color, fine_depth, fine_normal, fine_is_matte, indirect_albedo = fine
    color, albedo, mean_normal = out
    height, width = depth.shape
    step = len(fine_depth) // height
    radius = (len(weights) - step) // 2

    def compute_dissimilarity(row: int, column: int, v: int, u: int) -> float:
        if not is_matte[v, u]:
            return NON_MATTE_COST
        z, pixel_z = fine_depth[row, column], depth[v, u]
        x = (((column + 0.5) / step - width / 2) * z - (u + 0.5 - width / 2) * pixel_z) / focal_length
        y = (((row + 0.5) / step - height / 2) * z - (v + 0.5 - height / 2) * pixel_z) / focal_length
        cosine = plane_distance = 0.0
        for axis in range(3):
            normal_component = fine_normal[row, column, axis] / NORMAL_STEPS
            cosine += normal_component * normal[v, u, axis] / NORMAL_STEPS
            plane_distance += normal_component * (
                rotation[0, axis] * x + rotation[1, axis] * y + rotation[2, axis] * (z - pixel_z)
            )
        return 1 - cosine + min(PLANE_DISTANCE_COST * abs(plane_distance) * focal_length / z, 0.5)

    def find_most_similar_pixel(row: int, column: int) -> int:
        v, u = row // step, column // step
        min_cost, best_index = compute_dissimilarity(row, column, v, u), v * width + u
        if min_cost > MAX_SAME_SURFACE_COST:
            for neighbor_v in range(
                max(v - SEARCH_RADIUS_PIXELS, 0), min(v + SEARCH_RADIUS_PIXELS + 1, height)
            ):
                for neighbor_u in range(
                    max(u - SEARCH_RADIUS_PIXELS, 0), min(u + SEARCH_RADIUS_PIXELS + 1, width)
                ):
                    cost = SQUARED_DISTANCE_COST * ((neighbor_v - v) ** 2 + (neighbor_u - u) ** 2)
                    if (
                        cost < min_cost
                        and (cost := cost + compute_dissimilarity(row, column, neighbor_v, neighbor_u))
                        < min_cost
                    ):
                        min_cost, best_index = cost, neighbor_v * width + neighbor_u
        return best_index

    most_similar = np.full(fine_depth.shape, -1, np.int32)
    for v in range(height):
        rows = range(max(v * step - radius, 0), min((v + 1) * step + radius, height * step))
        for u in range(width):
            total_weight = 0.0
            for row in rows:
                for column in range(max(u * step - radius, 0), min((u + 1) * step + radius, width * step)):
                    weight = weights[row - v * step + radius] * weights[column - u * step + radius]
                    total_weight += weight
                    for c in range(3):
                        mean_normal[v, u, c] += weight * fine_normal[row, column, c]
                    if fine_is_matte[row, column]:
                        y, x = v, u
                        if compute_dissimilarity(row, column, v, u) > MAX_SAME_SURFACE_COST:
                            if most_similar[row, column] < 0:
                                most_similar[row, column] = find_most_similar_pixel(row, column)
                            y, x = divmod(most_similar[row, column], width)
                        for c in range(3):
                            color[v, u, c] += weight * (
                                fine_color[row, column, c] * light[y, x, c] + gloss[y, x, c]
                            )
                            albedo[v, u, c] += weight * fine_color[row, column, c]
                    else:
                        has_mean = specular[v, u, 3] > 0 and np.isfinite(fine_depth[row, column])
                        for c in range(3):
                            color[v, u, c] += weight * (
                                specular[v, u, c] if has_mean else fine_color[row, column, c]
                            )
                            albedo[v, u, c] += weight * indirect_albedo[row, column, c] / ALBEDO_STEPS
            for c in range(3):
                color[v, u, c] /= total_weight
                albedo[v, u, c] /= total_weight
                mean_normal[v, u, c] /= total_weight * NORMAL_STEPS
