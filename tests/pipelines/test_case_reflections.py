"""Reflections and merged objects in a user's scene file."""

from dataclasses import replace

import numpy as np
import pytest

from assets_manifest.resolve import resolve_assets
from engine.core.render_backend import EditScope
from engine.geometry.camera import Camera
from engine.planning.questions import list_counting_questions
from tests.pipelines.test_case_scene_files import write_yard
from tests.support.marked_room import add_material
from tests.support.question_scenes import load_question_scene

CAMERA = Camera.create_look_at(np.array([0, -4.5, 1.8]), np.array([0, 0, 0.4]), 55, (192, 192))


def add_block(bpy, name, location, size, color=(0.02, 0.02, 0.02), **shader_inputs):
    bpy.ops.mesh.primitive_cube_add(size=1, location=location, scale=size)
    block = add_material(bpy, bpy.context.object, color)
    block.name = name
    for input_name, value in ({"Specular IOR Level": 0.5} | shader_inputs).items():
        get_shader(block).inputs[input_name].default_value = value
    return block


def get_shader(block):
    return block.data.materials[0].node_tree.nodes["Principled BSDF"]


def link_packed_texture(bpy, block, roughness, metallic):
    """As the glTF importer does: roughness in the green channel, and metallic in the blue."""
    tree, image = block.data.materials[0].node_tree, bpy.data.images.new("packed", 4, 4, is_data=True)
    image.pixels = [1, roughness, metallic, 1] * 16
    image.pack()
    texture, channels = tree.nodes.new("ShaderNodeTexImage"), tree.nodes.new("ShaderNodeSeparateColor")
    texture.image = image
    tree.links.new(texture.outputs["Color"], channels.inputs[0])
    tree.links.new(channels.outputs["Green"], get_shader(block).inputs["Roughness"])
    tree.links.new(channels.outputs["Blue"], get_shader(block).inputs["Metallic"])


@pytest.fixture
def open_yard(blender, tmp_path):
    """Creates a yard with a matte floor. The returned function saves it and loads it as a job does."""
    path = write_yard(blender, tmp_path / "yard.blend")
    inputs = get_shader(blender.data.objects["floor"]).inputs
    inputs["Metallic"].default_value, inputs["Roughness"].default_value = 0, 0.8
    for name in ("Piano", "Wardrobe"):
        blender.data.objects.remove(blender.data.objects[name])

    def open_scene():
        blender.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
        asset = replace(resolve_assets(path)[0], size=(30, 30, 2))
        return load_question_scene(asset, CAMERA)

    return open_scene


def find_fridge(planner):
    return [scene_object.name for scene_object in planner.scene.objects].index("red fridge")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shader_inputs", "texels", "is_reflected"),
    [
        ({"Roughness": 0.0, "Transmission Weight": 1}, None, True),
        ({"Roughness": 0.03}, None, True),
        ({"Roughness": 0.7, "Coat Weight": 1}, None, True),
        ({"Roughness": 0.7}, None, False),
        ({"Roughness": 0.0, "Specular IOR Level": 0}, None, False),
        ({}, (0.02, 1), True),
        ({}, (0.6, 1), False),
    ],
    ids=[
        "glass",
        "gloss",
        "varnish",
        "matte",
        "no_specular",
        "textured_polished_metal",
        "textured_rough_metal",
    ],
)
def test_reflection_in_vertical_surface_is_detected(blender, open_yard, shader_inputs, texels, is_reflected):
    panel = add_block(blender, "panel", (0, 1.6, 1), (5, 0.02, 2), **shader_inputs)
    if texels:
        link_packed_texture(blender, panel, *texels)
    _, planner, segmentation = open_yard()
    assert (find_fridge(planner) in segmentation.indirectly_visible_indices) == is_reflected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "shader_inputs"),
    [
        (0.04, {"Metallic": 1, "Roughness": 0.0}),
        (0.07, {"Metallic": 1, "Roughness": 0.12}),
        (0.2, {"Roughness": 0.0}),
    ],
    ids=["tiny_mirror", "small_chrome", "black_gloss"],
)
def test_small_or_faint_distant_reflection_is_removed(blender, open_yard, size, shader_inputs):
    color = (0.9, 0.9, 0.9) if "Metallic" in shader_inputs else (0.01, 0.01, 0.01)
    get_shader(blender.data.objects["Red_Fridge"]).inputs["Base Color"].default_value = (0.9, 0.02, 0.02, 1)
    center = np.array([1.5, -1.2, 0.9])
    plate = add_block(blender, "panel", (0, 0, 0), (size, size, 0.002), color, **shader_inputs)
    directions = np.array([CAMERA.position, (-1.2, 0, 0.6)]) - center
    normal = (directions / np.linalg.norm(directions, axis=1, keepdims=True)).sum(axis=0)
    plate.location = center
    plate.rotation_euler = 0, np.arccos(normal[2] / np.linalg.norm(normal)), np.arctan2(normal[1], normal[0])
    context, planner, _ = open_yard()
    states = [planner.state, planner.state.remove_objects(find_fridge(planner))]
    before, after = context.render_states(states, EditScope.LOCAL)
    expected = context.render_states(states[1:], EditScope.GLOBAL, exposure=before.exposure)[0].pixels.astype(
        int
    )
    x, y = CAMERA.project(center)[0].astype(int)
    window = np.s_[y - 3 : y + 4, x - 3 : x + 4]
    change = np.abs(before.pixels - expected)[window].max()
    assert change > 10
    assert np.abs(after.pixels - expected)[window].max() < change / 3


@pytest.mark.parametrize(("is_merged", "expected_reason"), [(False, None), (True, "lookalike_in_view")])
def test_two_stools_in_one_mesh_are_not_counted_as_one(blender, open_yard, is_merged, expected_reason):
    stools = [
        add_block(blender, "Stool", (x, -1, 0.35), (0.25, 0.25, 0.7), (0.1, 0.2, 0.7))
        for x in (0.3, 0.56, 1.2)
    ]
    if is_merged:
        for blender_object in blender.context.scene.objects:
            blender_object.select_set(blender_object in stools[:2])
        blender.context.view_layer.objects.active = stools[0]
        blender.ops.object.join()
    add_block(blender, "Stool", (-0.3, -1, 0.35), (0.25, 0.25, 0.7), (0.1, 0.2, 0.7))
    _, planner, segmentation = open_yard()
    (question,) = list_counting_questions(segmentation)
    assert planner.evaluate_question(question, segmentation)[-1].reason == expected_reason
    assert is_merged or question.answer == "4"
