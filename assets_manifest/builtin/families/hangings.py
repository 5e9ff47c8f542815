"""Wall-mounted objects."""

from dataclasses import replace

import numpy as np

from assets_manifest.builtin.families.parts import create_clock_face
from assets_manifest.builtin.kit.boxes import create_box, create_frame
from assets_manifest.builtin.kit.finishes import (
    BLACK,
    BRASS,
    BRIGHT_SWATCHES,
    PAPER,
    STEEL,
    WHITE_PAINT,
    create_metal_material,
    create_mottled_material,
    create_paint_material,
)
from assets_manifest.builtin.kit.image_textures import create_artwork_material, generate_notes
from assets_manifest.builtin.kit.material import WHITE, Material, Texture
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes
from assets_manifest.builtin.kit.round_shapes import (
    create_cylinder,
    create_rod,
    create_sphere,
    revolve_profile,
)
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice, sample_integer
from assets_manifest.builtin.kit.sheets import create_panel, create_sheet
from assets_manifest.builtin.model import Model, family
from assets_manifest.builtin.scene_types import KITCHEN, NON_KITCHEN_ROOMS, OFFICE, ROOMS
from assets_manifest.builtin.style import Style

SILVERING = create_metal_material(("", "#f0f2f2"), 0.0)
WRITING = Material(WHITE, 1.0, texture=Texture(generate_notes, (1,)))


@family("wall", ROOMS, salience=0.1, fronted=True)
def build_picture(rng: Rng, style: Style) -> Model:
    width, height = sample_choice(
        rng, ((0.4, 0.5), (0.5, 0.7), (0.5, 0.7), (0.5, 0.5), (0.7, 0.5), (0.6, 0.8))
    )
    return Model.create_from_parts("framed picture", create_framed_picture(rng, style, width, height))


@family("wall", NON_KITCHEN_ROOMS, salience=0.2, fronted=True, category="picture")
def build_large_picture(rng: Rng, style: Style) -> Model:
    return Model.create_from_parts(
        "large picture", create_framed_picture(rng, style, rng.uniform(1.0, 1.4), rng.uniform(0.7, 0.9))
    )


@family("wall", NON_KITCHEN_ROOMS, salience=0.1, fronted=True, category="picture")
def build_picture_group(rng: Rng, style: Style) -> Model:
    columns, rows, width, height = sample_choice(
        rng, ((3, 1, 0.4, 0.55), (2, 1, 0.52, 0.7), (3, 2, 0.3, 0.38), (2, 2, 0.38, 0.38))
    )
    moulding, mount = sample_choice(rng, (BLACK, style.wood, WHITE_PAINT)), sample_choice(rng, (0.04, 0.06))
    return Model.create_from_parts(
        "group of framed pictures",
        *(
            _create_framed_artwork(rng, moulding, width, height, 0.018, mount).translate(
                x * (width + 0.07), 0, z * (height + 0.07)
            )
            for x in range(columns)
            for z in range(rows)
        ),
    )


@family("wall", NON_KITCHEN_ROOMS, salience=0.0, fronted=True)
def build_mirror(rng: Rng, style: Style) -> Model:
    rim = sample_choice(rng, (style.wood, BRASS, BLACK))
    if sample_bernoulli(rng, 0.55):
        radius = rng.uniform(0.3, 0.42)
        ring = revolve_profile(
            rim, [(radius + 0.015, 0), (radius + 0.015, 0.03), (radius, 0.03), (radius, 0)], sides=48
        )
        return Model.create_from_parts(
            "round mirror",
            join_meshes(ring, revolve_profile(SILVERING, [(radius, 0.01), (0, 0.01)], sides=48)).rotate_x(90),
        )
    width, height = rng.uniform(0.55, 0.75), rng.uniform(0.8, 1.0)
    return Model.create_from_parts(
        "mirror",
        create_frame(rim, (width, 0.03, height), 0.04),
        create_panel(SILVERING, width - 0.02, height - 0.02, (0, 0, 0.01)),
    )


@family("wall", ROOMS, salience=0.1, fronted=True, category="clock")
def build_wall_clock(rng: Rng, style: Style) -> Model:
    return Model.create_from_parts(
        "wall clock",
        create_clock_face(rng, sample_choice(rng, (BLACK, style.wood, STEEL)), rng.uniform(0.15, 0.22), 0.04),
    )


@family("wall", (OFFICE, KITCHEN), salience=0.15, fronted=True)
def build_noticeboard(rng: Rng, style: Style) -> Model:
    columns = sample_integer(rng, 3, 5)
    width, height = 0.24 * columns + 0.1, 0.72
    parts = [
        create_frame(style.wood, (width, 0.024, height), 0.025),
        create_box(
            create_mottled_material("#b48c5e", 0.12, 0.4, 0.4),
            (width - 0.02, 0.01, height - 0.02),
            (0, 0.004, 0.01),
            0,
        ),
    ]
    for index in range(2 * columns):
        paper, size = sample_choice(
            rng,
            (
                (WRITING, (0.17, 0.24)),
                (create_paint_material(sample_choice(rng, BRIGHT_SWATCHES), 1.0), (0.08, 0.08)),
                (create_artwork_material(index), (0.16, 0.12)),
            ),
        )
        x, z = (
            (index // 2 - (columns - 1) / 2) * 0.24,
            0.08 + index % 2 * 0.3 + rng.uniform(0, 0.27 - size[1]),
        )
        parts.append(
            create_panel(paper, *size).rotate_y(rng.uniform(-7, 7)).translate(x, -0.002 - 0.0003 * index, z)
        )
    return Model.create_from_parts("noticeboard", *parts)


def create_framed_picture(rng: Rng, style: Style, width: float, height: float) -> Mesh:
    moulding = sample_choice(rng, (BLACK, style.wood, style.wood, WHITE_PAINT, BRASS))
    bar = min(width / 12, 0.045 if style.classic else 0.02)
    return _create_framed_artwork(
        rng, moulding, width, height, bar, sample_choice(rng, (0, 0.12, 0.16)) * min(width, height)
    )


def create_curtains(rng: Rng, cloth: Material, pole: Material, gap: float, height: float) -> Model:
    """A pair on a pole at `height`, drawn aside to leave `gap` between them."""
    width = min(0.5, 0.26 + gap * 0.1)
    half, wall_offset = gap / 2 + width + 0.04, 0.105
    bracket = create_cylinder(pole, 0.008, wall_offset).rotate_x(90).translate(half - 0.03, 0, height)
    model = Model.create_from_parts(
        "pair of curtains",
        *(
            _create_folds(rng, cloth, width, height - 0.01).translate(side * (gap + width) / 2, -wall_offset)
            for side in (-1, 1)
        ),
        create_rod(pole, (-half, -wall_offset, height), (half, -wall_offset, height), 0.012),
        join_meshes(create_sphere(pole, 0.02, (half, -wall_offset, height), 8), bracket).add_mirror_copy(),
    )
    return replace(model, category="curtains", support="wall")


def _create_folds(rng: Rng, cloth: Material, width: float, height: float) -> Mesh:
    folds = max(3, round(width / 0.1))
    u, v = np.meshgrid(np.linspace(0, 1, 6 * folds + 1), np.linspace(0, 1, 7))
    a, b = rng.uniform(0, 6, 2)
    phase = 2 * np.pi * folds * u + (1 - v) * 1.6 * np.sin(7 * u + a) + 0.5 * np.sin(3 * v + 11 * u + b)
    x = (u - 0.5) * width * (1 - 0.1 * np.sin(2.2 * v))
    y = np.sin(phase) * (0.045 - 0.014 * v)
    points, uvs = np.stack([x, y, v * height], axis=-1), np.stack([u * width * 1.8, v * height], axis=-1)
    return create_sheet(cloth, points, uvs)


def _create_framed_artwork(
    rng: Rng, moulding: Material, width: float, height: float, bar: float, mount: float
) -> Mesh:
    inset = bar + mount - 0.002
    return join_meshes(
        create_frame(moulding, (width, 0.028, height), bar),
        create_box(PAPER, (width - bar, 0.012, height - bar), (0, 0.006, bar / 2), 0),
        create_panel(
            create_artwork_material(sample_integer(rng, 0, 9999)),
            width - 2 * inset,
            height - 2 * inset,
            (0, -0.001, inset),
        ),
    )
