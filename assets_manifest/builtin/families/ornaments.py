"""Small decorative objects."""

from assets_manifest.builtin.families.books import create_book_pile, create_book_row, create_vessel
from assets_manifest.builtin.families.hangings import WRITING, create_framed_picture
from assets_manifest.builtin.families.parts import (
    create_handle,
    sample_casing_material,
    sample_cloth_material,
)
from assets_manifest.builtin.kit import textures
from assets_manifest.builtin.kit.boxes import create_box, create_cushion
from assets_manifest.builtin.kit.finishes import (
    BLACK,
    BRASS,
    NEUTRAL_SWATCHES,
    PAPER,
    PORCELAIN,
    STEEL,
    create_paint_material,
)
from assets_manifest.builtin.kit.material import Material, Texture, parse_hex_color
from assets_manifest.builtin.kit.mesh import join_meshes
from assets_manifest.builtin.kit.round_shapes import create_cylinder, create_rod, revolve_profile, smooth_path
from assets_manifest.builtin.kit.sampling import Rng, sample_choice, sample_integer
from assets_manifest.builtin.kit.sheets import create_panel
from assets_manifest.builtin.model import Model, family, format_object_name
from assets_manifest.builtin.scene_types import NON_KITCHEN_ROOMS, OFFICE, ROOMS, SITTING_ROOMS
from assets_manifest.builtin.style import Style

WICKER = Material(
    parse_hex_color("#b9976a"),
    1.0,
    texture=Texture(textures.generate_tiles, (6, 18, 0.5, 0.016, 0.1, 0.25)),
    tile_size=0.3,
)


@family("surface", NON_KITCHEN_ROOMS, salience=0.15, category="book")
def build_stack_of_books(rng: Rng, style: Style) -> Model:
    return Model.create_from_parts("stack of books", create_book_pile(rng, sample_integer(rng, 2, 4)))


@family("surface", NON_KITCHEN_ROOMS, salience=0.15, category="book")
def build_row_of_books(rng: Rng, style: Style) -> Model:
    return Model.create_from_parts("row of books", create_book_row(rng, rng.uniform(0.2, 0.38), 0.26))


@family("surface", ROOMS, salience=0.25)
def build_vase(rng: Rng, style: Style) -> Model:
    glaze = sample_choice(
        rng,
        (
            PORCELAIN,
            create_paint_material(style.sample_color(rng, 0.2), 0.18),
            create_paint_material(style.sample_color(rng), 1.0),
        ),
    )
    return Model.create_from_parts(
        format_object_name(glaze, "vase"), create_vessel(rng, glaze, rng.uniform(0.18, 0.32))
    )


@family("surface", NON_KITCHEN_ROOMS, salience=0.1, category="candle")
def build_candlesticks(rng: Rng, style: Style) -> Model:
    holder, parts = sample_choice(rng, (BRASS, BLACK, style.wood)), []
    for x, height in ((0.0, rng.uniform(0.14, 0.2)), (0.1, rng.uniform(0.08, 0.13))):
        stem = smooth_path(
            [(0.038, 0.006), (0.006, 0.02), (0.012, height * 0.6), (0.005, height - 0.02), (0.018, height)]
        )
        parts.append(revolve_profile(holder, [(0, 0), (0.038, 0), *stem, (0, height)], (x, 0, 0), 12))
        parts.append(create_cylinder(PAPER, 0.01, 0.15, (x, 0, height), top=0.007))
    return Model.create_from_parts("pair of candlesticks", *parts)


@family("surface", NON_KITCHEN_ROOMS, salience=0.1, fronted=True)
def build_photo_frame(rng: Rng, style: Style) -> Model:
    width, height = sample_choice(rng, ((0.15, 0.2), (0.22, 0.17), (0.2, 0.26)))
    prop = create_rod(BLACK, (0, 0.1, 0), (0, 0.035, height * 0.6), 0.004)
    return Model.create_from_parts(
        "picture frame", create_framed_picture(rng, style, width, height).rotate_x(-12), prop
    )


@family("surface", (OFFICE,), salience=0.0)
def build_pen_pot(rng: Rng, style: Style) -> Model:
    pens = [
        create_rod(
            sample_casing_material(rng), (0, 0, 0.01), (0, 0.035, rng.uniform(0.14, 0.17)), 0.004
        ).rotate_z(70 * index)
        for index in range(5)
    ]
    return Model.create_from_parts(
        "pot of pens",
        create_cylinder(sample_choice(rng, (BLACK, STEEL, sample_casing_material(rng))), 0.04, 0.1),
        *pens,
    )


@family("surface", (OFFICE,), salience=0.0)
def build_papers(rng: Rng, style: Style) -> Model:
    height = rng.uniform(0.004, 0.02)
    top = (
        create_panel(WRITING, 0.21, 0.29, (0, 0, -0.145))
        .rotate_x(-90)
        .rotate_z(rng.uniform(-12, 12))
        .translate(z=height + 0.0005)
    )
    return Model.create_from_parts("pile of papers", create_box(PAPER, (0.21, 0.29, height), bevel=0), top)


@family("floor", SITTING_ROOMS, salience=0.3)
def build_basket(rng: Rng, style: Style) -> Model:
    radius, height = rng.uniform(0.18, 0.23), rng.uniform(0.3, 0.42)
    wall = smooth_path([(radius * 0.8, 0), (radius * 1.08, height * 0.4), (radius, height)])
    body = revolve_profile(
        WICKER, [(0, 0), *wall, (radius - 0.015, height), (radius - 0.02, height * 0.6), (0, height * 0.6)]
    )
    blanket = create_cushion(
        sample_cloth_material(rng, style), (radius * 1.4, radius * 0.8, 0.26), bevel=0.07
    )
    return Model.create_from_parts(
        "wicker basket", body, blanket.rotate_x(12).translate(0, 0.03, height - 0.18)
    )


@family("surface", SITTING_ROOMS, salience=0.1, category="box")
def build_storage_box(rng: Rng, style: Style) -> Model:
    card, width, height = (
        create_paint_material(sample_choice(rng, (*NEUTRAL_SWATCHES, *style.accents)), 1.0),
        rng.uniform(0.24, 0.36),
        rng.uniform(0.12, 0.2),
    )
    lid = create_box(card, (width + 0.008, 0.248, 0.035), (0, 0, height - 0.03))
    return Model.create_from_parts(
        format_object_name(card, "box"),
        create_box(card, (width, 0.24, height)),
        lid,
        create_box(PAPER, (0.07, 0.002, 0.035), (0, -0.12, height * 0.35), 0),
    )


@family("floor", SITTING_ROOMS, salience=0.4)
def build_suitcase(rng: Rng, style: Style) -> Model:
    shell, width, height = sample_casing_material(rng), rng.uniform(0.38, 0.46), rng.uniform(0.52, 0.66)
    wheel = create_cylinder(BLACK, 0.024, 0.03).rotate_y(90).translate(width / 2 - 0.07, 0, 0.024)
    ribs = create_box(shell, (0.018, 0.25, height - 0.14), (0, 0, 0.11), 0.007)
    return Model.create_from_parts(
        format_object_name(shell, "suitcase"),
        create_box(shell, (width, 0.24, height), (0, 0, 0.04), 0.045),
        create_box(BLACK, (width + 0.003, 0.015, height - 0.05), (0, 0, 0.065)),
        ribs.repeat_at_offsets([(x * width, 0, 0) for x in (-0.27, -0.09, 0.09, 0.27)]),
        join_meshes(wheel.translate(y=0.07), wheel.translate(y=-0.07)).add_mirror_copy(),
        create_handle(BLACK, 0.14, (0, 0, 0), protrusion=0.04).rotate_x(-90).translate(z=height + 0.035),
    )
