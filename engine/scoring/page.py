"""Writes the scores and worst cases as one self-contained HTML file."""

import bisect
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.atomic_files import write_atomically
from engine.imaging.encoding import encode_thumbnail
from engine.report.images import EmbeddedImage
from engine.report.templates import create_template_environment
from engine.scoring import table
from engine.scoring.case_scores import CaseScores
from engine.scoring.results import ScoringResults
from engine.scoring.scorer import Case, Measure, Scorer

MAX_WORST_CASES = 24  # per task
MAX_LISTED_FAILURES = 1000
THUMBNAIL_PIXELS, REFERENCE_THUMBNAIL_PIXELS = 384, 96


@dataclass(frozen=True)
class RankedCase:
    rank: tuple[tuple[float, ...], str]
    scores: CaseScores
    instruction: str
    question: str | None
    thumbnails: dict[str, bytes]
    references: list[bytes]


class WorstCases:
    """Keeps thumbnails of the worst predictions of each task. Failures have no image and are only listed."""

    def __init__(self, scorers: Mapping[str, Sequence[Scorer]]) -> None:
        self._measures = {
            task: [
                measure for scorer in task_scorers for measure in scorer.measures if measure.per_prediction
            ]
            for task, task_scorers in scorers.items()
        }
        self.cases_by_task: dict[str, list[RankedCase]] = defaultdict(list)

    def get_ranking_measure(self, task: str) -> str:
        return self._measures[task][0].name

    def add_case(self, case: Case, edit: bytes, case_scores: CaseScores) -> None:
        if not (measures := self._measures[case.task]):
            return
        rank = tuple(_get_rank_value(measure, case_scores) for measure in measures), case.id
        ranked_cases = self.cases_by_task[case.task]
        if len(ranked_cases) < MAX_WORST_CASES or rank < ranked_cases[-1].rank:
            images = {"source": case.source, "prediction": edit, "target": case.target}
            thumbnails = {
                name: encode_thumbnail(image, THUMBNAIL_PIXELS) for name, image in images.items() if image
            }
            references = [encode_thumbnail(image, REFERENCE_THUMBNAIL_PIXELS) for image in case.references]
            ranked_case = RankedCase(
                rank, case_scores, case.instruction, case.columns.get("question"), thumbnails, references
            )
            bisect.insort(ranked_cases, ranked_case, key=lambda entry: entry.rank)
            del ranked_cases[MAX_WORST_CASES:]


def _get_rank_value(measure: Measure, case_scores: CaseScores) -> float:
    if (value := case_scores.values.get(measure.name)) is None:
        return float("inf")
    return value.score if measure.better == "higher" else -value.score


def write_page(path: Path, results: ScoringResults, worst_cases: WorstCases) -> None:
    environment = create_template_environment(Path(__file__).parent)
    environment.filters["jpeg"] = lambda content: EmbeddedImage.create_from_bytes(content).url
    page = environment.get_template("page.html.jinja").render(
        results=results, worst_cases=worst_cases, table=table, max_listed_failures=MAX_LISTED_FAILURES
    )
    write_atomically(path, page.encode(errors="replace"))
