"""Aphanta's benchmark: whether an edited image improves a VLM's answer accuracy."""

import re
import unicodedata
from collections.abc import Mapping
from functools import partial

from pydantic import Field

from engine.models.vlm import QUOTED_IS_DATA, ResponseSchema, build_query, quote_text
from engine.scoring.scorer import Case, Measure, MissingRequirementError, Scorer, ScorerContext, Value, Values

SOURCE_ONLY, WITH_EDIT, WITH_TARGET, CONTROL = (
    "A: source alone",
    "B: with the edit",
    "C: with the target",
    "Source twice",
)
EDIT_GAIN, TARGET_GAIN, GAP, PIXEL_GAIN = "Δedit: B - A", "Δref: C - A", "Gap: C - B", "B - source twice"

SOURCE_ONLY_PROMPT = "Look at the picture."
EDIT_PROMPT = """Image 1 is the picture. Image 2 is an edit of it, made for this instruction: {instruction}
Use image 2 if it helps."""
QUESTION_PROMPT = """{scene} {data}
answer: Your answer to this question, as one word or number: {question}"""

NUMBER_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty"
)
DIGITS = {word: str(value) for value, word in enumerate(NUMBER_WORDS.split())} | {"none": "0"}
ARTICLES = {"a", "an", "the"}


# The bounds only constrain decoding. An answer outside them counts as incorrect, not as unparsable.
class WordAnswer(ResponseSchema, coerce_numbers_to_str=True):
    answer: str = Field(json_schema_extra={"maxLength": 30})


class NumberAnswer(ResponseSchema, coerce_numbers_to_str=True):
    answer: str = Field(json_schema_extra={"pattern": "^[0-9]{1,3}$"})


def normalize_answer(answer: str) -> str:
    """Removes case, punctuation and articles, and converts number words to digits."""
    words = re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", unicodedata.normalize("NFKC", answer).casefold())
    words = [word for word in words if word not in ARTICLES] or words
    return " ".join(f"{float(word):g}" if word[0].isdecimal() else DIGITS.get(word, word) for word in words)


class AphantaScorer(Scorer):
    """B, C and the control use the same prompt, so that they differ only in the second image."""

    title = "Aphanta's comparison"

    def __init__(self, context: ScorerContext) -> None:
        [self._vlm] = context.get_models("vlm")
        accuracy = partial(Measure, estimator=self._vlm.name, bounds=(0, 1))
        gain = partial(Measure, estimator=self._vlm.name, bounds=(-1, 1), failure=None, is_term=True)
        self.measures = (
            accuracy(WITH_EDIT),
            *(
                accuracy(name, per_prediction=False, is_term=True)
                for name in (SOURCE_ONLY, WITH_TARGET, CONTROL)
            ),
            gain(EDIT_GAIN),
            gain(TARGET_GAIN, per_prediction=False),
            gain(GAP, better="lower"),
            gain(PIXEL_GAIN),
        )

    @classmethod
    def validate_case(cls, case: Case) -> None:
        if not (case.target and case.columns.get("question") and case.columns.get("answer")):
            raise MissingRequirementError("a question, its answer and a target image")

    def score_edit(self, case: Case, edit: bytes) -> Values:
        return self._compare_with_controls(case, self._score_answer(case, edit))

    def score_failure(self, case: Case) -> Values:
        return self._compare_with_controls(case, Value(0.0))

    def score_case(self, case: Case) -> Values:
        controls = self._score_controls(case)
        return controls | {TARGET_GAIN: Value(controls[WITH_TARGET].score - controls[SOURCE_ONLY].score)}

    def get_groups(self, case: Case) -> Mapping[str, str]:
        answer = case.columns["answer"]
        return {"answer": answer if answer.isdecimal() else "a word"}

    def _compare_with_controls(self, case: Case, edited: Value) -> Values:
        controls = self._score_controls(case)  # the VLM's responses are cached
        return {
            WITH_EDIT: edited,
            EDIT_GAIN: edited.score - controls[SOURCE_ONLY].score,
            GAP: controls[WITH_TARGET].score - edited.score,
            PIXEL_GAIN: edited.score - controls[CONTROL].score,
        }

    def _score_controls(self, case: Case) -> dict[str, Value]:
        assert case.target
        return {
            SOURCE_ONLY: self._score_answer(case),
            WITH_TARGET: self._score_answer(case, case.target),
            CONTROL: self._score_answer(case, case.unedited_image),
        }

    def _score_answer(self, case: Case, *extra_images: bytes) -> Value:
        question_text, expected = case.columns["question"], case.columns["answer"]
        scene = (
            EDIT_PROMPT.format(instruction=quote_text(case.instruction))
            if extra_images
            else SOURCE_ONLY_PROMPT
        )
        text = QUESTION_PROMPT.format(scene=scene, data=QUOTED_IS_DATA, question=quote_text(question_text))
        # The question states the answer type, so the schema leaks no information.
        schema = NumberAnswer if expected.isdecimal() else WordAnswer
        [response] = self._vlm.query_model([build_query(text, schema, [case.unedited_image, *extra_images])])
        is_correct = normalize_answer(response["answer"]) == normalize_answer(expected)
        return Value(float(is_correct), f"Answered {response['answer']!r}; expected {expected!r}.")
