"""Renders states that differ in a few objects: the first in full, and the others as patches."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from blender_scripts.rendering.renderer import Renderer
from blender_scripts.scene.live_scene import LiveScene
from engine.arrays import Array
from engine.core.render_backend import ProgressCallback
from engine.core.scene_state import SceneState
from engine.geometry.visibility import compute_pixel_window
from engine.imaging.frame import Frame
from engine.imaging.patching import PROBE_SIDE, blend_patch, find_dirty_regions
from engine.scene_analysis.instances.reflections import compute_reflection_maps


def render_local_edits(
    scene: LiveScene, renderer: Renderer, states: Sequence[SceneState], on_progress: ProgressCallback
) -> list[Frame]:
    """Each state is patched into the frame of the earliest state that differs from it least."""
    camera, seed = states[0].get_camera(), states[0].seed
    probe_camera = camera.limit_resolution(PROBE_SIDE)
    parents = {
        index: int(np.argmin([len(states[index].get_changed_ids(earlier)) for earlier in states[:index]]))
        for index in range(1, len(states))
    }
    reflections = _map_reflections(scene, states, parents)
    scene.apply_state(states[0])
    frames = [replace(renderer.render(camera, seed), edit_mask=np.zeros(camera.size[::-1], bool))]
    probes = [renderer.render_probe(probe_camera, seed)] if parents else []
    for index, parent in parents.items():
        on_progress(index / len(states))
        state, frame = states[index], frames[parent]
        points = [
            compared_state.get_points(object_id)
            for object_id in state.get_changed_ids(states[parent])
            for compared_state in (states[parent], state)
            if compared_state.has_object(object_id)
        ]
        scene.apply_state(state)
        probes.append(renderer.render_probe(probe_camera, seed))
        if points:
            window, reflection = compute_pixel_window(camera, np.concatenate(points)), reflections.get(index)
            for region in find_dirty_regions(probes[parent], probes[index], window, camera.size, reflection):
                frame = blend_patch(frame, renderer.render(camera, seed, region.window), region)
        frames.append(frame)
    return frames


def _map_reflections(
    scene: LiveScene, states: Sequence[SceneState], parents: dict[int, int]
) -> dict[int, Array]:
    """By state index: where its parent's frame may show an indirect image of an object that it changes."""
    reflections = {}
    for parent in sorted(set(parents.values())):
        base = states[parent]
        changed_ids = {
            index: [
                object_id for object_id in states[index].get_changed_ids(base) if base.has_object(object_id)
            ]
            for index in parents
            if parents[index] == parent
        }
        if object_ids := sorted({object_id for ids in changed_ids.values() for object_id in ids}):
            inspection = scene.inspect_state(base)
            maps = compute_reflection_maps(
                inspection.scene,
                base.get_camera(),
                inspection.sharp_reflectance,
                inspection.glossy_reflectance,
                object_ids,
            )
            for index, ids in changed_ids.items():
                if ids:
                    reflections[index] = np.max(
                        [maps[object_ids.index(object_id)] for object_id in ids], axis=0
                    )
    return reflections
