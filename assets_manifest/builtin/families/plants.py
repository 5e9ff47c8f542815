"""House plants and cut flowers."""

import numpy as np

from assets_manifest.builtin.families.books import create_vessel
from assets_manifest.builtin.kit.finishes import (
    BLACK,
    CONCRETE,
    LEAVES,
    PORCELAIN,
    SOIL,
    TERRACOTTA,
    WHITE_SWATCH,
    create_paint_material,
)
from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes
from assets_manifest.builtin.kit.round_shapes import create_sphere, create_tube, revolve_profile, smooth_path
from assets_manifest.builtin.kit.sampling import Rng, sample_choice, sample_integer
from assets_manifest.builtin.kit.sheets import UP, create_leaves
from assets_manifest.builtin.model import Model, family
from assets_manifest.builtin.scene_types import ROOMS
from assets_manifest.builtin.style import Style
from engine.arrays import Array

BARK = create_paint_material(("brown", "#5d4a37"), 1.0)
GOLDEN_ANGLE = 2.39996
BROAD_LEAF_WIDTHS = (0.02, 0.24, 0.33, 0.31, 0.19, 0.005)
NARROW_LEAF_WIDTHS = (0.025, 0.04, 0.048, 0.042, 0.028, 0.002)
PETALS = (("red", "#c4262b"), ("yellow", "#eec62c"), ("pink", "#e58bab"), WHITE_SWATCH, ("purple", "#7d4fa8"))


@family("floor", ROOMS, salience=0.7, category="plant")
def build_floor_plant(rng: Rng, style: Style) -> Model:
    radius, height = rng.uniform(0.15, 0.2), rng.uniform(0.3, 0.42)
    foliage = sample_choice(
        rng, (_create_fig, _create_fig, _create_palm, _create_broad_leaves, _create_sword_leaves)
    )(rng, sample_choice(rng, LEAVES), rng.uniform(0.85, 1.25))
    return Model.create_from_parts(
        "potted plant", _create_pot(rng, style, radius, height), foliage.translate(z=height * 0.85)
    )


@family("surface", ROOMS, salience=0.3, category="plant")
def build_small_plant(rng: Rng, style: Style) -> Model:
    radius, height = rng.uniform(0.05, 0.07), rng.uniform(0.09, 0.13)
    foliage = sample_choice(rng, (_create_bush, _create_bush, _create_broad_leaves, _create_sword_leaves))(
        rng, sample_choice(rng, LEAVES), rng.uniform(0.22, 0.3)
    )
    return Model.create_from_parts(
        "small potted plant", _create_pot(rng, style, radius, height), foliage.translate(z=height * 0.85)
    )


@family("surface", ROOMS, salience=0.4)
def build_flowers(rng: Rng, style: Style) -> Model:
    height, petal, green, count = (
        rng.uniform(0.17, 0.23),
        create_paint_material(sample_choice(rng, PETALS), 1.0),
        sample_choice(rng, LEAVES),
        9,
    )
    mouth = UP * height * 0.9
    heads = mouth + _sample_spiral_directions(rng, count, 55, 88) * rng.uniform(0.14, 0.24, (count, 1))
    stems = [create_tube(green, [mouth, head], 0.0025, 4) for head in heads]
    petals = np.tile(_sample_spiral_directions(rng, 14, 15, 80), (count, 1))
    return Model.create_from_parts(
        f"vase of {petal.label} flowers",
        create_vessel(
            rng, sample_choice(rng, (PORCELAIN, create_paint_material(style.sample_color(rng), 0.18))), height
        ),
        *stems,
        create_leaves(
            petal, np.repeat(heads, 14, axis=0), petals, np.full(14 * count, 0.04), (0.1, 0.38, 0.15), -0.2
        ),
        create_leaves(
            green, (heads + mouth) / 2, _sample_spiral_directions(rng, count, 10, 50), np.full(count, 0.09)
        ),
    )


def _create_pot(rng: Rng, style: Style, radius: float, height: float) -> Mesh:
    material = sample_choice(
        rng, (TERRACOTTA, CONCRETE, PORCELAIN, BLACK, create_paint_material(style.neutral))
    )
    wall = smooth_path([(rng.uniform(0.6, 0.92), 0), (rng.uniform(0.85, 1.12), 0.4), (1, 1)])
    profile = np.array([(0, 0), *wall, (0.92, 1), (0.9, 0.86)]) * (radius, height)
    return join_meshes(
        revolve_profile(material, profile),
        revolve_profile(SOIL, [(radius * 0.92, height * 0.87), (0, height * 0.9)]),
    )


def _sample_spiral_directions(rng: Rng, count: int, min_elevation: float, max_elevation: float) -> Array:
    """(count, 3) directions on a phyllotactic spiral between two elevations in degrees."""
    azimuths = GOLDEN_ANGLE * np.arange(count) + rng.uniform(0, 6) + rng.normal(0, 0.25, count)
    elevations = np.radians(np.linspace(min_elevation, max_elevation, count) + rng.normal(0, 3, count))
    return np.column_stack(
        [np.cos(azimuths) * np.cos(elevations), np.sin(azimuths) * np.cos(elevations), np.sin(elevations)]
    )


def _create_fig(rng: Rng, green: Material, size: float) -> Mesh:
    parts, length = [], rng.uniform(0.13, 0.24)
    count = int(7 / length)
    for heading in _sample_spiral_directions(rng, 3, 72, 86):
        tip = heading * size * rng.uniform(0.8, 1.15)
        stem = smooth_path([(0, 0, 0), tip * (0.2, 0.2, 0.45), tip])
        bases = np.column_stack([np.interp(np.linspace(2, 5, count), range(6), axis) for axis in stem.T])
        parts.append(create_tube(BARK, stem, np.linspace(0.013, 0.004, len(stem)), 5))
        parts.append(
            create_leaves(
                green,
                bases,
                _sample_spiral_directions(rng, count, 0, 60),
                length * rng.uniform(0.8, 1.2, count),
                BROAD_LEAF_WIDTHS,
                0.3,
            )
        )
    return join_meshes(*parts)


def _create_palm(rng: Rng, green: Material, size: float) -> Mesh:
    parts, along = [], np.linspace(0, 1, 22)[:, None]
    for heading in _sample_spiral_directions(rng, 11, 72, 87):
        outward = heading * (1, 1, 0) / np.hypot(*heading[:2])
        rib = size * rng.uniform(0.75, 1.35) * (heading * along + (outward * 0.14 - UP * 0.1) * along**3)
        side = np.array([-outward[1], outward[0], 0])
        tangents = np.gradient(rib, axis=0)[8:] * 14 / size
        lengths = np.tile(0.24 * np.sin(np.linspace(1, 2.7, 14)), 2)
        directions = np.concatenate([tangents + side + outward * 0.3, tangents - side + outward * 0.3])
        parts.append(create_tube(green, rib[::3], 0.004, 4))
        parts.append(
            create_leaves(green, np.tile(rib[8:], (2, 1)), directions, lengths, (0.02, 0.085, 0.003), 0.3)
        )
    return join_meshes(*parts)


def _create_broad_leaves(rng: Rng, green: Material, size: float) -> Mesh:
    count = sample_integer(rng, 13, 18)
    tips = _sample_spiral_directions(rng, count, 58, 86) * size * np.linspace(0.25, 0.72, count)[:, None]
    stalks = [create_tube(green, [(0, 0, 0), tip * (0.35, 0.35, 0.6), tip], 0.005 * size, 4) for tip in tips]
    return join_meshes(
        *stalks,
        create_leaves(
            green, tips, tips * (1, 1, 0.16), size * rng.uniform(0.24, 0.33, count), BROAD_LEAF_WIDTHS, 0.5
        ),
    )


def _create_sword_leaves(rng: Rng, green: Material, size: float) -> Mesh:
    headings = _sample_spiral_directions(rng, 20, 68, 86)
    return create_leaves(
        green,
        headings * (0.22 * size, 0.22 * size, 0),
        headings,
        size * rng.uniform(0.45, 0.85, 20),
        NARROW_LEAF_WIDTHS,
        0.02,
    )


def _create_bush(rng: Rng, green: Material, size: float) -> Mesh:
    headings = _sample_spiral_directions(rng, 90, 5, 88)
    bases = headings * size * rng.uniform(0.15, 0.42, (90, 1)) * (0.7, 0.7, 1.2) + UP * 0.02
    blades = create_leaves(
        green, bases, headings * (1, 1, 0.4), size * rng.uniform(0.13, 0.2, 90), (0.05, 0.36, 0.28, 0.02)
    )
    return join_meshes(create_sphere(green.scale_color(0.4), size * 0.15, UP * size * 0.15, 6), blades)
