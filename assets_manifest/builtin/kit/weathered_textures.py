"""Generators of tileable textures of weathered surfaces."""

import numpy as np

from assets_manifest.builtin.kit.material import Color
from assets_manifest.builtin.kit.textures import (
    apply_soft_step,
    create_uv_grid,
    generate_bricks,
    generate_noise,
    generate_tiles,
    mix_colors,
)
from engine.arrays import Array

GROUND_SIZE_PIXELS = 1024  # the ground is viewed from 1 m to 50 m
WARM_TINT_EXPONENTS = np.array([0.9, 1.0, 1.15], np.float32)


def generate_asphalt() -> Array:
    cracks = apply_soft_step(0.018 - abs(_generate_low_frequency_noise().T), 0.02) * apply_soft_step(
        _generate_low_frequency_noise() - 0.3, 0.6
    )
    wear = generate_noise(32, GROUND_SIZE_PIXELS, 1.5, 6.0)
    return (0.7 + 0.14 * _generate_grit() + 0.07 * wear) * _generate_grime() * (1 - 0.6 * cracks)


def generate_paving(columns: int, rows: int, stagger: float, joint: float, variation: float) -> Array:
    """Stained paving of 2 * `columns` by 2 * `rows` stones."""
    stones = np.tile(generate_tiles(columns, rows, stagger, joint, variation, 0.28), (2, 2))
    return _apply_warm_tint(stones * _generate_grime() * (1 + 0.09 * _generate_grit()))


def generate_gravel() -> Array:
    return _apply_warm_tint(
        0.68 + 0.17 * generate_noise(33, 512, 1.6, 1.0, 70.0) + 0.03 * generate_noise(34, 512, 1.4)
    )


def generate_grass(lush: Color, dry: Color) -> Array:
    blades = generate_noise(35, GROUND_SIZE_PIXELS, 0.7, 1.0, 60.0)
    return (
        mix_colors(
            lush, dry, apply_soft_step(_generate_low_frequency_noise() * 0.55 + blades * 0.6 - 0.4, 3.0)
        )
        * np.exp(0.33 * blades)[..., None]
    )


def generate_stucco() -> Array:
    streaks = generate_noise(36, 512, 1.2, 12.0).T.clip(0) * apply_soft_step(
        generate_noise(34, 512, 1.4), 2.0
    )
    return _apply_warm_tint(
        0.88 + 0.045 * generate_noise(34, 512, 1.4).T + 0.03 * generate_noise(37, 512, 0.4) - 0.11 * streaks
    )


def generate_ashlar() -> Array:
    return generate_tiles(6, 12, 0.5, 0.003, 0.045, 0.5)[..., None] * generate_stucco()


def generate_old_bricks(brick: Color, mortar: Color) -> Array:
    """Covers 2.7 m."""
    halved = generate_bricks(brick, mortar).reshape(256, 2, 256, 2, 3).mean(axis=(1, 3))
    return np.tile(halved, (2, 2, 1)) * generate_stucco()


def generate_roof_tiles() -> Array:
    overlap = 1 - 0.55 * (create_uv_grid(512)[1] * 14 % 1) ** 3
    return generate_tiles(14, 14, 0.5, 0.005, 0.11, 0.4)[..., None] * overlap[..., None] * generate_stucco()


def generate_clapboard(boards: int) -> Array:
    shadow = apply_soft_step(create_uv_grid(256)[1] * boards % 1 - 0.86, 0.1)
    return (0.92 + 0.025 * generate_noise(38, 256, 0.8, 20.0)) * (1 - 0.6 * shadow)


def generate_bark() -> Array:
    return 0.62 + 0.17 * generate_noise(39, 256, 1.0, 6.0, 14.0).T + 0.07 * generate_noise(1, 256, 1.4)


def generate_leaf_shades() -> Array:
    """Leaf colors from dark blue-green to light yellow-green. Each leaf samples one point."""
    return mix_colors((0.42, 0.55, 0.5), (1.0, 1.0, 0.7), apply_soft_step(generate_noise(40, 256, 0.9), 4.0))


def generate_cast_grid() -> Array:
    u, v = create_uv_grid(64)
    return 0.35 + 0.6 * apply_soft_step(0.34 - np.maximum(abs(u * 4 % 1 - 0.5), abs(v * 4 % 1 - 0.5)), 0.1)


def _generate_grit() -> Array:
    return generate_noise(30, GROUND_SIZE_PIXELS, 0.25)


def _generate_low_frequency_noise() -> Array:
    return generate_noise(31, GROUND_SIZE_PIXELS, 1.65, 1.0, 3.0)


def _generate_grime() -> Array:
    spots = apply_soft_step(generate_noise(41, GROUND_SIZE_PIXELS, 3.0, 1.0, 45.0) - 2.9, 0.5)
    stains = apply_soft_step(generate_noise(42, GROUND_SIZE_PIXELS, 1.45, 1.0, 7.0) - 1.5, 1.2)
    return (0.95 + 0.08 * _generate_low_frequency_noise()[::-1]) * (1 - 0.45 * spots) * (1 - 0.3 * stains)


def _apply_warm_tint(value: Array) -> Array:
    """Converts gray to RGB, with darker values browner, as in dirt."""
    return value.clip(0.02)[..., None] ** WARM_TINT_EXPONENTS
