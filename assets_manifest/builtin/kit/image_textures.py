"""Generators of non-tiling images: artwork, screens, dials and book spines."""

import numpy as np

from assets_manifest.builtin.kit.finishes import COLORS, NEUTRAL_SWATCHES
from assets_manifest.builtin.kit.material import WHITE, Material, Texture, parse_hex_color
from assets_manifest.builtin.kit.textures import apply_soft_step, create_uv_grid, generate_noise, mix_colors
from engine.arrays import Array

IMAGE_SIZE_PIXELS = 192
CANVAS = parse_hex_color("#e6dfd0")
PIGMENTS = np.array([parse_hex_color(hex_code) for _, hex_code in (*COLORS, *NEUTRAL_SWATCHES)], np.float32)
LANDSCAPES = (  # sky, haze and land
    ("#7f9fc0", "#e8e4d8", "#44573a"),
    ("#5c6e90", "#e6b888", "#2e2c38"),
    ("#9db4bd", "#ece6da", "#30474f"),
    ("#8fb0c8", "#f0e2c0", "#8c6a44"),
    ("#a8a8a8", "#eeeeee", "#242424"),
    ("#c9a9a0", "#f0e4d4", "#5c4650"),
)


def create_artwork_material(seed: int) -> Material:
    generator = ARTWORK_GENERATORS[seed % len(ARTWORK_GENERATORS)]
    return Material(WHITE, 1.0, texture=Texture(generator, (seed,)))


def create_screen_material(seed: int, desktop: bool) -> Material:
    image = Texture(generate_desktop if desktop else generate_landscape, (seed,))
    return Material((0.12, 0.12, 0.12), 0.18, texture=image, emission_strength=7.0)


def generate_landscape(seed: int) -> Array:
    rng = np.random.default_rng(seed)
    _, v = create_uv_grid(IMAGE_SIZE_PIXELS)
    sky, haze, land = (parse_hex_color(hex_code) for hex_code in LANDSCAPES[rng.integers(len(LANDSCAPES))])
    roughness_noise = np.roll(
        generate_noise(21, IMAGE_SIZE_PIXELS, 1.5, 2.5), int(rng.integers(IMAGE_SIZE_PIXELS)), axis=0
    )
    image = mix_colors(haze, sky, ((v - 0.5) * 2 + 0.2 * roughness_noise).clip(0, 1))
    for haze_fraction, ridge in zip((0.42, 0.2, 0.08, 0.0), (0.58, 0.46, 0.33, 0.18), strict=True):
        crest = ridge + 0.055 * generate_noise(22, IMAGE_SIZE_PIXELS, 2.0)[rng.integers(IMAGE_SIZE_PIXELS)]
        color = mix_colors(land, sky, np.full((1, 1), haze_fraction)) * (
            1 + 0.16 * roughness_noise[..., None]
        )
        image = mix_colors(image, color, apply_soft_step(crest - v, 0.008))
    return image


def generate_shapes(seed: int) -> Array:
    rng = np.random.default_rng(seed)
    u, v = create_uv_grid(IMAGE_SIZE_PIXELS)
    image = np.broadcast_to(np.array(CANVAS, np.float32), (IMAGE_SIZE_PIXELS, IMAGE_SIZE_PIXELS, 3))
    for color in rng.choice(PIGMENTS, 5):
        x, y, radius = rng.uniform(0.22, 0.78), rng.uniform(0.2, 0.8), rng.uniform(0.12, 0.28)
        outlines = (np.hypot(u - x, v - y), np.maximum(abs(u - x) * rng.uniform(0.8, 3), abs(v - y)))
        inside = apply_soft_step(radius - outlines[rng.integers(2)], 0.008) * (
            v > y - radius * rng.choice([0, 2])
        )
        image = mix_colors(image, color, inside * 0.92)
    return image


def generate_color_wash(seed: int) -> Array:
    rng = np.random.default_rng(seed)
    image = np.array(CANVAS, np.float32)
    for color in rng.choice(PIGMENTS, 4):
        strokes = np.roll(
            generate_noise(23, IMAGE_SIZE_PIXELS, 1.9, 2.5),
            tuple(rng.integers(IMAGE_SIZE_PIXELS, size=2)),
            axis=(0, 1),
        )
        image = mix_colors(image, color, apply_soft_step(strokes - 0.45, rng.uniform(0.2, 1.2)))
    return image


def generate_botanical_print(seed: int) -> Array:
    rng = np.random.default_rng(seed)
    u, v = create_uv_grid(IMAGE_SIZE_PIXELS)
    x = u - 0.5 - rng.uniform(-0.5, 0.5) * (v - 0.3) ** 2
    radius = 0.3 * np.sin(np.pi * ((v - abs(x) * 0.7 - 0.2) / 0.68).clip(0, 1)) + 1e-3
    blade = np.sin(np.pi * (abs(x) / radius).clip(0, 1)) * 0.36
    leaflets = blade - abs((v - abs(x) * 0.7) * rng.integers(7, 14) % 1 - 0.5) - 0.04
    ink = np.maximum(apply_soft_step(leaflets, 0.08), (abs(x) < 0.005) & (abs(v - 0.48) < 0.38))
    pigment = np.asarray(rng.choice(PIGMENTS)) * 0.6
    return mix_colors(CANVAS, pigment, ink) if rng.random() < 0.5 else mix_colors(pigment, CANVAS, ink)


def generate_seascape(seed: int) -> Array:
    rng = np.random.default_rng(seed)
    u, v = create_uv_grid(IMAGE_SIZE_PIXELS)
    sky, haze, sea = (parse_hex_color(hex_code) for hex_code in LANDSCAPES[rng.integers(len(LANDSCAPES))])
    horizon, x = rng.uniform(0.35, 0.6), u - rng.uniform(0.25, 0.75)
    swell = np.roll(
        generate_noise(28, IMAGE_SIZE_PIXELS, 1.1, 7.0), int(rng.integers(IMAGE_SIZE_PIXELS)), axis=0
    )
    sky_image = mix_colors(
        haze, sky, ((v - horizon) * 2 + 0.12 * generate_noise(21, IMAGE_SIZE_PIXELS, 1.5, 2.5)).clip(0, 1)
    )
    sky_image = mix_colors(
        sky_image, (0.9, 0.82, 0.66), apply_soft_step(0.05 - np.hypot(x, v - horizon - 0.12), 0.02)
    )
    water = mix_colors(
        sea, haze, (0.12 + 0.1 * swell + 0.5 * np.exp(-((x * 9 + swell * 0.4) ** 2))).clip(0, 1)
    )
    return mix_colors(sky_image, water, np.broadcast_to(v < horizon, swell.shape))


def generate_skyline(seed: int) -> Array:
    rng = np.random.default_rng(seed)
    u, v = create_uv_grid(IMAGE_SIZE_PIXELS)
    sky, haze, dark = (parse_hex_color(hex_code) for hex_code in LANDSCAPES[rng.integers(len(LANDSCAPES))])
    image = mix_colors(haze, sky, np.broadcast_to(v, (IMAGE_SIZE_PIXELS, IMAGE_SIZE_PIXELS)))
    panes = (u * 48 % 1 < 0.5) & (v * 40 % 1 < 0.5) & (generate_noise(25, IMAGE_SIZE_PIXELS, 0.2) > 0)
    for haze_fraction, count, max_height in ((0.45, 17, 0.8), (0.15, 11, 0.62), (0.0, 7, 0.36)):
        roofs = rng.uniform(0.4, 1, count)[(u * count).astype(int)] * max_height
        image = mix_colors(image, mix_colors(dark, haze, haze_fraction + 0.15 * panes), v < roofs)
    return image


def generate_patchwork(seed: int) -> Array:
    rng = np.random.default_rng(seed)
    u, v = create_uv_grid(IMAGE_SIZE_PIXELS)
    cells, palette = int(rng.integers(2, 6)), np.vstack([rng.choice(PIGMENTS, 4), CANVAS])
    row, column = (v * cells).astype(int), (u * cells).astype(int)
    background, foreground, corner = rng.integers(5, size=(3, cells, cells))[:, row, column]
    quarter = np.hypot(u * cells % 1 - corner % 2, v * cells % 1 - corner // 2 % 2)
    return mix_colors(palette[background], palette[foreground], apply_soft_step(1 - quarter, 0.02))


ARTWORK_GENERATORS = (
    generate_landscape,
    generate_landscape,
    generate_shapes,
    generate_color_wash,
    generate_color_wash,
    generate_botanical_print,
    generate_seascape,
    generate_skyline,
    generate_patchwork,
)


def generate_desktop(seed: int) -> Array:
    rng = np.random.default_rng(seed)
    u, v = create_uv_grid(IMAGE_SIZE_PIXELS)
    x, y = abs(u - rng.uniform(0.36, 0.62)), abs(v - 0.52)
    image = mix_colors(generate_landscape(seed), (0.85, 0.85, 0.86), (x < 0.3) & (y < 0.36))
    text = _generate_text_mask(rng, 24) & (x < 0.26) & (y < 0.3)
    return mix_colors(
        mix_colors(image, (0.2, 0.22, 0.26), text), (0.03, 0.03, 0.04), np.broadcast_to(v < 0.06, text.shape)
    )


def generate_notes(seed: int) -> Array:
    """Simulated lines of text on white."""
    u, v = create_uv_grid(IMAGE_SIZE_PIXELS)
    text = _generate_text_mask(np.random.default_rng(seed), 16) & (abs(u - 0.5) < 0.4) & (abs(v - 0.5) < 0.4)
    return mix_colors((0.85, 0.85, 0.83), (0.2, 0.24, 0.36), text)


def generate_dial() -> Array:
    u, v = create_uv_grid(IMAGE_SIZE_PIXELS)
    radius, hour = np.hypot(u - 0.5, v - 0.5), np.arctan2(u - 0.5, v - 0.5) * 6 / np.pi
    return 0.85 - 0.82 * apply_soft_step(0.07 - abs((hour + 0.5) % 1 - 0.5), 0.03) * (
        abs(radius - 0.4) < 0.055
    )


def generate_keyboard_keys() -> Array:
    u, v = create_uv_grid(IMAGE_SIZE_PIXELS)
    row = v * 5 // 1
    caps = (abs((u * 14 + row * 0.35) % 1 - 0.5) < 0.4) | ((row == 0) & (abs(u - 0.48) < 0.2))
    return 0.25 + 0.75 * (caps & (abs(v * 5 % 1 - 0.5) < 0.4))


def generate_book_spines() -> Array:
    """A grayscale atlas of 16 book spines with bands and titles, which the material tints."""
    rng = np.random.default_rng(24)
    u, v = create_uv_grid(IMAGE_SIZE_PIXELS)
    book = (u * 16).astype(int)
    middle, half, band = (rng.uniform(*span, 16)[book] for span in ((0.5, 0.68), (0.1, 0.22), (0.0, 0.1)))
    title = (
        (abs(v - middle) < half)
        & (abs(u * 16 % 1 - 0.5) < 0.2)
        & (generate_noise(25, IMAGE_SIZE_PIXELS, 0.2) > -0.4)
    )
    marks = title | (abs(v - 0.14) < band - 0.03)
    return np.where(marks, rng.choice([0.1, 1.0, 1.0], 16)[book], 0.55)


def _generate_text_mask(rng: np.random.Generator, line_count: int) -> Array:
    u, v = create_uv_grid(IMAGE_SIZE_PIXELS)
    line = (v * line_count).astype(int)
    words = (rng.random((line_count, 40)) < 0.8)[line, (u * 40).astype(int)]
    return words & (v * line_count % 1 < 0.3) & (u < rng.uniform(0.45, 1, line_count)[line])
