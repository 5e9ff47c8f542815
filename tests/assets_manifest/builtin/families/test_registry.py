import colorsys

import numpy as np
import pytest

from assets_manifest.builtin.families.registry import FAMILIES
from assets_manifest.builtin.model import Family
from assets_manifest.builtin.scene_types import OUTDOOR_SCENE_TYPES, ROOMS
from engine.geometry.surfaces import compute_area_vectors

SEEDS = range(4)
HUES = {"red": (345, 12), "orange": (15, 35), "yellow": (40, 60), "green": (85, 165), "blue": (195, 235)}
# Real-world (min, max) heights in meters.
HEIGHTS = {
    "sofa": (0.7, 1.05),
    "chair": (0.75, 1.0),
    "dining table": (0.72, 0.78),
    "bed": (0.9, 1.4),
    "fridge": (1.5, 2.0),
    "laptop": (0.18, 0.26),
    "mug": (0.07, 0.12),
}


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_family_builds_valid_models_at_origin(family: Family):
    assert family.scene_types
    assert set(family.scene_types) <= {*ROOMS, *OUTDOOR_SCENE_TYPES}
    for seed in SEEDS:
        model = family.build(seed)
        mesh = model.mesh
        assert [*mesh.bounds.center[:2], mesh.bounds.low[2]] == pytest.approx([0, 0, 0], abs=1e-6)
        assert all(np.isfinite(values).all() for values in (mesh.vertices, mesh.normals, mesh.uvs))
        assert sum(mesh.material_vertex_counts) == len(mesh.vertices) > mesh.triangles.max()
        assert model.name == " ".join(model.name.split()) != ""
        for top in model.support_surfaces:
            assert top.z <= model.size[2] + 1e-6
    assert np.array_equal(family.build(SEEDS[-1]).mesh.vertices, mesh.vertices)


@pytest.mark.parametrize(("name", "heights"), HEIGHTS.items())
def test_models_have_realistic_heights_and_vary_by_seed(name, heights):
    models = [FAMILIES[name].build(seed) for seed in range(12)]
    assert all(heights[0] < model.size[2] < heights[1] for model in models)
    assert len({(*model.size.round(3), model.name) for model in models}) > 6


@pytest.mark.parametrize("name", ["sofa", "armchair", "chair", "office chair", "bed", "laptop"])
def test_backrest_or_lid_is_on_positive_y_side(name):
    for seed in SEEDS:
        model = FAMILIES[name].build(seed)
        assert model.mesh.vertices[model.mesh.vertices[:, 2] > 0.9 * model.size[2], 1].mean() > 0


@pytest.mark.parametrize(
    "name", ["sofa", "armchair", "chair", "toaster", "kettle", "vase", "toy car", "fridge"]
)
def test_color_in_model_name_matches_surface_hue(name):
    named = [
        (model, HUES[word])
        for model in map(FAMILIES[name].build, range(40))
        for word in model.name.split()
        if word in HUES
    ]
    assert named
    for model, (start, end) in named:
        mesh = model.mesh
        hue, saturation, _ = np.array(
            [colorsys.rgb_to_hsv(*np.power(material.color, 1 / 2.2)) for material in mesh.materials]
        ).T
        matches = ((hue * 360 - start) % 360 <= (end - start) % 360) & (saturation > 0.2)
        areas = np.linalg.norm(compute_area_vectors(mesh.vertices[mesh.triangles]), axis=1)
        assert (
            areas[np.repeat(matches, mesh.material_vertex_counts)[mesh.triangles[:, 0]]].sum()
            > 0.3 * areas.sum()
        ), model.name


def test_at_least_15_surface_families_have_a_front():
    assert sum(family.fronted and family.support == "surface" for family in FAMILIES.values()) >= 15
