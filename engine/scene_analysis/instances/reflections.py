"""Follows a camera's rays through specular reflections and glass, to find what is seen indirectly."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Array
from engine.geometry.camera import Camera
from engine.geometry.rays import MISS
from engine.geometry.scene_map import STRUCTURE, SceneMap

MAX_DEPTH = 48  # surfaces that one ray is followed through
RAY_OFFSET_METERS = 2e-4
MIN_THROUGHPUT = 0.02  # one reflection in glass is visible, and a second one is not
MIRROR_REFLECTANCE = 0.5
HORIZONTAL_COSINE = 0.95  # between a surface's normal and the vertical
MAX_TRACE_SIDE_PIXELS = 512


@dataclass(frozen=True, eq=False)
class PathHits:
    """(N,) arrays, with one entry for each surface that a path from the camera reaches."""

    pixel: Array  # flat index
    triangle: Array
    throughput: Array  # the fraction of the surface's light that reaches the pixel
    is_reflected: Array
    is_displaced: Array  # reflected by anything but a glossy floor or table top
    is_transmitted: Array


def trace_paths(scene: SceneMap, camera: Camera, reflectance: Array, removed: int | None = None) -> PathHits:
    """`reflectance` is (P,), of each part at normal incidence. Rays pass through the object `removed`.

    Glass both reflects and transmits, without refraction. Normals are those of the triangles.
    """
    is_transparent = np.array([part.see_through for part in scene.surfaces.parts])
    directions = camera.directions(camera.pixel_grid().reshape(-1, 2))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    origins, count = np.broadcast_to(camera.position, directions.shape), len(directions)
    pixel, throughput, flags = np.arange(count), np.ones(count), np.zeros((3, count), bool)
    bounces = []
    for _ in range(MAX_DEPTH):
        hits = scene.rays.cast_rays(origins, directions)
        is_hit, parts = hits.triangle != MISS, scene.surfaces.part[hits.triangle]
        is_present = is_hit & (scene.triangle_object_indices[hits.triangle] != removed)
        bounces.append([values[is_present] for values in (pixel, hits.triangle, throughput, *flags)])

        cosine = (directions * hits.normal).sum(axis=1)
        base_reflectance = reflectance[parts] * is_present
        fresnel = np.where(
            base_reflectance > 0, base_reflectance + (1 - base_reflectance) * (1 - np.abs(cosine)) ** 5, 0
        )  # Schlick's
        transmittance = np.where(is_present, is_transparent[parts] * (1 - fresnel), is_hit)
        reflected_indices = np.flatnonzero(throughput * fresnel >= MIN_THROUGHPUT)
        transmitted_indices = np.flatnonzero(throughput * transmittance >= MIN_THROUGHPUT)
        parents = np.concatenate([reflected_indices, transmitted_indices])
        if not len(parents):
            break
        is_reflection = np.arange(len(parents)) < len(reflected_indices)
        displaces = (base_reflectance >= MIRROR_REFLECTANCE) | (np.abs(hits.normal[:, 2]) < HORIZONTAL_COSINE)
        flags = flags[:, parents] | [
            is_reflection,
            is_reflection & displaces[parents],
            ~is_reflection & is_present[parents],
        ]
        pixel = pixel[parents]
        throughput = throughput[parents] * np.concatenate(
            [fresnel[reflected_indices], transmittance[transmitted_indices]]
        )
        origins = origins[parents] + directions[parents] * hits.distance[parents, None]
        directions = (
            directions[parents] - 2 * (is_reflection * cosine[parents])[:, None] * hits.normal[parents]
        )
        origins += directions * RAY_OFFSET_METERS * scene.units_per_meter
    return PathHits(*map(np.concatenate, zip(*bounces, strict=True)))


def compute_reflection_maps(
    scene: SceneMap,
    camera: Camera,
    sharp_reflectance: Array,
    glossy_reflectance: Array,
    target_indices: list[int],
) -> list[Array]:
    """For each object, (rows, columns) fractions of a pixel's light that may be an indirect image of it."""
    camera = camera.limit_resolution(MAX_TRACE_SIDE_PIXELS)
    hits = trace_paths(scene, camera, glossy_reflectance)
    object_indices, reflectance = (
        scene.triangle_object_indices[hits.triangle],
        sharp_reflectance[scene.surfaces.part[hits.triangle]],
    )
    # Refraction and smooth shading are not traced, so a glass or polished metal object may show any other.
    is_lens = (reflectance >= MIRROR_REFLECTANCE) | (
        (reflectance > 0) & scene.surfaces.see_through[hits.triangle]
    )
    is_lens &= (object_indices != STRUCTURE) & ~hits.is_reflected
    weights = (
        hits.throughput * (is_lens | (hits.is_reflected & (object_indices == target_index)))
        for target_index in target_indices
    )
    pixel_count = camera.height * camera.width
    return [np.bincount(hits.pixel, values, pixel_count).reshape(camera.height, -1) for values in weights]
