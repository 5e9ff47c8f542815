import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import ExifTags, Image

from engine.errors import UsageError
from engine.scoring.datasets.images import get_image_size
from engine.scoring.datasets.motion_bench import read_cases
from tests.support.catalog import CATALOG
from tests.support.scorer_helpers import get_gray_level, make_gray_png

EXPECTED = [("0", "Wave.", 10, 20), ("428", "Hüpf!", 30, 40)]
TRAINER_ROWS = [
    {"prompt": prompt, "image": [f"images/{name}.png", f"images/{name}_gt.png"]}
    for name, prompt, *_ in EXPECTED
]


def summarize_cases(directory):
    return [
        (case.id, case.instruction, get_gray_level(case.source), get_gray_level(case.target))
        for case in read_cases(directory, CATALOG)
    ]


def write_metadata(path, rows):
    (path.parent / "images").mkdir(parents=True)
    for name, _, source, target in EXPECTED:
        (path.parent / f"images/{name}.png").write_bytes(make_gray_png(source))
        (path.parent / f"images/{name}_gt.png").write_bytes(make_gray_png(target))
    path.write_text("\n".join(json.dumps(row, ensure_ascii=False) for row in rows), encoding="utf-8")
    return path


def test_imagefolder_and_parquet_match_datasets_loader(tmp_path, monkeypatch):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    rows = [
        {"id": int(name), "prompt": row["prompt"]}
        | dict(zip(("input_image_file_name", "target_image_file_name"), row["image"], strict=True))
        for (name, *_), row in zip(EXPECTED, TRAINER_ROWS, strict=True)
    ]
    write_metadata(tmp_path / "folder/train/metadata.jsonl", rows)
    loaded = datasets.load_dataset(str(tmp_path / "folder"), cache_dir=tmp_path / "cache")["train"]
    loader_cases = [
        (
            str(row["id"]),
            row["prompt"],
            *(row[name].getpixel((0, 0))[0] for name in ("input_image", "target_image")),
        )
        for row in loaded
    ]
    assert summarize_cases(tmp_path / "folder") == loader_cases == EXPECTED
    (tmp_path / "hub/data").mkdir(parents=True)
    embedded = datasets.table.embed_table_storage(loaded.with_format("arrow")[:])
    for shard in range(2):
        pq.write_table(embedded.slice(shard, 1), tmp_path / f"hub/data/train-0000{shard}-of-00002.parquet")
    (tmp_path / "hub/data/._train-00000-of-00002.parquet").write_bytes(b"left by macOS")
    assert summarize_cases(tmp_path / "hub") == EXPECTED


def test_trainer_metadata_accepts_bom_and_crlf(tmp_path):
    path = write_metadata(tmp_path / "test_metadata.jsonl", TRAINER_ROWS)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert summarize_cases(tmp_path) == EXPECTED


def test_exif_orientation_is_applied(tmp_path):
    write_metadata(
        tmp_path / "test_metadata.jsonl", [{"prompt": "Wave.", "image": ["phone.jpg", "phone.jpg"]}]
    )
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (32, 16)).save(tmp_path / "phone.jpg", exif=exif)
    [case] = read_cases(tmp_path, CATALOG)
    assert get_image_size(case.source) == get_image_size(case.target) == (16, 32)


def test_unrelated_dataset_returns_none(tmp_path):
    write_metadata(tmp_path / "metadata.jsonl", [{"file_name": "images/0.png", "text": "A cat."}])
    pq.write_table(pa.table({"prompt": ["Wave."]}), tmp_path / "train.parquet")
    assert read_cases(tmp_path, CATALOG) is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"prompt": None}, 'has no "prompt"'),
        ({"image": "images/0.png"}, "both a source and a target"),
        ({"image": ["images/428.png", "images/missing.png"]}, "'images/missing.png' is missing"),
        ({"image": ["images/428.png", "test_metadata.jsonl"]}, "is not an image"),
        ({"image": ["images/428.png", "../elsewhere.png"]}, "must be relative and inside the directory"),
        ({"id": 0}, "has the id '0', like .* line 1"),
    ],
)
def test_invalid_row_error_has_line_number(tmp_path, change, message):
    write_metadata(tmp_path / "test_metadata.jsonl", [TRAINER_ROWS[0], TRAINER_ROWS[1] | change])
    with pytest.raises(UsageError, match=f"line 2.*{message}"):
        summarize_cases(tmp_path)


def test_truncated_parquet_is_reported(tmp_path):
    (tmp_path / "train.parquet").write_bytes(b"PAR1 and then nothing")
    with pytest.raises(UsageError, match=r"train\.parquet is not a complete Parquet file"):
        read_cases(tmp_path, CATALOG)


def test_empty_test_split_does_not_fall_back_to_train_split(tmp_path):
    write_metadata(tmp_path / "train_metadata.jsonl", TRAINER_ROWS)
    (tmp_path / "test_metadata.jsonl").touch()
    with pytest.raises(UsageError, match=r"test_metadata\.jsonl is empty"):
        read_cases(tmp_path, CATALOG)
