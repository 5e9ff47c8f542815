import numpy as np
import pytest

from engine.geometry.placement import VIEWS
from engine.imaging.encoding import encode_image, encode_mask
from engine.scoring.scorer import Case
from engine.scoring.scorers.object_scores import MovingScorer, PixelMatchScorer, RotationScorer
from tests.support.scorer_helpers import ScriptedContext, make_gray_png, make_shifted_square, unwrap_scores

SOURCE, EDIT = make_gray_png(10), make_gray_png(200)
MOVE = Case("a", "move", "a", "Move it.", SOURCE, columns={"subject": "mug", "target_box": [0, 0, 8, 8]})


class DetectorContext(ScriptedContext):
    def __init__(self, role, detections):
        super().__init__(lambda query: {"same_object": 9, "same_scene": 5})
        self._role, self._detections = role, detections

    def has_model(self, role):
        return role in (self._role, "vlm")

    def get_models(self, *roles):
        assert all(map(self.has_model, roles))
        return [self] * len(roles)

    def query_model(self, queries):
        return super().query_model(queries) if queries[0].response_schema else [self._detections]


def make_mask(x0, y0, x1, y1):
    pixels = np.zeros((16, 16), bool)
    pixels[y0:y1, x0:x1] = True
    return encode_mask(pixels)


@pytest.mark.parametrize(
    ("role", "detections", "iou"),
    [
        ("sam3", [make_mask(0, 0, 0, 0), make_mask(0, 0, 8, 4), make_mask(0, 0, 8, 8)], 0.5),
        ("sam3", [], 0),
        ("yolo", [[0.6, 0, 0, 8, 8], [0.9, 0, 0, 4, 4]], 0.25),
        ("yolo", [[0.3, 0, 0, 8, 8]], 0),
    ],
)
def test_ms_is_geometric_mean_of_best_detection_iou_and_lower_rating(role, detections, iou):
    values = unwrap_scores(MovingScorer(DetectorContext(role, detections)).score_edit(MOVE, EDIT))
    assert values == pytest.approx(
        {"MS": (iou * 0.5) ** 0.5, MovingScorer.IOU: iou, MovingScorer.CONSISTENCY: 0.5}
    )


def test_subject_unknown_to_detector_is_excluded_even_on_failure():
    scorer = MovingScorer(DetectorContext("yolo", None))
    assert scorer.score_edit(MOVE, EDIT) == scorer.score_failure(MOVE) == {}
    assert MovingScorer(DetectorContext("yolo", [])).score_failure(MOVE)["MS"] == 0


def create_accurate_reply(actual_view):
    """Returns a VLM reply function that answers correctly for an object in `actual_view`."""
    facts = {
        "faces_left": "left" in actual_view,
        "faces_right": "right" in actual_view,
        "faces_camera": actual_view == "front",
        "faces_away": actual_view == "rear",
        "front_shows": "front" in actual_view,
        "rear_shows": "rear" in actual_view,
    }
    return lambda query: {
        name: ("yes" if facts[name] else "no") if name in facts else 4
        for name in query.response_schema.model_fields
    }


@pytest.mark.parametrize("view", VIEWS)
def test_rs_requires_target_view_evaluated_on_edit_only(view):
    case = Case("a", "rotate", "a", "Turn it.", SOURCE, columns={"subject": 'a "mug"', "target_view": view})
    view_index = VIEWS.index(view)
    for steps, expected in ((0, 0.4**0.5), (2, 0), (4, 0), (-2, 0)):
        context = ScriptedContext(create_accurate_reply(VIEWS[(view_index + steps) % 8]))
        assert RotationScorer(context).score_edit(case, EDIT)["RS"] == pytest.approx(expected)
    facing, rating = context.queries
    assert (facing.images, rating.images) == ((EDIT,), (SOURCE, EDIT))
    assert case.instruction not in facing.prompt and r'"a \"mug\""' in facing.prompt


def test_pixel_match_ranks_target_then_near_miss_then_source():
    source, target, near = (encode_image(make_shifted_square(x), "png") for x in (0, 60, 58))
    case = Case("a", "move", "a", "", source, target)
    compressed = encode_image(make_shifted_square(60), "jpeg")
    scores = [PixelMatchScorer(None).score_edit(case, edit) for edit in (target, compressed, near, source)]
    edited_scores = [values[PixelMatchScorer.EDITED] for values in scores]
    assert (
        edited_scores[0] == 1 and edited_scores[1] > 0.99 and 0.9 > edited_scores[2] > edited_scores[3] == 0
    )
    assert scores[3][PixelMatchScorer.PRESERVED] == 1
