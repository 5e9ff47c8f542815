from dataclasses import replace

import numpy as np
import pytest

from assets_manifest.builtin.blueprint import Blueprint, PlacedModel, TexturedSky
from assets_manifest.builtin.families.registry import FAMILIES
from assets_manifest.builtin.kit.boxes import create_box
from assets_manifest.builtin.kit.finishes import PAPER
from assets_manifest.builtin.kit.material import WHITE, Material, Texture
from assets_manifest.builtin.kit.sheets import create_panel
from assets_manifest.builtin.model import Model
from assets_manifest.builtin.worlds import plan_world
from engine.credits import BUILTIN_CREDIT, Credit
from engine.geometry.box import Box
from engine.geometry.camera import Camera
from engine.geometry.rays import generate_sphere_directions
from engine.geometry.scene_map import STRUCTURE
from tests.model_files import WEDGE, load_single_asset, write_gltf

CREDIT = Credit("CC-BY-4.0", "A carpenter")


@pytest.fixture
def build(blender):
    from blender_scripts.scene.blueprints import build_blueprint

    return build_blueprint


def render_view(position, target, size=(32, 32)):
    from blender_scripts.rendering.renderer import Renderer

    return Renderer("standard").render(Camera.create_look_at(np.array(position), np.array(target), 50, size))


def create_blueprint(*pieces):
    sky = TexturedSky(Texture(np.ones, ((4, 4),)))
    floor = create_box(PAPER, (20, 20, 1), (0, 0, -1), 0)
    return Blueprint("stage", floor, pieces, (), sky, Box(np.full(3, -9.0), np.full(3, 9.0)), False)


def attach_asset(model, path):
    asset = replace(
        load_single_asset(path), name="real thing", size=tuple(model.size), front="+Z", credit=CREDIT
    )
    return replace(model, asset=asset)


def test_room_maps_each_triangle_to_its_object(build):
    blueprint = plan_world("indoor", 3)
    scene = build(blueprint)
    assert sorted(scene_object.name for scene_object in scene.objects) == sorted(
        p.model.name for p in blueprint.placed_models
    )
    for index, scene_object in enumerate(scene.objects):
        bounds = scene.surfaces.compute_bounds(scene.triangle_object_indices == index)
        assert [*bounds.low, *bounds.high] == pytest.approx(
            [*scene_object.bounds.low, *scene_object.bounds.high], abs=1e-4
        )
    assert (scene.triangle_object_indices == STRUCTURE).sum() == len(blueprint.structure.triangles)
    assert (scene.scene_type, scene.indoors, scene.credits) == (blueprint.scene_type, True, (BUILTIN_CREDIT,))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_room_is_closed_and_lit(build, seed):
    scene = build(plan_world("indoor", seed))
    camera_position = np.array([0.3, 0.3, 1.7])
    assert (
        0.8
        < (scene.rays.cast_rays(camera_position, generate_sphere_directions(2000)).distance < 9).mean()
        < 1
    )
    assert 0.01 < np.median(render_view(camera_position, (-2, -1, 1)).color) < 2


def test_colors_and_textures_render_with_correct_orientation(build):
    def create_red_top_green_right_texture():
        steps = np.arange(16) >= 8
        return np.stack(np.broadcast_arrays(steps[:, None], steps[None], False), axis=-1) * 0.8

    textured_panel = create_panel(
        Material(WHITE, 1.0, texture=Texture(create_red_top_green_right_texture)), 2, 2
    )
    blue = create_box(Material((0.02, 0.02, 0.8), 0.42), (0.4, 0.4, 0.4))
    build(
        create_blueprint(
            PlacedModel(Model.create_from_parts("picture", textured_panel), (0, 0, 0)),
            PlacedModel(Model.create_from_parts("cube", blue), (0, -0.5, 0.8)),
        )
    )
    color = render_view((0, -2.2, 1), (0, 0, 1)).color
    assert [color[row, column].argmax() for row, column in ((5, 5), (26, 26), (16, 16))] == [0, 1, 2]


def test_a_model_is_added_as_one_object(blender):
    from blender_scripts.scene.meshes import add_model
    from blender_scripts.scene.surfaces import read_surfaces

    model = FAMILIES["radio"].build(1)
    scene_object = add_model(model, (1, 2, 3), 90)
    assert list(blender.context.scene.objects) == [scene_object]
    bounds = read_surfaces().compute_bounds()
    assert bounds.size == pytest.approx(model.size[[1, 0, 2]], abs=1e-5)
    assert [*bounds.center[:2], bounds.low[2]] == pytest.approx([1, 2, 3], abs=1e-5)


def test_asset_models_match_placeholder_bounds_and_add_credits(build, tmp_path):
    write_gltf(tmp_path / "chair.glb")
    chair = attach_asset(FAMILIES["chair"].build(0), tmp_path / "chair.glb")
    scene = build(create_blueprint(PlacedModel(chair, (0, 0, 0)), PlacedModel(chair, (3, 1, 0), 90)))
    assert [scene_object.name for scene_object in scene.objects] == ["real thing"] * 2
    assert [(scene.triangle_object_indices == index).sum() for index in (0, 1)] == [4, 4]
    assert scene.objects[0].bounds.size == pytest.approx(chair.size, abs=1e-4)
    assert scene.objects[1].bounds.size == pytest.approx(chair.size[[1, 0, 2]], abs=1e-4)
    assert scene.objects[1].bounds.center[:2] == pytest.approx([3, 1], abs=1e-4)
    assert set(scene.credits) == {BUILTIN_CREDIT, CREDIT}


def test_corrupt_asset_falls_back_to_builtin_model(build, tmp_path, caplog):
    path = tmp_path / "table.glb"
    write_gltf(path)
    table = PlacedModel(attach_asset(FAMILIES["dining table"].build(0), path), (0, 0, 0))
    path.write_bytes(b"not a model")
    mug = PlacedModel(FAMILIES["mug"].build(0), (0, 0, table.model.size[2]), base=table)
    scene = build(create_blueprint(table, mug))
    assert [scene_object.name for scene_object in scene.objects] == [table.model.name, mug.model.name]
    assert scene.credits == (BUILTIN_CREDIT,)
    assert str(path) in caplog.text


@pytest.mark.parametrize(("vertices", "stays"), [(WEDGE * (1, -1, 1), True), (WEDGE, False)])
def test_supported_object_is_kept_only_on_level_asset_surface(build, tmp_path, vertices, stays):
    write_gltf(tmp_path / "table.glb", vertices=vertices)
    table = PlacedModel(attach_asset(FAMILIES["dining table"].build(0), tmp_path / "table.glb"), (0, 0, 0))
    height = table.model.size[2]
    scene = build(
        create_blueprint(table, PlacedModel(FAMILIES["mug"].build(0), (-0.4, 0.2, height - 0.01), base=table))
    )
    assert [scene_object.bounds.low[2] for scene_object in scene.objects[1:]] == pytest.approx(
        [height] * stays, abs=1e-4
    )
