"""Verifies left and right in generated text. Optical flow can verify only a translation's direction."""

import re
from typing import Literal

SideOutcome = Literal["true", "unproven", "false"]

SIDE_WORD_PATTERN = re.compile(r"(?<![a-z])(?:left|right)|clockwise|\b(?:east|west)(?:wards?|bound)?\b")
# "His left", "left hand", "the left of the table" and "the man on the left" are not directions.
DIRECTION_PATTERN = re.compile(
    r"\b(?:(?:to|towards?) the (left|right)(?: side)?(?: of the (?:picture|image|frame))?|(left|right)wards?)"
    r"(?=\s*(?:$|[.,;]|(?:and|while|by|so|across|along|until|slightly|a (?:little|bit|step))\b))"
)
TRANSLATION_VERB_PATTERN = re.compile(
    r"\b(?:mov|shift|slid|walk|step|run|ran\b|driv|drove|rid(?:e|ing)|roll|lean|push|pull|drag|carr|swing|swim"
    r"|fl(?:y|ies)|jump|hop|crawl|glid|drift|go(?:es|ing)?\b|travel)"
)
# The back of a head that turns left goes right, and one can face left while walking right.
ROTATION_VERB_PATTERN = re.compile(
    r"\b(?:turn|fac(?:e|ing)|look|gaz|glanc|point|aim|rotat|spin|twist|pivot|swivel|orient|angl|camera|view)"
)
CLAUSE_END_PATTERN = re.compile(r"[.,;]|\b(?:and|while|who|that|which|standing|sitting|located)\b")
# In "walk to the table to the left", it is the table that is to the left.
LANDMARK_PREPOSITION_PATTERN = re.compile(
    r"\b(?:to|towards?|from|past|near|beside|behind|around|into|onto|with|at|of|by|on|in)\b"
)


def check_sides(text: str, heading: str | None) -> SideOutcome:
    """`heading` is the side of the image that everything moved towards, if there is one."""
    text = " ".join(text.lower().split())
    if not SIDE_WORD_PATTERN.search(text):
        return "true"
    claims = [match for match in DIRECTION_PATTERN.finditer(text) if _is_translation_direction(text, match)]
    if heading is None or ROTATION_VERB_PATTERN.search(text):
        return "unproven"
    if any((match[1] or match[2]) != heading for match in claims):
        return "false"
    return "true" if len(claims) == len(SIDE_WORD_PATTERN.findall(text)) else "unproven"


def _is_translation_direction(text: str, direction: re.Match[str]) -> bool:
    clause = CLAUSE_END_PATTERN.split(text[: direction.start()])[-1]
    verb = TRANSLATION_VERB_PATTERN.search(clause)
    return verb is not None and not LANDMARK_PREPOSITION_PATTERN.search(clause, verb.end())
