"""Tests whether the name of one object also matches another."""

import re

CONNECTIVE_PATTERN = re.compile(r" (?:of|and|with|on|in|for) ")


def is_name_ambiguous(
    name: str | None, category: str | None, other_name: str | None, other_category: str | None
) -> bool:
    """Whether `name` may also refer to the other object, or to a part of it.

    It prefers false positives: "chair" matches "armchair", and "vase" matches "vase of flowers".
    """
    if category and category == other_category:
        return True
    heads = {
        _strip_plural(phrase.split()[-1])
        for phrase in CONNECTIVE_PATTERN.split((name or "").lower())
        if phrase.split()
    }
    words = {_strip_plural(word) for word in f"{other_name or ''} {other_category or ''}".lower().split()}
    return any(_is_same_noun(head, word) for head in heads for word in words)


def _strip_plural(word: str) -> str:
    return word.removesuffix("s")


def _is_same_noun(first: str, second: str) -> bool:
    shorter, longer = sorted((first, second), key=len)
    return shorter == longer or (len(shorter) >= 3 and longer.endswith(shorter))
