from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from assets_manifest.builtin.scene_types import OUTDOOR_SCENE_TYPES
from assets_manifest.builtin.worlds import plan_world
from engine.geometry.camera import Camera
from engine.geometry.surfaces import compute_area_vectors
from engine.planning.orbits import OrbitGrid, plan_orbit
from tests.support.layout_faults import find_layout_faults

SEEDS = range(12)


@cache
def get_blueprint(seed):
    return plan_world("outdoor", seed)


def find_first_blueprint(scene_type):
    return next(blueprint for blueprint in map(get_blueprint, SEEDS) if blueprint.scene_type == scene_type)


def remove_ground_detail(blueprint):
    """Removes grass and fallen leaves and flattens road markings, which objects may intersect."""
    vertices, triangles = blueprint.structure.vertices.copy(), blueprint.structure.triangles
    corners = vertices[triangles]
    litter = (corners[..., 2].max(axis=1) < 0.25) & (
        np.linalg.norm(compute_area_vectors(corners), axis=1) < 0.003
    )
    layer_offset = (vertices[:, 2] + 1e-6) % 0.01  # every ground height is a multiple of 1 cm
    vertices[:, 2] -= layer_offset * (layer_offset < 0.003) * (vertices[:, 2] < 0.2)
    structure = replace(blueprint.structure, vertices=vertices, triangles=triangles[~litter])
    return replace(blueprint, structure=structure)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_layout_has_no_floating_or_intersecting_objects(seed):
    assert find_layout_faults(remove_ground_detail(get_blueprint(seed))) == []


def test_misplaced_object_is_detected():
    street = remove_ground_detail(find_first_blueprint("street"))
    car = next(piece for piece in street.placed_models if piece.model.category == "car")
    x, y, z = car.position
    for fault, position in (("floats", (x, y, z + 0.02)), ("intersects the", (x, y, z - 0.3))):
        assert (
            fault in find_layout_faults(replace(street, placed_models=(replace(car, position=position),)))[0]
        )
    overlapping_cars = (car, replace(car, position=(x + 1, y + 0.1, z)))
    assert f"{car.model.name} intersects {car.model.name}" in find_layout_faults(
        replace(street, placed_models=overlapping_cars)
    )


def test_seeds_vary_scene_type_and_sun_elevation():
    blueprints = [get_blueprint(seed) for seed in SEEDS]
    assert {blueprint.scene_type for blueprint in blueprints} == set(OUTDOOR_SCENE_TYPES)
    assert np.ptp([blueprint.sky.elevation for blueprint in blueprints]) > 30


def test_outdoor_blueprint_is_deterministic():
    first_blueprint, second_blueprint = get_blueprint(3), plan_world("outdoor", 3)
    assert np.array_equal(first_blueprint.structure.vertices, second_blueprint.structure.vertices)
    assert [(piece.model.name, piece.position) for piece in first_blueprint.placed_models] == [
        (piece.model.name, piece.position) for piece in second_blueprint.placed_models
    ]
    assert (first_blueprint.lights, first_blueprint.sky) == (second_blueprint.lights, second_blueprint.sky)


@pytest.mark.slow
@pytest.mark.parametrize("scene_type", OUTDOOR_SCENE_TYPES)
def test_scene_is_enclosed_supports_orbit_and_shows_sky(blender, scene_type):
    from blender_scripts.rendering.renderer import Renderer
    from blender_scripts.scene.blueprints import build_blueprint

    scene = build_blueprint(find_first_blueprint(scene_type))
    angles = np.radians(np.arange(360))
    origin = np.array([3.0, 0.0, 3.0])
    for slope in (-0.3, -0.02, 0.02):
        directions = np.stack([np.cos(angles), np.sin(angles), np.full(360, slope)], axis=1)
        assert np.isfinite(scene.rays.cast_rays(origin, directions).distance).all()

    grid = OrbitGrid()
    orbit = plan_orbit(scene, grid, {}, (64, 64), 0, np.random.default_rng(0))
    assert len({candidate.pose.yaw for candidate in orbit.selected}) == grid.yaws_per_orbit

    frame = Renderer("draft").render(
        Camera.create_look_at(np.array([0, 0, 25.0]), np.array([60, 0, 25.0]), 70, (32, 32))
    )
    sky, ground = frame.color[:8], frame.color[-8:]
    assert np.isinf(frame.depth[:8]).all() and np.isfinite(frame.depth[-4:]).all()
    assert sky[..., 2].mean() > sky[..., 0].mean()
    assert 0.1 < ground.mean() / sky.mean() < 3
