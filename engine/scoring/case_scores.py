"""Scores each case's prediction and its baseline in a thread pool."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from multiprocessing.pool import AsyncResult, ThreadPool

import numpy as np

from engine.scoring.datasets.predictions import Prediction, PredictionDirectory
from engine.scoring.scorer import Case, NoAnswerError, Scorer, Value, Values

# Time that running cases get to finish after an error or Ctrl-C. Their model responses are already paid for,
# and a thread that is still inside OpenCV would abort the process at exit.
SHUTDOWN_TIMEOUT_SECONDS = 15
NO_ANSWER_NOTE = "the VLM gave no answer"


@dataclass(frozen=True)
class CaseScores:
    """The scores of one case. The field names are keys of scores.json."""

    id: str
    task: str
    origin: str
    problem: str | None = None
    was_resized: bool = False
    was_stretched: bool = False
    groups: dict[str, str] = field(default_factory=dict)
    values: dict[str, Value] = field(default_factory=dict)
    baseline: dict[str, Value] = field(default_factory=dict)
    unanswered: list[str] = field(default_factory=list)  # titles of the scorers that got no VLM response


ScoredCase = tuple[Case, Prediction, CaseScores]


def score_cases(
    cases: Iterable[Case],
    predictions: PredictionDirectory,
    scorers: Mapping[str, Sequence[Scorer]],
    thread_count: int,
) -> Generator[ScoredCase]:
    """Yields results in the order of `cases`, with at most 2 * `thread_count` cases in memory."""
    stop_event = threading.Event()
    pending: deque[AsyncResult[ScoredCase]] = deque()

    def pop_oldest_result() -> ScoredCase:
        pending[0].wait()
        return pending.popleft().get()

    # Unlike ThreadPoolExecutor, ThreadPool does not join its threads without a timeout.
    with ThreadPool(thread_count) as pool:
        try:
            for case in cases:
                # Lazy, so that no scorer starts after `stop_event` is set.
                task_scorers = takewhile(lambda _: not stop_event.is_set(), scorers[case.task])
                pending.append(pool.apply_async(_score_case, (case, predictions, task_scorers)))
                if len(pending) >= 2 * thread_count:
                    yield pop_oldest_result()
            while pending:
                yield pop_oldest_result()
        finally:
            stop_event.set()
            deadline = time.monotonic() + SHUTDOWN_TIMEOUT_SECONDS
            for pending_result in pending:
                pending_result.wait(max(0, deadline - time.monotonic()))


def _score_case(case: Case, predictions: PredictionDirectory, scorers: Iterable[Scorer]) -> ScoredCase:
    prediction = predictions.read_prediction(case)
    case_scores = CaseScores(
        case.id, case.task, case.origin, prediction.problem, prediction.was_resized, prediction.was_stretched
    )
    for scorer in scorers:
        case_values = _try_scoring(scorer, case_scores, partial(scorer.score_case, case)) or {}
        edit_values = _score_edit(scorer, case_scores, case, prediction.image)
        case_scores.groups.update(scorer.get_groups(case))
        case_scores.values.update(_complete_values(scorer, {**case_values, **edit_values}))
        baseline = _complete_values(
            scorer, {**case_values, **_score_edit(scorer, case_scores, case, case.unedited_image)}
        )
        per_prediction_names = {measure.name for measure in scorer.measures if measure.per_prediction}
        case_scores.baseline.update(
            {name: value for name, value in baseline.items() if name in per_prediction_names}
        )
    return case, prediction, case_scores


def _score_edit(scorer: Scorer, case_scores: CaseScores, case: Case, edit: bytes | None) -> Values:
    """An edit for which the VLM gives no answer is unsolved, and gets the failure values."""
    if edit is not None:
        values = _try_scoring(scorer, case_scores, partial(scorer.score_edit, case, edit))
        if values is not None:
            return values
    failure_values = _try_scoring(scorer, case_scores, partial(scorer.score_failure, case)) or {}
    if edit is None:
        return failure_values
    return {
        name: Value(value.score, NO_ANSWER_NOTE, solved=False)
        for name, value in _complete_values(scorer, failure_values).items()
    }


def _try_scoring(
    scorer: Scorer, case_scores: CaseScores, compute_values: Callable[[], Values]
) -> Values | None:
    """Returns None, and adds `scorer` to `case_scores.unanswered`, if the VLM gives no answer."""
    try:
        return compute_values()
    except NoAnswerError:
        if scorer.title not in case_scores.unanswered:
            case_scores.unanswered.append(scorer.title)
        return None


def _complete_values(scorer: Scorer, raw_values: Values) -> dict[str, Value]:
    """Wraps floats in `Value`, evaluates aggregate formulas for this case and drops non-finite values."""
    values = {
        name: value if isinstance(value, Value) else Value(float(value))
        for name, value in raw_values.items()
        if value is not None
    }
    terms = {
        measure.name: np.array(values[measure.name].score if measure.name in values else math.nan)
        for measure in scorer.measures
    }
    for measure in scorer.measures:
        if measure.aggregate_formula and measure.name not in values:
            values[measure.name] = Value(float(measure.aggregate_formula(terms)))
    return {name: value for name, value in values.items() if math.isfinite(value.score)}
