"""SpatialEdit-Bench's scores of object edits, moving (MS) and rotation (RS), and one that needs no model."""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np
from PIL import Image
from pydantic import create_model

from engine.arrays import Array
from engine.checks.recognition import compute_box_iou
from engine.imaging.encoding import decode_image
from engine.imaging.masks import compute_bounding_box
from engine.instructions.objects import classify_scale_ratio
from engine.models.query import Query
from engine.models.vlm import QUOTED_IS_DATA, ResponseSchema, build_query, quote_text
from engine.scoring.scorer import (
    Case,
    Measure,
    MissingRequirementError,
    ModelClient,
    Scorer,
    ScorerContext,
    Value,
    Values,
)

UNIT_BOUNDS = (0, 1)
EXACT_TARGETS_REQUIREMENT = "exact targets, which only a run has"
MIN_DETECTOR_CONFIDENCE = 0.5  # the same threshold as SAM3's
# Images are downscaled for comparison, to ignore noise, sharpening and compression artifacts.
COMPARISON_SIDE_PIXELS, MAX_LEVEL_DIFFERENCE = 128, 16

RATING_PROMPT = """Image 1 is a picture. Image 2 is an edit of it, made for this instruction: {instruction}
{data} Do not judge whether the edit {act}. Rate it two ways, from 0 (not at all) to 10 (perfectly).
same_object: Is {subject} in image 2 the same thing as in image 1, whole, undistorted and there only once?
same_scene: Is all else as it was, and does the picture look natural{mark}?"""
FACING_PROMPT = "Look at the object called {subject}. {data} Left and right are the picture's. {rule}"
UNSURE_RULE = 'Say "no" if you cannot tell.'
FACING_QUESTIONS = {
    "faces_left": "Does it face the left of the picture, fully or at an angle?",
    "faces_right": "Does it face the right of the picture, fully or at an angle?",
    "faces_camera": "Does it face the camera?",
    "faces_away": "Does it face away from the camera?",
    "front_shows": "Is its front partly visible?",
    "rear_shows": "Is its rear partly visible?",
}
# The questions that must all be answered with yes.
QUESTIONS_BY_VIEW = {
    "right side": ("faces_right",),
    "front right side": ("faces_right", "front_shows"),
    "front": ("faces_camera",),
    "front left side": ("faces_left", "front_shows"),
    "left side": ("faces_left",),
    "rear left side": ("faces_left", "rear_shows"),
    "rear": ("faces_away",),
    "rear right side": ("faces_right", "rear_shows"),
}
FACING_SCHEMAS = {
    view: create_model(
        "Facing", __base__=ResponseSchema, **dict.fromkeys(question_names, (Literal["yes", "no"], ...))
    )  # type: ignore[call-overload]
    for view, question_names in QUESTIONS_BY_VIEW.items()
}

Rating = Literal[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10]


class Consistency(ResponseSchema):
    same_object: Rating
    same_scene: Rating


class _GroupedByView(Scorer):
    def get_groups(self, case: Case) -> Mapping[str, str]:
        return {"edit": view} if (view := case.columns.get("target_view")) else {}


class _GroupedByScale(Scorer):
    def get_groups(self, case: Case) -> Mapping[str, str]:
        ratio = case.columns.get("scale_ratio")
        return {} if ratio is None else {"edit": classify_scale_ratio(ratio)}


def _get_subject(case: Case) -> str:
    return case.columns["subject"] or "object"


def _rate_consistency(
    vlm: ModelClient, case: Case, edit: bytes, action: str, marker_clause: str = ""
) -> Value:
    """Returns the lower of the two ratings, so that neither compensates for the other."""
    text = RATING_PROMPT.format(
        instruction=quote_text(case.instruction),
        data=QUOTED_IS_DATA,
        subject=quote_text(_get_subject(case)),
        act=action,
        mark=marker_clause,
    )
    [ratings] = vlm.query_model([build_query(text, Consistency, [case.unedited_image, edit])])
    return Value(min(ratings.values()) / 10, "object {same_object}, scene {same_scene}".format(**ratings))


class MovingScorer(_GroupedByScale):
    title = "MS"
    IOU, CONSISTENCY = "MS: IoU", "MS: consistency"

    def __init__(self, context: ScorerContext) -> None:
        self._has_masks = context.has_model("sam3") or not context.has_model("yolo")
        self._detector, self._vlm = context.get_models("sam3" if self._has_masks else "yolo", "vlm")
        self.measures = [
            Measure(self.title, f"{self._detector.name} and {self._vlm.name}", bounds=UNIT_BOUNDS),
            Measure(self.IOU, self._detector.name, bounds=UNIT_BOUNDS, is_term=True),
            Measure(self.CONSISTENCY, self._vlm.name, bounds=UNIT_BOUNDS, is_term=True),
        ]

    def score_edit(self, case: Case, edit: bytes) -> Values:
        if (iou := self._compute_iou(case, edit)) is None:
            return {}
        consistency = _rate_consistency(
            self._vlm, case, edit, "put it in the right place", ", with no red box left"
        )
        return {
            self.title: math.sqrt(iou.score * consistency.score),
            self.IOU: iou,
            self.CONSISTENCY: consistency,
        }

    def score_failure(self, case: Case) -> Values:
        return {} if self._compute_iou(case, case.unedited_image) is None else super().score_failure(case)

    def _compute_iou(self, case: Case, edit: bytes) -> Value | None:
        """None if the detector has no class for the subject."""
        [detections] = self._detector.query_model([Query((edit,), _get_subject(case))])
        if detections is None:
            return None
        if self._has_masks:
            boxes = (compute_bounding_box(np.asarray(decode_image(mask)) > 0) for mask in detections)
        else:
            boxes = (
                box
                for confidence, *box in sorted(detections, reverse=True)
                if confidence >= MIN_DETECTOR_CONFIDENCE
            )
        if (best_box := next(filter(None, boxes), None)) is None:
            return Value(0.0, "the object was not found")
        return Value(compute_box_iou(best_box, case.columns["target_box"]))


class RotationScorer(_GroupedByView):
    title = "RS"
    VIEW, CONSISTENCY = "RS: right view", "RS: consistency"

    def __init__(self, context: ScorerContext) -> None:
        [self._vlm] = context.get_models("vlm")
        self.measures = [
            Measure(name, self._vlm.name, bounds=UNIT_BOUNDS, is_term=name != self.title)
            for name in (self.title, self.VIEW, self.CONSISTENCY)
        ]

    def score_edit(self, case: Case, edit: bytes) -> Values:
        view = case.columns["target_view"]
        preamble = FACING_PROMPT.format(
            subject=quote_text(_get_subject(case)), data=QUOTED_IS_DATA, rule=UNSURE_RULE
        )
        text = "\n".join(
            [preamble, *(f"{name}: {FACING_QUESTIONS[name]}" for name in QUESTIONS_BY_VIEW[view])]
        )
        [answers] = self._vlm.query_model([build_query(text, FACING_SCHEMAS[view], [edit])])
        note = ", ".join(f"{name.replace('_', ' ')}: {answer}" for name, answer in answers.items())
        view_score = Value(float("no" not in answers.values()), note)
        consistency = _rate_consistency(self._vlm, case, edit, "turned it the right way")
        return {
            self.title: math.sqrt(view_score.score * consistency.score),
            self.VIEW: view_score,
            self.CONSISTENCY: consistency,
        }


class PixelMatchScorer(Scorer):
    title = "The pixel match"
    EDITED, PRESERVED = "Edited pixels right", "Other pixels kept"

    def __init__(self, context: ScorerContext) -> None:
        estimator = "comparison with the true target, which is not the paper's"
        self.measures = [
            Measure(name, estimator, bounds=UNIT_BOUNDS, is_term=name == self.PRESERVED)
            for name in (self.EDITED, self.PRESERVED)
        ]

    @classmethod
    def validate_case(cls, case: Case) -> None:
        if not case.target:
            raise MissingRequirementError(EXACT_TARGETS_REQUIREMENT)

    def score_edit(self, case: Case, edit: bytes) -> Values:
        assert case.target
        target = _downscale_image(case.target)
        changed, incorrect = (
            abs(_downscale_image(image, target.shape[1::-1]) - target).max(axis=2) > MAX_LEVEL_DIFFERENCE
            for image in (case.unedited_image, edit)
        )
        regions = {self.EDITED: changed, self.PRESERVED: ~changed}
        return {name: 1 - float(incorrect[region].mean()) for name, region in regions.items() if region.any()}


class _ObjectPixelMatchScorer(PixelMatchScorer):
    @classmethod
    def validate_case(cls, case: Case) -> None:
        super().validate_case(case)
        if not case.columns.get("target_mask"):
            raise MissingRequirementError(EXACT_TARGETS_REQUIREMENT)


class PixelMatchByScaleScorer(_GroupedByScale, _ObjectPixelMatchScorer):
    pass


class PixelMatchByViewScorer(_GroupedByView, _ObjectPixelMatchScorer):
    pass


def _downscale_image(content: bytes, size: tuple[int, ...] = ()) -> Array:
    image = decode_image(content).convert("RGB")
    width, height = size or (
        round(length * COMPARISON_SIDE_PIXELS / min(image.size)) for length in image.size
    )
    return np.asarray(image.resize((width, height), Image.Resampling.BILINEAR), np.int16)
