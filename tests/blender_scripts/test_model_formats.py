"""Real-world model files: moved textures, vertex colors, PLY, and glTF extensions."""

import ctypes
import shutil
import struct
import zipfile
from codecs import BOM_UTF8

import numpy as np
import pytest

from engine.core.input_cache import input_file_cache
from engine.errors import AssetError
from tests.model_files import (
    add_textured_box,
    create_gltf_document,
    encode_data_uri,
    encode_ktx2,
    encode_png,
    export_scene,
    format_obj,
    load_single_asset,
    write_file,
    write_gltf,
    write_obj,
    write_ply,
)

RED, ORANGE = (255, 0, 0), (230, 110, 10)
TEXTURED_SUFFIXES = [".gltf", ".blend", ".obj", ".fbx", ".usda", ".usdc"]


@pytest.fixture
def importing(blender):
    from blender_scripts.importing import importer as importing

    return importing


def get_shader(scene_object):
    tree = scene_object.data.materials[scene_object.data.polygons[0].material_index].node_tree
    return next(node for node in tree.nodes if node.type == "BSDF_PRINCIPLED")


def read_base_color(scene_objects):
    """Returns the 8-bit sRGB of the first texel or vertex that feeds the first mesh's base color."""
    scene_object = next(candidate for candidate in scene_objects if candidate.type == "MESH")
    socket = get_shader(scene_object).inputs["Base Color"]
    sources = [link.from_node for link in socket.links]
    for node in sources:
        if node.type == "TEX_IMAGE":
            return pytest.approx([255 * value for value in node.image.pixels[:3]], abs=2)
        if node.type in {"VERTEX_COLOR", "ATTRIBUTE"}:
            name = node.layer_name if node.type == "VERTEX_COLOR" else node.attribute_name
            color = scene_object.data.color_attributes[name or 0].data[0].color_srgb
            return pytest.approx([255 * value for value in color[:3]], abs=2)
        sources += [link.from_node for node_input in node.inputs for link in node_input.links]
    return None


@pytest.fixture
def assert_imports(blender, importing):
    def assert_file_imports(path, color=None, size=(1, 2, 3)):
        """Imports `path` as an object and as a scene."""
        asset = load_single_asset(path)
        for load in (importing.import_object, importing.import_scene):
            load(asset)
            assert importing.read_surfaces().compute_bounds().size == pytest.approx(size, abs=2e-3)
            assert color is None or read_base_color(blender.context.scene.objects) == color

    return assert_file_imports


def export_with_moved_texture(bpy, directory, suffix, targets, socket="Base Color"):
    add_textured_box(bpy, directory / "meshes", socket)
    path = export_scene(bpy, directory / f"meshes/box{suffix}").path
    for texture in list(directory.rglob("*.png")):
        texture.unlink()
    for target in targets:
        write_file(directory / target, encode_png(ORANGE))
    return path


@pytest.mark.parametrize("suffix", TEXTURED_SUFFIXES)
def test_moved_texture_is_found_in_every_format(blender, importing, assert_imports, tmp_path, suffix):
    path = export_with_moved_texture(blender, tmp_path, suffix, ["materials/textures/Wood.PNG"])
    assert tmp_path / "materials/textures/Wood.PNG" in load_single_asset(path).side_files
    assert_imports(path, ORANGE)
    write_file(tmp_path / "maps/textures/wood.png", encode_png())
    with pytest.raises(AssetError, match=r"maps/textures/wood\.png or \.\./materials/textures/Wood\.PNG"):
        importing.import_scene(load_single_asset(path))


@pytest.mark.parametrize("suffix", TEXTURED_SUFFIXES)
@pytest.mark.parametrize("is_moved", [False, True])
def test_node_without_shared_disk_finds_texture(blender, importing, tmp_path, monkeypatch, suffix, is_moved):
    driver = tmp_path / "driver"
    if is_moved:
        asset = load_single_asset(export_with_moved_texture(blender, driver, suffix, ["textures/WOOD.png"]))
    else:  # named by its absolute path, where the format allows that
        add_textured_box(blender, driver / "elsewhere")
        asset = export_scene(blender, driver / f"box{suffix}")
    mirror = tmp_path / "node" / asset.content_hash
    for path in (asset.path, *asset.side_files):
        write_file(mirror / path.relative_to("/"), path.read_bytes())
    shutil.rmtree(driver)
    monkeypatch.setattr(input_file_cache, "_root", tmp_path / "node")
    monkeypatch.setattr(
        input_file_cache, "_inputs", {asset.content_hash: mirror / asset.path.relative_to("/")}
    )
    assert read_base_color(importing.import_object(asset).children) == (ORANGE if is_moved else RED)


@pytest.mark.parametrize("suffix", TEXTURED_SUFFIXES)
def test_missing_roughness_map_is_disconnected(blender, importing, tmp_path, suffix):
    path = export_with_moved_texture(blender, tmp_path, suffix, [], socket="Roughness")
    [box] = importing.import_object(load_single_asset(path)).children
    assert not get_shader(box).inputs["Roughness"].is_linked


def test_usdz_without_its_color_texture_is_rejected(blender, importing, tmp_path):
    layer = export_with_moved_texture(blender, tmp_path, ".usdc", [])
    with zipfile.ZipFile(tmp_path / "box.usdz", "w") as archive:
        archive.write(layer, layer.name)
    with pytest.raises(AssetError, match="its texture of the material wood is missing"):
        importing.import_object(load_single_asset(tmp_path / "box.usdz"))


def test_udim_texture_is_found(blender, assert_imports, tmp_path):
    add_textured_box(blender, tmp_path)
    image = blender.data.images[0]
    image.source, image.filepath = "TILED", str(tmp_path / "wood.<UDIM>.png")
    path = export_scene(blender, tmp_path / "box.blend").path
    tiles = [
        write_file(tmp_path / f"maps/Wood.{tile_index}.png", encode_png(ORANGE))
        for tile_index in (1001, 1002)
    ]
    assert list(load_single_asset(path).side_files) == tiles
    assert_imports(path, ORANGE)


def test_missing_gltf_maps_leave_their_factors(importing, tmp_path):
    missing = {"index": 1}
    material = {
        "pbrMetallicRoughness": {
            "baseColorTexture": {"index": 0},
            "metallicRoughnessTexture": missing,
            "roughnessFactor": 0.25,
        },
        "normalTexture": missing,
        "occlusionTexture": missing,
    }
    images, textures = (
        [{"uri": encode_data_uri(encode_png())}, {"uri": "gone.png"}],
        [{"source": 0}, {"source": 1}],
    )
    path = write_gltf(tmp_path / "a.glb", "replaced", materials=[material], images=images, textures=textures)
    [wedge] = importing.import_object(load_single_asset(path)).children
    inputs = get_shader(wedge).inputs
    assert (inputs["Roughness"].default_value, inputs["Metallic"].default_value) == (0.25, 0)
    assert [socket.name for socket in inputs if socket.is_linked] == ["Base Color"]


@pytest.mark.parametrize("suffix", [".blend", ".fbx"])
def test_embedded_texture_is_not_searched_for(blender, assert_imports, tmp_path, suffix):
    add_textured_box(blender, tmp_path)
    path = tmp_path / f"box{suffix}"
    if suffix == ".fbx":
        blender.ops.export_scene.fbx(filepath=str(path), path_mode="COPY", embed_textures=True)
    else:
        blender.ops.file.pack_all()
        blender.ops.wm.save_as_mainfile(filepath=str(path))
    blender.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    (tmp_path / "wood.png").unlink()
    write_file(tmp_path / "textures/wood.png", encode_png(ORANGE))
    assert load_single_asset(path).side_files == ()
    assert_imports(path, RED)


def test_moved_blend_library_is_found_with_its_texture(blender, assert_imports, tmp_path):
    add_textured_box(blender, tmp_path / "parts")
    library = export_scene(blender, tmp_path / "parts/box.blend").path
    with blender.data.libraries.load(str(library), link=True) as (stored, linked):
        linked.objects = stored.objects
    blender.context.scene.collection.objects.link(linked.objects[0])
    blender.data.libraries[0].filepath = "//parts/box.blend"
    path = export_scene(blender, tmp_path / "room.blend").path
    (tmp_path / "parts").rename(tmp_path / "Parts")
    assert [sidecar.name for sidecar in load_single_asset(path).side_files] == ["box.blend", "wood.png"]
    assert_imports(path, RED)


def test_miscased_usd_layer_and_gltf_buffer_are_found(blender, assert_imports, tmp_path):
    for suffix, sidecar in ((".usdc", "box.usdc"), (".gltf", "box.bin")):
        add_textured_box(blender, tmp_path)
        export_scene(blender, tmp_path / f"box{suffix}")
        (tmp_path / sidecar).rename(tmp_path / sidecar.replace("box", "BOX"))
    assert_imports(tmp_path / "box.gltf", RED)
    root_layer = b'#usda 1.0\n(upAxis = "Z"; metersPerUnit = 1; subLayers = [@./box.usdc@])'
    blender.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    assert_imports(write_file(tmp_path / "a.usda", root_layer), RED)


@pytest.mark.parametrize(
    ("library", "content"),
    [
        ("PAINTS.mtl", "NEWMTL paint\r\nKD 1 1 1\r\nMAP_KD -clamp on -s 2 2 C:\\My Art\\Old Oak.png\r\n"),
        ("paints.mtl", "newmtl paint\nmap_Ka old oak.png"),
        ("a.mtl", '\ufeffnewmtl Paint\nmap_ks gone.png\nbump gone.png -bm 2\nmap_kd "old oak.png"'),
    ],
)
def test_mtl_syntax_variants_are_imported(assert_imports, tmp_path, library, content):
    write_file(tmp_path / "old oak.png", encode_png(ORANGE))
    write_file(tmp_path / library, content.encode())
    assert_imports(write_file(tmp_path / "a.obj", BOM_UTF8 + format_obj("paints.mtl").encode()), ORANGE)


@pytest.mark.parametrize(
    ("statement", "library"),
    [
        ("usemtl paint", "newmtl material_0"),
        ("USEMTL paint", "newmtl other\nKd 0 0 1\nnewmtl paint"),
        ("", "newmtl material_0"),
        ("usemtl Old_Oak", "newmtl other\nKd 0 0 1\nnewmtl old oak"),
    ],
)
def test_obj_material_under_another_name_is_used(assert_imports, tmp_path, statement, library):
    write_file(tmp_path / "wood.png", encode_png(ORANGE))
    write_file(tmp_path / "a.mtl", f"{library}\nmap_Kd wood.png".encode())
    content = format_obj("a.mtl").replace("usemtl paint", f"o crate\n{statement}")
    assert_imports(write_file(tmp_path / "a.obj", content.encode()), ORANGE)


@pytest.mark.parametrize(
    ("scale", "material", "expected"),
    [(255, None, ORANGE), (1, None, ORANGE), (255, "Kd .75 .75 .75", ORANGE), (255, "map_Kd red.png", RED)],
)
def test_obj_vertex_colors_are_imported(assert_imports, tmp_path, scale, material, expected):
    write_file(tmp_path / "red.png", encode_png())
    path = write_obj(tmp_path / "a.obj", material)
    color = " ".join(str(value / scale) for value in ORANGE)
    lines = path.read_text().splitlines()
    path.write_text("".join(f"{line} {color if line.startswith('v ') else ''}\n" for line in lines))
    assert_imports(path, expected)


@pytest.mark.parametrize("suffix", [".glb", ".fbx", ".obj", ".ply", ".usdc"])
def test_exported_vertex_colors_are_imported(blender, assert_imports, tmp_path, suffix):
    blender.ops.mesh.primitive_cube_add(size=1, scale=(1, 2, 3))
    colors = blender.context.object.data.color_attributes
    colors.new("paint", "FLOAT_COLOR", "POINT").data.foreach_set(
        "color_srgb", [*np.divide(ORANGE, 255), 1] * 8
    )
    colors.active_color_index = colors.render_color_index = 0
    assert_imports(export_scene(blender, tmp_path / f"a{suffix}").path, ORANGE)


def declare_color(kind, prefix=""):
    values = ORANGE if kind == "uchar" else np.divide(ORANGE, 255)
    return dict(zip((f"{kind} {prefix}{name}" for name in ("red", "green", "blue")), values, strict=True))


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
@pytest.mark.parametrize(
    "properties",
    [
        {"vertex": declare_color("uchar"), "faces": [(0, 1, 2), (0, 3, 1, 2)]},
        {"vertex": declare_color("float")},
        {"vertex": declare_color("uchar", "diffuse_")},
        {"face": declare_color("uchar")},
        {"face": declare_color("uchar"), "faces": [(0, 1, 2), (0, 3, 1, 2)]},
        {"vertex": {"float s": 0.5, "float t": 0.5}, "faces": [(0, 3, 1, 2), (0, 1, 2)]},
        {"vertex": {"float texture_u": 0.5, "float texture_v": 0.5}},
        {"face": {"list uchar float texcoord": [0.5] * 6, "int texnumber": 0}},
    ],
)
def test_ply_colors_are_imported(assert_imports, tmp_path, encoding, properties):
    write_file(tmp_path / "textures/wood.png", encode_png(ORANGE))
    assert_imports(
        write_ply(tmp_path / "a.ply", encoding, comment="TextureFile Wood.png", **properties), ORANGE
    )


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian"])
@pytest.mark.parametrize("element", ["vertex", "face"])
def test_truncated_ply_is_rejected(importing, tmp_path, encoding, element):
    path = write_ply(tmp_path / "a.ply", encoding, **{element: declare_color("uchar")})
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(AssetError) as raised:
        importing.import_object(load_single_asset(path))
    assert raised.value.reason == "import_failed"


FAR_NODE = {"mesh": 0, "translation": [5, 0, 0]}
VISIBILITY = ["KHR_node_visibility"]
HIDDEN = {"extensions": {"KHR_node_visibility": {"visible": False}}}


@pytest.mark.parametrize("suffix", [".gltf", ".glb"])
@pytest.mark.parametrize(
    "changes",
    [
        {
            "scenes": [{"nodes": [0, 1]}],
            "nodes": [{"mesh": 0}, HIDDEN | {"children": [2]}, FAR_NODE],
            "extensionsUsed": VISIBILITY,
            "extensionsRequired": VISIBILITY,
        },
        {"scene": None, "scenes": [{"nodes": [0]}, {"nodes": [1]}], "nodes": [{"mesh": 0}, FAR_NODE]},
        {"scene": 1, "scenes": [{"nodes": [0, 1]}, {"nodes": [1]}], "nodes": [FAR_NODE, {"mesh": 0}]},
        {"nodes": [{"mesh": 0}, FAR_NODE]},
        {"scene": None, "scenes": None},
        {
            "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
            "textures": [{"source": 0}],
            "images": [{"uri": "gone.png"}],
        },
    ],
)
def test_gltf_imports_only_visible_content(assert_imports, tmp_path, suffix, changes):
    assert_imports(write_gltf(tmp_path / f"a{suffix}", **changes))


@pytest.mark.parametrize("suffix", [".gltf", ".glb"])
def test_byte_order_mark_is_skipped(assert_imports, tmp_path, suffix):
    content = BOM_UTF8 + write_gltf(tmp_path / "a.gltf").read_bytes()
    if suffix == ".glb":
        content = struct.pack("<4sIII4s", b"glTF", 2, 20 + len(content), len(content), b"JSON") + content
    assert_imports(write_file(tmp_path / f"a{suffix}", content))


@pytest.mark.parametrize("suffix", [".gltf", ".glb"])
@pytest.mark.parametrize(
    ("filter_name", "stored"),
    [("NONE", (200, 0, 0, 255)), ("COLOR", (50, 100, 206, 255))],  # one linear red, as RGB and as YCoCg
)
def test_meshopt_filters_are_decoded(assert_imports, tmp_path, suffix, filter_name, stored):
    from blender_scripts.bundled import load_bundled_library

    output, size = ctypes.create_string_buffer(1024), ctypes.c_size_t
    encode = load_bundled_library("meshoptimizer").meshopt_encodeVertexBuffer
    length = encode(output, size(1024), bytes(stored) * 12, size(12), size(4))
    view = {"buffer": 1, "byteLength": length, "byteStride": 4, "count": 12, "mode": "ATTRIBUTES"}
    extension, document = "KHR_meshopt_compression", create_gltf_document()
    document["meshes"][0]["primitives"][0]["attributes"]["COLOR_0"] = 1
    document["accessors"] += [
        {"bufferView": 1, "componentType": 5121, "normalized": True, "count": 12, "type": "VEC4"}
    ]
    document["bufferViews"] += [
        {"buffer": 2, "byteLength": 48, "extensions": {extension: view | {"filter": filter_name}}}
    ]
    document["buffers"] += [
        {"byteLength": length, "uri": encode_data_uri(output.raw[:length])},
        {"byteLength": 48, "uri": "gone.bin", "extensions": {extension: {"fallback": True}}},
    ]
    assert_imports(write_gltf(tmp_path / f"a{suffix}", extensionsUsed=[extension], **document), (229, 0, 0))


@pytest.mark.parametrize("is_embedded", [False, True])
def test_ktx2_is_decoded_upright(assert_imports, tmp_path, is_embedded):
    content = encode_ktx2([(*RED, 255), (*ORANGE, 255)])
    uri = encode_data_uri(content) if is_embedded else write_file(tmp_path / "wood.ktx2", content).name
    textures = [{"extensions": {"KHR_texture_basisu": {"source": 0}}}]
    assert_imports(
        write_gltf(tmp_path / "a.glb", uri, textures=textures), ORANGE
    )  # Blender's first row is the lowest


def test_truncated_ktx2_is_rejected(importing, tmp_path):
    with pytest.raises(AssetError) as raised:
        importing.import_object(
            load_single_asset(write_gltf(tmp_path / "a.glb", encode_data_uri(encode_ktx2()[:150])))
        )
    assert raised.value.reason == "corrupt_texture"


@pytest.mark.parametrize(
    "name",
    [
        "backslash",
        "letter_case",
        "lower_case_keyword",
        "missing_bump_only",
        "obj_vertex_colours",
        "ply_vertex_colours",
        "texture_in_sibling_folder",
    ],
)
def test_crate_samples_match_clean_sample(importing, shared_data, name):
    objects = shared_data.parent / "field/objects"
    clean, crate = (
        importing.import_object(load_single_asset(objects / directory)) for directory in ("clean", name)
    )
    expected = importing.read_surfaces(clean).get_corners()
    assert importing.read_surfaces(crate).get_corners() == pytest.approx(expected, abs=1e-5)
    assert read_base_color(crate.children) == ORANGE


def test_cube_samples_are_one_meter_wide(blender_session, assert_imports, shared_data):
    colors = {"meshopt_color_filter": (231, 124, 89), "unused_missing_texture": RED}
    for path in sorted((shared_data.parent / "field/gltf").glob("*.gltf")):
        blender_session.clear_scene()
        assert_imports(path, colors.get(path.stem), size=(1, 1, 1))
