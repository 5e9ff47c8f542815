import pytest

from assets_manifest.builtin.families.registry import FAMILIES
from assets_manifest.names import infer_category, infer_name_from_label
from engine.core.object_kinds import (
    MAX_FOOTPRINT_METERS_BY_NOUN,
    are_colors_distinguishable,
    find_countable_noun,
    is_confusable_with,
    is_nameable,
    parse_color,
)


@pytest.mark.parametrize(
    ("name", "noun"),
    [
        ("black office chair", "chair"),
        ("brown leather armchair", "armchair"),
        ("blue toy car", "toy car"),
        ("toy bicycle", None),
        ("row of chairs", None),
        ("table with chair", None),
        ("chairs", None),
        ("wheelchair", None),
        (None, None),
    ],
)
def test_countable_noun_matches_only_single_instances(name, noun):
    assert find_countable_noun(name) == noun


@pytest.mark.parametrize(
    ("name", "other", "category"),
    [
        ("chair", "armchair", "armchair"),
        ("chair", "stool", "stool"),
        ("mug", "teacup", "cup"),
        ("mug", "pot of pens", "pen pot"),
        ("kettle", "green teapot", "teapot"),
        ("car", "white van", "van"),
        ("bottle", "wooden bookcase", "bookcase"),
        ("bench", "picnic table", "picnic table"),
        ("sideboard", "chest of drawers", "chest of drawers"),
        ("sofa", "leather couch", None),
    ],
)
def test_near_synonyms_and_containers_are_confusable(name, other, category):
    assert is_confusable_with(name, name, other, category)
    assert not is_confusable_with("alarm clock", "clock", other, category)


def test_only_basic_dissimilar_colors_are_distinguishable():
    def are_distinguishable(first, second):
        return are_colors_distinguishable(parse_color(first), parse_color(second))

    assert are_distinguishable("red mug", "blue mug")
    for other in ("orange mug", "dark blue mug", "light blue mug", "wooden mug", "mug", "blue and red mug"):
        assert not are_distinguishable("red mug", other)
    assert parse_color("vase of red flowers") is None
    assert parse_color("orange") is None


def test_groups_fixtures_and_captions_are_not_nameable():
    assert is_nameable("vase of red flowers", "flowers")
    assert not is_nameable("pair of candlesticks", "candle")
    assert not is_nameable("keyboard and mouse", "keyboard")
    assert not is_nameable("white kitchen cabinet", "kitchen cabinet")
    assert not is_nameable("a lovely old chair that stood at home", "chair")


def test_builtin_objects_are_within_max_footprint():
    for family in FAMILIES.values():
        for seed in range(3):
            model = family.build(seed)
            if noun := find_countable_noun(model.name):
                assert (
                    model.mesh.rotate_z(40 * seed).bounds.size[:2].max() <= MAX_FOOTPRINT_METERS_BY_NOUN[noun]
                ), model.name


@pytest.mark.parametrize("node", ["Person", "Man_02", "Sitting_Woman", "SM_Boy", "TallGirl"])
def test_person_is_neither_nameable_nor_countable(node):
    name = infer_name_from_label(node)
    assert name
    assert not is_nameable(name, infer_category(name))
    assert find_countable_noun(name) is None
