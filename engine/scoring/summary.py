"""Aggregates per-case scores into overall and per-group rows. The field names are keys of scores.json."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.arrays import Array
from engine.scoring.case_scores import CaseScores
from engine.scoring.intervals import Estimate, compute_estimate
from engine.scoring.scorer import Measure, Scorer, Value

SIDES = ("values", "baseline")


@dataclass(frozen=True)
class ScoreRow:
    cases: int
    origins: int
    predictions: Estimate | None
    baseline: Estimate | None
    difference: Estimate | None  # predictions minus baseline, paired
    unsolved: int
    baseline_unsolved: int


@dataclass(frozen=True)
class ScoreSummary:
    name: str
    estimator: str
    better: str
    failure: float | None
    is_term: bool
    overall: ScoreRow
    by: dict[str, dict[str, ScoreRow]]  # by grouping, then by group


@dataclass(frozen=True)
class TaskScores:
    cases: int
    origins: int
    failures: int
    scores: list[ScoreSummary]
    not_scored: dict[str, str]  # the missing requirement, by scorer title


def summarize_task(
    case_scores: Sequence[CaseScores], scorers: Sequence[Scorer], not_scored: dict[str, str]
) -> TaskScores:
    """`case_scores` must belong to one task."""
    scores = []
    for scorer in scorers:
        for measure in scorer.measures:
            terms = [term.name for term in scorer.measures] if measure.aggregate_formula else [measure.name]
            if scored_cases := [
                case for case in case_scores if measure.name in case.values.keys() | case.baseline
            ]:
                scores.append(_summarize_measure(measure, terms, scored_cases))
    failure_count = sum(case.problem is not None for case in case_scores)
    return TaskScores(
        len(case_scores), len({case.origin for case in case_scores}), failure_count, scores, not_scored
    )


def _summarize_measure(
    measure: Measure, terms: Sequence[str], case_scores: Sequence[CaseScores]
) -> ScoreSummary:
    cases_by_group: dict[str, dict[str, list[CaseScores]]] = defaultdict(lambda: defaultdict(list))
    for case in case_scores:
        for grouping, group in case.groups.items():
            cases_by_group[grouping][group].append(case)
    breakdowns = {
        grouping: {
            group: _compute_row(measure, terms, groups[group])
            for group in sorted(groups, key=_get_natural_sort_key)
        }
        for grouping, groups in cases_by_group.items()
    }
    overall = _compute_row(measure, terms, case_scores)
    return ScoreSummary(
        measure.name, measure.estimator, measure.better, measure.failure, measure.is_term, overall, breakdowns
    )


def _compute_row(measure: Measure, terms: Sequence[str], case_scores: Sequence[CaseScores]) -> ScoreRow:
    # Exclude cases without a prediction value from the baseline too.
    case_scores = [case for case in case_scores if measure.name in case.values]
    formula: Callable[[Mapping[str, Array]], Array] = measure.aggregate_formula or (
        lambda means: means[measure.name]
    )

    def evaluate_formula(side: str, means: Mapping[Any, Array]) -> Array:
        return formula({term: means[side, term] for term in terms})

    def estimate_statistic(
        sides: Sequence[str], statistic: Any, bounds: tuple[float, float]
    ) -> Estimate | None:
        scored_cases = [
            case for case in case_scores if all(measure.name in getattr(case, side) for side in sides)
        ]
        columns = {
            (side, term): np.array(
                [_get_score_or_nan(getattr(case, side).get(term)) for case in scored_cases]
            )
            for side in sides
            for term in terms
        }
        origins = np.array([case.origin for case in scored_cases])
        return compute_estimate(columns, origins, statistic, bounds) if scored_cases else None

    def count_unsolved(side: str) -> int:
        values = (getattr(case, side).get(measure.name) for case in case_scores)
        return sum(not value.solved if value else measure.per_prediction for value in values)

    span = measure.bounds[1] - measure.bounds[0]
    return ScoreRow(
        len(case_scores),
        len({case.origin for case in case_scores}),
        estimate_statistic(SIDES[:1], lambda means: evaluate_formula("values", means), measure.bounds),
        estimate_statistic(SIDES[1:], lambda means: evaluate_formula("baseline", means), measure.bounds),
        estimate_statistic(
            SIDES,
            lambda means: evaluate_formula("values", means) - evaluate_formula("baseline", means),
            (-span, span),
        ),
        *map(count_unsolved, SIDES),
    )


def _get_score_or_nan(value: Value | None) -> float:
    return np.nan if value is None else value.score


def _get_natural_sort_key(name: str) -> list[Any]:
    """Compares digit sequences numerically, so that 90 sorts before 135."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name))]
