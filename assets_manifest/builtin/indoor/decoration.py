"""Decoration of a furnished room: curtains, pictures, plants and clutter."""

from collections.abc import Sequence

from assets_manifest.builtin.blueprint import PlacedModel
from assets_manifest.builtin.families.fixtures import create_radiator, create_rug
from assets_manifest.builtin.families.hangings import create_curtains
from assets_manifest.builtin.families.parts import sample_cloth_material
from assets_manifest.builtin.families.registry import FAMILIES
from assets_manifest.builtin.footprint import Footprint, GroundPose
from assets_manifest.builtin.indoor.floor_plan import FloorPlanOpening, Wall
from assets_manifest.builtin.indoor.joinery import SILL_PROTRUSION
from assets_manifest.builtin.indoor.room import HANGING_GAP, Room
from assets_manifest.builtin.kit.boxes import create_box
from assets_manifest.builtin.kit.finishes import WHITE_SWATCH, create_fabric_material
from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.sampling import sample_bernoulli, sample_choice, sample_integer
from assets_manifest.builtin.model import Model

DISPLAY_FAMILIES = (
    "vase",
    "small plant",
    "photo frame",
    "stack of books",
    "candlesticks",
    "row of books",
    "flowers",
)
COFFEE_TABLE_FAMILIES = ("fruit bowl", "teapot", "camera", "laptop", "toy car")
WORKTOP_FAMILIES = (
    "toaster", "kettle", "coffee machine", "microwave", "storage jars", "utensil pot", "bread board",
    "bottle", "small plant", "fruit bowl", "mug",
)  # fmt: skip
# Supporting category -> (families placed on it, min count, max count).
CLUTTER_BY_CATEGORY: dict[str, tuple[tuple[str, ...], int, int]] = {
    "coffee table": (
        (*COFFEE_TABLE_FAMILIES, "stack of books", "stack of books", "mug", "small plant", "flowers"),
        3,
        5,
    ),
    "side table": (("table lamp", "table lamp", "small plant", "stack of books", "mug", "radio"), 1, 2),
    "console table": ((*DISPLAY_FAMILIES, "table lamp", "storage box", "radio"), 4, 6),
    "sideboard": ((*DISPLAY_FAMILIES, "table lamp", "radio", "fruit bowl", "speaker"), 4, 6),
    "chest of drawers": ((*DISPLAY_FAMILIES, "table lamp", "teddy bear", "desk fan", "toy train"), 3, 5),
    "nightstand": (("alarm clock", "stack of books", "mug", "photo frame"), 1, 3),
    "tv stand": (("small plant", "vase", "photo frame"), 1, 2),
    "bookcase": (("small plant", "vase", "storage box", "stack of books", "radio"), 1, 3),
    "wardrobe": (("storage box", "storage box"), 0, 2),
    "filing cabinet": (("printer", "small plant", "papers", "desk fan"), 1, 2),
    "fireplace": ((*DISPLAY_FAMILIES, "alarm clock"), 3, 5),
    "piano": (("photo frame", "vase", "small plant", "candlesticks", "stack of books"), 2, 3),
    "desk": (("mug", "pen pot", "papers", "stack of books", "small plant", "photo frame"), 4, 6),
    "dining table": (("bottle", "teapot", "mug", "mug", "bread board", "vase"), 1, 3),
    "kitchen island": (("fruit bowl", "flowers", "bread board", "bottle", "mug", "cooking pot"), 3, 5),
    "stove": (("cooking pot", "cooking pot"), 1, 2),
    "washing machine": (("storage box", "small plant"), 0, 1),
}
SINGLE_INSTANCE_CATEGORIES = ("clock", "noticeboard", "mirror")
ART_ANCHOR_CATEGORIES = (
    "sofa",
    "bed",
    "sideboard",
    "console table",
    "chest of drawers",
    "fireplace",
    "piano",
    "desk",
)


def decorate_windows(room: Room, curtain_probability: float) -> None:
    """Must run before furniture placement, which has to avoid curtains and radiators."""
    rng = room.rng
    cloth = (
        create_fabric_material(WHITE_SWATCH)
        if sample_bernoulli(rng, 0.25)
        else sample_cloth_material(rng, room.style)
    )
    curtained, heated = (
        sample_bernoulli(rng, curtain_probability),
        sample_bernoulli(rng, 0.6 * curtain_probability),
    )
    for wall, opening in room.plan.windows:
        if heated and opening.bottom:
            model = create_radiator(min(opening.width - 0.45, 1.3), min(opening.bottom - 0.1, 0.72))
            heater = room.place_model(model, wall.pose.apply_offset(opening.x, -model.size[1] / 2 - 0.03))
        else:
            heater = None
        if not curtained or wall.role == "bay":
            _hang_blind(room, wall, opening, cloth)
        else:
            model = create_curtains(rng, cloth, room.style.metal, opening.width - 0.16, opening.top + 0.14)
            width, depth, height = model.size.tolist()
            pose = wall.pose.apply_offset(opening.x, -depth / 2 - HANGING_GAP)
            # Only the brackets touch the wall, above the window casing.
            cloth_footprint = Footprint(
                pose.apply_offset(y=-SILL_PROTRUSION / 2), width, depth - SILL_PROTRUSION, 0, height
            )
            if room.is_clear(cloth_footprint, heater):
                room.add_piece(PlacedModel(model, (pose.x, pose.y, 0.015), pose.yaw_degrees))


def _hang_blind(room: Room, wall: Wall, opening: FloorPlanOpening, cloth: Material) -> None:
    """Adds a raised blind in the window recess."""
    folds = create_box(cloth, (opening.width + 0.01, 0.035, 0.12), (opening.x, 0, opening.top - 0.11), 0.015)
    blind = folds.repeat_at_offsets([(0, 0.03 + 0.008 * index, -0.06 * index) for index in range(3)])
    room.add_fitting(wall, blind)


def place_along_walls(room: Room, family_names: Sequence[str]) -> None:
    for name in family_names:
        room.place_against_wall(room.get_model(name), spread=1.3)


def decorate_room(room: Room, hangings: Sequence[str], optional_families: Sequence[str]) -> None:
    rng = room.rng
    for _ in range(sample_integer(rng, 1, 3)):
        plant = room.get_model("floor plant")
        if not room.place_in_corner(plant):
            room.place_against_wall(plant, 0.1)
    for name in optional_families:
        if sample_bernoulli(rng, 0.45):
            room.place_against_wall(room.get_model(name), 0.2, spread=1.3)
    _add_filler_rug(room)
    furniture = list(room.pieces)
    for piece in furniture:
        if piece.model.category in CLUTTER_BY_CATEGORY:
            family_names, min_count, max_count = CLUTTER_BY_CATEGORY[piece.model.category]
            room.add_clutter(piece, family_names, sample_integer(rng, min_count, max_count))
    _populate_worktops(room)
    for piece in furniture:
        if piece.model.category in ART_ANCHOR_CATEGORIES:
            art = room.get_model(
                sample_choice(rng, ("large picture", "large picture", "picture group", "mirror"))
            )
            _ = room.place_above(piece, art) or room.place_above(piece, art, 0.45)
    _decorate_walls(room, hangings)
    if not any(piece.model.support == "ceiling" for piece in room.pieces):
        lamp = room.get_model("ceiling lamp")
        _ = room.place_on_ceiling(lamp, GroundPose(0, 0)) or room.place_on_ceiling(lamp, GroundPose(0.5, 0))


def _add_filler_rug(room: Room) -> None:
    """Adds a small rug if there is a large empty floor area."""
    rng, (low, high) = room.rng, room.plan.extent
    mat = create_rug(rng, room.style, rng.uniform(1.4, 1.8), rng.uniform(0.9, 1.2))
    for _ in range(25):
        x, y = rng.uniform(low, high).tolist()
        pose = GroundPose(x, y, sample_choice(rng, (0, 90)))
        if room.is_clear(Footprint(pose, 2.1, 1.6, 0.02, 0.5)) and room.place_rug(mat, pose):
            return


def _populate_worktops(room: Room) -> None:
    """Adds at most one object of each WORKTOP_FAMILIES entry, regardless of the cabinet count."""
    units = [piece for piece in room.pieces if piece.model.category in ("kitchen cabinet", "dishwasher")]
    for name in WORKTOP_FAMILIES if units else ():
        if sample_bernoulli(room.rng, 0.8):
            model = room.get_model(name)
            for _ in range(5):
                unit, x = sample_choice(room.rng, units), room.rng.uniform(-1, 1)
                if room.place_on_top(unit, model, unit.model.support_surfaces[0], x, room.rng.uniform(0, 1)):
                    break


def _decorate_walls(room: Room, family_names: Sequence[str]) -> None:
    """Hangs objects along every wall, so that no view shows only a featureless wall."""
    rng = room.rng
    for wall in room.plan.walls:
        for start, end in wall.find_free_intervals(0.1):
            x, model = start + rng.uniform(0.15, 0.6), _sample_wall_decoration(room, family_names)
            while x + 0.5 < end:
                if x + model.size[0] > end - 0.15:
                    model = room.get_model("picture")
                width = model.size[0]
                center_z = 1.95 if model.category == "clock" else rng.uniform(1.52, 1.68)
                if room.place_on_wall(model, wall, x + width / 2, center_z, 0.16):
                    x, model = x + width + rng.uniform(0.45, 1.1), _sample_wall_decoration(room, family_names)
                else:
                    x += 0.25


def _sample_wall_decoration(room: Room, family_names: Sequence[str]) -> Model:
    name = sample_choice(room.rng, family_names)
    category = FAMILIES[name].category
    repeated = category in SINGLE_INSTANCE_CATEGORIES and any(
        piece.model.category == category for piece in room.pieces
    )
    return room.get_model("picture" if repeated else name)
