"""Plans one room: floor plan, materials, furniture, lighting and exterior."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from assets_manifest.asset import Asset
from assets_manifest.builtin import scene_types
from assets_manifest.builtin.blueprint import Blueprint
from assets_manifest.builtin.indoor import layouts
from assets_manifest.builtin.indoor.decor import Decor, sample_decor
from assets_manifest.builtin.indoor.exterior import build_exterior
from assets_manifest.builtin.indoor.floor_plan import sample_floor_plan
from assets_manifest.builtin.indoor.lighting import plan_room_lighting
from assets_manifest.builtin.indoor.room import RequiredPlacementError, Room
from assets_manifest.builtin.indoor.shell import build_shell, compute_beam_footprints
from assets_manifest.builtin.indoor.stock import ModelSampler
from assets_manifest.builtin.kit.mesh import join_meshes
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice
from assets_manifest.builtin.style import Style
from engine.geometry.box import Box
from engine.seeds import create_rng

SCALE_INCREMENT = 0.03  # added to the floor plan's scale after each failed layout attempt


@dataclass(frozen=True)
class RoomType:
    scene_type: str
    furnish: Callable[[Room], None]
    widths: tuple[float, float]
    depths: tuple[float, float]
    chimney_probability: float = 0.0


ROOM_TYPES = (
    RoomType(scene_types.LIVING_ROOM, layouts.furnish_living_room, (5.6, 6.8), (4.8, 5.7), 0.35),
    RoomType(scene_types.BEDROOM, layouts.furnish_bedroom, (4.7, 5.8), (4.4, 5.2)),
    RoomType(scene_types.KITCHEN, layouts.furnish_kitchen, (5.2, 6.6), (4.4, 5.3)),
    RoomType(scene_types.DINING_ROOM, layouts.furnish_dining_room, (5.0, 6.2), (4.4, 5.2), 0.25),
    RoomType(scene_types.OFFICE, layouts.furnish_office, (4.9, 6.0), (4.4, 5.2)),
)


def plan_blueprint(seed: int, furniture: Sequence[Asset] = (), scene_type: str | None = None) -> Blueprint:
    rng = create_rng("indoor", seed)
    room_type, style = (
        sample_choice(
            rng, [room_type for room_type in ROOM_TYPES if scene_type in (None, room_type.scene_type)]
        ),
        Style.sample_style(rng),
    )
    decor = sample_decor(rng, style, room_type.scene_type)
    room = _create_furnished_room(rng, room_type, style, decor, furniture)
    pieces, lights, sky = plan_room_lighting(rng, room.plan, room.pieces)
    view = build_exterior(rng, [wall.pose.yaw_degrees for wall, _ in room.plan.windows])
    low, high = room.plan.extent
    return Blueprint(
        scene_type=room_type.scene_type,
        structure=join_meshes(build_shell(rng, room.plan, decor, style), *room.fittings, view),
        placed_models=tuple(pieces),
        lights=tuple(lights),
        sky=sky,
        camera_region=Box(np.array([*low, 0.0]), np.array([*high, room.plan.height])),
        indoors=True,
    )


def _create_furnished_room(
    rng: Rng, room_type: RoomType, style: Style, decor: Decor, furniture: Sequence[Asset]
) -> Room:
    attempts = count()
    while True:
        scale = 1 + SCALE_INCREMENT * next(attempts)
        width, depth = scale * rng.uniform(*room_type.widths), scale * rng.uniform(*room_type.depths)
        floor_plan = sample_floor_plan(
            rng,
            width,
            depth,
            sample_bernoulli(rng, room_type.chimney_probability),
            room_type.scene_type != scene_types.KITCHEN,
        )
        if not any(hole.kind == "door" for wall in floor_plan.walls for hole in wall.openings):
            continue
        room = Room(rng, floor_plan, style, ModelSampler(rng, style, furniture))
        for beam in compute_beam_footprints(floor_plan) if decor.beams else ():
            room.add_obstacle(beam)
        try:
            room_type.furnish(room)
        except RequiredPlacementError:
            continue
        return room
