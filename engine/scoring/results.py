"""The results of `datagen score`, and their JSON serialization."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from engine.atomic_files import write_atomically
from engine.scoring.case_scores import CaseScores
from engine.scoring.intervals import CONFIDENCE
from engine.scoring.scorer import Value
from engine.scoring.summary import TaskScores
from engine.text import format_count

JSON_VERSION = 1


@dataclass(frozen=True)
class ScoringResults:
    # Directory names without their paths, because the results are meant to be shared.
    cases_from: str
    predictions: str
    split: str | None
    left_out: int  # cases without a prediction that --only-predicted excluded
    tasks: dict[str, TaskScores]
    case_scores: Sequence[CaseScores]

    @property
    def failures(self) -> list[CaseScores]:
        return [case for case in self.case_scores if case.problem]

    @property
    def notes(self) -> list[str]:
        """Caveats for interpreting the scores."""
        notes = [f"Brackets show {CONFIDENCE:.0%} confidence intervals; each origin counts as one sample."]
        rows = (
            row
            for task in self.tasks.values()
            for score in task.scores
            for row in (score.overall, *(row for groups in score.by.values() for row in groups.values()))
        )
        if any(row.origins == 1 < row.cases for row in rows):
            notes.append("* These cases have one origin, and the intervals apply only to that origin.")
        if self.left_out:
            notes.append(f"Left out {format_count(self.left_out, 'case')} without a prediction.")
        if unanswered_count := sum(bool(case.unanswered) for case in self.case_scores):
            notes.append(
                f"The VLM refused a query or gave no readable reply in "
                f"{format_count(unanswered_count, 'case')}. "
                "The affected values are unsolved or absent, and the JSON lists them under `unanswered`."
            )
        if resized_count := sum(case.was_resized for case in self.case_scores):
            stretched_count = sum(case.was_stretched for case in self.case_scores)
            stretch_note = (
                f", and stretched {stretched_count:,} of them from another aspect ratio"
                if stretched_count
                else ""
            )
            notes.append(
                f"Resized {format_count(resized_count, 'prediction')} to the source's size{stretch_note}."
            )
        return notes

    def write_json(self, path: Path) -> None:
        content = {
            "version": JSON_VERSION,
            "cases_from": self.cases_from,
            "predictions": self.predictions,
            "split": self.split,
            "left_out": self.left_out,
            "confidence": CONFIDENCE,
            "tasks": {task: asdict(scores) for task, scores in self.tasks.items()},
            "failures": [{"id": case.id, "problem": case.problem} for case in self.failures],
            "cases": list(map(_serialize_case, self.case_scores)),
        }
        write_atomically(path, json.dumps(content, indent=1, allow_nan=False).encode())


def _serialize_case(case_scores: CaseScores) -> dict[str, Any]:
    def serialize_values(values: dict[str, Value]) -> dict[str, Any]:
        return {name: _serialize_value(value) for name, value in values.items()}

    return vars(case_scores) | {
        "values": serialize_values(case_scores.values),
        "baseline": serialize_values(case_scores.baseline),
    }


def _serialize_value(value: Value) -> dict[str, Any]:
    note = {"note": value.note} if value.note else {}
    return {"value": float(value.score), "solved": bool(value.solved), **note}
