"""Formats the scores for a terminal."""

from collections import defaultdict
from collections.abc import Iterator

from engine.scoring.intervals import Estimate
from engine.scoring.results import ScoringResults
from engine.scoring.summary import ScoreRow, ScoreSummary, TaskScores
from engine.text import format_count

MAX_LISTED_FAILURES = 10


def format_score(score: float) -> str:
    return f"{round(score, 3) + 0.0:.{3 if abs(score) < 10 else 1}f}"


def format_interval(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return ""
    return f"[{format_score(estimate.low)}, {format_score(estimate.high)}]"


def format_heading(scores: TaskScores) -> str:
    failure_note = f", {scores.failures:,} without a usable prediction" if scores.failures else ""
    return f"{format_count(scores.cases, 'case')} of {format_count(scores.origins, 'origin')}{failure_note}"


def format_case_count(row: ScoreRow) -> str:
    return f"{row.cases:,}{'*' if row.origins == 1 < row.cases else ''}"


def format_unsolved_counts(row: ScoreRow) -> str:
    counts = {"": row.unsolved, "copy: ": row.baseline_unsolved}
    return ", ".join(f"{prefix}{count:,}" for prefix, count in counts.items() if count)


def iterate_breakdown_rows(score: ScoreSummary) -> Iterator[tuple[str, ScoreRow]]:
    """Yields the label and the row of each group."""
    for grouping, groups in score.by.items():
        for group, row in groups.items():
            yield group if grouping == "edit" else f"{grouping}: {group}", row


def format_results(results: ScoringResults) -> str:
    lines = []
    for task, scores in results.tasks.items():
        lines += [
            f"{task}: {format_heading(scores)}",
            *(f"  {line}" for line in _format_task_lines(scores)),
            "",
        ]
    lines += results.notes
    if failures := results.failures:
        lines.append(f"Counted as {format_count(len(failures), 'failure')}:")
        lines += [f"  {case.id}: {case.problem}" for case in failures[:MAX_LISTED_FAILURES]]
        if len(failures) > MAX_LISTED_FAILURES:
            lines.append(f"  and {len(failures) - MAX_LISTED_FAILURES:,} more, which the JSON lists")
    # Names come from user files, so replace terminal control characters.
    return "\n".join("".join(char if char.isprintable() else "?" for char in line) for line in lines)


def _format_task_lines(scores: TaskScores) -> Iterator[str]:
    has_unsolved = any(format_unsolved_counts(score.overall) for score in scores.scores)
    cells = [["", "cases", "predictions", "copy the source", "unsolved" if has_unsolved else ""]]
    estimators = defaultdict(list)
    for score in scores.scores:
        estimators[score.estimator].append(score.name)
        cells.append(_format_cells(f"{score.name} {'↑' if score.better == 'higher' else '↓'}", score.overall))
        cells += [
            _format_cells(f"  {label}", row)
            for label, row in iterate_breakdown_rows(score)
            if not score.is_term
        ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells if scores.scores else ():
        yield "   ".join(map(str.ljust, line, widths)).rstrip()
    for estimator, names in estimators.items():
        yield f"Estimator: {estimator} [{'; '.join(names)}]"
    for title, requirement in scores.not_scored.items():
        yield f"Not scored: {title} needs {requirement}."


def _format_cells(label: str, row: ScoreRow) -> list[str]:
    estimates = (row.predictions, row.baseline)
    estimate_cells = [
        f"{format_score(estimate.value)} {format_interval(estimate)}" if estimate else "-"
        for estimate in estimates
    ]
    return [label, format_case_count(row), *estimate_cells, format_unsolved_counts(row)]
