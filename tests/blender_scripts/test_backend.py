"""The Blender backend applies every field of a scene state."""

from dataclasses import replace

import numpy as np
import pytest

from assets_manifest.origins import BuiltinObject, BuiltinScene
from assets_manifest.resolve import resolve_assets
from engine.core.render_backend import EditScope, RenderSettings
from engine.core.scene_state import SceneState
from engine.geometry.camera import Camera
from engine.geometry.placement import Placement
from tests.pipelines.test_case_scene_files import CAMERA as YARD_CAMERA
from tests.pipelines.test_case_scene_files import write_yard

DRAFT = RenderSettings("draft")
CAMERA = Camera.create_look_at(np.array([0, -1.6, 1.0]), np.zeros(3), 50, (96, 64))


@pytest.fixture
def backend(blender):
    from blender_scripts.backend import BlenderBackend

    return BlenderBackend("CPU")


@pytest.fixture
def laptops(backend):
    """Two instances of one model."""
    state = SceneState.create_from_scene(backend.load_studio(np.random.default_rng(0))).replace_camera(CAMERA)
    model = backend.import_model(BuiltinObject("laptop", 0))
    for x in (-0.7, 0.7):
        state = state.add_object(model, Placement(np.array([x, 0, 0]), 20.0, 1.0))
    return state


def assert_render_matches_geometry(state, frame):
    camera = state.camera
    expected = state.rays.cast_rays(
        camera.position, camera.directions(camera.pixel_grid().reshape(-1, 2))
    ).distance
    assert np.isclose(frame.depth.ravel(), expected, rtol=2e-3).mean() > 0.998


def test_local_edits_match_their_geometry_and_change_nothing_outside_the_edit_mask(backend, laptops):
    edits = [
        laptops.replace_joint_angle(0, "lid", 90),
        laptops.rotate_object(0, [1, 1, 0], 90).settle_object(0),
        laptops.remove_objects(0),
    ]
    first, *frames = backend.render_states([laptops, *edits], EditScope.LOCAL, DRAFT)
    other_mask, _ = laptops.compute_masks(1, first.depth)
    assert other_mask.any() and not first.edit_mask.any()
    for state, frame in zip(edits, frames, strict=True):
        assert_render_matches_geometry(state, frame)
        assert (frame.depth != first.depth).sum() > 20
        assert (frame.color == first.color)[~frame.edit_mask].all()
        assert not frame.edit_mask[other_mask].any()
        assert frame.edit_mask[state.compute_masks(0, frame.depth)[0]].all()


def test_a_base_color_tints_one_instance_and_can_be_undone(backend, laptops):
    states = [laptops, laptops.replace_base_color(0, (0.8, 0.01, 0.01)), laptops]
    before, tinted, restored = backend.render_states(states, EditScope.GLOBAL, DRAFT)
    tinted_mask, other_mask = (laptops.compute_masks(object_id, before.depth)[0] for object_id in (0, 1))

    def get_redness(frame, mask):
        red, green, _ = frame.color[mask].mean(axis=0)
        return red / green

    assert get_redness(tinted, tinted_mask) > 1.5 * get_redness(before, tinted_mask)
    assert get_redness(tinted, other_mask) == pytest.approx(get_redness(before, other_mask), rel=0.05)
    assert (restored.color == before.color).all()


def test_an_object_of_a_scene_file_moves_with_its_light(blender, backend, tmp_path):
    path = write_yard(blender, tmp_path / "yard.blend")
    blender.ops.object.light_add(type="POINT", location=(-1.2, 0, 0.6))
    blender.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    state = SceneState.create_from_scene(backend.load_scene(resolve_assets(path)[0])).replace_camera(
        YARD_CAMERA
    )
    [fridge] = [scene_object for scene_object in state.objects if scene_object.lights]
    assert fridge.name == "red fridge"
    moved = state.rotate_object(fridge.id, [0, 1, 0], 90)
    for current in (state, moved):
        assert_render_matches_geometry(current, backend.render_states([current], EditScope.GLOBAL, DRAFT)[0])
    assert tuple(blender.data.objects[fridge.lights[0]].location) == pytest.approx((-1.2, 0, 0.3), abs=1e-4)


def test_builtin_room_declares_supports_and_removing_a_lamp_hides_its_light(blender, backend):
    scenes = (backend.load_scene(BuiltinScene("indoor", seed, scene_type="bedroom")) for seed in range(20))
    scene = next(scene for scene in scenes if any(scene_object.lights for scene_object in scene.objects))
    state = SceneState.create_from_scene(scene)
    supported = [scene_object for scene_object in state.objects if scene_object.support_id is not None]
    assert supported
    for scene_object in supported:
        support = scene.objects[scene_object.support_id].bounds
        assert support.contains_points(scene_object.placement.position - [0, 0, 1e-3])
    lamp = next(scene_object for scene_object in state.objects if scene_object.lights)
    light = blender.data.objects[lamp.lights[0]]
    assert scene.objects[lamp.id].bounds.contains_points(np.array(light.location))
    for current, is_hidden in ((state.remove_objects(lamp.id), True), (state, False)):
        backend.inspect_state(current)
        assert light.hide_render == is_hidden


def test_states_that_contradict_the_scope_or_the_loaded_scene_are_errors(backend, laptops):
    with pytest.raises(ValueError, match="state 1 changes the scene"):
        backend.render_states([laptops, laptops.remove_objects(0)], EditScope.CAMERA)
    with pytest.raises(ValueError, match="state 1 changes the camera"):
        backend.render_states([laptops, replace(laptops, camera=YARD_CAMERA)], EditScope.LOCAL)
    backend.load_studio(np.random.default_rng(0))
    with pytest.raises(ValueError, match="no longer loaded"):
        backend.render_states([laptops], EditScope.GLOBAL)
