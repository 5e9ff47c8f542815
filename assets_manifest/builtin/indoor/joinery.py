"""Doors and windows, in their wall's frame and centered on X = 0."""

import numpy as np

from assets_manifest.builtin.indoor.decor import Decor
from assets_manifest.builtin.indoor.floor_plan import FloorPlanOpening
from assets_manifest.builtin.kit.boxes import create_box, create_frame
from assets_manifest.builtin.kit.finishes import WHITE_PAINT
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes
from assets_manifest.builtin.kit.round_shapes import create_cylinder, create_tube
from assets_manifest.builtin.kit.sampling import Rng, sample_choice
from assets_manifest.builtin.style import Style

WALL_THICKNESS = 0.17
CASING_WIDTH = 0.07
SILL_PROTRUSION = 0.05


def create_window(opening: FloorPlanOpening, decor: Decor, panes: tuple[int, int]) -> Mesh:
    """Glass is omitted: it adds noise and is barely visible. `panes` is (columns, rows) per sash."""
    height, sash_count = opening.top - opening.bottom, max(1, round(opening.width / 0.8))
    sash_width, material = (opening.width - 0.06) / sash_count, decor.window_frame
    sash = [create_frame(material, (sash_width - 0.002, 0.04, height - 0.062), 0.042, (0, 0, 0.031))]
    for x in np.linspace(-sash_width / 2, sash_width / 2, panes[0] + 1)[1:-1]:
        sash.append(create_box(material, (0.02, 0.024, height - 0.1), (x, 0, 0.05), 0))
    for z in np.linspace(0, height, panes[1] + 1)[1:-1]:
        sash.append(create_box(material, (sash_width - 0.04, 0.02, 0.022), (0, 0, z), 0))
    sash_positions = [
        ((index - (sash_count - 1) / 2) * sash_width, 0.11, opening.bottom) for index in range(sash_count)
    ]
    parts = [
        create_frame(
            material, (opening.width + 0.02, 0.06, height + 0.02), 0.045, (0, 0.115, opening.bottom - 0.01)
        ),
        join_meshes(*sash).repeat_at_offsets(sash_positions),
        _create_casing(opening, decor),
    ]
    if opening.bottom:
        size = (opening.width + 2 * CASING_WIDTH + 0.04, SILL_PROTRUSION + 0.09, 0.032)
        parts.append(
            create_box(decor.woodwork, size, (0, (0.09 - SILL_PROTRUSION) / 2, opening.bottom - 0.028), 0.008)
        )
    return join_meshes(*parts)


def create_door(rng: Rng, opening: FloorPlanOpening, decor: Decor, style: Style) -> Mesh:
    """A closed door with a handle and an adjacent light switch."""
    parts = [create_box(decor.door, (opening.width + 0.02, 0.04, opening.top + 0.02), (0, 0.055, -0.01), 0)]
    parts.append(
        create_frame(decor.door, (opening.width - 0.012, 0.02, opening.top - 0.012), 0.11, (0, 0.03, 0.006))
    )
    rails = (0.1, 0.82) if style.classic else sample_choice(rng, ((0.1,), (0.1, 0.55, 1.0, 1.45)))
    parts += [create_box(decor.door, (opening.width - 0.2, 0.017, 0.12), (0, 0.03, z)) for z in rails]
    if style.classic:
        parts.append(create_box(decor.door, (0.1, 0.014, opening.top - 0.2), (0, 0.03, 0.1)))
    side = -1 if opening.x > 0 else 1
    x = side * (opening.width / 2 - 0.06)
    lever = [
        (x, 0.02, 1.02),
        (x, -0.02, 1.02),
        (x - side * 0.012, -0.03, 1.02),
        (x - side * 0.12, -0.03, 1.02),
    ]
    parts += [
        create_tube(style.metal, lever, 0.009),
        create_cylinder(style.metal, 0.026, 0.01).rotate_x(90).translate(x, 0.02, 1.02),
    ]
    switch = (side * (opening.width / 2 + CASING_WIDTH + 0.06), 0, 1.12)
    parts += [create_box(WHITE_PAINT, (0.08, 0.016, 0.08), switch), _create_casing(opening, decor)]
    return join_meshes(*parts)


def _create_casing(opening: FloorPlanOpening, decor: Decor) -> Mesh:
    height = opening.top - opening.bottom - 0.004
    jamb = create_box(
        decor.woodwork,
        (CASING_WIDTH + 0.004, 0.04, height),
        ((opening.width + CASING_WIDTH) / 2, 0, opening.bottom),
    )
    head = create_box(
        decor.woodwork,
        (opening.width + 2 * CASING_WIDTH + 0.01, 0.044, CASING_WIDTH),
        (0, 0, opening.top - 0.004),
    )
    return join_meshes(jamb.add_mirror_copy(), head)
