import numpy as np
import pytest

from engine.geometry.camera import Camera
from tests.support import hard_room


@pytest.fixture
def room(blender):
    hard_room.build_room(blender)
    from blender_scripts.rendering.renderer import Renderer

    return Renderer("standard", passes=("normal",))


def render_with_shared_light(renderer, cameras, seed=1):
    from blender_scripts.rendering.shared_light import render_views

    return render_views(renderer, cameras, seed)


def render_raw_color(renderer, camera, samples, seed=7):
    renderer.set_camera(camera, seed)
    return renderer.render_raw_passes(samples)["Combined"]


@pytest.mark.slow
@pytest.mark.parametrize("quality", ["standard", "high"])
def test_difficult_materials_keep_brightness_and_depth_stays_exact(room, monkeypatch, quality):
    monkeypatch.setattr("blender_scripts.rendering.shared_light.BAND_PIXELS", 5000)
    room.quality = quality
    cameras = hard_room.create_cameras()
    references = np.array([render_raw_color(room, camera, 96) for camera in cameras])
    room.reset_persistent_data()
    plain = [room.render(camera) for camera in cameras]
    frames = render_with_shared_light(room, cameras)
    assert not np.array_equal(frames[0].color, plain[0].color)
    for shared_result, plain_result in zip(frames, plain, strict=True):
        assert (
            np.isclose(shared_result.depth, plain_result.depth, rtol=1e-3).mean() > 0.999
        )  # edges may round
    shared_result, plain_result = (np.array([frame.color for frame in group]) for group in (frames, plain))
    masks = [
        hard_room.compute_patch_masks(camera, frame.depth)
        for camera, frame in zip(cameras, frames, strict=True)
    ]
    for name in hard_room.PATCHES:
        mask = np.array([view_masks[name] for view_masks in masks])
        assert mask.sum() > 30, name
        reference = references[mask].mean()
        assert abs(shared_result[mask].mean() - reference) < 0.07 * reference, name  # a tenth of a stop
        assert (
            np.abs(shared_result - references)[mask].mean()
            < 1.35 * np.abs(plain_result - references)[mask].mean()
        ), name


@pytest.mark.slow
def test_reused_scene_renders_same_images_as_fresh_scene(room, blender, blender_session):
    cameras = hard_room.create_cameras((48, 48))
    plain = room.render(cameras[0])
    render_with_shared_light(room, cameras[::-1], seed=2)
    warm = render_with_shared_light(room, cameras)
    assert np.array_equal(room.render(cameras[0]).color, plain.color)

    blender_session.clear_scene()
    hard_room.build_room(blender)
    for old, new in zip(
        warm, render_with_shared_light(type(room)("standard", passes=("normal",)), cameras), strict=True
    ):
        assert np.array_equal(old.color, new.color) and np.array_equal(old.normal, new.normal)


@pytest.mark.slow
def test_bounce_cache_reduces_noise_without_bias_or_light_leaks(room):
    from blender_scripts.rendering import albedo, bounce_cache

    cameras = hard_room.create_cameras()
    camera = cameras[-1]
    reference = render_raw_color(room, camera, 96)
    noise = np.std(render_raw_color(room, camera, 4, 1) - render_raw_color(room, camera, 4, 2))
    masks = hard_room.compute_patch_masks(camera, room.render(camera).depth)
    albedo.add_albedo_aov()
    with bounce_cache.populate_cache(room, cameras, 1.2, 150_000, 0, albedo.ALBEDO_PASS):
        cached = render_raw_color(room, camera, 96)
        assert (
            np.std(render_raw_color(room, camera, 4, 1) - render_raw_color(room, camera, 4, 2)) < 0.95 * noise
        )
    for name in ("wall", "shade behind the thin screen", "contact shadow"):
        assert cached[masks[name]].mean() == pytest.approx(reference[masks[name]].mean(), rel=0.03), name


@pytest.mark.slow
@pytest.mark.parametrize("obstacle", ["haze", "a GPU", "open sky", "few views"])
def test_unsupported_conditions_fall_back_to_plain_cycles(
    room, blender, blender_session, monkeypatch, obstacle
):
    from engine.seeds import derive_seed

    cameras = hard_room.create_cameras((32, 32))
    if obstacle == "haze":
        tree = blender.data.materials[0].node_tree
        fog = tree.nodes.new("ShaderNodeVolumeAbsorption")
        tree.links.new(fog.outputs[0], tree.get_output_node("CYCLES").inputs["Volume"])
    elif obstacle == "a GPU":
        monkeypatch.setattr(blender_session.current, "device", "CUDA")
    elif obstacle == "open sky":
        blender.data.objects["Cube"].hide_render = True
    else:
        cameras = cameras[:4]
    first = render_with_shared_light(room, cameras)[0]
    assert np.array_equal(first.color, room.render(cameras[0], derive_seed(1, 0)).color)


@pytest.mark.slow
@pytest.mark.parametrize("base_color", [(0, 0, 0), (1, 0, 0), (-0.5, 0, 0.8), (np.nan, 0.5, 0.5)])
def test_saturated_negative_or_nan_albedo_matches_plain_cycles(blender, monkeypatch, base_color):
    from blender_scripts.rendering.renderer import Renderer
    from blender_scripts.scene.backdrops import set_uniform_light

    monkeypatch.setattr("blender_scripts.rendering.shared_light.MAX_SKY_FRACTION", 1)
    blender.ops.mesh.primitive_plane_add(size=100)
    material = blender.data.materials.new("checked")
    blender.context.object.data.materials.append(material)
    tree = material.node_tree
    checker, color = tree.nodes.new("ShaderNodeTexChecker"), tree.nodes.new("ShaderNodeVertexColor")
    colors = blender.context.object.data.color_attributes.new("paint", "FLOAT_COLOR", "POINT")
    colors.data.foreach_set("color", [*base_color, 1] * 4)
    color.layer_name, checker.inputs["Scale"].default_value = "paint", 3000
    tree.links.new(color.outputs[0], checker.inputs["Color2"])
    tree.links.new(checker.outputs[0], tree.nodes["Principled BSDF"].inputs["Base Color"])
    set_uniform_light((1, 1, 1))
    renderer, cameras = Renderer("standard"), hard_room.create_cameras((32, 32))
    shared_result = render_with_shared_light(renderer, cameras)[0].color
    np.testing.assert_allclose(
        shared_result.mean((0, 1)), render_raw_color(renderer, cameras[0], 64).mean((0, 1)), rtol=0.06
    )


@pytest.mark.slow
def test_image_larger_than_a_tile_is_complete(blender):
    from blender_scripts.rendering.renderer import Renderer

    blender.ops.mesh.primitive_plane_add(size=1000)
    renderer = Renderer("draft")
    renderer.set_camera(Camera.create_look_at(np.array([0, -1, 5]), np.zeros(3), 30, (2056, 2056)))
    assert np.isfinite(renderer.render_raw_passes(1)["Depth"]).all()
