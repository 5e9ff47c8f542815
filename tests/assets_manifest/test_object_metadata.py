from pathlib import Path

import numpy as np
import pytest

from assets_manifest.asset import Asset
from assets_manifest.builtin.scene_types import OUTDOOR_SCENE_TYPES
from assets_manifest.names import infer_category, infer_name_from_label
from assets_manifest.object_metadata import (
    build_model,
    find_facing_part,
    infer_object_metadata,
    sample_companion_objects,
)


def create_metadata(name, length=1.0, size=None):
    return infer_object_metadata(
        Asset(Path("model.glb"), "", name, infer_category(name), size=size), np.full(3, length)
    )


@pytest.mark.parametrize(
    ("name", "other", "category"),
    [
        ("chair", "leather armchair", "armchair"),
        ("oak chair", "black office chair", "office chair"),
        ("couch", "grey sofa", "sofa"),
        ("cup", "white mug", "mug"),
        ("dresser", "oak chest of drawers", "chest of drawers"),
        ("bedside table", "white nightstand", "nightstand"),
        ("vase", "vase of flowers", "flowers"),
        ("bottles", "wine bottle", "bottle"),
    ],
)
def test_name_matches_synonym_subtype_or_part(name, other, category):
    assert create_metadata(name).could_refer_to(other, category)


@pytest.mark.parametrize(
    ("name", "other"), [("oak chair", "oak desk"), ("cup", "kettle"), ("gizmo", "widget")]
)
def test_name_does_not_match_unrelated_objects(name, other):
    assert not create_metadata(name).could_refer_to(other, other)


@pytest.mark.parametrize("name", [None, "potted plant", "rug", "window"])
def test_scenery_name_needs_empty_scene(name):
    assert create_metadata(name).needs_empty_scene
    assert not create_metadata("oak chair").needs_empty_scene


def test_companion_objects_do_not_match_subject_name():
    metadata = create_metadata("chair")
    samples = (
        sample_companion_objects(metadata, "living room", 0.9, np.random.default_rng(seed))
        for seed in range(12)
    )
    names = [build_model(companion).name for companions in samples for companion in companions]
    assert len(names) >= 12
    assert not any("chair" in name for name in names)


@pytest.mark.parametrize(
    ("name", "length", "min_length", "max_length"),
    [("chair", 90, 0.7, 1.1), ("chair", 0.8, 0.8, 0.8), ("horse", 0.01, 2, 3), ("gizmo", 150, 0.3, 1)],
)
def test_model_in_other_units_is_scaled_to_plausible_size(name, length, min_length, max_length):
    assert min_length <= create_metadata(name, length).scale * length <= max_length


def test_manifest_size_is_kept_and_determines_scene_types():
    model, real = (create_metadata("car", length, (length,) * 3) for length in (0.2, 4.0))
    assert model.scale == real.scale == 1
    assert model.on_table and not real.on_table
    assert set(real.scene_types) <= set(OUTDOOR_SCENE_TYPES)


def test_adjectives_are_sorted_in_english_order():
    assert infer_name_from_label("GlassBrokenWindow") == "broken glass window"


@pytest.mark.parametrize(
    ("name", "category", "expected"),
    [
        *((name, None, "body") for name in ("bulldog", "woman", "teddy bear", "toy dog", "woman with a bag")),
        ("firefighter", "person", "body"),
        *((name, infer_category(name), "body") for name in ("woman holding a guitar", "cat wearing a hat")),
        *((name, None, "front") for name in ("corgi", "toy car", None)),
        *((name, None, None) for name in ("oak chair", "dog house", "hot dog")),
        ("green watering can", "watering can", None),
    ],
)
def test_facing_part_is_body_for_objects_with_head(name, category, expected):
    assert find_facing_part(name, category) == expected
