import threading
import time

import pytest

from engine.scoring.case_scores import score_cases
from engine.scoring.datasets.predictions import PredictionDirectory
from engine.scoring.scorer import Case, Measure, Scorer, Value
from engine.scoring.summary import summarize_task
from tests.support.scorer_helpers import get_gray_level, make_gray_png


class BrightnessScorer(Scorer):
    title = "Brightness"
    measures = (
        Measure("edit", "gray level", failure=-10),
        Measure("source", "gray level", per_prediction=False),
        Measure("gain", "gray level", aggregate_formula=lambda means: means["edit"] - means["source"]),
    )

    def __init__(self):
        pass

    def score_edit(self, case, edit):
        level = get_gray_level(edit)
        return {"edit": Value(level, solved=level < 90)}

    def score_failure(self, case):
        return {"edit": -10}

    def score_case(self, case):
        return {"source": get_gray_level(case.source)}

    def get_groups(self, case):
        return {"edit": case.instruction}


def test_rows_include_failures_baselines_and_aggregate_formulas(tmp_path):
    cases = [
        Case(name, "t", name, f"by {degrees}", make_gray_png(10))
        for name, degrees in zip("abc", (135, 90, 90), strict=True)
    ]
    (tmp_path / "a.png").write_bytes(make_gray_png(100))
    (tmp_path / "b.png").write_bytes(make_gray_png(30))
    case_scores = [
        result
        for *_, result in score_cases(cases, PredictionDirectory(tmp_path), {"t": [BrightnessScorer()]}, 2)
    ]
    summary = summarize_task(case_scores, [BrightnessScorer()], {})
    edit, source, gain = summary.scores

    assert (summary.cases, summary.failures, edit.overall.unsolved, edit.overall.baseline_unsolved) == (
        3,
        1,
        1,
        0,
    )
    assert [result.value for result in (edit.overall.predictions, edit.overall.baseline)] == [40, 10]
    assert edit.overall.difference.value == gain.overall.predictions.value == 30
    assert (source.overall.predictions.value, source.overall.baseline) == (10, None)
    assert [(name, row.predictions.value) for name, row in gain.by["edit"].items()] == [
        ("by 90", 0),
        ("by 135", 90),
    ]


def test_running_cases_finish_after_error(tmp_path):
    started, finished = threading.Event(), []

    class FailingScorer(BrightnessScorer):
        def score_case(self, case):
            if case.id == "a":
                started.wait()
                raise KeyError
            started.set()
            time.sleep(0.2)
            finished.append(case.id)
            return {}

    cases = [Case(name, "t", name, "", make_gray_png(10)) for name in "ab"]
    with pytest.raises(KeyError):
        list(score_cases(cases, PredictionDirectory(tmp_path), {"t": [FailingScorer()]}, 2))
    assert finished == ["b"]


def test_baseline_uses_only_cases_counted_by_row(tmp_path):
    class SolvedOnlyScorer(BrightnessScorer):
        measures = (Measure("edit", "gray level", failure=None),)

        def score_edit(self, case, edit):
            return {"edit": get_gray_level(edit) or None}

        def score_failure(self, case):
            return {}

        def score_case(self, case):
            return {}

    cases = [
        Case(name, "t", name, name, make_gray_png(level))
        for name, level in {"a": 10, "b": 0, "c": 90}.items()
    ]
    for name in "ab":
        (tmp_path / f"{name}.png").write_bytes(make_gray_png(30))
    case_scores = [
        result
        for *_, result in score_cases(cases, PredictionDirectory(tmp_path), {"t": [SolvedOnlyScorer()]}, 2)
    ]
    [score] = summarize_task(case_scores, [SolvedOnlyScorer()], {}).scores
    assert (score.overall.cases, score.overall.baseline.value, score.overall.baseline_unsolved) == (2, 10, 1)
    assert (score.by["edit"]["c"].cases, score.by["edit"]["c"].baseline) == (0, None)
