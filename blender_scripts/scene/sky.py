"""The sky and the lamps of a built-in world."""

import math

import bpy
from mathutils import Vector

from assets_manifest.builtin.blueprint import AreaLight, Clouds, Light, PointLight, Sky, Sun, TexturedSky
from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.sheets import create_panel
from blender_scripts.scene.materials import get_texture_image
from blender_scripts.scene.meshes import add_object, create_mesh


def set_sky(sky: Sky) -> None:
    world = bpy.context.scene.world = bpy.data.worlds.new("sky")
    # Without a sun in it a sky is smooth: bounced rays find it, and light samples are better spent on lamps.
    world.cycles.sampling_method = "NONE"
    tree = world.node_tree
    if isinstance(sky, TexturedSky):
        source = tree.nodes.new("ShaderNodeTexEnvironment")
        source.image = get_texture_image(sky.texture)
    else:
        source = tree.nodes.new("ShaderNodeTexSky")
        source.sky_type = "SINGLE_SCATTERING"
        source.sun_disc = False
        source.sun_elevation, source.sun_rotation = math.radians(sky.elevation), math.radians(sky.azimuth)
        source.aerosol_density = sky.haze
    background = next(node for node in tree.nodes if node.type == "BACKGROUND")
    background.inputs["Strength"].default_value = sky.strength
    tree.links.new(source.outputs["Color"], background.inputs["Color"])
    if not isinstance(sky, TexturedSky):
        output = background.outputs[0].links[0].to_socket
        shader = _add_cloud_nodes(tree, background, sky.clouds) if sky.clouds else background
        tree.links.new(_dim_for_camera_rays(tree, shader, sky.camera_visible_fraction).outputs[0], output)


def _add_cloud_nodes(tree: bpy.types.NodeTree, clear: bpy.types.Node, clouds: Clouds) -> bpy.types.Node:
    cover, cloud, blend = map(
        tree.nodes.new, ("ShaderNodeTexEnvironment", "ShaderNodeBackground", "ShaderNodeMixShader")
    )
    cover.image = get_texture_image(clouds.cover)
    cloud.inputs["Color"].default_value = (*clouds.radiance, 1)
    for source, socket in zip((cover, clear, cloud), blend.inputs, strict=True):
        tree.links.new(source.outputs[0], socket)
    return blend


def _dim_for_camera_rays(
    tree: bpy.types.NodeTree, sky: bpy.types.Node, visible_fraction: float
) -> bpy.types.Node:
    path, loss, blend = map(tree.nodes.new, ("ShaderNodeLightPath", "ShaderNodeMath", "ShaderNodeMixShader"))
    loss.operation, loss.inputs[1].default_value = "MULTIPLY", 1 - visible_fraction
    tree.links.new(path.outputs["Is Camera Ray"], loss.inputs[0])
    tree.links.new(loss.outputs[0], blend.inputs[0])
    tree.links.new(sky.outputs[0], blend.inputs[1])
    return blend


def add_light(light: Light) -> bpy.types.Object:
    if isinstance(light, Sun):
        light_data = bpy.data.lights.new("sun", "SUN")
        light_data.energy, light_data.angle = light.strength, math.radians(light.angle)
    elif isinstance(light, AreaLight):
        light_data = bpy.data.lights.new("daylight", "AREA")
        light_data.energy, light_data.shape = light.watts, "RECTANGLE"
        light_data.size, light_data.size_y = light.size
    else:
        light_data = bpy.data.lights.new("bulb", "POINT")
        light_data.energy, light_data.shadow_soft_size = light.watts, light.radius
    light_data.color = light.color
    light_object = add_object(light_data.name, light_data)
    light_object.visible_camera = False
    if not isinstance(light, Sun):
        light_object.location = light.position
    if not isinstance(light, PointLight):
        light_object.rotation_euler = Vector(light.direction).to_track_quat("-Z", "Y").to_euler()
    if isinstance(light, AreaLight) and light.is_window:
        _add_light_blocker(light).parent = light_object
    return light_object


def _add_light_blocker(light: AreaLight) -> bpy.types.Object:
    """Adds a black plane behind a window light, visible only to indirect rays.

    The few indirect rays that hit the bright sky would cause most of a room's noise.
    """
    width, height = light.size
    sheet = (
        create_panel(Material((0, 0, 0), 1.0), width, height, (0, 0, -height / 2))
        .rotate_x(90)
        .translate(z=0.002)
    )
    blocker = add_object("blind", create_mesh("blind", sheet))
    blocker.visible_camera = blocker.visible_shadow = False
    return blocker
