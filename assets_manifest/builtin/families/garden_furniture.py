"""Furniture and equipment for lawns and terraces."""

import numpy as np

from assets_manifest.builtin.families.parts import compute_rectangle_corners
from assets_manifest.builtin.families.wheeled import create_solid_wheel
from assets_manifest.builtin.kit.boxes import create_box, create_frame
from assets_manifest.builtin.kit.finishes import (
    BLACK,
    BLACK_SWATCH,
    BRIGHT_SWATCHES,
    COLORS,
    RUBBER,
    STEEL,
    WHITE_SWATCH,
    create_paint_material,
)
from assets_manifest.builtin.kit.material import MATTE_ROUGHNESS, Material, parse_hex_color
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes
from assets_manifest.builtin.kit.outdoor_finishes import (
    CLAPBOARDS,
    GALVANIZED,
    IRON_COLORS,
    ROOFS,
    TIMBERS,
    create_clapboard_material,
    create_worn_paint_material,
)
from assets_manifest.builtin.kit.outlines import extrude_side_profile
from assets_manifest.builtin.kit.round_shapes import (
    create_cylinder,
    create_rod,
    create_sphere,
    create_tube,
    revolve_profile,
    smooth_path,
)
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice
from assets_manifest.builtin.kit.sheets import create_sheet
from assets_manifest.builtin.model import Model, SupportSurface, family, format_object_name
from assets_manifest.builtin.scene_types import GARDEN, PLAZA
from assets_manifest.builtin.style import Style

TERRACES = (GARDEN, PLAZA)


@family("floor", TERRACES, salience=0.6, fronted=True)
def build_garden_chair(rng: Rng, style: Style) -> Model:
    slats, legs = _get_terrace_materials(style)
    side = join_meshes(
        create_box(legs, (0.032, 0.032, 0.63), (0, -0.21, 0)),
        create_box(legs, (0.032, 0.032, 0.44), (0, 0.21, 0)),
        create_box(legs, (0.032, 0.032, 0.48)).rotate_x(-10).translate(0, 0.21, 0.43),
        create_box(legs, (0.028, 0.42, 0.04), (0, 0, 0.385)),
        create_box(slats, (0.055, 0.5, 0.02), (0, 0.005, 0.63)),
    )
    back = create_box(slats, (0.48, 0.016, 0.07)).repeat_at_offsets(
        [(0, 0, 0.09 * index) for index in range(4)]
    )
    return Model.create_from_parts(
        format_object_name(slats, "garden chair"),
        side.translate(0.245).add_mirror_copy(),
        create_box(slats, (0.48, 0.062, 0.018), (0, -0.19, 0.425)).repeat_at_offsets(
            [(0, 0.074 * index, 0) for index in range(6)]
        ),
        back.rotate_x(-10).translate(0, 0.215, 0.55),
    )


@family("floor", TERRACES, salience=0.8)
def build_garden_table(rng: Rng, style: Style) -> Model:
    (slats, legs), width = _get_terrace_materials(style), rng.uniform(0.78, 0.95)
    return Model.create_from_parts(
        format_object_name(slats, "garden table"),
        _create_boards(slats, width, width, 9).translate(z=0.71),
        create_box(
            slats.scale_color(0.2), (width - 0.02, width - 0.02, 0.02), (0, 0, 0.717), 0
        ),  # fills the joints
        create_box(legs, (0.045, 0.045, 0.71)).repeat_at_offsets(
            compute_rectangle_corners(width - 0.12, width - 0.12)
        ),
        create_box(legs, (width - 0.14, 0.022, 0.06), (0, width / 2 - 0.06, 0.65)).repeat_radially(4),
        support_surfaces=(SupportSurface(width - 0.05, width - 0.05, 0.738),),
    )


@family("floor", TERRACES, salience=1.0)
def build_picnic_table(rng: Rng, style: Style) -> Model:
    boards, length = sample_choice(rng, TIMBERS), rng.uniform(1.5, 1.85)
    leg = extrude_side_profile(boards, [(0.55, 0), (0.66, 0), (0.3, 0.71), (0.19, 0.71)], 0.04)
    trestle = join_meshes(
        leg.repeat_radially(2),
        create_box(boards, (0.04, 1.46, 0.09), (0.04, 0, 0.33)),
        create_box(boards, (0.04, 0.7, 0.08), (0.04, 0, 0.63)),
    )
    return Model.create_from_parts(
        "picnic table",
        trestle.translate(length / 2 - 0.28).add_mirror_copy(),
        _create_boards(boards, length, 0.74, 6).translate(z=0.71),
        _create_boards(boards, length, 0.26, 2).translate(0, 0.62, 0.42).repeat_radially(2),
        support_surfaces=(SupportSurface(length - 0.05, 0.7, 0.738),),
    )


@family("floor", TERRACES, salience=0.4)
def build_parasol(rng: Rng, style: Style) -> Model:
    color, radius = (
        WHITE_SWATCH if sample_bernoulli(rng, 0.3) else sample_choice(rng, COLORS[:9]),
        rng.uniform(1.15, 1.4),
    )
    canvas = Material(parse_hex_color(color[1]), MATTE_ROUGHNESS, translucency=0.25, label=color[0])
    out, across = np.array([0.01, 0.35, 0.7, 1.0, 1.005])[:, None], np.linspace(-1, 1, 5)
    z = np.array([2.72, 2.6, 2.44, 2.28, 2.16])[:, None] - 0.035 * out * (1 - across**2)
    gore = np.stack([out * radius * across * np.tan(np.pi / 8), -out * radius + 0 * across, z], axis=-1)
    rib = create_tube(TIMBERS[1], gore[:4, 0] - (0, 0, 0.012), 0.009, 4)
    strut = create_tube(TIMBERS[1], [(0, 0, 2.25), gore[2, 0] - (0, 0, 0.02)], 0.008, 4)
    return Model.create_from_parts(
        format_object_name(canvas, "parasol"),
        join_meshes(create_sheet(canvas, gore[::-1]), rib, strut).repeat_radially(8),
        create_cylinder(TIMBERS[1], 0.022, 2.8),
        revolve_profile(
            create_worn_paint_material(IRON_COLORS[2]),
            [(0, 0), (0.24, 0), (0.24, 0.05), (0.04, 0.09), (0.035, 0.3), (0, 0.3)],
        ),
    )


@family("floor", (GARDEN,), salience=1.0)
def build_barbecue(rng: Rng, style: Style) -> Model:
    enamel, radius = (
        create_paint_material(
            sample_choice(rng, (BLACK_SWATCH, BLACK_SWATCH, BRIGHT_SWATCHES[0], IRON_COLORS[1])), 0.14
        ),
        rng.uniform(0.26, 0.31),
    )
    bowl = smooth_path([(0, 0.53), (radius * 0.85, 0.55), (radius, 0.76)])
    lid = smooth_path([(radius, 0.78), (radius * 0.92, 0.92), (0, 0.95)])
    grip = create_tube(BLACK, [(-0.07, 0, 0), (-0.06, 0, 0.06), (0.06, 0, 0.06), (0.07, 0, 0)], 0.011)
    return Model.create_from_parts(
        format_object_name(enamel, "barbecue"),
        revolve_profile(enamel, [*bowl, (radius + 0.012, 0.76), (radius + 0.012, 0.78), *lid], sides=32),
        grip.translate(z=0.935),
        grip.rotate_x(90).translate(0, 0.02 - radius, 0.72).repeat_radially(2),
        create_cylinder(STEEL, 0.04, 0.012, (0, 0.11, 0.935)),
        create_rod(STEEL, (0, -0.33, 0.004), (0, -0.14, 0.59), 0.013),
        create_rod(STEEL, (0.25, 0.17, 0.08), (0.12, 0.08, 0.59), 0.013).add_mirror_copy(),
        create_solid_wheel(create_paint_material(WHITE_SWATCH), 0.08, 0.04)
        .translate(0.28, 0.17)
        .add_mirror_copy(),
        create_cylinder(GALVANIZED, 0.25, 0.012, (0, 0, 0.25)),
    )


@family("floor", (GARDEN,), salience=1.0, fronted=True)
def build_dog_house(rng: Rng, style: Style) -> Model:
    half, depth, eaves = rng.uniform(0.36, 0.45), rng.uniform(0.9, 1.1), rng.uniform(0.58, 0.7)
    boards, trim = (
        sample_choice(rng, (*CLAPBOARDS, create_clapboard_material("#a67c50"))),
        create_worn_paint_material(WHITE_SWATCH),
    )
    ridge = eaves + half * 0.7
    arch = [(0.19 * np.cos(angle), 0.34 + 0.19 * np.sin(angle)) for angle in np.linspace(np.pi, 0, 9)]
    door = [(-0.19, 0.0), *arch, (0.19, 0.0)]
    gable = [(half, 0), (half, eaves), (0, ridge), (-half, eaves), (-half, 0)]
    slope = create_box(
        sample_choice(rng, ROOFS), (half * 1.22 + 0.12, depth + 0.16, 0.03), (half * 0.61 + 0.05, 0, 0)
    )
    return Model.create_from_parts(
        "dog house",
        extrude_side_profile(boards, [*door, *gable], 0.03).rotate_z(90).translate(y=-depth / 2),
        extrude_side_profile(boards, gable, 0.03).rotate_z(90).translate(y=depth / 2),
        create_box(boards, (0.03, depth, eaves), (half - 0.016, 0, 0)).add_mirror_copy(),
        create_box(TIMBERS[3], (2 * half - 0.04, depth, 0.04)),
        slope.rotate_y(35).translate(z=ridge).add_mirror_copy(),
        create_box(trim, (0.05, 0.05, eaves - 0.02)).repeat_at_offsets(
            compute_rectangle_corners(2 * half - 0.03, depth)
        ),
        create_tube(trim, [(x, -depth / 2 - 0.015, z) for x, z in door], 0.018, 6),
    )


@family("floor", (GARDEN,), salience=0.2, fronted=True)
def build_garden_shed(rng: Rng, style: Style) -> Model:
    half, depth = rng.uniform(1.0, 1.25), rng.uniform(1.9, 2.4)
    boards, trim = (
        sample_choice(rng, (*CLAPBOARDS[1:], create_clapboard_material("#8a6848"))),
        create_worn_paint_material(WHITE_SWATCH),
    )
    ridge, face = 2.0 + half * 0.466, -depth / 2 - 0.01
    slope = create_box(ROOFS[3], (half * 1.1 + 0.2, depth + 0.3, 0.05), (half * 0.55 + 0.09, 0, 0))
    window = join_meshes(
        create_frame(trim, (0.56, 0.05, 0.66), 0.05),
        create_box(create_paint_material(BLACK_SWATCH, 0.08), (0.5, 0.02, 0.6), bevel=0),
    )
    return Model.create_from_parts(
        "garden shed",
        extrude_side_profile(
            boards, [(half, 0), (half, 2), (0, ridge), (-half, 2), (-half, 0)], depth
        ).rotate_z(90),
        slope.rotate_y(25).translate(z=ridge).add_mirror_copy(),
        create_box(trim, (0.08, 0.08, 1.98)).repeat_at_offsets(
            compute_rectangle_corners(2 * half - 0.04, depth - 0.04)
        ),
        create_frame(trim, (0.9, 0.05, 1.9), 0.06, (-0.4, face, 0.02)),
        _create_boards(sample_choice(rng, TIMBERS), 1.8, 0.8, 6)
        .rotate_z(90)
        .rotate_x(90)
        .translate(-0.4, face + 0.02, 0.97),
        create_sphere(BLACK, 0.03, (-0.1, face - 0.03, 1.0), 8),
        window.translate(0.52, face, 1.1),
        window.rotate_z(90).translate(half + 0.01, 0, 1.1),
    )


@family("floor", (GARDEN,), salience=0.7, fronted=True)
def build_watering_can(rng: Rng, style: Style) -> Model:
    material, height = (
        GALVANIZED
        if sample_bernoulli(rng, 0.35)
        else create_paint_material(sample_choice(rng, BRIGHT_SWATCHES)),
        rng.uniform(0.26, 0.32),
    )
    wall = [(0, 0), (0.125, 0), (0.115, height), (0.07, height + 0.02), (0.07, height + 0.03), (0.065, 0.1)]
    grip = [(0, 0.12, 0.06), (0, 0.25, height * 0.7), (0, 0.15, height + 0.17), (0, -0.09, height + 0.1)]
    return Model.create_from_parts(
        format_object_name(material, "watering can"),
        revolve_profile(material, wall),
        revolve_profile(RUBBER, [(0.066, 0.1), (0, 0.1)]),
        create_tube(material, smooth_path([*grip, (0, -0.095, height)]), 0.011),
        create_rod(material, (0, -0.1, 0.05), (0, -0.38, height), 0.025, 0.013),
        create_cylinder(material, 0.014, 0.05, top=0.048).rotate_x(50).translate(0, -0.37, height - 0.01),
    )


def _get_terrace_materials(style: Style) -> tuple[Material, Material]:
    """Returns (slat, leg) materials. They depend only on `style`, so that chairs match their table."""
    if style.classic:
        return style.paint, style.paint
    return style.wood, BLACK if style.metal == BLACK else style.wood


def _create_boards(material: Material, length: float, width: float, count: int) -> Mesh:
    board_width = width / count
    return create_box(material, (length, board_width - 0.008, 0.028)).repeat_at_offsets(
        [(0, board_width * (index + 0.5) - width / 2, 0) for index in range(count)]
    )
