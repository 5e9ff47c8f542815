"""Counts the kept pairs in the cells of a task's charts."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from engine.core.catalog import TaskDescription
from engine.core.charts import COMMON_CHARTS, Axis, CategoryAxis, Chart, StepAxis
from engine.report.quantities import compute_quantity, convert_to_floats, list_column_paths

MAX_CATEGORY_COUNT = 16


def list_charts(task: TaskDescription) -> list[Chart]:
    return list({chart.title: chart for chart in (*task.charts, *COMMON_CHARTS)}.values())


def list_chart_columns(task: TaskDescription) -> list[str]:
    axes = (axis for chart in list_charts(task) for axis in (chart.x, chart.y) if axis)
    return list(dict.fromkeys(path for axis in axes for path in list_column_paths(axis.quantity)))


def count_chart_cells(task: TaskDescription, rows: pa.RecordBatch) -> Iterator[pa.Table]:
    """Yields a table for each chart, with a row (chart, x, y, count) for each value that it counts."""
    for chart in list_charts(task):
        x = _compute_keys(chart.x, rows)
        y = _compute_keys(chart.y, rows) if chart.y else pa.repeat("", len(x))
        cells = {"chart": pa.repeat(chart.title, len(x)), "x": x, "y": y, "count": np.ones(len(x), int)}
        yield pa.table(cells).drop_null()


def build_chart_data(chart: Chart, cells: list[dict[str, Any]]) -> dict[str, Any]:
    """`cells` have the keys `x` and `y`, and a `count`."""
    totals: dict[str, Counter[str]] = {"x": Counter(), "y": Counter()}
    for cell in cells:
        for name, total in totals.items():
            total[cell[name]] += cell["count"]
    columns = _build_labels(chart.x, totals["x"])
    rows = _build_labels(chart.y, totals["y"]) if chart.y else {"": ""}
    if isinstance(chart.y, StepAxis):
        rows = dict(reversed(rows.items()))
    counts = {(cell["x"], cell["y"]): cell["count"] for cell in cells}
    others = [count for key, count in totals["x"].items() if key not in columns]
    return {
        "title": chart.title,
        "is_map": chart.is_map,
        "x": {"title": chart.x.title, "labels": list(columns.values())},
        "y": chart.y and {"title": chart.y.title, "labels": list(rows.values())},
        "counts": [[counts.get((x, y), 0) for x in columns] for y in rows],
        "others": {"kinds": len(others), "count": sum(others)},
    }


def _compute_keys(axis: Axis, rows: pa.RecordBatch) -> pa.Array:
    """Returns each value's cell as a string, and null where a row has no value."""
    values = compute_quantity(axis.quantity, rows)
    if isinstance(axis, CategoryAxis):
        return values.cast(pa.string())
    numbers = convert_to_floats(values)
    if isinstance(axis, StepAxis):
        indices = np.round(numbers / axis.step)
    else:
        indices = np.where(np.isnan(numbers), np.nan, np.digitize(numbers, axis.edges))
    is_known = np.isfinite(indices)
    return pa.array(np.where(is_known, indices, 0).astype(np.int64), mask=~is_known).cast(pa.string())


def _build_labels(axis: Axis, counts: Counter[str]) -> dict[str, str]:
    """Returns the labels of the cells to show, by key."""
    if isinstance(axis, CategoryAxis):
        most_frequent = sorted(counts, key=lambda key: (-counts[key], key))[:MAX_CATEGORY_COUNT]
        return {key: key for key in (*axis.order, *most_frequent)}
    if isinstance(axis, StepAxis):
        return {key: f"{int(key) * axis.step:g}{axis.unit}" for key in sorted(counts, key=int)}
    inner_labels = (f"{low:g} to {high:g}" for low, high in pairwise(axis.edges))
    labels = [f"under {axis.edges[0]:g}", *inner_labels, f"from {axis.edges[-1]:g}"]
    return {str(index): label for index, label in enumerate(labels)}
