"""Terminates a path at its first bounce, with radiance cached from small panoramas.

That saves the deeper bounces and their noise. A path continues where the cache has too few samples,
and where the ray is so short that the cells would blur a contact shadow.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import bpy
import numpy as np

from blender_scripts.rendering.renderer import Renderer
from blender_scripts.scene.shader_graph import ShaderGraph, Socket, set_uniforms
from blender_scripts.session import override_settings
from engine.arrays import Array
from engine.geometry.camera import Camera
from engine.lighting.cells import TABLE_SIDE, build_cell_table
from engine.seeds import derive_seed

TABLE_IMAGE_NAME = "datagen bounce cache"
MIN_RAY_LENGTH_CELLS, MIN_GLOSSY_RAY_LENGTH_CELLS = 1.2, 2.0  # in cells
# The cell size is this many sample spacings, up to a fraction of the median surface distance.
CELL_SIZE_IN_SAMPLE_SPACINGS, MAX_CELL_SIZE_FRACTION = 60, 0.12
MIN_SAMPLE_COUNT = 100_000  # with fewer, the cells' own noise tints a whole region
# Walls and floors have round coordinates, and must not coincide with cell boundaries.
GRID_OFFSET = (0.37, 0.41, 0.43)
TYPICAL_REFLECTANCE = 0.5


def add_cell_key_nodes(graph: ShaderGraph) -> Socket:
    """A hash of the point's cell and normal, so that a wall's two sides differ."""
    point = graph.add_node("NewGeometry").outputs
    cells = graph.add_vector_math(
        "MULTIPLY_ADD", point["Position"], graph.add_uniform("datagen_cells_per_unit"), GRID_OFFSET
    )
    facing = graph.add_vector_math(
        "FLOOR", graph.add_vector_math("MULTIPLY_ADD", point["True Normal"], (1.2,) * 3, (0.5,) * 3)
    )
    cell = graph.add_vector_math("MULTIPLY_ADD", facing, (0.25,) * 3, graph.add_vector_math("FLOOR", cells))
    return graph.add_node("TexWhiteNoise", cell).outputs["Color"]


def add_cache_lookup_nodes(graph: ShaderGraph, shader: Socket, is_matte: Socket) -> Socket:
    """Returns a shader that emits the cached radiance on a cache hit, and is otherwise `shader`."""
    path = graph.add_node("LightPath").outputs
    glossy = graph.add_math("MULTIPLY", path["Is Glossy Ray"], graph.add_uniform("datagen_glossy_weight"))
    # The first bounce alone: later ones would add up to more bounces than plain Cycles makes.
    weight = graph.add_math("MAXIMUM", graph.add_math("COMPARE", path["Diffuse Depth"], 1, 0.5), glossy)
    ray_length_cells = graph.add_math(
        "MULTIPLY", path["Ray Length"], graph.add_uniform("datagen_cached_per_unit")
    )
    is_far = graph.add_math(
        "GREATER_THAN", graph.add_math("MULTIPLY", ray_length_cells, weight), MIN_RAY_LENGTH_CELLS
    )

    key = add_cell_key_nodes(graph)
    light, tag = graph.add_node("TexImage", key, image=_get_table_image(), interpolation="Closest").outputs
    is_known = graph.add_math("COMPARE", tag, graph.add_node("SeparateXYZ", key).outputs[2], 1e-4)
    is_used = graph.add_math("MULTIPLY", graph.add_math("MULTIPLY", is_far, is_matte), is_known)
    return graph.add_shader_switch(is_used, shader, graph.add_node("Emission", light).outputs[0])


@contextmanager
def populate_cache(
    renderer: Renderer, cameras: list[Camera], distance: float, sample_count: int, seed: int, key_pass: str
) -> Iterator[None]:
    """Caches about `sample_count` samples from the camera positions, for diffuse bounces in the block.

    `distance` is the median distance from a camera to the surrounding surfaces.
    """
    sample_count = max(sample_count, MIN_SAMPLE_COUNT)
    row_count = round(np.sqrt(sample_count / len(cameras) / 2))
    cells_per_unit = 1 / (
        distance * min(CELL_SIZE_IN_SAMPLE_SPACINGS / np.sqrt(sample_count), MAX_CELL_SIZE_FRACTION)
    )

    keys, lights = [], []
    cycles = bpy.context.scene.cycles
    with (
        set_uniforms(datagen_cells_per_unit=cells_per_unit, datagen_keys=1),
        # A ray that reads the cache has bounced once. With one more, a white room is 5% too bright.
        override_settings(cycles, diffuse_bounces=cycles.diffuse_bounces - 1),
    ):
        for index, camera in enumerate(cameras):
            passes = renderer.render_panorama(camera, row_count, derive_seed(seed, index))
            is_matte = passes[key_pass].any(axis=-1)
            keys.append(passes[key_pass][is_matte])
            lights.append(_clamp_indirect_light(passes["Combined"][is_matte]))
    # Cycles freed its copy while no shader used it, and reloads it when the uniform is set.
    _get_table_image().pixels.foreach_set(
        build_cell_table(np.concatenate(keys), np.concatenate(lights)).ravel()
    )
    with set_uniforms(datagen_cells_per_unit=cells_per_unit, datagen_cached_per_unit=cells_per_unit):
        yield


def enable_for_glossy_rays() -> AbstractContextManager[None]:
    """Valid for matte surfaces, whose reflections are blurred. Glass and mirrors would show the cells."""
    return set_uniforms(datagen_glossy_weight=MIN_RAY_LENGTH_CELLS / MIN_GLOSSY_RAY_LENGTH_CELLS)


def _clamp_indirect_light(light: Array) -> Array:
    """Applies Cycles' indirect clamp, which cached light would bypass because it is emission."""
    max_radiance = bpy.context.scene.cycles.sample_clamp_indirect / TYPICAL_REFLECTANCE
    return light / np.maximum(light.mean(axis=-1, keepdims=True) / max_radiance, 1)


def _get_table_image() -> bpy.types.Image:
    if TABLE_IMAGE_NAME not in bpy.data.images:
        image = bpy.data.images.new(
            TABLE_IMAGE_NAME, TABLE_SIDE, TABLE_SIDE, alpha=True, float_buffer=True, is_data=True
        )
        image.alpha_mode = "CHANNEL_PACKED"
    return bpy.data.images[TABLE_IMAGE_NAME]
