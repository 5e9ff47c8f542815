"""Generators of full-color woven and printed patterns."""

import numpy as np

from assets_manifest.builtin.kit.material import Color
from assets_manifest.builtin.kit.textures import (
    apply_soft_step,
    create_uv_grid,
    generate_noise,
    generate_weave,
    mix_colors,
)
from engine.arrays import Array

MOTIFS = ("stripes", "pinstripes", "check", "trellis", "chevron", "dots", "scallops", "sprigs")


def generate_printed_cloth(motif: str, background: Color, ink: Color) -> Array:
    """Tileable cloth."""
    return (
        mix_colors(background, ink, _generate_motif(motif, *create_uv_grid(256)))
        * generate_weave()[..., None]
    )


def generate_wallpaper(motif: str, background: Color, ink: Color) -> Array:
    return mix_colors(background, ink, _generate_motif(motif, *create_uv_grid(256)))


def generate_rug(design: str, field_color: Color, accent_color: Color, background: Color, seed: int) -> Array:
    """A non-tiling rug texture. `design` is "oriental", "bordered", "bands", "abstract" or in MOTIFS."""
    size = 512
    u, v = create_uv_grid(size)
    x, y = abs(u - 0.5) * 2.8, abs(v - 0.5) * 2
    edge_distance = np.minimum(1.4 - x, 1 - y)
    rng = np.random.default_rng(seed)
    if design == "oriental":
        colors = _generate_oriental_rug(x, y, edge_distance, (field_color, accent_color, background), rng)
    elif design == "bordered":
        colors = mix_colors(
            background, field_color, apply_soft_step(0.045 - abs(edge_distance - 0.14), 0.006)
        )
    elif design == "bands":
        choice = rng.choice(4, 56)[(u * 56).astype(int)]
        colors = mix_colors(
            background,
            np.array([field_color, accent_color, background, background], np.float32)[choice],
            np.full((1, 1), 0.85),
        )
    elif design == "abstract":
        colors = mix_colors(
            background, field_color, apply_soft_step(generate_noise(seed % 4, size, 1.15) - 0.3, 1.5)
        )
    else:
        colors = mix_colors(
            background,
            field_color,
            _generate_motif(design, u * 4.2, v * 3) * apply_soft_step(edge_distance - 0.05, 0.006) * 0.75,
        )
    return (
        colors
        * (0.86 + 0.07 * generate_noise(16, size, 0.3) + 0.03 * generate_noise(17, size, 1.4, 4.0))[..., None]
    )


def _generate_oriental_rug(
    x: Array, y: Array, edge_distance: Array, colors: tuple[Color, ...], rng: np.random.Generator
) -> Array:
    field_color, accent_color, background = colors
    # Noise that is mirrored about both axes resembles an ornament.
    ornament = generate_noise(18, 256, 4.0, 1.0, 30.0)
    shift = int(rng.integers(256))
    small = ornament[(abs(y * 5 % 2 - 1) * 50).astype(int) - shift, (abs(x * 5 % 2 - 1) * 50).astype(int)]
    large = ornament[(y * 200).astype(int) - shift, (x * 180).astype(int)]
    medallion = x / 0.75 + y / 0.55 + 0.06 * np.cos(12 * np.arctan2(y, x))
    dark = np.maximum(
        apply_soft_step(0.95 - medallion, 0.02) * apply_soft_step(medallion - 0.35, 0.02),
        apply_soft_step(0.27 - edge_distance, 0.006),
    )
    image = mix_colors(field_color, accent_color, dark)
    detail = np.where(edge_distance < 0.27, small, large)
    image = mix_colors(
        image, mix_colors(accent_color, field_color, dark), apply_soft_step(-detail - 0.9, 0.3)
    )
    image = mix_colors(image, background, apply_soft_step(detail - 1.1, 0.4) * 0.55)
    line_distance = np.minimum(
        np.minimum(abs(edge_distance - 0.27), abs(edge_distance - 0.06)), abs(medallion - 0.95) * 0.4
    )
    return mix_colors(image, background, apply_soft_step(0.012 - line_distance, 0.006) * 0.55)


def _generate_motif(motif: str, u: Array, v: Array) -> Array:
    """The ink coverage in [0, 1], with a period of 1 in u and v."""
    u, v = np.broadcast_arrays(u, v)

    def compute_triangle_wave(position: Array) -> Array:
        return abs(position % 1 - 0.5) * 2

    match motif:
        case "stripes":
            return apply_soft_step(compute_triangle_wave(u * 3) - 0.5, 0.04)
        case "pinstripes":
            return apply_soft_step(compute_triangle_wave(u * 8) - 0.75, 0.1)
        case "check":
            return (
                apply_soft_step(compute_triangle_wave(u * 3) - 0.55, 0.05)
                + apply_soft_step(compute_triangle_wave(v * 3) - 0.55, 0.05)
            ) / 2
        case "trellis":
            return apply_soft_step(
                0.11 - abs(compute_triangle_wave(u * 3) + compute_triangle_wave(v * 2) - 1), 0.05
            )
        case "chevron":
            return apply_soft_step(
                compute_triangle_wave(v * 4 + compute_triangle_wave(u * 3) * 0.6) - 0.58, 0.07
            )
        case "dots":
            return apply_soft_step(
                0.4 - np.hypot(compute_triangle_wave(u * 4 + (v * 4 // 1) / 2), compute_triangle_wave(v * 4)),
                0.06,
            )
        case "scallops":
            return apply_soft_step(
                0.09 - abs(np.hypot(compute_triangle_wave(u * 3 + (v * 6 // 1) / 2), v * 6 % 1) - 0.91), 0.05
            )
        case _:
            blots = generate_noise(19, 256, 4.0, 1.0, 12.0)
            return apply_soft_step(
                blots[(v % 1 * 255).astype(int), (compute_triangle_wave(u) * 128).astype(int)] - 0.6, 0.2
            )
