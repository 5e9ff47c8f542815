import struct
import zlib
from functools import partial

import pytest

from assets_manifest import limits
from assets_manifest.asset import Asset
from assets_manifest.formats import READERS
from assets_manifest.formats.header import MODEL_SUFFIXES
from assets_manifest.resolve import check_file
from engine.errors import AssetError
from tests.model_files import (
    encode_data_uri,
    encode_ktx2,
    encode_png,
    format_obj,
    write_gltf,
    write_obj,
    write_ply,
)

BC7_FORMAT = 145


def get_check_error(path):
    with pytest.raises(AssetError) as raised:
        check_file(Asset(path, ""))
    return f"{raised.value.reason}: {raised.value.detail}"


def encode_png_with_declared_size(side_pixels):
    header = b"IHDR" + struct.pack(">II", side_pixels, side_pixels) + encode_png()[24:29]
    return encode_png()[:12] + header + struct.pack(">I", zlib.crc32(header)) + encode_png()[33:]


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "missing_file"),
        (b"", "empty_file"),
        (b"<html>Not found</html>", "corrupt_file"),
        (b"version https://git-lfs.github.com/spec/v1\n", "lfs_pointer"),
    ],
)
def test_non_model_file_is_rejected(tmp_path, suffix, content, reason):
    path = tmp_path / f"a{suffix}"
    if content is not None:
        path.write_bytes(content)
    assert get_check_error(path).startswith(reason)


def test_truncated_glb_is_rejected(tmp_path):
    path = write_gltf(tmp_path / "a.glb")
    path.write_bytes(path.read_bytes()[:100])
    assert "cut short, at 100 of" in get_check_error(path)


@pytest.mark.parametrize(
    ("changes", "expected_error"),
    [
        ({"texture_uri": "wood.png"}, "missing_texture: its texture wood.png"),
        ({"texture_uri": "https://example.invalid/wood.png"}, "url_reference"),
        ({"texture_uri": encode_data_uri(encode_ktx2(vulkan_format=BC7_FORMAT))}, "ktx2_texture"),
        ({"texture_uri": encode_data_uri(encode_ktx2()[:12])}, "corrupt_texture"),
        ({"texture_uri": encode_data_uri(encode_png()[:20])}, "corrupt_texture"),
        ({"texture_uri": encode_data_uri(encode_png_with_declared_size(20_000))}, "texture_too_large"),
        ({"buffers": [{"uri": "a.bin"}]}, "missing_side_file: its side file a.bin"),
        ({"accessors": [{"count": 3 * limits.MAX_TRIANGLE_COUNT + 3}]}, "too_many_triangles"),
        ({"nodes": [{"mesh": 7}]}, "corrupt_file"),
    ],
)
def test_invalid_gltf_reports_reason(tmp_path, changes, expected_error):
    assert get_check_error(write_gltf(tmp_path / "a.glb", **changes)).startswith(expected_error)


def test_model_suffixes_match_readers():
    assert set(MODEL_SUFFIXES) == set(READERS)


def test_plain_image_is_preferred_to_one_from_extension(tmp_path):
    images = [{"uri": encode_data_uri(encode_png_with_declared_size(16_384))}, {"uri": "wood.ktx2"}]
    compressed = {"extensions": {"KHR_texture_basisu": {"source": 1}}}
    write = partial(write_gltf, tmp_path / "a.gltf", "replaced.png", images=images)
    check_file(Asset(write(textures=[compressed | {"source": 0}]), ""))
    assert get_check_error(write(textures=[compressed])).startswith("missing_texture: its texture wood.ktx2")


def test_ply_without_faces_is_rejected(tmp_path):
    assert get_check_error(write_ply(tmp_path / "a.ply", faces=[])).startswith(
        "no_geometry: it has 4 vertices"
    )


def test_obj_needs_only_materials_that_it_uses(tmp_path):
    check_file(Asset(write_obj(tmp_path / "a.obj", "newmtl unused\nmap_Kd gone.png"), ""))
    assert get_check_error(write_obj(tmp_path / "a.obj", "map_Kd gone.png")).startswith("missing_texture")
    (tmp_path / "a.obj").write_text(format_obj("gone.mtl"))
    assert get_check_error(tmp_path / "a.obj").startswith("missing_side_file")


def test_usd_layers_are_followed(tmp_path):
    (tmp_path / "a.usda").write_text("#usda 1.0\n(subLayers = [@./b.usda@])")
    (tmp_path / "b.usda").write_text("#usda 1.0\n(subLayers = [@./a.usda@, @omniverse://host/c.usd@])")
    assert get_check_error(tmp_path / "a.usda").startswith("url_reference")


def test_oversized_file_is_rejected_without_reading(tmp_path):
    with (tmp_path / "a.obj").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    assert get_check_error(tmp_path / "a.obj").startswith("file_too_large")
