"""Determines from a few small renders whether a scene's own lighting is sufficient."""

from collections.abc import Sequence

import numpy as np

from engine.arrays import Array
from engine.geometry.camera import Camera
from engine.geometry.rays import RayCaster
from engine.imaging.exposure import LUMINANCE_WEIGHTS
from engine.scene_analysis.survey.scene_survey import SceneSurvey
from engine.scene_analysis.survey.space import generate_horizontal_directions

VIEW_COUNT = 6
VIEW_SIZE = (24, 24)
SHADOW_LUMINANCE_RATIO = 0.02  # of the highlights: over five stops down, which tone maps to black
MAX_SHADOW_FRACTION = 0.25
MIN_EMISSIVE_LUMINANCE = 0.01  # linear; a dimmer room is lit only by a screen or an indicator light


def create_probe_cameras(survey: SceneSurvey, rays: RayCaster) -> list[Camera]:
    """Wide-angle cameras in VIEW_COUNT directions, each at the survey probe with the most clearance."""
    probes = survey.space.probes
    cameras = []
    for direction in generate_horizontal_directions(VIEW_COUNT):
        # Prefer probes with clearance ahead that do not face the empty side of the scene.
        forward_clearance = np.minimum(rays.cast_rays(probes, direction).distance, survey.space.story_height)
        height_error = np.abs(probes[:, 2] - survey.space.interpolate_height(0.45))
        viewpoint = probes[(forward_clearance - height_error - 0.2 * probes @ direction).argmax()]
        cameras.append(Camera.create_look_at(viewpoint, viewpoint + direction - (0, 0, 0.2), 70, VIEW_SIZE))
    return cameras


def is_dark(colors: Sequence[Array], has_lamps: bool) -> bool:
    """Exposure is metered later, so with `has_lamps` only the contrast of the linear `colors` matters."""
    luminance = _compute_luminance(colors)
    highlight_luminance = np.percentile(luminance, 85)
    if highlight_luminance <= (0 if has_lamps else MIN_EMISSIVE_LUMINANCE):
        return True
    return bool((luminance < SHADOW_LUMINANCE_RATIO * highlight_luminance).mean() > MAX_SHADOW_FRACTION)


def compute_light_multiplier(colors: Sequence[Array]) -> float:
    """The multiplier for added lights, so that the scene's own lamps do not dominate them.

    It is a power of two, so that small differences between devices do not change it.
    """
    return float(2 ** np.ceil(np.log2(np.percentile(_compute_luminance(colors), 90).clip(min=1))))


def _compute_luminance(colors: Sequence[Array]) -> Array:
    return np.concatenate([(color @ LUMINANCE_WEIGHTS).ravel() for color in colors])
