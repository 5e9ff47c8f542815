"""`datagen score`: cases → predictions → each task's scorers → a table, JSON and a page."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any

from engine.core.catalog import TaskDescription
from engine.dataset.run_directory import RunDirectory
from engine.errors import UsageError
from engine.models.registry import CONNECTION_SETTINGS, ROLES, ModelSettings
from engine.runtime.progress import show_progress
from engine.scoring.case_scores import CaseScores, score_cases
from engine.scoring.context import ModelScorerContext
from engine.scoring.datasets.evaluation_dataset import EvaluationDataset, open_evaluation_dataset
from engine.scoring.datasets.predictions import PredictionDirectory
from engine.scoring.page import WorstCases, write_page
from engine.scoring.registry import SCORERS
from engine.scoring.results import ScoringResults
from engine.scoring.scorer import Case, MissingRequirementError, Scorer, ScorerContext, ScoringOptions
from engine.scoring.summary import summarize_task
from engine.text import format_count
from pipelines.settings.loading import load_settings
from pipelines.settings.run_settings import RunSettings
from pipelines.tasks.catalog import load_builtin_catalog

JSON_FILE, PAGE_FILE = "scores.json", "scores.html"
MAX_THREAD_COUNT = 8  # additional threads only wait for the GIL


@dataclass(frozen=True)
class ScoreRequest:
    source: Path  # a run directory or a benchmark directory
    predictions: Path
    output_directory: Path
    models: ModelSettings = field(default_factory=ModelSettings)
    options: ScoringOptions = field(default_factory=ScoringOptions)
    tasks: Collection[str] = ()
    split: str | None = None
    only_predicted: bool = False


def load_model_settings(cli_options: Mapping[str, Any]) -> ModelSettings:
    """A model is enabled by its option or, for the VLM, by --vlm-url."""
    for option in ROLES:
        if cli_options.get(option) == "":
            raise UsageError(f"--{option} was given an empty name.")
    roles = {role for role in ROLES if cli_options.get(role)} | (
        {"vlm"} if cli_options.get("vlm_url") else set()
    )
    for option in sorted(CONNECTION_SETTINGS):
        if cli_options.get(option) is not None and not cli_options.get("vlm_url"):
            raise UsageError(f"--{option.replace('_', '-')} needs a server's address in --vlm-url.")
    return load_settings(RunSettings, None, {**cli_options, "checks": tuple(roles)})


def get_default_output_directory(predictions: Path) -> Path:
    """A sibling of `predictions`, so that each checkpoint has its own output directory."""
    return Path(f"{os.path.abspath(predictions)}-scores")  # noqa: PTH100 - resolve() would follow a link


def score_predictions(request: ScoreRequest, log: Callable[[str], None]) -> ScoringResults:
    options, predictions = request.options, PredictionDirectory(request.predictions)
    catalog, run = load_builtin_catalog(), RunDirectory(request.source)
    if run.info_path.exists():
        catalog = catalog.merge(run.read_info().plugins)
    dataset = open_evaluation_dataset(request.source, catalog, predictions, request.tasks, request.split, log)
    _validate_predictions(predictions, dataset)
    if request.only_predicted:
        dataset = dataset.select_predicted(predictions)
    if options.against:
        _validate_predictions(PredictionDirectory(options.against), dataset)

    with (
        _prepare_output_directory(request.output_directory),
        ModelScorerContext(request.models, options, request.output_directory, log) as context,
    ):
        scorers, not_scored = {}, {}
        for task, sample in dataset.samples.items():
            scorers[task], not_scored[task] = _start_scorers(catalog.get_task(task), sample, context)
        if not any(scorers.values()):
            messages = (
                f"  {title} needs {requirement}."
                for missing in not_scored.values()
                for title, requirement in missing.items()
            )
            raise UsageError("\n".join(["No scorer can run:", *dict.fromkeys(messages)]))
        for option in context.unused_roles + _list_unused_options(options, map(catalog.get_task, scorers)):
            log(f"--{option} is not used: no score of these cases runs with it.")

        scores_by_task: dict[str, list[CaseScores]] = defaultdict(list)
        worst_cases = WorstCases(scorers)
        scored_cases = score_cases(
            dataset.read_cases(), predictions, scorers, _get_thread_count(request.models)
        )
        with show_progress(len(dataset.listings), 0, "cases") as progress, closing(scored_cases):
            for completed_count, (case, prediction, case_scores) in enumerate(scored_cases, start=1):
                scores_by_task[case.task].append(case_scores)
                if prediction.image:
                    worst_cases.add_case(case, prediction.image, case_scores)
                progress(completed_count)

    results = ScoringResults(
        request.source.resolve().name,
        request.predictions.resolve().name,
        dataset.split,
        dataset.left_out,
        {
            task: summarize_task(cases, scorers[task], not_scored[task])
            for task, cases in scores_by_task.items()
        },
        [case for cases in scores_by_task.values() for case in cases],
    )
    results.write_json(request.output_directory / JSON_FILE)
    write_page(request.output_directory / PAGE_FILE, results, worst_cases)
    return results


def _list_unused_options(options: ScoringOptions, tasks: Iterable[TaskDescription]) -> list[str]:
    specific_names = {name for scorer_class in SCORERS.values() for name in scorer_class.option_names}
    used_names = {
        name
        for task in tasks
        for scorer_class in _list_scorer_classes(task)
        for name in scorer_class.option_names
    }
    return [name for name in sorted(specific_names - used_names) if getattr(options, name)]


def _get_thread_count(models: ModelSettings) -> int:
    """One thread per core, or `vlm_concurrency` if a VLM server is used and that is larger."""
    return max(min(os.cpu_count() or 1, MAX_THREAD_COUNT), models.vlm_concurrency if models.vlm_url else 1)


def _validate_predictions(predictions: PredictionDirectory, dataset: EvaluationDataset) -> None:
    """Looks up every case, to report ambiguous or mismatched predictions before any model starts."""
    paths = [predictions.find_file(*listing.names) for listing in dataset.listings]
    for case in dataset.samples.values():
        predictions.find_for_case(case)
    if not any(paths):
        raise UsageError(
            f"{predictions.directory} contains no prediction for any of the "
            f"{format_count(len(dataset.listings), 'case')}. Name each file after its case, as in "
            f"{predictions.directory / dataset.listings[0].names[0]}.png."
        )


@contextmanager
def _prepare_output_directory(output_directory: Path) -> Iterator[None]:
    """Creates the directory before scoring, to fail early. On error, removes new directories if empty."""
    new_directories = list(
        takewhile(
            lambda directory: not os.path.lexists(directory), (output_directory, *output_directory.parents)
        )
    )
    try:
        _create_writable_directory(output_directory)
        yield
    except BaseException:
        for directory in new_directories:
            with suppress(OSError):  # it contains the response cache or a log
                directory.rmdir()
        raise


def _create_writable_directory(output_directory: Path) -> None:
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=output_directory).close()
    except OSError as error:
        raise UsageError(
            f"{output_directory} cannot be written ({error.strerror}). Specify another --out."
        ) from None


def _list_scorer_classes(task: TaskDescription) -> list[type[Scorer]]:
    return [SCORERS[name] for name in task.scorers if name in SCORERS]


def _start_scorers(
    task: TaskDescription, sample: Case, context: ScorerContext
) -> tuple[list[Scorer], dict[str, str]]:
    """Returns the scorers that can run, and the missing requirement of each other scorer."""
    scorers = []
    not_scored = {name: "a later release of datagen" for name in task.scorers if name not in SCORERS}
    for scorer_class in _list_scorer_classes(task):
        try:
            scorer_class.validate_case(sample)
            scorers.append(scorer_class(context))
        except MissingRequirementError as error:
            not_scored[scorer_class.title] = str(error)
    return scorers, not_scored
