"""The values along a chart's axis: a column, a field of one, or a quantity derived from several."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import Array


@dataclass(frozen=True)
class DerivedQuantity:
    column_paths: tuple[str, ...]  # each leads to the smallest part of its column, so that no image is read
    compute: Callable[[pa.RecordBatch], pa.Array | Array]


def list_column_paths(quantity: str) -> tuple[str, ...]:
    return DERIVED_QUANTITIES[quantity].column_paths if quantity in DERIVED_QUANTITIES else (quantity,)


def compute_quantity(quantity: str, rows: pa.RecordBatch) -> pa.Array:
    if quantity in DERIVED_QUANTITIES:
        return pa.array(DERIVED_QUANTITIES[quantity].compute(rows))
    column, *fields = quantity.split(".")
    return pc.struct_field(rows[column], fields) if fields else rows[column]


def convert_to_floats(values: pa.Array) -> Array:
    """A null becomes NaN."""
    return values.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _normalize_boxes(rows: pa.RecordBatch, side: str) -> Array:
    """Returns (4, N): x0, y0, x1 and y1, as fractions of the image. Both images share their intrinsics."""
    boxes, intrinsics = rows[f"{side}_box"], pc.struct_field(rows["target_camera"], "intrinsics")
    edges = np.array([convert_to_floats(pc.list_element(boxes, index)) for index in range(4)])
    half_size = np.array([convert_to_floats(pc.list_element(intrinsics, index)) for index in (2, 5, 2, 5)])
    return edges / np.where(half_size > 0, 2 * half_size, np.nan)


def _compute_box_center(side: str, axis_index: int, rows: pa.RecordBatch) -> Array:
    return _normalize_boxes(rows, side)[axis_index::2].mean(axis=0)


def _compute_box_area(rows: pa.RecordBatch) -> Array:
    x0, y0, x1, y1 = _normalize_boxes(rows, "target")
    return 100 * (x1 - x0) * (y1 - y0)


def _wrap_target_yaw(rows: pa.RecordBatch) -> Array:
    """Starts at -22.5°, so that the 45° step at 0° is not split."""
    return (convert_to_floats(compute_quantity("target_camera.yaw", rows)) + 22.5) % 360 - 22.5


def _classify_zoom(rows: pa.RecordBatch) -> pa.Array:
    change = rows["delta_distance"]
    return pc.if_else(pc.less(change, 0), "in", pc.if_else(pc.greater(change, 0), "out", "unchanged"))


DERIVED_QUANTITIES: dict[str, DerivedQuantity] = {
    **{
        f"{side}_box_{coordinate}": DerivedQuantity(
            (f"{side}_box", "target_camera.intrinsics"), partial(_compute_box_center, side, axis_index)
        )
        for side in ("source", "target")
        for axis_index, coordinate in enumerate("xy")
    },
    "target_box_area": DerivedQuantity(("target_box", "target_camera.intrinsics"), _compute_box_area),
    "wrapped_target_yaw": DerivedQuantity(("target_camera.yaw",), _wrap_target_yaw),
    "zoom_direction": DerivedQuantity(("delta_distance",), _classify_zoom),
    "frame_interval": DerivedQuantity(
        ("source_time", "target_time"), lambda rows: pc.subtract(rows["target_time"], rows["source_time"])
    ),
    "reference_image_count": DerivedQuantity(
        ("reference_images.list.element.path",), lambda rows: pc.list_value_length(rows["reference_images"])
    ),
    "checklist_dimension": DerivedQuantity(
        ("checklist.list.element.dimension",),
        lambda rows: pc.struct_field(rows["checklist"].flatten(), "dimension"),
    ),
}
