"""A floor, a wall and lights for the reference image of one object."""

import colorsys
from dataclasses import dataclass

from assets_manifest.builtin.blueprint import Sun
from assets_manifest.builtin.kit import finishes
from assets_manifest.builtin.kit.boxes import create_slab
from assets_manifest.builtin.kit.material import MATTE_ROUGHNESS, Color, Material
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes
from assets_manifest.builtin.kit.sampling import Rng, sample_choice
from engine.imaging.exposure import LUMINANCE_WEIGHTS

FLOOR_MATERIALS = (*finishes.WOODS, finishes.MARBLE, finishes.CONCRETE, finishes.GRANITE, finishes.TERRACOTTA)
HALF_WIDTH_METERS = 12.0


@dataclass(frozen=True, eq=False)
class ReferenceBackdrop:
    mesh: Mesh
    sky_color: Color
    sun: Sun


def sample_reference_backdrop(lightness: float, rng: Rng) -> ReferenceBackdrop:
    """For an object a meter across, which is seen from -Y.

    `lightness` is the object's, from 0 to 1. The backdrop is lighter or darker, so that it stands out.
    """
    is_light = lightness > 0.58
    value = rng.uniform(0.08, 0.2) if is_light else rng.uniform(0.5, 0.75)
    wall = Material(colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.05, 0.4), value), MATTE_ROUGHNESS)
    floor = sample_choice(
        rng,
        [material for material in FLOOR_MATERIALS if (LUMINANCE_WEIGHTS @ material.color < 0.25) == is_light],
    )
    far, side = rng.uniform(0.9, 1.8), HALF_WIDTH_METERS
    mesh = join_meshes(
        create_slab(floor, (-side, -side, -0.1), (side, side, 0), 0),
        create_slab(wall, (-side, far, -0.05), (side, far + 0.1, 3), 0),
    ).rotate_z(rng.uniform(-25, 25))
    # Nearly white, since a color is often all that tells two references apart.
    warmth, sky = rng.uniform(-0.08, 0.08), rng.uniform(0.55, 0.9)
    azimuth, tint = 180 + rng.uniform(-60, 60), (1 + warmth, 1.0, 1 - warmth)
    sun = Sun(rng.uniform(25, 60), azimuth, rng.uniform(1.8, 3.2), tint, rng.uniform(4, 35))
    return ReferenceBackdrop(mesh, (sky * (1 - warmth), sky, sky * (1 + warmth)), sun)
