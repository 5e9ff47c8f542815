"""Formatting helpers for messages."""

import difflib
from collections.abc import Sequence


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_list(items: Sequence[str], conjunction: str = "and") -> str:
    """Joins `items` as in a sentence: "a, b and c"."""
    return f" {conjunction} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def format_suggestion(word: str, known_words: list[str]) -> str:
    closest = difflib.get_close_matches(word, known_words, n=1)
    return f" (did you mean {closest[0]}?)" if closest else f" (use one of {', '.join(known_words)})"
