"""Expected answers of compose checklists, on seeded random cases."""

import re
from collections import Counter

import numpy as np
import pytest

from engine.audit.checklists import find_checklist_faults
from engine.dataset.schema import COPY_ID_OFFSET
from engine.instructions.compose import PREPOSITIONS, ComposeRequest
from engine.scoring.scorer import Case
from engine.scoring.scorers.long_banana import (
    DIMENSIONS,
    OVERALL,
    TARGET_SCORE,
    ChecklistScorer,
    create_item_query,
)
from tests.support.scorer_helpers import ScriptedContext, make_gray_png, unwrap_scores


def sample_request(seed):
    rng = np.random.default_rng(seed)
    chosen_count = int(rng.integers(2, 6))
    shuffled = (rng.permutation(rng.integers(2 * chosen_count, 33)) + 1).tolist()
    chosen, absent = shuffled[:chosen_count], shuffled[chosen_count:]
    return ComposeRequest(
        image_count=len(shuffled),
        copy_counts={
            image_number: int(rng.choice([1, 2, 3], p=[0.8, 0.15, 0.05])) for image_number in chosen
        },
        negatives=dict(zip(absent, chosen * 2, strict=False)),
        statements=[(chosen[0], str(rng.choice(list(PREPOSITIONS))), other) for other in chosen[1:]],
        setting="in a kitchen",
        foreground=bool(seed % 2),
    )


def sample_checklist(seed):
    return sample_request(seed).sample_checklist(np.random.default_rng([seed, 1]))


def test_no_statement_is_repeated_and_every_dimension_has_both_answers():
    for checklist in map(sample_checklist, range(200)):
        assert len({item["item"] for item in checklist}) == len(checklist)
        assert len({(item["dimension"], item["expected_answer"]) for item in checklist}) == 6


@pytest.mark.parametrize(
    "get_feature",
    [
        lambda index, items: re.sub(r"\d+", "", items[index]["item"]),
        lambda index, items: index,
        lambda index, items: len(items) - index,
        lambda index, items: (index, int(re.findall(r"\d+", items[index]["item"])[0]) // 8),
    ],
    ids=["wording", "index", "index_from_end", "index_and_image_number"],
)
def test_text_and_index_do_not_predict_expected_answer(get_feature):
    counts = Counter(
        (get_feature(index, checklist), item["expected_answer"])
        for checklist in map(sample_checklist, range(600))
        for index, item in enumerate(checklist)
    )
    features = {feature for feature, _ in counts}
    correct_count = sum(max(counts[feature, True], counts[feature, False]) for feature in features)
    assert correct_count / counts.total() < 0.55


def test_the_audit_accepts_every_answer_and_detects_each_inverted_one():
    for seed in range(20):
        request, checklist = sample_request(seed), sample_checklist(seed)
        mask = [
            n + COPY_ID_OFFSET * copy for n, count in request.copy_counts.items() for copy in range(count)
        ]
        row = {"instruction": request.format_instruction(), "checklist": checklist}
        assert not list(find_checklist_faults(row, np.array(mask)))
        for item in checklist:
            inverted = item | {"expected_answer": not item["expected_answer"]}
            assert list(find_checklist_faults(row | {"checklist": [inverted]}, np.array(mask)))


@pytest.mark.parametrize(
    ("fixed_answer", "expected_score"), [("yes", 0), ("no", 0), ("partly", 5), (None, 10)]
)
def test_only_correct_answers_get_maximum_score(fixed_answer, expected_score):
    references, target = tuple(map(make_gray_png, range(32))), make_gray_png(200)
    for checklist in map(sample_checklist, range(5)):
        true_answers = {
            create_item_query(item, references, target): "yes" if item["expected_answer"] else "no"
            for item in checklist
        }
        scorer = ChecklistScorer(
            ScriptedContext(
                lambda query, true_answers=true_answers: {"holds": fixed_answer or true_answers[query]}
            )
        )
        case = Case("a", "compose", "set", "Compose.", None, target, references, {"checklist": checklist})
        assert unwrap_scores(scorer.score_edit(case, target)) == dict.fromkeys(
            [OVERALL, *DIMENSIONS], expected_score
        )
        assert unwrap_scores(scorer.score_case(case)) == {TARGET_SCORE: expected_score}


def test_compose_texts_have_no_neuter_pronoun():
    for seed in range(50):
        request = sample_request(seed)
        texts = [
            request.format_instruction(),
            request.sample_natural_instruction(np.random.default_rng(seed)),
            request.format_caption(dict.fromkeys(request.copy_counts, "woman")),
            *(item["item"] for item in sample_checklist(seed)),
        ]
        assert not re.search(r"\b(it|its|itself)\b", " ".join(texts), re.IGNORECASE)
