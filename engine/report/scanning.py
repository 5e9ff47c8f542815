"""Summarizes a shard from its small columns, in vectorized batches, without reading images."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from engine.arrays import Array
from engine.core.catalog import TaskDescription
from engine.core.reasons import NOT_NEEDED
from engine.dataset.reading import add_missing_columns
from engine.dataset.shards import ShardRecord
from engine.report import coverage
from engine.report.shard_files import encode_row_address
from engine.report.summary import PREVIEW_KIND_SHIFT, ExampleRow, GalleryKey, PreviewKind, RowSummary
from engine.report.thresholds import Threshold
from engine.seeds import create_rng

BATCH_ROW_COUNT = 20_000
MAX_EXAMPLE_CANDIDATES = 24  # more than a gallery holds, because duplicates are removed later
PAIR_COLUMNS = [
    "origin",
    "subject",
    *(f"checks.list.element.{name}" for name in ("image", "check", "score")),
]
REJECT_COLUMNS = [
    *("origin", "label", "subject", "stage", "reason", "pose.distance", "thumbnail.path"),
    *(f"figures.list.element.{name}" for name in ("check", "score", "reason")),
]


def scan_shard(
    shard: ShardRecord,
    files: list[pq.ParquetFile],
    task: TaskDescription,
    thresholds: Mapping[str, Threshold],
) -> RowSummary:
    summaries: list[RowSummary] = []
    pair_columns = list(dict.fromkeys([*PAIR_COLUMNS, *coverage.list_chart_columns(task)]))
    for file_index, (file_record, file) in enumerate(zip(shard.files, files, strict=True)):
        start_address = encode_row_address(shard.index, file_index)
        columns = pair_columns if file_record.split else REJECT_COLUMNS
        for rows in file.iter_batches(BATCH_ROW_COUNT, columns=columns, use_threads=False):
            if len(summaries) > 100:
                summaries = [RowSummary.create_from_summaries(summaries)]
            if file_record.split:
                completed_rows = add_missing_columns(rows, (path.split(".")[0] for path in columns))
                summaries += _scan_pairs(task, completed_rows, start_address, thresholds)
            else:
                summaries += _scan_rejects(rows, start_address, thresholds)
            start_address += len(rows)
    return RowSummary.create_from_summaries(summaries)


def _scan_pairs(
    task: TaskDescription, rows: pa.RecordBatch, start_address: int, thresholds: Mapping[str, Threshold]
) -> Iterator[RowSummary]:
    nulls = pa.nulls(len(rows))
    outcomes = {"origin": rows["origin"], "label": nulls, "subject": rows["subject"], "stage": nulls}
    outcomes |= {"reason": nulls, "count": np.ones(len(rows), int), "example": nulls}
    yield RowSummary(
        {"outcomes": pa.table(outcomes), "cells": pa.concat_tables(coverage.count_chart_cells(task, rows))}
    )
    yield from _scan_scores("kept", rows, "checks", start_address, np.zeros(len(rows), bool), thresholds)


def _scan_rejects(
    rows: pa.RecordBatch, start_address: int, thresholds: Mapping[str, Threshold]
) -> Iterator[RowSummary]:
    has_image = _convert_to_numpy(rows["thumbnail"].is_valid())
    has_orbit = _convert_to_numpy(pc.struct_field(rows["pose"], "distance").is_valid())
    preview_kinds = np.select(
        [has_image, has_orbit], [PreviewKind.IMAGE, PreviewKind.ORBIT], PreviewKind.NONE
    ).astype(np.int64)
    lacks_preview = preview_kinds == PreviewKind.NONE
    outcomes = pa.table(rows.select(["origin", "label", "subject", "stage", "reason"]))
    outcomes = outcomes.append_column("count", [np.ones(len(rows), int)])
    outcomes = outcomes.append_column(
        "example", [preview_kinds << PREVIEW_KIND_SHIFT | start_address + np.arange(len(rows))]
    )
    summary = RowSummary({"outcomes": outcomes})

    # Load failures of one file are identical, so they get equal ranks and only one is shown.
    ranks = (
        np.where(
            _convert_to_numpy(pc.equal(rows["stage"], "load")), 0, create_rng(start_address).random(len(rows))
        )
        + preview_kinds
    )
    for reason, indices in _group_indices_by_value(rows["reason"]):
        if reason != NOT_NEEDED:
            summary.examples[GalleryKey("reason", reason)] = [
                ExampleRow(
                    bool(lacks_preview[row]),
                    float(ranks[row]),
                    rows["origin"][row].as_py(),
                    start_address + row,
                )
                for row in indices[_select_best_indices(lacks_preview[indices], ranks[indices])].tolist()
            ]
    yield summary
    yield from _scan_scores("rejected", rows, "figures", start_address, lacks_preview, thresholds)


def _scan_scores(
    kind: str,
    rows: pa.RecordBatch,
    column: str,
    start_address: int,
    lacks_preview: Array,
    thresholds: Mapping[str, Threshold],
) -> Iterator[RowSummary]:
    """Summarizes every score of the kept pairs, or every failing score of the rejects."""
    check_results, row_indices = rows[column].flatten(), pc.list_parent_indices(rows[column]).to_numpy()
    scores = check_results.field("score").to_numpy(zero_copy_only=False)
    is_counted = ~np.isnan(scores) & (
        kind == "kept" or _convert_to_numpy(check_results.field("reason").is_valid())
    )
    for check, indices in _group_indices_by_value(check_results.field("check")):
        indices = indices[is_counted[indices]]
        if check not in thresholds or not len(indices):
            continue
        bins, counts = np.unique(thresholds[check].compute_bins(scores[indices]), return_counts=True)
        table = {"check": [check] * len(bins), "kept": np.full(len(bins), kind == "kept")}
        distances = np.abs(thresholds[check].compute_margins(scores[indices]))
        nearest = _select_best_indices(lacks_preview[row_indices[indices]], distances)
        selected_indices, selected_rows = indices[nearest], row_indices[indices[nearest]]
        sides = (
            check_results.field("image").take(selected_indices).to_pylist()
            if kind == "kept"
            else [""] * len(selected_indices)
        )
        examples = map(
            ExampleRow,
            lacks_preview[selected_rows].tolist(),
            distances[nearest].tolist(),
            rows["origin"].take(selected_rows).to_pylist(),
            (start_address + selected_rows).tolist(),
            [side or "" for side in sides],
        )
        yield RowSummary(
            {"scores": pa.table(table | {"bin": bins, "count": counts})},
            {GalleryKey(kind, check): list(examples)},
        )


def _group_indices_by_value(values: pa.Array) -> Iterator[tuple[str, Array]]:
    """Yields each distinct value with the indices at which it occurs."""
    encoded = values.dictionary_encode()
    codes = encoded.indices.to_numpy(zero_copy_only=False)
    return ((name, np.flatnonzero(codes == code)) for code, name in enumerate(encoded.dictionary.to_pylist()))


def _select_best_indices(lacks_preview: Array, ranks: Array) -> Array:
    return np.lexsort((ranks, lacks_preview))[:MAX_EXAMPLE_CANDIDATES]


def _convert_to_numpy(values: pa.Array) -> Array:
    return values.to_numpy(zero_copy_only=False)
