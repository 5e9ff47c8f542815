import zipfile

import numpy as np
import pytest

from assets_manifest.resolve import check_file, resolve_assets
from assets_manifest.sources import sweethome3d
from assets_manifest.sources.fetching import FetchRequest, fetch_source
from assets_manifest.sources.sweethome3d_labels import infer_labels
from engine.credits import Credit
from engine.errors import UsageError
from tests.model_files import format_obj

CATALOG = r"""# A library
license=Creative Commons Attribution 3.0 license
name#1=Caf\u00e9 \
   chair
model#1=/chair/chair.obj
width#1=10
depth#1=30
height#1=20
creator#1=Maker
modelRotation#1=1 0 0 0 0 1 0 -1 0
name#2=Toy train
model#2=/train/train.obj
width#2=10
depth#2=20
height#2=30
license#2=CC0
name#3=Collada lamp
model#3=/lamp.dae
"""


def write_library(path, extra=()):
    members = {sweethome3d.CATALOG_FILE_NAME: CATALOG, "chair/run.sh": "", **dict(extra)}
    for name in ("chair", "train"):
        members[f"{name}/{name}.obj"] = format_obj("paints.mtl")
        members[f"{name}/paints.mtl"] = "newmtl paint\nKd 0.5 0 1\nmap_Kd absent.jpg\n"
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


@pytest.fixture
def fetch(tmp_path):
    def fetch_assets(extra=(), **options):
        library = write_library(tmp_path / "shop.sh3f", extra)
        fetch_source("sweethome3d", FetchRequest(tmp_path / "out", (library,), **options))
        return resolve_assets(tmp_path / "out")

    return fetch_assets


def test_catalog_is_converted_to_manifest(fetch):
    warnings = []
    chair, train = fetch(warn=warnings.append)
    assert (chair.name, chair.category, chair.front, chair.size) == (
        "café chair",
        "chair",
        "+Z",
        (0.1, 0.3, 0.2),
    )
    assert chair.credit == Credit("CC-BY-3.0", "Maker, via Sweet Home 3D")
    assert (train.name, train.front, train.credit.license) == ("toy train", None, "CC0-1.0")
    assert len(warnings) == 1 and "Collada lamp" in warnings[0]
    check_file(chair)
    assert chair.side_files[0].read_text() == "newmtl paint\nKd 0.21764 0.00000 1.00000\n"
    assert not chair.path.with_name("run.sh").exists()


def test_model_imports_upright_at_catalog_size(fetch, blender):
    from blender_scripts.importing.importer import import_object
    from blender_scripts.scene.surfaces import read_surfaces

    vertices = read_surfaces(import_object(fetch()[0])).vertices
    # Modeled with Z up: the wedge's corner on +Z is the highest.
    assert vertices[vertices[:, 2].argmax()] == pytest.approx([-0.05, -0.15, 0.2], abs=1e-6)
    assert np.ptp(vertices, axis=0) == pytest.approx([0.1, 0.3, 0.2], abs=1e-6)


def test_fetching_again_adds_models_and_keeps_edits(fetch, tmp_path):
    assert [asset.name for asset in fetch(licenses=("CC0",))] == ["toy train"]
    manifest = tmp_path / "out/manifest.jsonl"
    manifest.write_text(manifest.read_text().replace("toy train", "steam engine"))
    assert [asset.name for asset in fetch()] == ["steam engine", "café chair"]


@pytest.mark.parametrize("name", ["../beside.obj", "chair/..\\..\\..\\beside.obj"])
def test_library_with_path_traversal_is_rejected(fetch, tmp_path, name):
    with pytest.raises(UsageError, match="outside"):
        fetch({name: ""})
    assert [path.name for path in tmp_path.iterdir()] == ["shop.sh3f"]


def test_corrupt_library_error_names_file(tmp_path):
    (tmp_path / "a.sh3f").write_text("not a zip")
    with pytest.raises(UsageError, match=r"a\.sh3f is not a valid"):
        fetch_source("sweethome3d", FetchRequest(tmp_path / "out", (tmp_path,)))


def test_missing_package_error_gives_install_command(tmp_path, monkeypatch):
    monkeypatch.setattr(sweethome3d, "DEBIAN_DIRECTORY", tmp_path / "absent")
    with pytest.raises(UsageError, match=r"apt install .*sweethome3d-furniture"):
        fetch_source("sweethome3d", FetchRequest(tmp_path / "out"))


@pytest.mark.parametrize(
    ("entry", "size", "expected"),
    [
        ({"name": "Table"}, (1.2, 0.7, 0.45), ("table", "coffee table", None)),
        ({"name": "Oak table"}, (1.6, 0.9, 0.75), ("oak table", "dining table", None)),
        ({"name": "Table", "category": "Office"}, (1.6, 0.8, 0.75), ("table", "desk", None)),
        ({"name": "Lamp"}, (0.4, 0.4, 1.5), ("lamp", "floor lamp", None)),
        ({"name": "Lamp"}, (0.3, 0.3, 0.4), ("lamp", "table lamp", None)),
        ({"name": "Lamp", "elevation": "190"}, (0.3, 0.3, 0.4), ("lamp", "mounted lamp", None)),
        ({"name": "Couch"}, (2, 1, 1), ("couch", "sofa", "+Z")),
        ({"name": "Corner sofa"}, (2, 2, 1), ("corner sofa", "sofa", None)),
        ({"name": "Socket", "id": "Scopia#chaussette"}, (1, 1, 1), ("sock", "clothes", None)),
        ({"name": "Socket", "id": "Other#socket"}, (1, 1, 1), ("socket", None, None)),
    ],
)
def test_labels_are_inferred_from_catalog_entry(entry, size, expected):
    assert tuple(infer_labels(entry, size).values()) == expected
