from itertools import zip_longest

import numpy as np
import pytest

from assets_manifest.asset import Asset
from engine.geometry.camera import Camera
from engine.geometry.scene_map import STRUCTURE
from engine.imaging.exposure import LUMINANCE_WEIGHTS
from tests.engine.scene_analysis.block_scenes import (
    CUBE_TRIANGLES,
    SHELL,
    make_block,
    make_furniture,
    make_room,
    make_village,
)
from tests.model_files import encode_data_uri, encode_png, write_gltf

FURNITURE = make_furniture(np.random.default_rng(0))
ROOM_VIEWPOINT = (-3, 0, 1.6), (3.5, 0, 1.6)  # towards the window
VILLAGE_VIEWPOINT = (0, -30, 6), (0, 0, 3)


@pytest.fixture
def open_test_scene(blender, tmp_path):
    """Returns a function that adds blocks to the scene, saves it, and opens it as a scene file."""
    from blender_scripts.scene.meshes import add_object
    from blender_scripts.scene.scene_files import open_scene_file

    def open_blocks(blocks, scale=1.0, materials=(), **asset_fields):
        for mesh_block, material in zip_longest(blocks, materials):
            mesh = blender.data.meshes.new("Mesh")
            mesh.from_pydata((mesh_block.corners * scale).tolist(), [], CUBE_TRIANGLES.tolist())
            if material:
                mesh.materials.append(material)
            add_object("Mesh", mesh)
        blender.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"), copy=True)
        return open_scene_file(Asset(tmp_path / "scene.blend", "", **asset_fields))

    return open_blocks


def render_luminance_and_depth(scene, position, target):
    """Returns the luminance and depth of a 32x32 render. `position` and `target` are in meters."""
    from blender_scripts.rendering.renderer import Renderer

    camera = Camera.create_look_at(
        np.array(position) * scene.units_per_meter, np.array(target) * scene.units_per_meter, 70, (32, 32)
    )
    frame = Renderer("standard", scene.units_per_meter).render(camera)
    return frame.color @ LUMINANCE_WEIGHTS, frame.depth


def add_point_light(position, watts):
    from assets_manifest.builtin.blueprint import PointLight
    from blender_scripts.scene.sky import add_light

    add_light(PointLight(position, 0.05, watts))


def list_light_types(blender):
    return sorted(
        scene_object.data.type
        for scene_object in blender.context.scene.objects
        if scene_object.type == "LIGHT"
    )


@pytest.mark.parametrize("scale", [1, 100])
def test_a_dark_room_gets_daylight_and_a_view_in_any_unit(blender, open_test_scene, scale):
    scene = open_test_scene(make_room() + FURNITURE, scale)
    luminance, depth = render_luminance_and_depth(scene, *ROOM_VIEWPOINT)
    inside, window_view = luminance[np.isfinite(depth)], luminance[np.isinf(depth)]
    assert (scene.indoors, scene.units_per_meter, len(scene.objects)) == (True, scale, 6)
    assert list_light_types(blender) == ["AREA", "POINT", "SUN"]
    assert 0.3 < np.median(inside) < 3
    assert np.percentile(inside, 5) > 0.1 * np.median(inside)
    assert np.median(window_view) > 0.3 * np.median(inside)
    assert luminance.max() < 8 * np.median(inside), "a light source is visible"


def test_windowless_room_gets_only_fill_light(blender, open_test_scene):
    luminance, _ = render_luminance_and_depth(
        open_test_scene(make_room(window=False) + FURNITURE), *ROOM_VIEWPOINT
    )
    assert list_light_types(blender) == ["POINT"]
    assert np.percentile(luminance, 5) > 0.1


@pytest.mark.parametrize("watts", [0.1, 5000])
def test_well_lit_room_is_not_modified(blender, open_test_scene, watts):
    add_point_light((0, 0, 2.2), watts)
    blocks = make_room() + FURNITURE
    open_test_scene(blocks)
    assert len(blender.context.scene.objects) == len(blocks) + 1
    assert blender.context.scene.world is None


def test_light_outside_room_does_not_prevent_relighting(open_test_scene):
    add_point_light((0, 20, 2), 100)
    luminance, _ = render_luminance_and_depth(open_test_scene(make_room() + FURNITURE), *ROOM_VIEWPOINT)
    assert np.percentile(luminance, 5) > 0.05


def test_scene_without_environment_gets_sky_and_ray_castable_ground(open_test_scene):
    scene = open_test_scene(make_village())
    luminance, depth = render_luminance_and_depth(scene, *VILLAGE_VIEWPOINT)
    assert not scene.indoors
    assert np.isinf(depth[0]).all() and np.isfinite(depth[16:]).all()
    assert np.percentile(luminance, 2) > 0.02
    hit = scene.rays.cast_rays(np.array([500.0, 0, 10]), np.array([0, 0, -1.0]))
    assert hit.distance[0] == pytest.approx(10.5, abs=0.05)
    assert scene.triangle_object_indices[hit.triangle[0]] == STRUCTURE


def test_sky_mesh_is_not_a_ceiling_and_does_not_block_daylight(open_test_scene):
    scene = open_test_scene([*make_village(), make_block(SHELL, "Sky", (-400, -400, -400), (400, 400, 400))])
    assert not scene.indoors
    assert np.median(render_luminance_and_depth(scene, *VILLAGE_VIEWPOINT)[0][20:]) > 0.2


@pytest.fixture
def unlit_material(blender, tmp_path):
    """A textured red material, as the glTF importer builds it for KHR_materials_unlit."""
    unlit = {
        "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}},
        "extensions": {"KHR_materials_unlit": {}},
    }
    blender.ops.import_scene.gltf(
        filepath=str(write_gltf(tmp_path / "a.glb", encode_data_uri(encode_png()), materials=[unlit]))
    )
    blender.data.batch_remove(list(blender.data.objects))
    return blender.data.materials[0]


def test_unlit_room_keeps_baked_lighting_and_illuminates_objects(blender, open_test_scene, unlit_material):
    scene = open_test_scene(make_room() + FURNITURE, materials=[unlit_material] * len(make_room()))
    luminance, depth = render_luminance_and_depth(scene, *ROOM_VIEWPOINT)
    assert scene.indoors and not scene.surfaces.see_through.any()
    assert list_light_types(blender) == []
    assert np.median(luminance) == pytest.approx(LUMINANCE_WEIGHTS[0], rel=0.05)
    assert np.percentile(luminance[np.isfinite(depth)], 1) > 0.02


def test_unlit_objects_in_a_lit_room_are_lit(blender, open_test_scene, unlit_material):
    from blender_scripts.importing.unlit_materials import find_emitters

    name = unlit_material.name
    assert find_emitters(name)
    open_test_scene(FURNITURE + make_room(), materials=[unlit_material] * len(FURNITURE))
    assert name in blender.data.materials and not find_emitters(name)
    assert list_light_types(blender)


def test_a_duplicated_floor_is_not_black(open_test_scene):
    from blender_scripts.scene.surfaces import read_surfaces

    scene = open_test_scene(make_room() * 2 + FURNITURE)
    assert np.percentile(render_luminance_and_depth(scene, *ROOM_VIEWPOINT)[0], 10) > 0.05
    np.testing.assert_allclose(scene.surfaces.vertices, read_surfaces().vertices, atol=1e-5)


def test_manifest_sets_scene_type_and_scale(open_test_scene):
    scene = open_test_scene(make_village(), name="village", size=(4, 4, 0.85))
    assert (scene.scene_type, scene.units_per_meter) == ("village", pytest.approx(10))


def test_object_name_is_not_a_scene_type(open_test_scene):
    assert open_test_scene(make_village(), name="barn").scene_type is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "indoors", "names", "min_focus_count", "has_added_lights"),
    [
        ("breakfast_room", True, set(), 7, True),
        ("furnished_living_room", True, {"sofa", "stool", "cabinet", "tall cabinet", "bookshelves"}, 5, True),
        ("grey_white_room", True, set(), 4, True),
        ("japanese_classroom", True, set(), 40, True),
        ("low_poly_farm", False, {"barn", "well"}, 6, True),
        ("white_room", True, set(), 6, False),
    ],
)
def test_real_scenes(blender, shared_data, name, indoors, names, min_focus_count, has_added_lights):
    from blender_scripts.scene.scene_files import open_scene_file

    scene = open_scene_file(Asset(shared_data / "scenes" / f"{name}.glb", ""))
    foci = [scene_object for scene_object in scene.objects if scene_object.salience]
    assert scene.indoors == indoors
    assert {scene_object.name for scene_object in foci} - {None, "windmill"} == names
    assert len(foci) >= min_focus_count
    assert bool(list_light_types(blender)) == has_added_lights
    if indoors:
        assert scene.camera_region.diagonal < 16 * scene.units_per_meter
        assert max(scene_object.bounds.diagonal for scene_object in foci) < 3.3 * scene.units_per_meter
