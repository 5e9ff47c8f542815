import datasets
import pyarrow.parquet as pq
import pytest
from PIL.Image import Image

from engine.dataset import parquet, schema
from engine.dataset.parquet import RowWriter
from tests.support.runs import read_rows
from tests.support.synthetic_run import NoiseTask, run_synthetic_jobs


@pytest.fixture
def load_run(tmp_path):
    return lambda run, task="camera": datasets.load_dataset(str(run), task, cache_dir=str(tmp_path / "cache"))


def test_load_dataset_opens_each_task_with_images_decoded(tmp_path, load_run):
    run_synthetic_jobs(tmp_path / "run", 100, NoiseTask(), NoiseTask(name="move"))
    for task in ("camera", "move"):
        splits = load_run(tmp_path / "run", task)
        assert sum(map(len, splits.values())) == 100
        row = splits["train"][0]
        assert row["task"] == task
        assert isinstance(row["source_image"], Image) and isinstance(row["target_mask"], Image)
        assert row["reference_images"] is None and row["source_depth"] is None
        assert len(row["source_camera"]["intrinsics"]) == 9


def test_a_split_without_rows_has_no_file_and_is_not_declared(tmp_path, load_run):
    run_synthetic_jobs(tmp_path / "run", 40, test_fraction=0)
    assert not list(tmp_path.glob("run/data/camera/test*"))
    assert list(load_run(tmp_path / "run")) == ["train"]


def test_load_dataset_never_returns_stale_rows(tmp_path, load_run):
    for parent, seed, pairs in (("a", 0, 20), ("a", 0, 30), ("b", 1, 30)):
        run = tmp_path / parent / "run"
        run_synthetic_jobs(run, pairs, seed=seed, test_fraction=0)
        assert list(load_run(run)["train"]["id"]) == [row["id"] for row in read_rows(run)]


def test_a_view_in_many_pairs_is_stored_once_in_each_column(tmp_path):
    run_synthetic_jobs(tmp_path, 48, NoiseTask(image_size=256), shard_size=48, test_fraction=0)
    views, view_bytes = 16, 256 * 256 * 3
    assert (tmp_path / "data/camera/train-00000.parquet").stat().st_size < 2.1 * views * view_bytes


def read_group_sizes(run):
    metadata = pq.read_metadata(run / "data/camera/train-00000.parquet")
    return [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]


def test_row_groups_hold_about_a_hundred_rows_and_end_between_jobs(tmp_path):
    run_synthetic_jobs(tmp_path, 250, shard_size=1000, test_fraction=0)
    assert read_group_sizes(tmp_path) == [96, 96, 58]


def test_row_groups_are_capped_in_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "MAX_GROUP_BYTES", 5 * 2 * 64 * 64 * 3)
    run_synthetic_jobs(tmp_path, 24, NoiseTask(image_size=64), test_fraction=0)
    assert sum(read_group_sizes(tmp_path)) == 24
    assert max(read_group_sizes(tmp_path)) <= 5


@pytest.mark.parametrize("table", [schema.PAIRS, schema.REJECTS])
def test_a_row_of_nulls_round_trips(tmp_path, table):
    with RowWriter(tmp_path / "nulls.parquet", table) as writer:
        writer.add_rows([{}])
    assert pq.read_table(writer.path).to_pylist() == [dict.fromkeys(table.names)]
    assert datasets.Features.from_arrow_schema(table).arrow_schema.names == table.names


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "rows.parquet"
    path.write_bytes(b"old")
    with pytest.raises(KeyError, match="typo"), RowWriter(path, schema.PAIRS) as writer:
        writer.add_rows([{"id": "a"}])
        writer.add_rows([{"typo": 1}])
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
