"""Selects and places built-in models in a scene, for questions to count and compare."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from assets_manifest.builtin.families.registry import FAMILIES
from assets_manifest.builtin.model import Model
from assets_manifest.builtin.scene_types import OUTDOOR_SCENE_TYPES
from assets_manifest.object_metadata import build_model
from assets_manifest.origins import BuiltinObject
from engine.checks.questions import is_confusable_object
from engine.core.check import Limits
from engine.core.object_kinds import are_colors_distinguishable, parse_color
from engine.core.scene_state import ObjectModel
from engine.geometry.scene_map import SceneObject
from engine.geometry.surfaces import Part, Surfaces
from engine.planning.props import Prop, PropLayout
from engine.planning.questions import find_existing_instances

TABLE_FAMILIES = (
    "mug", "teapot", "kettle", "bottle", "toy car", "alarm clock", "cooking pot", "radio", "desk fan",
    "small plant",
)  # fmt: skip
INDOOR_FAMILIES = ("suitcase", "basket", "stool", "chair", "teddy bear", "pedal bin", "toy car")
OUTDOOR_FAMILIES = (
    "traffic cone", "watering can", "garden chair", "wheelie bin", "bicycle", "bollard", "wheelbarrow",
    "lawn mower", "suitcase",
)  # fmt: skip
PALE_COLOR_PREFIXES = ("white", "cream", "light ")  # low contrast against most table tops and walls
MAX_MODEL_SAMPLE_COUNT = 30  # to find a model of a suitable color
MAX_FAMILY_ATTEMPTS = 4


@dataclass(frozen=True)
class PropRequest:
    """Requests `count` objects of one kind in a view, including those already in it."""

    count: int
    distinct_color_count: int = 0  # how many must have a color that is distinguishable from all others

    @property
    def max_existing_count(self) -> int:
        """A request for one object asks for an additional name, so an existing object does not satisfy it."""
        return self.count if self.count > 1 else 0


def find_countable_families(layout: PropLayout, limits: Limits) -> dict[str, tuple[int, ...]]:
    """Returns the families that are countable in this view, each with its existing instances."""
    segmentation, scene = layout.segmentation, layout.segmentation.scene
    names: tuple[str, ...]
    names = (
        TABLE_FAMILIES
        if layout.viewpoint.is_over_table
        else INDOOR_FAMILIES
        if scene.indoors
        else OUTDOOR_FAMILIES
    )
    if names is OUTDOOR_FAMILIES and scene.scene_type in OUTDOOR_SCENE_TYPES:
        names = tuple(
            name for name in names if name == "suitcase" or scene.scene_type in FAMILIES[name].scene_types
        )
    instances_by_family = {
        name: find_existing_instances(
            segmentation, _build_example_object(name, scene.units_per_meter), limits
        )
        for name in names
    }
    return {name: existing for name, existing in instances_by_family.items() if existing is not None}


def place_requested_props(
    layout: PropLayout, families: dict[str, tuple[int, ...]], request: PropRequest, rng: np.random.Generator
) -> PropLayout:
    """Returns the layout with one more kind, with as many of the requested props as fit."""
    scene = layout.segmentation.scene
    # The random order is biased towards kinds already in the view, then kinds that suit the scene type.
    sort_keys = {
        name: rng.random() - 0.5 * bool(existing) - 0.3 * (scene.scene_type in FAMILIES[name].scene_types)
        for name, existing in families.items()
    }
    best, best_count, attempt_count = layout, 0, 0
    for name in sorted(sort_keys, key=sort_keys.__getitem__):
        existing, example = families[name], _build_example_object(name, scene.units_per_meter)
        scene_objects = [prop.scene_object for prop, _ in layout.placed]
        if len(existing) > request.max_existing_count or any(
            is_confusable_object(example, scene_object) or is_confusable_object(scene_object, example)
            for scene_object in scene_objects
        ):
            continue
        colors = [parse_color(scene.objects[index].name) for index in existing]
        props = list(_sample_props(name, colors, request, scene.units_per_meter, rng))
        if len(existing) + len(props) < request.count:
            continue
        trial, count = layout.create_copy(), len(existing)
        for index in existing:
            trial.require_visible(index)
        while props and trial.try_place_prop(props.pop(0), rng):
            count += 1
        if count > best_count:
            best, best_count = trial, count
        if best_count == request.count or (attempt_count := attempt_count + 1) == MAX_FAMILY_ATTEMPTS:
            break
    return best


def _sample_props(
    family: str,
    colors: list[str | None],
    request: PropRequest,
    units_per_meter: float,
    rng: np.random.Generator,
) -> Iterator[Prop]:
    """Yields the props needed besides objects of `colors`; fewer if the family has too few colors."""
    colors = list(colors)
    if request.distinct_color_count and None in colors:
        return
    while len(colors) < request.count:
        excluded_colors = (
            colors if len(colors) < request.distinct_color_count else colors[: request.distinct_color_count]
        )
        for seed in rng.integers(2**31, size=MAX_MODEL_SAMPLE_COUNT).tolist():
            name = build_model(BuiltinObject(family, seed)).name
            color = parse_color(name)
            if name.startswith(PALE_COLOR_PREFIXES):
                continue
            if not request.distinct_color_count or (
                color and all(are_colors_distinguishable(color, other) for other in excluded_colors)
            ):
                break
        else:
            return
        colors.append(color)
        yield _build_prop(family, seed, units_per_meter)


@lru_cache(maxsize=64)
def _build_example_object(family: str, units_per_meter: float) -> SceneObject:
    return _build_prop(family, 0, units_per_meter).scene_object


def build_builtin_model(source: BuiltinObject) -> ObjectModel:
    return _convert_model(source, build_model(source))


def _convert_model(source: BuiltinObject, model: Model) -> ObjectModel:
    triangles, part = model.mesh.triangles, Part((model.name,), 0, "", False)
    surfaces = Surfaces(model.mesh.vertices, triangles, np.zeros(len(triangles), int), (part,))
    return ObjectModel(source, surfaces, model.joints)


def _build_prop(family: str, seed: int, units_per_meter: float) -> Prop:
    source = BuiltinObject(family, seed)
    model = build_model(source)
    object_model = _convert_model(source, model)
    surfaces = replace(object_model.surfaces, vertices=model.mesh.vertices * units_per_meter)
    return Prop(object_model, model.name, model.category, surfaces)
