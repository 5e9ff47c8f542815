"""Object placement, scene isolation, all formats, and invalid files."""

from dataclasses import replace

import DracoPy
import numpy as np
import pytest

from assets_manifest import limits
from assets_manifest.resolve import resolve_assets
from engine.errors import AssetError
from tests.model_files import (
    WEDGE,
    WEDGE_FACES,
    add_textured_box,
    encode_data_uri,
    encode_png,
    export_scene,
    load_single_asset,
    write_gltf,
)


@pytest.fixture
def importing(blender):
    from blender_scripts.importing import importer as importing

    return importing


def list_data_block_names(bpy):
    kinds = (
        "objects",
        "meshes",
        "materials",
        "images",
        "lights",
        "cameras",
        "scenes",
        "worlds",
        "collections",
    )
    return {
        kind: sorted(getattr(bpy.data, kind).keys()) for kind in (*kinds, "actions", "armatures", "libraries")
    }


@pytest.mark.parametrize("suffix", [".glb", ".gltf", ".blend", ".obj", ".fbx", ".usda", ".usdc", ".usdz"])
def test_every_format_imports_upright_and_leaks_no_data(blender, importing, tmp_path, suffix):
    add_textured_box(blender, tmp_path)
    blender.ops.object.light_add()
    blender.ops.object.camera_add()
    asset = export_scene(blender, tmp_path / f"box{suffix}")
    before = list_data_block_names(blender)
    root = importing.import_object(asset)
    bounds = importing.read_surfaces(root).compute_bounds()
    assert [*bounds.low, *bounds.high] == pytest.approx([-0.5, -1, 0, 0.5, 1, 3], abs=1e-4)
    assert np.array_equal(root.matrix_world, np.eye(4))
    assert sorted(scene_object.type for scene_object in blender.context.scene.objects) == ["EMPTY", "MESH"]
    assert [tuple(image.size) for image in blender.data.images] == [(4, 4)]
    importing.remove_object(root)
    assert list_data_block_names(blender) == before

    importing.import_scene(asset)
    assert importing.read_surfaces().compute_bounds().center == pytest.approx([5, 5, 5], abs=1e-4)
    if suffix not in {".obj", ".glb", ".gltf"}:  # those were exported without lights
        assert len(blender.data.lights) == 1


@pytest.mark.parametrize("suffix", [".gltf", ".blend", ".obj", ".fbx", ".usda", ".usdc"])
def test_external_texture_is_hashed_and_required(blender, importing, tmp_path, suffix):
    add_textured_box(blender, tmp_path)
    asset = export_scene(blender, tmp_path / f"box{suffix}")
    [texture] = [path for path in asset.side_files if path.suffix == ".png"]
    texture.write_bytes(encode_png((0, 0, 255)))
    assert load_single_asset(asset.path).content_hash != asset.content_hash
    for copy in list(tmp_path.rglob("wood.png")):
        copy.unlink()
    for load in (importing.import_object, importing.import_scene):
        with pytest.raises(AssetError, match=r"wood\.png is missing"):
            load(asset)


@pytest.mark.parametrize("suffix", [".blend", ".fbx", ".usda", ".usdc", ".usdz"])
def test_truncated_file_raises_asset_error(blender, importing, tmp_path, suffix):
    add_textured_box(blender, tmp_path)
    asset = export_scene(blender, tmp_path / f"box{suffix}")
    asset.path.write_bytes(asset.path.read_bytes()[: asset.path.stat().st_size // 2])
    with pytest.raises(AssetError) as raised:
        importing.import_object(asset)
    assert raised.value.reason in {"corrupt_file", "import_failed"}


@pytest.mark.parametrize(
    ("front", "nose"), [("+Z", (0, 0, 1)), ("-Z", (0, 0, -1)), ("+X", (1, 0, 0)), ("-X", (-1, 0, 0))]
)
def test_front_is_aligned_with_minus_y_at_manifest_size(importing, tmp_path, front, nose):
    vertices = np.array([[-1, 0, -1], [1, 0, 1], [1, 0, -1], (5 * nose[0], 1, 5 * nose[2])], np.float32)
    asset = replace(
        load_single_asset(write_gltf(tmp_path / "a.glb", vertices=vertices)),
        front=front,
        size=(0.2, 0.8, 0.5),
    )
    placed = importing.read_surfaces(importing.import_object(asset)).vertices
    assert placed[placed[:, 2].argmax()] == pytest.approx([0, -0.4, 0.5], abs=1e-5)
    assert np.ptp(placed, axis=0) == pytest.approx([0.2, 0.8, 0.5], abs=1e-5)


def test_rotated_roots_stay_aligned_under_non_uniform_scale(importing, tmp_path):
    nodes = [
        {"mesh": 0, "translation": [9, 4, 0]},
        {"mesh": 0, "rotation": [0, 0, 0.6, 0.8], "scale": [-1, 1, 1]},
    ]
    asset = load_single_asset(write_gltf(tmp_path / "a.glb", nodes=nodes, scenes=[{"nodes": [0, 1]}]))
    importing.import_scene(asset)
    original = importing.read_surfaces()
    low, size = original.compute_bounds().low, original.compute_bounds().size
    placed = importing.read_surfaces(importing.import_object(replace(asset, size=(1, 1, 1))))
    assert placed.get_corners() == pytest.approx(
        (original.get_corners() - low) / size - [0.5, 0.5, 0], abs=1e-5
    )


def test_rigged_morphed_model_is_measured_as_posed(blender, importing, tmp_path):
    blender.ops.object.armature_add()
    rig = blender.context.object
    blender.ops.mesh.primitive_cube_add(size=0.2)
    cube = blender.context.object
    cube.parent = rig
    cube.vertex_groups.new(name="Bone").add(range(8), 1, "REPLACE")
    cube.modifiers.new("skin", "ARMATURE").object = rig
    cube.shape_key_add()
    wide = cube.shape_key_add()
    for point in wide.data:
        point.co.x *= 2
    wide.value = 1
    for frame, stretch in ((1, 3), (50, 9)):
        rig.pose.bones[0].scale.y = stretch
        rig.pose.bones[0].keyframe_insert("scale", frame=frame)
    asset = export_scene(blender, tmp_path / "rigged.glb")
    blender.context.scene.frame_set(50)
    before = list_data_block_names(blender)
    root = importing.import_object(asset)
    assert importing.read_surfaces().compute_bounds().size == pytest.approx([0.4, 0.2, 0.6], abs=1e-4)
    importing.remove_object(root)
    assert list_data_block_names(blender) == before
    importing.import_scene(asset)
    blender.context.scene.frame_set(50)
    assert importing.read_surfaces().compute_bounds().size == pytest.approx([0.4, 0.2, 0.6], abs=1e-4)


def test_draco_is_decoded(importing, tmp_path):
    packed, draco = DracoPy.encode(WEDGE, WEDGE_FACES), "KHR_draco_mesh_compression"
    positions = {"attributes": {"POSITION": 0}}
    path = write_gltf(
        tmp_path / "a.glb",
        extensionsUsed=[draco],
        extensionsRequired=[draco],
        meshes=[
            {"primitives": [positions | {"indices": 1, "extensions": {draco: positions | {"bufferView": 0}}}]}
        ],
        accessors=[
            {"componentType": 5126, "count": 4, "type": "VEC3"},
            {"componentType": 5123, "count": 12, "type": "SCALAR"},
        ],
        bufferViews=[{"buffer": 0, "byteLength": len(packed)}],
        buffers=[{"byteLength": len(packed), "uri": encode_data_uri(packed)}],
    )
    root = importing.import_object(load_single_asset(path))
    assert importing.read_surfaces(root).compute_bounds().size == pytest.approx([1, 2, 3], abs=1e-2)


def test_import_and_removal_leave_scene_unchanged(blender, importing, tmp_path):
    blender.ops.mesh.primitive_plane_add(size=10)
    blender.data.materials.new("not used yet")
    scene, floor, before = blender.context.scene, blender.context.object, list_data_block_names(blender)
    asset = load_single_asset(write_gltf(tmp_path / "a.glb", encode_data_uri(encode_png())))
    first, second = importing.import_object(asset), importing.import_object(asset)
    second.location.x = 20
    importing.remove_object(first)
    assert (blender.context.scene, blender.context.object) == (scene, floor)
    assert importing.read_surfaces(second).compute_bounds().center == pytest.approx([20, 0, 1.5])
    assert len(importing.read_surfaces().triangles) == 2 + 4
    importing.remove_object(second)
    assert list_data_block_names(blender) == before


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"nodes": [{"name": "nothing"}]}, "no_geometry"),
        ({"vertices": WEDGE * 0}, "no_geometry"),
        (
            {"nodes": [{"children": [1], "scale": [1e30] * 3}, {"mesh": 0, "scale": [1e30] * 3}]},
            "invalid_geometry",
        ),
        ({"extensionsRequired": ["ACME_x"], "extensionsUsed": ["ACME_x"]}, "unsupported_extension"),
        ({"bufferViews": []}, "import_failed"),
        ({"texture_uri": encode_data_uri(b"not an image")}, "corrupt_texture"),
    ],
)
def test_invalid_object_reports_reason_and_leaks_no_data(blender, importing, tmp_path, changes, reason):
    before = list_data_block_names(blender)
    with pytest.raises(AssetError) as raised:
        importing.import_object(load_single_asset(write_gltf(tmp_path / "a.glb", **changes)))
    assert raised.value.reason == reason
    assert "Traceback" not in raised.value.detail
    assert list_data_block_names(blender) == before


def test_triangles_are_counted_after_import_too(blender, importing, tmp_path, monkeypatch):
    blender.ops.mesh.primitive_cube_add()
    asset = export_scene(blender, tmp_path / "a.fbx")
    monkeypatch.setattr(limits, "MAX_TRIANGLE_COUNT", 11)
    with pytest.raises(AssetError, match="at least 12 triangles"):
        importing.import_scene(asset)


@pytest.mark.slow
def test_every_sample_object_imports_centered(blender, importing, shared_data):
    faults = {}
    for asset in resolve_assets(shared_data / "objects"):
        try:
            root = importing.import_object(asset)
        except AssetError as error:
            faults[asset.path.name] = error.reason
            continue
        bounds = importing.read_surfaces(root).compute_bounds()
        assert [*bounds.center[:2], bounds.low[2]] == pytest.approx([0, 0, 0], abs=bounds.diagonal / 1000)
        importing.remove_object(root)
    assert faults == {}
    assert not any((blender.data.meshes, blender.data.materials, blender.data.images))
