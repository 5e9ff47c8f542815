"""The library of indoor and general-purpose materials."""

from assets_manifest.builtin.kit import textures
from assets_manifest.builtin.kit.material import MATTE_ROUGHNESS, WHITE, Material, Texture, parse_hex_color

Swatch = tuple[str, str]  # (color name, sRGB hex code); the name is "" if the color is ambiguous

NEUTRAL_SWATCHES: tuple[Swatch, ...] = (
    ("grey", "#858688"),
    ("light grey", "#aaabac"),
    ("dark grey", "#515357"),
    ("beige", "#bba98d"),
    ("cream", "#dcd0b6"),
    ("", "#94867a"),
)
COLORS: tuple[Swatch, ...] = (
    ("blue", "#48658c"),
    ("dark blue", "#2c3c5a"),
    ("light blue", "#95afc7"),
    ("teal", "#376d70"),
    ("green", "#527550"),
    ("dark green", "#324d3b"),
    ("yellow", "#cfb04a"),
    ("orange", "#c4702f"),
    ("red", "#a03230"),
    ("dark red", "#66272d"),
    ("pink", "#ce9ba2"),
    ("", "#99604a"),
    ("", "#8e9884"),
)
BRIGHT_SWATCHES: tuple[Swatch, ...] = (
    ("red", "#a72a26"),
    ("blue", "#2c5799"),
    ("yellow", "#debc3b"),
    ("green", "#3a834a"),
    ("orange", "#d27530"),
    ("light blue", "#95bdd4"),
)
WHITE_SWATCH: Swatch = ("white", "#eae9e5")
BLACK_SWATCH: Swatch = ("black", "#222224")


def create_paint_material(swatch: Swatch, roughness: float = 0.42) -> Material:
    """Also represents plastic, enamel and glaze, depending on `roughness`."""
    return Material(parse_hex_color(swatch[1]), roughness, label=swatch[0])


def create_fabric_material(swatch: Swatch) -> Material:
    return Material(
        parse_hex_color(swatch[1]),
        1.0,
        texture=Texture(textures.generate_weave),
        tile_size=0.55,
        label=swatch[0],
    )


def create_linen_material(swatch: Swatch) -> Material:
    return Material(
        parse_hex_color(swatch[1]),
        1.0,
        texture=Texture(textures.generate_crumpled_cloth),
        tile_size=0.9,
        label=swatch[0],
    )


def create_leather_material(swatch: Swatch) -> Material:
    hide = Texture(textures.generate_mottle, (0.09, 1.2))
    return Material(
        parse_hex_color(swatch[1]), 0.42, texture=hide, tile_size=0.7, label=f"{swatch[0]} leather"
    )


def create_wood_material(hex_code: str, label: str = "wooden") -> Material:
    return Material(
        parse_hex_color(hex_code),
        0.42,
        texture=Texture(textures.generate_wood_grain),
        tile_size=0.9,
        has_grain=True,
        label=label,
    )


def create_metal_material(swatch: Swatch, roughness: float = 0.3) -> Material:
    return Material(parse_hex_color(swatch[1]), roughness, metallic=True, label=swatch[0])


def create_mottled_material(
    hex_code: str, contrast: float, tile: float, falloff: float = 1.0, roughness: float = MATTE_ROUGHNESS
) -> Material:
    return Material(
        parse_hex_color(hex_code),
        roughness,
        texture=Texture(textures.generate_mottle, (contrast, falloff)),
        tile_size=tile,
    )


def create_brick_material(hex_code: str, mortar: str = "#b5aea2") -> Material:
    courses = Texture(textures.generate_bricks, (parse_hex_color(hex_code), parse_hex_color(mortar)))
    return Material(WHITE, MATTE_ROUGHNESS, texture=courses, tile_size=1.35, label="brick")


def create_foliage_material(hex_code: str) -> Material:
    return Material(
        parse_hex_color(hex_code), 0.45, texture=Texture(textures.generate_mottle, (0.17, 1.4)), label="green"
    )


WOODS = (
    create_wood_material("#d3bb9a"),
    create_wood_material("#bd9f78"),
    create_wood_material("#a6815b"),
    create_wood_material("#8a6548"),
    create_wood_material("#644a38", "dark wood"),
    create_wood_material("#4d3b30", "dark wood"),
)
LEATHERS = tuple(
    create_leather_material(swatch)
    for swatch in (("brown", "#8e532c"), ("brown", "#5c3823"), ("black", "#29282a"))
)
STEEL = create_metal_material(("steel", "#c3c4c6"), 0.34)
CHROME = create_metal_material(("chrome", "#dedfe1"), 0.14)
BRASS = create_metal_material(("brass", "#d8b36a"))
COPPER = create_metal_material(("copper", "#dd9672"))
BLACK = create_paint_material(BLACK_SWATCH)
WHITE_PAINT = create_paint_material(WHITE_SWATCH, 0.38)
PORCELAIN = create_paint_material(WHITE_SWATCH, 0.14)
RUBBER = create_paint_material(("black", "#1b1b1c"), MATTE_ROUGHNESS)
DARK_GLASS = create_paint_material(("black", "#0c0d10"), 0.08)
PAPER = create_paint_material(("white", "#e6e1d3"), 1.0)
SOIL = create_mottled_material("#4a392b", 0.2, 0.25, 0.5)
TERRACOTTA = create_mottled_material("#c0744e", 0.06, 0.5)
CONCRETE = create_mottled_material("#b0ada7", 0.06, 1.5)
MARBLE = Material(
    parse_hex_color("#eeece8"), 0.18, texture=Texture(textures.generate_marble), tile_size=1.3, label="marble"
)
GRANITE = Material(
    parse_hex_color("#47474a"), 0.2, texture=Texture(textures.generate_speckle), tile_size=0.6, label="stone"
)
BRICKS = (
    create_brick_material("#8c5a4a"),
    create_brick_material("#72493e"),
    create_brick_material("#b09174"),
)
LEAVES = (
    create_foliage_material("#54793f"),
    create_foliage_material("#3d6236"),
    create_foliage_material("#6f8d4a"),
)
