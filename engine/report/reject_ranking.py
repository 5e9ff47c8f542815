"""Ranks a task's scenes, assets, videos or subjects by their rejects."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.reasons import NOT_NEEDED
from engine.report.summary import PREVIEW_KIND_SHIFT, aggregate_counts

MAX_RANKED_ROWS = 200
MAX_ROWS_WITH_EXAMPLE = 16
MAX_VALUES_PER_REASON = 4


def rank_by_rejects(outcomes: pa.Table, key: str) -> dict[str, Any]:
    """`key` is "origin" or "subject". Sorts by load faults, then zero pairs, then rejects per pair."""
    outcomes = outcomes.filter(pc.field(key).is_valid())
    stage = outcomes["stage"]
    kinds = {
        "pairs": stage.is_null(),
        "failed": pc.equal(stage, "load"),
        "early": pc.equal(stage, "gate"),
        "late": pc.is_in(stage, pa.array(["picture", "model"])),
    }
    columns = {
        kind: pc.if_else(flags.fill_null(False), outcomes["count"], 0) for kind, flags in kinds.items()
    }
    table = pa.table({key: outcomes[key], "label": outcomes["label" if key == "origin" else key], **columns})
    table = table.group_by(key, use_threads=False).aggregate(
        [("label", "min"), *((kind, "sum") for kind in kinds)]
    )
    table = table.rename_columns([name.rsplit("_", 1)[0] for name in table.column_names]).sort_by(key)
    pairs, load_faults, gate_rejects, render_rejects = (table[kind].to_numpy() for kind in kinds)
    order = np.lexsort((-gate_rejects / (pairs + 1), -render_rejects / (pairs + 1), pairs > 0, -load_faults))
    table = table.take(order[(load_faults + gate_rejects + render_rejects)[order] > 0][:MAX_RANKED_ROWS])

    rows = {row.pop(key): row | {"reasons": [], "example": None} for row in table.to_pylist()}
    matching_rows = _filter_rejects(outcomes).filter(pc.field(key).isin(table[key].combine_chunks()))
    reasons = aggregate_counts(matching_rows, [key, "stage", "reason"]).to_pylist()
    # Load faults and rejected renders come first: they are more informative than cheap gate rejects.
    reasons.sort(
        key=lambda entry: (
            entry["stage"] != "load",
            entry["stage"] == "selection",
            entry["stage"] == "gate",
            -entry["count"],
        )
    )
    keys_with_example = set(list(rows)[:MAX_ROWS_WITH_EXAMPLE])
    for entry in reasons:
        row = rows[entry[key]]
        row["reasons"].append([entry["reason"], entry["count"]])
        if row["example"] is None and entry[key] in keys_with_example:
            row["example"] = entry["example"] % (1 << PREVIEW_KIND_SHIFT)
    return {"total": len(pairs), "rows": list(rows.values())}


def find_most_frequent_by_reason(outcomes: pa.Table, key: str) -> dict[str, list[tuple[str, int]]]:
    """Returns the most frequent values of the column `key` for each reason, with their counts."""
    counts = aggregate_counts(_filter_rejects(outcomes).filter(pc.field(key).is_valid()), ["reason", key])
    counts_by_reason = {}
    for reason in counts["reason"].unique().to_pylist():
        matching_rows = counts.filter(pc.field("reason") == reason)
        top_rows = matching_rows.take(
            pc.select_k_unstable(
                matching_rows, MAX_VALUES_PER_REASON, [("count", "descending"), (key, "ascending")]
            )
        )
        counts_by_reason[reason] = list(
            zip(top_rows[key].to_pylist(), top_rows["count"].to_pylist(), strict=True)
        )
    return counts_by_reason


def _filter_rejects(outcomes: pa.Table) -> pa.Table:
    return outcomes.filter(pc.field("reason") != NOT_NEEDED)
