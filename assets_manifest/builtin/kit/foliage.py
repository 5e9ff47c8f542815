"""Foliage and flowers. Each leaf is opaque geometry, so rays traverse no stacked alpha masks."""

import numpy as np

from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.mesh import Mesh, compute_cross_product, join_meshes, normalize_vectors
from assets_manifest.builtin.kit.outdoor_finishes import BUSH_CORE
from assets_manifest.builtin.kit.round_shapes import create_sphere
from assets_manifest.builtin.kit.sampling import Rng
from assets_manifest.builtin.kit.sheets import UP
from engine.arrays import Array

LEAF_OUTLINE = np.array([(-0.5, 0.0), (-0.08, -0.32), (0.5, 0.0), (-0.08, 0.32)])
# The center and a closed rim of five petals. Outlines are triangulated as a fan from their first point.
_RIM = np.exp(1j * np.arange(11) * np.pi / 5) * np.resize((0.55, 0.33), 11)
FLOWER_OUTLINE = np.array([(0.0, 0.0), *zip(_RIM.real, _RIM.imag, strict=True)])


def create_flat_leaves(
    rng: Rng, material: Material, centers: Array, facing: Array, length: float, outline: Array = LEAF_OUTLINE
) -> Mesh:
    """A flat leaf or flower at each of the (N, 3) `centers`, with normals along the (N, 3) `facing`."""
    count, corner_count = len(centers), len(outline)
    normals = normalize_vectors(facing)
    along = normalize_vectors(compute_cross_product(normals, rng.normal(size=(count, 3))))
    axes = (
        np.stack([along, compute_cross_product(normals, along)], axis=1)
        * length
        * rng.uniform(0.7, 1.25, (count, 1, 1))
    )
    fan = np.array([(0, corner, corner + 1) for corner in range(1, corner_count - 1)])
    return Mesh.create_from_arrays(
        material,
        (centers[:, None] + outline @ axes).reshape(-1, 3),
        np.repeat(normals, corner_count, axis=0),
        np.repeat(rng.random((count, 2)) * material.tile_size, corner_count, axis=0),
        (fan + corner_count * np.arange(count)[:, None, None]).reshape(-1, 3),
    )


def create_leaf_clusters(
    rng: Rng, material: Material, centers: Array, radii: Array, count: int, length: float
) -> Mesh:
    """`count` leaves, facing out and up, in clusters with (N, 3) `centers` and (N,) `radii`."""
    cluster_indices = rng.choice(len(radii), count, p=radii**2 / (radii**2).sum())
    outward = normalize_vectors(rng.normal(size=(count, 3)) + 0.35 * UP)
    positions = centers[cluster_indices] + outward * (1, 1, 0.8) * radii[cluster_indices, None] * rng.uniform(
        0.6, 1.1, (count, 1)
    )
    positions[:, 2] = positions[:, 2].clip(min=0.65 * length)
    return create_flat_leaves(
        rng, material, positions, outward + 0.5 * UP + rng.normal(0, 0.45, (count, 3)), length
    )


def create_bush(
    rng: Rng, green: Material, radius: float, height: float, count: int, petals: Material | None = None
) -> Mesh:
    """A bush of `count` leaves with its base at the origin. It has flowers if `petals` is given."""
    lobes = normalize_vectors(rng.normal(size=(14, 3)))
    lobes[:, 2] = abs(lobes[:, 2]) * 1.3 - 0.3
    shape = np.array([radius, radius, height * 0.62])
    centers = lobes * shape * 0.62 + (0, 0, height * 0.36)
    radii = rng.uniform(0.3, 0.46, len(lobes)) * radius
    length = 6.0 * np.sqrt(radius * (radius + height) / 2 / count)
    core = create_sphere(BUSH_CORE, 1.0, (0, 0, 1), 8).apply_scale(radius * 0.48, radius * 0.48, height * 0.3)
    parts = [core, create_leaf_clusters(rng, green, centers, radii, count, length)]
    if petals:
        lobe = rng.integers(len(lobes), size=count // 8)
        outward = normalize_vectors(rng.normal(0, 0.6, (len(lobe), 3)) + lobes[lobe] * 0.6 + 0.7 * UP)
        positions = centers[lobe] + outward * radii[lobe, None] * 1.1
        positions[:, 2] = positions[:, 2].clip(min=length)
        parts.append(create_flat_leaves(rng, petals, positions, outward, length * 0.62, FLOWER_OUTLINE))
    return join_meshes(*parts)


def create_grass_blades(rng: Rng, material: Material, roots: Array, height: float, width: float) -> Mesh:
    """One slanted triangle at each of the (N, 3) `roots`, colored by the texture at the root."""
    count = len(roots)
    side = normalize_vectors(rng.normal(size=(count, 3)) * (1, 1, 0)) * width / 2
    rise = (UP + rng.normal(0, 0.5, (count, 3)) * (1, 1, 0)) * height * rng.uniform(0.5, 1.0, (count, 1))
    return Mesh.create_from_arrays(
        material,
        np.stack([roots - side, roots + side, roots + rise], axis=1).reshape(-1, 3),
        np.repeat(normalize_vectors(compute_cross_product(side, rise)), 3, axis=0),
        np.repeat(roots[:, :2], 3, axis=0),
        np.arange(3 * count).reshape(-1, 3),
    )
