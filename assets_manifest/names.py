"""Infers object names from file and node labels. Returns None where a name could be wrong."""

import re
from functools import cache
from importlib.resources import files

# In English adjective order, as in "broken glass window", which replaces the order in the label.
MODIFIERS = tuple(
    """tall small little large mini broken rusty worn old antique vintage modern round square oval
    red yellow green blue purple pink brown black white grey gray beige painted
    wooden oak pine walnut teak bamboo rattan wicker metal steel iron brass copper glass plastic leather
    velvet fabric marble stone concrete ceramic porcelain
    folding electric potted convertible sitting stuffed toy siamese""".split()  # noqa: SIM905
)
# Tokens that exporters and artists add, and that do not describe the object.
NOISE_WORDS = frozenset(
    """glb gltf blend obj fbx usd usda usdc usdz draco meshopt quantized ktx lod low high poly lowpoly
    highpoly lp hp geo grp mesh model final copy export new rigged animated textured baked
    scan pbr sm""".split()  # noqa: SIM905
)
JOINING_WORDS = frozenset({"and", "with", "without", "on", "in", "for", "of", "under", "near", "no", "not"})
# Without a modifier, these are default labels of Blender and 3ds Max, or ambiguous.
NOUNS_REQUIRING_MODIFIER = frozenset(
    {"box", "camera", "blender", "speaker", "ball", "plate", "tool", "instrument", "chest", "bin", "sign"}
)
# An unknown preceding word can change the meaning of these: sea horse, saw horse, light house.
COMPOUND_PRONE_CATEGORIES = frozenset(
    {"horse", "dog", "cat", "bird", "animal", "fish", "person", "building", "tree"}
)
# Libraries put the category first, so `Wheel_Car` is a wheel, as `Lamp_Desk` is a lamp.
PART_NOUNS = frozenset(
    """wheel tire tyre leg arm seat back top base stand door drawer handle knob lid cover frame shade part
    key mount holder rack cable charger case power""".split()  # noqa: SIM905
)
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+")
NAMED_BY_MATERIAL = re.compile(r"\.(Mesh|Rect)\d+")
HASH = re.compile(r"[0-9a-f]{16}", re.IGNORECASE)
IDENTIFIER = re.compile(r"_|\.\w|[a-z]\d|[a-z]{2}[A-Z]")
PLACEHOLDERS = frozenset(
    {"", "-", "?", "n/a", "none", "unknown", "untitled", "model", "mesh", "object", "scene"}
)


def infer_name_from_label(label: str) -> str | None:
    """Infers a name from a file or node label: "oak chair" for `SM_OakChair_02`, None for `Mesh042`."""
    if NAMED_BY_MATERIAL.search(label) or HASH.search(label):
        return None
    words = [word.lower() for word in WORD.findall(label)]
    while words and (words[-1] in NOISE_WORDS or len(words[-1]) == 1):
        words.pop()
    noun = _find_last_noun(words)
    if noun is None:
        return None
    preceding_words = [word for word in words[: -len(noun.split())] if not _is_noise(word)]
    if JOINING_WORDS.intersection(preceding_words):
        return None
    modifiers: list[str] = []
    while preceding_words and preceding_words[-1] in MODIFIERS and len(modifiers) < 2:
        modifiers.insert(0, preceding_words.pop())
    if any(
        word in PART_NOUNS or (word in _load_categories() and word not in MODIFIERS)
        for word in preceding_words
    ):
        return None
    if not modifiers and (
        noun in NOUNS_REQUIRING_MODIFIER
        or (preceding_words and _load_categories()[noun] in COMPOUND_PRONE_CATEGORIES)
    ):
        return None
    return " ".join([*sorted(modifiers, key=MODIFIERS.index), noun])


def parse_manifest_name(label: str) -> str | None:
    """Parses a manifest's `name`. It is trusted, unless it is a placeholder or a file label."""
    name = re.sub(r"^(the|an?) ", "", " ".join(label.split()), flags=re.IGNORECASE)
    if name.lower() in PLACEHOLDERS or not WORD.search(name):
        return None
    if " " not in name and (IDENTIFIER.search(name) or HASH.search(name)):
        return infer_name_from_label(name)
    common_words = set(MODIFIERS).union(*map(str.split, _load_categories()))
    return " ".join(
        word.lower() if word.istitle() and word.lower() in common_words else word for word in name.split()
    )


def infer_category(name: str | None) -> str | None:
    """Returns the category of `name`: "sofa" for "leather couch", and "toy" for "toy car"."""
    words = (name or "").lower().split()
    noun = _find_last_noun(words)
    if noun is None or JOINING_WORDS.intersection(words[: -len(noun.split())]):
        return None
    return "toy" if {"toy", "stuffed"}.intersection(words) else _load_categories()[noun]


def _is_noise(word: str) -> bool:
    return word in NOISE_WORDS or (len(word) <= 2 and word not in JOINING_WORDS)


def _find_last_noun(words: list[str]) -> str | None:
    """Returns the longest known noun that is a suffix of `words`."""
    endings = (" ".join(words[start:]) for start in range(len(words)))
    return next((ending for ending in endings if ending in _load_categories()), None)


@cache
def _load_categories() -> dict[str, str]:
    categories = {}
    for line in files("assets_manifest").joinpath("nouns.txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            nouns = re.split(r"[:,] ", line)
            categories.update(dict.fromkeys(nouns, nouns[0]))
    return categories
