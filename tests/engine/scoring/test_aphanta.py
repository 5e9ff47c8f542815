import pytest

from engine.scoring.scorer import Case
from engine.scoring.scorers.aphanta import (
    CONTROL,
    EDIT_GAIN,
    GAP,
    PIXEL_GAIN,
    SOURCE_ONLY,
    WITH_EDIT,
    WITH_TARGET,
    AphantaScorer,
    normalize_answer,
)
from tests.support.scorer_helpers import ScriptedContext, get_gray_level, make_gray_png, unwrap_scores

COLUMNS = {"question": "How many mugs are there? Answer in digits.", "answer": "7"}
CASE = Case(
    "a", "highlight", "room", "Mark every mug.", make_gray_png(0), make_gray_png(200), columns=COLUMNS
)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("Three.", "3"), (" 03 ", "3"), ("3.0", "3"), ("\uff13", "3"), ("The Left", "left"), ("YES!", "yes")],
)
def test_equivalent_answers_normalize_equally(answer, expected):
    assert normalize_answer(answer) == normalize_answer(expected)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("13", "3"), ("3 or 4", "3"), ("3.5", "3"), ("not left", "left"), ("", "0"), ("no", "0"), ("the", "a")],
)
def test_ambiguous_or_different_answers_normalize_differently(answer, expected):
    assert normalize_answer(answer) != normalize_answer(expected)


def test_conditions_differ_only_in_images_and_omit_the_answer():
    context = ScriptedContext(
        lambda query: {"answer": 7 if get_gray_level(query.images[-1]) == 200 else "two"}
    )
    scorer = AphantaScorer(context)
    scores = {**scorer.score_case(CASE), **scorer.score_edit(CASE, make_gray_png(90))}
    assert [unwrap_scores(scores)[name] for name in (SOURCE_ONLY, WITH_TARGET, CONTROL, WITH_EDIT)] == [
        0,
        1,
        0,
        0,
    ]
    prompts = {tuple(map(get_gray_level, query.images)): query.prompt for query in context.queries}
    assert list(prompts) == [(0,), (0, 200), (0, 0), (0, 90)]
    source_only_prompt, *edit_prompts = prompts.values()
    assert (
        len(set(edit_prompts)) == 1
        and "Mark every mug." in edit_prompts[0]
        and "Mark" not in source_only_prompt
    )
    assert "7" not in source_only_prompt + edit_prompts[0]


def test_pixel_gain_excludes_gain_from_the_prompt():
    scorer = AphantaScorer(ScriptedContext(lambda query: {"answer": 7 if len(query.images) == 2 else 6}))
    assert unwrap_scores(scorer.score_edit(CASE, make_gray_png(90))) == {
        WITH_EDIT: 1,
        EDIT_GAIN: 1,
        GAP: 0,
        PIXEL_GAIN: 0,
    }
    assert unwrap_scores(scorer.score_failure(CASE)) == {WITH_EDIT: 0, EDIT_GAIN: 0, GAP: 1, PIXEL_GAIN: -1}
