"""The Cycles implementation of RenderBackend, the only interface from tasks to Blender."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from assets_manifest.asset import Asset
from assets_manifest.builtin.worlds import plan_world
from assets_manifest.origins import ObjectSource, SceneSource
from blender_scripts import session
from blender_scripts.rendering import tone_mapping
from blender_scripts.rendering.local_edits import render_local_edits
from blender_scripts.rendering.renderer import Renderer
from blender_scripts.rendering.shared_light import render_views
from blender_scripts.scene import backdrops
from blender_scripts.scene.blueprints import build_blueprint
from blender_scripts.scene.live_scene import LiveScene
from blender_scripts.scene.scene_files import open_scene_file
from engine.arrays import Array
from engine.core.render_backend import EditScope, ProgressCallback, RenderSettings, StateInspection
from engine.core.scene_state import ObjectModel, SceneState
from engine.geometry.placement import Placement
from engine.geometry.scene_map import SceneMap
from engine.imaging.frame import Frame

DEFAULT_SETTINGS = RenderSettings()


class BlenderBackend:
    def __init__(self, device: str) -> None:
        self.device, self.notices = device, session.describe_outdated_gpus()
        self._live_scene: LiveScene | None = None
        self._cached_scene: tuple[SceneSource, SceneMap] | None = None
        self._renderers: dict[tuple[RenderSettings, float], Renderer] = {}  # at most one

    def load_scene(self, source: SceneSource, reuse: bool = False) -> SceneMap:
        if reuse and self._cached_scene and self._cached_scene[0] == source and not self._scene.is_modified:
            return self._cached_scene[1]
        self._unload_scene()
        if isinstance(source, Asset):
            scene = open_scene_file(source)
        else:
            scene = build_blueprint(plan_world(source.kind, source.seed, source.furniture, source.scene_type))
        self._cached_scene = (source, scene) if reuse else None
        return self._track_scene(scene)

    def load_isolated_object(self, source: ObjectSource) -> SceneState:
        self._unload_scene()
        scene = self._track_scene(backdrops.open_empty_scene())
        model = self.import_model(source)
        state = SceneState.create_from_scene(scene).add_object(model, Placement(np.zeros(3), 0.0, 1.0))
        return replace(state, subject_id=0, clip_scale=model.surfaces.compute_bounds().diagonal)

    def load_studio(self, rng: np.random.Generator) -> SceneMap:
        self._unload_scene()
        return self._track_scene(backdrops.open_studio(rng))

    def load_photograph(self, photograph: Array, rng: np.random.Generator) -> SceneMap:
        self._unload_scene()
        return self._track_scene(backdrops.open_photograph(photograph, rng))

    def load_panorama(self, path: Path, rng: np.random.Generator) -> tuple[SceneMap, float]:
        self._unload_scene()
        panorama = backdrops.Panorama(path, rng)
        return self._track_scene(panorama.scene, panorama), panorama.max_exposure

    def import_model(self, source: ObjectSource) -> ObjectModel:
        return self._scene.import_model(source)

    def inspect_state(self, state: SceneState) -> StateInspection:
        return self._scene.inspect_state(state)

    def render_states(
        self,
        states: Sequence[SceneState],
        edit_scope: EditScope,
        settings: RenderSettings = DEFAULT_SETTINGS,
        on_progress: ProgressCallback = lambda fraction: None,
    ) -> list[Frame]:
        if not states:
            return []
        _validate_scope(states, edit_scope)
        self._scene.apply_state(states[0])
        renderer = self._get_renderer(settings, states[0].clip_scale)
        if edit_scope is EditScope.CAMERA:
            cameras = [state.get_camera() for state in states]
            return render_views(renderer, cameras, states[0].seed, on_progress)
        if edit_scope is EditScope.LOCAL:
            return render_local_edits(self._scene, renderer, states, on_progress)
        render, frames = renderer.render_probe if settings.is_probe else renderer.render, []
        for index, state in enumerate(states):
            on_progress(index / len(states))
            self._scene.apply_state(state)
            frames.append(render(state.get_camera(), state.seed))
        return frames

    def apply_tone_mapping(self, color: Array, exposure: float) -> Array:
        return tone_mapping.apply_tone_mapping(color, exposure)

    @property
    def _scene(self) -> LiveScene:
        if self._live_scene is None:
            raise ValueError("no scene is loaded")
        return self._live_scene

    def _unload_scene(self) -> None:
        self._live_scene = self._cached_scene = None
        self._renderers.clear()

    def _track_scene(self, scene: SceneMap, panorama: backdrops.Panorama | None = None) -> SceneMap:
        self._live_scene = LiveScene(scene.surfaces, panorama)
        return scene

    def _get_renderer(self, settings: RenderSettings, clip_scale: float) -> Renderer:
        """Reuses the renderer while its settings are unchanged, so Cycles keeps its persistent data."""
        key = settings, clip_scale
        if key not in self._renderers:
            renderer = Renderer(settings.quality, clip_scale, settings.passes, settings.is_transparent)
            self._renderers = {key: renderer}
        return self._renderers[key]


def _validate_scope(states: Sequence[SceneState], edit_scope: EditScope) -> None:
    first = states[0]
    for index, state in enumerate(states):
        has_same_backdrop = state.backdrop is first.backdrop
        if edit_scope is EditScope.CAMERA and (state.get_changed_ids(first) or not has_same_backdrop):
            raise ValueError(f"edit_scope is CAMERA, but state {index} changes the scene; use GLOBAL")
        if edit_scope is EditScope.LOCAL and (state.camera is not first.camera or not has_same_backdrop):
            raise ValueError(
                f"edit_scope is LOCAL, but state {index} changes the camera or backdrop; use GLOBAL"
            )
