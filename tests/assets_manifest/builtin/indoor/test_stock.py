from pathlib import Path

import numpy as np
import pytest

from assets_manifest.asset import Asset
from assets_manifest.builtin.families.registry import FAMILIES
from assets_manifest.builtin.indoor.decoration import CLUTTER_BY_CATEGORY, WORKTOP_FAMILIES
from assets_manifest.builtin.indoor.stock import SUBSTITUTE_CATEGORIES, ModelSampler
from assets_manifest.builtin.style import Style
from assets_manifest.builtin.worlds import plan_world
from tests.support.layout_faults import find_layout_faults


def create_asset(category, size, front="+Z"):
    return Asset(Path(f"/{category}.glb"), category, category=category, front=front, size=size)


def sample_sofa(*furniture):
    rng = np.random.default_rng(0)
    return ModelSampler(rng, Style.sample_style(rng), furniture).sample_model("sofa")


def test_asset_replaces_builtin_model_at_asset_size():
    sofa_asset = create_asset("sofa", (2.3, 1.0, 0.7))
    model = sample_sofa(create_asset("bed", (2.3, 1.0, 0.7)), sofa_asset)
    assert model.asset == sofa_asset
    assert model.size == pytest.approx(sofa_asset.size)


@pytest.mark.parametrize(
    "unsuitable",
    [
        create_asset("sofa", None),
        create_asset("sofa", (0.2, 0.1, 0.08)),
        create_asset("sofa", (2.0, 0.9, 0.8), front=None),
    ],
)
def test_asset_without_plausible_size_or_front_is_skipped(unsuitable):
    assert sample_sofa(unsuitable).asset is None


def test_layouts_are_valid_with_large_furniture_assets():
    sizes = {
        "sofa": (2.8, 1.3, 1.0),
        "bed": (2.1, 2.4, 1.4),
        "dining table": (2.3, 1.3, 0.8),
        "chair": (0.6, 0.65, 1.1),
        "armchair": (1.1, 1.0, 1.1),
        "desk": (2.0, 1.0, 0.8),
    }
    furniture = [create_asset(category, size) for category, size in sizes.items()]
    used = set()
    for seed in range(20):
        blueprint = plan_world("indoor", seed, furniture)
        assert find_layout_faults(blueprint) == []
        used |= {piece.model.asset for piece in blueprint.placed_models}
    assert used == {None, *furniture}


def test_lookup_tables_reference_existing_families():
    assert {
        *SUBSTITUTE_CATEGORIES,
        *WORKTOP_FAMILIES,
        *(name for names, _, _ in CLUTTER_BY_CATEGORY.values() for name in names),
    } <= set(FAMILIES)
    assert set(CLUTTER_BY_CATEGORY) <= {family.category for family in FAMILIES.values()}
