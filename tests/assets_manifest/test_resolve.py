import pickle

import pytest

from assets_manifest.manifest import update_manifest
from assets_manifest.resolve import complete_row, resolve_assets
from engine.credits import Credit
from engine.errors import UsageError
from tests.model_files import encode_png, load_single_asset, write_gltf, write_obj


def create_asset_metadata(**fields):
    return {"asset": {"version": "2.0", **fields}}


def test_directory_lists_valid_and_invalid_models_in_order(tmp_path):
    for name in ("oak_chair.glb", "Mesh042.GLTF", "sofa/scene.gltf", ".cache/old.glb", "._oak_chair.glb"):
        write_gltf(tmp_path / name)
    (tmp_path / "broken.glb").write_text("not a model")
    (tmp_path / "notes.txt").write_text("hello")
    assets = resolve_assets(tmp_path)
    assert [(asset.path.name, asset.name, asset.front) for asset in assets] == [
        ("Mesh042.GLTF", None, None),
        ("broken.glb", None, None),
        ("oak_chair.glb", "oak chair", None),
        ("scene.gltf", "sofa", None),
    ]
    assert set(pickle.loads(pickle.dumps(assets))) == set(assets)


def test_manifest_selects_files_of_its_directory(tmp_path):
    for name in ("a.glb", "chair.glb", "unlisted.glb", "skipped.glb"):
        write_gltf(tmp_path / name, **create_asset_metadata(copyright="Maker, CC0"))
    (tmp_path / "manifest.csv").write_text(
        "path,name,front,size,licence,focus,skip\nchair.glb,,,,,,\n"
        "a.glb,The Couch,X,2 x 1 x 0.8,cc by-nc 4.0,A|B,\n"
        "gone.glb,,,,,,\nskipped.glb,,,,,,yes\n"
    )
    chair, couch, missing = resolve_assets(tmp_path)
    assert (couch.name, couch.category, couch.front, couch.size) == ("couch", "sofa", "+X", (2, 1, 0.8))
    assert (couch.focus, couch.credit.license) == (("A", "B"), "CC-BY-NC-4.0")
    assert (chair.name, chair.credit) == (None, Credit("CC0-1.0", "Maker, CC0"))
    assert missing.path == tmp_path / "gone.glb"
    assert load_single_asset(tmp_path / "a.glb") == couch


def test_credit_comes_from_gltf_extras(tmp_path):
    path = write_gltf(
        tmp_path / "a.glb",
        **create_asset_metadata(extras={"author": "Maker", "license": "CC-BY-SA-4.0 (url)"}),
    )
    assert load_single_asset(path).credit == Credit("CC-BY-SA-4.0", "Maker")


def test_replaced_file_updates_credit_unless_user_set_it(tmp_path):
    rows = [{"path": "a.glb"}, {"path": "b.glb", "license": "MIT"}, {"path": "c.glb", "license": "CC0-1.0"}]
    for notice in ("CC0", "CC BY-NC 4.0"):
        for row in rows:
            write_gltf(tmp_path / row["path"], **create_asset_metadata(copyright=notice))
        update_manifest(tmp_path / "manifest.jsonl", lambda row: complete_row(tmp_path, row), rows)
    assert [asset.credit.license for asset in resolve_assets(tmp_path)] == ["CC-BY-NC-4.0", "MIT", "CC0-1.0"]


@pytest.mark.parametrize(
    "write",
    [
        lambda directory: write_gltf(directory / "a.gltf", "my%20wood.png"),
        lambda directory: write_obj(directory / "a.obj", "map_Kd -s 2 2 1 C:\\old\\my wood.png"),
    ],
)
def test_content_hash_depends_on_sidecars_and_not_on_location(tmp_path, write):
    hashes = []
    for directory, color in (("one", (1, 1, 1)), ("two", (1, 1, 1)), ("three", (2, 2, 2))):
        (tmp_path / directory).mkdir()
        (tmp_path / directory / "my wood.png").write_bytes(encode_png(color))
        asset = load_single_asset(write(tmp_path / directory))
        assert tmp_path / directory / "my wood.png" in asset.side_files
        hashes.append(asset.content_hash)
    assert hashes[0] == hashes[1] != hashes[2]


def test_stored_hash_is_invalidated_by_new_sidecar(tmp_path):
    write_gltf(tmp_path / "a.gltf", "wood.png")
    update_manifest(
        tmp_path / "manifest.jsonl", lambda row: complete_row(tmp_path, row), [{"path": "a.gltf"}]
    )
    before = load_single_asset(tmp_path)
    (tmp_path / "wood.png").write_bytes(encode_png())
    assert load_single_asset(tmp_path).content_hash != before.content_hash


@pytest.mark.parametrize(
    ("files", "input_name", "cause"),
    [
        ({}, "gone.glb", "does not exist"),
        ({"a.stl": "solid"}, "a.stl", "neither a 3D file"),
        ({"a.txt": ""}, ".", "holds no 3D file"),
        ({"manifest.jsonl": ""}, ".", "lists no asset"),
        ({"manifest.jsonl": "", "manifest.csv": ""}, ".", "holds both"),
        ({"m.csv": "path\na.glb\na.glb"}, "m.csv", "line 3: a.glb is listed twice"),
    ],
)
def test_usage_error_names_cause(tmp_path, files, input_name, cause):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(UsageError, match=cause):
        resolve_assets(tmp_path / input_name)
