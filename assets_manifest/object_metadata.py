"""Infers an object's real-world size, its support surface and the scene types that suit it."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from assets_manifest.asset import Asset
from assets_manifest.builtin import scene_types as places
from assets_manifest.builtin.families.registry import FAMILIES
from assets_manifest.builtin.model import Family, Model
from assets_manifest.names import infer_category
from assets_manifest.origins import BuiltinObject, ObjectSource
from engine.arrays import Array
from engine.core.name_similarity import is_name_ambiguous
from engine.instructions.objects import FacingPart


def _parse_word_set(text: str) -> frozenset[str]:
    return frozenset(word.strip() for word in text.split(","))


# Families that are fixed in position or consist of several objects.
UNMOVABLE_FAMILIES = _parse_word_set(
    """kitchen cabinet, kitchen sink, kitchen island, dishwasher, fireplace, keyboard, place setting, papers,
    storage jars, candlesticks, row of books, street lamp, road sign, parking meter, fountain, garden shed"""
)
# Families for which people disagree on the front.
AMBIGUOUS_FRONT_FAMILIES = _parse_word_set("bed, desk, toaster")
TABLE_CATEGORIES = frozenset(
    FAMILIES[name].category
    for name in _parse_word_set(
        "dining table, round table, coffee table, desk, kitchen island, sideboard, garden table, picnic table"
    )
)
# Built-in scenes contain these as scenery or as parts of other objects, so they cannot be removed.
SCENERY_NOUNS = _parse_word_set(
    """door, window, curtain, rug, cushion, pillow, blanket, book, radiator, tree, bush, hedge, fence, gate,
    building, house, wall, floor, roof, staircase, flowers, plant, planter, faucet, sink, sign"""
)
OUTDOOR_SCENE_TYPES = {
    **dict.fromkeys(
        _parse_word_set("car, truck, bus, motorbike, traffic light"), (places.STREET, places.PLAZA)
    ),
    **dict.fromkeys(
        _parse_word_set("horse, animal, bird, tent, swing, hammock, well, snowman, barrel"), (places.GARDEN,)
    ),
    **dict.fromkeys(
        _parse_word_set("person, dog, wheelchair, stroller, statue"),
        (*places.OUTDOOR_SCENE_TYPES, places.LIVING_ROOM),
    ),
}
FLOOR_CATEGORIES = _parse_word_set(
    "cat, dog, shoe, bag, bucket, ball, skateboard, vacuum cleaner, bird, animal"
)
# A head may be turned away from the body, whose front defines the view.
CATEGORIES_WITH_HEAD = _parse_word_set(
    "person, dog, cat, horse, bird, animal, fish, statue, mannequin, robot, snowman, doll"
)
PARTICIPLE = re.compile(r" (?:\w+ing (?:an?|the|his|her)|holding|wearing|carrying|riding) ")
# Lengths of the longest side of the bounding box.
PLAUSIBLE_LENGTH_RANGE_METERS, MAX_TABLETOP_LENGTH_METERS, MAX_INDOOR_LENGTH_METERS, DEFAULT_LENGTH_METERS = (
    (0.04, 8.0),
    0.55,
    2.3,
    0.6,
)
TYPICAL_LENGTHS_METERS = {
    "person": 1.75,
    "horse": 2.4,
    "dog": 0.8,
    "cat": 0.55,
    "truck": 6.0,
    "motorbike": 2.1,
    "shoe": 0.3,
}
MAX_LENGTH_RATIO = 2.5  # a model further than this factor from its typical length is not in meters


@dataclass(frozen=True)
class ObjectMetadata:
    name: str | None
    category: str | None
    has_front: bool
    scale: float  # from the model's size to a plausible size
    on_table: bool
    scene_types: tuple[str, ...]

    def could_refer_to(self, name: str | None, category: str | None) -> bool:
        # The noun list maps synonyms to one category: mug and cup, nightstand and bedside table.
        object_categories, other_categories = (
            set(map(infer_category, words)) for words in ((self.name, self.category), (name, category))
        )
        return bool((object_categories & other_categories) - {None}) or is_name_ambiguous(
            self.name, self.category, name, category
        )

    @property
    def needs_empty_scene(self) -> bool:
        """Whether its name would be ambiguous in a built-in scene."""
        return self.name is None or _could_be_scenery(self.name, self.category)


def list_movable_families() -> list[str]:
    return [
        name
        for name, family in FAMILIES.items()
        if family.support in ("floor", "surface")
        and name not in UNMOVABLE_FAMILIES
        and not _could_be_scenery(name, family.category)
    ]


def has_front(entry: str | Asset) -> bool:
    """`entry` is an asset or a family name."""
    if isinstance(entry, Asset):
        return entry.front is not None
    return FAMILIES[entry].fronted and entry not in AMBIGUOUS_FRONT_FAMILIES


def find_facing_part(name: str | None, category: str | None) -> FacingPart:
    """Returns "body" for an object with a head, "front" if it might have one, and otherwise None."""
    subject, *clauses = PARTICIPLE.split((name or "").lower())
    # The last noun of "woman holding a guitar" determines its category, but is not its subject.
    known_categories = {
        infer_category(name),
        infer_category(category),
        category if category in FAMILIES else None,
    } - {None}
    if known_categories and "toy" not in known_categories and not clauses:
        return "body" if known_categories & CATEGORIES_WITH_HEAD else None
    words = f"{subject} {category or ''}".lower().split()
    return "body" if CATEGORIES_WITH_HEAD & {*words, *map(infer_category, words)} else "front"


def build_model(source: BuiltinObject) -> Model:
    return FAMILIES[source.kind].build(source.seed)


def infer_object_metadata(source: ObjectSource, size: Array) -> ObjectMetadata:
    """`size` is the width, depth and height of the imported model."""
    if isinstance(source, BuiltinObject):
        family, model = FAMILIES[source.kind], build_model(source)
        on_table = family.support == "surface" and size.max() < 1.3 * MAX_TABLETOP_LENGTH_METERS
        return ObjectMetadata(
            model.name, family.category, has_front(source.kind), 1.0, on_table, family.scene_types
        )
    matching_family = next(
        (family for family in FAMILIES.values() if _matches_category(family, source.category)), None
    )
    length = (
        size.max()
        if source.size
        else _get_plausible_length(float(size.max()), source.category, matching_family)
    )
    if matching_family and length < _get_typical_length(matching_family.name) / MAX_LENGTH_RATIO:
        matching_family = None  # a miniature does not inherit the family's scene types or support
    if length > MAX_INDOOR_LENGTH_METERS:
        scene_types: tuple[str, ...] = (places.PLAZA, places.GARDEN)
    else:
        scene_types = matching_family.scene_types if matching_family else places.NON_KITCHEN_ROOMS
    return ObjectMetadata(
        source.name,
        source.category,
        has_front(source),
        float(length / size.max()),
        length < MAX_TABLETOP_LENGTH_METERS
        and source.category not in FLOOR_CATEGORIES
        and not (matching_family and matching_family.support == "floor"),
        OUTDOOR_SCENE_TYPES.get(source.category or "", scene_types)
        if length >= MAX_TABLETOP_LENGTH_METERS
        else scene_types,
    )


def sample_companion_objects(
    metadata: ObjectMetadata, scene_type: str, length: float, rng: np.random.Generator
) -> list[BuiltinObject]:
    """Samples up to two objects of similar length and support that `metadata.name` cannot refer to."""
    family_names = [
        name
        for name in list_movable_families()
        if scene_type in FAMILIES[name].scene_types
        and FAMILIES[name].support == ("surface" if metadata.on_table else "floor")
        and 0.45 < _get_typical_length(name) / length < 1.25
    ]
    candidates = [
        BuiltinObject(str(name), int(rng.integers(2**63))) for name in rng.permutation(family_names)[:4]
    ]
    distinct_objects = [
        candidate
        for candidate in candidates
        if not metadata.could_refer_to(build_model(candidate).name, FAMILIES[candidate.kind].category)
    ]
    return distinct_objects[: rng.integers(1, 3)]


def _could_be_scenery(name: str, category: str | None) -> bool:
    return any(is_name_ambiguous(name, category, noun, noun) for noun in SCENERY_NOUNS)


def _matches_category(family: Family, category: str | None) -> bool:
    return category not in (None, "toy") and category in (family.category, infer_category(family.name))


def _get_plausible_length(length: float, category: str | None, matching_family: Family | None) -> float:
    typical_length = TYPICAL_LENGTHS_METERS.get(category or "") or (
        _get_typical_length(matching_family.name) if matching_family else None
    )
    if typical_length:
        return length if 1 / MAX_LENGTH_RATIO < length / typical_length < MAX_LENGTH_RATIO else typical_length
    return (
        length
        if PLAUSIBLE_LENGTH_RANGE_METERS[0] < length < PLAUSIBLE_LENGTH_RANGE_METERS[1]
        else DEFAULT_LENGTH_METERS
    )


@cache
def _get_typical_length(family: str) -> float:
    return float(FAMILIES[family].build(0).size.max())
