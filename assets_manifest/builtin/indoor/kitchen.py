"""A fitted kitchen: rows of units that start at a corner, along one or two walls."""

from assets_manifest.builtin.blueprint import PlacedModel
from assets_manifest.builtin.families.kitchen_units import (
    SPLASHBACK_HEIGHT,
    UNIT_WIDTH,
    WORKTOP_DEPTH,
    WORKTOP_HEIGHT,
    create_cooker_hood,
    create_wall_cabinet,
    sample_splashback_material,
)
from assets_manifest.builtin.footprint import Footprint
from assets_manifest.builtin.indoor.floor_plan import Wall
from assets_manifest.builtin.indoor.joinery import CASING_WIDTH
from assets_manifest.builtin.indoor.room import (
    HANGING_GAP,
    WALL_GAP,
    RequiredPlacementError,
    Room,
    require_piece,
)
from assets_manifest.builtin.kit.boxes import create_slab
from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.sampling import sample_bernoulli, sample_choice, sample_integer

REQUIRED_UNITS = frozenset({"kitchen sink", "stove"})
FRIDGE_CLEARANCE_WIDTH = 0.86
WALL_CABINET_Z = WORKTOP_HEIGHT + SPLASHBACK_HEIGHT


def add_kitchen_units(room: Room) -> None:
    rng = room.rng
    corners = [walls for walls in room.plan.square_corners if min(wall.length for wall in walls) > 2.8]
    if not corners:
        raise RequiredPlacementError
    first, second = sample_choice(rng, corners)
    pending_units = ["kitchen sink", "stove", "dishwasher"]
    tiles = sample_splashback_material(rng, room.style)
    ends = [_add_unit_row(room, first, 1, WALL_GAP, sample_integer(rng, 5, 7), pending_units, tiles)]
    if REQUIRED_UNITS.intersection(pending_units) or sample_bernoulli(rng, 0.75):
        ends.append(
            _add_unit_row(
                room, second, -1, WALL_GAP + WORKTOP_DEPTH, sample_integer(rng, 3, 5), pending_units, tiles
            )
        )
    if REQUIRED_UNITS.intersection(pending_units):
        raise RequiredPlacementError
    fridge = room.get_model("fridge")
    if not any(
        end and room.place_beside(end, fridge, side, 0.03) for end, side in zip(ends, (1, -1), strict=False)
    ):
        require_piece(room.place_against_wall(fridge, 0.9))
    if sample_bernoulli(rng, 0.4):
        room.place_against_wall(room.get_model("washing machine"), 0.8, walls=(first, second))


def _add_unit_row(
    room: Room, wall: Wall, side: int, start: float, count: int, pending_units: list[str], tiles: Material
) -> PlacedModel | None:
    """Places units from `start` meters off the corner toward `side`, and returns the last one.

    Removes each placed family from `pending_units`.
    """
    origin, offset, last_piece = -side * wall.length / 2, start, None
    cabinets = [room.get_model("kitchen cabinet") for _ in range(2)]
    for index in range(count):
        name = _select_next_unit(wall, origin + side * (offset + UNIT_WIDTH / 2), index, pending_units)
        model = room.get_model(name) if name else sample_choice(room.rng, cabinets)
        width, depth, _ = model.size.tolist()
        x = origin + side * (offset + width / 2)
        pose = wall.pose.apply_offset(x, -depth / 2 - WALL_GAP)
        if not room.is_free(Footprint(pose, width, depth, 0, WORKTOP_HEIGHT)):
            break
        fridge_footprint = Footprint(
            pose.apply_offset(side * (width + FRIDGE_CLEARANCE_WIDTH) / 2),
            FRIDGE_CLEARANCE_WIDTH,
            depth,
            0,
            1.9,
        )
        complete = not name and not REQUIRED_UNITS.intersection(pending_units)
        if complete and index > 1 and not room.is_free(fridge_footprint):
            break
        last_piece = room.add_piece(PlacedModel(model, (pose.x, pose.y, 0.0), pose.yaw_degrees, 0.8))
        room.reserve_footprint(Footprint(pose.apply_offset(y=-0.5), width, depth + 1.0, 0, 1))
        if name:
            pending_units.remove(name)
        if name == "stove":
            upper_unit, level = (
                create_cooker_hood(room.plan.height - WALL_CABINET_Z - 0.24),
                WALL_CABINET_Z + 0.12,
            )
        else:
            upper_unit, level = create_wall_cabinet(room.style, width), WALL_CABINET_Z
        room.place_model(upper_unit, wall.pose.apply_offset(x, -upper_unit.size[1] / 2 - HANGING_GAP), level)
        offset += width
    if last_piece:
        _add_splashback(room, wall, sorted((origin, origin + side * offset)), tiles)
    return last_piece


def _select_next_unit(wall: Wall, x: float, index: int, pending_units: list[str]) -> str | None:
    """Returns None for a plain cabinet. The sink goes under a window if possible; the stove never does."""
    windows = [opening for opening in wall.openings if opening.kind == "window"]
    clearance = min((abs(x - opening.x) - opening.width / 2 for opening in windows), default=9.0)
    if index < 1:
        return None
    if "kitchen sink" in pending_units and (
        clearance < -0.3 or (not windows and index > 3 - 2 * ("stove" not in pending_units))
    ):
        return "kitchen sink"
    if "stove" in pending_units and clearance > 0.45 and index in (2, 4):
        return "stove"
    return (
        "dishwasher"
        if "dishwasher" in pending_units and "kitchen sink" not in pending_units and index > 1
        else None
    )


def _add_splashback(room: Room, wall: Wall, span: list[float], tiles: Material) -> None:
    """Tiles the wall behind the units, up to the wall cabinets or the window sill."""
    patches = [
        (start, end, WALL_CABINET_Z - 0.001) for start, end in wall.find_free_intervals(CASING_WIDTH + 0.02)
    ]
    for opening in wall.openings:
        offset = opening.width / 2 + CASING_WIDTH + 0.02
        patches.append((opening.x - offset, opening.x + offset, opening.bottom - 0.03))
    for start, end, top in patches:
        start, end = max(start, span[0]), min(end, span[1])
        if end > start and top > WORKTOP_HEIGHT:
            tiling = create_slab(tiles, (start, 0.001 - WALL_GAP, 0), (end, 0.01, top), 0)
            room.add_fitting(wall, tiling)
            room.add_obstacle(
                Footprint(
                    wall.pose.apply_offset((start + end) / 2), end - start, 2 * WALL_GAP - 0.002, 0, top
                )
            )
