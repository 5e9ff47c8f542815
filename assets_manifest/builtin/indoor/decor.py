"""The materials of a room's floor, walls and woodwork."""

from dataclasses import dataclass

from assets_manifest.builtin.kit import finishes, patterns, textures
from assets_manifest.builtin.kit.material import MATTE_ROUGHNESS, WHITE, Material, Texture, parse_hex_color
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice
from assets_manifest.builtin.scene_types import BEDROOM, KITCHEN, OFFICE
from assets_manifest.builtin.style import Style

PALE_WALLS = (
    "#e9e6df",
    "#e8e8e6",
    "#e6dcc9",
    "#d9d4cb",
    "#cfd6c8",
    "#c9d5dc",
    "#e6d5c6",
    "#d2d3d2",
    "#eadfbd",
)
DEEP_WALLS = (
    "#4e5f72",
    "#617264",
    "#a97e6a",
    "#85989e",
    "#9ba391",
    "#bca379",
    "#5b5e64",
    "#b0938f",
    "#3c5658",
)
FLOOR_WOODS = ("#c9b293", "#b89b76", "#a3825f", "#8a694b", "#68503e", "#a39684", "#946d4e")
FLOOR_TILES = ("#d5d0c8", "#a9a7a4", "#bdad97", "#ad7d66", "#747679")


@dataclass(frozen=True)
class Decor:
    floor: Material
    wall: Material
    feature_wall: Material
    wainscot: Material | None
    woodwork: Material  # skirting, casings and cornice
    window_frame: Material
    door: Material
    beams: bool


def sample_decor(rng: Rng, style: Style, scene_type: str) -> Decor:
    pale, deep = sample_choice(rng, PALE_WALLS), sample_choice(rng, DEEP_WALLS)
    wall = _create_wall_paint(deep if sample_bernoulli(rng, 0.15) else pale)
    paper = Texture(
        patterns.generate_wallpaper,
        (sample_choice(rng, patterns.MOTIFS), parse_hex_color(deep), parse_hex_color(pale)),
    )
    features = (
        _create_wall_paint(deep),
        _create_wall_paint(deep),
        Material(WHITE, MATTE_ROUGHNESS, texture=paper, tile_size=0.55),
        wall,
    )
    woodwork = style.wood if style.classic and sample_bernoulli(rng, 0.2) else finishes.WHITE_PAINT
    return Decor(
        floor=_sample_floor_material(rng, scene_type),
        wall=wall,
        feature_wall=sample_choice(rng, finishes.BRICKS)
        if sample_bernoulli(rng, 0.2)
        else sample_choice(rng, features),
        wainscot=sample_choice(rng, (woodwork, _create_wall_paint(deep)))
        if sample_bernoulli(rng, 0.65 if style.classic else 0.1)
        else None,
        woodwork=woodwork,
        window_frame=woodwork if style.classic or sample_bernoulli(rng, 0.6) else finishes.BLACK,
        door=sample_choice(rng, (woodwork, woodwork, style.wood)),
        beams=sample_bernoulli(rng, 0.2),
    )


def _create_wall_paint(hex_code: str) -> Material:
    return Material(parse_hex_color(hex_code), MATTE_ROUGHNESS)


def _sample_floor_material(rng: Rng, scene_type: str) -> Material:
    if sample_bernoulli(rng, 0.6 if scene_type == KITCHEN else 0.06):
        if sample_bernoulli(rng, 0.2):
            return Material(
                parse_hex_color("#e4e0d6"),
                0.3,
                texture=Texture(textures.generate_checkerboard, (0.1,)),
                tile_size=1.3,
            )
        layout = sample_choice(rng, ((4, 4, 0.0), (2, 4, 0.5)))
        slabs = Texture(textures.generate_tiles, (*layout, 0.005, 0.06, 0.42))
        return Material(
            parse_hex_color(sample_choice(rng, FLOOR_TILES)),
            0.35,
            texture=slabs,
            tile_size=rng.uniform(1.3, 2.0),
        )
    if scene_type in (BEDROOM, OFFICE) and sample_bernoulli(rng, 0.25):
        return finishes.create_mottled_material(
            sample_choice(rng, finishes.NEUTRAL_SWATCHES)[1], 0.1, 1.2, 0.55
        )
    boards, tile = (
        (Texture(textures.generate_herringbone), 1.9)
        if sample_bernoulli(rng, 0.25)
        else (Texture(textures.generate_planks, (sample_choice(rng, (14, 20, 28)),)), 2.6)
    )
    return Material(
        parse_hex_color(sample_choice(rng, FLOOR_WOODS)),
        sample_choice(rng, (0.3, 0.42)),
        texture=boards,
        tile_size=tile,
    )
