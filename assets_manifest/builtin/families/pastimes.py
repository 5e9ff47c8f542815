"""Toys and musical instruments."""

import numpy as np

from assets_manifest.builtin.families.hangings import WRITING
from assets_manifest.builtin.families.parts import create_knob
from assets_manifest.builtin.kit.boxes import create_box
from assets_manifest.builtin.kit.finishes import (
    BLACK,
    BLACK_SWATCH,
    BRASS,
    BRIGHT_SWATCHES,
    CHROME,
    DARK_GLASS,
    PORCELAIN,
    RUBBER,
    STEEL,
    WOODS,
    create_mottled_material,
    create_paint_material,
)
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes
from assets_manifest.builtin.kit.outlines import create_prism, extrude_side_profile
from assets_manifest.builtin.kit.round_shapes import create_cylinder, create_rod, create_sphere, smooth_path
from assets_manifest.builtin.kit.sampling import Rng, sample_choice
from assets_manifest.builtin.kit.sheets import create_panel
from assets_manifest.builtin.model import Model, SupportSurface, family, format_object_name
from assets_manifest.builtin.scene_types import BEDROOM, DINING_ROOM, LIVING_ROOM, SITTING_ROOMS
from assets_manifest.builtin.style import Style

PLAYROOMS = (LIVING_ROOM, BEDROOM)


@family("surface", PLAYROOMS, salience=0.15, fronted=True)
def build_toy_car(rng: Rng, style: Style) -> Model:
    body, tail = create_paint_material(sample_choice(rng, BRIGHT_SWATCHES), 0.18), rng.uniform(0.085, 0.115)
    cabin = [(-0.045, 0.06), (tail, 0.06), (tail - 0.022, 0.098), (-0.018, 0.098)]
    lamps = join_meshes(
        create_knob(PORCELAIN, 0.01, (0.031, -0.123, 0.046), 0.006),
        create_box(
            create_paint_material(BRIGHT_SWATCHES[0]).scale_color(0.6),
            (0.018, 0.005, 0.009),
            (0.03, 0.125, 0.042),
            0.002,
        ),
        create_box(body, (0.005, 0.01, 0.04), (0.0415, 0.03, 0.059), 0),
    )
    return Model.create_from_parts(
        format_object_name(body, "toy car"),
        create_box(body, (0.1, 0.25, 0.046), (0, 0, 0.017), 0.014),
        extrude_side_profile(DARK_GLASS, cabin, 0.084, 0.003),
        create_box(body, (0.087, tail + 0.002, 0.008), (0, tail / 2 - 0.02, 0.095)),
        create_box(CHROME, (0.036, 0.005, 0.016), (0, -0.125, 0.035), 0.002),
        create_box(CHROME, (0.094, 0.262, 0.009), (0, 0, 0.019)),
        join_meshes(
            lamps, _create_wheel(0.024).repeat_at_offsets([(0.038, -0.075, 0), (0.038, 0.075, 0)])
        ).add_mirror_copy(),
    )


@family("surface", PLAYROOMS, salience=0.15, fronted=True)
def build_toy_train(rng: Rng, style: Style) -> Model:
    boiler, trim = (
        create_paint_material(sample_choice(rng, BRIGHT_SWATCHES)),
        create_paint_material(sample_choice(rng, (*BRIGHT_SWATCHES, BLACK_SWATCH))),
    )
    wheels = join_meshes(
        _create_wheel(0.02).repeat_at_offsets([(0.04, -0.085, 0), (0.04, -0.035, 0)]),
        _create_wheel(0.036).translate(0.04, 0.06),
    )
    return Model.create_from_parts(
        "toy train",
        create_box(WOODS[0], (0.08, 0.24, 0.02), (0, 0, 0.02)),
        create_knob(boiler, 0.036, (0, 0.03, 0.074), 0.135),
        create_knob(BRASS, 0.012, (0, -0.104, 0.074), 0.008),
        create_cylinder(BLACK, 0.011, 0.05, (0, -0.07, 0.105), top=0.02),
        create_box(boiler, (0.078, 0.085, 0.1), (0, 0.07, 0.04)),
        create_box(DARK_GLASS, (0.08, 0.045, 0.032), (0, 0.07, 0.095)),
        create_box(trim, (0.094, 0.105, 0.012), (0, 0.07, 0.14)),
        wheels.add_mirror_copy(),
    )


@family("surface", PLAYROOMS, salience=0.3, fronted=True)
def build_teddy_bear(rng: Rng, style: Style) -> Model:
    fur, pale = (
        create_mottled_material(sample_choice(rng, ("#b58450", "#855a38", "#d6bb90")), 0.12, 0.2, 0.5),
        create_paint_material(("", "#dcc7a4"), 1.0),
    )
    half = join_meshes(
        create_sphere(fur, 0.024, sides=10).apply_scale(1, 0.5, 1).translate(0.048, 0, 0.268),
        create_sphere(DARK_GLASS, 0.006, (0.023, -0.056, 0.232), 6),
        create_sphere(fur, 0.028, sides=10)
        .apply_scale(1, 1, 2.1)
        .rotate_y(-25)
        .rotate_x(-35)
        .translate(0.076, -0.025, 0.115),
        create_sphere(fur, 0.033, sides=10).apply_scale(1, 2, 1).rotate_z(22).translate(0.055, -0.07, 0.033),
        create_sphere(pale, 0.022, sides=10)
        .apply_scale(1, 0.5, 1.1)
        .rotate_z(22)
        .translate(0.076, -0.123, 0.036),
    )
    bear = join_meshes(
        create_sphere(fur, 0.072).apply_scale(1, 0.9, 1.25).translate(z=0.09),
        create_sphere(fur, 0.062, (0, -0.004, 0.215)),
        create_sphere(pale, 0.026, (0, -0.055, 0.203), 10),
        create_sphere(RUBBER, 0.008, (0, -0.079, 0.211), 6),
        create_cylinder(
            create_paint_material(sample_choice(rng, BRIGHT_SWATCHES), 1.0),
            0.047,
            0.016,
            (0, -0.003, 0.157),
            bevel=0.007,
        ),
        half.add_mirror_copy(),
    )
    return Model.create_from_parts("teddy bear", bear.apply_scale(*[rng.uniform(0.9, 1.3)] * 3))


@family("floor", SITTING_ROOMS, salience=0.5, fronted=True)
def build_guitar(rng: Rng, style: Style) -> Model:
    bout = smooth_path([(0, 0), (0.17, 0), (0.215, 0.16), (0.1, 0.29), (0.16, 0.4), (0.11, 0.49), (0, 0.49)])
    outline = np.concatenate([bout[:-1], bout[:0:-1] * (-1, 1)])
    face = create_paint_material(("", sample_choice(rng, ("#d9ac66", "#b8692c", "#8a3a20"))), 0.18)
    instrument = join_meshes(
        join_meshes(
            create_prism(WOODS[4], outline, 0.09), create_prism(face, outline, 0.003, 0.0895, 0.001)
        ).rotate_x(90),
        create_knob(RUBBER, 0.045, (0, -0.092, 0.33), 0.0015),
        create_box(WOODS[5], (0.15, 0.01, 0.028), (0, -0.096, 0.15)),
        create_box(WOODS[5], (0.052, 0.026, 0.47), (0, -0.087, 0.385), 0.008),
        create_box(WOODS[3], (0.072, 0.018, 0.15), (0, -0.08, 0.85), 0.006),
        create_box(CHROME, (0.11, 0.008, 0.014), (0, -0.078, 0)).repeat_at_offsets(
            [(0, 0, z) for z in (0.88, 0.92, 0.96)]
        ),
        create_box(STEEL, (0.0012, 0.001, 0.72), (0, -0.103, 0.165), 0).repeat_at_offsets(
            [(x, 0, 0) for x in np.linspace(-0.018, 0.018, 6)]
        ),
    )
    stand = join_meshes(
        create_rod(BLACK, (0.15, -0.15, 0.006), (0, 0.1, 0.36), 0.008),
        create_rod(BLACK, (0.1, -0.06, 0.11), (0.1, -0.17, 0.12), 0.008),
    ).add_mirror_copy()
    prop = create_rod(BLACK, (0, 0.22, 0.004), (0, 0.085, 0.48), 0.008)
    return Model.create_from_parts("guitar", instrument.rotate_x(-13).translate(0, -0.03, 0.1), stand, prop)


@family("floor", (LIVING_ROOM, DINING_ROOM), salience=1.0, fronted=True)
def build_piano(rng: Rng, style: Style) -> Model:
    case, height = (
        sample_choice(rng, (create_paint_material(("black", "#141416"), 0.14), WOODS[4], WOODS[3])),
        rng.uniform(1.12, 1.26),
    )
    sharps = [(0.0235 * (key - 25), 0, 0) for key in range(51) if key % 7 not in (1, 4)]
    side = join_meshes(
        create_box(case, (0.09, 0.27, 0.14), (0.68, -0.29, 0.65), 0.015),
        create_box(case, (0.055, 0.055, 0.6), (0.68, -0.37, 0.05), 0.01),
        create_box(case, (0.07, 0.27, 0.06), (0.68, -0.29, 0), 0.01),
    )
    return Model.create_from_parts(
        format_object_name(case, "piano"),
        create_box(case, (1.46, 0.34, height - 0.025), bevel=0.008),
        create_box(case, (1.49, 0.37, 0.025), (0, -0.01, height - 0.025), 0.008),
        create_box(case, (1.3, 0.26, 0.07), (0, -0.285, 0.64)),
        create_box(case, (1.28, 0.1, 0.11), (0, -0.21, 0.71), 0.018),
        create_box(PORCELAIN, (0.0222, 0.15, 0.02), (0, -0.33, 0.71), 0).repeat_at_offsets(
            [(0.0235 * (key - 25.5), 0, 0) for key in range(52)]
        ),
        create_box(BLACK, (0.012, 0.09, 0.012), (0, -0.3, 0.73), 0).repeat_at_offsets(sharps),
        create_box(BRASS, (0.03, 0.1, 0.012), (0, -0.21, 0.04)).repeat_at_offsets(
            [(-0.09, 0, 0), (0, 0, 0), (0.09, 0, 0)]
        ),
        create_panel(WRITING, 0.21, 0.28).rotate_x(-10).translate(0.107, -0.225, 0.82).add_mirror_copy(),
        side.add_mirror_copy(),
        support_surfaces=(SupportSurface(1.4, 0.33, height),),
    )


def _create_wheel(radius: float) -> Mesh:
    """A wheel that rests on Z = 0 and extends from X = 0 toward +X."""
    return (
        join_meshes(create_cylinder(RUBBER, radius, 0.016), create_cylinder(CHROME, radius * 0.55, 0.018))
        .rotate_y(90)
        .translate(z=radius)
    )
