"""Rows and stacks of books, and shelf contents."""

from dataclasses import replace

import numpy as np

from assets_manifest.builtin.kit.boxes import create_box
from assets_manifest.builtin.kit.finishes import (
    BLACK_SWATCH,
    COLORS,
    NEUTRAL_SWATCHES,
    PAPER,
    WHITE_SWATCH,
    create_fabric_material,
    create_paint_material,
)
from assets_manifest.builtin.kit.image_textures import generate_book_spines
from assets_manifest.builtin.kit.material import MATTE_ROUGHNESS, Material, Texture, parse_hex_color
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes
from assets_manifest.builtin.kit.round_shapes import revolve_profile, smooth_path
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice, sample_integer

SWATCHES = (*COLORS, *NEUTRAL_SWATCHES, WHITE_SWATCH, WHITE_SWATCH, WHITE_SWATCH, BLACK_SWATCH, BLACK_SWATCH)
JACKETS = tuple(
    Material(parse_hex_color(hex_code), MATTE_ROUGHNESS, texture=Texture(generate_book_spines)).scale_color(
        1.5
    )
    for _, hex_code in SWATCHES
)
VASE_PROFILES = (
    [(0.2, 0), (0.42, 0.3), (0.34, 0.62), (0.1, 0.75), (0.14, 1)],
    [(0.17, 0), (0.24, 0.3), (0.26, 0.7), (0.15, 0.86), (0.2, 1)],
    [(0.25, 0), (0.52, 0.25), (0.52, 0.7), (0.24, 0.9), (0.25, 1)],
    [(0.2, 0), (0.23, 0.1), (0.23, 0.55), (0.06, 0.68), (0.07, 1)],
)
_BOOK = create_box(PAPER, (1, 1, 1), (0.5, 0.5, 0), 0)


def create_vessel(rng: Rng, material: Material, height: float) -> Mesh:
    outside = smooth_path(sample_choice(rng, VASE_PROFILES))
    lip = outside[-1, 0] - 0.025
    return revolve_profile(
        material, np.array([(0, 0), *outside, (lip, 1), (lip, 0.85), (0, 0.85)]) * height, sides=16
    )


def create_book_row(rng: Rng, length: float, headroom: float) -> Mesh:
    """Upright from X = 0 to at most `length`, with the spines near Y = 0."""
    widths = rng.uniform(0.016, 0.042, int(length / 0.016) + 1)
    widths = widths[: max(1, int((widths.cumsum() <= length).sum()))]
    count = len(widths)
    heights = np.minimum(rng.uniform(0.19, 0.25) + rng.normal(0, 0.018, count), headroom)
    sizes = np.column_stack([widths - 0.0015, heights * 0.68, heights])
    starts = np.column_stack([widths.cumsum() - widths, rng.uniform(0, 0.018, count), np.zeros(count)])
    across = (0.05 + 0.9 * _BOOK.vertices[:, 0] + rng.integers(16, size=(count, 1))) / 16
    row = _BOOK.repeat_at_offsets(starts)
    return replace(
        row,
        vertices=(_BOOK.vertices * sizes[:, None] + starts[:, None]).reshape(-1, 3),
        uvs=np.column_stack([across.ravel(), 0.02 + 0.96 * row.vertices[:, 2]]),
        materials=tuple(JACKETS[index] for index in rng.integers(len(JACKETS), size=count)),
    )


def create_book_pile(rng: Rng, count: int) -> Mesh:
    books, z, width = [], 0.0, rng.uniform(0.21, 0.27)
    for _ in range(count):
        cover, thickness, depth = (
            create_paint_material(sample_choice(rng, SWATCHES)),
            rng.uniform(0.018, 0.036),
            width * 0.72,
        )
        boards = create_box(cover, (width, depth, 0.003), bevel=0).repeat_at_offsets(
            [(0, 0, 0), (0, 0, thickness - 0.003)]
        )
        spine = create_box(cover, (width, 0.003, thickness), (0, -depth / 2 - 0.0015, 0), 0)
        pages = create_box(PAPER, (width - 0.008, depth - 0.005, thickness - 0.004), (0, -0.002, 0.002), 0)
        books.append(join_meshes(boards, spine, pages).rotate_z(rng.uniform(-9, 9)).translate(z=z))
        z, width = z + thickness, width * rng.uniform(0.88, 1)
    return join_meshes(*books)


def create_shelf_contents(rng: Rng, length: float, headroom: float) -> Mesh:
    """Books, and another object if space remains, from X = 0 to `length`; 0.22 m deep about Y = 0."""
    row_length = (
        length * rng.uniform(0.3, 0.7) if sample_bernoulli(rng, 0.7) else length * rng.uniform(0.85, 1)
    )
    parts = [create_book_row(rng, row_length, headroom).translate(y=-0.1)]
    free_length, middle = length - row_length, (length + row_length) / 2
    if free_length > 0.32 and sample_bernoulli(rng, 0.4):
        parts.append(create_book_pile(rng, sample_integer(rng, 2, 3)).translate(middle))
    elif free_length > 0.3 and sample_bernoulli(rng, 0.4):
        parts.append(
            create_box(
                create_fabric_material(sample_choice(rng, NEUTRAL_SWATCHES)),
                (0.26, 0.21, min(0.17, headroom)),
                (middle, 0, 0),
                0.008,
            )
        )
    elif free_length > 0.22:
        height = min(headroom, rng.uniform(0.13, 0.2))
        parts.append(
            create_vessel(rng, create_paint_material(sample_choice(rng, SWATCHES), 0.3), height).translate(
                middle
            )
        )
    contents = join_meshes(*parts)
    return contents.apply_scale(-1, 1, 1).translate(length) if sample_bernoulli(rng, 0.5) else contents
