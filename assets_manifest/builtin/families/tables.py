"""Tables and desks."""

from dataclasses import replace

from assets_manifest.builtin.families.parts import compute_rectangle_corners, create_drawers, create_legs
from assets_manifest.builtin.kit.boxes import create_box, create_frame
from assets_manifest.builtin.kit.finishes import BLACK, MARBLE, WHITE_PAINT
from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.mesh import Mesh
from assets_manifest.builtin.kit.outlines import create_prism, create_rounded_rectangle
from assets_manifest.builtin.kit.round_shapes import create_cylinder, create_rod, revolve_profile, smooth_path
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice
from assets_manifest.builtin.model import Model, SupportSurface, family, format_object_name
from assets_manifest.builtin.scene_types import (
    BEDROOM,
    EATING_ROOMS,
    LIVING_ROOM,
    NON_KITCHEN_ROOMS,
    OFFICE,
    SITTING_ROOMS,
)
from assets_manifest.builtin.style import Style

TABLE_HEIGHT = 0.75


@family("floor", EATING_ROOMS, salience=1.0)
def build_dining_table(rng: Rng, style: Style) -> Model:
    width, depth = rng.uniform(1.45, 2.0), rng.uniform(0.86, 1.0)
    return _create_table(rng, style, "dining table", style.wood, (width, depth, TABLE_HEIGHT), 0.033)


@family("floor", (*EATING_ROOMS, OFFICE), salience=1.0, category="dining table")
def build_round_table(rng: Rng, style: Style) -> Model:
    model = _create_round_table(rng, style, "table", rng.uniform(0.5, 0.6), TABLE_HEIGHT, pedestal=True)
    return replace(model, name=f"round {model.name}")


@family("floor", (LIVING_ROOM, OFFICE), salience=1.0)
def build_coffee_table(rng: Rng, style: Style) -> Model:
    height = rng.uniform(0.38, 0.45)
    if sample_bernoulli(rng, 0.3):
        return _create_round_table(
            rng, style, "coffee table", rng.uniform(0.38, 0.46), height, sample_bernoulli(rng, 0.3)
        )
    size = (rng.uniform(0.95, 1.25), rng.uniform(0.52, 0.66), height)
    surface = MARBLE if sample_bernoulli(rng, 0.15) else style.wood
    return _create_table(rng, style, "coffee table", surface, size, 0.024, shelf=sample_bernoulli(rng, 0.5))


@family("floor", SITTING_ROOMS, salience=0.5)
def build_side_table(rng: Rng, style: Style) -> Model:
    height, width = rng.uniform(0.5, 0.58), rng.uniform(0.44, 0.52)
    if sample_bernoulli(rng, 0.55):
        return _create_round_table(rng, style, "side table", width / 2, height, sample_bernoulli(rng, 0.5))
    return _create_table(
        rng,
        style,
        "side table",
        style.sample_carcass_material(rng),
        (width, width, height),
        0.017,
        sample_bernoulli(rng, 0.6),
    )


@family("floor", NON_KITCHEN_ROOMS, salience=0.5)
def build_console_table(rng: Rng, style: Style) -> Model:
    size = (rng.uniform(1.0, 1.4), rng.uniform(0.34, 0.4), rng.uniform(0.76, 0.84))
    return _create_table(
        rng,
        style,
        "console table",
        style.sample_carcass_material(rng),
        size,
        0.02,
        sample_bernoulli(rng, 0.6),
    )


@family("floor", (OFFICE, BEDROOM), salience=1.0, fronted=True)
def build_desk(rng: Rng, style: Style) -> Model:
    width, depth, body = rng.uniform(1.35, 1.7), rng.uniform(0.66, 0.78), style.sample_carcass_material(rng)
    underside_z, x = TABLE_HEIGHT - 0.03, width / 2 - 0.22
    pedestal = [
        create_box(body, (0.4, depth - 0.07, underside_z - 0.04), (x, 0.01, 0.04)),
        create_box(body, (0.37, depth - 0.13, 0.04), (x, 0.02, 0), 0),
        create_drawers(style, body, 0.39, underside_z - 0.06, 3).translate(x, 0.045 - depth / 2, 0.05),
    ]
    if style.classic and width > 1.5:
        stand = [part.add_mirror_copy() for part in pedestal]
    elif sample_bernoulli(rng, 0.5):
        stand = [
            *pedestal,
            _create_sled_leg(style.metal, depth - 0.08, underside_z).translate(0.06 - width / 2),
        ]
    else:
        stand = [*pedestal, create_box(body, (0.028, depth - 0.05, underside_z), (0.04 - width / 2, 0, 0))]
        stand.append(
            create_box(body, (width - 0.46, 0.018, 0.35), (-0.18, depth / 2 - 0.08, underside_z - 0.35))
        )
    return Model.create_from_parts(
        format_object_name(body, "desk") if body == style.wood else "desk",
        create_box(style.wood, (width, depth, 0.03), (0, 0, underside_z), 0.006),
        *stand,
        support_surfaces=(SupportSurface(width - 0.04, depth - 0.04, TABLE_HEIGHT),),
    )


def _create_table(
    rng: Rng,
    style: Style,
    noun: str,
    surface: Material,
    size: tuple[float, float, float],
    leg_radius: float,
    shelf: bool = False,
) -> Model:
    width, depth, height = size
    thickness, corner = rng.uniform(0.024, 0.042), sample_choice(rng, (0.01, 0.02, 0.08))
    underside_z, leg_width, leg_depth = height - thickness, width - 0.12, depth - 0.11
    parts = [
        create_prism(
            surface, create_rounded_rectangle(width, depth, corner, 4), thickness, underside_z, 0.006
        )
    ]
    if surface == MARBLE or (not style.classic and sample_bernoulli(rng, 0.3)):
        parts.append(
            _create_sled_leg(style.metal, leg_depth + 0.04, underside_z)
            .translate(leg_width / 2)
            .add_mirror_copy()
        )
        shelf_size, shelf_z = (leg_width + 0.02, leg_depth - 0.02, 0.02), 0.031
    else:
        if shelf:
            parts.append(
                create_box(surface, (leg_radius * 1.9, leg_radius * 1.9, underside_z)).repeat_at_offsets(
                    compute_rectangle_corners(leg_width, leg_depth)
                )
            )
        else:
            parts.append(create_legs(rng, style, surface, leg_width, leg_depth, underside_z, leg_radius))
        parts.append(
            create_box(
                surface,
                (leg_width + leg_radius * 0.6, leg_depth + leg_radius * 0.6, 0.055),
                (0, 0, underside_z - 0.054),
            )
        )
        shelf_size, shelf_z = (leg_width + leg_radius, leg_depth + leg_radius, 0.02), 0.12
    tops = [SupportSurface(width - 0.03 - corner, depth - 0.03 - corner, height)]
    if shelf:
        parts.append(create_box(surface, shelf_size, (0, 0, shelf_z)))
        tops.append(
            SupportSurface(
                leg_width - 0.08, leg_depth - 0.03, shelf_z + 0.02, headroom=underside_z - shelf_z - 0.09
            )
        )
    return Model.create_from_parts(format_object_name(surface, noun), *parts, support_surfaces=tuple(tops))


def _create_round_table(
    rng: Rng, style: Style, noun: str, radius: float, height: float, pedestal: bool
) -> Model:
    surface = sample_choice(rng, (style.wood, style.wood, MARBLE, WHITE_PAINT))
    stand = sample_choice(rng, (style.metal, BLACK)) if surface == MARBLE else surface
    underside_z = height - 0.028
    if pedestal:
        foot, waist = radius * 0.55, 0.012 + radius * 0.07
        stem = smooth_path(
            [
                (foot, 0.012),
                (waist, 0.05),
                (waist, underside_z * 0.5),
                (waist, underside_z - 0.05),
                (foot / 2, underside_z),
            ]
        )
        base = revolve_profile(stand, [(0, 0), (foot, 0), *stem], sides=28)
    else:
        base = create_rod(
            stand, (0, radius * 0.85, 0.004), (0, radius * 0.6, underside_z + 0.005), 0.011, 0.02
        ).repeat_radially(3)
    board = create_cylinder(surface, radius, 0.028, (0, 0, underside_z), bevel=0.007)
    return Model.create_from_parts(
        format_object_name(surface, noun),
        board,
        base,
        support_surfaces=(SupportSurface(radius * 1.4, radius * 1.4, height),),
    )


def _create_sled_leg(material: Material, depth: float, height: float) -> Mesh:
    return create_frame(material, (depth, 0.03, height), 0.03).rotate_z(90)
