"""LongBanana's checklist: a VLM evaluates each item separately, with only the references that it cites."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any, Literal

from engine.instructions.compose import BINDING, CONTENT, GLOBAL
from engine.models.query import Query
from engine.models.vlm import QUOTED_IS_DATA, ResponseSchema, build_query, quote_text
from engine.scoring.scorer import Case, Measure, MissingRequirementError, Scorer, ScorerContext, Value, Values
from engine.text import format_list

OVERALL, TARGET_SCORE = "Checklist", "Checklist of the target"
DIMENSIONS = (CONTENT, BINDING, GLOBAL)
POINTS = {"no": 0, "partly": 1, "yes": 2}
POINTS_SCALE = 5
# As in "image 7" and "images 2, 5 and 9".
CITATION_PATTERN = re.compile(r"\bimage \d+|\bimages \d+(?:, \d+)*(?:,? (?:and|or) \d+)?", re.IGNORECASE)

PROMPT = """{images} {data}
A statement, in which "the picture" is the result: {item}
holds: Is it true of the result? Say "partly" if it is only partly true, or if you cannot tell."""
REFERENCES_PROMPT = (
    "{names} for reference, each with an object in another view and light. "
    "The last image is the result, which you are to judge."
)
NO_REFERENCES_PROMPT = "The image is the result, which you are to judge."

Item = Mapping[str, Any]


# The schema title is part of the response cache key.
class ChecklistResponse(ResponseSchema, title="Verdict"):
    holds: Literal["no", "partly", "yes"]


def create_item_query(item: Item, references: Sequence[bytes], result: bytes) -> Query:
    """Renumbers the item's references, because the VLM numbers the images in the order it receives them."""
    cited = re.findall(r"\d+", " ".join(CITATION_PATTERN.findall(item["item"])))
    reference_numbers = sorted({*(item["references"] or ()), *map(int, cited)})
    new_numbers = {number: str(position) for position, number in enumerate(reference_numbers, start=1)}
    statement = CITATION_PATTERN.sub(
        lambda citation: re.sub(r"\d+", lambda digits: new_numbers[int(digits[0])], citation[0]), item["item"]
    )
    names = (
        "Image 1 is"
        if len(reference_numbers) == 1
        else f"Images {format_list(list(new_numbers.values()))} are"
    )
    image_description = REFERENCES_PROMPT.format(names=names) if reference_numbers else NO_REFERENCES_PROMPT
    text = PROMPT.format(images=image_description, data=QUOTED_IS_DATA, item=quote_text(statement))
    return build_query(
        text, ChecklistResponse, [*(references[number - 1] for number in reference_numbers), result]
    )


class ChecklistScorer(Scorer):
    title = "LongBanana's checklist"

    def __init__(self, context: ScorerContext) -> None:
        [self._vlm] = context.get_models("vlm")
        measure = partial(Measure, estimator=self._vlm.name, bounds=(0, 10))
        self.measures = (
            measure(OVERALL),
            *(measure(name, is_term=True) for name in DIMENSIONS),
            measure(TARGET_SCORE, per_prediction=False, is_term=True),
        )

    @classmethod
    def validate_case(cls, case: Case) -> None:
        if not case.columns.get("checklist"):
            raise MissingRequirementError("a checklist")

    def score_edit(self, case: Case, edit: bytes) -> Values:
        item_answers = self._evaluate_items(case, edit)
        by_dimension = {
            name: [(item, answer) for item, answer in item_answers if item["dimension"] == name]
            for name in _list_dimensions(case)
        }
        return {OVERALL: _compute_checklist_score(item_answers)} | {
            name: Value(_compute_checklist_score(dimension_answers), _describe_answers(dimension_answers))
            for name, dimension_answers in by_dimension.items()
        }

    def score_failure(self, case: Case) -> Values:
        return dict.fromkeys([OVERALL, *_list_dimensions(case)], 0.0)

    def score_case(self, case: Case) -> Values:
        """The target satisfies every item, so its lost points measure the VLM's error."""
        if case.target is None:
            return {}
        item_answers = self._evaluate_items(case, case.target)
        return {TARGET_SCORE: Value(_compute_checklist_score(item_answers), _describe_answers(item_answers))}

    def get_groups(self, case: Case) -> Mapping[str, str]:
        count = len(case.references)
        return {"references": "up to 8" if count <= 8 else "9 to 16" if count <= 16 else "over 16"}

    def _evaluate_items(self, case: Case, result: bytes) -> list[tuple[Item, str]]:
        items = case.columns["checklist"]
        responses = self._vlm.query_model(
            [create_item_query(item, case.references, result) for item in items]
        )
        return [(item, response["holds"]) for item, response in zip(items, responses, strict=True)]


def _list_dimensions(case: Case) -> list[str]:
    present = {item["dimension"] for item in case.columns["checklist"]}
    return [name for name in DIMENSIONS if name in present]


def _get_expected_answer(item: Item) -> str:
    return "yes" if item["expected_answer"] else "no"


def _compute_checklist_score(item_answers: Sequence[tuple[Item, str]]) -> float:
    """Returns 0 to 10: the lower of the mean for items that expect yes and the mean for items that expect no.

    A single mean over all items would give half the points to a constant answer, and to an empty image.
    """
    points = defaultdict(list)
    for item, answer in item_answers:
        expected = _get_expected_answer(item)
        points[expected].append(POINTS["yes"] - abs(POINTS[answer] - POINTS[expected]))
    return POINTS_SCALE * min(map(fmean, points.values()))


def _describe_answers(item_answers: Sequence[tuple[Item, str]]) -> str:
    mismatches = [
        f"{answer.capitalize()}, expected {expected}: {item['item']}"
        for item, answer in item_answers
        if answer != (expected := _get_expected_answer(item))
    ]
    return " ".join(
        [f"{len(item_answers) - len(mismatches)} of {len(item_answers)} as expected.", *mismatches]
    )
