"""Lamps. A translucent material marks a shade, which glows when the lamp is switched on."""

from dataclasses import replace

from assets_manifest.builtin.families.parts import sample_casing_material
from assets_manifest.builtin.kit.finishes import BLACK, COPPER, PORCELAIN, WHITE_SWATCH, create_paint_material
from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes
from assets_manifest.builtin.kit.round_shapes import (
    create_cylinder,
    create_rod,
    create_sphere,
    create_tube,
    revolve_profile,
    smooth_path,
)
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice
from assets_manifest.builtin.model import Model, family, format_object_name
from assets_manifest.builtin.scene_types import BEDROOM, NON_KITCHEN_ROOMS, OFFICE, ROOMS
from assets_manifest.builtin.style import Style

SHADES = tuple(
    replace(create_paint_material(("", hex_code), 1.0), translucency=0.3)
    for hex_code in (WHITE_SWATCH[1], "#e8dcc2", "#d8ccb8")
)


@family("floor", NON_KITCHEN_ROOMS, salience=0.5)
def build_floor_lamp(rng: Rng, style: Style) -> Model:
    neck = rng.uniform(1.25, 1.42)
    if sample_bernoulli(rng, 0.35):
        stand = create_rod(
            style.wood, (0, 0.25, 0.002), (0, 0.02, neck + 0.03), 0.012, 0.015
        ).repeat_radially(3)
    else:
        stand = join_meshes(
            create_cylinder(style.metal, 0.14, 0.025, bevel=0.008),
            create_cylinder(style.metal, 0.011, neck, (0, 0, 0.02)),
        )
    shade = _create_shade(rng, rng.uniform(0.19, 0.24), 0.28).translate(z=neck)
    return Model.create_from_parts("floor lamp", stand, shade, bulb_position=(0, 0, neck + 0.15))


@family("surface", NON_KITCHEN_ROOMS, salience=0.35)
def build_table_lamp(rng: Rng, style: Style) -> Model:
    neck, belly = rng.uniform(0.22, 0.32), rng.uniform(0.06, 0.11)
    if sample_bernoulli(rng, 0.7):
        outline = smooth_path(
            [(0.05, 0), (belly, neck * 0.2), (belly, neck * 0.55), (0.02, neck * 0.8), (0.012, neck + 0.02)]
        )
        base = revolve_profile(
            sample_choice(rng, (PORCELAIN, create_paint_material(style.sample_color(rng), 0.18))),
            [(0, 0), *outline],
        )
    else:
        base = join_meshes(
            create_cylinder(style.metal, 0.07, 0.018),
            create_cylinder(style.metal, 0.009, neck, (0, 0, 0.018)),
        )
    shade = _create_shade(rng, rng.uniform(0.12, 0.15), 0.19).translate(z=neck)
    return Model.create_from_parts("table lamp", base, shade, bulb_position=(0, 0, neck + 0.1))


@family("surface", (OFFICE, BEDROOM), salience=0.3, fronted=True)
def build_desk_lamp(rng: Rng, style: Style) -> Model:
    body, elbow, wrist = sample_casing_material(rng), (0, 0.09, 0.26), (0, -0.1, rng.uniform(0.4, 0.46))
    return Model.create_from_parts(
        format_object_name(body, "desk lamp"),
        create_cylinder(body, 0.08, 0.022, bevel=0.008),
        create_tube(body, [(0, 0.02, 0.02), elbow, wrist], 0.007),
        create_sphere(style.metal, 0.015, elbow, 8),
        _create_dome(rng, body, 0.07, 0.12).translate(z=-0.1).rotate_x(-28).translate(*wrist),
    )


@family("ceiling", ROOMS, salience=0.0)
def build_pendant_lamp(rng: Rng, style: Style) -> Model:
    drop, radius, shade_selector = rng.uniform(0.6, 0.8), rng.uniform(0.16, 0.25), rng.random()
    if shade_selector < 0.45:
        shade, top = (
            _create_dome(rng, sample_choice(rng, (BLACK, COPPER, style.metal, style.paint)), radius, 0.22),
            0.21,
        )
    elif shade_selector < 0.75:
        shade, top = (
            create_sphere(sample_choice(rng, SHADES), radius * 0.9, (0, 0, radius * 0.9), 24),
            radius * 1.78,
        )
    else:
        shade, top = _create_shade(rng, radius * 1.15, 0.22), 0.1
    cord = create_cylinder(BLACK, 0.004, drop - top - 0.01, (0, 0, top))
    return Model.create_from_parts(
        "pendant lamp", shade, cord, create_cylinder(style.metal, 0.05, 0.025, (0, 0, drop - 0.025))
    )


@family("ceiling", ROOMS, salience=0.0)
def build_ceiling_lamp(rng: Rng, style: Style) -> Model:
    rose = create_cylinder(style.metal, 0.07, 0.025, (0, 0, 0.325))
    if sample_bernoulli(rng, 0.5):
        stem = create_cylinder(style.metal, 0.008, 0.23, (0, 0, 0.1))
        return Model.create_from_parts(
            "ceiling lamp", _create_shade(rng, rng.uniform(0.22, 0.3), 0.2), stem, rose
        )
    arm_length = rng.uniform(0.24, 0.36)
    arm = create_tube(
        style.metal,
        smooth_path([(0, 0, 0.33), (0, 0, 0), (0, arm_length, -0.03), (0, arm_length, 0.07)]),
        0.006,
        5,
    )
    globe = create_sphere(sample_choice(rng, SHADES), 0.06, (0, arm_length, 0.12), 12)
    return Model.create_from_parts(
        "ceiling lamp", join_meshes(arm, globe).repeat_radially(sample_choice(rng, (4, 6))), rose
    )


def _create_shade(rng: Rng, radius: float, height: float) -> Mesh:
    return revolve_profile(
        sample_choice(rng, SHADES),
        [(radius, 0), (radius * sample_choice(rng, (0.6, 0.8, 1.0)), height)],
        sides=28,
    )


def _create_dome(rng: Rng, material: Material, radius: float, height: float) -> Mesh:
    outline = smooth_path([(1, 0), (rng.uniform(0.6, 1), 0.6), (0.25, 0.72), (0.22, 1), (0, 1)]) * (
        radius,
        height,
    )
    bulb = create_sphere(replace(PORCELAIN, emission_strength=1.5), radius * 0.22, (0, 0, height * 0.35), 8)
    return join_meshes(revolve_profile(material, outline, sides=24), bulb)
