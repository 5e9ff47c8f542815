"""SpatialEdit-Bench's framing error, from detections in the source, target and prediction."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from engine.arrays import Array
from engine.imaging.sizes import Size
from engine.models.detector import Detection
from engine.scoring.scorer import Formula

MIN_CONFIDENCE = 0.15
MAX_OBJECTS_PER_CLASS = 3
FOCAL_LENGTH_RATIO = 0.9  # the focal length over the longer image side
AREA_WEIGHT = 2.0
MAX_TARGET_MATCH_DEGREES, MAX_SOURCE_MATCH_DEGREES = 60.0, 70.0  # matches with a larger angle are dropped
MAX_ERROR_DEGREES = 20.0
MIN_MATCH_COUNTS = {"paper": 1, "code": 2}


@dataclass(frozen=True, eq=False)
class DetectedObject:
    ray: Array  # (3,), the unit vector through the center of its box
    area: float  # as a fraction of the image


DetectionLayout = Mapping[str, list[DetectedObject]]  # by class


@dataclass(frozen=True)
class ObjectMatch:
    degrees: float
    log_scale: float  # log of the second object's side length over the first's


@dataclass(frozen=True)
class FramingComparison:
    target_matches: list[ObjectMatch]
    source_matches: list[ObjectMatch]

    @property
    def log_scale(self) -> float | None:
        return (
            float(np.median([match.log_scale for match in self.source_matches]))
            if self.source_matches
            else None
        )

    def compute_angle_error(self, formula: Formula) -> float | None:
        """Returns the mean angle in degrees, or None if too few objects match."""
        if len(self.target_matches) < MIN_MATCH_COUNTS[formula]:
            return None
        return float(np.mean([match.degrees for match in self.target_matches]))

    def compute_zoom_error(self, delta_distance: float, formula: Formula) -> float | None:
        """Returns 1 or 0, or None if no object matches.

        The paper's indicator accepts an unchanged scale, but its text and the authors' code require a change.
        That code also returns 1 for every edit with `delta_distance` 0.
        """
        if not delta_distance:
            return float(formula == "code")
        return None if self.log_scale is None else float(self.log_scale * delta_distance >= 0)


def compute_framing_error(mean_degrees: Array, mean_zoom_error: Array) -> Array:
    return (np.clip(mean_degrees / MAX_ERROR_DEGREES, 0, 1) + mean_zoom_error) / 2


def create_layout(detections: Iterable[Detection], size: Size) -> DetectionLayout:
    objects_by_class = defaultdict(list)
    for label, confidence, box in detections:
        if confidence >= MIN_CONFIDENCE:
            corners = np.reshape(box, (2, 2))
            ray = np.append(corners.mean(axis=0) - np.divide(size, 2), FOCAL_LENGTH_RATIO * max(size))
            area = np.maximum(corners[1] - corners[0], 1).prod() / np.prod(size)
            objects_by_class[label].append(DetectedObject(ray / np.linalg.norm(ray), float(area)))
    return {
        label: sorted(objects, key=lambda detected: -detected.area)[:MAX_OBJECTS_PER_CLASS]
        for label, objects in objects_by_class.items()
    }


def compare_layouts(
    source: DetectionLayout, target: DetectionLayout, prediction: DetectionLayout
) -> FramingComparison:
    return FramingComparison(
        _match_objects(target, prediction, MAX_TARGET_MATCH_DEGREES),
        _match_objects(source, prediction, MAX_SOURCE_MATCH_DEGREES),
    )


def _match_objects(first: DetectionLayout, second: DetectionLayout, max_degrees: float) -> list[ObjectMatch]:
    matches = []
    for label in sorted(first.keys() & second.keys()):
        cosines = np.array([[a.ray @ b.ray for b in second[label]] for a in first[label]])
        degrees = np.degrees(np.arccos(cosines.clip(-1, 1)))
        log_area_ratios = np.log([[b.area / a.area for b in second[label]] for a in first[label]])
        assignment = zip(*linear_sum_assignment(degrees + AREA_WEIGHT * abs(log_area_ratios)), strict=True)
        matches += [
            ObjectMatch(degrees[pair], log_area_ratios[pair] / 2)
            for pair in assignment
            if degrees[pair] <= max_degrees
        ]
    return matches
