import numpy as np
import pytest

from engine.checks.recognition import DetectionConfidenceCheck, Sam3IouCheck
from engine.core.records import CameraRecord, View
from engine.imaging.encoding import encode_mask
from engine.models.detector import match_classes
from engine.runtime.model_check_evaluator import ViewEvaluator

COCO = {
    "chair",
    "couch",
    "car",
    "dog",
    "hot dog",
    "bear",
    "teddy bear",
    "tv",
    "dining table",
    "horse",
    "bowl",
}


def encode_box_mask(x0, y0, x1, y1):
    pixels = np.zeros((20, 40), bool)
    pixels[y0:y1, x0:x1] = True
    return encode_mask(pixels)


def evaluate_response(check, response, subject="chair"):
    camera = CameraRecord(intrinsics=[], world_to_camera=[])
    view = View(
        image=b"",
        mask=encode_box_mask(0, 0, 20, 10),
        box=(0, 0, 20, 10),
        camera=camera,
        subject=subject,
        verdicts=[],
    )
    prompts = []

    def query_models(role, queries):
        prompts.extend(query.prompt for query in queries)
        return [response] * len(queries)

    [check_result] = ViewEvaluator({check.role: "model"}, {}).evaluate_views(check, [view], query_models)
    return check_result.score, check_result.outcome, prompts


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        ("black office chair", {"chair"}),
        ("Leather Sofa", {"couch"}),
        ("orange armchair", {"chair", "couch"}),
        ("teddy bear", {"teddy bear"}),
        ("hot dog", {"hot dog"}),
        ("computer monitor", {"tv"}),
        *((name, set()) for name in ("wheelchair", "toy car", "TV stand", "coffee table", "rocking horse")),
        *((name, set()) for name in ("dog house", "cat in a bowl", "toilet bowl", "")),
    ],
)
def test_only_unambiguous_names_match_a_class(name, classes):
    assert match_classes(name, COCO) == classes


def test_a_detection_counts_only_if_it_overlaps_the_subject():
    disjoint, overlapping = [0.99, 20, 10, 40, 20], [0.6, 1, 0, 21, 10]
    assert evaluate_response(DetectionConfidenceCheck(), [disjoint, overlapping])[:2] == (0.6, "kept")
    assert evaluate_response(DetectionConfidenceCheck(), [disjoint])[:2] == (0, "rejected")
    assert evaluate_response(DetectionConfidenceCheck(), None)[:2] == (None, "not applicable")


def test_the_best_mask_must_agree_with_the_rendered_one():
    assert evaluate_response(
        Sam3IouCheck(), [encode_box_mask(20, 10, 40, 20), encode_box_mask(0, 0, 18, 10)]
    )[:2] == (0.9, "kept")
    assert evaluate_response(Sam3IouCheck(), [encode_box_mask(0, 0, 40, 20)])[:2] == (0.25, "rejected")
    assert evaluate_response(Sam3IouCheck(), [])[:2] == (0, "rejected")


def test_the_prompt_is_the_first_sentence_and_an_unnamed_subject_has_none():
    assert evaluate_response(Sam3IouCheck(), [], "St. Bernard dog. It sits.")[2] == ["St. Bernard dog"]
    assert evaluate_response(Sam3IouCheck(), [], None) == (None, "not applicable", [])
