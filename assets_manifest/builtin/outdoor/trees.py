"""Trees and shrubs. A fixed set of variants lets workers cache them and scenes share their meshes."""

from functools import lru_cache
from itertools import product

import numpy as np

from assets_manifest.builtin.kit.foliage import create_bush, create_flat_leaves, create_leaf_clusters
from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes, normalize_vectors
from assets_manifest.builtin.kit.outdoor_finishes import (
    AUTUMN_LEAVES,
    BARK,
    BUSH_CORE,
    EVERGREEN,
    GREEN_LEAVES,
    PETALS,
)
from assets_manifest.builtin.kit.round_shapes import create_tube, revolve_profile, smooth_path
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice, sample_integer
from assets_manifest.builtin.kit.sheets import UP
from assets_manifest.builtin.model import Model
from engine.arrays import Array
from engine.seeds import create_rng

VARIANT_COUNT = 12
PLANTING_SIDE = 1.6
TRUNK_CLEARANCE = 2.7  # a van passes under the lowest leaves


def sample_near_tree(rng: Rng) -> Model:
    return _create_near_tree(sample_integer(rng, 1, VARIANT_COUNT))


def sample_far_tree(rng: Rng) -> Model:
    """A larger tree with fewer, coarser leaves, for distances of 20 meters or more."""
    return _create_far_tree(sample_integer(rng, 1, VARIANT_COUNT))


def sample_shrub(rng: Rng, radius: float, flowering: bool) -> Model:
    return _create_shrub(sample_integer(rng, 1, VARIANT_COUNT), radius, flowering)


def sample_planting(rng: Rng, tall: bool) -> Model:
    """Overlapping plants that fill one square of a flower bed, with tall ones at the back."""
    return _create_planting(sample_integer(rng, 1, VARIANT_COUNT), tall)


def sample_conifer(rng: Rng) -> Model:
    return _create_conifer(sample_integer(rng, 1, VARIANT_COUNT))


@lru_cache(maxsize=VARIANT_COUNT)
def _create_near_tree(variant: int) -> Model:
    rng = create_rng("near tree", variant)
    green = sample_choice(rng, AUTUMN_LEAVES if variant <= 2 else GREEN_LEAVES)
    return _create_tree(rng, green, rng.uniform(1.9, 2.7), TRUNK_CLEARANCE, 6500, 0.22)


@lru_cache(maxsize=VARIANT_COUNT)
def _create_far_tree(variant: int) -> Model:
    rng = create_rng("far tree", variant)
    green = AUTUMN_LEAVES[2] if variant == 1 else sample_choice(rng, GREEN_LEAVES).scale_color(0.85)
    return _create_tree(rng, green, rng.uniform(3.2, 4.4), 2.1, 2600, 0.56)


@lru_cache(maxsize=8 * VARIANT_COUNT)
def _create_shrub(variant: int, radius: float, flowering: bool) -> Model:
    rng = create_rng("shrub", variant)
    green = EVERGREEN if sample_bernoulli(rng, 0.2) else sample_choice(rng, GREEN_LEAVES)
    petals = sample_choice(rng, PETALS) if flowering else None
    plant = create_bush(rng, green, radius, radius * rng.uniform(1.4, 2.0), int(2200 * radius), petals)
    return Model.create_from_parts("flowering bush" if flowering else "bush", plant)


@lru_cache(maxsize=2 * VARIANT_COUNT)
def _create_planting(variant: int, tall: bool) -> Model:
    rng = create_rng("planting", variant)
    petals = (sample_choice(rng, PETALS), sample_choice(rng, PETALS), None)
    plants = []
    for x, y in product((-0.45, 0.0, 0.45), (-0.45,) if tall else (-0.45, 0.0, 0.45)):
        radius, green = rng.uniform(0.27, 0.38), sample_choice(rng, GREEN_LEAVES)
        flowers = create_bush(rng, green, radius, rng.uniform(0.25, 0.55), 330, sample_choice(rng, petals))
        plants.append(flowers.translate(x + rng.normal(0, 0.05), y + rng.normal(0, 0.05)))
    if tall:
        flowering = sample_choice(rng, PETALS) if sample_bernoulli(rng, 0.35) else None
        plants.append(
            create_bush(
                rng, sample_choice(rng, GREEN_LEAVES), 0.72, rng.uniform(0.8, 1.7), 1800, flowering
            ).translate(y=0.3)
        )
    mass = join_meshes(*plants)
    x, y, _ = (PLANTING_SIDE / mass.bounds.size).tolist()
    return Model.create_from_parts("plants", mass.apply_scale(x, y, 1.0))


@lru_cache(maxsize=VARIANT_COUNT)
def _create_conifer(variant: int) -> Model:
    rng = create_rng("conifer", variant)
    radius, height, count = rng.uniform(0.6, 0.9), rng.uniform(2.6, 4.5), 3500
    height_fraction, outward = (
        rng.beta(1.1, 1.5, (count, 1)),
        normalize_vectors(rng.normal(size=(count, 3)) * (1, 1, 0)),
    )
    girth = (
        radius
        * (1 - height_fraction**1.7)
        * np.minimum(0.7 + 2 * height_fraction, 1)
        * rng.uniform(0.8, 1.1, (count, 1))
    )
    positions = outward * girth + UP * (0.13 + height_fraction * height)
    core = np.array([(0, 0), (0.55, 0), (0.75, 0.2), (0.5, 0.6), (0, 0.97)]) * (radius, height)
    sprays = create_flat_leaves(
        rng, EVERGREEN, positions, outward + 0.4 * UP + rng.normal(0, 0.45, (count, 3)), 0.16
    )
    return Model.create_from_parts("conifer", revolve_profile(BUSH_CORE, core, sides=8), sprays)


def _create_tree(
    rng: Rng, green: Material, radius: float, trunk_clearance: float, count: int, leaf_length: float
) -> Model:
    crown_radii = np.array([radius, radius, radius * rng.uniform(0.85, 1.3)])
    middle = UP * (trunk_clearance + crown_radii[2] * 0.95)
    clumps = middle + normalize_vectors(rng.normal(size=(44, 3))) * crown_radii * rng.uniform(
        0.4, 0.85, (44, 1)
    )
    sizes = rng.uniform(0.18, 0.34, 44) * radius
    girth = 0.065 * radius
    heights = np.array(
        [0.0, 0.15, 0.6, 1.9, trunk_clearance + 0.5, middle[2], middle[2] + 0.6 * crown_radii[2]]
    )
    spine = heights[:, None] * (UP + rng.normal(0, 0.012, (7, 3)) * (1, 1, 0))
    spine[:2, :2] = 0
    trunk = create_tube(BARK, spine, girth * np.array([1.45, 1.15, 1.0, 0.9, 0.8, 0.45, 0.1]), 10)
    limbs = [
        _create_limb(rng, spine[4] * (1, 1, 0), trunk_clearance, end, girth) for end in clumps[: count // 450]
    ]
    # A few large leaves in the core block light, as a substitute for many small ones.
    core = create_leaf_clusters(
        rng, green.scale_color(0.6), middle[None], crown_radii[:1] * 0.5, count // 12, 1.7 * leaf_length
    )
    return Model.create_from_parts(
        "tree", trunk, *limbs, core, create_leaf_clusters(rng, green, clumps, sizes, count, leaf_length)
    )


def _create_limb(rng: Rng, axis: Array, trunk_clearance: float, end: Array, girth: float) -> Mesh:
    start = axis + UP * (trunk_clearance - 0.2 + 0.4 * (end[2] - trunk_clearance))
    elbow = (start + end) / 2 + rng.normal(0, 0.15, 3) + (end - start) * (0.15, 0.15, -0.1)
    path = smooth_path([start, elbow, end], 1)
    return create_tube(BARK, path, girth * np.linspace(0.42, 0.08, len(path)), 5)
