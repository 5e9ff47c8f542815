"""Adds daylight to a scene file that is too dark to render. Other scenes are unchanged."""

import math

import bpy
import numpy as np

from assets_manifest.builtin.blueprint import AreaLight, PointLight, Sun, TexturedSky
from assets_manifest.builtin.kit.finishes import create_mottled_material
from assets_manifest.builtin.kit.material import Texture, parse_hex_color
from assets_manifest.builtin.kit.outlines import create_polygon
from assets_manifest.builtin.kit.textures import apply_soft_step, generate_noise, mix_colors
from blender_scripts.rendering.renderer import Renderer
from blender_scripts.scene.meshes import add_object, create_mesh
from blender_scripts.scene.sky import add_light, set_sky
from engine.arrays import Array
from engine.geometry.camera import UP
from engine.geometry.scene_map import STRUCTURE, SceneMap
from engine.scene_analysis.survey.darkness import compute_light_multiplier, create_probe_cameras, is_dark
from engine.scene_analysis.survey.interior import FloorGrid
from engine.scene_analysis.survey.openings import find_lamp_positions, find_openings
from engine.scene_analysis.survey.scene_survey import SceneSurvey
from engine.scene_analysis.survey.space import SceneSpace

SUNLIGHT, SKYLIGHT, LAMPLIGHT = (1.0, 0.94, 0.84), (0.93, 0.97, 1.0), (1.0, 0.94, 0.86)
ROOM_WATTS_PER_AREA = 1.1  # watts for each square unit of floor, walls and ceiling
WINDOW_LIGHT_FRACTION = 0.5  # of a room's light, if its windows are large enough
FULL_DAYLIGHT_OPENING_FRACTION = 0.015  # fraction of rays that must leave a room for full daylight
FLOOR_AREA_PER_LIGHT = 4.0  # square storeys
MAX_FILL_LIGHT_COUNT = 3
WINDOW_SKY_STRENGTH = 2.5  # of the sky outside a window: bright, but not overexposed
HORIZON_METERS = 3000.0
GRASS_COLOR = "#7f9455"


def add_lighting_if_dark(scene: SceneMap, survey: SceneSurvey) -> bpy.types.Object | None:
    """Returns the ground plane that it added to an outdoor scene, if any."""
    level = 1.0
    lights = [
        blender_object
        for blender_object in bpy.context.scene.objects
        if blender_object.type == "LIGHT" and not blender_object.hide_render
    ]
    if lights or bpy.context.scene.world or any(_has_emission(tree) for tree in _list_shader_trees()):
        colors = _render_trial_views(scene, survey)
        if not is_dark(colors, bool(lights)):
            return None
        level = compute_light_multiplier(colors)
    if survey.plan and scene.indoors:
        _add_room_lights(survey.space, survey.plan, scene, level)
        return None
    set_sky(TexturedSky(Texture(generate_countryside_sky), 1.3 * level))
    # High over a roofless room, so that its walls do not shade it all.
    add_light(Sun(62 if survey.plan else 42, 140, 3.5 * level, SUNLIGHT, angle=2))
    _disable_dome_shadows(scene, survey.space)
    return _add_ground_plane(scene)


def generate_countryside_sky() -> Array:
    """An equirectangular sky, bottom row first. Its clouds and hills show which way a camera has turned."""
    size = 1024
    elevation = np.linspace(-90, 90, size // 2)[:, None]
    height = np.sin(np.radians(elevation)).clip(min=0) + np.zeros(size)
    sky = mix_colors(parse_hex_color("#d9e6f2"), parse_hex_color("#6f9fe0"), height**0.5)
    clouds = generate_noise(1, size, falloff=1.5, min_frequency=5.0)[::2]
    sky = mix_colors(
        sky,
        parse_hex_color("#fbfaf7"),
        0.9 * apply_soft_step(clouds - np.percentile(clouds, 62), 1.5 * clouds.std()),
    )
    for seed, (rise, color) in enumerate([(3.0, "#8fa5ad"), (1.2, "#66805f")]):
        ridge = generate_noise(2 + seed, size, falloff=1.6, min_frequency=4.0)[0]
        ridge = rise * (1 + 0.45 * (ridge - ridge.mean()) / ridge.std())
        sky = mix_colors(sky, parse_hex_color(color), apply_soft_step(ridge - elevation, 0.4))
    return mix_colors(sky, parse_hex_color("#8a9478"), apply_soft_step(-elevation - 1 + np.zeros(size), 3.0))


def _list_shader_trees() -> list[bpy.types.NodeTree]:
    return [
        *(material.node_tree for material in bpy.data.materials if material.node_tree),
        *bpy.data.node_groups,
    ]


def _has_emission(tree: bpy.types.NodeTree) -> bool:
    for node in tree.nodes:
        if node.type == "EMISSION":
            return True
        if node.type == "BSDF_PRINCIPLED":
            color, strength = node.inputs["Emission Color"], node.inputs["Emission Strength"]
            if (color.is_linked or any(color.default_value[:3])) and (
                strength.is_linked or strength.default_value
            ):
                return True
    return False


def _render_trial_views(scene: SceneMap, survey: SceneSurvey) -> list[Array]:
    renderer = Renderer("standard", scene.units_per_meter)
    try:
        return [renderer.render(camera).color for camera in create_probe_cameras(survey, scene.rays)]
    finally:
        bpy.data.objects.remove(bpy.context.scene.camera)


def _add_room_lights(space: SceneSpace, plan: FloorGrid, scene: SceneMap, level: float) -> None:
    """Adds an area light per wall with windows, a sun through the first opening, and fill lights."""
    set_sky(TexturedSky(Texture(generate_countryside_sky), WINDOW_SKY_STRENGTH * level))
    watts = ROOM_WATTS_PER_AREA * level * (2 * plan.area + 4 * math.sqrt(plan.area) * space.story_height)
    openings = find_openings(space, plan, scene.opaque_rays)
    open_fraction = sum(opening.ray_fraction for opening in openings)
    daylight = WINDOW_LIGHT_FRACTION * min(open_fraction / FULL_DAYLIGHT_OPENING_FRACTION, 1)
    for opening in openings:
        size, power = (opening.width, opening.height), watts * daylight * opening.ray_fraction / open_fraction
        _add_invisible_light(AreaLight(tuple(opening.center), tuple(opening.inward), size, power, SKYLIGHT))
    if openings:
        x, y, _ = -openings[0].inward
        add_light(Sun(38, math.degrees(math.atan2(x, y)) + 25, 6 * level, SUNLIGHT, angle=2))
    count = int(
        np.clip(round(plan.area / space.story_height**2 / FLOOR_AREA_PER_LIGHT), 1, MAX_FILL_LIGHT_COUNT)
    )
    clearings = find_lamp_positions(space, plan, scene.rays, count)
    for position, clearance in clearings:
        power = watts * (1 - daylight) / len(clearings)
        _add_invisible_light(PointLight(tuple(position), 0.6 * clearance, power, LAMPLIGHT))


def _add_invisible_light(light: AreaLight | PointLight) -> None:
    """Adds a light that is invisible to glossy and transmission rays."""
    lamp = add_light(light)
    lamp.visible_glossy = lamp.visible_transmission = False


def _disable_dome_shadows(scene: SceneMap, space: SceneSpace) -> None:
    """Stops a non-emissive sky dome from blocking daylight. It stays visible to the camera."""
    hits = scene.rays.cast_rays(space.probes, UP)
    far_above = np.isfinite(hits.distance) & (hits.distance > 3 * space.story_height)
    if far_above.mean() > 0.5:
        for part in np.unique(scene.surfaces.part[hits.triangle[far_above]]):
            dome = bpy.data.objects[scene.surfaces.parts[part].object_path[-1]]
            dome.visible_shadow = dome.visible_diffuse = dome.visible_glossy = False


def _add_ground_plane(scene: SceneMap) -> bpy.types.Object:
    """Adds a plane that extends to the horizon, just below the file's ground."""
    is_structure = scene.triangle_object_indices == STRUCTURE
    base = scene.surfaces.compute_bounds(is_structure if is_structure.any() else slice(None))
    corners = HORIZON_METERS * np.array([(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)])
    ground = add_object(
        "ground",
        create_mesh("ground", create_polygon(create_mottled_material(GRASS_COLOR, 0.08, 30.0), corners)),
    )
    ground.location = (*base.center[:2], base.low[2] - 0.01 * scene.units_per_meter)
    ground.scale = (scene.units_per_meter,) * 3
    return ground
