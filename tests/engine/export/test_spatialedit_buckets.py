import json

import pytest

from engine.export.spatialedit_buckets import find_bucket, map_box_to_bucket
from engine.scoring.datasets.spatial_bench import read_cases
from pipelines.runs.export import ExportSettings, export_runs
from tests.support.catalog import CATALOG
from tests.support.scoring import META_FILE, write_benchmark
from tests.support.written_runs import build_pair_row, write_run


@pytest.mark.parametrize(
    ("size", "bucket"),
    [
        ((512, 512), (1024, 1024)),
        ((1152, 896), (1152, 896)),
        ((720, 1280), (768, 1344)),
        ((900, 100), (2048, 512)),
    ],
)
def test_bucket_has_nearest_aspect_ratio(size, bucket):
    assert find_bucket(size) == bucket


def test_box_mapping_applies_resize_and_center_crop():
    assert map_box_to_bucket([10, 20, 110, 220], (512, 512)) == [20, 40, 220, 440]
    # 800 by 100 is scaled by 5.12, and loses 1024 pixels on the left and on the right.
    assert map_box_to_bucket([100, 25, 400, 50], (800, 100)) == [0, 128, 1024, 256]


def test_scorer_reads_source_pixel_boxes_from_current_and_older_exports(tmp_path):
    row, bench = build_pair_row("move", 0), tmp_path / "bench"
    export_runs([write_run(tmp_path / "run", [row], 1)], bench, ExportSettings("spatialedit-bench"))
    [current] = read_cases(bench, CATALOG)
    [entry] = json.loads((bench / META_FILE).read_text())
    entry["bbox_gt"] = json.dumps(entry.pop("target_box"))
    [older] = read_cases(write_benchmark(bench, [entry]), CATALOG)
    assert list(current.columns["target_box"]) == list(older.columns["target_box"]) == row["target_box"]
