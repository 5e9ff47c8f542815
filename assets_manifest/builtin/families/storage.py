"""Cupboards, drawers and shelves."""

import numpy as np

from assets_manifest.builtin.families.books import create_shelf_contents
from assets_manifest.builtin.families.parts import FRONT_THICKNESS, create_doors, create_drawers, create_legs
from assets_manifest.builtin.kit.boxes import create_box, create_frame
from assets_manifest.builtin.kit.finishes import (
    BLACK,
    BLACK_SWATCH,
    BRIGHT_SWATCHES,
    NEUTRAL_SWATCHES,
    STEEL,
    create_paint_material,
)
from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.mesh import Mesh
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice, sample_integer
from assets_manifest.builtin.model import Model, SupportSurface, family, format_object_name
from assets_manifest.builtin.scene_types import (
    BEDROOM,
    DINING_ROOM,
    LIVING_ROOM,
    NON_KITCHEN_ROOMS,
    OFFICE,
    ROOMS,
)
from assets_manifest.builtin.style import Style

BOARD_THICKNESS = 0.022


@family("floor", (LIVING_ROOM, DINING_ROOM, OFFICE), salience=0.8, fronted=True)
def build_sideboard(rng: Rng, style: Style) -> Model:
    size = (rng.uniform(1.3, 1.8), rng.uniform(0.4, 0.46), rng.uniform(0.76, 0.88))
    return _create_cabinet(
        rng, style, "sideboard", size, sample_choice(rng, ((0, 3, 0), (0, 0, 3), (0, 0, 0)))
    )


@family("floor", NON_KITCHEN_ROOMS, salience=0.8, fronted=True)
def build_chest_of_drawers(rng: Rng, style: Style) -> Model:
    width, height, columns = sample_choice(rng, ((0.85, 1.08, (4,)), (0.95, 0.88, (3,)), (1.4, 0.84, (3, 3))))
    return _create_cabinet(
        rng, style, "chest of drawers", (width * rng.uniform(0.95, 1.1), 0.46, height), columns
    )


@family("floor", (BEDROOM,), salience=0.5, fronted=True)
def build_nightstand(rng: Rng, style: Style) -> Model:
    size = (rng.uniform(0.46, 0.56), 0.4, rng.uniform(0.5, 0.6))
    return _create_cabinet(rng, style, "nightstand", size, (2,))


@family("floor", (LIVING_ROOM,), salience=0.6, fronted=True, category="tv stand")
def build_tv_stand(rng: Rng, style: Style) -> Model:
    size = (rng.uniform(1.5, 1.9), 0.42, rng.uniform(0.46, 0.56))
    return _create_cabinet(rng, style, "TV stand", size, sample_choice(rng, ((0, 2, 0), (1, 1, 1), (2, 2))))


@family("floor", (BEDROOM,), salience=0.5, fronted=True)
def build_wardrobe(rng: Rng, style: Style) -> Model:
    width, height, body = rng.uniform(1.0, 1.25), rng.uniform(1.9, 2.15), style.sample_carcass_material(rng)
    low = sample_choice(rng, (0.0, 0.4))
    parts = [
        create_box(body, (width, 0.56, height - 0.07), (0, 0, 0.07)),
        create_box(body, (width - 0.04, 0.51, 0.07), bevel=0),
        create_box(body, (width + 0.05, 0.59, 0.04), (0, -0.015, height), 0.012),
        create_doors(style, body, width - 0.03, height - 0.09 - low, 1.0 - low).translate(
            0, -0.28, 0.08 + low
        ),
    ]
    if low:
        parts.append(create_drawers(style, body, width - 0.03, low, 2).translate(0, -0.28, 0.08))
    return Model.create_from_parts(
        format_object_name(body, "wardrobe"),
        *parts,
        support_surfaces=(SupportSurface(width, 0.5, height + 0.04, headroom=0.4),),
    )


@family("floor", NON_KITCHEN_ROOMS, salience=0.8, fronted=True)
def build_bookcase(rng: Rng, style: Style) -> Model:
    body, bays, rows = (
        style.sample_carcass_material(rng),
        sample_integer(rng, 1, 2),
        sample_choice(rng, (3, 5, 5, 6)),
    )
    span, pitch = rng.uniform(0.62, 0.82), rng.uniform(0.32, 0.36)
    width, height = bays * (span + BOARD_THICKNESS) + BOARD_THICKNESS, rows * pitch + 0.06 + BOARD_THICKNESS
    lefts = np.arange(bays + 1) * (span + BOARD_THICKNESS) - width / 2 + BOARD_THICKNESS
    levels = 0.06 + pitch * np.arange(rows + 1)
    parts = [
        create_box(body, (BOARD_THICKNESS, 0.31, height - 0.002)).repeat_at_offsets(
            [(x - BOARD_THICKNESS / 2, 0, 0) for x in lefts]
        ),
        create_box(body, (width - 0.004, 0.3, BOARD_THICKNESS)).repeat_at_offsets(
            [(0, 0, z) for z in levels]
        ),
        create_box(body, (width - 0.01, 0.008, height - 0.02), (0, 0.148, 0.01), 0),
        create_box(body, (width - 0.01, 0.26, 0.06), (0, 0, 0.001), 0),
    ]
    closed_row_count = 2 if rows > 3 and sample_bernoulli(rng, 0.35) else 0
    for left in lefts[:-1]:
        parts += [
            create_shelf_contents(rng, span, pitch - 0.05).translate(left, -0.02, z + BOARD_THICKNESS)
            for z in levels[closed_row_count:-1]
        ]
        if closed_row_count:
            parts.append(
                create_doors(style, body, span + BOARD_THICKNESS, 2 * pitch, 0.55).translate(
                    left + span / 2, -0.156, 0.07
                )
            )
    return Model.create_from_parts(
        format_object_name(body, "bookcase"),
        *parts,
        support_surfaces=(SupportSurface(width - 0.02, 0.29, height, headroom=0.45),),
    )


@family("floor", (OFFICE,), salience=0.6, fronted=True)
def build_filing_cabinet(rng: Rng, style: Style) -> Model:
    body, count = (
        create_paint_material(
            sample_choice(rng, (*NEUTRAL_SWATCHES[:3], BLACK_SWATCH, *BRIGHT_SWATCHES[:2]))
        ),
        sample_integer(rng, 2, 4),
    )
    height, levels = 0.31 * count + 0.07, [(0, -0.28, 0.05 + 0.31 * index) for index in range(count)]
    return Model.create_from_parts(
        format_object_name(body, "filing cabinet"),
        create_box(body, (0.44, 0.56, height), bevel=0.008),
        create_box(body, (0.4, 0.024, 0.3)).repeat_at_offsets(levels),
        create_box(STEEL, (0.13, 0.03, 0.02), (0, -0.02, 0.16)).repeat_at_offsets(levels),
        create_frame(STEEL, (0.09, 0.006, 0.045), 0.006, (0, -0.013, 0.21), 0).repeat_at_offsets(levels),
        support_surfaces=(SupportSurface(0.42, 0.54, height),),
    )


@family("wall", ROOMS, salience=0.2, fronted=True, category="shelf")
def build_wall_shelf(rng: Rng, style: Style) -> Model:
    width, count, board = rng.uniform(0.7, 1.1), sample_integer(rng, 1, 2), style.sample_carcass_material(rng)
    levels = [(0.0, 0.0, 0.36 * index) for index in range(count)]
    bracket = (
        create_frame(BLACK, (0.2, 0.02, 0.1), 0.008, (0, 0, -0.1), 0)
        .rotate_z(90)
        .translate(width / 2 - 0.12, 0.02)
    )
    contents = [
        create_shelf_contents(rng, width - 0.04, 0.23).translate(0.02 - width / 2, 0, z + 0.03)
        for _, _, z in levels
    ]
    shelves = create_box(board, (width, 0.24, 0.03)).repeat_at_offsets(levels)
    return Model.create_from_parts(
        "wall shelf", shelves, bracket.add_mirror_copy().repeat_at_offsets(levels), *contents
    )


def _create_cabinet(
    rng: Rng, style: Style, noun: str, size: tuple[float, float, float], columns: tuple[int, ...]
) -> Model:
    """Each element of `columns` is a drawer count, or 0 for a door."""
    width, depth, height = size
    body, lift = (
        style.sample_carcass_material(rng),
        rng.uniform(0.08, 0.12) if style.classic else rng.uniform(0.12, 0.19),
    )
    lid = style.wood if sample_bernoulli(rng, 0.4) else body
    inner, column_width = height - lift - 0.05, (width - 0.05) / len(columns)
    parts = [
        create_box(body, (width - 0.016, depth - 0.025, height - lift - BOARD_THICKNESS), (0, 0.0125, lift)),
        create_box(lid, (width, depth, BOARD_THICKNESS), (0, 0, height - BOARD_THICKNESS), 0.006),
        create_legs(rng, style, lid, width - 0.13, depth - 0.13, lift + 0.002),
    ]
    for index, count in enumerate(columns):
        x = (index - (len(columns) - 1) / 2) * column_width
        column = _create_column(style, body, column_width, inner, count)
        column = column.apply_scale(-1, 1, 1) if x > 0 else column
        parts.append(column.translate(x, FRONT_THICKNESS + 0.007 - depth / 2, lift + 0.02))
    return Model.create_from_parts(
        format_object_name(body, noun),
        *parts,
        support_surfaces=(SupportSurface(width - 0.02, depth - 0.02, height),),
    )


def _create_column(style: Style, body: Material, width: float, height: float, count: int) -> Mesh:
    return (
        create_drawers(style, body, width, height, count)
        if count
        else create_doors(style, body, width, height, height * 0.65)
    )
