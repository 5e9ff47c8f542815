"""Checks that a detector or segmenter finds the subject at its rendered position."""

import re
from collections.abc import Sequence

import numpy as np

from engine.arrays import Array
from engine.checks.model_check import ModelCheck, ViewResponse
from engine.core.records import View
from engine.imaging.encoding import decode_image
from engine.models.query import Query

MIN_BOX_IOU = 0.5  # between a detection and the subject's box


def _build_name_query(view: View) -> Query | None:
    """Uses only the first sentence of the subject, because a manifest's name may be a whole caption."""
    if not (view.subject and view.box):
        return None
    return Query((view.image,), re.split(r"(?<=\w{3})[.!?](?:\s|$)", view.subject)[0])


class DetectionConfidenceCheck(ModelCheck):
    role, name, limit, reason = "yolo", "yolo_confidence", 0.25, "not_detected"
    score_description = (
        "The confidence of a detection of the subject's class whose box has an IoU of at least 0.5 with the "
        "true box."
    )
    meaning = "The detector saw no object of the subject's class in its place. The score is its confidence."
    advice = "If the images are good, correct the subject's name or try a stronger detector."

    def build_query(self, view: View) -> Query | None:
        return _build_name_query(view)

    def measure(self, candidate: ViewResponse) -> float:
        assert candidate.view.box
        matching_scores = [
            score
            for score, *box in candidate.response
            if compute_box_iou(box, candidate.view.box) >= MIN_BOX_IOU
        ]
        return float(max(matching_scores, default=0.0))


class Sam3IouCheck(ModelCheck):
    role, name, limit, reason = "sam3", "sam3_iou", 0.5, "not_recognised"
    score_description = (
        "The IoU of the rendered mask and SAM3's best mask, prompted with the name's first sentence."
    )
    meaning = "Asked for the subject by name, SAM3 gave no mask that agreed with the rendered one."
    advice = "If the images are good, give the subject a plainer `name` in its manifest."

    def build_query(self, view: View) -> Query | None:
        return _build_name_query(view)

    def measure(self, candidate: ViewResponse) -> float:
        rendered = _read_mask(candidate.view.mask)
        masks = map(_read_mask, candidate.response)
        return max(((mask & rendered).sum() / (mask | rendered).sum() for mask in masks), default=0.0)


class Sam2IouCheck(Sam3IouCheck):
    role, name, limit, reason = "sam2", "sam2_iou", 0.7, "outline_unclear"
    score_description = "The IoU of the rendered mask and SAM 2.1's mask, prompted with the box."
    meaning = "Given the subject's box, SAM 2.1 drew a mask that did not agree with the rendered one."
    advice = "Thin and see-through objects fail this even in good images."

    def build_query(self, view: View) -> Query | None:
        return Query((view.image,), box=view.box) if view.box else None


def compute_box_iou(first: Sequence[float], second: Sequence[float]) -> float:
    a, b = np.reshape(first, (2, 2)), np.reshape(second, (2, 2))
    intersection = (np.minimum(a[1], b[1]) - np.maximum(a[0], b[0])).clip(min=0).prod()
    return float(intersection / ((a[1] - a[0]).prod() + (b[1] - b[0]).prod() - intersection))


def _read_mask(encoded_mask: bytes) -> Array:
    return np.asarray(decode_image(encoded_mask)) > 0
