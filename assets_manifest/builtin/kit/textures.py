"""Generators of tileable textures. Most are near white and are tinted by the material's color."""

from functools import lru_cache

import numpy as np
from scipy import fft

from assets_manifest.builtin.kit.material import Color
from engine.arrays import Array


@lru_cache(maxsize=32)
def generate_noise(
    seed: int, size: int = 256, falloff: float = 1.0, stretch: float = 1.0, min_frequency: float = 2.0
) -> Array:
    """(size, size) tileable noise with unit standard deviation.

    A larger `falloff` is smoother, and `stretch` elongates features along rows. Features are no larger than 1
    / `min_frequency` of the tile.
    """
    rng = np.random.default_rng(seed)
    across, along = fft.fftfreq(size, 1 / size)[:, None], fft.rfftfreq(size, 1 / size) * stretch
    amplitude = ((across**2 + along**2 + min_frequency**2) ** (-falloff / 2)).astype(np.float32)
    amplitude[0, 0] = 0
    field = fft.irfft2(fft.rfft2(rng.standard_normal((size, size), np.float32)) * amplitude)
    return field / field.std()


def create_uv_grid(size: int) -> tuple[Array, Array]:
    """u (1, size) and v (size, 1) of pixel centers, from 0 to 1."""
    line = (np.arange(size, dtype=np.float32) + 0.5) / size
    return line[None], line[:, None]


def apply_soft_step(value: Array, softness: float) -> Array:
    """0 for negative values and 1 for positive values, with a linear ramp of width `softness`."""
    return np.clip(value / softness + 0.5, 0, 1)


def mix_colors(a: Array | Color, b: Array | Color, fraction: Array) -> Array:
    """Interpolates colors or images to (H, W, 3). `fraction` is the (H, W) weight of `b`."""
    start = np.asarray(a, np.float32)
    return start + (np.asarray(b, np.float32) - start) * fraction[..., None]


def generate_mottle(contrast: float, falloff: float = 1.0) -> Array:
    """Plaster, concrete, leather, carpet or soil, depending on `contrast` and `falloff`."""
    return 1 - contrast * (2 + generate_noise(1, 256, falloff))


def generate_wood_grain() -> Array:
    return _apply_warm_tint(_generate_grayscale_grain(512))


def generate_weave() -> Array:
    threads = generate_noise(2, 256, 0.4, 14) + generate_noise(3, 256, 0.4, 14).T
    return 0.84 + 0.05 * threads + 0.03 * generate_noise(4, 256, 1.3)


def generate_crumpled_cloth() -> Array:
    """Baked shading of creased cloth, which renders much faster than a bump map."""
    folds = abs(generate_noise(26, 256, 2.5, 2.5, 3.0)) + abs(generate_noise(27, 256, 2.5, 2.5, 3.0)).T
    slope: Array = folds - np.roll(folds, (2, 2), axis=(0, 1))
    return 0.86 + 0.06 * slope / slope.std() + 0.02 * generate_noise(2, 256, 0.4, 14)


def generate_marble() -> Array:
    veins = np.exp(-abs(generate_noise(5, 512, 2.1, 2.0)) * 14) * apply_soft_step(
        generate_noise(6, 512, 2.0), 3
    )
    return 0.93 - 0.45 * veins + 0.025 * generate_noise(7, 512, 1.4)


def generate_speckle() -> Array:
    return 0.7 + 0.16 * generate_noise(8, 256, 0.35)


def generate_planks(rows: int) -> Array:
    """Floorboards with staggered ends, `rows` per tile."""
    size, rng = 768, np.random.default_rng(rows)
    u, v = create_uv_grid(size)
    row = (v * rows).astype(int)
    along = (u + rng.random(rows, np.float32)[row]) % 1 * 2
    gap = np.minimum(_compute_edge_distance(v * rows) / rows, _compute_edge_distance(along) / 2)
    return _generate_boards(row * 2 + along.astype(int), u, v, gap, size)


def generate_herringbone() -> Array:
    size, length, cells = 768, 5, 20
    u, v = create_uv_grid(size)
    x, y = np.broadcast_arrays(u * cells, v * cells)
    column, row = x.astype(int), y.astype(int)
    phase = (column - row) % (2 * length)
    is_horizontal = phase < length
    board = np.where(
        is_horizontal,
        (column - phase) % cells * cells + row,
        column * cells + (row + phase) % cells + cells**2,
    )
    along = np.where(is_horizontal, phase + x % 1, 2 * length - 1 - phase + y % 1) / length
    gap = (
        np.minimum(
            _compute_edge_distance(np.where(is_horizontal, y, x)), _compute_edge_distance(along) * length
        )
        / cells
    )
    return _generate_boards(board, np.where(is_horizontal, u, v), np.where(is_horizontal, v, u), gap, size)


def generate_tiles(
    columns: int, rows: int, stagger: float, joint: float, variation: float, grout: float
) -> Array:
    """Tiles or slabs. `joint` is the joint width as a fraction of the texture; `grout` is its brightness."""
    shade, face = _generate_courses(columns, rows, stagger, joint)
    return grout + face * (0.88 + variation * (shade + 0.5 * generate_noise(9, 512, 1.3)) - grout)


def generate_checkerboard(dark: float) -> Array:
    u, v = create_uv_grid(512)
    return generate_tiles(4, 4, 0, 0.004, 0.02, 0.5) * np.where(((u * 4) // 1 + (v * 4) // 1) % 2, dark, 1)


def generate_bricks(brick: Color, mortar: Color) -> Array:
    """A full-color texture of 6 bricks by 18 courses, which covers 1.35 m."""
    shade, face = _generate_courses(6, 18, 0.5, 0.008)
    wear = 1 + 0.09 * generate_noise(10, 512, 0.7) + 0.06 * generate_noise(11, 512, 1.6)
    tone = (1 + 0.2 * shade[..., None] * np.array([0.85, 1.1, 1.15], np.float32)).clip(0.4)
    return mix_colors(mortar, tone * np.array(brick, np.float32), face) * wear[..., None]


def _generate_courses(columns: int, rows: int, stagger: float, joint: float) -> tuple[Array, Array]:
    """A random shade for each block, and a mask that is 0 in the joints."""
    u, v = create_uv_grid(512)
    row = (v * rows).astype(int)
    along = (u * columns + stagger * row) % columns
    shades = np.random.default_rng(columns).standard_normal((rows, columns), np.float32)
    gap = np.minimum(_compute_edge_distance(v * rows) / rows, _compute_edge_distance(along) / columns)
    return shades[row, along.astype(int) % columns], apply_soft_step(gap - joint / 2, 1 / 512)


def _compute_edge_distance(position: Array) -> Array:
    return 0.5 - abs(position % 1 - 0.5)


def _generate_grayscale_grain(size: int) -> Array:
    rings = (generate_noise(12, size, 2.6, 7.0) * 5 + create_uv_grid(size)[1] * 22) % 1
    ring_pattern = np.minimum(rings / 0.8, (1 - rings) / 0.2) ** 2
    return (
        0.84
        - 0.13 * ring_pattern
        + 0.05 * generate_noise(13, size, 0.6, 30.0)
        + 0.035 * generate_noise(14, size, 1.6, 6.0)
    )


def _generate_boards(board: Array, along: Array, across: Array, gap: Array, size: int) -> Array:
    rng = np.random.default_rng(15)
    count = int(board.max()) + 1
    shifts, shades = rng.integers(512, size=(2, count)), rng.normal(0.98, 0.075, count).astype(np.float32)
    rows = ((across * size * 1.5).astype(int) + shifts[0][board]) % 512
    columns = ((along * 512).astype(int) + shifts[1][board]) % 512
    return _apply_warm_tint(
        _generate_grayscale_grain(512)[rows, columns]
        * shades[board]
        * (0.4 + 0.6 * apply_soft_step(gap - 0.5 / size, 1.2 / size))
    )


def _apply_warm_tint(value: Array) -> Array:
    """Converts gray to RGB, with darker values redder, as in wood."""
    return value.clip(0.01)[..., None] ** np.array([1.0, 1.12, 1.25], np.float32)
