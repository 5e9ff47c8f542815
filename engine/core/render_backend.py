"""What a task needs from a renderer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from engine.arrays import Array
from engine.core.scene_state import ObjectModel, SceneState
from engine.geometry.scene_map import SceneMap
from engine.imaging.frame import Frame, Pass, Quality

ProgressCallback = Callable[[float], None]  # receives the completed fraction


class EditScope(Enum):
    """How the states of one batch differ, which determines the work that a backend can reuse."""

    CAMERA = auto()  # only in the camera; each frame has independent noise
    LOCAL = auto()  # in some objects; outside a frame's `edit_mask`, its pixels are those of the first frame
    GLOBAL = auto()  # in anything; every frame is rendered in full


@dataclass(frozen=True)
class RenderSettings:
    quality: Quality = "standard"
    passes: tuple[Pass, ...] = ()
    is_transparent: bool = False  # excludes the sky from the color and alpha channels
    is_probe: bool = False  # few samples and no denoising, for measurements; GLOBAL scope only


@dataclass(frozen=True, eq=False)
class StateInspection:
    """The properties of a state that only the backend can compute."""

    scene: SceneMap  # the geometry exactly as it will be rendered
    sharp_reflectance: Array  # (P,) of each part of `scene.surfaces`
    glossy_reflectance: Array
    light_positions: Array  # (N, 3) positions of all lights but suns
    inseparable_ids: set[int]  # objects that share a mesh with others, and cannot be edited separately


class RenderBackend(Protocol):
    """Holds one scene at a time: each `load_` method invalidates the states of the previous scene.

    A `source` is an asset or a built-in name with a seed, as the job was planned with.
    """

    device: str

    def load_scene(self, source: Any, reuse: bool = False) -> SceneMap:
        """With `reuse`, a scene in which only the camera has changed is kept for the next such call."""

    def load_isolated_object(self, source: Any) -> SceneState:
        """Returns a state with only the object, as the subject, under uniform lighting."""

    def load_studio(self, rng: np.random.Generator) -> SceneMap: ...

    def load_photograph(self, photograph: Array, rng: np.random.Generator) -> SceneMap: ...

    def load_panorama(self, path: Path, rng: np.random.Generator) -> tuple[SceneMap, float]:
        """Returns the scene and its maximum exposure."""

    def import_model(self, source: Any) -> ObjectModel:
        """Reads an object's geometry without changing how the current scene renders."""

    def inspect_state(self, state: SceneState) -> StateInspection: ...

    def render_states(
        self,
        states: Sequence[SceneState],
        edit_scope: EditScope,
        settings: RenderSettings = ...,
        on_progress: ProgressCallback = ...,
    ) -> list[Frame]:
        """One frame for each state."""

    def apply_tone_mapping(self, color: Array, exposure: float) -> Array:
        """(H, W, 3) uint8 sRGB from (H, W, 3) linear light and an exposure in stops."""
