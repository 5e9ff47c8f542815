import numpy as np
import pytest

from engine.geometry.camera import Camera
from engine.geometry.subject import Subject
from engine.geometry.visibility import compute_covisibility, compute_subject_masks
from engine.scene_analysis.instances.landmarks import (
    MIN_IMAGE_FRACTION,
    find_confusable_landmarks,
    find_flanking_names,
    find_landmarks,
)
from tests.support.boxes import make_box, make_room_scene

SCENE = make_room_scene(
    make_box((-4, -4, 0), (4, 4, 3)),
    {
        "oak chair": make_box((-0.5, -0.01, 0.5), (0.5, 0.01, 1.5)),
        "screen": make_box((0, -0.11, 0), (0.6, -0.1, 2)),
        "armchair": make_box((-1.5, 0, 0), (-1, 0.5, 1)),
    },
)


def cast_depth_from(*position):
    camera = Camera.create_look_at(np.array(position, float), np.array([0, 0, 1.0]), 60, (160, 120))
    directions = camera.directions(camera.pixel_grid().reshape(-1, 2))
    return camera, SCENE.rays.cast_rays(camera.position, directions).distance.reshape(120, 160)


def test_subject_mask_excludes_occluded_half():
    subject = Subject(SCENE, 0)
    visible, hidden = compute_subject_masks(
        subject.rays, subject.scene_object.bounds.corners, *cast_depth_from(0, -3, 1)
    )
    assert not visible[:, 80:].any()
    assert np.array_equal(visible, hidden[:, ::-1])
    assert visible.sum() == pytest.approx((60 / np.tan(np.radians(30)) / 3) ** 2 / 2, rel=0.08)


def test_covisibility_is_asymmetric_between_wide_and_close_views():
    cameras, depths = zip(
        cast_depth_from(0, -3.5, 1), cast_depth_from(0, -2, 1), cast_depth_from(0, 3, 1), strict=True
    )
    fractions = compute_covisibility(list(cameras), list(depths))
    assert np.diag(fractions) == pytest.approx(1)
    assert fractions[1, 0] > 0.85 > 0.75 > fractions[0, 1]
    assert 0 < fractions[2, 1] < 0.3, "from opposite sides, only the floor between them is shared"


def test_landmarks_give_flanking_names_and_confusable_objects():
    chair = SCENE.objects[0]
    landmarks = find_landmarks(SCENE, *cast_depth_from(0, -3, 1))
    assert find_flanking_names(chair, landmarks) == ("armchair", "screen")
    assert [landmark.scene_object.name for landmark in find_confusable_landmarks(chair, landmarks)] == [
        "armchair"
    ]


@pytest.mark.parametrize(
    ("scene_objects", "expected"),
    [
        ({"sofa": make_box((-2, 0, 0), (-1, 0.5, 1))}, "sofa"),
        ({"sofa": make_box((-3.9, 0, 0), (-2.1, 0.5, 2))}, None),
        (
            {"sofa": make_box((-2, 0, 0), (-0.5, 0.5, 1.5)), "": make_box((-1.5, -1, 0), (-0.55, -0.9, 2))},
            None,
        ),
        ({"picture": make_box((-0.51, -0.5, 0), (-0.5, 1, 2))}, None),
    ],
    ids=["whole", "cut off", "hidden", "edge-on"],
)
def test_flanking_names_exclude_unrecognizable_objects(scene_objects, expected):
    scene = make_room_scene(
        make_box((-4, -4, 0), (4, 4, 3)), {"vase": make_box((0, 0, 0), (0.2, 0.2, 1)), **scene_objects}
    )
    camera, _ = cast_depth_from(0, -3, 1)
    depth = scene.rays.cast_rays(
        camera.position, camera.directions(camera.pixel_grid().reshape(-1, 2))
    ).distance
    landmarks = find_landmarks(scene, camera, depth.reshape(120, 160))
    assert (
        next(landmark for landmark in landmarks if landmark.scene_object is scene.objects[1]).image_fraction
        > MIN_IMAGE_FRACTION
    )
    assert find_flanking_names(scene.objects[0], landmarks) == (expected, None)
