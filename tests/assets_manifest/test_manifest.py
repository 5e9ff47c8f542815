import csv

import pytest

from assets_manifest.manifest import read_manifest, update_manifest
from engine.errors import UsageError

EXPECTED_ROW = {"path": "seats/a.glb", "name": "café chair", "front": "-Z", "size": [0.5, 0.6, 1.0]}


def read_rows(path, text=None):
    if text is not None:
        path.write_bytes(text.encode())
    return [{column: value for column, value in row.items() if value} for _, row in read_manifest(path)]


@pytest.mark.parametrize(
    "text",
    [
        "path,name,front,size\nseats/a.glb,café chair,-Z,0.5 x 0.6 x 1",
        "\ufeffPath;Name;Front;Size\r\nseats\\a.glb;café chair;'-Z;0,5 x 0,6 x 1\r\n;;;\r\n",
        'sep=,\nMy models,,\n\n path , name ,front,size,,\n./seats/a.glb, café chair ,=-z,"0.5,0.6,1",,\n',
        "size\tfront\tname\tpath\r0.5 0.6 1\t\N{MINUS SIGN}Z\tcafé chair\tseats/a.glb\r",
    ],
)
def test_spreadsheet_csv_dialects_are_parsed(tmp_path, text):
    assert read_rows(tmp_path / "m.csv", text) == [EXPECTED_ROW]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("m.csv", "path,front\na.glb,+Z\nb.glb,+Y\n", r"line 3: front is '\+Y'"),
        ("m.csv", "title\npath,front\na.glb,#NAME?\n", "line 3: .*apostrophe"),
        ("m.csv", "path,name\na.glb,chair, oak\n", "line 2: it has more cells"),
        ("m.csv", 'path,name\na.glb,"chair\nb.glb,sofa\n', "not valid CSV"),
        ("m.csv", "path,name\na.glb,<b>chair</b>\n", "line 2: name .* plain words"),
        ("m.csv", "path,name\n,chair\n", "line 2: it has no path"),
        ("m.csv", "path,name,Name\n", "name appears twice"),
        ("m.csv", "file,name\na.glb,chair\n", "no header line with a `path`"),
        ("m.csv", "path,size\na.glb,1 x 2\n", "line 2: size"),
        ("m.jsonl", '{"path": "a.glb"}\n\n{"path": \n', "line 3: it is not JSON"),
        ("m.jsonl", '["a.glb"]\n', "line 1: it should be an object"),
        ("m.jsonl", '{"path": "a.glb", "size": [1, 0, 1]}\n', "above 0"),
        ("m.jsonl", '{"path": "a.glb", "rotation": [1, 1, 1, 1, 1, 1, 1, 1, 1]}\n', "rotation matrix"),
        ("m.jsonl", '{"path": "https://example.invalid/a.glb"}\n', "never fetched"),
    ],
)
def test_invalid_manifest_error_names_line_and_cause(tmp_path, name, text, cause):
    with pytest.raises(UsageError, match=cause):
        read_rows(tmp_path / name, text)


def test_non_utf8_manifest_is_rejected_with_remedy(tmp_path):
    (tmp_path / "m.csv").write_bytes("path,name\na.glb,café\n".encode("cp1252"))
    with pytest.raises(UsageError, match="CSV UTF-8"):
        read_rows(tmp_path / "m.csv")


@pytest.mark.parametrize("name", ["m.csv", "m.jsonl"])
def test_rows_round_trip(tmp_path, name):
    row = EXPECTED_ROW | {
        "attribution": '=HYPERLINK("x"),\n@me',
        "category": "'-quoted",
        "focus": ["Sofa", "Lamp 2"],
    }
    update_manifest(tmp_path / name, dict, [row])
    assert read_rows(tmp_path / name) == [row]


def test_written_cells_escape_formulas(tmp_path):
    row = {"path": "-a.glb", "name": "=1+1", "front": "+Z", "attribution": "@SUM(A1)"}
    update_manifest(tmp_path / "m.csv", dict, [row])
    with (tmp_path / "m.csv").open(encoding="utf-8-sig") as file:
        [written] = csv.DictReader(file)
    assert {column: written[column] for column in row} == {column: f"'{cell}" for column, cell in row.items()}


def test_update_keeps_user_title_delimiter_columns_and_rows(tmp_path):
    path = tmp_path / "m.csv"
    path.write_text("Our shop\nMy note;path;name\nwobbly;a.glb;stool;\n")
    update_manifest(path, dict, [{"path": "a.glb", "name": "other"}, {"path": "b.glb"}])
    assert path.read_text(encoding="utf-8-sig").startswith("Our shop\nMy note;path;name;")
    assert read_rows(path) == [{"My note": "wobbly", "path": "a.glb", "name": "stool"}, {"path": "b.glb"}]


def test_failed_update_changes_nothing(tmp_path):
    path, text = tmp_path / "m.jsonl", '{"path": "a.glb"}\n{"path": "./a.glb"}\n'
    path.write_text(text)
    with pytest.raises(UsageError, match=r"line 2: a\.glb is listed twice"):
        update_manifest(path, dict)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], text)


def test_update_rewrites_no_heading_and_no_unchanged_cell(tmp_path):
    path, header = tmp_path / "m.csv", "Path,Skip?,Size (m),offset,phone,total,note,"
    cells = "seats\\a.glb,no,1 2 3,-5,+44 20,=D2*2,'=text,"
    path.write_text(f"{header}front\n{cells}-Z\n")
    for _ in range(2):
        update_manifest(path, lambda row: row | {"name": "=1+1"})
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    assert lines[0].startswith(header) and lines[1].startswith(f"{cells}'-Z,'=1+1,")
