"""Converts a job's pairs and rejects to Parquet rows."""

import reprlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from engine.core.catalog import TaskDescription
from engine.core.check import CheckResult, find_first_rejection
from engine.core.records import REJECT_PREFIX_KEY, JobRecord, Pair, Reject
from engine.dataset.pair_ids import compute_pair_id
from engine.dataset.schema import PAIRS, parse_column_type
from engine.errors import DatagenError

_FORMAT_COLUMNS = frozenset(PAIRS.names)


def apply_rewrites(job: JobRecord, pair: Pair) -> Pair:
    for column in ("instruction_human", "target_caption"):
        if rewrite := job.rewrites.get(getattr(pair, column)):
            changes: Any = {column: rewrite.text, "check_results": (*pair.check_results, rewrite.verdict)}
            pair = replace(pair, **changes)
    return pair


def build_pair_row(task: str, shard_seed: int, job_seed: int, job: JobRecord, pair: Pair) -> dict[str, Any]:
    credits = pair.credits or job.credits
    row: dict[str, Any] = {
        "task": task,
        "seed": shard_seed,
        "instruction": pair.instruction or None,
        "instruction_human": pair.instruction_human or None,
        "target_caption": pair.target_caption or None,
        "subject": pair.target.subject,
        "origin": job.origin,
        "license": " AND ".join(sorted({credit.license for credit in credits})),
        "attribution": "; ".join(sorted({credit.attribution for credit in credits} - {""})) or None,
        "checks": [
            {
                "image": side,
                "check": check_result.check,
                "score": check_result.score,
                "model": check_result.model,
            }
            for side, check_results in _group_results_by_side(pair)
            for check_result in check_results
        ],
    }
    if pair.source.later_image:
        row |= {"source_image": pair.source.image, "target_image": pair.source.later_image}
        row |= pair.source.passes
    else:
        for side, view in (("source", pair.source), ("target", pair.target)):
            for name, content in {"image": view.image, "mask": view.mask, **view.passes}.items():
                row[f"{side}_{name}"] = content
            row[f"{side}_box"] = view.box
            row[f"{side}_camera"] = view.camera.model_dump()
    row |= pair.columns
    return _wrap_images({"id": compute_pair_id(job_seed, job, pair, row)} | row)


def validate_pair_columns(task: TaskDescription, pair: Pair) -> None:
    """Raises DatagenError if `pair` does not match the task's declared `columns`."""
    prefix = f"The {task.name} task gave a pair"
    if undeclared := sorted(pair.columns.keys() - task.columns.keys() - _FORMAT_COLUMNS):
        raise DatagenError(f"{prefix} the column {undeclared[0]}, which is not in its `columns`.")
    for name in sorted(task.columns.keys() - _FORMAT_COLUMNS):
        value, type_name = pair.columns.get(name), task.columns[name]
        if value is None and name not in task.optional_columns:
            raise DatagenError(f"{prefix} no {name}. Fill it, or declare it as `{type_name} | None`.")
        try:
            pa.array([_convert_to_cell(value)], parse_column_type(type_name))
        except (pa.ArrowException, TypeError, OverflowError):
            raise DatagenError(
                f"{prefix} {name}={reprlib.repr(value)}, but declares that column as {type_name}."
            ) from None


def _group_results_by_side(pair: Pair) -> list[tuple[str | None, Sequence[CheckResult]]]:
    if pair.source.later_image:
        return [(None, [*pair.source.verdicts, *pair.check_results])]
    return [("source", pair.source.verdicts), ("target", pair.target.verdicts), (None, pair.check_results)]


def iter_rejects(job: JobRecord) -> Iterator[Reject]:
    """Yields the rejects from before rendering, then those of the image checks and the model checks."""
    yield from job.rejects
    rejected = [
        (check_result, view) for view in job.views if (check_result := find_first_rejection(view.verdicts))
    ]
    for check_result, view in sorted(rejected, key=lambda entry: entry[0].model is not None):
        reject = Reject.create_from_check_results(
            "model" if check_result.model else "picture",
            view.verdicts,
            subject=view.subject,
            pose=view.known_camera,
            thumbnail=view.create_thumbnail(),
        )
        if description := view.details.get(REJECT_PREFIX_KEY):
            reject = reject.model_copy(update={"detail": f"{description}: {reject.detail}"})
        yield reject


def build_reject_row(task: str, index: int, job: JobRecord, reject: Reject) -> dict[str, Any]:
    job_columns = {"task": task, "job": index, "origin": job.origin, "label": job.label}
    return _wrap_images(job_columns | reject.model_dump())


def _wrap_images(row: dict[str, Any]) -> dict[str, Any]:
    return {name: _convert_to_cell(value) for name, value in row.items()}


def _convert_to_cell(value: Any) -> Any:
    if isinstance(value, list) and value and isinstance(value[0], bytes):
        return list(map(_convert_to_cell, value))
    return {"bytes": value, "path": None} if isinstance(value, bytes) else value
