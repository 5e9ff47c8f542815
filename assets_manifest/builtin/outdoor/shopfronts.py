"""Shops on a ground floor: a display window, a door, a named fascia and perhaps an awning."""

import numpy as np

from assets_manifest.builtin.kit.boxes import create_box, create_frame
from assets_manifest.builtin.kit.finishes import BRASS, WHITE_SWATCH, create_paint_material
from assets_manifest.builtin.kit.lettering import create_sign
from assets_manifest.builtin.kit.material import MATTE_ROUGHNESS, Material, Texture, parse_hex_color
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes
from assets_manifest.builtin.kit.outdoor_finishes import DOOR_COLORS, WINDOW_GLASS
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice, sample_integer
from assets_manifest.builtin.kit.sheets import create_panel, create_sheet
from assets_manifest.builtin.kit.textures import apply_soft_step, create_uv_grid, generate_noise, mix_colors
from assets_manifest.builtin.outdoor.facades import RECESS_DEPTH, FacadeOpening
from engine.arrays import Array

SHOP_NAMES = (
    "BAKERY", "BOOKS", "Café", "FLOWERS", "PHARMACY", "Barber", "GROCER", "Antiques", "HARDWARE", "Bistro",
    "OPTICIAN", "Wine & Cheese", "Tailor", "RECORDS", "Pizzeria", "GALLERY", "Tea Room", "SHOES",
)  # fmt: skip
SIGN_TEXT_COLORS = (parse_hex_color("#ece6d6"), parse_hex_color("#dcbb6a"))
DISPLAY_VARIANT_COUNT = 8
OPENING_HEIGHT = 2.75


def create_shopfront(rng: Rng, hole: FacadeOpening) -> Mesh:
    joinery, width, height = create_paint_material(sample_choice(rng, DOOR_COLORS)), hole.width, hole.height
    inside, side = RECESS_DEPTH - 0.05, sample_choice(rng, (-1, 1))
    entry, display_width, middle = side * (width / 2 - 0.55), width - 1.1, -side * 0.55
    display = Material(
        (1, 1, 1),
        0.08,
        texture=Texture(_generate_display, (sample_integer(rng, 1, DISPLAY_VARIANT_COUNT),)),
        emission_strength=0.12,
    )
    pane_count = max(1, round(display_width / 1.6))
    pane = join_meshes(
        create_panel(display, display_width / pane_count, height - 0.5, (0, RECESS_DEPTH - 0.006, 0.5)),
        create_frame(joinery, (display_width / pane_count, 0.09, height - 0.5), 0.045, (0, inside, 0.5), 0),
        create_frame(joinery, (display_width / pane_count, 0.13, 0.5), 0.1, (0, inside - 0.03, 0), 0),
    )
    parts = [
        create_panel(WINDOW_GLASS, width, height, (0, RECESS_DEPTH - 0.002, 0)),
        pane.repeat_at_offsets(
            [
                (middle + display_width * ((index + 0.5) / pane_count - 0.5), 0, 0)
                for index in range(pane_count)
            ]
        ),
        create_box(joinery, (width, 0.06, 0.48), (0, inside, 0), 0),
        create_frame(joinery, (1.1, 0.08, 2.2), 0.14, (entry, inside, 0), 0),
        create_box(joinery, (width, 0.1, 0.06), (0, inside, 2.2), 0),
        create_box(BRASS, (0.03, 0.1, 0.4), (entry - side * 0.46, inside - 0.05, 0.9), 0),
        create_box(joinery, (0.26, 0.2, height), (width / 2 + 0.12, 0, 0), 0).add_mirror_copy(),
        create_box(joinery, (width + 0.54, 0.26, 0.62), (0, 0, height - 0.004), 0),
        create_box(joinery, (width + 0.62, 0.46, 0.08), (0, 0, height + 0.61), 0),
        create_sign(
            sample_choice(rng, SHOP_NAMES),
            joinery.color,
            sample_choice(rng, SIGN_TEXT_COLORS),
            3.0,
            0.52,
            (0, -0.133, height + 0.06),
        ),
    ]
    if sample_bernoulli(rng, 0.4):
        parts.append(_create_awning(rng, width).translate(0, -0.13, height))
    return join_meshes(*parts).translate(hole.x, 0, hole.z)


def _create_awning(rng: Rng, width: float) -> Mesh:
    cloth = Material(
        parse_hex_color(sample_choice(rng, ("#8e2a28", "#2e5c42", "#2c4670", "#c18a34"))), MATTE_ROUGHNESS
    )
    other = (
        Material(parse_hex_color(WHITE_SWATCH[1]), MATTE_ROUGHNESS) if sample_bernoulli(rng, 0.5) else cloth
    )
    count = 2 * round(width / 0.4)
    stripe_width = width / count
    strip = np.array(
        [
            [(x, y, z) for x in (0, stripe_width)]
            for y, z in ((-1.0, -0.58), (-1.0, -0.42), (-0.96, -0.39), (0, 0.04))
        ]
    )
    stripes = join_meshes(create_sheet(cloth, strip), create_sheet(other, strip).translate(stripe_width))
    return stripes.repeat_at_offsets(
        [(index * stripe_width - width / 2, 0, 0) for index in range(0, count, 2)]
    )


def _generate_display(variant: int) -> Array:
    """A dim shop behind glass: goods on shelves, from a few large ones to many small, and posters."""
    rng = np.random.default_rng(variant)
    (u, v), shelves, across = create_uv_grid(256), 2 + variant % 4, 4 + 5 * (variant % 4)
    shelf, up = (v * shelves).astype(int), v * shelves % 1
    along = (u + 0.03 * np.sin(17 * u + 3 * shelf)) % 1 * across
    item, center_distance = along.astype(int) % across, abs(along % 1 - 0.5)
    goods = rng.uniform(0.03, 0.35, (shelves, across, 1)) * rng.uniform(
        (0.7, 0.5, 0.3), 1, (shelves, across, 3)
    )
    heights = rng.uniform(0.3, 0.75, (shelves, across)) * (rng.random((shelves, across)) < 0.7)
    outline = up < heights[shelf, item] * (1 - (2.4 * center_distance) ** (2 if variant % 2 else 12))
    room = mix_colors(
        (0.012, 0.012, 0.014),
        (0.09, 0.07, 0.045),
        apply_soft_step(generate_noise(4, 256, 2.2) + 2 * v - 1.2, 4.0),
    )
    stocked = (v < 0.25 + 0.2 * (variant % 3)) & (abs(u - 0.5) < 0.42)
    image = mix_colors(room, goods[shelf, item] * (1.2 - 1.5 * center_distance[..., None]), stocked & outline)
    image = mix_colors(image, (0.2, 0.15, 0.1), stocked & (up < 0.015 * shelves))
    if variant % 3 == 0:
        poster = mix_colors(
            (0.5, 0.48, 0.42),
            rng.uniform(0.02, 0.35, 3),
            apply_soft_step(generate_noise(4, 256, 2.2, 4.0, 20.0), 0.5),
        )
        image = mix_colors(image, poster, (abs(u - 0.3) < 0.13) & (abs(v - 0.52) < 0.14))
    return image
