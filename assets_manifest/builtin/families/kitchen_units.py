"""Fitted kitchen units, which line up along a wall, and large appliances."""

from dataclasses import replace
from functools import lru_cache

from assets_manifest.builtin.families.parts import create_doors, create_drawers, create_handle, create_knob
from assets_manifest.builtin.kit import textures
from assets_manifest.builtin.kit.boxes import create_box, create_frame
from assets_manifest.builtin.kit.finishes import (
    BLACK,
    BRIGHT_SWATCHES,
    CHROME,
    DARK_GLASS,
    STEEL,
    WHITE_PAINT,
    WHITE_SWATCH,
    create_paint_material,
)
from assets_manifest.builtin.kit.material import Material, Texture, parse_hex_color
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes
from assets_manifest.builtin.kit.outlines import extrude_side_profile
from assets_manifest.builtin.kit.round_shapes import (
    create_cylinder,
    create_tube,
    revolve_profile,
    smooth_path,
)
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice
from assets_manifest.builtin.model import Model, SupportSurface, family, format_object_name
from assets_manifest.builtin.scene_types import KITCHEN, OFFICE
from assets_manifest.builtin.style import Style

UNIT_WIDTH = 0.6
WORKTOP_DEPTH = 0.64
WORKTOP_HEIGHT = 0.9
SPLASHBACK_HEIGHT = 0.55  # from the worktop to the wall cabinets
FRONT_Y = -0.27  # the plane of doors and drawers


@family("floor", (KITCHEN,), salience=0.15, fronted=True)
def build_kitchen_cabinet(rng: Rng, style: Style) -> Model:
    if sample_bernoulli(rng, 0.4):
        fronts = create_drawers(style, style.paint, UNIT_WIDTH, 0.75, 3)
    else:
        drawer = create_drawers(style, style.paint, UNIT_WIDTH, 0.16, 1).translate(z=0.59)
        fronts = join_meshes(create_doors(style, style.paint, UNIT_WIDTH, 0.59, 0.47), drawer)
    return _create_base_unit(format_object_name(style.paint, "kitchen cabinet"), style, fronts)


@family("floor", (KITCHEN,), salience=0.3, fronted=True)
def build_dishwasher(rng: Rng, style: Style) -> Model:
    fronts = join_meshes(
        create_box(STEEL, (UNIT_WIDTH - 0.008, 0.024, 0.64), (0, -0.012, 0)),
        create_box(DARK_GLASS, (UNIT_WIDTH - 0.008, 0.024, 0.1), (0, -0.012, 0.645)),
        create_handle(STEEL, 0.46, (0, -0.018, 0.59)),
    )
    return _create_base_unit("dishwasher", style, fronts)


@family("floor", (KITCHEN,), salience=0.7, fronted=True, category="sink")
def build_kitchen_sink(rng: Rng, style: Style) -> Model:
    width, tap = 0.8, sample_choice(rng, (CHROME, style.metal))
    spout = smooth_path([(0, 0.23, 0.9), (0, 0.23, 1.22), (0, 0.04, 1.22), (0, 0.04, 1.1)], 3)
    level = WORKTOP_HEIGHT - 0.035
    return Model.create_from_parts(
        "kitchen sink",
        _create_carcass(style, width, 0.58),
        create_box(style.paint, (width, 0.02, 0.18), (0, FRONT_Y + 0.01, 0.68), 0),
        create_doors(style, style.paint, width, 0.75, 0.62).translate(0, FRONT_Y, 0.11),
        create_frame(style.worktop, (width, 0.035, WORKTOP_DEPTH), 0.13, bevel=0)
        .rotate_x(90)
        .translate(0, 0.32, level + 0.0175),
        create_frame(STEEL, (0.58, 0.2, 0.42), 0.025).rotate_x(90).translate(0, 0.21, WORKTOP_HEIGHT - 0.097),
        create_box(STEEL, (0.56, 0.4, 0.02), (0, 0, 0.7), 0),
        create_tube(tap, spout, 0.012),
        create_cylinder(tap, 0.024, 0.06, (0, 0.23, WORKTOP_HEIGHT)),
        create_tube(tap, [(0, 0.23, 0.94), (0.09, 0.23, 0.97)], 0.006),
    )


@family("floor", (KITCHEN,), salience=0.8, fronted=True)
def build_stove(rng: Rng, style: Style) -> Model:
    body = sample_choice(rng, (STEEL, STEEL, WHITE_PAINT, BLACK))
    rings = [(x, y, WORKTOP_HEIGHT - 0.004) for x in (-0.14, 0.14) for y in (-0.12, 0.15)]
    ring = revolve_profile(create_paint_material(("grey", "#85868a")), [(0.095, 0.004), (0.085, 0.004)])
    return Model.create_from_parts(
        "stove",
        create_box(BLACK, (UNIT_WIDTH - 0.03, 0.54, 0.06), (0, 0.04, 0), 0),
        create_box(body, (UNIT_WIDTH, 0.59, 0.83), (0, 0.025, 0.055)),
        create_box(DARK_GLASS, (UNIT_WIDTH - 0.01, 0.58, 0.0145), (0, 0.025, WORKTOP_HEIGHT - 0.015)),
        ring.repeat_at_offsets(rings),
        create_box(body, (UNIT_WIDTH - 0.02, 0.02, 0.14), (0, FRONT_Y - 0.005, 0.07)),
        create_box(body, (UNIT_WIDTH - 0.02, 0.02, 0.53), (0, FRONT_Y - 0.005, 0.22)),
        create_box(DARK_GLASS, (0.46, 0.01, 0.34), (0, FRONT_Y - 0.013, 0.29)),
        create_handle(CHROME, 0.48, (0, FRONT_Y - 0.014, 0.7), protrusion=0.03),
        create_knob(CHROME if body == BLACK else BLACK, 0.019, (0, FRONT_Y, 0.815)).repeat_at_offsets(
            [(x, 0, 0) for x in (-0.22, -0.13, 0, 0.13, 0.22)]
        ),
        support_surfaces=(SupportSurface(0.54, 0.3, WORKTOP_HEIGHT, y=-0.1, headroom=0.4),),
    )


@family("floor", (KITCHEN,), salience=0.7, fronted=True, category="refrigerator")
def build_fridge(rng: Rng, style: Style) -> Model:
    retro = sample_bernoulli(rng, 0.25)
    body = (
        create_paint_material(sample_choice(rng, BRIGHT_SWATCHES), 0.18)
        if retro
        else sample_choice(rng, (STEEL, STEEL, WHITE_PAINT))
    )
    width, height, bevel = rng.uniform(0.6, 0.8), rng.uniform(1.6, 1.9), 0.03 if retro else 0.012
    split, x = height * sample_choice(rng, (0.38, 0.7)), 0.07 - width / 2
    notes = [
        create_box(
            create_paint_material(sample_choice(rng, (WHITE_SWATCH, WHITE_SWATCH, *BRIGHT_SWATCHES)), 1.0),
            (0.09, 0.002, 0.11),
            bevel=0,
        )
        .rotate_y(rng.uniform(-10, 10))
        .translate(0.12 * index - 0.05, -0.356, split + rng.uniform(0.08, 0.3))
        for index in range(sample_choice(rng, (0, 2, 3)))
    ]
    return Model.create_from_parts(
        format_object_name(body, "fridge"),
        create_box(BLACK, (width - 0.04, 0.54, 0.05), bevel=0),
        create_box(body, (width, 0.58, height - 0.04), (0, 0, 0.04), bevel),
        create_box(body, (width, 0.062, split - 0.06), (0, -0.324, 0.05), bevel),
        create_box(body, (width, 0.062, height - split), (0, -0.324, split), bevel),
        create_handle(CHROME, 0.3, (x, -0.355, 0), True, 0.04).repeat_at_offsets(
            [(0, 0, split - 0.22), (0, 0, split + 0.21)]
        ),
        *notes,
    )


@family("floor", (KITCHEN,), salience=0.6, fronted=True)
def build_washing_machine(rng: Rng, style: Style) -> Model:
    rim = revolve_profile(
        sample_choice(rng, (CHROME, BLACK)),
        smooth_path([(0.225, 0), (0.22, 0.04), (0.17, 0.04), (0.155, 0.01)]),
        sides=32,
    )
    porthole = (
        join_meshes(rim, create_cylinder(DARK_GLASS, 0.16, 0.02)).rotate_x(90).translate(0, -0.28, 0.42)
    )
    return Model.create_from_parts(
        "washing machine",
        create_box(WHITE_PAINT, (0.6, 0.56, 0.85), bevel=0.015),
        porthole,
        create_box(WHITE_PAINT, (0.17, 0.014, 0.085), (-0.185, -0.28, 0.735)),
        create_knob(CHROME, 0.036, (0, -0.28, 0.778)),
        create_box(DARK_GLASS, (0.15, 0.008, 0.055), (0.17, -0.28, 0.75)),
        support_surfaces=(SupportSurface(0.55, 0.5, 0.85),),
    )


@family("floor", (KITCHEN,), salience=1.0)
def build_kitchen_island(rng: Rng, style: Style) -> Model:
    count = sample_choice(rng, (2, 3, 3))
    width, xs = count * UNIT_WIDTH, [(index - (count - 1) / 2) * UNIT_WIDTH for index in range(count)]
    fronts = [
        (
            create_drawers(style, style.paint, UNIT_WIDTH, 0.75, 3)
            if sample_bernoulli(rng, 0.5)
            else create_doors(style, style.paint, UNIT_WIDTH, 0.75, 0.6)
        )
        for _ in xs
    ]
    return Model.create_from_parts(
        "kitchen island",
        _create_carcass(style, width + 0.03),
        *(front.translate(x, FRONT_Y, 0.11) for front, x in zip(fronts, xs, strict=True)),
        create_frame(style.paint, (UNIT_WIDTH, 0.02, 0.76), 0.06, (0, 0.32, 0.1)).repeat_at_offsets(
            [(x, 0, 0) for x in xs]
        ),
        create_box(style.worktop, (width + 0.1, 0.9, 0.04), (0, 0.125, WORKTOP_HEIGHT - 0.04), 0.006),
        support_surfaces=(SupportSurface(width, 0.8, WORKTOP_HEIGHT, y=0.125),),
    )


@family("floor", (KITCHEN, OFFICE), salience=0.2, category="bin")
def build_pedal_bin(rng: Rng, style: Style) -> Model:
    body, height = (
        sample_choice(rng, (STEEL, create_paint_material(sample_choice(rng, BRIGHT_SWATCHES)), WHITE_PAINT)),
        rng.uniform(0.38, 0.62),
    )
    lid = revolve_profile(
        body, smooth_path([(0.152, 0), (0.152, 0.03), (0.08, 0.05), (0, 0.052)]), (0, 0, height)
    )
    return Model.create_from_parts(
        format_object_name(body, "pedal bin"),
        create_cylinder(body, 0.148, height - 0.03, (0, 0, 0.02)),
        create_cylinder(BLACK, 0.153, 0.03).repeat_at_offsets([(0, 0, 0), (0, 0, height - 0.028)]),
        create_box(BLACK, (0.08, 0.06, 0.012), (0, -0.17, 0.015)),
        lid,
    )


@lru_cache(maxsize=4)
def create_wall_cabinet(style: Style, width: float) -> Model:
    body = create_box(style.paint, (width, 0.32, 0.72), bevel=0.002)
    model = Model.create_from_parts(
        format_object_name(style.paint, "wall cabinet"),
        body,
        create_doors(style, style.paint, width, 0.72, 0.13).translate(y=-0.16),
    )
    return replace(model, category="wall cabinet", support="wall")


def create_cooker_hood(height: float) -> Model:
    canopy = extrude_side_profile(
        STEEL, [(-0.24, 0), (0.24, 0), (0.24, 0.2), (0, 0.2), (-0.24, 0.05)], UNIT_WIDTH - 0.01
    )
    model = Model.create_from_parts(
        "cooker hood", canopy, create_box(STEEL, (0.26, 0.22, height - 0.19), (0, 0.129, 0.19))
    )
    return replace(model, category="cooker hood", support="wall")


def sample_splashback_material(rng: Rng, style: Style) -> Material:
    layout = sample_choice(rng, ((4, 8, 0.5), (6, 6, 0.0)))
    glaze = parse_hex_color(
        sample_choice(rng, (WHITE_SWATCH, WHITE_SWATCH, style.neutral, *style.accents[:2]))[1]
    )
    return Material(
        glaze, 0.18, texture=Texture(textures.generate_tiles, (*layout, 0.008, 0.05, 0.5)), tile_size=0.7
    )


def _create_carcass(style: Style, width: float, height: float = 0.765) -> Mesh:
    plinth = create_box(style.paint.scale_color(0.6), (width, 0.52, 0.1), (0, 0.05, 0), 0)
    return join_meshes(plinth, create_box(style.paint, (width, 0.59, height), (0, 0.025, 0.1), 0))


def _create_base_unit(name: str, style: Style, fronts: Mesh) -> Model:
    worktop = create_box(
        replace(style.worktop, has_grain=False),
        (UNIT_WIDTH, WORKTOP_DEPTH, 0.035),
        (0, 0, WORKTOP_HEIGHT - 0.035),
        0,
    )
    top = SupportSurface(UNIT_WIDTH - 0.02, 0.46, WORKTOP_HEIGHT, y=0.06, headroom=SPLASHBACK_HEIGHT - 0.02)
    return Model.create_from_parts(
        name,
        _create_carcass(style, UNIT_WIDTH),
        fronts.translate(0, FRONT_Y, 0.11),
        worktop,
        support_surfaces=(top,),
    )
