import json
import shutil

import pytest

from assets_manifest.resolve import resolve_assets
from assets_manifest.sources import texverse
from assets_manifest.sources.fetching import FetchRequest, fetch_source
from engine.errors import DatagenError, UsageError
from tests.model_files import write_gltf

MODELS = {
    "aa": ("Old Armchair", "CC Attribution"),
    "bb": ("Sofa", "by-nc"),
    "cc": ("Absent", "CC Attribution"),
    "dd": ("Homework 3 FINAL", "CC0 Public Domain"),
    "ee": ("Stool", "CC Attribution-ShareAlike"),
}


@pytest.fixture
def copy(tmp_path):
    index = {}
    for uid, (name, license) in MODELS.items():
        stored = f"glbs/glbs_1k/000-000/{uid}_1024.glb"
        index[uid] = {"name": name, "license": license, "glb_paths": [f"glbs/glbs_2k/{uid}_2048.glb", stored]}
        if name != "Absent":
            write_gltf(tmp_path / "copy" / stored)
    (tmp_path / "copy/metadata.json").write_text(json.dumps(index))
    return tmp_path / "copy"


def test_count_and_licenses_select_models(copy, tmp_path):
    warnings = []
    assert (
        fetch_source(
            "texverse", FetchRequest(tmp_path / "out", (copy,), 2, ("CC0", "CC-BY"), warnings.append)
        )
        == 2
    )
    armchair, homework = resolve_assets(tmp_path / "out")
    assert (armchair.name, armchair.front, armchair.credit.license) == ("old armchair", None, "CC-BY")
    assert (homework.name, homework.credit.license) == (None, "CC0-1.0")
    assert "3d-models/aa" in armchair.credit.attribution
    assert len(list((tmp_path / "out").rglob("*.glb"))) == 2
    assert len(warnings) == 1 and "cc_1024.glb" in warnings[0]


def test_index_is_read_lazily(copy, tmp_path):
    index = copy / "metadata.json"
    index.write_text(index.read_text()[:-1] + " " * 2**20 + "damaged")
    assert fetch_source("texverse", FetchRequest(tmp_path / "out", (copy,), 2)) == 2
    with pytest.raises(DatagenError, match="corrupt"):
        fetch_source("texverse", FetchRequest(tmp_path / "out", (copy,), 9))
    assert [asset.credit.license for asset in resolve_assets(tmp_path / "out")] == [
        "CC-BY",
        "CC-BY-NC",
        "CC0-1.0",
    ]


def test_hub_failure_keeps_fetched_models(copy, tmp_path, monkeypatch):
    shutil.copytree(copy / "glbs", tmp_path / "hub/datasets" / texverse.MODEL_DATASET / "glbs")
    shutil.copytree(
        copy, tmp_path / "hub/datasets" / texverse.INDEX_DATASET, ignore=shutil.ignore_patterns("glbs")
    )

    class LocalHub:
        def open(self, name, mode):
            if "bb_1024" in name:
                raise TimeoutError("timed out")
            return (tmp_path / "hub" / name).open(mode)

    monkeypatch.setattr(texverse, "HfFileSystem", LocalHub)
    with pytest.raises(DatagenError, match=r"bb_1024.*timed out"):
        fetch_source("texverse", FetchRequest(tmp_path / "out", count=3))
    assert [asset.name for asset in resolve_assets(tmp_path / "out")] == ["old armchair"]


@pytest.mark.parametrize(("options", "cause"), [({}, "--count"), ({"count": 1, "licenses": ("CCO",)}, "CCO")])
def test_usage_error_writes_no_file(copy, tmp_path, options, cause):
    with pytest.raises(UsageError, match=cause):
        fetch_source("texverse", FetchRequest(tmp_path / "out", (copy,), **options))
    assert not (tmp_path / "out").exists()
