import io
import shutil
import stat
import zipfile
from dataclasses import replace

import pytest

from assets_manifest import archives
from assets_manifest.input_files import MODELS
from assets_manifest.listing import list_files
from assets_manifest.resolve import check_file, resolve_assets
from engine.core.input_cache import InputFileServer
from engine.errors import UsageError
from pipelines.render.config import load_render_config
from pipelines.render.inputs import Inputs
from tests.model_files import encode_png, format_obj, load_single_asset

MODEL = {
    "chair.obj": format_obj("a.mtl"),
    "a.mtl": "newmtl paint\nmap_Kd wood.png\n",
    "wood.png": encode_png(),
}


def make_zip(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def library(tmp_path):
    (tmp_path / "library").mkdir()
    return tmp_path / "library"


def resolve_inputs(path):
    return Inputs.create_from_config(load_render_config(None, {"objects": str(path)}))


@pytest.mark.parametrize(
    "files",
    [
        MODEL,
        {f"source\\{name}": data for name, data in MODEL.items()} | {"__MACOSX/source/._chair.obj": "x"},
        {"source/inner.ZIP": make_zip(MODEL), "license.txt": "text"},
    ],
)
def test_archive_has_same_digests_as_extracted_files(library, tmp_path, files):
    (library / "download.zip").write_bytes(make_zip(files))
    zipfile.ZipFile(io.BytesIO(make_zip(MODEL))).extractall(tmp_path / "clean")
    for path in (library, library / "download.zip"):
        assert resolve_inputs(path).compute_digests() == resolve_inputs(tmp_path / "clean").compute_digests()
    check_file(load_single_asset(library))
    assert list(library.iterdir()) == [library / "download.zip"]


@pytest.mark.parametrize("is_extracted", [False, True])
def test_archive_in_source_directory_uses_sibling_textures(library, is_extracted):
    upload = make_zip({f"upload/{name}": MODEL[name] for name in ("chair.obj", "a.mtl")})
    textures = {"blue": encode_png((0, 0, 255)), "red": encode_png()}
    for name, texture in textures.items():
        download = make_zip({"source/upload.zip": upload, "textures/wood.png": texture})
        if is_extracted:
            zipfile.ZipFile(io.BytesIO(download)).extractall(library / name)
        else:
            (library / f"{name}.zip").write_bytes(download)
    assert [asset.side_files[-1].read_bytes() for asset in resolve_assets(library)] == list(textures.values())


def test_zip_sample_has_same_digests_as_clean_sample(shared_data):
    directory = shared_data.parent / "field/objects"
    for name in ("zip_download", "zip_download/crate.zip"):
        assert (
            resolve_inputs(directory / name).compute_digests()
            == resolve_inputs(directory / "clean").compute_digests()
        )


def test_input_file_server_serves_extracted_files(library):
    (library / "a.zip").write_bytes(make_zip(MODEL))
    server, key = (
        InputFileServer(resolve_inputs(library).get_files_by_hash()),
        load_single_asset(library).content_hash,
    )
    assert [path.name for path, stamp in server.list_files(key) if stamp] == list(MODEL)
    assert server.read_chunk(key, 2, 0) == MODEL["wood.png"]


def test_cleared_or_incomplete_cache_is_extracted_again(library, cache):
    (library / "a.zip").write_bytes(make_zip(MODEL))
    expected = load_single_asset(library)
    shutil.rmtree(cache)
    assert load_single_asset(library) == expected
    expected.side_files[-1].unlink()
    (library / "a.zip").rename(library / "b.zip")
    assert load_single_asset(library) == expected


@pytest.mark.parametrize("row_path", ["a.zip", "A.ZIP", "a.zip/Chair.obj"])
def test_row_path_may_be_archive_or_member(library, row_path):
    (library / "a.zip").write_bytes(make_zip(MODEL))
    (library / "manifest.csv").write_text(f"path,name,license\n{row_path},oak stool,MIT\n")
    for path in (library, library / "a.zip"):
        assert (load_single_asset(path).name, load_single_asset(path).credit.license) == ("oak stool", "MIT")
        assert not list_files(path, MODELS).unused


def test_archive_row_applies_license_but_not_name_to_members(library):
    models = dict.fromkeys(("bed.obj", "sofa.obj", "table.obj", "lamp.stl"), format_obj())
    (library / "a.zip").write_bytes(make_zip(models))
    (library / "manifest.csv").write_text(
        "path,name,license,skip\na.zip,oak stool,MIT,\na.zip/table.obj,,,yes"
    )
    assets, listing = resolve_assets(library), list_files(library, MODELS)
    assert [(asset.name, asset.credit.license) for asset in assets] == [("bed", "MIT"), ("sofa", "MIT")]
    assert set(listing.unused) == {library / "a.zip/lamp.stl", library / "a.zip/table.obj"}
    assert "these values are not used: name" in listing.notices[0]


def test_manifest_inside_archive_applies(library):
    files = MODEL | {
        "bed.obj": format_obj(),
        "Manifest.csv": "path,license,skip\nchair.obj,MIT,\nbed.obj,,yes",
    }
    (library / "a.zip").write_bytes(make_zip(files))
    assert load_single_asset(library).credit.license == "MIT"


def test_generic_stem_falls_back_to_archive_name(library):
    (library / "oak_chair.zip").write_bytes(make_zip({"source/model.obj": format_obj()}))
    asset = load_single_asset(library)
    assert asset == replace(asset, name="oak chair", category="chair")


def test_symlink_entry_is_not_extracted(library, cache):
    link = zipfile.ZipInfo("link")
    link.external_attr = stat.S_IFLNK << 16
    (library / "a.zip").write_bytes(make_zip(MODEL | {link: "../.."}))
    assert load_single_asset(library).name == "chair" and not list(cache.rglob("link"))


def nest_zip(depth):
    return make_zip({"inner.zip": nest_zip(depth - 1)} if depth > 1 else MODEL)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (make_zip(MODEL | {"../escaped.txt": "x"}), "points outside"),
        (make_zip(MODEL | {"a\\..\\..\\escaped.txt": "x"}), "points outside"),
        (make_zip(MODEL | {"wood.png/a": "x"}), "cannot be extracted"),
        (make_zip(MODEL)[:-30], "cannot be extracted"),
        (make_zip(MODEL).replace(b"PK\x03\x04", b"PK\x03\x05"), "cannot be extracted"),
        (make_zip(MODEL | {"zeros": bytes(2_000_000)}), "expands to 2,000,"),
        (make_zip({f"{index}.zip": make_zip(MODEL) for index in range(6)}), "entries and the limit is 20"),
        (nest_zip(4), "deeper than the limit of 3"),
        (make_zip({"a.dae": "x"}), "no supported 3D file"),
    ],
    ids=range(9),
)
def test_invalid_archive_is_reported_and_leaves_no_file(library, tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr(archives, "MAX_ENTRY_COUNT", 20)
    monkeypatch.setattr(archives, "RATIO_EXEMPT_BYTES", 1_000_000)
    (library / "a.zip").write_bytes(content)
    with pytest.raises(UsageError, match=rf"a\.zip: .*{cause}"):
        resolve_assets(library)
    assert not [*tmp_path.rglob("escaped.txt"), *tmp_path.rglob("*.obj")]


@pytest.mark.parametrize("name", ["/a", "\\a", "C:\\a", "c:a", "a/../../b"])
def test_entry_name_with_path_traversal_is_rejected(name):
    assert archives.parse_entry_name(name) is None
