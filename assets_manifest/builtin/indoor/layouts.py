"""The furniture layout of each room type. Required objects are placed before optional ones."""

from assets_manifest.builtin.blueprint import PlacedModel
from assets_manifest.builtin.footprint import Footprint, GroundPose
from assets_manifest.builtin.indoor import groups
from assets_manifest.builtin.indoor.decoration import decorate_room, decorate_windows, place_along_walls
from assets_manifest.builtin.indoor.kitchen import add_kitchen_units
from assets_manifest.builtin.indoor.room import Room, require_piece
from assets_manifest.builtin.kit.sampling import (
    sample_bernoulli,
    sample_choice,
    sample_integer,
    sample_permutation,
)

WALL_ART_FAMILIES = (
    "picture",
    "picture",
    "picture group",
    "large picture",
    "wall shelf",
    "mirror",
    "wall clock",
)
UTILITY_WALL_FAMILIES = ("picture", "picture group", "wall shelf", "wall shelf", "wall clock", "noticeboard")


def furnish_living_room(room: Room) -> None:
    rng = room.rng
    decorate_windows(room, 0.85)
    sofa, hearth = room.get_model("sofa"), _add_fireplace(room)
    if hearth or sample_bernoulli(rng, 0.55):
        focus = hearth or require_piece(room.place_against_wall(room.get_model("tv stand"), 3.3, 3.0))
        seat = require_piece(room.place_in_front(focus, sofa, rng.uniform(2.0, 2.4), yaw_degrees=180))
        groups.add_lounge(room, seat, sample_integer(rng, 1, 2), facing=False)
        room.reserve_footprint(
            Footprint(GroundPose.create_from_piece(seat).apply_offset(y=0.6), 2.6, 1.0, 0, 1)
        )
        groups.add_media_unit(room, room.place_against_wall(room.get_model("tv stand")) if hearth else focus)
    else:
        groups.add_lounge(
            room, require_piece(room.place_against_wall(sofa, 2.6, 3.4)), 2, facing=sample_bernoulli(rng, 0.6)
        )
    place_along_walls(room, ("bookcase", "sideboard", *_sample_optional_furniture(room)))
    if sample_bernoulli(rng, 0.6):
        groups.add_reading_corner(room)
    decorate_room(room, WALL_ART_FAMILIES, ("guitar", "basket", "floor lamp", "ottoman"))


def furnish_bedroom(room: Room) -> None:
    rng = room.rng
    decorate_windows(room, 0.95)
    model = room.get_model("bed")
    bed = require_piece(room.place_against_wall(model, 1.2, model.size[0] + 1.3, spread=0.7))
    lamp = room.get_model("table lamp")
    for stand in groups.place_on_both_sides(room, bed, room.get_model("nightstand"), 0.02):
        for top in stand.model.support_surfaces:
            room.place_on_top(stand, lamp, top, rng.uniform(-1, 1), 0.9)
    if sample_bernoulli(rng, 0.65):
        room.place_in_front(bed, room.get_model("padded bench"), 0.06)
    groups.add_rug(
        room, GroundPose.create_from_piece(bed).apply_offset(y=-0.7), model.size[0] + 1.2, 2.1, 0.85
    )
    place_along_walls(room, ("wardrobe", "chest of drawers"))
    groups.add_reading_corner(room)
    if sample_bernoulli(rng, 0.6):
        groups.add_workstation(room, room.place_against_wall(room.get_model("desk"), 1.0))
    place_along_walls(
        room, sample_permutation(rng, ("bookcase", "chair", "chest of drawers", "console table"))[:2]
    )
    decorate_room(room, WALL_ART_FAMILIES, ("basket", "suitcase", "guitar", "ottoman"))


def furnish_kitchen(room: Room) -> None:
    rng = room.rng
    decorate_windows(room, 0.0)
    add_kitchen_units(room)
    island = (
        room.place_freestanding(room.get_model("kitchen island"), (0.85, 0.95))
        if sample_bernoulli(rng, 0.65)
        else None
    )
    if island:
        stool, lamp, (width, depth, _) = (
            room.get_model("stool"),
            room.get_model("pendant lamp"),
            island.model.size,
        )
        for x in (-0.58, 0, 0.58) if width > 1.6 else (-0.3, 0.3):
            room.place_model(
                stool,
                GroundPose.create_from_piece(island).apply_offset(x, depth / 2 + 0.27, rng.uniform(-20, 20)),
            )
        for x in (-width / 4, width / 4):
            room.place_on_ceiling(lamp, GroundPose.create_from_piece(island).apply_offset(x))
    table = groups.add_dining_set(
        room, "round table" if island or sample_bernoulli(rng, 0.4) else "dining table", 0.3
    )
    require_piece(island or table)
    sink = next(piece for piece in room.pieces if piece.model.category == "sink")
    groups.add_rug(room, GroundPose.create_from_piece(sink).apply_offset(y=-0.72), 1.3, 0.65, 0.6)
    place_along_walls(
        room,
        (
            "pedal bin",
            *sample_permutation(rng, ("sideboard", "sideboard", "bookcase", "console table"))[:3],
        ),
    )
    decorate_room(room, UTILITY_WALL_FAMILIES, ("chair", "stool", "basket"))


def furnish_dining_room(room: Room) -> None:
    rng = room.rng
    decorate_windows(room, 0.8)
    _add_fireplace(room)
    require_piece(
        groups.add_dining_set(room, sample_choice(rng, ("dining table", "dining table", "round table")), 0.75)
    )
    place_along_walls(room, ("sideboard", "bookcase", *_sample_optional_furniture(room)))
    if sample_bernoulli(rng, 0.5):
        groups.add_reading_corner(room)
    decorate_room(room, WALL_ART_FAMILIES, ("floor lamp", "chair", "padded bench"))


def furnish_office(room: Room) -> None:
    rng = room.rng
    decorate_windows(room, 0.5)
    desk = require_piece(room.place_freestanding(room.get_model("desk"), (0.7, 1.2)))
    groups.add_workstation(room, desk)
    visitor = room.get_model(sample_choice(rng, ("chair", "chair", "armchair")))
    behind = GroundPose.create_from_piece(desk).apply_offset(
        y=(desk.model.size[1] + visitor.size[1]) / 2 + 0.35
    )
    for x in sample_choice(rng, ((), (0.2,), (-0.52, 0.52))):
        room.place_model(visitor, behind.apply_offset(x, 0, -25 * x))
    groups.add_rug(room, GroundPose.create_from_piece(desk), 2.8, 2.3, 0.7)
    place_along_walls(room, ("bookcase",))
    if sample_bernoulli(rng, 0.6):
        groups.add_workstation(room, room.place_against_wall(room.get_model("desk"), 1.0))
    if sample_bernoulli(rng, 0.45):
        room.place_against_wall(room.get_model("sofa"), 0.7)
    else:
        groups.add_reading_corner(room)
    place_along_walls(room, ("filing cabinet", "sideboard", "bookcase", "filing cabinet"))
    decorate_room(room, UTILITY_WALL_FAMILIES, ("pedal bin", "floor lamp", "suitcase"))


def _sample_optional_furniture(room: Room) -> list[str]:
    names = sample_permutation(room.rng, ("console table", "bookcase", "chest of drawers", "chair"))[:3]
    return ["piano", *names[1:]] if sample_bernoulli(room.rng, 0.2) else names


def _add_fireplace(room: Room) -> PlacedModel | None:
    breasts = [wall for wall in room.plan.walls if wall.role == "chimney"]
    return (
        room.place_against_wall(room.get_model("fireplace"), 1.0, walls=breasts, spread=0)
        if breasts
        else None
    )
