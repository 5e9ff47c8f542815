"""Every path to a file resolves to the same row, and every unused file is reported."""

import json

import pytest

from assets_manifest.input_files import BACKGROUNDS, MODELS
from assets_manifest.listing import list_files
from assets_manifest.resolve import resolve_assets
from engine.errors import UsageError
from pipelines.render.command import RenderCommand
from pipelines.render.config import load_render_config
from pipelines.render.inputs import Inputs, list_group_assets
from tests.model_files import encode_png, write_gltf

CC0 = {"asset": {"version": "2.0", "copyright": "CC0"}}
NON_COMMERCIAL = "CC-BY-NC-4.0"


def write_manifest(path, *rows, header="path,license,skip"):
    path.write_text("\n".join([header, *rows]) + "\n")


def get_licenses(path):
    return {asset.path.name: asset.credit.license for asset in resolve_assets(path)}


def get_unused(path, kind=MODELS):
    listing = list_files(path, kind)
    return {listing.format_name(file): cause for file, cause in listing.unused.items()}


@pytest.fixture
def library(tmp_path):
    for name in ("chair", "sofa"):
        write_gltf(tmp_path / f"library/seats/{name}.glb", **CC0)
    write_manifest(
        tmp_path / "library/manifest.csv", f"seats/chair.glb,{NON_COMMERCIAL},", "seats/sofa.glb,,yes"
    )
    return tmp_path / "library"


@pytest.mark.parametrize("option", ["objects", "scenes", "furniture", "backgrounds"])
@pytest.mark.parametrize("prefix", ["seats/", ".\\seats\\", "SEATS/", "{library}/seats/", "{link}/seats/"])
def test_every_option_finds_row_from_every_path(tmp_path, option, prefix):
    library, link = tmp_path / "library", tmp_path / "link"
    suffix = ".png" if option == "backgrounds" else ".glb"
    for name in ("chair", "sofa"):
        path = write_gltf(library / f"seats/{name}{suffix}", **CC0)
        if option == "backgrounds":
            path.write_bytes(encode_png())
    link.symlink_to(library)
    (tmp_path / "seats_link").symlink_to(library / "seats")
    (tmp_path / f"alias{suffix}").symlink_to(library / f"seats/chair{suffix}")
    prefix = prefix.format(library=library, link=link)
    write_manifest(
        library / "Manifest.CSV", f"{prefix}Chair{suffix},{NON_COMMERCIAL},", f"{prefix}sofa{suffix},,yes"
    )
    names = ["library", "library/Manifest.CSV", "library/seats", f"library/seats/chair{suffix}"]
    for name in (*names, "link", "seats_link", f"alias{suffix}", "."):
        config = load_render_config(None, {"objects": "builtin", option: str(tmp_path / name)})
        assets = list_group_assets(getattr(Inputs.create_from_config(config), option))
        assert {asset.credit.license for asset in assets} == {NON_COMMERCIAL}, name


def test_naming_skipped_file_raises(library):
    with pytest.raises(UsageError, match=r"sofa\.glb: marked skip in \.\./manifest\.csv"):
        resolve_assets(library / "seats/sofa.glb")


def test_row_for_symlink_applies_to_its_target(library):
    (library / "link.glb").symlink_to("seats/chair.glb")
    write_manifest(library / "manifest.csv", "link.glb,MIT,")
    assert get_licenses(library / "seats/chair.glb") == {"chair.glb": "MIT"}


def test_symlinked_directory_is_listed_once(library, tmp_path):
    (tmp_path / "selection").mkdir()
    for name, target in {"a": library / "seats", "b": library / "seats", "up": tmp_path}.items():
        (tmp_path / "selection" / name).symlink_to(target)
    assert [asset.credit.license for asset in resolve_assets(tmp_path / "selection")] == [NON_COMMERCIAL]


@pytest.mark.parametrize(
    "header",
    ["path,Licenses,Skip?,Size (m)", "File path,LICENCE:,skipped,size_m", "path,License type,skip,Sizes"],
)
def test_heading_aliases_are_parsed(library, header):
    rows = f"seats/chair.glb,{NON_COMMERCIAL},,1 x 2 x 3", "seats/sofa.glb,,yes,"
    write_manifest(library / "manifest.csv", *rows, header=header)
    [chair] = resolve_assets(library)
    assert (chair.credit.license, chair.size) == (NON_COMMERCIAL, (1, 2, 3))


@pytest.mark.parametrize("heading", ["Lisence", "Lizenz", "licnese", "License URL", "skpi", "Skip this"])
@pytest.mark.parametrize("name", ["list.csv", "list.jsonl"])
def test_heading_that_resembles_license_or_skip_raises(library, heading, name):
    row = {"path": "seats/chair.glb", heading: "x"}
    (library / name).write_text(f"path,{heading}\nseats/chair.glb,x" if "csv" in name else json.dumps(row))
    with pytest.raises(UsageError, match=f"line 1: the column '{heading}' resembles"):
        resolve_assets(library / name)


def test_two_license_columns_raise(library):
    write_manifest(library / "manifest.csv", "seats/chair.glb,MIT,CC0", header="path,Licenses,license")
    with pytest.raises(UsageError, match="appears twice, as 'Licenses' and 'license'"):
        resolve_assets(library)


def test_unused_columns_are_reported(library):
    write_manifest(library / "manifest.csv", "seats/chair.glb,,,", header="path,Size (cm),name,names")
    [notice] = list_files(library / "seats", MODELS).notices
    assert notice.endswith("these columns are not used: 'Size (cm)', 'names'.")


def test_user_license_overrides_scanned_one_in_nearer_manifest(library):
    header = "path,license,stated_credit,front"
    write_manifest(library / "seats/manifest.csv", "chair.glb,CC0-1.0,CC0-1.0; CC0,X", header=header)
    [chair] = resolve_assets(library / "seats")
    assert (chair.credit.license, chair.front) == (NON_COMMERCIAL, "+X")


def test_conflicting_licenses_raise_naming_both(library):
    write_manifest(library / "seats/manifest.csv", "chair.glb,MIT,")
    with pytest.raises(
        UsageError, match=r"MIT in .*seats/manifest.csv, line 2, and CC-BY-NC-4.0 in .*line 2"
    ):
        resolve_assets(library / "seats")


@pytest.mark.parametrize("directory", ["/old/library", "C:\\Users\\me\\library"])
def test_absolute_path_of_moved_library_raises(library, directory):
    write_manifest(library / "manifest.csv", f"{directory}/seats/chair.glb,MIT,")
    with pytest.raises(UsageError, match=r"line 2: .* does not exist, but seats/chair.glb does"):
        resolve_assets(library / "seats/chair.glb")


def test_invalid_ancestor_manifest_raises_only_if_it_mentions_file(library):
    (library / "manifest.csv").write_text("video,seconds\nclip.mp4,3\n")
    assert get_licenses(library / "seats/chair.glb") == {"chair.glb": "CC0-1.0"}
    (library / "manifest.csv").write_text("path,license\nseats/chair.glb,MIT\n", encoding="utf-16")
    with pytest.raises(UsageError, match="not UTF-8"):
        resolve_assets(library / "seats/chair.glb")


def test_file_outside_listed_directories_is_used_with_notice(library):
    listing = list_files(write_gltf(library / "new/bed.glb").parent, MODELS)
    assert len(listing.entries) == 1 and "bed.glb: not listed in" in listing.notices[0]


@pytest.mark.parametrize("name", [".", "manifest.csv", "seats", ".."])
def test_unused_models_are_reported_with_cause(library, name):
    for file in ("extra.glb", ".hidden.glb", "._chair.glb", "a.STL", "b.rar", "c.zip", "wood.png"):
        (library / "seats" / file).write_text("content")
    unused = {path.rpartition("/")[2]: cause for path, cause in get_unused(library / name).items()}
    expected = {
        "sofa.glb": "marked skip",
        "extra.glb": "not listed",
        ".hidden.glb": "hidden",
        "a.STL": "unsupported format",
        "b.rar": "unsupported archive",
        "c.zip": ("not listed", "the archive cannot be extracted"),
    }
    assert unused.keys() == expected.keys()
    assert all(unused[file].startswith(cause) for file, cause in expected.items())


def test_unused_backgrounds_are_reported(tmp_path):
    for name in ("z.png", "a/b.png", "c.tif", "d.zip", "notes.txt"):
        write_gltf(tmp_path / name).write_bytes(encode_png())
    assert set(get_unused(tmp_path, BACKGROUNDS)) == {"c.tif", "d.zip"}
    assert [entry.file.path.name for entry in list_files(tmp_path, BACKGROUNDS).entries] == ["b.png", "z.png"]


def test_run_counts_unused_files_and_dry_run_lists_all(library, tmp_path):
    write_gltf(tmp_path / "bed.glb", **CC0)
    for index in range(25):
        (tmp_path / f"part{index:02}.stl").touch()
    options = {"objects": str(tmp_path), "licenses": "CC0", "tasks": "move", "out": str(tmp_path / "run")}
    run = RenderCommand(load_render_config(None, options))
    [notice] = run.notices
    assert notice.startswith(f"--objects: 27 files in {tmp_path} are not used:")
    assert f"library/seats/chair.glb: --licenses excludes {NON_COMMERCIAL}" in notice
    assert "part19.stl and 5 more" in notice and "part24.stl" in run.describe_plan()[-1]


def test_unusable_furniture_is_reported(library, tmp_path):
    options = {"scenes": "indoor", "furniture": str(library), "out": str(tmp_path / "run")}
    assert "chair.glb: furniture needs a size" in RenderCommand(load_render_config(None, options)).notices[0]


@pytest.mark.parametrize("name", ["Manifest.xlsx", "manifest.tsv", "manifest (1).csv", "manifest.csv.txt"])
def test_misnamed_manifest_raises_unless_directory_has_manifest(library, name):
    (library / name).touch()
    assert get_licenses(library) == {"chair.glb": NON_COMMERCIAL}
    (library / "manifest.csv").unlink()
    with pytest.raises(UsageError, match="would not be read"):
        get_licenses(library)
