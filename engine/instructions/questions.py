"""Instructions, captions and questions for remove and highlight cases. None reveals the answer."""

from dataclasses import dataclass

import numpy as np

from engine.core.object_kinds import get_head_noun, parse_color, pluralize_noun
from engine.instructions.phrases import format_sentence, sample_phrase
from engine.text import format_list

DIGITS_PROMPT = "Answer with a number in digits."
REMOVAL_TEMPLATES = (
    "remove the {name} from the picture",
    "take the {name} away",
    "erase the {name} and leave everything else as it is",
    "get rid of the {name}",
    "show the same scene without the {name}",
    "make it look as if the {name} had never been there",
)
# For each style: the template, natural templates, and the caption's ending.
MARK_TEMPLATES = {
    "dot": (
        "Mark every {noun} with one {color} dot.",
        ("put a {color} dot on each {noun}", "dot all the {nouns} in {color}, one dot each"),
        "a {color} dot on every {noun}",
    ),
    "box": (
        "Mark every {noun} with one {color} box.",
        ("draw a {color} box around each {noun}", "box all the {nouns} in {color}, one box each"),
        "a {color} box around every {noun}",
    ),
    "tint": (
        "Mark every {noun} with a {color} tint.",
        ("highlight all the {nouns} in {color}", "lay a see-through {color} overlay on each {noun}"),
        "every {noun} tinted {color}",
    ),
}


@dataclass(frozen=True)
class QuestionTexts:
    subject: str
    instruction: str
    instruction_human: str
    target_caption: str
    question: str


def sample_highlight_texts(
    noun: str, style: str, color: str, scene_type: str | None, rng: np.random.Generator
) -> QuestionTexts:
    template, natural_templates, ending = MARK_TEMPLATES[style]
    fields = {"noun": noun, "nouns": pluralize_noun(noun), "color": color}
    return QuestionTexts(
        noun,
        template.format(**fields),
        format_sentence(sample_phrase(natural_templates, rng).format(**fields)),
        format_sentence(f"the {scene_type or 'scene'}, with {ending.format(**fields)}"),
        f"How many {pluralize_noun(noun)} are in the picture? {DIGITS_PROMPT}",
    )


def sample_removal_texts(
    form: str,
    names: list[str],
    noun: str | None,
    side: str | None,
    scene_type: str | None,
    rng: np.random.Generator,
) -> QuestionTexts:
    """`names[0]` is removed. The question is valid for both the source and the target image."""
    name = names[0]
    # Choices are sorted alphabetically, so their order does not reveal positions.
    if form == "count":
        question = f"how many {pluralize_noun(noun or '')} are in the picture? {DIGITS_PROMPT}"
    elif form == "color":
        colors = sorted({parse_color(candidate_name) or "" for candidate_name in names})
        question = (
            f"what colour is the {noun} furthest to the {side} in "
            f"the picture? {_format_choice_prompt(colors)}"
        )
    else:
        choices = sorted(names, key=get_head_noun)
        choice_list = format_list([f"the {candidate_name}" for candidate_name in choices], "or")
        question = (
            f"which is furthest to the {side} in the picture: {choice_list}? "
            f"{_format_choice_prompt(list(map(get_head_noun, choices)))}"
        )
    return QuestionTexts(
        name,
        f"Remove the {name}, with its shadow and its reflections.",
        format_sentence(sample_phrase(REMOVAL_TEMPLATES, rng).format(name=name)),
        format_sentence(f"the {scene_type or 'scene'}, without the {name}"),
        f"With the {name} gone, {question}",
    )


def _format_choice_prompt(words: list[str]) -> str:
    return f"Answer with one word: {format_list(words, 'or')}."
