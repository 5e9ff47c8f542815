"""The library of materials for ground, buildings, plants and outdoor objects."""

from dataclasses import replace

from assets_manifest.builtin.kit import weathered_textures
from assets_manifest.builtin.kit.finishes import (
    BLACK_SWATCH,
    Swatch,
    create_metal_material,
    create_mottled_material,
    create_wood_material,
)
from assets_manifest.builtin.kit.material import MATTE_ROUGHNESS, WHITE, Material, Texture, parse_hex_color

IRON_COLORS: tuple[Swatch, ...] = (
    BLACK_SWATCH,
    ("dark green", "#23402f"),
    ("dark grey", "#45484c"),
    ("dark blue", "#243550"),
)
DOOR_COLORS: tuple[Swatch, ...] = (
    *IRON_COLORS,
    ("dark red", "#6e1f22"),
    ("teal", "#2b6166"),
    ("brown", "#553625"),
    ("blue", "#35598a"),
)


def _create_matte_material(hex_code: str, texture: Texture, tile: float, label: str = "") -> Material:
    return Material(parse_hex_color(hex_code), MATTE_ROUGHNESS, texture=texture, tile_size=tile, label=label)


def create_worn_paint_material(swatch: Swatch, roughness: float = 0.42) -> Material:
    return Material(
        parse_hex_color(swatch[1]),
        roughness,
        texture=Texture(weathered_textures.generate_stucco),
        tile_size=1.2,
        label=swatch[0],
    )


def create_stucco_material(hex_code: str) -> Material:
    return _create_matte_material(hex_code, Texture(weathered_textures.generate_stucco), 6.0)


def create_stone_material(hex_code: str) -> Material:
    return _create_matte_material(hex_code, Texture(weathered_textures.generate_stucco), 1.1, "stone")


def create_clapboard_material(hex_code: str) -> Material:
    return _create_matte_material(hex_code, Texture(weathered_textures.generate_clapboard, (12,)), 2.0)


def create_timber_material(hex_code: str) -> Material:
    return replace(create_wood_material(hex_code), roughness=MATTE_ROUGHNESS)


def create_leaf_material(hex_code: str) -> Material:
    return replace(
        _create_matte_material(hex_code, Texture(weathered_textures.generate_leaf_shades), 1.0),
        translucency=0.3,
    )


def _create_old_brick_material(hex_code: str, mortar: str) -> Material:
    return Material(
        WHITE,
        MATTE_ROUGHNESS,
        texture=Texture(
            weathered_textures.generate_old_bricks, (parse_hex_color(hex_code), parse_hex_color(mortar))
        ),
        tile_size=2.7,
    )


def _create_grass_material(lush: str, dry: str) -> Material:
    return Material(
        WHITE,
        MATTE_ROUGHNESS,
        texture=Texture(weathered_textures.generate_grass, (parse_hex_color(lush), parse_hex_color(dry))),
        tile_size=6.0,
    )


_SLABS = Texture(weathered_textures.generate_paving, (3, 5, 0.5, 0.005, 0.085))
_SQUARES = Texture(weathered_textures.generate_paving, (4, 4, 0.0, 0.005, 0.075))
_SETTS = Texture(weathered_textures.generate_paving, (10, 16, 0.5, 0.009, 0.13))
_BLOCKS = Texture(weathered_textures.generate_paving, (8, 16, 0.5, 0.005, 0.1))

ASPHALTS = tuple(
    _create_matte_material(hex_code, Texture(weathered_textures.generate_asphalt), 7.0)
    for hex_code in ("#666668", "#717070", "#7b7976")
)
FLAGSTONES = (
    _create_matte_material("#98958f", _SLABS, 4.6),
    _create_matte_material("#a39885", _SLABS, 5.0),
    _create_matte_material("#929190", _SQUARES, 4.0),
    _create_matte_material("#a59c90", _SQUARES, 4.8),
)
SETTS = (
    _create_matte_material("#7f7e7d", _SETTS, 4.0),
    _create_matte_material("#948b7e", _SETTS, 4.0),
    _create_matte_material("#8f7164", _BLOCKS, 3.6),
    _create_matte_material("#77797d", _BLOCKS, 3.6),
)
GRAVEL = _create_matte_material("#b9ae9b", Texture(weathered_textures.generate_gravel), 2.2)
MULCH = _create_matte_material("#54412f", Texture(weathered_textures.generate_gravel), 2.6)
LAWNS = (
    _create_grass_material("#546f3c", "#858a52"),
    _create_grass_material("#4c6d3d", "#738650"),
    _create_grass_material("#5d733f", "#978f5f"),
)
ROAD_WHITE = _create_matte_material("#e4e2dc", Texture(weathered_textures.generate_asphalt), 3.0)
ROAD_YELLOW = _create_matte_material("#dcb445", Texture(weathered_textures.generate_asphalt), 3.0)
CAST_IRON = Material(
    parse_hex_color("#57504b"), 0.55, texture=Texture(weathered_textures.generate_cast_grid), tile_size=0.25
)

OLD_BRICKS = (
    _create_old_brick_material("#945a46", "#a39a8c"),
    _create_old_brick_material("#70402f", "#8d857a"),
    _create_old_brick_material("#a89273", "#a8a092"),
)
STUCCOS = tuple(
    create_stucco_material(hex_code)
    for hex_code in ("#e0dbd0", "#dbcaa6", "#d2ac74", "#c9957c", "#b5bdb4", "#b0bcc4", "#c4bbae", "#d9c9bb")
)
ASHLARS = tuple(
    _create_matte_material(hex_code, Texture(weathered_textures.generate_ashlar), 4.8)
    for hex_code in ("#d3c7ae", "#b9b5ad", "#c6ab8c")
)
CLAPBOARDS = tuple(
    create_clapboard_material(hex_code)
    for hex_code in ("#dcdad2", "#8c9dab", "#9ba48e", "#d6c79b", "#823c31")
)
ROOFS = tuple(
    _create_matte_material(hex_code, Texture(weathered_textures.generate_roof_tiles), 3.6)
    for hex_code in ("#5b5e66", "#9c5a40", "#6e5548", "#4d4d50")
)
STONES = (
    create_stone_material("#bdb6a7"),
    create_stone_material("#a3a19c"),
    create_stone_material("#c4b294"),
)
TIMBERS = (
    create_timber_material("#a9825a"),
    create_timber_material("#85603f"),
    create_timber_material("#9b8e7c"),
    create_timber_material("#66472f"),
)

# A dark mirror, because in daylight a pane reflects the sky and the street and hides the interior.
WINDOW_GLASS = Material((0.09, 0.105, 0.12), 0.05, metallic=True)
WATER = Material(
    parse_hex_color("#24423f"), 0.05, texture=Texture(weathered_textures.generate_stucco), tile_size=1.0
)
GALVANIZED = replace(
    create_metal_material(("metal", "#a9adb0"), 0.48),
    texture=Texture(weathered_textures.generate_stucco),
    tile_size=0.6,
)
BRONZE = replace(
    create_metal_material(("bronze", "#6b6a50"), 0.5),
    texture=Texture(weathered_textures.generate_stucco),
    tile_size=0.5,
)

BARK = _create_matte_material("#7a6b5b", Texture(weathered_textures.generate_bark), 0.9)
GREEN_LEAVES = tuple(
    create_leaf_material(hex_code) for hex_code in ("#7c9c55", "#6a9052", "#8fa75a", "#628454")
)
AUTUMN_LEAVES = tuple(create_leaf_material(hex_code) for hex_code in ("#cfa13c", "#c4702f", "#a5a142"))
EVERGREEN = create_leaf_material("#58774e")
BUSH_CORE = create_mottled_material(
    "#2f4423", 0.26, 1.2, 0.5
)  # the dark core of a bush, visible between its leaves
PETALS = tuple(
    replace(create_mottled_material(hex_code, 0.12, 1.0), translucency=0.2)
    for hex_code in ("#d1252b", "#f0c424", "#ece9e2", "#df6fa4", "#7a55bd", "#ea7a20", "#6c83d8")
)
