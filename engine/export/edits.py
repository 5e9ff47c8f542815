"""Classifies edits into the strata over which `--sample` balances each task."""

from typing import Any

from engine.core.catalog import TaskDescription
from engine.geometry.orbit import OrbitMove
from engine.instructions.objects import classify_scale_ratio

ORBIT_COLUMNS = ("delta_yaw", "delta_pitch", "delta_distance")


def list_edit_columns(task: TaskDescription) -> tuple[str, ...]:
    if task.balance_column in ORBIT_COLUMNS:
        return ORBIT_COLUMNS
    return (task.balance_column,) if task.balance_column else ()


def classify_edit(task: TaskDescription, row: dict[str, Any]) -> tuple[str, str]:
    """Returns the kind of edit, and the variant within that kind."""
    value = row[task.balance_column] if task.balance_column else None
    if value is None:
        return "", ""
    if task.balance_column in ORBIT_COLUMNS:
        move = OrbitMove(*(row[name] for name in ORBIT_COLUMNS))
        return move.kind or "", f"{move.yaw} {move.pitch} {move.distance < 0}"
    if task.balance_column == "scale_ratio":
        change = classify_scale_ratio(value)
        return (change, "") if change == "same size" else ("resized", change)
    return str(value), ""
