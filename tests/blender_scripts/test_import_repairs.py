"""An imported object renders isolated, shaded and without z-fighting, however its file was saved."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh

from engine.errors import AssetError
from engine.geometry.camera import Camera
from engine.geometry.rays import RayCaster
from engine.geometry.surfaces import compute_area_vectors
from tests.model_files import (
    WEDGE,
    WEDGE_FACES,
    add_textured_box,
    create_gltf_document,
    encode_data_uri,
    encode_png,
    export_scene,
    load_single_asset,
    write_file,
    write_gltf,
    write_obj,
)

SQUARE = [(-1, 0, 0), (1, 0, 0), (1, 2, 0), (-1, 2, 0)]
UNLIT = {"extensions": {"KHR_materials_unlit": {}}}
TEXTURED = {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}
EMISSIVE = {"emissiveTexture": {"index": 0}, "emissiveFactor": [1, 1, 1]}


@pytest.fixture
def load(blender_session, blender):
    """Imports a file as the only object, and returns its surfaces."""
    from blender_scripts.importing.importer import import_object, read_surfaces

    def load_object(path, **columns):
        blender_session.clear_scene()
        return read_surfaces(import_object(replace(load_single_asset(path), **columns)))

    return load_object


def render_color(surfaces, sky, direction=(0.3, -1.6, 0.5)):
    """Returns the (N, 3) colors of the object's pixels, under a uniform sky of radiance `sky`."""
    import bpy

    from blender_scripts.rendering.renderer import Renderer

    world = bpy.context.scene.world = bpy.data.worlds.new("sky")
    world.node_tree.nodes["Background"].inputs["Color"].default_value = (sky, sky, sky, 1)
    box = surfaces.compute_bounds()
    camera = Camera.create_look_at(box.center + box.diagonal * np.array(direction), box.center, 30, (24, 24))
    renderer = Renderer("standard", transparent=True)
    renderer.set_camera(camera)
    passes = renderer.render_raw_passes(8)
    return passes["Combined"][passes["Alpha"] > 0.99]


def assert_lit_and_red(surfaces):
    assert not surfaces.see_through.any()
    assert render_color(surfaces, sky=0).max() == 0
    red, green, _ = render_color(surfaces, sky=1).mean(axis=0)
    assert red > 0.5 and green < 0.2


def save_blend(blender, path):
    blender.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    return path


def add_emission(blender, strength=1.0, texture=None):
    """Gives the active object an emission-only red material."""
    material = blender.data.materials.new("emission")
    blender.context.object.data.materials.append(material)
    tree = material.node_tree
    emission = tree.nodes.new("ShaderNodeEmission")
    emission.inputs[0].default_value, emission.inputs[1].default_value = (1, 0, 0, 1), strength
    tree.links.new(emission.outputs[0], tree.get_output_node("CYCLES").inputs[0])
    if texture:
        colors = blender.context.object.data.color_attributes.new("paint", "FLOAT_COLOR", "POINT").data
        colors.foreach_set("color", [1, 0, 0, 1] * len(colors))
        node = tree.nodes.new("ShaderNodeVertexColor")
        node.layer_name = "paint"
        target = emission if texture == "through emission" else tree.get_output_node("CYCLES")
        tree.links.new(node.outputs[0], target.inputs[0])


@pytest.mark.parametrize("directory", ["own_ground_plane", "stray_speck_below", "unlit_scan"])
def test_repaired_crate_sample_matches_clean_sample(load, shared_data, directory):
    crates = shared_data.parent / "field" / "objects"
    clean = load(crates / "clean")
    expected = render_color(clean, sky=0.5)
    surfaces = load(crates / directory)
    np.testing.assert_allclose(surfaces.get_corners(), clean.get_corners(), atol=3e-4)
    np.testing.assert_allclose(render_color(surfaces, sky=0.5).mean(axis=0), expected.mean(axis=0), atol=0.02)


def test_ground_plane_and_stray_component_are_removed_before_scaling(load, tmp_path):
    plane = [(-9, 0, -9), (-9, 0, 9), (9, 0, 9), (9, 0, -9)]
    vertices = np.vstack([plane, WEDGE, WEDGE / 500 - (0, 4, 0)])
    path = write_obj(
        tmp_path / "a.obj", vertices=vertices, faces=[range(4), *WEDGE_FACES + 4, *WEDGE_FACES + 8]
    )
    surfaces = load(path, size=(0.1, 0.2, 0.3))
    assert len(surfaces.triangles) == 4
    assert [*surfaces.compute_bounds().low, *surfaces.compute_bounds().high] == pytest.approx(
        [-0.05, -0.1, 0, 0.05, 0.1, 0.3]
    )


@pytest.mark.parametrize("is_object_tilted", [False, True])
def test_object_on_tilted_ground_stands_upright(load, tmp_path, is_object_tilted):
    box = trimesh.creation.box((1, 3, 2)).apply_translation((0, 1.5, 0))
    tilt = trimesh.transformations.rotation_matrix(0.15, (1, 0, 2))[:3, :3]
    plane = np.array([(-9, 0, -9), (-9, 0, 9), (9, 0, 9), (9, 0, -9)]) @ tilt.T
    vertices = np.vstack([plane, box.vertices @ tilt.T if is_object_tilted else box.vertices])
    surfaces = load(write_obj(tmp_path / "a.obj", vertices=vertices, faces=[range(4), *box.faces + 4]))
    assert surfaces.compute_bounds().size == pytest.approx([1, 2, 3], abs=1e-3)


def test_removing_stray_instance_keeps_shared_mesh(load, tmp_path):
    nodes = [{"mesh": 0, "translation": [0, -5, 0], "scale": [0.002] * 3}, {"mesh": 0}]
    surfaces = load(write_gltf(tmp_path / "a.glb", nodes=nodes, scenes=[{"nodes": [0, 1]}]))
    assert surfaces.compute_bounds().size == pytest.approx([1, 2, 3])


@pytest.mark.parametrize(
    "material",
    [
        TEXTURED | UNLIT,
        {"pbrMetallicRoughness": {"baseColorFactor": [1, 0, 0, 1]}} | UNLIT,
        {"pbrMetallicRoughness": {"baseColorFactor": [0, 0, 0, 1]}} | EMISSIVE,
        {"pbrMetallicRoughness": {"baseColorFactor": [0, 0, 0, 1], "baseColorTexture": {"index": 0}}}
        | EMISSIVE,
        TEXTURED | EMISSIVE,
    ],
)
def test_unlit_gltf_material_is_lit(load, tmp_path, material):
    assert_lit_and_red(
        load(write_gltf(tmp_path / "a.glb", encode_data_uri(encode_png()), materials=[material]))
    )


def test_unlit_cutout_keeps_transparency(load, tmp_path):
    materials = [TEXTURED | UNLIT | {"alphaMode": "MASK"}]
    surfaces = load(
        write_gltf(tmp_path / "a.glb", encode_data_uri(encode_png((255, 0, 0, 0))), materials=materials)
    )
    assert surfaces.see_through.all()
    assert len(render_color(surfaces, sky=1)) == 0


@pytest.mark.parametrize("material", ["Kd 0 0 0\nKe 1 1 1\nmap_Ke red.png", "Ke 1 1 1\nmap_Kd red.png"])
def test_emissive_obj_material_is_lit(load, tmp_path, material):
    (tmp_path / "red.png").write_bytes(encode_png())
    assert_lit_and_red(load(write_obj(tmp_path / "a.obj", material)))


@pytest.mark.parametrize("suffix", [".fbx", ".usdz"])
def test_exported_emission_only_material_is_lit(blender, load, tmp_path, suffix):
    add_textured_box(blender, tmp_path, "Emission Color")
    inputs = blender.data.materials["wood"].node_tree.nodes["Principled BSDF"].inputs
    inputs["Emission Strength"].default_value, inputs["Base Color"].default_value = 1, (0, 0, 0, 1)
    assert_lit_and_red(load(export_scene(blender, tmp_path / f"a{suffix}").path))


@pytest.mark.parametrize("texture", [None, "through emission", "direct"])
def test_emission_only_blend_material_is_lit(blender, load, tmp_path, texture):
    blender.ops.mesh.primitive_cube_add()
    add_emission(blender, texture=texture)
    assert_lit_and_red(load(save_blend(blender, tmp_path / "a.blend")))


@pytest.mark.parametrize("texture", [None, "through emission"])
def test_an_emission_strength_below_one_scales_the_lit_color(blender, load, tmp_path, texture):
    blender.ops.mesh.primitive_cube_add()
    add_emission(blender, strength=0.2, texture=texture)
    surfaces = load(save_blend(blender, tmp_path / "a.blend"))
    assert render_color(surfaces, sky=0).max() == 0
    assert render_color(surfaces, sky=1).mean(axis=0) == pytest.approx([0.2, 0, 0], abs=0.02)


@pytest.mark.parametrize("kind", ["screen", "bulb on a base", "bare bulb"])
def test_light_source_stays_emissive(blender, load, tmp_path, kind):
    if kind != "bare bulb":
        blender.ops.mesh.primitive_cube_add(scale=(1, 0.05, 1))
    if kind == "screen":
        blender.ops.mesh.primitive_plane_add(location=(0, -0.06, 0), rotation=(np.pi / 2, 0, 0))
        add_emission(blender, texture="through emission")
    else:
        blender.ops.mesh.primitive_ico_sphere_add(location=(0, 0, 2))
        add_emission(blender, strength=10 if kind == "bare bulb" else 1)
    assert render_color(load(save_blend(blender, tmp_path / "a.blend")), sky=0)[:, 0].max() > 0.9


def test_polygon_with_hole_that_was_triangulated_as_fan_is_restored(load, tmp_path):
    hole = [(-0.5, 0.5, 0), (-0.5, 1.5, 0), (0.5, 1.5, 0), (0.5, 0.5, 0)]
    outline = [1, 2, 3, 0, 4, 5, 6, 7, 4, 0]
    vertices = np.array(SQUARE + hole)[outline]
    fan = [(0, index, index + 1) for index in range(1, len(outline) - 1)]
    surfaces = load(write_obj(tmp_path / "frame.obj", vertices=vertices, faces=fan))
    assert np.linalg.norm(compute_area_vectors(surfaces.get_corners()), axis=1).sum() == pytest.approx(3)
    assert np.isinf(
        RayCaster(surfaces).cast_rays(np.array([0.1, -1, 0.9]), np.array([0, 1.0, 0])).distance
    ).all()


def test_washing_machine_sample_window_is_not_covered(load, shared_data):
    surfaces = load(shared_data / "objects" / "sh3d_washing_machine.glb")
    origins = np.array([(x, -1, 0.41 + z) for x in (-0.06, 0.06) for z in (-0.06, 0.06)])
    hits = RayCaster(surfaces).cast_rays(origins, np.array([0, 1.0, 0]))
    assert {surfaces.parts[part].material for part in surfaces.part[hits.triangle]} == {
        "white-metal-textured"
    }


def test_duplicate_instances_of_one_mesh_are_not_black(load, tmp_path):
    materials = [{"pbrMetallicRoughness": {"metallicFactor": 0}}]
    nodes = {"nodes": [{"mesh": 0}] * 3, "scenes": [{"nodes": [0, 1, 2]}]}
    path = write_gltf(tmp_path / "a.glb", encode_data_uri(encode_png()), materials=materials, **nodes)
    assert render_color(load(path), sky=1, direction=(1, -1.3, 0.4)).min() > 0.7


def test_double_sided_export_whose_sides_share_vertices_is_not_black(load, tmp_path):
    box = trimesh.creation.box()
    quads = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    faces = [*quads, *box.faces[:, ::-1]]
    surfaces = load(write_obj(tmp_path / "a.obj", "Kd 1 1 1", vertices=box.vertices, faces=faces))
    assert render_color(surfaces, sky=1).min() > 0.7


def test_overlaps_that_cannot_be_separated_are_rejected(blender, load, tmp_path):
    path = write_obj(tmp_path / "a.obj", vertices=SQUARE * 40, faces=np.arange(160).reshape(-1, 4))
    with pytest.raises(AssetError, match="overlapping faces") as raised:
        load(path)
    assert raised.value.reason == "coincident_faces"
    assert not blender.data.objects


def test_point_cloud_beside_mesh_is_rejected(blender, load, tmp_path):
    blender.ops.mesh.primitive_cube_add()
    cloud = blender.data.meshes.new("cloud")
    cloud.from_pydata(np.random.default_rng(0).random((300, 3)).tolist(), [], [])
    blender.context.scene.collection.objects.link(blender.data.objects.new("cloud", cloud))
    blender.ops.export_scene.gltf(filepath=str(tmp_path / "a.glb"), use_mesh_vertices=True)
    with pytest.raises(AssetError, match="300 points") as raised:
        load(tmp_path / "a.glb")
    assert raised.value.reason == "unsupported_geometry"


def write_gltf_with_splats(directory):
    extension, document = "KHR_gaussian_splatting", create_gltf_document()
    document["accessors"] += [
        {"bufferView": 0, "componentType": 5126, "count": 9, "type": kind}
        for kind in ("VEC3", "VEC4", "SCALAR")
    ]
    accessors = {"SCALE": 1, "ROTATION": 2, "OPACITY": 3, "SH_DEGREE_0_COEF_0": 1}
    attributes = {"POSITION": 1} | {f"{extension}:{name}": index for name, index in accessors.items()}
    extensions = {extension: {"kernel": "ellipse", "colorSpace": "srgb_rec709_display"}}
    document["meshes"] += [{"primitives": [{"mode": 0, "attributes": attributes, "extensions": extensions}]}]
    document |= {"nodes": [{"mesh": 0}, {"mesh": 1}], "scenes": [{"nodes": [0, 1]}]}
    return write_gltf(directory / "a.glb", extensionsUsed=[extension], **document)


def write_usd_with_splats(directory):
    content = b'#usda 1.0\ndef Cube "base" {}\ndef ParticleField3DGaussianSplat "plant" {}\n'
    return write_file(directory / "a.usda", content)


@pytest.mark.parametrize("write", [write_gltf_with_splats, write_usd_with_splats])
def test_gaussian_splats_beside_mesh_are_rejected(load, tmp_path, write):
    with pytest.raises(AssetError, match="Gaussian splats") as raised:
        load(write(tmp_path))
    assert raised.value.reason == "unsupported_geometry"
