"""Fireplaces, radiators and rugs."""

from dataclasses import replace

import numpy as np

from assets_manifest.builtin.families.plants import BARK
from assets_manifest.builtin.kit import patterns
from assets_manifest.builtin.kit.boxes import create_box
from assets_manifest.builtin.kit.finishes import BLACK, BRICKS, CHROME, GRANITE, MARBLE, RUBBER, WHITE_PAINT
from assets_manifest.builtin.kit.material import WHITE, Material, Texture, parse_hex_color
from assets_manifest.builtin.kit.mesh import join_meshes
from assets_manifest.builtin.kit.outlines import create_prism, create_rounded_rectangle
from assets_manifest.builtin.kit.round_shapes import create_cylinder, create_rod
from assets_manifest.builtin.kit.sampling import Rng, sample_choice, sample_integer
from assets_manifest.builtin.model import Model, SupportSurface, family
from assets_manifest.builtin.scene_types import DINING_ROOM, LIVING_ROOM
from assets_manifest.builtin.style import Style

RUG_THICKNESS = 0.007  # furniture legs penetrate a rug by this depth
ORIENTAL_DYES = (
    ("#773734", "#2b3245"),
    ("#344057", "#7c473e"),
    ("#ac9984", "#70777d"),
    ("#8d5f4d", "#404b48"),
)


@family("floor", (LIVING_ROOM, DINING_ROOM), salience=1.0, fronted=True)
def build_fireplace(rng: Rng, style: Style) -> Model:
    surround, slip = (
        sample_choice(rng, (WHITE_PAINT, MARBLE, style.wood)),
        sample_choice(rng, (GRANITE, *BRICKS[:2])),
    )
    half, height = rng.uniform(0.6, 0.68), rng.uniform(1.08, 1.18)
    jamb = join_meshes(
        create_box(surround, (0.17, 0.2, height - 0.24), (half - 0.085, -0.1, 0.03)),
        create_box(surround, (0.2, 0.22, 0.15), (half - 0.085, -0.111, 0.031), 0.008),
        create_box(slip, (half - 0.47, 0.17, 0.68), ((half + 0.15) / 2, -0.086, 0.03), 0),
    )
    logs = [
        create_rod(BARK, (-0.2, y, z + rng.uniform(0, 0.03)), (0.2, y + rng.uniform(-0.02, 0.02), z), 0.035)
        for y, z in ((-0.08, 0.11), (-0.15, 0.11), (-0.11, 0.18))
    ]
    return Model.create_from_parts(
        "fireplace",
        create_box(GRANITE, (2 * half + 0.1, 0.48, 0.03), (0, -0.24, 0)),
        jamb.add_mirror_copy(),
        create_box(slip, (2 * half - 0.3, 0.17, height - 0.9), (0, -0.086, 0.71), 0),
        create_box(surround, (2 * half + 0.004, 0.21, 0.19), (0, -0.106, height - 0.23)),
        create_box(surround, (2 * half + 0.06, 0.235, 0.035), (0, -0.118, height - 0.07), 0.012),
        create_box(surround, (2 * half + 0.14, 0.28, 0.04), (0, -0.14, height - 0.04), 0.008),
        create_box(RUBBER, (0.7, 0.02, 0.72), (0, -0.012, 0.03), 0),
        create_box(BLACK, (0.014, 0.014, 0.15), (0, -0.21, 0.03), 0).repeat_at_offsets(
            [(x, 0, 0) for x in np.linspace(-0.24, 0.24, 9)]
        ),
        create_box(BLACK, (0.52, 0.18, 0.015), (0, -0.13, 0.06)),
        *logs,
        support_surfaces=(SupportSurface(2 * half + 0.1, 0.26, height, y=-0.14),),
    )


def create_radiator(width: float, height: float) -> Model:
    count = int(width / 0.05)
    half = 0.025 * (count - 1)
    ribs = create_box(WHITE_PAINT, (0.036, 0.075, height - 0.13), (0, 0, 0.13), 0.016)
    pipe = join_meshes(
        create_cylinder(CHROME, 0.008, 0.17), create_cylinder(WHITE_PAINT, 0.018, 0.07, (0, 0, 0.15))
    ).translate(half + 0.05)
    headers = create_rod(WHITE_PAINT, (-half, 0, 0), (half, 0, 0), 0.018).repeat_at_offsets(
        [(0, 0, 0.17), (0, 0, height - 0.04)]
    )
    feed = create_rod(CHROME, (-half - 0.05, 0, 0.17), (half + 0.05, 0, 0.17), 0.008)
    row = ribs.repeat_at_offsets([(x, 0, 0) for x in np.linspace(-half, half, count)])
    return replace(
        Model.create_from_parts("radiator", row, headers, feed, pipe.add_mirror_copy()), category="radiator"
    )


def create_rug(rng: Rng, style: Style, width: float, depth: float) -> Model:
    design = sample_choice(
        rng, ("oriental", "oriental", "oriental", "bordered", "bands", "abstract", "trellis", "chevron")
    )
    dyes = (
        sample_choice(rng, ORIENTAL_DYES)
        if design == "oriental"
        else (style.sample_color(rng, 0.6)[1], style.accents[0][1])
    )
    weave = Texture(
        patterns.generate_rug,
        (
            design,
            *map(parse_hex_color, dyes),
            parse_hex_color(sample_choice(rng, ("#d6cdbb", "#bfb5a3"))),
            sample_integer(rng, 0, 999),
        ),
    )
    mesh = create_prism(
        Material(WHITE, 1.0, texture=weave),
        create_rounded_rectangle(width, depth, 0.02, 2),
        RUG_THICKNESS,
        bevel=0.003,
    )
    mesh = replace(mesh, uvs=mesh.vertices[:, :2] / (width * 1.01, depth * 1.01) + 0.5)
    return replace(Model.create_from_parts("rug", mesh), category="rug")
