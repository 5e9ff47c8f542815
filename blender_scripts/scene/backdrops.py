"""Empty backdrops: a plain studio, or the ground of an HDRI or a photograph.

An image is projected onto a ground mesh, whose albedo is the image color divided by the incident light.
The ground then matches the image, receives shadows, and shows in glass and metal. Cycles' shadow
catcher would need an alpha, which no denoiser cleans and which hides what is behind glass.
"""

import colorsys
from pathlib import Path

import bpy
import numpy as np

from assets_manifest.builtin.blueprint import Sun
from blender_scripts import session
from blender_scripts.rendering.tone_mapping import apply_tone_mapping
from blender_scripts.scene.sky import add_light
from blender_scripts.scene.surfaces import read_surfaces
from engine.arrays import Array
from engine.errors import AssetError
from engine.geometry.box import Box
from engine.geometry.camera import Camera
from engine.geometry.scene_map import STRUCTURE, SceneMap
from engine.geometry.surfaces import Surfaces
from engine.imaging.panoramas import compute_ground_radiance, compute_max_exposure, sample_open_direction
from engine.imaging.photographs import invert_tone_mapping

GROUND_SIZE_METERS = 4000
UNIFORM_LIGHT_COLOR = (0.8, 0.8, 0.8)
STUDIO_SKY_RADIANCE, STUDIO_SUN_STRENGTH = 0.5, 3.0
ANALYSIS_IMAGE_SIZE = (256, 128)  # of the copy in which a panorama's light and ground are measured
# A panorama is taken from about this high, which gives its ground a true scale. Under a very low camera
# that would leave nothing but blur, so the ground is magnified only so far.
TRIPOD_HEIGHT_METERS, MAX_GROUND_MAGNIFICATION = 1.6, 3.0


def open_empty_scene() -> SceneMap:
    """No geometry, and uniform light."""
    session.clear_scene()
    set_uniform_light(UNIFORM_LIGHT_COLOR)
    no_indices = np.zeros(0, np.int32)
    surfaces = Surfaces(np.zeros((0, 3), np.float32), no_indices.reshape(0, 3), no_indices, ())
    return SceneMap(surfaces, no_indices, (), Box(np.full(3, -np.inf), np.full(3, np.inf)), False, None, ())


def open_studio(rng: np.random.Generator) -> SceneMap:
    scene, ground = _open_ground()
    color = colorsys.hsv_to_rgb(rng.random(), rng.uniform(0, 0.25), rng.uniform(0.3, 0.55))
    ground.inputs["Color"].default_value = (*color, 1)
    set_uniform_light((STUDIO_SKY_RADIANCE,) * 3)
    add_light(_sample_soft_sun(rng, STUDIO_SUN_STRENGTH, np.ones(3)))
    return scene


class Panorama:
    """The constructor replaces the current scene with an HDRI and its ground."""

    def __init__(self, path: Path, rng: np.random.Generator) -> None:
        self.scene, ground = _open_ground()
        image, light = _load_panorama(path)
        self.max_exposure = compute_max_exposure(light)
        self._opening = sample_open_direction(light, rng)
        sky = set_uniform_light((0, 0, 0))
        self._texture_nodes = [_add_node(shader, "TexEnvironment") for shader in (sky, ground)]
        for texture_node in self._texture_nodes:
            texture_node.image, texture_node.interpolation = image, "Cubic"
        sky_texture, ground_texture = self._texture_nodes
        _link_sockets(sky_texture.outputs["Color"], sky.inputs["Color"])
        _project_onto_ground(ground_texture, ground, compute_ground_radiance(light))
        self._tripod_offset_node = _add_vector_math(
            "SUBTRACT", _add_node(ground, "NewGeometry").outputs["Position"]
        )
        _link_sockets(self._tripod_offset_node.outputs[0], ground_texture.inputs["Vector"])
        sampling = bpy.context.scene.world.cycles
        sampling.sampling_method, sampling.sample_map_resolution = "MANUAL", min(image.size[0], 1024)

    def align_to_camera(self, camera: Camera, ground_extent: float) -> None:
        """Centers it on the camera, with `ground_extent` meters of ground ahead. Enlarges a small room."""
        x, y, height = camera.position
        tripod = max(
            min(TRIPOD_HEIGHT_METERS, MAX_GROUND_MAGNIFICATION * height),
            ground_extent * np.tan(self._opening.edge),
        )
        self._tripod_offset_node.inputs[1].default_value = x, y, tripod
        forward = camera.rotation[2]
        for texture_node in self._texture_nodes:
            texture_node.texture_mapping.rotation[2] = self._opening.azimuth - np.arctan2(
                forward[1], forward[0]
            )


def open_photograph(photograph: Array, rng: np.random.Generator) -> SceneMap:
    """The photograph fills any camera's view. The lighting matches its color and brightness."""
    scene, ground = _open_ground()
    light = invert_tone_mapping(photograph, lambda color: apply_tone_mapping(color, 0))
    mean = light.mean(axis=(0, 1)) + 1e-4
    level = float(np.clip(np.sqrt(mean.mean() / 0.2), 0.7, 1.8))
    tint = np.sqrt(mean / mean.mean()).clip(0.85, 1.15)
    uniform_light, sun = (
        STUDIO_SKY_RADIANCE * level * tint,
        _sample_soft_sun(rng, 0.6 * STUDIO_SUN_STRENGTH * level, tint / tint.max()),
    )
    sky = set_uniform_light(tuple(uniform_light))
    add_light(sun)

    height, width, _ = light.shape
    image = bpy.data.images.new("photograph", width, height, float_buffer=True)
    image.pixels.foreach_set(np.dstack([light[::-1], np.ones((height, width))]).astype(np.float32).ravel())
    sunlight = np.multiply(sun.color, sun.strength * -sun.direction[2] / np.pi)
    _project_onto_ground(_add_screen_space_texture(image, ground), ground, uniform_light + sunlight)
    _set_camera_background(_add_screen_space_texture(image, sky), sky)
    return scene


def set_uniform_light(color: tuple[float, ...]) -> bpy.types.Node:
    world = bpy.context.scene.world = bpy.data.worlds.new("even")
    background = next(node for node in world.node_tree.nodes if node.type == "BACKGROUND")
    background.inputs["Color"].default_value = (*color, 1)
    return background


def _sample_soft_sun(rng: np.random.Generator, strength: float, color: Array) -> Sun:
    red, green, blue = color
    return Sun(rng.uniform(38, 60), rng.uniform(0, 360), strength, (red, green, blue), rng.uniform(20, 40))


def _open_ground() -> tuple[SceneMap, bpy.types.Node]:
    """The scene, and the ground's diffuse shader."""
    session.clear_scene()
    # A grid, since one vast quad would be too coarse for float32 under a small object.
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=8, y_subdivisions=8, size=2)
    ground = bpy.context.object
    for vertex in ground.data.vertices:
        vertex.co = [side**7 * GROUND_SIZE_METERS / 2 for side in vertex.co]
    material = bpy.data.materials.new("ground")
    output = next(node for node in material.node_tree.nodes if node.type == "OUTPUT_MATERIAL")
    shader = _add_node(output, "BsdfDiffuse")
    _link_sockets(shader.outputs[0], output.inputs["Surface"])
    ground.data.materials.append(material)
    surfaces = read_surfaces()
    region = Box(np.array([-500.0, -500.0, 0.0]), np.full(3, 500.0))
    object_indices = np.full(len(surfaces.triangles), STRUCTURE)
    return SceneMap(surfaces, object_indices, (), region, False, None, ()), shader


def _load_panorama(path: Path) -> tuple[bpy.types.Image, Array]:
    """The image, and a small (H, W, 3) copy of its light, top row first."""
    try:
        image = bpy.data.images.load(str(path))
        width, height = image.size
    except RuntimeError:
        width = height = 0
    if not width or width != 2 * height:
        raise AssetError("bad_background", f"the background {path.name} is not a readable 2:1 panorama")
    small = image.copy()
    small.scale(*ANALYSIS_IMAGE_SIZE)
    pixels = np.empty((*ANALYSIS_IMAGE_SIZE[::-1], 4), np.float32)
    small.pixels.foreach_get(pixels.ravel())
    bpy.data.images.remove(small)
    return image, np.nan_to_num(pixels[::-1, :, :3], posinf=0).clip(min=0)


def _project_onto_ground(texture_node: bpy.types.Node, ground: bpy.types.Node, white_radiance: Array) -> None:
    """`white_radiance` is the radiance that white ground would reflect."""
    color = _add_vector_math("DIVIDE", texture_node.outputs["Color"])
    color.inputs[1].default_value = tuple(white_radiance)
    _link_sockets(color.outputs[0], ground.inputs["Color"])


def _add_screen_space_texture(image: bpy.types.Image, sibling: bpy.types.Node) -> bpy.types.Node:
    texture_node = _add_node(sibling, "TexImage")
    texture_node.image, texture_node.extension = image, "MIRROR"
    _link_sockets(_add_node(sibling, "TexCoord").outputs["Window"], texture_node.inputs["Vector"])
    return texture_node


def _set_camera_background(texture_node: bpy.types.Node, sky: bpy.types.Node) -> None:
    """Camera and transmission rays see the image. All other rays see the uniform light."""
    bpy.context.scene.world.cycles.sampling_method = "NONE"
    path, is_visible, blend = (_add_node(sky, kind) for kind in ("LightPath", "Math", "MixRGB"))
    is_visible.operation = "MAXIMUM"
    _link_sockets(path.outputs["Is Camera Ray"], is_visible.inputs[0])
    _link_sockets(path.outputs["Is Transmission Ray"], is_visible.inputs[1])
    _link_sockets(is_visible.outputs[0], blend.inputs[0])
    blend.inputs[1].default_value = sky.inputs["Color"].default_value
    _link_sockets(texture_node.outputs["Color"], blend.inputs[2])
    _link_sockets(blend.outputs[0], sky.inputs["Color"])


def _add_vector_math(operation: str, first: bpy.types.NodeSocket) -> bpy.types.Node:
    node = _add_node(first.node, "VectorMath")
    node.operation = operation
    _link_sockets(first, node.inputs[0])
    return node


def _add_node(sibling: bpy.types.Node, kind: str) -> bpy.types.Node:
    return sibling.id_data.nodes.new(f"ShaderNode{kind}")


def _link_sockets(source: bpy.types.NodeSocket, target: bpy.types.NodeSocket) -> None:
    source.id_data.links.new(source, target)
