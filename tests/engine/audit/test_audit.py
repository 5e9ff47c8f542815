import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from engine.atomic_files import compute_checksum
from engine.audit.run import audit_run
from engine.dataset.card import write_card
from engine.dataset.run_directory import RunDirectory
from tests.support.catalog import CATALOG
from tests.support.runs import extract_stored_run, read_shard_files, snapshot_directory

CAMERA_SHARD, MOVE_SHARD, ROTATE_SHARD = range(3)


@pytest.fixture
def run_directory(tmp_path):
    run_directory = RunDirectory(extract_stored_run(1, tmp_path / "a run"))
    run_directory.mark_finished()
    return run_directory


def rewrite_shard_rows(run_directory, shard_index, modify_rows):
    """Modifies a shard's rows and updates the checksum in its record, to simulate a faulty writer."""
    record = run_directory.shard_store.read_record(shard_index)
    path = run_directory.root / record.files[0].path
    table = pq.read_table(path)
    rows = table.to_pylist()
    modify_rows(rows)
    pq.write_table(pa.Table.from_pylist(rows, table.schema), path)
    record.files[0].sha256 = compute_checksum(path)
    (run_directory.root / f"shards/{shard_index:05d}.json").write_text(record.model_dump_json())
    write_card(run_directory, CATALOG)


def create_column_setter(column, value):
    return lambda rows: rows[0].update({column: value(rows[0])})


def swap_cameras(rows):
    rows[0]["source_camera"], rows[0]["target_camera"] = rows[0]["target_camera"], rows[0]["source_camera"]


def rotate_target_box_180_degrees(rows):
    corners = rows[0]["target_box_3d"]
    rows[0]["target_box_3d"] = [corners[index ^ 6] for index in range(8)]


@pytest.mark.parametrize(
    ("shard_index", "modify_rows", "problem"),
    [
        (CAMERA_SHARD, swap_cameras, "contradicts source_camera and target_camera"),
        (
            CAMERA_SHARD,
            create_column_setter("instruction", lambda row: row["instruction"].replace("Yaw ", "Yaw 1")),
            "instruction does not match delta_yaw",
        ),
        (
            CAMERA_SHARD,
            create_column_setter("target_image", lambda row: {"bytes": row["target_image"]["bytes"][:-200]}),
            "cannot be decoded",
        ),
        (CAMERA_SHARD, create_column_setter("focus_point", lambda row: None), "null or malformed"),
        (
            CAMERA_SHARD,
            create_column_setter("source_box", lambda row: [0, 0, 1, 1]),
            "differs from the bounding box of source_mask",
        ),
        (CAMERA_SHARD, lambda rows: rows[0].update(id=rows[1]["id"]), "duplicated in the run"),
        (CAMERA_SHARD, lambda rows: rows.pop(), "has 4 rows, not 5"),
        (MOVE_SHARD, create_column_setter("source_image", lambda row: row["clean_source_image"]), "red box"),
        (MOVE_SHARD, create_column_setter("seed", lambda row: 1), "differs from the shard's record"),
        (
            ROTATE_SHARD,
            create_column_setter("target_view", lambda row: row["source_view"]),
            "equals source_view",
        ),
        (ROTATE_SHARD, rotate_target_box_180_degrees, "target_box_3d contradicts target_view"),
    ],
)
def test_invalid_row_with_valid_checksum_is_detected(run_directory, shard_index, modify_rows, problem):
    rewrite_shard_rows(run_directory, shard_index, modify_rows)
    [fault] = audit_run(run_directory, CATALOG).faults
    assert problem in fault.problem
    assert fault.location == f"Shard {shard_index}"
    assert fault.remedy == f"datagen regenerate '{run_directory.root}' --shard {shard_index}"


def test_origin_in_both_splits_is_reported(run_directory):
    origin = pq.read_table(run_directory.get_data_path("camera", "train", CAMERA_SHARD))["origin"][0].as_py()
    rewrite_shard_rows(run_directory, MOVE_SHARD, lambda rows: [row.update(origin=origin) for row in rows])
    record = run_directory.shard_store.read_record(MOVE_SHARD)
    moved = run_directory.get_data_path("move", "train", MOVE_SHARD).rename(
        run_directory.get_data_path("move", "test", MOVE_SHARD)
    )
    record.files[0].path, record.files[0].split = str(moved.relative_to(run_directory.root)), "test"
    record.test_fraction = 1
    (run_directory.root / "shards/00001.json").write_text(record.model_dump_json())
    assert [(fault.location, fault.problem) for fault in audit_run(run_directory, CATALOG).faults] == [
        ("Shard 0", "an origin in its train split is also in the other split"),
        ("Shard 1", "an origin in its test split is also in the other split"),
    ]


@pytest.mark.parametrize(
    "name", ["data/move/train-00001.parquet", "rejects/00001.parquet", "shards/00001.json"]
)
@pytest.mark.parametrize(
    "damage_file", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[9:])]
)
def test_missing_or_truncated_file_is_reported_with_its_shard(run_directory, name, damage_file):
    damage_file(run_directory.root / name)
    before = snapshot_directory(run_directory.root)
    assert [fault.location for fault in audit_run(run_directory, CATALOG).faults] == ["Shard 1"]
    assert snapshot_directory(run_directory.root) == before


@pytest.mark.parametrize("name", ["train-00001 (1).parquet", "train-00000-of-00009.parquet"])
def test_untracked_data_file_is_reported(run_directory, name):
    path = run_directory.get_data_path("move", "train", MOVE_SHARD)
    copy = shutil.copy(path, path.with_name(name))
    assert [fault.location for fault in audit_run(run_directory, CATALOG).faults] == [str(copy)]


def test_unfinished_run_is_reported(run_directory):
    with run_directory.acquire_lock(run_directory.read_info()):
        pass
    assert [fault.problem for fault in audit_run(run_directory, CATALOG).faults] == ["it is unfinished"]


def test_dataset_card_may_be_edited_but_not_stale(run_directory):
    run_directory.card_path.write_text(run_directory.card_path.read_text() + "\nMy own words.\n")
    assert not audit_run(run_directory, CATALOG).faults
    run_directory.card_path.write_text(
        run_directory.card_path.read_text().replace("content ", "content 0")[:200]
    )
    assert [fault.location for fault in audit_run(run_directory, CATALOG).faults] == ["The card"]


def test_record_with_wrong_shard_index_reports_only_that_shard(run_directory):
    shutil.copy(run_directory.root / "shards/00001.json", run_directory.root / "shards/00000.json")
    assert [fault.location for fault in audit_run(run_directory, CATALOG).faults] == ["Shard 0"]


def test_format_1_run_with_missing_task_is_unfinished(tmp_path):
    for path in read_shard_files(extract_stored_run(1, tmp_path), ROTATE_SHARD):
        (tmp_path / path).unlink()
    assert [fault.problem for fault in audit_run(RunDirectory(tmp_path), CATALOG).faults] == [
        "it is unfinished"
    ]
