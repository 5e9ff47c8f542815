"""The checks for ambiguous questions, in a room of boxes."""

from dataclasses import replace

import numpy as np
import pytest

from assets_manifest.names import infer_category, infer_name_from_label
from engine.checks.questions import QUESTION_CHECKS, REMOVAL_CHECKS, OutlineContrastCheck, RemovalCandidate
from engine.core.check import evaluate_until_rejected, find_first_rejection
from engine.geometry.camera import Camera
from engine.geometry.scene_map import STRUCTURE
from engine.planning.questions import list_counting_questions, list_removal_questions
from engine.scene_analysis.instances.instance_validation import add_built_in_objects, clear_ambiguous_labels
from engine.scene_analysis.instances.segmentation import InstanceSegmentation
from tests.support.boxes import make_box, make_room_scene

CAMERA = Camera.create_look_at(np.array([0, -3.5, 1.0]), np.array([0, 0, 0.5]), 60, (160, 160))


def create_box(x, y=0.0, size=0.4, z=0.0, height=None):
    return make_box((x - size / 2, y - size / 2, z), (x + size / 2, y + size / 2, z + (height or size)))


REFLECTANCES = {"mirror": 1.0, "window": 0.04, "glossy slab": 0.04}
CHAIRS = {"red chair": create_box(-1), "blue chair": create_box(0), "green chair": create_box(1)}


def create_segmentation(scene_objects, **options):
    scene = make_room_scene(make_box((-4, -4, 0), (4, 4, 3)), scene_objects, **options)
    named = (
        replace(scene_object, name=None) if scene_object.name == "?" else scene_object
        for scene_object in scene.objects
    )
    reflectance = np.array([REFLECTANCES.get(part.object_path[0], 0.0) for part in scene.surfaces.parts])
    return InstanceSegmentation.create_from_ray_casts(
        replace(scene, objects=tuple(named)), CAMERA, reflectance
    )


def get_reject_reason(checks, candidate):
    check_result = find_first_rejection(evaluate_until_rejected(checks, candidate, {}))
    return check_result and check_result.reason


@pytest.mark.parametrize(
    ("added", "expected"),
    [
        ({}, None),
        ({"piano": create_box(0, 2, height=1.5)}, None),
        ({"armchair": create_box(0, -3.9)}, None),  # behind the camera
        ({"?": create_box(0.5, -1, 0.08)}, None),
        ({"armchair": create_box(0.7, 2)}, "lookalike_in_view"),
        ({"row of chairs": create_box(0.7, 2)}, "lookalike_in_view"),
        ({"oak chair": create_box(0, 2, 1.6)}, "lookalike_in_view"),  # too wide for a single chair
        ({"?": create_box(0.7, 2)}, "unnamed_in_view"),
        ({"oak chair": create_box(0.7, 3, 0.2)}, "instance_too_small"),
        ({"oak chair": create_box(2.05)}, "instance_barely_visible"),
        ({"piano": create_box(0.2, -0.6, height=0.8)}, "instance_barely_visible"),
        ({"mirror": make_box((-2, 1, 0), (2, 1.02, 2))}, "seen_in_mirror"),
        ({"mirror": make_box((-2, 1, 2.2), (2, 1.02, 2.6))}, None),
        ({"window": make_box((-2, 0.3, 0), (2, 0.32, 2))}, "seen_in_mirror"),
        ({"window": make_box((-2, 0.3, 2.2), (2, 0.32, 2.6))}, None),
        ({"glossy slab": make_box((-3, -3, 0), (3, 3, 0.001))}, None),
        ({"mirror": make_box((-3, -3, 0), (3, 3, 0.001))}, "seen_in_mirror"),
        (
            {
                "window": make_box((-2, 0.5, 0.5), (2, 0.52, 2)),
                "stool": create_box(0, -3.9, 0.7, z=1.1, height=1.5),
            },
            "seen_in_mirror",
        ),
        ({"pane": make_box((0.3, 1, 0), (1.6, 1.02, 2)), "oak chair": create_box(1, 2)}, "seen_in_mirror"),
    ],
)
def test_an_ambiguous_count_is_rejected(added, expected):
    segmentation = create_segmentation(CHAIRS | added, see_through=("pane", "window"))
    (question,) = list_counting_questions(segmentation)
    assert get_reject_reason(QUESTION_CHECKS, question.build_candidate(segmentation)) == expected
    assert expected or question.answer == "3"


def test_a_removal_that_uncovers_another_instance_is_rejected():
    segmentation = create_segmentation(
        CHAIRS | {"blue chair": create_box(0, size=0.6, height=1.2), "oak chair": create_box(0, 1)}
    )
    question = next(
        question
        for question in list_removal_questions(segmentation, {}, np.random.default_rng(0))
        if question.object_indices[0] == 1
    )
    assert get_reject_reason(QUESTION_CHECKS, question.build_candidate(segmentation)) is None
    assert (
        get_reject_reason(QUESTION_CHECKS, question.build_candidate(segmentation.predict_removal(1)))
        == "lookalike_in_view"
    )


def test_only_a_removal_that_changes_the_answer_produces_a_question():
    questions = list_removal_questions(create_segmentation(CHAIRS), {}, np.random.default_rng(0))
    assert {
        (question.form, question.object_indices[0], question.side, question.answer) for question in questions
    } == {
        *(("count", chair, None, "2") for chair in range(3)),
        ("color", 0, "left", "blue"),
        ("color", 2, "right", "blue"),
    }


@pytest.mark.parametrize("other", ["orange chair", "dark blue chair", "chair"])
def test_an_object_without_a_unique_color_is_never_removed(other):
    segmentation = create_segmentation(
        {
            "red chair": create_box(-1),
            other: create_box(1),
            "piano": create_box(0),
            "radio": create_box(1.5, -0.3),
        }
    )
    assert not [
        question
        for question in list_removal_questions(segmentation, {}, np.random.default_rng(0))
        if 0 in question.object_indices
    ]


def test_horizontally_aligned_objects_fail_the_order_margin():
    segmentation = create_segmentation(CHAIRS | {"blue chair": create_box(0.9, z=1.0)})
    (question,) = (
        question
        for question in list_removal_questions(segmentation, {}, np.random.default_rng(0))
        if question.side == "left"
    )
    assert get_reject_reason(QUESTION_CHECKS, question.build_candidate(segmentation)) is None
    assert (
        get_reject_reason(QUESTION_CHECKS, question.build_candidate(segmentation.predict_removal(0)))
        == "close_call"
    )


@pytest.mark.parametrize(
    ("added", "light_positions", "expected"),
    [
        ({"rug": make_box((-1, -1, 0), (1, 1, 0.01)), "stool": create_box(0.5)}, [(0, 0, 2.5)], None),
        ({"picture": create_box(0, z=1.2)}, [], None),
        ({"mug": create_box(0.1, size=0.1, z=0.6)}, [], "would_leave_floating"),
        ({"book": create_box(0, size=0.1, z=0.3)}, [], "would_leave_floating"),
        ({}, [(0, 0, 0.65)], "gives_light"),
    ],
)
def test_removal_is_rejected_for_supported_objects_and_attached_lights(added, light_positions, expected):
    segmentation = create_segmentation({"cabinet": create_box(0, size=0.6)} | added)
    assert (
        get_reject_reason(
            REMOVAL_CHECKS, RemovalCandidate(segmentation, 0, np.reshape(light_positions, (-1, 3)), set())
        )
        == expected
    )


def test_supported_structure_prevents_removal():
    segmentation = create_segmentation(
        {"cabinet": create_box(0, size=0.6), "trim": create_box(0, size=0.1, z=0.6)}
    )
    scene = segmentation.scene
    scene = replace(
        scene,
        objects=scene.objects[:1],
        triangle_object_indices=np.where(
            scene.triangle_object_indices == 1, STRUCTURE, scene.triangle_object_indices
        ),
    )
    removal = RemovalCandidate(
        InstanceSegmentation.create_from_ray_casts(scene, CAMERA, segmentation.reflectance),
        0,
        np.zeros((0, 3)),
        set(),
    )
    assert get_reject_reason(REMOVAL_CHECKS, removal) == "would_leave_floating"


def test_merged_or_split_instances_lose_their_label():
    meshes = {
        "a chair": create_box(-2),
        "b chair": create_box(-1.6),
        "c chair": create_box(0),
        "d chair": create_box(0, z=0.4),
        "e chair": create_box(2),
    }
    scene = create_segmentation(meshes).scene
    joined = replace(
        scene,
        triangle_object_indices=np.where(
            scene.triangle_object_indices == 1, 0, scene.triangle_object_indices
        ),
    )
    names = [scene_object.name for scene_object in clear_ambiguous_labels(joined, str).objects]
    assert (names[0], *names[2:]) == (None, None, None, "e chair")


@pytest.mark.parametrize(
    ("node", "expected"),
    [("Chair_04", "lookalike_in_view"), ("Stool", "lookalike_in_view"), ("Piano", None), ("Column", None)],
)
def test_an_object_labeled_as_structure_invalidates_the_count_of_its_kind(node, expected):
    segmentation = create_segmentation(CHAIRS | {node: create_box(0.7, 2)})
    scene = segmentation.scene
    scene = replace(
        scene,
        objects=scene.objects[:3],
        triangle_object_indices=np.where(
            scene.triangle_object_indices == 3, STRUCTURE, scene.triangle_object_indices
        ),
    )
    segmentation = InstanceSegmentation.create_from_ray_casts(
        add_built_in_objects(scene, infer_name_from_label, infer_category), CAMERA, segmentation.reflectance
    )
    (question,) = list_counting_questions(segmentation)
    assert get_reject_reason(QUESTION_CHECKS, question.build_candidate(segmentation)) == expected
    assert all(
        3 not in question.object_indices
        for question in list_removal_questions(segmentation, {}, np.random.default_rng(0))
    )


def test_one_low_contrast_outline_rejects_the_image():
    instance_id_map = np.zeros((40, 40), np.uint8)
    instance_id_map[5:15, 5:15], instance_id_map[25:35, 25:35] = 1, 2
    pixels = np.repeat(np.array([230, 40, 60], np.uint8)[instance_id_map][..., None], 3, axis=-1)
    assert OutlineContrastCheck().evaluate_candidate((pixels, instance_id_map), {}).reason is None
    pixels[instance_id_map == 2] = 220
    assert (
        OutlineContrastCheck().evaluate_candidate((pixels, instance_id_map), {}).reason
        == "instance_blends_in"
    )
