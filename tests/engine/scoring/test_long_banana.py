from dataclasses import replace

import pytest

from engine.scoring.scorer import Case
from engine.scoring.scorers.long_banana import (
    DIMENSIONS,
    OVERALL,
    TARGET_SCORE,
    ChecklistScorer,
    create_item_query,
)
from tests.support.scorer_helpers import ScriptedContext, get_gray_level, make_gray_png, unwrap_scores

CONTENT, RELATIONS, GLOBAL = DIMENSIONS
REFERENCES = tuple(make_gray_png(level) for level in range(1, 13))


def make_item(text, dimension=CONTENT, references=()):
    return {"item": text, "dimension": dimension, "references": list(references), "expected_answer": True}


CHECKLIST = [
    make_item("The object of image 12 appears.", CONTENT, [12]),
    make_item("The object of image 3 is absent.", CONTENT, [3]),
    make_item("The object of image 12 is left of that of image 1.", RELATIONS, [12, 1]),
    make_item("There are exactly 2 objects.", GLOBAL),
]
CASE = Case("a", "compose", "set", "Compose.", None, make_gray_png(200), REFERENCES, {"checklist": CHECKLIST})


@pytest.mark.parametrize(
    ("text", "references", "expected_images", "expected_statement"),
    [
        ("Image 12 is on image 1.", [12, 1], [1, 12], "Image 2 is on image 1."),
        ("Of images 9, 2 and 11, 2 appear.", [2, 9, 11], [2, 9, 11], "Of images 2, 1 and 3, 2 appear."),
        ("Like image 5, 3 stand there.", [5], [5], "Like image 1, 3 stand there."),
        ("Exactly 4 objects.", [], [], "Exactly 4 objects."),
    ],
)
def test_item_query_renumbers_cited_references(text, references, expected_images, expected_statement):
    query = create_item_query(make_item(text, references=references), REFERENCES, make_gray_png(99))
    assert list(map(get_gray_level, query.images)) == [*expected_images, 99]
    assert f'"{expected_statement}"' in query.prompt


def reply_to_item(query):
    if get_gray_level(query.images[-1]) == 200:
        return {"holds": "yes"}
    return {"holds": "no" if "absent" in query.prompt else "partly" if "left" in query.prompt else "yes"}


def test_score_is_five_times_mean_item_points():
    scorer = ChecklistScorer(ScriptedContext(reply_to_item))
    scores = scorer.score_edit(CASE, make_gray_png(99))
    assert unwrap_scores(scores) == {OVERALL: 6.25, CONTENT: 5, RELATIONS: 5, GLOBAL: 10}
    assert scores[CONTENT].note == "1 of 2 as expected. No, expected yes: The object of image 3 is absent."
    assert unwrap_scores(scorer.score_case(CASE)) == {TARGET_SCORE: 10}


def test_dimension_without_items_is_omitted_from_scores_and_failures():
    scorer, case = (
        ChecklistScorer(ScriptedContext(reply_to_item)),
        replace(CASE, columns={"checklist": CHECKLIST[:2]}),
    )
    assert set(scorer.score_edit(case, make_gray_png(99))) == {OVERALL, CONTENT}
    assert scorer.score_failure(case) == {OVERALL: 0, CONTENT: 0}
