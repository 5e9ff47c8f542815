"""`datagen export`: selects pairs from runs, and writes them in an export format."""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

from engine.core.splits import SPLITS, TEST, TRAIN
from engine.dataset.notices import describe_pending_shards
from engine.dataset.run_directory import RunDirectory
from engine.errors import DatagenError, UsageError
from engine.export.format import ExportFormat
from engine.export.formats import FORMATS
from engine.export.metadata_files import (
    EXPORT_RECORD_FILE,
    compute_content_digest,
    write_credits,
    write_pair_entry,
    write_readme,
)
from engine.export.sample import InstructionStyle
from engine.export.selection import PairSelection
from engine.export.staging import require_empty_directory, stage_output
from engine.export.stream import read_samples
from engine.private_paths import redact_paths
from engine.text import format_count, format_list, format_suggestion
from pipelines.tasks.catalog import load_builtin_catalog


@dataclass(frozen=True)
class ExportSettings:
    format: str
    tasks: tuple[str, ...] = ()  # empty selects every task that the format supports
    split: str | None = None  # a split name or "all"; None selects the format's default splits
    wording: InstructionStyle = "template"
    sample: int | None = None
    seed: int = 0


@dataclass(frozen=True)
class ExportResult:
    counts: dict[str, Counter[str]]  # by task, then split
    notices: list[str]


def export_runs(
    runs: Sequence[Path],
    output_directory: Path,
    settings: ExportSettings,
    on_progress: Callable[[int, int], None] = lambda completed_count, total_count: None,
) -> ExportResult:
    format_class = _get_format_class(settings)
    require_empty_directory(output_directory)
    run_directories = [RunDirectory(run) for run in runs]
    notices = [
        f"{run.root} is unfinished: only its finished shards count."
        for run in run_directories
        if run.list_expected_shards() is None
    ]
    notices += [notice for run in run_directories for notice in describe_pending_shards(run)]
    try:
        # A temporary database. The reader thread also uses it, but never concurrently.
        with closing(sqlite3.connect("", check_same_thread=False)) as database:
            selection = PairSelection(database, run_directories, load_builtin_catalog())
            notices += _select_pairs(selection, format_class, settings)
            with (
                stage_output(output_directory, last_file_name=EXPORT_RECORD_FILE) as staging_directory,
                format_class(staging_directory, selection.catalog) as writer,
            ):
                counts = selection.count_pairs_by_task()
                _write_samples(selection, writer, settings, on_progress)
                digest = compute_content_digest(selection, repr(settings))
                write_readme(writer, counts, digest)
                if unknown_license_count := write_credits(writer, selection.iter_credits()):
                    notices.append(
                        f"The licence is unknown for {format_count(unknown_license_count, 'pair')}: "
                        "see CREDITS.txt."
                    )
                run_names = [run.resolve().name for run in runs]
                record = {"runs": run_names, **asdict(settings), "pairs": counts, "content": digest}
                writer.write_file(
                    EXPORT_RECORD_FILE,
                    json.dumps(record | {"notices": list(map(redact_paths, notices))}, indent=2).encode(),
                )
    except sqlite3.Error as error:
        raise DatagenError(
            f"Cannot write the temporary pair database ({error}). Set TMPDIR to a disk with free space."
        ) from None
    return ExportResult(counts, notices)


def _get_format_class(settings: ExportSettings) -> type[ExportFormat]:
    if settings.format not in FORMATS:
        raise UsageError(
            f"--format: there is no {settings.format}{format_suggestion(settings.format, list(FORMATS))}"
        )
    format_class = FORMATS[settings.format]
    if format_class.requires_template and settings.wording != "template":
        raise UsageError(
            f"--wording: {settings.format}'s scorer parses the template, so only `template` is valid."
        )
    return format_class


def _select_pairs(
    selection: PairSelection, format_class: type[ExportFormat], settings: ExportSettings
) -> list[str]:
    """Restricts `selection` to the pairs to export. Returns notices for the user."""
    tasks, notices = _select_tasks(selection, format_class, settings)
    selection.load_pairs(tasks, settings.seed if settings.sample else None)
    if selection.missing_instruction_count:
        advice = "`datagen mine` writes instructions when it runs with a VLM, without --candidates-only."
        if not selection.count_pairs_by_task():
            raise UsageError(f"No pair has an instruction. {advice}")
        notices.append(
            f"Left out {format_count(selection.missing_instruction_count, 'pair')} "
            f"without an instruction. {advice}"
        )
    if selection.duplicate_count:
        notices.append(
            f"Left out {format_count(selection.duplicate_count, 'pair')} "
            f"whose id and content an earlier run has."
        )
    if selection.renamed_count:
        notices.append(
            f"Renamed {format_count(selection.renamed_count, 'pair')} "
            f"to ID--FINGERPRINT, because different pairs "
            "share an id. `datagen score` finds predictions under those names."
        )
    if selection.moved_to_test_count:
        notices.append(
            f"Moved {format_count(selection.moved_to_test_count, 'pair')} "
            f"to test, where another run has their origin."
        )

    splits = {None: format_class.default_splits, "all": SPLITS}.get(settings.split, (str(settings.split),))
    split_sizes = selection.count_pairs_by_split()
    selected_count = sum(split_sizes[split] for split in splits)
    if not selected_count:
        other_split = TRAIN if TEST in splits else TEST
        raise UsageError(
            f"There is no {splits[0]} pair to export. "
            f"`--split {other_split}` takes the {split_sizes[other_split]:,} others."
        )
    if not settings.split and selected_count < split_sizes.total():
        notices.append(
            f"Left out {format_count(split_sizes.total() - selected_count, 'train pair')}: "
            "`--split all` takes them too."
        )
    if format_class.empty_test_split_notice and TEST in splits and not split_sizes[TEST]:
        notices.append(
            f"There is no test pair, so {format_class.empty_test_split_notice}. "
            f"A larger --test-fraction makes some."
        )
    selection.keep_splits(splits)

    if settings.sample:
        if settings.sample > selected_count:
            notices.append(f"--sample asks for {settings.sample:,}, and there are only {selected_count:,}.")
        selection.keep_sample(settings.sample)
    return notices


def _select_tasks(
    selection: PairSelection, format_class: type[ExportFormat], settings: ExportSettings
) -> tuple[list[str], list[str]]:
    """Returns the task names to export, and a notice if the format does not support some tasks."""
    available_names = list(dict.fromkeys(source.task for source in selection.sources))
    if not available_names:
        raise UsageError("There is no pair to export: no finished shard holds one.")
    for task in settings.tasks:
        if task not in available_names:
            raise UsageError(f"--tasks: there is no {task} pair{format_suggestion(task, available_names)}")
    requested_names = list(settings.tasks or available_names)
    unsupported_names = [
        task for task in requested_names if not format_class.supports_task(selection.catalog.get_task(task))
    ]
    if not unsupported_names:
        return requested_names, []
    unsupported_tasks = list(map(selection.catalog.get_task, unsupported_names))
    compatible_formats = [
        name
        for name, other_format in FORMATS.items()
        if all(map(other_format.supports_task, unsupported_tasks))
    ]
    message = (
        f"{settings.format} cannot hold {format_list(unsupported_names, 'or')} pairs; "
        f"{format_list(compatible_formats)} can."
    )
    if settings.tasks or unsupported_names == requested_names:
        raise UsageError(message)
    skipped_count = sum(source.row_count for source in selection.sources if source.task in unsupported_names)
    return [task for task in requested_names if task not in unsupported_names], [
        f"Left out {format_count(skipped_count, 'pair')}: {message}"
    ]


def _write_samples(
    selection: PairSelection,
    writer: ExportFormat,
    settings: ExportSettings,
    on_progress: Callable[[int, int], None],
) -> None:
    completed_count, total_count = 0, selection.count_pairs_by_split().total()
    with closing(read_samples(selection, writer, settings.wording, settings.seed)) as batches:
        for samples in batches:
            writer.add_batch(samples)
            for sample in samples:
                write_pair_entry(writer, sample)
            completed_count += len(samples)
            on_progress(completed_count, total_count)
