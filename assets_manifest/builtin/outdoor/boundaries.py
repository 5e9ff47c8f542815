"""Hedges, fences, walls and railings. Each runs along X, centered on the origin, and faces -Y."""

from collections.abc import Callable

import numpy as np

from assets_manifest.builtin.kit.boxes import create_box
from assets_manifest.builtin.kit.finishes import BLACK, WHITE_SWATCH
from assets_manifest.builtin.kit.foliage import create_flat_leaves
from assets_manifest.builtin.kit.mesh import Mesh, Point, join_meshes
from assets_manifest.builtin.kit.outdoor_finishes import (
    BUSH_CORE,
    GREEN_LEAVES,
    OLD_BRICKS,
    STONES,
    TIMBERS,
    create_worn_paint_material,
)
from assets_manifest.builtin.kit.sampling import Rng, sample_choice
from assets_manifest.builtin.outdoor.facades import create_railing

BoundaryFactory = Callable[[Rng, float, float], Mesh]  # (rng, length, height)
HEDGE_LEAF_DENSITY = 170  # per square meter
HEDGE_DEPTH = 0.7


def create_hedge(rng: Rng, length: float, height: float) -> Mesh:
    girth = height + HEDGE_DEPTH  # the front and the top; the back has no leaves
    count = int(HEDGE_LEAF_DENSITY * length * girth)
    x, surface_distance = rng.uniform(-0.5, 0.5, count) * (length - 0.1), rng.uniform(0.1, girth, count)
    on_top = surface_distance > height
    facing = np.where(on_top[:, None], (0.0, 0.0, 1.0), (0.0, -1.0, 0.5))
    positions = np.stack(
        [x, (surface_distance - height).clip(0) - HEDGE_DEPTH / 2, surface_distance.clip(max=height)], axis=1
    )
    displacement = (
        0.03 * np.sin(2.3 * x + 3 * surface_distance)
        + 0.03 * np.sin(5.1 * x - 4 * surface_distance)
        + rng.normal(0, 0.03, count)
    )
    positions += facing * displacement[:, None] * np.minimum(surface_distance[:, None] * 2, 1)
    return join_meshes(
        create_box(BUSH_CORE, (length - 0.06, HEDGE_DEPTH - 0.12, height - 0.06), bevel=0.1),
        create_flat_leaves(
            rng,
            sample_choice(rng, GREEN_LEAVES).scale_color(0.8),
            positions,
            facing + rng.normal(0, 0.45, (count, 3)),
            0.125,
        ),
    )


def create_board_fence(rng: Rng, length: float, height: float) -> Mesh:
    boards, positions = sample_choice(rng, TIMBERS), _compute_even_offsets(length - 0.14, 0.145)
    shades = rng.integers(3, size=len(positions))
    weathered = (
        create_box(
            boards.scale_color(shade), (0.132, 0.02, height - 0.05), (0, 0, 0.03), 0
        ).repeat_at_offsets(np.array(positions)[shades == index])
        for index, shade in enumerate((0.78, 0.92, 1.05))
        if (shades == index).any()
    )
    return join_meshes(
        *weathered,
        create_box(boards, (0.1, 0.1, height + 0.08), (0, -0.02, 0), 0).repeat_at_offsets(
            _compute_even_offsets(length - 0.1, 1.9)
        ),
        create_box(boards, (length, 0.04, 0.08), (0, -0.03, 0), 0).repeat_at_offsets(
            [(0, 0, 0.25), (0, 0, height - 0.3)]
        ),
    )


def create_picket_fence(rng: Rng, length: float, height: float) -> Mesh:
    boards = sample_choice(
        rng, (create_worn_paint_material(WHITE_SWATCH), create_worn_paint_material(WHITE_SWATCH), TIMBERS[2])
    )
    picket = join_meshes(
        create_box(boards, (0.075, 0.02, height - 0.1), (0, 0, 0.05), 0),
        create_box(boards, (0.053, 0.018, 0.053), (0, 0, -0.0265), 0).rotate_y(45).translate(z=height - 0.05),
    )
    return join_meshes(
        picket.repeat_at_offsets(_compute_even_offsets(length - 0.1, 0.15)),
        create_box(boards, (0.08, 0.08, height), (0, 0.06, 0), 0).repeat_at_offsets(
            _compute_even_offsets(length - 0.1, 1.9)
        ),
        create_box(boards, (length, 0.03, 0.07), (0, 0.025, 0), 0).repeat_at_offsets(
            [(0, 0, 0.22), (0, 0, height - 0.3)]
        ),
    )


def create_garden_wall(rng: Rng, length: float, height: float) -> Mesh:
    bricks, coping = sample_choice(rng, OLD_BRICKS), sample_choice(rng, STONES)
    pier = join_meshes(
        create_box(bricks, (0.4, 0.4, height + 0.2), bevel=0),
        create_box(coping, (0.48, 0.48, 0.08), (0, 0, height + 0.2), 0),
    )
    return join_meshes(
        create_box(bricks, (length - 0.1, 0.24, height), bevel=0),
        create_box(coping, (length - 0.1, 0.32, 0.06), (0, 0, height), 0),
        pier.repeat_at_offsets(_compute_even_offsets(length - 0.48, 3.6)),
    )


def create_iron_railings(rng: Rng, length: float, height: float) -> Mesh:
    return join_meshes(
        create_box(sample_choice(rng, STONES), (length, 0.25, 0.25), bevel=0.015),
        create_railing(BLACK, length - 0.1, height, (0, 0, 0.25)),
        create_box(BLACK, (0.06, 0.06, height + 0.1), (0, 0, 0.25), 0).repeat_at_offsets(
            _compute_even_offsets(length - 0.1, 2.4)
        ),
    )


TALL_BOUNDARIES: tuple[BoundaryFactory, ...] = (
    create_hedge,
    create_board_fence,
    create_board_fence,
    create_garden_wall,
)
LOW_BOUNDARIES: tuple[BoundaryFactory, ...] = (
    create_hedge,
    create_picket_fence,
    create_garden_wall,
    create_iron_railings,
)


def _compute_even_offsets(length: float, gap: float) -> list[Point]:
    return [(x, 0.0, 0.0) for x in np.linspace(-length / 2, length / 2, max(2, round(length / gap) + 1))]
