"""Paraphrases instructions and captions with a VLM, and keeps only provably equivalent results.

Every word is compared, except known filler words and synonyms, so a paraphrase can add no claim.
Pronouns are compared too, since "it" is wrong for a person or a plural.
"""

import re
from collections.abc import Sequence

from pydantic import Field

from engine.core.check import CheckResult
from engine.core.records import Pair, Rewrite
from engine.models.client import QueryFunction
from engine.models.vlm import QUOTED_IS_DATA, ResponseSchema, build_query, quote_text

DISCARD_REASON = "rewrite_discarded"
TEXT_KIND_BY_COLUMN = {"instruction_human": "request to an image editor", "target_caption": "caption"}
PROMPT = """Reword this {kind} as a person would say it. {data}
Keep every name, direction and number, in the same order. Add no detail, and drop none.
{text}"""

FILLER_WORDS = frozenset(
    """a an the please kindly can could would will you i i'd like want need let's now just simply also and
    then afterwards finally to so that is be should while for me thanks thank""".split()  # noqa: SIM905
)
SYNONYMS = {
    word: group.split()[0]
    for group in (
        "move shift relocate reposition go travel put place set",
        "orbit circle arc swing revolve",
        "turn rotate spin reorient",
        "show display",
        "camera viewpoint",
        "view shot",
        "picture image photo",
        "around about round",
        "up upward upwards higher raise lift elevate",
        "down downward downwards lower",
        "left leftward leftwards",
        "right rightward rightwards",
        "closer nearer",
        "farther further",
        "towards toward",
        "into inside",
        "box rectangle frame outline",
        "remove erase delete",
        "bigger larger",
        "middle centre center",
        "keep keeping",
        "face faces facing",
        "degrees degree °",
    )
    for word in group.split()
}
TOKEN_PATTERN = re.compile(r"[-+−]?\d+(?:[.,]\d+)?|[^\W\d_]+(?:'\w+)?|[^\s.,;:!?-]")  # noqa: RUF001
IMPLIED_CAMERA_PATTERN = re.compile(r"\b(move|orbit|up|down) camera\b")


class Rewording(ResponseSchema):
    text: str = Field(max_length=300)


class LongRewording(ResponseSchema):
    text: str = Field(max_length=1000)


# Keyed by the maximum input length. The reply to a longer input could be truncated.
FORMS_BY_MAX_LENGTH = {240: Rewording, 800: LongRewording}


def is_equivalent_text(original: str, rewritten: str, *names: str | None) -> bool:
    """Whether both texts have the same amounts and the same content words, each in the same order."""
    # Synonyms do not apply within names: "picture frame" is not "photo box".
    keeps_names = all(
        original.lower().count(name.lower()) == rewritten.lower().count(name.lower())
        for name in filter(None, names)
    )
    return keeps_names and _normalize_meaning(original) == _normalize_meaning(rewritten)


def _normalize_meaning(text: str) -> tuple[list[str], str]:
    # "By 15 degrees" is the same as "15 degrees", but "to 15 degrees" is another amount.
    normalized = re.sub(r"\bto (?=\d)", "until ", re.sub(r"\bby (?=\d)", "", text.lower()))
    words = [
        SYNONYMS.get(word, word) for word in TOKEN_PATTERN.findall(normalized) if word not in FILLER_WORDS
    ]
    amounts = [word for word in words if word[-1].isdigit() or word == "degrees"]
    return amounts, IMPLIED_CAMERA_PATTERN.sub(r"\1", " ".join(word for word in words if word not in amounts))


def rewrite_pairs(pairs: Sequence[Pair], model: str, query_model: QueryFunction) -> dict[str, Rewrite]:
    """Returns the rewrites, keyed by the original text."""
    texts = {
        text: (column, pair)
        for pair in pairs
        for column in TEXT_KIND_BY_COLUMN
        if len(text := getattr(pair, column)) <= max(FORMS_BY_MAX_LENGTH)
    }
    queries = [
        build_query(
            PROMPT.format(kind=TEXT_KIND_BY_COLUMN[column], data=QUOTED_IS_DATA, text=quote_text(text)),
            next(form for max_length, form in FORMS_BY_MAX_LENGTH.items() if len(text) <= max_length),
        )
        for text, (column, _) in texts.items()
    ]
    rewrites = {}
    for (text, (column, pair)), answer in zip(texts.items(), query_model("vlm", queries), strict=True):
        rewritten = " ".join(answer["text"].split()) if answer else ""
        is_equivalent = is_equivalent_text(
            text, rewritten, pair.target.subject or pair.source.subject, *pair.names
        )
        check_result = CheckResult(
            check=f"rewritten_{column}",
            score=float(is_equivalent),
            limit=1,
            reason=None if is_equivalent else DISCARD_REASON,
            model=model,
        )
        rewrites[text] = Rewrite(text=rewritten if is_equivalent else text, verdict=check_result)
    return rewrites
