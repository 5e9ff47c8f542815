"""Light for a room, from few lamps that are all easy to sample."""

import math
from dataclasses import dataclass, replace

from assets_manifest.builtin.blueprint import AreaLight, Light, PlacedModel, PointLight, Sun, TexturedSky
from assets_manifest.builtin.footprint import GroundPose
from assets_manifest.builtin.indoor.exterior import generate_sky
from assets_manifest.builtin.indoor.floor_plan import FloorPlan, FloorPlanOpening, Wall
from assets_manifest.builtin.indoor.joinery import WALL_THICKNESS
from assets_manifest.builtin.kit.material import Color, Texture
from assets_manifest.builtin.kit.sampling import Rng, sample_choice, sample_permutation
from assets_manifest.builtin.model import Model

BULB_COLOR: Color = (1.0, 0.72, 0.45)
BULB_WATTS = 22.0
FILL_LIGHT_OFFSET_METERS = 0.4  # below beams and ceiling lamps, which would otherwise cast shadows
SHADE_EMISSION_STRENGTH = 1.6
WATTS_PER_SQUARE_METER = 4.5  # for each square meter of floor; walls then have a radiance near 0.3


@dataclass(frozen=True)
class LightingPreset:
    sky: Texture
    sky_strength: float
    daylight: Color
    daylight_fraction: float  # the rest comes from the ceiling
    ceiling_light: Color
    sun_elevations: tuple[float, float] | None
    sunlight: Color
    lamp_count: int


SUNNY = LightingPreset(
    Texture(generate_sky, ((0.25, 0.48, 1.0), (0.85, 0.92, 1.0), -0.7)),
    4.5, (0.9, 0.95, 1.0), 0.85, (1.0, 0.96, 0.9), (25, 50), (1.0, 0.93, 0.82), 0,
)  # fmt: skip
GOLDEN = replace(SUNNY, sky_strength=3.2, sun_elevations=(12, 24), sunlight=(1.0, 0.76, 0.5))
OVERCAST = LightingPreset(
    Texture(generate_sky, ((0.6, 0.7, 0.85), (0.95, 0.97, 1.0), 0.6)),
    6.5, (0.93, 0.97, 1.0), 0.85, (1.0, 0.95, 0.88), None, (1.0, 1.0, 1.0), 1,
)  # fmt: skip
DUSK = LightingPreset(
    Texture(generate_sky, ((0.12, 0.22, 0.65), (0.85, 0.66, 0.62), -1.0)),
    0.9, (0.62, 0.75, 1.0), 0.3, (1.0, 0.85, 0.68), None, (1.0, 1.0, 1.0), 2,
)  # fmt: skip
LIGHTING_PRESETS = (SUNNY, SUNNY, SUNNY, GOLDEN, OVERCAST, OVERCAST, DUSK)


def plan_room_lighting(
    rng: Rng, plan: FloorPlan, placed_models: list[PlacedModel]
) -> tuple[list[PlacedModel], list[Light], TexturedSky]:
    """Returns the models with some lamps switched on, the lights, and the sky."""
    preset = sample_choice(rng, LIGHTING_PRESETS)
    (left, near), (right, far) = plan.extent
    watts = WATTS_PER_SQUARE_METER * (right - left) * (far - near)
    window_area = sum(_compute_opening_area(opening) for _, opening in plan.windows)
    lights: list[Light] = [
        _create_window_light(
            wall,
            opening,
            watts * preset.daylight_fraction * _compute_opening_area(opening) / window_area * 1.3,
            preset.daylight,
        )
        for wall, opening in plan.windows
    ]
    overhead = (0.0, 0.0, plan.height - FILL_LIGHT_OFFSET_METERS)
    lights.append(
        AreaLight(
            overhead, (0, 0, -1), (1.8, 1.8), watts * (1 - preset.daylight_fraction), preset.ceiling_light
        )
    )
    if preset.sun_elevations:
        wall, _ = max(plan.windows, key=lambda window: _compute_opening_area(window[1]))
        azimuth = rng.uniform(-50, 50) - wall.pose.yaw_degrees
        lights.append(
            Sun(rng.uniform(*preset.sun_elevations), azimuth, rng.uniform(9, 14), preset.sunlight, 1.5)
        )
    # Skip lamps on imported tables, which may be moved or removed later.
    lamps = [
        placed
        for placed in placed_models
        if placed.model.bulb_position and not (placed.base and placed.base.model.asset)
    ]
    lamps = sample_permutation(rng, lamps)[: preset.lamp_count]
    lights += [_create_bulb_light(lamp) for lamp in lamps]
    placed_models = [
        replace(placed, model=_make_shade_emissive(placed.model), light=_create_bulb_light(placed))
        if placed in lamps
        else placed
        for placed in placed_models
    ]
    return placed_models, lights, TexturedSky(preset.sky, preset.sky_strength)


def _compute_opening_area(opening: FloorPlanOpening) -> float:
    return opening.width * (opening.top - opening.bottom)


def _create_window_light(wall: Wall, opening: FloorPlanOpening, watts: float, color: Color) -> AreaLight:
    center, yaw_radians = (
        wall.pose.apply_offset(opening.x, WALL_THICKNESS - 0.005),
        math.radians(wall.pose.yaw_degrees),
    )
    position = (center.x, center.y, (opening.bottom + opening.top) / 2)
    inward = (math.sin(yaw_radians), -math.cos(yaw_radians), 0.0)
    return AreaLight(
        position, inward, (opening.width, opening.top - opening.bottom), watts, color, is_window=True
    )


def _create_bulb_light(lamp: PlacedModel) -> PointLight:
    x, y, z = lamp.model.bulb_position or (0.0, 0.0, 0.0)
    bulb_pose = GroundPose.create_from_piece(lamp).apply_offset(x, y)
    return PointLight((bulb_pose.x, bulb_pose.y, lamp.position[2] + z), 0.04, BULB_WATTS, BULB_COLOR)


def _make_shade_emissive(lamp: Model) -> Model:
    """A shade that glows is far less noisy than one that the bulb shines through."""
    materials = tuple(
        replace(
            material,
            translucency=0.0,
            emission_strength=SHADE_EMISSION_STRENGTH,
            color=_apply_warm_tint(material.color),
        )
        if material.translucency
        else material
        for material in lamp.mesh.materials
    )
    return replace(lamp, mesh=replace(lamp.mesh, materials=materials))


def _apply_warm_tint(color: Color) -> Color:
    return color[0], color[1] * 0.8, color[2] * 0.55
