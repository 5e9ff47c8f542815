"""Stonework and potted plants for gardens and plazas."""

import numpy as np

from assets_manifest.builtin.families.parts import compute_rectangle_corners
from assets_manifest.builtin.kit.boxes import create_box
from assets_manifest.builtin.kit.finishes import TERRACOTTA, create_paint_material
from assets_manifest.builtin.kit.foliage import create_bush, create_leaf_clusters
from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes
from assets_manifest.builtin.kit.outdoor_finishes import (
    BARK,
    BRONZE,
    BUSH_CORE,
    GREEN_LEAVES,
    MULCH,
    PETALS,
    STONES,
    TIMBERS,
    WATER,
    create_worn_paint_material,
)
from assets_manifest.builtin.kit.outlines import extrude_side_profile
from assets_manifest.builtin.kit.round_shapes import (
    create_cylinder,
    create_sphere,
    create_tube,
    revolve_profile,
    smooth_path,
)
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice
from assets_manifest.builtin.model import Model, family, format_object_name
from assets_manifest.builtin.scene_types import GARDEN, OUTDOOR_SCENE_TYPES, PLAZA
from assets_manifest.builtin.style import Style
from engine.arrays import Array

SPRAY = create_paint_material(("white", "#c9d6da"), 0.14)
BALUSTER = np.array(
    [(1, 0), (1, 0.08), (0.55, 0.12), (0.8, 0.35), (0.4, 0.7), (0.4, 0.88), (0.7, 0.93), (0.7, 1)]
)


@family("floor", (PLAZA,), salience=2.5)
def build_fountain(rng: Rng, style: Style) -> Model:
    stone, radius = sample_choice(rng, STONES), rng.uniform(1.35, 1.9)
    wall = [
        (0.1, 0),
        (0.1, 0.1),
        (0, 0.12),
        (0, 0.42),
        (0.07, 0.45),
        (0.07, 0.53),
        (-0.22, 0.53),
        (-0.22, 0.3),
    ]
    parts = [
        revolve_profile(stone, [(0, 0), *((radius + out, z) for out, z in wall)], sides=48),
        revolve_profile(WATER, [(radius - 0.2, 0.38), (0, 0.38)], sides=24),
    ]
    z, water = 0.3, 0.38
    for basin_radius, rise in ((radius * 0.48, 0.85), (radius * 0.26, 0.55))[
        : 1 + sample_bernoulli(rng, 0.7)
    ]:
        top = z + rise + basin_radius * 0.25
        fall = smooth_path(
            [(basin_radius, 0, top), (basin_radius + 0.13, 0, top), (basin_radius + 0.17, 0, water)]
        )
        parts += [
            _create_basin(stone, basin_radius, rise).translate(z=z),
            create_tube(SPRAY, fall, 0.007, 4).repeat_radially(10),
        ]
        z, water = top - 0.05, top - 0.03
    finial = revolve_profile(stone, [*smooth_path(BALUSTER * (0.11, 0.3)), (0, 0.3)], (0, 0, z))
    return Model.create_from_parts(
        "stone fountain", *parts, finial, create_sphere(stone, 0.09, (0, 0, z + 0.37))
    )


@family("floor", (GARDEN,), salience=0.9)
def build_bird_bath(rng: Rng, style: Style) -> Model:
    return Model.create_from_parts(
        "bird bath",
        _create_basin(sample_choice(rng, STONES), rng.uniform(0.28, 0.36), rng.uniform(0.6, 0.75)),
    )


@family("floor", (GARDEN, PLAZA), salience=0.8)
def build_sundial(rng: Rng, style: Style) -> Model:
    stone, height = sample_choice(rng, STONES), rng.uniform(0.7, 0.9)
    return Model.create_from_parts(
        "sundial",
        create_box(stone, (0.46, 0.46, 0.1), bevel=0.015),
        revolve_profile(stone, smooth_path(BALUSTER * (0.18, height - 0.1), 1), (0, 0, 0.1)),
        create_cylinder(stone, 0.24, 0.06, (0, 0, height), bevel=0.015),
        create_cylinder(BRONZE, 0.2, 0.008, (0, 0, height + 0.06)),
        create_box(stone, (0.05, 0.008, 0.002), (0.16, 0, height + 0.068), 0).repeat_radially(12),
        extrude_side_profile(BRONZE, [(-0.13, 0), (0.1, 0), (0.14, 0.2)], 0.012).translate(z=height + 0.065),
    )


@family("floor", (PLAZA,), salience=1.5)
def build_sculpture(rng: Rng, style: Style) -> Model:
    stone, height = sample_choice(rng, STONES), rng.uniform(0.7, 1.0)
    material = sample_choice(rng, (BRONZE, BRONZE, create_worn_paint_material(("red", "#a8281f"), 0.3)))
    angle, lobes = np.linspace(0, 2 * np.pi, 97), sample_choice(rng, (3, 3, 5))
    extent = 0.42 + 0.18 * np.cos(lobes * angle)
    path = np.stack(
        [extent * np.sin(2 * angle), 0.22 * np.sin(lobes * angle), -extent * np.cos(2 * angle)], axis=1
    )
    knot = create_tube(material, path, rng.uniform(0.06, 0.09), 10)
    return Model.create_from_parts(
        format_object_name(material, "sculpture"),
        create_box(stone, (1.15, 1.15, 0.16), bevel=0.015),
        create_box(stone, (0.75, 0.75, height - 0.2), (0, 0, 0.15), 0.012),
        create_box(stone, (0.88, 0.88, 0.1), (0, 0, height - 0.1), 0.015),
        create_box(BRONZE, (0.36, 0.012, 0.2), (0, -0.378, height * 0.45)),
        knot.translate(z=height - knot.bounds.low[2] - 0.02),
    )


@family("floor", OUTDOOR_SCENE_TYPES, salience=0.7)
def build_planter(rng: Rng, style: Style) -> Model:
    material, count, height = (
        sample_choice(rng, (*TIMBERS[:2], *STONES[:2])),
        sample_choice(rng, (1, 2, 3)),
        rng.uniform(0.4, 0.55),
    )
    width, green = 0.2 + 0.45 * count, sample_choice(rng, GREEN_LEAVES)
    courses = [(0, 0, height * index / 3) for index in range(3)]
    plants = [
        create_bush(rng, green, 0.3, 0.42, 600, sample_choice(rng, PETALS)).translate(
            0.45 * (index - (count - 1) / 2), 0, height - 0.04
        )
        for index in range(count)
    ]
    return Model.create_from_parts(
        format_object_name(material, "planter"),
        create_box(material, (width, 0.62, height / 3), bevel=0.01).repeat_at_offsets(courses),
        create_box(material, (0.08, 0.08, height + 0.03), bevel=0.008).repeat_at_offsets(
            compute_rectangle_corners(width - 0.05, 0.57)
        ),
        create_box(MULCH, (width - 0.1, 0.52, 0.01), (0, 0, height), 0),
        *plants,
    )


@family("floor", OUTDOOR_SCENE_TYPES, salience=0.5)
def build_flower_pot(rng: Rng, style: Style) -> Model:
    radius = rng.uniform(0.18, 0.27)
    plant = create_bush(
        rng, sample_choice(rng, GREEN_LEAVES), radius * 1.35, radius * 1.9, 800, sample_choice(rng, PETALS)
    )
    return Model.create_from_parts(
        "pot of flowers", _create_pot(rng, radius), plant.translate(z=radius * 1.4)
    )


@family("floor", OUTDOOR_SCENE_TYPES, salience=0.5)
def build_topiary(rng: Rng, style: Style) -> Model:
    radius, height = rng.uniform(0.28, 0.38), rng.uniform(1.0, 1.4)
    crown = np.array([[0, 0, height]])
    return Model.create_from_parts(
        "potted tree",
        _create_pot(rng, 0.25),
        create_cylinder(BARK, 0.022, height - 0.3, (0, 0, 0.3)),
        create_sphere(BUSH_CORE, radius * 0.66, crown[0], 10),
        create_leaf_clusters(rng, sample_choice(rng, GREEN_LEAVES), crown, np.array([radius]), 2200, 0.06),
    )


def _create_pot(rng: Rng, radius: float) -> Mesh:
    clay = (
        TERRACOTTA
        if sample_bernoulli(rng, 0.6)
        else sample_choice(rng, (STONES[1], create_worn_paint_material(("blue", "#2d4f7c"), 0.14)))
    )
    wall = [(0, 0), (0.66, 0), (0.94, 1.35), (1.03, 1.37), (1.03, 1.6), (0.9, 1.6), (0.88, 1.42)]
    return _create_filled_vessel(clay, np.array(wall) * radius, MULCH)


def _create_basin(stone: Material, radius: float, rise: float) -> Mesh:
    """A bowl of water on a turned stem."""
    top = rise + radius * 0.25
    bowl = smooth_path([(radius * 0.3, rise), (radius * 0.85, rise + radius * 0.05), (radius, top - 0.025)])
    stem = smooth_path(BALUSTER * (0.08 + radius * 0.28, rise), 1)
    lip = [(radius + 0.01, top), (radius - 0.04, top), (radius - 0.06, top - 0.03)]
    return _create_filled_vessel(stone, np.array([(0, 0), *stem, *bowl, *lip]), WATER)


def _create_filled_vessel(material: Material, profile: Array, content: Material) -> Mesh:
    """A vessel with a horizontal surface of `content` at the last point of `profile`."""
    return join_meshes(
        revolve_profile(material, profile, sides=28),
        revolve_profile(content, [profile[-1], (0, profile[-1, 1])], sides=28),
    )
