"""Crockery, cookware and food."""

import numpy as np

from assets_manifest.builtin.families.parts import create_handle, sample_casing_material
from assets_manifest.builtin.kit.boxes import create_box
from assets_manifest.builtin.kit.finishes import (
    BLACK,
    COPPER,
    PAPER,
    PORCELAIN,
    STEEL,
    WOODS,
    create_fabric_material,
    create_mottled_material,
    create_paint_material,
)
from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes
from assets_manifest.builtin.kit.outlines import create_prism, create_rounded_rectangle
from assets_manifest.builtin.kit.round_shapes import (
    create_cylinder,
    create_rod,
    create_sphere,
    create_tube,
    revolve_profile,
    smooth_path,
)
from assets_manifest.builtin.kit.sampling import Rng, sample_choice, sample_integer
from assets_manifest.builtin.model import Model, family, format_object_name
from assets_manifest.builtin.scene_types import EATING_ROOMS, KITCHEN, LIVING_ROOM, ROOMS
from assets_manifest.builtin.style import Style
from engine.arrays import Array

FRUITS = ("#d9791c", "#b32a20", "#8fb23a", "#e3c232")


@family("surface", ROOMS, salience=0.0)
def build_mug(rng: Rng, style: Style) -> Model:
    glaze, height = sample_casing_material(rng), rng.uniform(0.085, 0.105)
    cup = revolve_profile(
        glaze, [(0, 0), (0.034, 0), (0.04, 0.008), (0.041, height), (0.037, height), (0.036, 0.06)], sides=16
    )
    coffee = revolve_profile(
        create_paint_material(("", "#3a2213"), 0.14), [(0.037, 0.065), (0, 0.065)], sides=16
    )
    handle_mesh = create_tube(
        glaze,
        smooth_path([(0.039, 0, 0.02), (0.072, 0, 0.025), (0.072, 0, 0.078), (0.039, 0, 0.074)]),
        0.005,
        6,
    )
    return Model.create_from_parts(format_object_name(glaze, "mug"), cup, coffee, handle_mesh)


@family("surface", (*EATING_ROOMS, LIVING_ROOM), salience=0.2)
def build_teapot(rng: Rng, style: Style) -> Model:
    glaze, belly = sample_casing_material(rng), rng.uniform(0.085, 0.1)
    spout = smooth_path([(0, -0.06, 0.04), (0, -0.115, 0.05), (0, -0.115, 0.1), (0, -0.145, 0.12)])
    return Model.create_from_parts(
        format_object_name(glaze, "teapot"),
        revolve_profile(
            glaze,
            [(0, 0), *smooth_path([(0.05, 0), (belly, 0.03), (belly, 0.09), (0.04, 0.125), (0, 0.135)])],
        ),
        create_sphere(glaze, 0.012, (0, 0, 0.142), 8),
        create_tube(glaze, spout, np.linspace(0.02, 0.007, len(spout))),
        create_tube(
            glaze, smooth_path([(0, 0.06, 0.1), (0, 0.14, 0.12), (0, 0.14, 0.04), (0, 0.07, 0.035)]), 0.007
        ),
    )


@family("surface", (*EATING_ROOMS, LIVING_ROOM), salience=0.3, category="bowl")
def build_fruit_bowl(rng: Rng, style: Style) -> Model:
    outline = smooth_path([(0.055, 0), (0.12, 0.02), (0.145, 0.075)])
    bowl = revolve_profile(
        sample_choice(rng, (PORCELAIN, style.wood, create_paint_material(style.sample_color(rng), 0.18))),
        _create_hollow_profile(outline, 0.005),
        sides=24,
    )
    skins = [create_paint_material(("", sample_choice(rng, FRUITS)), 0.38) for _ in range(2)]
    positions = [
        (0.07 * np.cos(angle_radians), 0.07 * np.sin(angle_radians), 0.058)
        for angle_radians in np.arange(5) * 1.257
    ] + [(0, 0, 0.1)]
    return Model.create_from_parts(
        "bowl of fruit",
        bowl,
        *(
            create_sphere(sample_choice(rng, skins), rng.uniform(0.035, 0.04), position, 12)
            for position in positions
        ),
    )


@family("surface", EATING_ROOMS, salience=0.1)
def build_bottle(rng: Rng, style: Style) -> Model:
    glass = create_paint_material(("", sample_choice(rng, ("#17301a", "#2c1a0e", "#39420f"))), 0.08)
    shoulder = smooth_path([(0.037, 0.15), (0.037, 0.2), (0.014, 0.225), (0.013, 0.27)])
    return Model.create_from_parts(
        "bottle",
        revolve_profile(glass, [(0, 0), (0.037, 0), *shoulder], sides=14),
        revolve_profile(PAPER, [(0.0376, 0.05), (0.0376, 0.135)], sides=14),
        create_cylinder(sample_casing_material(rng), 0.015, 0.045, (0, 0, 0.26)),
    )


@family("surface", (KITCHEN,), salience=0.1, category="jar")
def build_storage_jars(rng: Rng, style: Style) -> Model:
    body, parts = (
        sample_choice(rng, (PORCELAIN, STEEL, create_paint_material(style.sample_color(rng), 0.3))),
        [],
    )
    for index in range(sample_integer(rng, 2, 3)):
        x, height = index * 0.115, 0.19 - 0.035 * index
        parts += [
            create_cylinder(body, 0.05, height, (x, 0, 0), bevel=0.007),
            create_cylinder(WOODS[1], 0.052, 0.016, (x, 0, height)),
        ]
    return Model.create_from_parts("row of storage jars", *parts)


@family("surface", (KITCHEN,), salience=0.25, category="pot")
def build_cooking_pot(rng: Rng, style: Style) -> Model:
    body, radius, height = (
        sample_choice(rng, (STEEL, COPPER, sample_casing_material(rng))),
        rng.uniform(0.095, 0.115),
        rng.uniform(0.1, 0.15),
    )
    return Model.create_from_parts(
        format_object_name(body, "cooking pot"),
        create_cylinder(body, radius, height, bevel=0.01),
        revolve_profile(
            body, smooth_path([(radius + 0.004, -0.004), (radius * 0.7, 0.02), (0, 0.024)]), (0, 0, height)
        ),
        create_cylinder(BLACK, 0.01, 0.022, (0, 0, height + 0.02), top=0.018),
        create_handle(body, 0.07, (0, 0.008 - radius, height - 0.025), protrusion=0.035)
        .rotate_z(90)
        .add_mirror_copy(),
    )


@family("surface", (KITCHEN,), salience=0.1)
def build_utensil_pot(rng: Rng, style: Style) -> Model:
    spoon = join_meshes(
        create_rod(WOODS[0], (0, 0, 0.01), (0, 0, 0.25), 0.005),
        create_sphere(WOODS[0], 1, sides=8).apply_scale(0.024, 0.006, 0.038).translate(z=0.27),
    )
    spoons = [
        spoon.rotate_x(rng.uniform(7, 13)).rotate_z(yaw_degrees + rng.uniform(0, 50))
        for yaw_degrees in range(0, 360, 90)
    ]
    crock = revolve_profile(
        sample_choice(rng, (PORCELAIN, STEEL, sample_casing_material(rng))),
        _create_hollow_profile(np.array([(0.055, 0), (0.056, 0.15)]), 0.005),
    )
    return Model.create_from_parts("pot of wooden spoons", crock, *spoons)


@family("surface", EATING_ROOMS, salience=0.1)
def build_bread_board(rng: Rng, style: Style) -> Model:
    loaf = create_box(
        create_mottled_material("#b97f42", 0.1, 0.2, 1.3), (0.2, 0.1, 0.075), (0, 0.025, 0.016), 0.037
    )
    knife = join_meshes(
        create_box(STEEL, (0.17, 0.024, 0.002), (-0.04, -0.07, 0.018), 0),
        create_box(BLACK, (0.1, 0.02, 0.012), (0.09, -0.07, 0.018)),
    )
    return Model.create_from_parts(
        "loaf of bread on a board",
        create_prism(sample_choice(rng, WOODS), create_rounded_rectangle(0.34, 0.22, 0.03, 3), 0.018),
        loaf,
        knife,
    )


@family("surface", EATING_ROOMS, salience=0.0)
def build_place_setting(rng: Rng, style: Style) -> Model:
    china = sample_choice(rng, (PORCELAIN, PORCELAIN, create_paint_material(style.sample_color(rng), 0.18)))
    return Model.create_from_parts(
        "place setting",
        create_box(create_fabric_material(style.sample_color(rng, 0.6)), (0.38, 0.28, 0.003), bevel=0),
        _create_dish(china, 0.12, 0.018).translate(0, -0.01, 0.003),
        _create_dish(china, 0.075, 0.045).translate(0, -0.01, 0.008),
        create_box(STEEL, (0.014, 0.19, 0.003), (0.145, -0.03, 0.003), 0).add_mirror_copy(),
        revolve_profile(
            china,
            _create_hollow_profile(np.array([(0.025, 0), (0.032, 0.09)]), 0.003),
            (0.15, 0.103, 0.003),
            12,
        ),
    )


def _create_dish(material: Material, radius: float, height: float) -> Mesh:
    return revolve_profile(
        material,
        _create_hollow_profile(
            np.array([(radius * 0.55, 0), (radius * 0.82, height * 0.4), (radius, height)]), 0.004
        ),
    )


def _create_hollow_profile(outside: Array, wall: float) -> Array:
    inside = outside[::-1] - (wall, 0)
    inside[:, 1] = inside[:, 1].clip(min=wall)
    return np.array([(0, 0), *outside, *inside, (0, wall)])
