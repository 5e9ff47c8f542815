"""Beds, made up with a duvet, pillows and a throw."""

import numpy as np

from assets_manifest.builtin.families.parts import (
    compute_rectangle_corners,
    create_draped_cloth,
    sample_cloth_material,
)
from assets_manifest.builtin.kit.boxes import create_box, create_cushion, create_frame
from assets_manifest.builtin.kit.finishes import WHITE_SWATCH, create_fabric_material, create_linen_material
from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.mesh import Mesh
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice, sample_integer
from assets_manifest.builtin.kit.sheets import create_pillow
from assets_manifest.builtin.model import Model, family
from assets_manifest.builtin.scene_types import BEDROOM
from assets_manifest.builtin.style import Style

BED_LENGTH = 2.02
LINEN = create_linen_material(WHITE_SWATCH)


@family("floor", (BEDROOM,), salience=1.0, fronted=True)
def build_bed(rng: Rng, style: Style) -> Model:
    width, top = sample_choice(rng, (1.0, 1.4, 1.6, 1.6, 1.8)), rng.uniform(0.52, 0.6)
    body = (
        style.sample_carcass_material(rng)
        if sample_bernoulli(rng, 0.55)
        else create_fabric_material(style.sample_color(rng, 0.6))
    )
    duvet = LINEN if sample_bernoulli(rng, 0.35) else sample_cloth_material(rng, style)
    parts = [
        create_box(style.wood, (0.06, 0.06, 0.15)).repeat_at_offsets(
            compute_rectangle_corners(width - 0.06, BED_LENGTH - 0.1)
        ),
        create_box(body, (width + 0.05, BED_LENGTH + 0.03, 0.19), (0, 0, 0.13), 0.012),
        create_box(LINEN, (width, BED_LENGTH - 0.02, top - 0.3), (0, 0, 0.3), 0.05),
        *(part.translate(y=BED_LENGTH / 2 + 0.03) for part in _create_headboard(rng, body, width + 0.1)),
        create_draped_cloth(
            rng, duvet, (width - 0.04, 1.42, top + 0.035), (0.34, 0.34), 0.07, 0.028
        ).translate(y=-0.28),
        create_cushion(LINEN, (width + 0.14, 0.3, 0.11), (0, 0.36, top - 0.02), 0.045, 0.012),
    ]
    if sample_bernoulli(rng, 0.7):
        throw = create_draped_cloth(
            rng,
            create_fabric_material(style.sample_color(rng, 0.2)),
            (width, 0.55, top + 0.088),
            (0.32, 0),
            0.11,
            0.012,
        )
        parts.append(throw.translate(y=rng.uniform(-0.66, -0.5)))
    scatter = sample_cloth_material(rng, style)
    for x in (-width / 4, width / 4) if width > 1.2 else (0,):
        for y, lean, cloth, size in (
            (0.8, 20, duvet, (0.68, 0.46)),
            (0.58, 42, LINEN, (0.66, 0.44)),
            (0.45, 35, scatter, (0.42, 0.36)),
        )[: sample_integer(rng, 2, 3)]:
            pillow_mesh = (
                create_pillow(cloth, *size, 0.17, rng.uniform(0, 6))
                .rotate_x(-lean)
                .rotate_z(rng.uniform(-6, 6))
            )
            parts.append(
                pillow_mesh.translate(x * (0.85 if cloth is scatter else 1), y - 0.04, top + 0.08 * (y < 0.5))
            )
    return Model.create_from_parts("double bed" if width > 1.2 else "single bed", *parts)


def _create_headboard(rng: Rng, body: Material, width: float) -> list[Mesh]:
    height = rng.uniform(1.05, 1.3)
    if body.roughness == 1:
        count = sample_choice(rng, (1, 2, 6, 8))
        pad = create_cushion(body, (width / count, 0.1, height - 0.1), (0, 0, 0.1), 0.035, 0.01)
        return [
            pad.repeat_at_offsets(
                [((index - (count - 1) / 2) * width / count, 0, 0) for index in range(count)]
            )
        ]
    outline = create_frame(body, (width, 0.05, height), 0.075, bevel=0.006)
    if sample_bernoulli(rng, 0.5):
        return [outline, create_box(body, (width - 0.1, 0.02, height - 0.3), (0, 0, 0.25))]
    slats = np.linspace(-width / 2, width / 2, int(width / 0.11))[1:-1]
    return [
        outline,
        create_box(body, (0.045, 0.018, height - 0.1), (0, 0, 0.05)).repeat_at_offsets(
            [(x, 0, 0) for x in slats]
        ),
    ]
