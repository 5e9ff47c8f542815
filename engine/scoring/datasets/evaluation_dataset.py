"""Reads the cases to score from a run directory or a benchmark directory."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from engine.core.catalog import Catalog
from engine.core.splits import SPLITS, TEST, TRAIN
from engine.dataset.reading import PairFile, iter_pair_files, list_columns, read_groups
from engine.dataset.run_directory import RunDirectory
from engine.dataset.schema import PAIRS
from engine.errors import UsageError
from engine.export.identity import compute_fingerprint, qualify_id, read_fingerprints
from engine.export.integrity import read_checked_labels, verify_checksum
from engine.export.metadata_files import EXPORT_RECORD_FILE
from engine.scoring.datasets import motion_bench
from engine.scoring.datasets.predictions import PredictionDirectory
from engine.scoring.registry import BENCHMARK_READERS
from engine.scoring.scorer import Case
from engine.text import format_count, format_suggestion

UNUSED_COLUMNS = {"source_normal", "target_normal", "checks"}


class CaseListing(NamedTuple):
    task: str
    names: tuple[str, ...]  # candidate relative paths of the prediction; the first is the case id


@dataclass(frozen=True)
class EvaluationDataset:
    listings: Sequence[CaseListing]
    samples: dict[str, Case]  # the first case of each task
    read_cases: Callable[[], Iterable[Case]]  # rereads on each call, because the cases may not fit in memory
    split: str | None = None
    left_out: int = 0

    def select_predicted(self, predictions: PredictionDirectory) -> "EvaluationDataset":
        listings = [listing for listing in self.listings if predictions.find_file(*listing.names)]
        tasks, ids = {listing.task for listing in listings}, {listing.names[0] for listing in listings}
        return replace(
            self,
            listings=listings,
            samples={task: case for task, case in self.samples.items() if task in tasks},
            read_cases=lambda: (case for case in self.read_cases() if case.id in ids),
            left_out=len(self.listings) - len(listings),
        )


def open_evaluation_dataset(
    path: Path,
    catalog: Catalog,
    predictions: PredictionDirectory,
    tasks: Collection[str],
    split: str | None,
    log: Callable[[str], None],
) -> EvaluationDataset:
    """If `split` is None, selects a run's test split if only it has predictions, and otherwise all splits."""
    if not path.exists():
        raise UsageError(f"{path} does not exist.")
    if RunDirectory(path).info_path.exists():
        return _open_run(RunDirectory(path), predictions, tasks, split, log)
    if split and motion_bench.is_trainer_directory(path):
        read_split = partial(motion_bench.read_split, path, catalog, split)
        return replace(_open_benchmark(path, read_split, tasks), split=split)
    for read_cases in BENCHMARK_READERS:
        if read_cases(path, catalog) is not None:
            if split:
                raise UsageError(f"--split is for runs and trainer directories, and {path} is a benchmark.")
            return _open_benchmark(path, partial(read_cases, path, catalog), tasks)
    if (path / EXPORT_RECORD_FILE).is_file():
        raise UsageError(
            f"{path} is an export for training. Score the run that it came from: the ids are the same."
        )
    raise UsageError(
        f"{path} is neither a datagen run nor the directory of SpatialEdit-Bench or MotionEdit. "
        "It must contain run.json or the benchmark's metadata file."
    )


def _open_benchmark(
    path: Path, read_cases: Callable[[], Iterable[Case] | None], tasks: Collection[str]
) -> EvaluationDataset:
    """Reads every case once, to report invalid entries before any model is queried."""
    listings = []
    samples: dict[str, Case] = {}
    for case in read_cases() or ():
        samples.setdefault(case.task, case)
        if not tasks or case.task in tasks:
            listings.append(CaseListing(case.task, (case.id, *case.alternative_names)))
    selected_tasks = _select_tasks(path, tasks, list(samples))
    return EvaluationDataset(
        listings,
        {task: samples[task] for task in selected_tasks},
        lambda: (case for case in read_cases() or () if case.task in selected_tasks),
    )


def _open_run(
    run: RunDirectory,
    predictions: PredictionDirectory,
    tasks: Collection[str],
    split: str | None,
    log: Callable[[str], None],
) -> EvaluationDataset:
    sources = list(iter_pair_files(run))  # listed once, because an active run adds shards
    selected_tasks = _select_tasks(run.root, tasks, list(dict.fromkeys(source.task for source in sources)))
    sources = [source for task in selected_tasks for source in sources if source.task == task]
    listings: dict[str, list[CaseListing]] = {split_name: [] for split_name in SPLITS}
    has_qualified_ids = any(map(predictions.has_qualified_ids, selected_tasks))
    for source in sources:
        ids = [row["id"] for row in read_checked_labels(source, ["id"])]
        fingerprints = read_fingerprints(source, range(len(ids))) if has_qualified_ids else [None] * len(ids)
        listings[source.split] += [
            CaseListing(source.task, _list_prediction_names(source.task, pair_id, fingerprint))
            for pair_id, fingerprint in zip(ids, fingerprints, strict=True)
        ]
    if split is None and all(listings.values()):
        predicted_splits = [
            split_name
            for split_name in SPLITS
            if any(predictions.find_file(*listing.names) for listing in listings[split_name])
        ]
        train_pairs = format_count(len(listings[TRAIN]), "train pair")
        if predicted_splits == [TEST]:
            split = TEST
            log(f"Scoring the test split: none of the {train_pairs} is predicted.")
        elif predicted_splits:
            log(f"Scoring the {train_pairs} too. For a model that was trained on them, give --split test.")
    split_names = [split_name for split_name in SPLITS if split in (None, "all", split_name)]
    if not (sources := [source for source in sources if source.split in split_names]):
        raise UsageError(f"{run.root} has no pairs in its {split} split. Omit --split.")
    for source in sources:
        verify_checksum(source)
    sources_by_task = {
        task: list(task_sources) for task, task_sources in groupby(sources, lambda source: source.task)
    }
    return EvaluationDataset(
        [listing for split_name in split_names for listing in listings[split_name]],
        {task: next(_read_run_cases(task_sources)) for task, task_sources in sources_by_task.items()},
        lambda: _read_run_cases(sources),
        split or "all",
    )


def _select_tasks(path: Path, tasks: Collection[str], available_tasks: list[str]) -> list[str]:
    if not available_tasks:
        raise UsageError(f"{path} contains no cases.")
    for task in tasks:
        if task not in available_tasks:
            raise UsageError(
                f"--tasks: {path} has no {task} cases{format_suggestion(task, available_tasks)}."
            )
    return [task for task in available_tasks if not tasks or task in tasks]


def _list_prediction_names(task: str, pair_id: str, fingerprint: str | None) -> tuple[str, ...]:
    stems = (pair_id, qualify_id(pair_id, fingerprint)) if fingerprint else (pair_id,)
    return *stems, *(f"{task}/{stem}" for stem in stems)


def _unwrap_bytes(cell: Any) -> Any:
    if isinstance(cell, list):
        return list(map(_unwrap_bytes, cell))
    return cell["bytes"] if isinstance(cell, dict) and "bytes" in cell else cell


def _read_run_cases(sources: Iterable[PairFile]) -> Iterator[Case]:
    for source in sources:
        # A job's rows share a row group.
        for table in read_groups(
            source, [name for name in list_columns(source) if name not in UNUSED_COLUMNS]
        ):
            yield from create_cases(table.to_pylist())


def create_cases(stored_rows: Iterable[dict[str, Any]]) -> Iterator[Case]:
    """`stored_rows` must contain all rows of each job, so that orbits are complete."""
    rows = [{name: _unwrap_bytes(row.get(name)) for name in (*PAIRS.names, *row)} for row in stored_rows]
    orbits = defaultdict(list)
    for row in rows:
        if row["focus_point"]:
            orbits[_get_orbit_key(row)].append(row)
    for row in rows:
        inputs = row["reference_images"] or [row["source_image"] or b""]
        fingerprint = compute_fingerprint(row["instruction"] or "", inputs, row["target_image"] or b"")
        yield Case(
            row["id"],
            row["task"],
            row["origin"],
            row["instruction"] or "",
            row["source_image"],
            row["target_image"],
            tuple(row["reference_images"] or ()),
            row,
            _list_prediction_names(row["task"], row["id"], fingerprint)[1:],
            orbits[_get_orbit_key(row)] if row["focus_point"] else (),
            fingerprint,
        )


def _get_orbit_key(row: dict[str, Any]) -> tuple[Any, ...]:
    """Two orbits around one subject differ in their intrinsics."""
    return row["origin"], *row["focus_point"], *row["target_camera"]["intrinsics"]
