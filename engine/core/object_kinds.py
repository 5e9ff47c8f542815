"""Classifies object names: the countable noun, confusable nouns and the color."""

from functools import cache

from engine.core.name_similarity import CONNECTIVE_PATTERN, is_name_ambiguous

# Countable nouns and their maximum footprint in meters. A wider object may be several instances.
# Vases are left out: some have the shape of a bottle.
MAX_FOOTPRINT_METERS_BY_NOUN = {
    "chair": 1.05, "armchair": 1.6, "sofa": 3.6, "stool": 0.7, "bench": 2.6, "nightstand": 0.9,
    "bookcase": 2.0, "filing cabinet": 0.9, "table lamp": 0.6, "floor lamp": 0.8, "pendant lamp": 0.8,
    "street lamp": 2.5, "potted plant": 1.5, "mug": 0.2, "teapot": 0.4, "kettle": 0.4, "bottle": 0.16,
    "cooking pot": 0.5, "toy car": 0.4, "teddy bear": 0.6, "alarm clock": 0.25, "radio": 0.5,
    "speaker": 0.6, "desk fan": 0.5, "laptop": 0.6, "suitcase": 0.9, "basket": 0.8, "pedal bin": 0.6,
    "car": 5.8, "van": 6.5, "bicycle": 2.1, "traffic cone": 0.7, "bollard": 0.6, "wheelie bin": 1.1,
    "watering can": 0.9, "wheelbarrow": 1.9, "lawn mower": 1.7, "parasol": 3.5, "barbecue": 1.4,
}  # fmt: skip
# The nouns of one line have overlapping meanings, or their objects look alike.
CONFUSABLE_NOUN_GROUPS = tuple(
    frozenset(line.split())
    for line in (
        "chair armchair stool seat recliner lounger wheelchair",
        "sofa couch settee loveseat futon armchair bench",
        "stool barstool ottoman pouffe pouf footstool bench",
        "table desk nightstand island workbench stand",
        "cabinet cupboard sideboard dresser chest drawers wardrobe armoire nightstand stand locker island",
        "bookcase bookshelf bookshelves shelf shelves shelving cabinet",
        "bed crib cot mattress futon",
        "mug cup teacup glass jug pitcher pot jar setting",
        "teapot kettle jug pitcher pot can",
        "pot pan saucepan bowl",
        "vase bottle jar urn jug flowers",
        "plant plants flower flowers tree bush shrub planter topiary conifer cactus",
        "lamp lantern light chandelier sconce lamppost streetlight",
        "picture pictures painting poster frame noticeboard mirror",
        "television tv monitor laptop computer tablet",
        "radio speaker loudspeaker stereo boombox",
        "microwave toaster printer oven",
        "stove oven cooker dishwasher machine dryer",
        "fridge refrigerator freezer",
        "box crate trunk basket suitcase briefcase bag backpack",
        "bin dustbin bucket basket barrel mailbox box",
        "car van truck lorry bus taxi train toy",
        "bear doll toy",
        "bicycle bike tricycle motorbike motorcycle scooter",
        "bollard post hydrant meter",
        "wheelbarrow cart mower",
        "fountain bath sundial sculpture statue well",
        "parasol umbrella",
        "sign board",
    )
)
_SHELF_CONTENTS = frozenset({"vase", "bottle", "jar", "box", "book", "books"})
# Categories whose models usually include other objects.
CONTAINED_NOUNS = {
    **dict.fromkeys(("bookcase", "shelf", "shelves"), _SHELF_CONTENTS),
    **dict.fromkeys(("sofa", "armchair", "bed"), frozenset({"cushion", "pillow", "blanket"})),
    "picnic table": frozenset({"bench"}),
}
# These have no clear boundary, or leave a hole when removed. Some are always classified as structure.
FIXTURES = frozenset(
    {"rug", "curtain", "curtains", "radiator", "fireplace", "door", "window", "staircase", "fence", "gate"}
    | {"kitchen cabinet", "wall cabinet", "sink", "stove", "dishwasher", "cooker hood", "range hood"}
    | {"building", "bridge", "swimming pool", "tree", "bush", "place setting", "person"}
)
COLLECTIVE_NOUNS = frozenset({"pair", "row", "stack", "pile", "group", "set"})
MAX_NAME_WORD_COUNT = 5  # words; a manifest may give a whole caption

COLORS = ("red", "orange", "yellow", "green", "blue", "pink", "purple", "white", "black")
# Warm light or shade can make the colors of one pair indistinguishable.
CONFUSABLE_COLOR_PAIRS = tuple(
    frozenset(line.split())
    for line in (
        "red orange",
        "orange yellow",
        "red pink",
        "pink purple",
        "blue purple",
        "pink white",
        "yellow white",
    )
)


def is_nameable(name: str | None, category: str | None) -> bool:
    """Whether a question may refer to the object by `name`, and an answer by its head noun."""
    if not (name and category) or category in FIXTURES or len(name.split()) > MAX_NAME_WORD_COUNT:
        return False
    return (
        " and " not in name and get_head_noun(name).isalpha() and get_head_noun(name) not in COLLECTIVE_NOUNS
    )


def get_head_noun(name: str) -> str:
    """Returns "vase" for "vase of red flowers"."""
    return CONNECTIVE_PATTERN.split(name.lower())[0].split()[-1]


@cache
def find_countable_noun(name: str | None) -> str | None:
    """The noun that `name` is one instance of. "row of chairs" is not a chair, and "toy car" not a car."""
    if not name or CONNECTIVE_PATTERN.search(name.lower()):
        return None
    noun = max(
        (noun for noun in MAX_FOOTPRINT_METERS_BY_NOUN if f" {name.lower()}".endswith(f" {noun}")),
        key=len,
        default=None,
    )
    return None if noun and "toy" in name.lower().split() and "toy" not in noun else noun


def pluralize_noun(noun: str) -> str:
    return noun + ("es" if noun.endswith("ch") else "s")


@cache
def is_confusable_with(name: str, category: str | None, other_name: str, other_category: str | None) -> bool:
    """Whether the other object, or an object that it contains, may be mistaken for `name`."""
    head_nouns, other_head_nouns = (
        _collect_head_nouns(name, category),
        _collect_head_nouns(other_name, other_category),
    )
    return (
        is_name_ambiguous(name, category, other_name, other_category)
        or any(
            head_nouns & noun_group and other_head_nouns & noun_group for noun_group in CONFUSABLE_NOUN_GROUPS
        )
        or bool(head_nouns & CONTAINED_NOUNS.get(other_category or "", frozenset()))
    )


def parse_color(name: str | None) -> str | None:
    """The basic color that `name` starts with. None for shades, which may resemble black or white."""
    first, *others = (name or "?").lower().split()
    return first if first in COLORS and others and others[0] not in ("and", *COLORS) else None


def are_colors_distinguishable(color: str | None, other: str | None) -> bool:
    return bool(color and other) and color != other and {color, other} not in CONFUSABLE_COLOR_PAIRS


def _collect_head_nouns(name: str, category: str | None) -> set[str]:
    phrases = [*CONNECTIVE_PATTERN.split(name.lower()), category or ""]
    last_words = {phrase.split()[-1] for phrase in phrases if phrase.split()}
    return last_words | {word.removesuffix("s") for word in last_words}
