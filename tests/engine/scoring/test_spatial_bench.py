import json

import pytest

from engine.errors import UsageError
from engine.geometry.placement import VIEWS
from engine.scoring.datasets.spatial_bench import read_cases
from tests.support.catalog import CATALOG
from tests.support.scoring import (
    META_FILE,
    make_solid_image,
    write_benchmark,
    write_camera_entry,
    write_object_entry,
)


def test_labels_of_each_type_are_read_with_images_in_subdirectory(tmp_path):
    data = tmp_path / "SpatialEdit_Bench_Data"
    entries = [
        write_camera_entry(data, "a", make_solid_image(10), make_solid_image(200), yaw=45, distance=-9),
        write_object_entry(data, "move", "b", edit_id=7),
        write_object_entry(data, "move", "c", edit_id=7, bbox_gt=[44, 88, 132, 176]),
    ]
    (tmp_path / META_FILE).write_text(json.dumps(entries), encoding="utf-8-sig")
    camera, first, second = read_cases(tmp_path, CATALOG)
    assert camera.columns == {"delta_yaw": 45, "delta_pitch": 0, "delta_distance": -9}
    assert camera.target == (data / "camera/a_gt.jpg").read_bytes() != camera.source
    assert {"fullset/camera/en/of-a/a", "a"} <= set(camera.alternative_names)
    assert (first.columns["target_box"], second.columns["target_box"]) == ((8, 4, 24, 12), (1, 2, 3, 4))
    assert not set(first.alternative_names) & set(second.alternative_names)
    assert read_cases(data, CATALOG) is None and len(list(read_cases(tmp_path / META_FILE, CATALOG))) == 3


def test_target_view_is_parsed_despite_overlapping_view_names(tmp_path):
    prompt = "Rotate the rear view mirror to show the {} view."
    entries = [write_object_entry(tmp_path, "rotate", view, prompt=prompt.format(view)) for view in VIEWS]
    assert (
        tuple(case.columns["target_view"] for case in read_cases(write_benchmark(tmp_path, entries), CATALOG))
        == VIEWS
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bbox_gt": "[9, 9, 1, 1]"}, "bbox_gt"),
        ({"bbox_gt": "soon"}, "bbox_gt"),
        ({"bbox_gt": None}, "bbox_gt"),
        ({"object": None}, "has no"),
        ({"type": "rotate"}, "none of the eight views"),
        ({"type": "resize"}, "entry 2, type"),
        ({"type": "camera"}, "b_gt.jpg is missing"),
        ({"image_path": "gone.jpg"}, "gone.jpg is missing"),
        ({"image_path": "../b.jpg"}, "is outside the directory"),
        ({"image_id": "of-a", "edit_id": "a"}, "move/of-a/a 2 times"),
    ],
)
def test_invalid_entry_is_reported(tmp_path, changes, message):
    entries = [
        write_object_entry(tmp_path, "move", "a"),
        write_object_entry(tmp_path, "move", "b", **changes),
    ]
    with pytest.raises(UsageError, match=message):
        list(read_cases(write_benchmark(tmp_path, entries), CATALOG))
