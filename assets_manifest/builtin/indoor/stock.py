"""Samples a room's models from the built-in families or the user's furniture."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from assets_manifest.asset import Asset
from assets_manifest.builtin.families.registry import FAMILIES
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice, sample_integer
from assets_manifest.builtin.model import Family, Model, SupportSurface
from assets_manifest.builtin.style import Style
from assets_manifest.mounting import is_mounted

# A room has dozens of small objects. The variant count is fixed, so that a worker builds each once.
SMALL_VARIANT_COUNT = 32
# Importing a file is slow, and a catalog has few variants of each small object.
SMALL_ASSET_PROBABILITY = 0.4
# Allowed ratios of an asset's dimensions to the built-in model's, which exclude a doll's chair.
MIN_SIZE_RATIO, MAX_SIZE_RATIO = 0.6, 1.6

# The families that assets can replace, and the categories of `nouns.txt` that replace them.
SUBSTITUTE_CATEGORIES: dict[str, tuple[str, ...]] = {
    **{
        name: (name,)
        for name in (
            *("sofa", "armchair", "chair", "office chair", "stool", "ottoman", "bed", "wardrobe", "bookcase"),
            *("dining table", "coffee table", "desk", "tv stand", "piano", "guitar", "basket"),
            *("floor lamp", "table lamp", "television", "monitor", "printer", "radio", "speaker", "camera"),
            *("washing machine", "microwave", "toaster", "kettle", "teapot", "bottle", "vase", "flowers"),
        )
    },
    "round table": ("dining table",),
    "side table": ("side table",),
    "console table": ("side table",),
    "nightstand": ("bedside table", "nightstand"),
    "chest of drawers": ("dresser", "chest of drawers"),
    "sideboard": ("cabinet", "sideboard"),
    "filing cabinet": ("cabinet", "filing cabinet"),
    "fridge": ("refrigerator",),
    "pedal bin": ("bin",),
    "desk lamp": ("table lamp",),
    "floor plant": ("plant",),
    "small plant": ("plant",),
    "coffee machine": ("coffee maker",),
    "laptop": ("computer",),
    "mug": ("cup",),
    "toy car": ("toy",),
    "teddy bear": ("toy",),
}


class ModelSampler:
    def __init__(self, rng: Rng, style: Style, furniture: Sequence[Asset]) -> None:
        self._rng, self._style = rng, style
        self._assets_by_category: dict[str | None, list[Asset]] = defaultdict(list)
        for asset in furniture:
            self._assets_by_category[asset.category].append(asset)

    def sample_model(self, name: str) -> Model:
        """Returns a model of the family `name`, or an asset that substitutes for it."""
        family, rng = FAMILIES[name], self._rng
        is_small = family.support == "surface"
        if is_small:
            model = _build_small_model(name, sample_integer(rng, 1, SMALL_VARIANT_COUNT))
        else:
            model = family.build(int(rng.integers(2**63)), self._style)
        assets = (
            asset
            for category in SUBSTITUTE_CATEGORIES.get(name, ())
            for asset in self._assets_by_category[category]
        )
        suitable = [asset for asset in assets if _can_substitute(asset, family, model)]
        if suitable and (not is_small or sample_bernoulli(rng, SMALL_ASSET_PROBABILITY)):
            return _substitute_asset(sample_choice(rng, suitable), model)
        return model


@cache
def _build_small_model(name: str, variant: int) -> Model:
    return FAMILIES[name].build(variant)


def _can_substitute(asset: Asset, family: Family, model: Model) -> bool:
    if (
        asset.size is None
        or (family.fronted and asset.front is None)
        or is_mounted(asset, np.array(asset.size))
    ):
        return False
    return all(MIN_SIZE_RATIO <= ratio <= MAX_SIZE_RATIO for ratio in asset.size / model.size)


def _substitute_asset(asset: Asset, model: Model) -> Model:
    x, y, z = (asset.size / model.size).tolist()
    tops = tuple(
        SupportSurface(top.width * x, top.depth * y, top.z * z, top.x * x, top.y * y)
        for top in model.support_surfaces[:1]
    )
    return replace(
        model,
        mesh=model.mesh.apply_scale(x, y, z),
        support_surfaces=tops,
        bulb_position=None,
        joints=(),
        asset=asset,
    )
