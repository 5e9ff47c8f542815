"""The built-in worlds, by the names that `--scenes` takes."""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from assets_manifest.asset import Asset

if TYPE_CHECKING:
    from assets_manifest.builtin.blueprint import Blueprint

# Each module defines `plan_blueprint(seed, furniture, scene_type)` and is imported on first use.
WORLDS = {
    "indoor": "assets_manifest.builtin.indoor.world",
    "outdoor": "assets_manifest.builtin.outdoor.world",
}


def plan_world(
    world: str, seed: int, furniture: Sequence[Asset] = (), scene_type: str | None = None
) -> "Blueprint":
    """A pure function of its arguments. Models in `furniture` replace built-in ones of their category."""
    blueprint: Blueprint = import_module(WORLDS[world]).plan_blueprint(seed, furniture, scene_type)
    return blueprint
