"""Street furniture: benches, bins, lamps, signs and similar objects."""

import numpy as np

from assets_manifest.builtin.kit.boxes import create_box, create_frame
from assets_manifest.builtin.kit.finishes import (
    BLACK,
    BRASS,
    BRIGHT_SWATCHES,
    RUBBER,
    STEEL,
    WHITE_SWATCH,
    create_paint_material,
)
from assets_manifest.builtin.kit.lettering import create_sign
from assets_manifest.builtin.kit.material import parse_hex_color
from assets_manifest.builtin.kit.mesh import join_meshes
from assets_manifest.builtin.kit.outdoor_finishes import (
    GALVANIZED,
    IRON_COLORS,
    STONES,
    TIMBERS,
    create_worn_paint_material,
)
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
from assets_manifest.builtin.scene_types import OUTDOOR_SCENE_TYPES, PLAZA, STREET
from assets_manifest.builtin.style import Style

URBAN_SCENE_TYPES = (STREET, PLAZA)
CHALK, SLATE = parse_hex_color(WHITE_SWATCH[1]), parse_hex_color("#26282a")
OPAL = create_paint_material(("white", "#d9dcd8"), 0.14)


@family("floor", OUTDOOR_SCENE_TYPES, salience=1.0, fronted=True, category="bench")
def build_park_bench(rng: Rng, style: Style) -> Model:
    width, iron = rng.uniform(1.5, 1.9), create_worn_paint_material(sample_choice(rng, IRON_COLORS))
    slats = (
        sample_choice(rng, TIMBERS)
        if sample_bernoulli(rng, 0.75)
        else create_worn_paint_material(("green", "#386a48"))
    )
    lines = (
        [(-0.27, 0.02), (-0.2, 0.2), (-0.26, 0.4), (-0.27, 0.64), (-0.1, 0.65), (0.26, 0.62)],
        [(0.32, 0.02), (0.2, 0.25), (0.21, 0.45), (0.32, 0.86)],
        [(-0.25, 0.4), (0.22, 0.4)],
    )
    end = join_meshes(
        *(create_tube(iron, smooth_path([(0, y, z) for y, z in line]), 0.022) for line in lines),
        create_box(iron, (0.07, 0.08, 0.025)).repeat_at_offsets([(0, -0.27, 0), (0, 0.32, 0)]),
    )
    seat = create_box(slats, (width, 0.078, 0.032), (0, -0.23, 0.42), 0.008)
    back = create_box(slats, (width, 0.028, 0.085), bevel=0.008).repeat_at_offsets(
        [(0, 0, 0.105 * index) for index in range(3)]
    )
    return Model.create_from_parts(
        format_object_name(slats, "bench"),
        end.translate(width / 2 - 0.1).add_mirror_copy(),
        seat.repeat_at_offsets([(0, 0.093 * index, 0) for index in range(5)]),
        back.rotate_x(-15).translate(0, 0.205, 0.56),
    )


@family("floor", URBAN_SCENE_TYPES, salience=0.9)
def build_fire_hydrant(rng: Rng, style: Style) -> Model:
    iron = create_worn_paint_material(
        sample_choice(rng, (BRIGHT_SWATCHES[0], BRIGHT_SWATCHES[0], BRIGHT_SWATCHES[2]))
    )
    caps, top = iron if sample_bernoulli(rng, 0.6) else GALVANIZED, rng.uniform(0.52, 0.62)
    barrel = [(0, 0), (0.15, 0), (0.15, 0.035), (0.105, 0.04), (0.09, 0.12), (0.095, top), (0.14, top)]
    dome = smooth_path([(0.11, top + 0.03), (0.1, top + 0.13), (0.03, top + 0.16)])
    outlet = join_meshes(
        create_cylinder(iron, 0.045, 0.14),
        create_cylinder(caps, 0.058, 0.04, (0, 0, 0.13), bevel=0.01),
        revolve_profile(caps, [(0.022, 0.17), (0.02, 0.2), (0, 0.2)], sides=5),
    )
    return Model.create_from_parts(
        format_object_name(iron, "fire hydrant"),
        revolve_profile(iron, [*barrel, (0.14, top + 0.03), *dome, (0.025, top + 0.2), (0, top + 0.2)]),
        outlet.rotate_y(90).translate(z=top - 0.1).add_mirror_copy(),
        outlet.apply_scale(1.3, 1.3, 1).rotate_x(90).translate(z=top - 0.17),
        create_cylinder(caps, 0.012, 0.02)
        .repeat_at_offsets([(0.127, 0, 0.035), (0.124, 0, top + 0.03)])
        .repeat_radially(8),
    )


@family("floor", URBAN_SCENE_TYPES, salience=0.3)
def build_litter_bin(rng: Rng, style: Style) -> Model:
    iron, radius, height = (
        create_worn_paint_material(sample_choice(rng, IRON_COLORS)),
        rng.uniform(0.22, 0.27),
        rng.uniform(0.72, 0.82),
    )
    slats = sample_choice(rng, (iron, iron, TIMBERS[0]))
    lip = [
        (radius + 0.015, 0),
        (radius + 0.015, 0.05),
        (radius - 0.06, 0.06),
        (radius - 0.06, -0.3),
        (0, -0.3),
    ]
    parts = [
        create_cylinder(iron, radius + 0.012, 0.08, bevel=0.01),
        revolve_profile(RUBBER, [(radius - 0.02, 0.05), (radius - 0.02, height)]),
        create_box(slats, (0.02, 0.045, height - 0.06), (radius - 0.005, 0, 0.07), 0).repeat_radially(22),
        revolve_profile(iron, lip, (0, 0, height), 28),
    ]
    if sample_bernoulli(rng, 0.55):
        hood = [
            (0, 0),
            (radius + 0.02, 0),
            *smooth_path([(radius + 0.02, 0.02), (radius * 0.7, 0.1), (0, 0.11)]),
        ]
        parts.append(revolve_profile(iron, hood, (0, 0, height + 0.2), 28))
        parts.append(
            create_box(iron, (0.02, 0.05, 0.16), (radius - 0.01, 0, height + 0.045)).repeat_radially(4)
        )
    return Model.create_from_parts(format_object_name(slats, "litter bin"), *parts)


@family("floor", URBAN_SCENE_TYPES, salience=1.0, fronted=True)
def build_post_box(rng: Rng, style: Style) -> Model:
    enamel = create_worn_paint_material(sample_choice(rng, (BRIGHT_SWATCHES[0], *BRIGHT_SWATCHES[:4])))
    if sample_bernoulli(rng, 0.55):
        cap = smooth_path([(0.29, 1.3), (0.24, 1.4), (0, 1.45)])
        pillar = [(0.24, 0.22), (0.24, 1.2), (0.26, 1.22), (0.26, 1.25), (0.29, 1.26), *cap]
        body = [create_cylinder(BLACK, 0.265, 0.23, bevel=0.02), revolve_profile(enamel, pillar, sides=32)]
    else:
        body = [
            create_box(enamel, (0.52, 0.48, 0.95), (0, 0, 0.3), 0.03),
            create_box(enamel, (0.56, 0.54, 0.09), (0, 0, 1.21), 0.04),
            create_box(BLACK, (0.05, 0.4, 0.31), (0.2, 0, 0)).add_mirror_copy(),
            create_sign("POST", CHALK, SLATE, 0.32, 0.13, (0, -0.262, 0.95)).rotate_z(90).repeat_radially(2),
            create_frame(enamel, (0.42, 0.02, 0.76), 0.02, (0, 0.24, 0.38)),
        ]
    return Model.create_from_parts(
        format_object_name(enamel, "post box"),
        *body,
        create_box(enamel, (0.3, 0.08, 0.72), (0, -0.215, 0.42), 0.01),
        create_box(RUBBER, (0.23, 0.01, 0.04), (0, -0.255, 1.06), 0),
        create_box(enamel, (0.28, 0.06, 0.018), (0, -0.265, 1.105)),
        create_sign("POST", CHALK, SLATE, 0.22, 0.09, (0, -0.257, 0.92)),
        create_sign("Mon-Fri\n9.00\n17.30", CHALK, SLATE, 0.13, 0.17, (0, -0.257, 0.68)),
        create_sphere(BRASS, 0.014, (0.11, -0.258, 0.6), 8),
    )


@family("floor", URBAN_SCENE_TYPES, salience=0.05)
def build_street_lamp(rng: Rng, style: Style) -> Model:
    iron, height = create_worn_paint_material(sample_choice(rng, IRON_COLORS)), rng.uniform(3.2, 3.8)
    foot = [(0, 0), (0.17, 0), (0.17, 0.12), (0.12, 0.18), (0.1, 0.8), (0.125, 0.84), (0.06, 0.98)]
    post = revolve_profile(
        iron, [*foot, (0.04, height - 0.15), (0.075, height - 0.1), (0.04, height), (0, height)], sides=14
    )
    if sample_bernoulli(rng, 0.35):
        arm = create_tube(iron, smooth_path([(0, 0, -0.4), (0.42, 0, -0.45), (0.42, 0, -0.15)]), 0.022)
        globes = join_meshes(arm, create_sphere(OPAL, 0.17, (0.42, 0, 0))).add_mirror_copy()
        return Model.create_from_parts(
            "street lamp",
            post,
            join_meshes(globes, create_sphere(OPAL, 0.19, (0, 0, 0.17))).translate(z=height),
        )
    lantern = join_meshes(
        revolve_profile(OPAL, [(0, 0), (0.12, 0), (0.24, 0.45)], sides=6),
        create_rod(iron, (0.12, 0, 0), (0.24, 0, 0.45), 0.012).repeat_radially(6),
        revolve_profile(iron, [(0, 0.45), (0.29, 0.45), (0.08, 0.62), (0.03, 0.68), (0, 0.8)], sides=6),
    )
    return Model.create_from_parts("street lamp", post, lantern.translate(z=height))


@family("floor", URBAN_SCENE_TYPES, salience=0.12)
def build_bollard(rng: Rng, style: Style) -> Model:
    if sample_bernoulli(rng, 0.3):
        return Model.create_from_parts(
            "stone bollard", create_cylinder(sample_choice(rng, STONES), 0.17, 0.62, top=0.15, bevel=0.06)
        )
    iron = create_worn_paint_material(sample_choice(rng, IRON_COLORS))
    shaft = [(0, 0), (0.095, 0), (0.095, 0.16), (0.07, 0.2), (0.055, 0.72), (0.075, 0.74), (0.04, 0.8)]
    return Model.create_from_parts(
        format_object_name(iron, "bollard"),
        revolve_profile(iron, shaft, sides=14),
        create_sphere(iron, 0.065, (0, 0, 0.84)),
    )


@family("floor", URBAN_SCENE_TYPES, salience=0.6)
def build_traffic_cone(rng: Rng, style: Style) -> Model:
    plastic, height = create_worn_paint_material(("orange", "#f0561a")), rng.uniform(0.55, 0.75)
    bands = (0, 0.35, 0.52, 0.62, 0.78, 1) if sample_bernoulli(rng, 0.5) else (0, 0.42, 0.72, 1)
    rings = [(0.14 - 0.115 * fraction, 0.03 + height * fraction) for fraction in bands]
    return Model.create_from_parts(
        "traffic cone",
        create_box(sample_choice(rng, (plastic, RUBBER)), (0.38, 0.38, 0.035), bevel=0.012),
        *(
            revolve_profile(
                create_worn_paint_material(WHITE_SWATCH) if index % 2 else plastic, rings[index : index + 2]
            )
            for index in range(len(bands) - 1)
        ),
        revolve_profile(RUBBER, [rings[-1], (0, height)]),
    )


@family("floor", (STREET,), salience=0.1, fronted=True)
def build_road_sign(rng: Rng, style: Style) -> Model:
    red, blue = create_paint_material(BRIGHT_SWATCHES[0]), create_paint_material(BRIGHT_SWATCHES[1])
    if sample_bernoulli(rng, 0.35):
        face = join_meshes(
            create_box(blue, (0.5, 0.004, 0.5), (0, -0.002, -0.25), 0),
            create_sign("P", blue.color, CHALK, 0.44, 0.44, (0, -0.005, -0.22)),
        )
        back = create_box(GALVANIZED, (0.5, 0.012, 0.5), (0, 0.006, -0.25), 0)
    else:
        back, face = (
            create_cylinder(GALVANIZED, 0.3, 0.012, (0, 0, -0.012)).rotate_x(90),
            create_cylinder(red, 0.3, 0.003).rotate_x(90),
        )
        if sample_bernoulli(rng, 0.5):
            face = join_meshes(
                face,
                create_box(create_paint_material(WHITE_SWATCH), (0.44, 0.004, 0.1), (0, -0.004, -0.05), 0),
            )
        else:
            limit = create_sign(
                sample_choice(rng, ("20", "30", "40")), CHALK, SLATE, 0.32, 0.32, (0, -0.007, -0.16)
            )
            face = join_meshes(
                face,
                create_cylinder(create_paint_material(WHITE_SWATCH, 0.5), 0.23, 0.005).rotate_x(90),
                limit,
            )
    return Model.create_from_parts(
        "road sign",
        create_cylinder(GALVANIZED, 0.035, 2.8),
        join_meshes(back, face).translate(0, -0.045, 2.5),
    )


@family("floor", URBAN_SCENE_TYPES, salience=0.7)
def build_sandwich_board(rng: Rng, style: Style) -> Model:
    text = sample_choice(
        rng, ("OPEN\nCoffee\n& Cake", "Lunch\nfrom\n12 to 3", "SALE\ntoday\nonly", "Fresh\nbread\ndaily")
    )
    leaf = join_meshes(
        create_frame(sample_choice(rng, TIMBERS), (0.6, 0.025, 0.85), 0.05, (0, 0, -0.85)),
        create_box(TIMBERS[3], (0.05, 0.025, 0.15), (0.275, 0, -1.0)).add_mirror_copy(),
        create_box(BLACK, (0.52, 0.008, 0.77), (0, 0, -0.81), 0),
        create_sign(text, SLATE, CHALK, 0.5, 0.7, (0, -0.005, -0.78)),
    )
    return Model.create_from_parts(
        "sandwich board", leaf.rotate_x(-15).translate(y=-0.012).repeat_radially(2)
    )


@family("floor", URBAN_SCENE_TYPES, salience=0.6, fronted=True)
def build_parking_meter(rng: Rng, style: Style) -> Model:
    case = create_worn_paint_material(sample_choice(rng, IRON_COLORS))
    keys = [(x, 0, z) for x in (-0.1, -0.06, -0.02) for z in np.arange(3) * 0.04]
    return Model.create_from_parts(
        "parking meter",
        create_box(BLACK, (0.36, 0.26, 0.15)),
        create_box(case, (0.42, 0.32, 1.45), (0, 0, 0.14), 0.04),
        create_box(STEEL, (0.32, 0.02, 0.52), (0, -0.16, 0.76)),
        create_box(create_paint_material(("", "#4d6355"), 0.14), (0.2, 0.01, 0.09), (0, -0.17, 1.14)),
        create_box(BLACK, (0.028, 0.012, 0.028), (0, -0.172, 0.98), 0).repeat_at_offsets(keys),
        create_box(RUBBER, (0.12, 0.012, 0.05), (0.06, -0.172, 0.82), 0),
        create_sign("PAY HERE", parse_hex_color(BRIGHT_SWATCHES[1][1]), CHALK, 0.32, 0.14, (0, -0.162, 1.35)),
        create_sign("P", parse_hex_color(BRIGHT_SWATCHES[1][1]), CHALK, 0.22, 0.22, (0, -0.212, 1.27))
        .rotate_z(90)
        .repeat_radially(2),
        create_frame(case.scale_color(0.6), (0.32, 0.02, 0.9), 0.015, (0, 0.16, 0.3)),
    )
