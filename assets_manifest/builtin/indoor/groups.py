"""Furniture groups with consistent relative positions and orientations."""

from assets_manifest.builtin.blueprint import PlacedModel
from assets_manifest.builtin.families.fixtures import create_rug
from assets_manifest.builtin.footprint import Footprint, GroundPose
from assets_manifest.builtin.indoor.room import Room, require_piece
from assets_manifest.builtin.kit.sampling import sample_bernoulli, sample_choice, sample_permutation
from assets_manifest.builtin.model import Model

SEAT_OVERLAP_METERS = 0.13  # overlap of a built-in seat and table; the shapes of imported assets are unknown
MIN_SEAT_SPACING_METERS = 0.58


def add_lounge(room: Room, sofa: PlacedModel, armchair_count: int, facing: bool) -> None:
    """Adds a coffee table on a rug in front of `sofa`, with armchairs at its ends or `facing` the sofa."""
    rng = room.rng
    table = require_piece(
        room.place_in_front(
            sofa, room.get_model("coffee table"), rng.uniform(0.38, 0.5), rng.uniform(-0.1, 0.1)
        )
    )
    center, (width, depth, _) = GroundPose.create_from_piece(table), table.model.size
    chair = room.get_model("armchair")
    for side in sample_permutation(rng, (-1, 1))[:armchair_count]:
        if facing:
            pose = center.apply_offset(side * 0.72, -depth / 2 - 1.0, 180 + side * rng.uniform(8, 25))
        else:
            pose = center.apply_offset(side * (max(width, 1) / 2 + 0.98), -0.3, -side * rng.uniform(92, 118))
        room.place_model(chair, pose)
        chair = chair if sample_bernoulli(rng, 0.6) else room.get_model("armchair")
    for side, name in zip(
        (-1, 1), sample_permutation(rng, ("side table", "side table", "floor lamp")), strict=False
    ):
        room.place_beside(sofa, room.get_model(name), side)
    if sample_bernoulli(rng, 0.4):
        room.place_model(
            room.get_model("ottoman"),
            center.apply_offset(sample_choice(rng, (-1, 1)) * 1.0, -depth / 2 - 0.65, rng.uniform(-30, 30)),
        )
    add_rug(room, center.apply_offset(y=-0.1), rng.uniform(2.6, 3.2), rng.uniform(1.9, 2.3), 0.9)
    room.reserve_footprint(Footprint(center, 3.6, 2.2, 0, 1))


def add_dining_set(room: Room, name: str, rug_probability: float) -> PlacedModel | None:
    rng, model = room.rng, room.get_model(name)
    width, depth, _ = model.size
    square = width < depth + 0.3
    table = room.place_freestanding(
        model, (0.9, 0.9) if square else (0.75, 1.0), rng.uniform(0, 90) if square else None
    )
    if table is None:
        return None
    chair, setting = room.get_model("chair"), room.get_model("place setting")
    count = 1 if square else max(1, int((width - 0.25) / MIN_SEAT_SPACING_METERS))
    pitch = min(0.68, (width - 0.3) / count)
    seats = [
        (yaw_degrees, (index - (count - 1) / 2) * pitch, depth, True)
        for yaw_degrees in (0, 180)
        for index in range(count)
    ]
    if square or sample_bernoulli(rng, 0.5):
        seats += [(yaw_degrees, 0, width, square) for yaw_degrees in (90, 270)]
    for yaw_degrees, x, across, tucked in seats:
        gap = -SEAT_OVERLAP_METERS if tucked and not (chair.asset or model.asset) else 0.06
        gap, max_yaw_jitter = (gap + 0.22, 18) if sample_bernoulli(rng, 0.15) else (gap, 4)
        pose = (
            GroundPose.create_from_piece(table)
            .apply_offset(yaw_degrees=yaw_degrees)
            .apply_offset(x, (across + chair.size[1]) / 2 + gap, rng.uniform(-max_yaw_jitter, max_yaw_jitter))
        )
        room.place_model(chair, pose, touching=table if gap < 0 else None)
    if model.support_surfaces:
        top = model.support_surfaces[0]
        room.place_on_top(
            table, room.get_model(sample_choice(rng, ("flowers", "fruit bowl", "candlesticks"))), top, 0, 0
        )
        for yaw_degrees, x, _, _ in seats[: 2 * count] if sample_bernoulli(rng, 0.55) and not square else ():
            side = -1 if yaw_degrees else 1
            room.place_on_top(
                table, setting, top, side * 2 * x / (top.width - setting.size[0]), side, yaw_degrees + 180
            )
    room.place_on_ceiling(room.get_model("pendant lamp"), GroundPose.create_from_piece(table))
    add_rug(room, GroundPose.create_from_piece(table), width + 1.2, depth + 1.3, rug_probability)
    return table


def add_workstation(room: Room, desk: PlacedModel | None) -> None:
    """Adds a chair at `desk` and a computer on it."""
    if desk is None:
        return
    rng = room.rng
    chair = room.get_model("office chair" if sample_bernoulli(rng, 0.8) else "chair")
    for gap, x, max_yaw_jitter in ((0.13, -0.15, 25), (0.03, -0.15, 0), (0.03, 0.1, 0), (0.03, -0.35, 0)):
        if room.place_in_front(desk, chair, gap, x, 180 + rng.uniform(-max_yaw_jitter, max_yaw_jitter)):
            break
    for top in desk.model.support_surfaces[:1]:
        if sample_bernoulli(rng, 0.6):
            room.place_on_top(desk, room.get_model("monitor"), top, -0.2, 0.9, rng.uniform(-6, 6))
            room.place_on_top(desk, room.get_model("keyboard"), top, -0.1, -0.75, rng.uniform(-4, 4))
        else:
            room.place_on_top(desk, room.get_model("laptop"), top, -0.2, -0.4, rng.uniform(-15, 15))
        room.place_on_top(desk, room.get_model("desk lamp"), top, 0.95, 0.9, -35)


def add_reading_corner(room: Room) -> None:
    rng = room.rng
    chair = room.place_in_corner(room.get_model("armchair")) or room.place_against_wall(
        room.get_model("armchair"), 0.7, 1.5
    )
    if chair:
        side = sample_choice(rng, (-1, 1))
        offset = chair.model.size[0] / 2 + 0.34
        room.place_model(
            room.get_model("side table"),
            GroundPose.create_from_piece(chair).apply_offset(side * offset, -0.2),
        )
        room.place_model(
            room.get_model("floor lamp"),
            GroundPose.create_from_piece(chair).apply_offset(-side * offset, -0.1),
        )
        add_rug(room, GroundPose.create_from_piece(chair).apply_offset(y=-0.85), 1.5, 1.0, 0.6)


def add_media_unit(room: Room, stand: PlacedModel | None) -> None:
    if stand and stand.model.support_surfaces:
        top, speaker = stand.model.support_surfaces[0], room.get_model("speaker")
        room.place_on_top(stand, room.get_model("television"), top, 0, 0.2)
        for side in (-1, 1) if sample_bernoulli(room.rng, 0.5) else ():
            room.place_on_top(stand, speaker, top, side, 0)


def add_rug(room: Room, pose: GroundPose, width: float, depth: float, probability: float) -> None:
    if sample_bernoulli(room.rng, probability):
        for scale in (1.0, 0.8):
            if room.place_rug(create_rug(room.rng, room.style, width * scale, depth * scale), pose):
                return


def place_on_both_sides(room: Room, anchor: PlacedModel, model: Model, gap: float) -> list[PlacedModel]:
    return [piece for side in (-1, 1) if (piece := room.place_beside(anchor, model, side, gap))]
