"""VLM queries about two frames: evaluate the pair, write its instruction, and determine its order."""

import re
from typing import Literal

from pydantic import Field

from engine.instructions.phrases import format_sentence
from engine.models.query import Query
from engine.models.vlm import QUOTED_IS_DATA, ResponseSchema, build_query, quote_text

Reply = Literal["yes", "unsure", "no"]
Category = Literal[
    "Pose / Posture",
    "Locomotion / Distance",
    "Object State / Formation",
    "Orientation / Viewpoint",
    "Subject-Object Interaction",
    "Inter-Subject Interaction",
]
Frames = tuple[bytes, bytes]

MIN_SUMMARY_LENGTH, MAX_SUMMARY_LENGTH, MAX_INSTRUCTION_LENGTH = 10, 300, 200
# No prompt contains a sample answer, and each ends with its task, because small models copy the prompt.
EVALUATION_PROMPT = """\
These are two frames of one video, the earlier one first. Left and right are the viewer's.
same_setting: Are the background, the viewpoint and the light the same in both?
clear_motion: Is there a clear change of pose, place or interaction, and not just a slight one?
subjects_intact: Are the same subjects in both, easy to make out, and not blurred, distorted or hidden?
category: Which kind of change is it? A body that changes its pose in place; travel, or coming nearer or \
going away; an object that opens, folds, falls or is rearranged; a turn to face another way; someone \
handling a thing; or people or animals acting on one another.
summary: Describe in one full sentence who or what is shown, and how it has moved by the second frame."""
INSTRUCTION_PROMPT = """{data} {sides}
This sentence describes a motion: {summary}
Rewrite it as one short command to an image editor. Begin with a verb such as Make or Move, name the \
subject, say how it should move, and add nothing."""
SIDES_ALLOWED_PROMPT = (
    "Keep left or right only as the direction of travel, and never for a hand, a turn or a place."
)
SIDES_FORBIDDEN_PROMPT = "Do not say left, right or clockwise."
ORDER_PROMPT = """\
{data} One of these two pictures was edited into the other, by this instruction: {instruction}
Which picture shows the result, after the edit?"""

# An imperative begins with a verb. Verbs cannot be enumerated, so this matches the start of a description.
NON_VERB_PATTERN = re.compile(
    r"(?:the|an?|this|that|these|those|there|he|she|it|they|we|i|you|his|her|its|their|in|on|at|from|one|two|both"
    r"|some\w*|no\w*|never|do|don|yes|first|second|man|woman|person|people|\w*[^s]s|\w+[^e]ed|\w{3,}(?<!spr)ing)"
)
FRAME_REFERENCE_PATTERN = re.compile(
    r"\b(?:first|second|next|other|both|two) (?:picture|image|frame|photo)|\bvideo\b"
)
# Earlier checks verified that the camera and lighting are static, and that no object appears or disappears.
EXCLUDED_EDIT_PATTERN = re.compile(
    r"(?:^|[,;] |\b(?:and|then) )(?:zoom|pan|dolly|crop|add|insert|erase|delete|replace|brighten|darken|blur"
    r"|recolou?r|remove the (?:man|woman|person|people|background)"
    r"|(?!face)\w+ the (?:camera|view|viewpoint|background|lighting|scene))\b(?!['’])"  # noqa: RUF001
)
SENTENCE_PATTERN = re.compile(r"[a-z][a-z0-9 ,;'’()-]+[.!]?")  # noqa: RUF001
MIN_WORD_COUNT = 3
STOP_WORDS = frozenset({"the", "and", "its", "with", "from"})


class Judgement(ResponseSchema):
    summary: str = Field(min_length=MIN_SUMMARY_LENGTH, max_length=MAX_SUMMARY_LENGTH)
    category: Category
    same_setting: Reply
    clear_motion: Reply
    subjects_intact: Reply


class Wording(ResponseSchema):
    instruction: str = Field(max_length=MAX_INSTRUCTION_LENGTH)


class Order(ResponseSchema):
    result: Literal["first", "second", "unsure"]


def build_evaluation_query(frames: Frames) -> Query:
    return build_query(EVALUATION_PROMPT, Judgement, frames)


def build_instruction_query(summary: str, with_sides: bool) -> Query:
    sides = SIDES_ALLOWED_PROMPT if with_sides else SIDES_FORBIDDEN_PROMPT
    return build_query(
        INSTRUCTION_PROMPT.format(summary=quote_text(summary), data=QUOTED_IS_DATA, sides=sides), Wording
    )


def build_order_query(frames: Frames, instruction: str) -> Query:
    return build_query(
        ORDER_PROMPT.format(instruction=quote_text(instruction), data=QUOTED_IS_DATA), Order, frames
    )


def normalize_instruction(text: str) -> str:
    text = " ".join(text.split()).strip('"').rstrip("!")
    return format_sentence(text) if text else ""


def is_instruction(text: str, summary: str) -> bool:
    """Whether `text` is one English imperative about a motion in `summary`, and refers to no other frame."""
    text = text.lower()
    words = re.findall(r"[a-z]+", text)
    return bool(
        SENTENCE_PATTERN.fullmatch(text)
        and len(words) >= MIN_WORD_COUNT
        and len(text) < MAX_INSTRUCTION_LENGTH  # otherwise max_length truncated it
        and not NON_VERB_PATTERN.fullmatch(words[0])
        and not FRAME_REFERENCE_PATTERN.search(text)
        and not EXCLUDED_EDIT_PATTERN.search(text)
        and _extract_stems(text) & _extract_stems(summary)
    )


def _extract_stems(text: str) -> set[str]:
    return {word[:4] for word in re.findall(r"[a-z]{3,}", text.lower())} - STOP_WORDS
