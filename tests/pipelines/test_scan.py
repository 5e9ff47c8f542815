"""One test uses real workers. The others run the same jobs in-process, which starts faster."""

import json
import zipfile
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from assets_manifest import contact_sheet, files
from assets_manifest.manifest import read_manifest
from assets_manifest.resolve import resolve_assets
from engine.errors import AssetError, UsageError
from pipelines.assets import scan
from tests.model_files import WEDGE, encode_data_uri, encode_png, format_obj, write_gltf, write_obj


def read_rows_by_path(manifest):
    return {row["path"]: row for _, row in read_manifest(manifest)}


@pytest.fixture
def run_scan(blender, tmp_path, monkeypatch):
    @contextmanager
    def start_in_process_pool(*args, **options):
        yield SimpleNamespace(map=lambda jobs: ((job, job.perform(None)) for job in jobs))

    monkeypatch.setattr(scan, "start_blender_pool", start_in_process_pool)
    for scale, name in enumerate(("chair.glb", "sofa.glb"), 1):
        write_gltf(tmp_path / name, vertices=WEDGE * scale)
    return lambda name="manifest.jsonl", preview_count=0, **options: scan.scan_directory(
        tmp_path, tmp_path / name, preview_count, **options
    )


@pytest.mark.slow
def test_scan_describes_valid_and_invalid_files(tmp_path):
    write_gltf(
        tmp_path / "models/red_chair.glb",
        encode_data_uri(encode_png()),
        asset={"version": "2.0", "copyright": "CC0"},
    )
    write_gltf(tmp_path / "models/hollow.glb", nodes=[{}])
    (tmp_path / "models/empty.obj").touch()
    summary = scan.scan_directory(tmp_path / "models", tmp_path / "list.csv", preview_count=9, worker_count=1)
    empty, hollow, chair = read_rows_by_path(tmp_path / "list.csv").values()
    assert (summary.listed_count, summary.imported_count, summary.invalid_count) == (3, 2, 2)
    assert empty["faults"][0].startswith("empty_file") and hollow["faults"][0].startswith("no_geometry")
    described = [
        chair[column] for column in ("path", "name", "category", "front", "license", "measured_size")
    ]
    assert described == ["models/red_chair.glb", "red chair", "chair", None, "CC0-1.0", [1, 2, 3]]
    tile = np.asarray(Image.open(summary.contact_sheets[0]), int)[:, 2 * contact_sheet.CELL_PIXELS[0] + 8 :]
    assert (tile[..., 0] > tile[..., 1] + 40).mean() > 0.03


def test_second_scan_reads_only_what_changed(run_scan, tmp_path, monkeypatch):
    run_scan()
    read_names = []
    for name in ("_compute_digest", "_read_header"):
        reader = getattr(files, name)
        monkeypatch.setattr(
            files, name, lambda path, reader=reader: read_names.append(path.name) or reader(path)
        )
    assert (run_scan().imported_count, read_names) == (0, [])
    write_gltf(tmp_path / "sofa.glb", vertices=WEDGE * 5)
    assert (run_scan().imported_count, set(read_names)) == (1, {"sofa.glb"})
    assert read_rows_by_path(tmp_path / "manifest.jsonl")["sofa.glb"]["measured_size"] == [5, 10, 15]
    assert run_scan(force=True).imported_count == 2


@pytest.mark.parametrize("name", ["manifest.jsonl", "manifest.csv"])
def test_user_edits_persist_when_files_change_or_are_deleted(run_scan, tmp_path, name):
    edits = {"name": None, "front": "-X", "size": [1, 1, 2], "license": "MIT", "shelf": "B4"}
    lines = [json.dumps({"path": path} | edits) for path in ("chair.glb", "sofa.glb")]
    cells = ["path,name,front,size,license,shelf", *(f"{x}.glb,,-X,1 1 2,MIT,B4" for x in ("chair", "sofa"))]
    (tmp_path / name).write_text("\n".join(cells if name.endswith("csv") else lines))
    run_scan(name)
    write_gltf(tmp_path / "chair.glb", vertices=WEDGE * 3)
    (tmp_path / "sofa.glb").rename(tmp_path / "bed.glb")
    run_scan(name)
    chair, sofa, bed = read_rows_by_path(tmp_path / name).values()
    assert [{column: row[column] for column in edits} for row in (chair, sofa)] == [edits, edits]
    assert sofa["faults"][0].startswith("missing_file")
    assert (chair["measured_size"], bed["name"]) == ([6, 3, 9], "bed")


def test_interrupted_scan_resumes(run_scan):
    def raise_interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_scan(progress=raise_interrupt)
    summary = run_scan()
    assert (summary.hashed_count, summary.imported_count) == (0, 1)


def test_contact_sheets_are_paged_and_bounded(run_scan, tmp_path):
    for index in range(70):
        (tmp_path / f"{index}.glb").touch()
    assert len(run_scan(preview_count=70).contact_sheets) == 2
    assert run_scan(preview_count=5).contact_sheets == list(tmp_path.glob("manifest-scan/*.jpg"))
    assert len(list(tmp_path.glob("manifest-scan/*.jpg"))) == 1


def test_directory_without_models_is_unchanged(tmp_path):
    with pytest.raises(UsageError, match="holds no 3D file"):
        scan.scan_directory(tmp_path, tmp_path / "manifest.jsonl", preview_count=1)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["new.csv", "elsewhere/new.jsonl"])
def test_new_manifest_inherits_library_rows(run_scan, tmp_path, name):
    write_gltf(tmp_path / "chair.glb", asset={"version": "2.0", "copyright": "CC0"})
    (tmp_path / "Manifest.csv").write_text("path,license,skip\nchair.glb,CC-BY-NC-4.0,\nsofa.glb,,yes\n")
    run_scan(name)
    chair, sofa = read_rows_by_path(tmp_path / name).values()
    assert (chair["license"], sofa["skip"]) == ("CC-BY-NC-4.0", True)


def test_rescan_adds_no_second_row_for_another_spelling(run_scan, tmp_path):
    (tmp_path / "manifest.csv").write_text(f"path,license\n{tmp_path}/chair.glb,MIT\nSOFA.GLB,MIT\n")
    assert run_scan("manifest.csv").invalid_count == 0
    assert [row["license"] for row in read_rows_by_path(tmp_path / "manifest.csv").values()] == ["MIT", "MIT"]


def test_scan_lists_models_of_archives(run_scan, tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache := tmp_path_factory.mktemp("cache")))
    for name, members in {"one.zip": ["bed.obj"], "two.zip": ["a.obj", "b.obj"]}.items():
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("paints.mtl", "newmtl paint\n")
            for member in members:
                archive.writestr(member, format_obj("paints.mtl"))
    (tmp_path / "bad.zip").write_text("not an archive")
    assert "bad.zip: the archive cannot be extracted" in run_scan().notices[-1]
    summary, rows = run_scan(), read_rows_by_path(tmp_path / "manifest.jsonl")
    assert (summary.listed_count, summary.hashed_count, summary.invalid_count) == (5, 0, 0)
    assert list(rows) == ["chair.glb", "one.zip", "sofa.glb", "two.zip/a.obj", "two.zip/b.obj"]
    assert (rows["one.zip"]["name"], rows["one.zip"]["measured_size"]) == ("bed", [1, 2, 3])
    assert cache.name not in (tmp_path / "manifest.jsonl").read_text()
    assert [len(asset.side_files) for asset in resolve_assets(tmp_path)] == [0, 1, 0, 1, 1]


def test_manifest_contains_no_absolute_path(run_scan, tmp_path, tmp_path_factory, monkeypatch):
    texture = tmp_path_factory.mktemp("private") / "wood.png"
    texture.write_bytes(encode_png())
    write_obj(tmp_path / "bed.obj", f"map_Kd {texture}")

    def raise_import_error(asset):
        raise AssetError("import_failed", f"cannot read '{asset.path}'")

    monkeypatch.setattr(scan, "check_file", raise_import_error)
    run_scan()
    text = (tmp_path / "manifest.jsonl").read_text()
    assert "cannot read 'bed.obj'" in text and tmp_path.name not in text and texture.parent.name not in text
    assert texture in resolve_assets(tmp_path)[0].side_files
