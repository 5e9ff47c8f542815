"""The exterior visible through windows: a low-polygon garden or town, and the sky."""

from functools import lru_cache

import numpy as np

from assets_manifest.builtin.kit import finishes, textures
from assets_manifest.builtin.kit.boxes import create_box
from assets_manifest.builtin.kit.material import (
    MATTE_ROUGHNESS,
    WHITE,
    Color,
    Material,
    Texture,
    parse_hex_color,
)
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes, normalize_vectors
from assets_manifest.builtin.kit.outlines import (
    create_polygon,
    create_rounded_rectangle,
    extrude_side_profile,
)
from assets_manifest.builtin.kit.round_shapes import create_rod, create_sphere
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice, sample_integer
from assets_manifest.builtin.kit.sheets import create_leaves
from engine.arrays import Array

STOREY_HEIGHT = 3.0
FACADES = ("#d6cdbf", "#966756", "#e2e0da", "#b4a694", "#8e8d8b", "#be9d7e")
FENCE = Material(
    parse_hex_color("#9a8268"),
    MATTE_ROUGHNESS,
    texture=Texture(textures.generate_tiles, (14, 1, 0.0, 0.008, 0.1, 0.2)),
    tile_size=2.0,
)
BOUNDARIES = (finishes.create_mottled_material("#52683f", 0.22, 2.5, 0.6), FENCE, *finishes.BRICKS[1:])
VARIANT_COUNT = 12  # of trees, and of buildings


def build_exterior(rng: Rng, bearings: list[float]) -> Mesh:
    """Creates scenery toward each of `bearings`, the yaw angles of the walls that have windows."""
    is_town = sample_bernoulli(rng, 0.4)
    ground = -STOREY_HEIGHT * sample_integer(rng, 0, 2) - 0.2 if is_town else -0.2
    cover = finishes.create_mottled_material("#8b8a89" if is_town else "#788b5a", 0.1, 6.0)
    parts = [create_polygon(cover, create_rounded_rectangle(900, 900, 450))]
    boundary = create_box(
        sample_choice(rng, BOUNDARIES), (7.2, 0.5, rng.uniform(0.9, 1.8)), (0, 12.5, 0), 0.1
    )
    for yaw_degrees in range(0, 360, 30):
        if all(abs((yaw_degrees - bearing + 180) % 360 - 180) > 80 for bearing in bearings):
            continue
        distance = rng.uniform(24, 32)
        scenery = [
            _create_building(
                sample_integer(rng, 1, VARIANT_COUNT), sample_integer(rng, 3, 6) if is_town else 2
            )
            .rotate_z(rng.uniform(-15, 15))
            .translate(y=distance)
        ]
        if not is_town:
            scenery.append(boundary)
        if sample_bernoulli(rng, 0.5 if is_town else 0.85):
            tree = _create_tree(sample_integer(rng, 1, VARIANT_COUNT)).rotate_z(rng.uniform(0, 360))
            scenery.append(tree.translate(rng.uniform(-3, 3), rng.uniform(13, 19)))
        parts.append(join_meshes(*scenery).rotate_z(yaw_degrees))
    return join_meshes(*parts).translate(z=ground)


def generate_sky(zenith: Color, horizon: Color, cloud: float) -> Array:
    height = textures.create_uv_grid(256)[1] * 2 - 1
    clear = textures.mix_colors(horizon, zenith, np.broadcast_to(height.clip(0) ** 0.45, (256, 256)))
    return textures.mix_colors(
        clear, horizon, textures.apply_soft_step(textures.generate_noise(20, 256, 1.5, 0.4, 5.0) + cloud, 1.2)
    )


@lru_cache(maxsize=5 * VARIANT_COUNT)
def _create_building(variant: int, storey_count: int) -> Mesh:
    rng = np.random.default_rng(variant)
    width, height = (
        STOREY_HEIGHT * 2 * sample_integer(rng, 2, 3 if storey_count > 2 else 2),
        STOREY_HEIGHT * storey_count,
    )
    facade = Material(
        WHITE,
        MATTE_ROUGHNESS,
        texture=Texture(_generate_facade, (parse_hex_color(sample_choice(rng, FACADES)),)),
        tile_size=4 * STOREY_HEIGHT,
    )
    roof = Material(parse_hex_color(sample_choice(rng, ("#55565c", "#8a4f3c"))), MATTE_ROUGHNESS)
    gable = extrude_side_profile(roof, [(-3.5, height), (3.5, height), (0, height + 2.2)], width + 0.6)
    return join_meshes(create_box(facade, (width, 2 * STOREY_HEIGHT, height + 0.05), bevel=0), gable)


def _generate_facade(color: Color) -> Array:
    """Four storeys of four windows, each with a random blind position and reflection."""
    u, v = textures.create_uv_grid(256)
    x, y = abs(u * 4 % 1 - 0.5), v * 4 % 1 - 0.55
    gleam, blind = np.random.default_rng(0).random((2, 4, 4))[:, (v * 4).astype(int), (u * 4).astype(int)]
    stains = (
        0.88 + 0.05 * textures.generate_noise(29, 256, 1.2, 0.3) - 0.25 * (abs(y + 0.3) < 0.015) * (x < 0.24)
    )
    wall = textures.mix_colors(
        np.array(color) * stains[..., None], (0.6, 0.6, 0.58), (x < 0.22) & (abs(y) < 0.28)
    )
    pane = textures.mix_colors((0.02, 0.025, 0.03), (0.1, 0.13, 0.16), gleam)
    pane = (
        textures.mix_colors(pane, (0.36, 0.34, 0.3), y > 0.5 - 0.65 * blind)
        * (1 - 0.6 * (y > 0.21))[..., None]
    )
    return textures.mix_colors(wall, pane, (x < 0.2) & (x > 0.01) & (abs(y) < 0.255) & (abs(y - 0.1) > 0.008))


@lru_cache(maxsize=VARIANT_COUNT)
def _create_tree(variant: int) -> Mesh:
    rng = np.random.default_rng(variant)
    green = Material(parse_hex_color(sample_choice(rng, ("#607a45", "#4e6b3d", "#7d8c50"))), MATTE_ROUGHNESS)
    size = rng.uniform(1.5, 2.4)
    crown = np.array([0, 0, 1.6 + size])
    boughs = crown + normalize_vectors(rng.normal(size=(14, 3))) * size * 0.7
    bases = np.repeat(boughs, 45, axis=0) + rng.normal(size=(630, 3)) * size * 0.2
    return join_meshes(
        create_rod(Material(parse_hex_color("#55463a"), MATTE_ROUGHNESS), (0, 0, 0), crown, 0.2, 0.1),
        create_sphere(green.scale_color(0.4), size * 0.6, crown, 8),
        create_leaves(green, bases, rng.normal(size=(630, 3)), rng.uniform(0.3, 0.55, 630), (0.3, 0.15)),
    )
