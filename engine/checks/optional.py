"""The model checks that --checks enables for the views of every rendered task."""

from engine.checks.model_check import ModelCheck
from engine.checks.plausibility import CompositionCheck, IntersectionCheck, ViewpointCheck
from engine.checks.recognition import DetectionConfidenceCheck, Sam2IouCheck, Sam3IouCheck

MODEL_CHECKS: tuple[ModelCheck, ...] = (
    DetectionConfidenceCheck(),
    Sam2IouCheck(),
    Sam3IouCheck(),
    IntersectionCheck(),
    ViewpointCheck(),
    CompositionCheck(),
)
