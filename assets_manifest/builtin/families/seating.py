"""Sofas, chairs and stools."""

import numpy as np

from assets_manifest.builtin.families.parts import (
    compute_rectangle_corners,
    create_draped_cloth,
    create_legs,
    sample_cloth_material,
)
from assets_manifest.builtin.kit.boxes import create_box, create_cushion
from assets_manifest.builtin.kit.finishes import (
    BLACK,
    BLACK_SWATCH,
    CHROME,
    RUBBER,
    create_fabric_material,
    create_paint_material,
)
from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes
from assets_manifest.builtin.kit.outlines import create_prism, create_rounded_rectangle
from assets_manifest.builtin.kit.round_shapes import (
    create_cylinder,
    create_rod,
    create_tube,
    revolve_profile,
    smooth_path,
)
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice, sample_integer
from assets_manifest.builtin.kit.sheets import create_pillow
from assets_manifest.builtin.model import Model, family, format_object_name
from assets_manifest.builtin.scene_types import (
    BEDROOM,
    EATING_ROOMS,
    LIVING_ROOM,
    OFFICE,
    ROOMS,
    SITTING_ROOMS,
)
from assets_manifest.builtin.style import Style

SEAT_HEIGHT = 0.45


@family("floor", (LIVING_ROOM, OFFICE), salience=1.0, fronted=True)
def build_sofa(rng: Rng, style: Style) -> Model:
    cloth, seat_count = style.sample_upholstery(rng), sample_integer(rng, 2, 3)
    inner_width = rng.uniform(1.4, 1.65) if seat_count == 2 else rng.uniform(1.7, 1.95)
    depth = rng.uniform(0.88, 0.98)
    parts = _create_upholstered_seat(rng, style, cloth, inner_width, depth, seat_count, rng.uniform(0.8, 0.9))
    for side in (-1, 1):
        for rank in range(sample_integer(rng, 1, 2) if sample_bernoulli(rng, 0.9) else 0):
            scatter = _create_scatter_pillow(rng, style, 0.45 - 0.07 * rank).rotate_z(
                -side * rng.uniform(8, 28)
            )
            parts.append(
                scatter.translate(
                    side * (inner_width / 2 - 0.22 - 0.24 * rank), depth / 2 - 0.5 - 0.06 * rank
                )
            )
    return Model.create_from_parts(format_object_name(cloth, "sofa"), *parts)


@family("floor", SITTING_ROOMS, salience=1.0, fronted=True)
def build_armchair(rng: Rng, style: Style) -> Model:
    cloth, inner_width, depth = style.sample_upholstery(rng), rng.uniform(0.52, 0.6), rng.uniform(0.78, 0.86)
    if style.classic or sample_bernoulli(rng, 0.55):
        parts = _create_upholstered_seat(rng, style, cloth, inner_width, depth, 1, rng.uniform(0.82, 1.02))
    else:
        parts = _create_wooden_lounger(style.wood, cloth, inner_width)
    if sample_bernoulli(rng, 0.45):
        parts.append(
            _create_scatter_pillow(rng, style, 0.34)
            .rotate_z(rng.uniform(-10, 10))
            .translate(y=depth / 2 - 0.47)
        )
    return Model.create_from_parts(format_object_name(cloth, "armchair"), *parts)


@family("floor", ROOMS, salience=0.5, fronted=True)
def build_chair(rng: Rng, style: Style) -> Model:
    timber = (
        style.wood
        if sample_bernoulli(rng, 0.65)
        else create_paint_material(sample_choice(rng, (BLACK_SWATCH, *style.accents)))
    )
    width, top = rng.uniform(0.41, 0.45), rng.uniform(0.82, 0.95)
    half, kind = width / 2 - 0.025, sample_choice(rng, ("spindles", "ladder", "rail", "padded", "padded"))
    if kind == "padded":
        cloth = style.sample_upholstery(rng)
        seat = create_cushion(cloth, (width + 0.03, 0.46, 0.1), (0, 0, SEAT_HEIGHT - 0.08), 0.03, 0.012)
        back = create_cushion(cloth, (width + 0.02, 0.075, top - 0.4), bevel=0.03, puff=0.01).rotate_x(-9)
        feet = create_legs(rng, style, style.wood, width - 0.06, 0.37, SEAT_HEIGHT - 0.06, 0.019)
        return Model.create_from_parts(
            format_object_name(cloth, "chair"), seat, back.translate(0, 0.2, 0.41), feet
        )
    post = create_tube(
        timber, smooth_path([(half, 0.23, 0.002), (half, 0.16, SEAT_HEIGHT), (half, 0.25, top - 0.01)]), 0.017
    )
    leg = create_rod(timber, (half + 0.01, -0.19, 0.001), (half, -0.17, SEAT_HEIGHT - 0.02), 0.013, 0.019)
    stretcher = create_rod(timber, (half + 0.005, -0.18, 0.2), (half, 0.195, 0.2), 0.009)
    parts = [
        join_meshes(post, leg, stretcher).add_mirror_copy(),
        create_prism(timber, create_rounded_rectangle(width, 0.43, 0.05), 0.026, SEAT_HEIGHT - 0.026, 0.007),
        create_box(timber, (width - 0.06, 0.35, 0.045), (0, 0, SEAT_HEIGHT - 0.068)),
    ]
    crest = 0.15 if kind == "rail" else 0.06
    parts.append(
        _create_bowed_rail(timber, half + 0.015, crest)
        .rotate_x(-10)
        .translate(0, 0.228 - 0.15 * crest, top - crest)
    )
    if kind == "ladder":
        slat = _create_bowed_rail(timber, half, 0.045).rotate_x(-10)
        parts.append(slat.repeat_at_offsets([(0, 0.24 - 0.19 * drop, top - drop) for drop in (0.17, 0.28)]))
    if kind == "spindles":
        spindle = create_rod(timber, (0, 0.185, SEAT_HEIGHT - 0.01), (0, 0.255, top - 0.04), 0.007)
        parts.append(spindle.repeat_at_offsets([(x, 0, 0) for x in np.linspace(-0.11, 0.11, 4)]))
    return Model.create_from_parts(format_object_name(timber, "chair"), *parts)


@family("floor", (OFFICE, BEDROOM), salience=0.9, fronted=True)
def build_office_chair(rng: Rng, style: Style) -> Model:
    cloth = (
        style.sample_upholstery(rng)
        if sample_bernoulli(rng, 0.6)
        else create_fabric_material(("black", "#2b2b2e"))
    )
    base, back = sample_choice(rng, (BLACK, CHROME)), rng.uniform(0.42, 0.62)
    castor = create_cylinder(RUBBER, 0.027, 0.04).rotate_y(90).translate(-0.02, -0.29, 0.027)
    spoke = join_meshes(create_rod(base, (0, 0, 0.12), (0, -0.3, 0.068), 0.022, 0.014), castor)
    arm = create_tube(BLACK, smooth_path([(0.18, 0.04, 0.42), (0.29, 0.04, 0.42), (0.28, 0.04, 0.66)]), 0.014)
    return Model.create_from_parts(
        format_object_name(cloth, "office chair"),
        spoke.repeat_radially(5),
        create_cylinder(BLACK, 0.032, 0.18, (0, 0, 0.09)),
        create_cylinder(CHROME, 0.018, 0.15, (0, 0, 0.26)),
        create_box(BLACK, (0.36, 0.28, 0.04), (0, 0.02, 0.395), 0.015),
        create_cushion(cloth, (0.49, 0.48, 0.1), (0, -0.02, 0.42), 0.045, 0.012),
        create_tube(BLACK, smooth_path([(0, 0.1, 0.41), (0, 0.29, 0.4), (0, 0.31, 0.75)]), 0.022),
        create_cushion(cloth, (0.45, 0.09, back), bevel=0.045, puff=0.012)
        .rotate_x(-8)
        .translate(0, 0.235, 0.56),
        join_meshes(arm, create_box(BLACK, (0.06, 0.25, 0.028), (0.28, 0, 0.655), 0.012)).add_mirror_copy(),
    )


@family("floor", EATING_ROOMS, salience=0.5)
def build_stool(rng: Rng, style: Style) -> Model:
    height, stand = rng.uniform(0.62, 0.7), sample_choice(rng, (style.wood, BLACK, style.metal))
    thickness = 0.018 if stand.has_grain else 0.011
    seat = style.wood if sample_bernoulli(rng, 0.6) else style.sample_upholstery(rng)
    leg = create_rod(stand, (0.16, 0.16, 0.002), (0.095, 0.095, height - 0.02), thickness)
    rung = create_rod(stand, (0.138, 0.138, 0.22), (-0.138, 0.138, 0.22), thickness * 0.7)
    depth = 0.035 if seat.has_grain else 0.06
    pad = create_cylinder(seat, 0.175, depth, (0, 0, height - 0.03), bevel=depth / 3)
    return Model.create_from_parts(
        format_object_name(seat, "stool") if seat == stand else "stool",
        join_meshes(leg, rung).repeat_radially(4),
        pad,
    )


@family("floor", SITTING_ROOMS, salience=0.6)
def build_ottoman(rng: Rng, style: Style) -> Model:
    cloth, radius, height = style.sample_upholstery(rng), rng.uniform(0.23, 0.3), rng.uniform(0.36, 0.43)
    if sample_bernoulli(rng, 0.5):
        profile = smooth_path([(0, 0), (0.9, 0), (1.06, 0.2), (1.06, 0.8), (0.9, 1), (0, 1.03)]) * (
            radius,
            height,
        )
        return Model.create_from_parts(
            format_object_name(cloth, "pouffe"), revolve_profile(cloth, profile, sides=28)
        )
    pad = create_cushion(cloth, (radius * 2.4, radius * 1.8, height - 0.15), (0, 0, 0.15), 0.05)
    feet = create_legs(rng, style, style.wood, radius * 1.9, radius * 1.3, 0.19)
    return Model.create_from_parts(format_object_name(cloth, "footstool"), pad, feet)


@family("floor", (BEDROOM, LIVING_ROOM), salience=0.6)
def build_padded_bench(rng: Rng, style: Style) -> Model:
    cloth, width = style.sample_upholstery(rng), rng.uniform(1.0, 1.3)
    return Model.create_from_parts(
        format_object_name(cloth, "bench"),
        create_cushion(cloth, (width, 0.4, 0.13), (0, 0, 0.34), 0.035, 0.012),
        create_box(style.wood, (width - 0.04, 0.36, 0.05), (0, 0, 0.31)),
        create_legs(rng, style, style.wood, width - 0.12, 0.28, 0.32),
    )


def _create_upholstered_seat(
    rng: Rng, style: Style, cloth: Material, inner_width: float, depth: float, seat_count: int, height: float
) -> list[Mesh]:
    lift, arm, arm_top = (
        sample_choice(rng, (0.05, 0.11, 0.17)),
        rng.uniform(0.1, 0.2),
        rng.uniform(0.56, 0.65),
    )
    softness, seat_width = rng.uniform(0.03, 0.065), inner_width / seat_count
    side = create_cushion(
        cloth, (arm, depth - 0.03, arm_top - lift), ((inner_width + arm) / 2 - 0.01, 0, lift), softness, 0.008
    )
    if style.classic:
        roll = create_cylinder(cloth, arm * 0.62, depth - 0.04, bevel=0.02).rotate_x(90)
        side = join_meshes(
            side, roll.translate(inner_width / 2 + arm * 0.58, depth / 2 - 0.05, arm_top - arm * 0.45)
        )
    spread = (inner_width + 2 * arm - 0.16, depth - 0.16)
    feet = (
        create_legs(rng, style, style.wood, *spread, lift + 0.02, 0.026)
        if lift > 0.1
        else create_box(style.wood, (0.06, 0.06, lift + 0.02)).repeat_at_offsets(
            compute_rectangle_corners(*spread)
        )
    )
    parts = [
        side.add_mirror_copy(),
        feet,
        create_box(cloth, (inner_width + 0.04, depth - 0.07, 0.31 - lift), (0, 0, lift + 0.004), 0.02),
        create_cushion(
            cloth,
            (inner_width + arm, 0.16, height - 0.08 - lift),
            (0, depth / 2 - 0.08, lift + 0.002),
            softness,
            0.01,
        ),
    ]
    if sample_bernoulli(rng, 0.3):
        crest, across = (
            arm_top + (0.17 * arm if style.classic else 0) + 0.008,
            arm * (1.24 if style.classic else 1),
        )
        throw = create_draped_cloth(
            rng, sample_cloth_material(rng, style), (across - 0.05, 0.42, crest), (0.36, 0), 0.035, 0.006
        )
        parts.append(throw.translate(sample_choice(rng, (-1, 1)) * (inner_width + across - 0.02) / 2, -0.1))
    for x in (np.arange(seat_count) - (seat_count - 1) / 2) * seat_width:
        parts.append(create_cushion(cloth, (seat_width, depth - 0.2, 0.19), (x, -0.1, 0.285), 0.04, 0.028))
        back = create_cushion(cloth, (seat_width - 0.005, 0.22, height - 0.42), (x, 0, 0), 0.055, 0.04)
        parts.append(back.rotate_x(-rng.uniform(10, 15)).translate(0, depth / 2 - 0.26, 0.43))
    return parts


def _create_wooden_lounger(timber: Material, cloth: Material, inner_width: float) -> list[Mesh]:
    x = inner_width / 2 + 0.025
    side = join_meshes(
        create_rod(timber, (x, -0.35, 0.003), (x, -0.29, 0.56), 0.014, 0.022),
        create_rod(timber, (x, 0.4, 0.005), (x, 0.22, 0.53), 0.014, 0.022),
        create_box(timber, (0.06, 0.66, 0.024), bevel=0.01).rotate_x(-3).translate(x, -0.03, 0.54),
        create_box(timber, (0.024, 0.63, 0.05)).rotate_x(-4).translate(x, 0, 0.25),
        create_rod(timber, (x - 0.04, 0.26, 0.25), (x - 0.04, 0.41, 0.78), 0.016),
    )
    return [
        side.add_mirror_copy(),
        create_box(timber, (2 * x, 0.56, 0.025)).rotate_x(-4).translate(0, 0, 0.27),
        create_cushion(cloth, (inner_width, 0.6, 0.16), puff=0.025).rotate_x(-4).translate(0, -0.06, 0.285),
        create_cushion(cloth, (inner_width, 0.15, 0.48), puff=0.025).rotate_x(-16).translate(0, 0.225, 0.38),
    ]


def _create_scatter_pillow(rng: Rng, style: Style, side: float) -> Mesh:
    pillow_mesh = create_pillow(sample_cloth_material(rng, style), side, side, 0.15, rng.uniform(0, 6))
    return (
        pillow_mesh.rotate_y(rng.uniform(-5, 5))
        .rotate_x(-rng.uniform(18, 28))
        .translate(z=SEAT_HEIGHT - 0.015)
    )


def _create_bowed_rail(material: Material, half_width: float, height: float) -> Mesh:
    x = np.linspace(-half_width, half_width, 7)
    near = np.column_stack([x, 0.035 * (1 - (x / half_width) ** 2) - 0.009])
    return create_prism(material, np.concatenate([near, near[::-1] + np.array([0, 0.018])]), height)
