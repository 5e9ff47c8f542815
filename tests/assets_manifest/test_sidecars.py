"""Sidecar file resolution, including the files that must not match."""

import hashlib
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assets_manifest.files import check_file
from assets_manifest.formats import mtl, sidecars
from assets_manifest.resolve import complete_row
from engine.errors import AssetError
from tests.model_files import (
    encode_png,
    format_obj,
    load_single_asset,
    write_file,
    write_gltf,
    write_obj,
    write_ply,
)


def resolve_in_tree(root, model, raw_path, files):
    for name in (model, *files):
        write_file(root / "library" / name, b"content")
    [reference] = sidecars.SidecarResolver(root / "library" / model).resolve_references(
        raw_path, is_texture=True
    )
    return [path.relative_to(root / "library").as_posix() for path in reference.paths if path.is_file()]


@pytest.mark.parametrize(
    ("model", "raw_path", "expected", "others"),
    [
        ("a.obj", "wood.png", "wood.png", ["Wood.png", "textures/wood.png"]),
        ("a.obj", "Textures\\WOOD.PNG", "textures/wood.png", ["wood.png"]),
        ("a.obj", "C:\\My Art\\old\\wood.png", "old/wood.png", ["wood.png", "new/wood.png"]),
        ("a.obj", "/home/nobody/wood.png", "wood.png", []),
        ("a.obj", "file:///C:/art/dark%20wood.png", "dark wood.png", []),
        ("a.obj", "dark_wood.png", "dark wood.png", []),
        ("a.obj", "ch\u00eane.png", "che\u0302ne.png", []),
        ("a.obj", "wood.png", "any/name/wood.png", ["__MACOSX/wood.png"]),
        ("a.obj", "wood.png", "a.fbm/wood.png", ["b.obj", "b.fbm/wood.png"]),
        ("a.obj", "D:\\x\\red\\wood.png", "maps/red/wood.png", ["maps/blue/wood.png"]),
        ("a/x/a.obj", "..\\Y\\Wood.png", "a/y/wood.png", []),
        ("a/meshes/a.obj", "wood.png", "a/materials/textures/wood.png", ["b/b.obj", "b/wood.png"]),
        ("a/source/a.fbx", "wood.png", "a/paint/wood.png", ["textures/wood.png"]),
        ("a/meshes/a.obj", "wood.png", "a/wood.png", []),
        ("a/source/upload/x/a.fbx", "wood.png", "a/textures/wood.png", []),
        ("a/source/upload/a.fbx", "wood.png", "a/source/upload/maps/wood.png", ["a/textures/wood.png"]),
        ("a/source/a.fbx", "C:\\wood.jpg", "a/textures/wood.jpeg", []),
        ("a/source/a.fbx", "wood.tga", "a/textures/wood.tga.png", []),
        ("a.obj", "a.tga", "textures/a.png", ["a.jpg", "previews/a.png"]),
        ("a.obj", "wood.tga", "maps/wood.tga", ["wood.png"]),
        ("Models/OBJ format/a.obj", "wood.png", "Textures/wood.png", ["Models/OBJ format/b.obj"]),
        ("a/a.obj", "wood.png", "textures/a/wood.png", ["b/b.obj", "textures/b/wood.png"]),
    ],
)
def test_sidecar_is_resolved(tmp_path, model, raw_path, expected, others):
    assert resolve_in_tree(tmp_path, model, raw_path, [expected, *others]) == [expected]


@pytest.mark.parametrize(
    ("model", "files"),
    [
        ("a/a.obj", ["b/b.obj", "b/wood.png"]),
        ("a/meshes/model.obj", ["b/meshes/model.obj", "b/materials/textures/wood.png"]),
        ("a/a.obj", ["b.obj", "wood.png", "textures/wood.png"]),
        ("a.obj", ["b/meshes/b.obj", "b/textures/wood.png"]),
        ("a.obj", ["b.obj", "b_textures/wood.png", "textures/b/wood.png"]),
        ("a_2/a.obj", ["a/meshes/a.obj", "a/textures/wood.png"]),
        ("models/a.obj", ["Pictures/wood.png", "wood.png"]),
        ("x/y/a.obj", ["textures/wood.png"]),
        ("a.obj", ["1/2/3/4/5/wood.png"]),
    ],
)
def test_unrelated_texture_is_not_matched(tmp_path, model, files):
    assert resolve_in_tree(tmp_path, model, "wood.png", files) == []


def test_search_is_bounded(tmp_path, monkeypatch):
    listed, list_directory = set(), sidecars._list_directory
    monkeypatch.setattr(sidecars, "MAX_DIRECTORY_COUNT", 10)
    monkeypatch.setattr(sidecars, "_list_directory", lambda path: listed.add(path) or list_directory(path))
    files = [*(f"{index}/notes.txt" for index in range(100)), "textures/wood.png"]
    assert resolve_in_tree(tmp_path, "a.obj", "wood.png", files) == ["textures/wood.png"]
    assert len(listed) < 30


WRITERS = {
    "obj": lambda directory, name: write_obj(directory / "a.obj", f"map_Kd {name}"),
    "gltf": lambda directory, name: write_gltf(directory / "a.gltf", quote(name)),
    "ply": lambda directory, name: write_ply(
        directory / "a.ply", vertex={"float s": 0, "float t": 0}, comment=f"TextureFile {name}"
    ),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
@pytest.mark.parametrize(
    "names", [("WOOD.png", "wood.PNG"), ("new/wood.png", "old/wood.png"), ("wood.jpg", "wood.tga")]
)
def test_two_candidates_raise_naming_both(tmp_path, write, names):
    for name in names:
        write_file(tmp_path / name, encode_png())
    with pytest.raises(AssetError, match=f"could be {names[0]} or {names[1]};") as raised:
        check_file(load_single_asset(write(tmp_path, "wood.png")))
    assert raised.value.reason == "ambiguous_side_file"


def test_content_hash_covers_sidecars_in_reference_order(tmp_path):
    texture = write_file(tmp_path / "textures/wood.png", encode_png())
    model = write_obj(tmp_path / "a.obj", "map_Bump gone.png\nMAP_KD Wood.PNG")
    digests = (
        hashlib.sha256(path.read_bytes()).hexdigest() for path in (model, tmp_path / "paints.mtl", texture)
    )
    assert load_single_asset(model).content_hash == hashlib.sha256("".join(digests).encode()).hexdigest()


def test_new_matching_texture_invalidates_scanned_row(tmp_path):
    write_gltf(tmp_path / "a.gltf", "wood.png")
    row = complete_row(tmp_path, {"path": "a.gltf"})
    assert complete_row(tmp_path, row) == row
    write_file(tmp_path / "textures/Wood.png", encode_png())
    assert complete_row(tmp_path, row)["content_hash"] != row["content_hash"]


def test_ascii_fbx_needs_files_only_for_textures_that_are_not_embedded(tmp_path):
    textures = [
        write_file(tmp_path / "textures" / name, encode_png()) for name in ("a.png", "b.png", "c.png")
    ]
    content = b"""; FBX 7.4.0 project file
        Filename: "C:\\art\\a.png"\nRelativeFilename: "..\\a.png"
        FileName: "C:\\art\\b.png"\nRelativeFilename: ""
        Filename: "C:\\art\\c.png"\nRelativeFilename: "c.png"\nContent: ,\n"iVBOR" """
    assert list(load_single_asset(write_file(tmp_path / "a.fbx", content)).side_files) == textures[:2]


@pytest.mark.parametrize(
    ("statement", "expected"),
    [("Paints.MTL", ["paints.mtl"]), ('"x y.mtl" z.mtl', ["x y.mtl", "z.mtl"]), ("gone.mtl", ["A.MTL"])],
)
def test_material_libraries_are_resolved(tmp_path, statement, expected):
    for name in expected:
        write_file(tmp_path / name, b"newmtl paint\n")
    asset = load_single_asset(write_file(tmp_path / "a.obj", format_obj(statement).encode()))
    check_file(asset)
    assert [path.name for path in asset.side_files] == expected


@pytest.mark.parametrize("library", [b"# empty", b"newmtl oak\nnewmtl pine"])
def test_library_that_defines_no_used_material_raises(tmp_path, library):
    write_file(tmp_path / "a.mtl", library)
    with pytest.raises(AssetError, match=r"a\.mtl defines none of the materials that it uses \(paint\)"):
        check_file(load_single_asset(write_file(tmp_path / "a.obj", format_obj("a.mtl").encode())))
    check_file(
        load_single_asset(
            write_file(tmp_path / "a.obj", format_obj("a.mtl").replace("paint", "(null)").encode())
        )
    )


def test_decimal_commas_are_read_in_materials_and_rejected_in_coordinates(tmp_path):
    model = write_obj(tmp_path / "a.obj", "Kd 0,8 0,1 1")
    assert mtl.read_materials(tmp_path / "paints.mtl") == {"paint": ["Kd 0.8 0.1 1"]}
    model.write_text(model.read_text().replace(".0", ",5"))
    with pytest.raises(AssetError, match="decimal commas"):
        check_file(load_single_asset(model))


OPTIONS = st.lists(
    st.sampled_from(["-s 2 2 1", "-o .5 -1e-2", "-bm 0.5", "-clamp on", "-mm 0 1"]), unique=True
)


@given(
    keyword=st.sampled_from(["map_Kd", "map_kd", "\tMAP_KD"]),
    before=OPTIONS,
    name=st.sampled_from(["wood.png", "2.png", "old oak - side.jpg", "C:\\My Art\\a #1.png"]),
    quote_mark=st.sampled_from(["", '"']),
    after=OPTIONS,
    comment=st.sampled_from(["", "# oak"]),
)
def test_texture_statement_is_parsed(keyword, before, name, quote_mark, after, comment):
    line = " ".join([keyword, *before, quote_mark + name + quote_mark, *after, comment])
    options = tuple(option for option in before + after if option.split()[0] in {"-s", "-o", "-bm"})
    assert mtl.parse_texture_statement(line) == mtl.TextureStatement("map_Kd", options, name)
