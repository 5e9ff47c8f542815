"""Low-resolution turntable renders of an isolated object, for planning and labelling."""

from collections.abc import Iterable

import numpy as np

from engine.checks.appearance import DESCRIPTOR_SIZE_PIXELS, DESCRIPTOR_YAWS_DEGREES, AppearanceDescriptor
from engine.checks.view_similarity import TurntableViews
from engine.core.render_backend import EditScope, RenderBackend, RenderSettings
from engine.core.scene_state import SceneState
from engine.geometry.orbit import OrbitPose
from engine.geometry.placement import VIEW_STEP_DEGREES, VIEWS
from engine.imaging.frame import Frame

PITCH_DEGREES, FOV_DEGREES = 18, 30


def render_canonical_views(backend: RenderBackend, isolated: SceneState, side: int) -> TurntableViews:
    """Renders in the order of VIEWS, over a gray background."""
    yaws = ((index - VIEWS.index("front")) * VIEW_STEP_DEGREES for index in range(len(VIEWS)))
    frames = _render_orbit(backend, isolated, yaws, side, RenderSettings("standard", is_transparent=True))
    return TurntableViews(
        [
            backend.apply_tone_mapping(frame.color + 0.18 * (1 - frame.alpha[..., None]), 0)
            for frame in frames
        ],
        [frame.alpha > 0.2 for frame in frames],
    )


def render_appearance(backend: RenderBackend, isolated: SceneState) -> AppearanceDescriptor:
    settings = RenderSettings("draft", is_transparent=True, is_probe=True)
    frames = _render_orbit(backend, isolated, DESCRIPTOR_YAWS_DEGREES, DESCRIPTOR_SIZE_PIXELS, settings)
    return AppearanceDescriptor.create_from_images(
        [
            backend.apply_tone_mapping(frame.color / np.maximum(frame.alpha[..., None], 1e-3), 0)
            for frame in frames
        ],
        [frame.alpha > 0.3 for frame in frames],
    )


def _render_orbit(
    backend: RenderBackend, isolated: SceneState, yaws: Iterable[float], side: int, settings: RenderSettings
) -> list[Frame]:
    assert isolated.subject.model
    box = isolated.subject.model.surfaces.compute_bounds()
    distance = box.diagonal / 2 / np.sin(np.radians(FOV_DEGREES / 2))
    cameras = (
        OrbitPose(yaw, PITCH_DEGREES, distance).create_camera(box.center, FOV_DEGREES, (side, side))
        for yaw in yaws
    )
    return backend.render_states(list(map(isolated.replace_camera, cameras)), EditScope.GLOBAL, settings)
