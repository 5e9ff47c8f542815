import json

import numpy as np
import pytest

from engine.imaging.encoding import encode_image
from engine.models.detector import Detection
from engine.scoring.case_scores import CaseScores
from engine.scoring.metrics.framing_error import compare_layouts, create_layout
from engine.scoring.scorer import Case
from engine.scoring.scorers.camera_scores import FramingScorer
from engine.scoring.summary import summarize_task
from tests.support.scorer_helpers import ScriptedContext, unwrap_scores

SIZE = (1152, 896)
IMAGES = [encode_image(np.full((*SIZE[::-1], 3), level, np.uint8), "png") for level in range(3)]
DETECTIONS = np.array([[200, 300, 400, 600, 0.9, 1], [700, 350, 900, 620, 0.8, 2]])


class FixedDetectionContext(ScriptedContext):
    def query_model(self, queries):
        detections_by_image = dict(zip(IMAGES, self.detections, strict=True))
        return [
            [[confidence, *box, label] for *box, confidence, label in detections_by_image[query.images[0]]]
            for query in queries
        ]


def score_detections(formula, delta_distance, *detections):
    """Returns the scorer and its values for the detections in the source, target and prediction."""
    context = FixedDetectionContext(formula=formula)
    context.detections, scorer = detections, FramingScorer(context)
    case = Case("a", "camera", "a", "", *IMAGES[:2], columns={"delta_distance": delta_distance})
    return scorer, scorer.score_edit(case, IMAGES[2])


def zoom_detections(factor):
    center = np.tile(SIZE, 2) / 2
    return np.c_[(DETECTIONS[:, :4] - center) * factor + center, DETECTIONS[:, 4:]]


@pytest.fixture
def reference(shared_data):
    return json.loads((shared_data.parent / "reference/fe.json").read_text())


def test_per_case_results_match_reference_implementation(reference):
    for case in reference["cases"]:
        layouts = [
            create_layout((Detection(label, confidence, box) for *box, confidence, label in case[name]), SIZE)
            for name in ("src", "gt", "pred")
        ]
        framing, expected = compare_layouts(*layouts), case["result"]
        counts = [sum(map(len, create_scaled_layout.values())) for create_scaled_layout in layouts]
        assert counts == [expected[f"{name}_det"] for name in ("src", "gt", "pred")]
        assert len(framing.target_matches) == expected["matches_gt"]
        assert len(framing.source_matches) == expected["matches_zoom"]
        assert framing.compute_angle_error("code") == pytest.approx(expected["gt_ray_diff_deg"], abs=0.05)
        assert framing.log_scale == pytest.approx(expected["log_scale"], abs=1e-6)
        if case["delta_distance"]:
            assert framing.compute_zoom_error(case["delta_distance"], "code") == expected["zoom_dir_err"]


def test_aggregates_match_reference_implementation(reference):
    case_scores = {}
    for case in reference["cases"]:
        scorer, values = score_detections(
            "code", case["delta_distance"], case["src"], case["gt"], case["pred"]
        )
        case_scores[case["name"]] = CaseScores(case["name"], "camera", case["name"], values=values)
    for expected in reference["aggregates"]:
        summary = summarize_task([case_scores[name] for name in expected["cases"]], [scorer], {})
        total, degrees, zoom_error = (score.overall.predictions.value for score in summary.scores)
        assert degrees == pytest.approx(expected["angle_error"], abs=0.05)
        assert zoom_error == pytest.approx(expected["zoom_error"])
        assert total == pytest.approx(expected["overall_FE_error"], abs=0.05 / 40)


@pytest.mark.parametrize(("formula", "expected"), [("paper", 0), ("code", 0.5)])
def test_perfect_orbit_is_penalized_only_by_code_formula(formula, expected):
    scorer, values = score_detections(formula, 0, zoom_detections(0.9), DETECTIONS, DETECTIONS)
    assert unwrap_scores(values)["FE"] == pytest.approx(expected, abs=1e-6)
    assert formula in scorer.measures[0].estimator


@pytest.mark.parametrize("formula", ["paper", "code"])
@pytest.mark.parametrize(("factor", "expected"), [(1.2, 0), (0.8, 1), (1, 1)], ids=["in", "out", "unchanged"])
def test_zoom_in_requires_larger_objects(formula, factor, expected):
    _, values = score_detections(formula, -1, DETECTIONS, zoom_detections(1.3), zoom_detections(factor))
    assert unwrap_scores(values)[FramingScorer.ZOOM] == expected


def test_prediction_without_detections_is_unsolved_with_max_error():
    _, values = score_detections("paper", -1, DETECTIONS, zoom_detections(1.3), [])
    assert (values["FE"].score, values["FE"].solved) == (1, False)


def test_layout_is_independent_of_image_size():
    def create_scaled_layout(factor):
        detections = (
            Detection(label, confidence, np.multiply(box, factor)) for *box, confidence, label in DETECTIONS
        )
        return create_layout(detections, (SIZE[0] * factor, SIZE[1] * factor))

    framing = compare_layouts(create_scaled_layout(1), create_scaled_layout(1), create_scaled_layout(2))
    assert (framing.compute_angle_error("paper"), framing.log_scale) == pytest.approx((0, 0), abs=1e-5)
