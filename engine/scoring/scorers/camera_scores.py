"""SpatialEdit-Bench's scores of camera edits: the viewpoint error (VE) and the framing error (FE)."""

import math
import threading
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from engine.errors import DatagenError, UsageError
from engine.geometry.orbit import OrbitMove, wrap_degrees
from engine.models.detector import ALL_CLASSES_PROMPT, Detection
from engine.models.query import Query
from engine.models.registry import INSTALL_VGGT, VGGT, VGGT_WEIGHTS
from engine.scoring.datasets.images import get_image_size
from engine.scoring.metrics.framing_error import (
    MAX_ERROR_DEGREES,
    compare_layouts,
    compute_framing_error,
    create_layout,
)
from engine.scoring.metrics.localization import PoseEstimate, estimate_camera_pose
from engine.scoring.metrics.orbit_map import MappedView, map_orbit, read_row_camera
from engine.scoring.metrics.viewpoint_error import (
    RIGHT_ANGLE_DEGREES,
    ViewpointError,
    compute_viewpoint_error,
)
from engine.scoring.scorer import (
    FORMULA_NAMES,
    Case,
    Measure,
    MissingRequirementError,
    Scorer,
    ScorerContext,
    Value,
    Values,
)

# Worse than any unedited image, which scores at most 1.5 (for a 180° move).
FAILED_VE = 2.0
MAX_CACHED_ORBITS = 8
NON_NEGATIVE_BOUNDS = (0, math.inf)


class _CameraScorer(Scorer):
    def get_groups(self, case: Case) -> Mapping[str, str]:
        yaw, pitch, distance = (case.columns[f"delta_{name}"] for name in ("yaw", "pitch", "distance"))
        return {"edit": OrbitMove(wrap_degrees(yaw), pitch, distance).kind or "other"}


def _create_viewpoint_measure(
    name: str, estimator: str, failure: float | None, is_term: bool = False
) -> Measure:
    return Measure(name, estimator, failure, "lower", bounds=NON_NEGATIVE_BOUNDS, is_term=is_term)


def _describe_error(error: ViewpointError) -> str:
    degrees = error.rotation * RIGHT_ANGLE_DEGREES
    return f"rotation error {degrees:.1f}°, position error {error.position:.0%} of the move"


class VggtViewpointScorer(_CameraScorer):
    title = "VE (VGGT)"

    def __init__(self, context: ScorerContext) -> None:
        if context.options.vggt == "none":
            raise MissingRequirementError("a --vggt other than none")
        if not VGGT.is_installed:
            if context.options.vggt:
                raise UsageError(f"--vggt needs the vggt package. Run: {INSTALL_VGGT}")
            raise MissingRequirementError(f"the vggt package ({INSTALL_VGGT})")
        assert VGGT.adapter
        try:
            self._vggt = context.get_hosted_model(VGGT.adapter, context.options.vggt or VGGT_WEIGHTS)
        except DatagenError as error:
            raise DatagenError(f"{error} To score without VGGT, give --vggt none.") from None
        self.measures = [_create_viewpoint_measure(self.title, self._vggt.name, FAILED_VE)]

    def score_edit(self, case: Case, edit: bytes) -> Values:
        assert case.source and case.target
        [cameras] = self._vggt.query_model([Query((case.source, case.target, edit))])
        if not np.isfinite(cameras).all():
            return {self.title: Value(FAILED_VE, "VGGT returned no camera", solved=False)}
        error = compute_viewpoint_error(*np.array(cameras))
        return {self.title: Value(error.total, _describe_error(error))}


@dataclass
class _CachedOrbit:
    """Built by the first thread that needs it."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    views: list[MappedView] = field(default_factory=list)
    source_poses: dict[bytes, PoseEstimate | None] = field(default_factory=dict)  # shared by pairs


class GeometricViewpointScorer(_CameraScorer):
    title = "VE (geometry)"
    SOLVED = "VE (geometry), solved only"

    def __init__(self, context: ScorerContext) -> None:
        estimator = "SIFT and PnP against the run's true cameras"
        self.measures = [
            _create_viewpoint_measure(self.title, estimator, FAILED_VE),
            _create_viewpoint_measure(self.SOLVED, estimator, None, is_term=True),
        ]
        self._orbits: OrderedDict[str, _CachedOrbit] = OrderedDict()
        self._lock = threading.Lock()

    @classmethod
    def validate_case(cls, case: Case) -> None:
        if not case.orbit:
            raise MissingRequirementError("the true cameras, which only a run has")

    def score_edit(self, case: Case, edit: bytes) -> Values:
        if (pose := self._estimate_pose(case, edit)) is None:
            return {self.title: Value(FAILED_VE, "too few inliers to estimate a pose", solved=False)}
        source, target = (
            read_row_camera(case.columns, side).world_to_camera for side in ("source", "target")
        )
        error = compute_viewpoint_error(source, target, pose.world_to_camera)
        note = f"{_describe_error(error)}, {pose.inlier_count} inliers"
        return {self.title: Value(error.total, note), self.SOLVED: error.total}

    def _estimate_pose(self, case: Case, edit: bytes) -> PoseEstimate | None:
        with self._lock:
            orbit = self._orbits.setdefault(case.orbit[0]["id"], _CachedOrbit())
            if len(self._orbits) > MAX_CACHED_ORBITS:
                self._orbits.popitem(last=False)
        with orbit.lock:
            orbit.views = orbit.views or map_orbit(case.orbit)
        if edit != case.source:
            return estimate_camera_pose(edit, orbit.views)
        if edit not in orbit.source_poses:
            orbit.source_poses[edit] = estimate_camera_pose(edit, orbit.views)
        return orbit.source_poses[edit]


class FramingScorer(_CameraScorer):
    title = "FE"
    ANGLE, ZOOM = "FE: angle in degrees", "FE: wrong zoom"

    def __init__(self, context: ScorerContext) -> None:
        [self._detector] = context.get_models("yolo")
        self._formula = context.options.formula
        estimator = f"{self._detector.name}, {FORMULA_NAMES[self._formula]}"
        self.measures = [
            Measure(
                self.title,
                estimator,
                1.0,
                "lower",
                aggregate_formula=lambda means: compute_framing_error(means[self.ANGLE], means[self.ZOOM]),
                bounds=(0, 1),
            ),
            Measure(
                self.ANGLE, estimator, MAX_ERROR_DEGREES, "lower", bounds=NON_NEGATIVE_BOUNDS, is_term=True
            ),
            Measure(self.ZOOM, estimator, 1.0, "lower", bounds=(0, 1), is_term=True),
        ]

    def score_edit(self, case: Case, edit: bytes) -> Values:
        assert case.source and case.target
        images = case.source, case.target, edit
        responses = self._detector.query_model([Query((image,), ALL_CLASSES_PROMPT) for image in images])
        if None in responses:
            raise UsageError(f"FE needs a detector with fixed classes, and {self._detector.name} has none.")
        layouts = (
            create_layout(
                (Detection(label, confidence, box) for confidence, *box, label in detections),
                get_image_size(image),
            )
            for image, detections in zip(images, responses, strict=True)
        )
        framing = compare_layouts(*layouts)
        degrees = framing.compute_angle_error(self._formula)
        zoom_error = framing.compute_zoom_error(case.columns["delta_distance"], self._formula)
        note = f"{len(framing.target_matches)} detected objects match the target's"
        angle = Value(MAX_ERROR_DEGREES if degrees is None else degrees, note, solved=degrees is not None)
        zoom = Value(1.0 if zoom_error is None else zoom_error, solved=zoom_error is not None)
        total = compute_framing_error(np.array(angle.score), np.array(zoom.score))
        return {
            self.title: Value(float(total), solved=angle.solved and zoom.solved),
            self.ANGLE: angle,
            self.ZOOM: zoom,
        }
