"""The Arrow schemas of pairs and rejects, with the metadata that Hugging Face reads.

Every list has a variable length: pyarrow writes a null fixed-size list, and then cannot read it.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

COPY_ID_OFFSET = 100  # an id in `instance_mask` is the reference number, plus this for each further copy
IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
FLOAT_LIST = pa.list_(pa.float64())
BOX = pa.list_(pa.int32())
CAMERA = pa.struct(
    [
        ("intrinsics", FLOAT_LIST),
        ("world_to_camera", FLOAT_LIST),
        ("yaw", pa.float64()),
        ("pitch", pa.float64()),
        ("distance", pa.float64()),
    ]
)
SCORE = pa.struct(
    [("image", pa.string()), ("check", pa.string()), ("score", pa.float64()), ("model", pa.string())]
)
CHECK_RESULT = pa.struct(
    [
        ("check", pa.string()),
        ("score", pa.float64()),
        ("limit", pa.float64()),
        ("reason", pa.string()),
        ("model", pa.string()),
    ]
)
CHECKLIST_ITEM = pa.struct(
    [("item", pa.string()), ("dimension", pa.string()), ("references", pa.list_(pa.int32()))]
)
COLUMN_TYPES = {
    "str": pa.string(),
    "int": pa.int64(),
    "float": pa.float64(),
    "bool": pa.bool_(),
    "bytes": IMAGE,
}
EXPECTED_ANSWER_VERSION = 3  # in earlier format versions, every checklist item is true of the target


def _build_side_columns(name: str, data_type: pa.DataType) -> dict[str, pa.DataType]:
    return {f"source_{name}": data_type, f"target_{name}": data_type}


def _build_feature(data_type: pa.DataType) -> Any:
    if data_type == IMAGE:
        return {"_type": "Image"}
    if pa.types.is_struct(data_type):
        return {field.name: _build_feature(field.type) for field in data_type}
    if pa.types.is_list(data_type):
        return [_build_feature(data_type.value_type)]
    return {"_type": "Value", "dtype": "float64" if data_type == pa.float64() else str(data_type)}


def _build_schema(columns: dict[str, pa.DataType]) -> pa.Schema:
    features = {name: _build_feature(data_type) for name, data_type in columns.items()}
    return pa.schema(columns, metadata={"huggingface": json.dumps({"info": {"features": features}})})


_FIRST_COLUMNS = {
    "id": pa.string(),
    "task": pa.string(),
    "seed": pa.int64(),
    **_build_side_columns("image", IMAGE),
    "instruction": pa.string(),
    "instruction_human": pa.string(),
    "target_caption": pa.string(),
    "subject": pa.string(),
    "origin": pa.string(),
    **_build_side_columns("mask", IMAGE),
    **_build_side_columns("box", BOX),
    **_build_side_columns("camera", CAMERA),
    **_build_side_columns("depth", IMAGE),
    **_build_side_columns("normal", IMAGE),
    "focus_point": FLOAT_LIST,
    "delta_yaw": pa.float64(),
    "delta_pitch": pa.float64(),
    "delta_distance": pa.float64(),
    "exposure": pa.float64(),
    "covisibility": pa.float64(),
    **_build_side_columns("view", pa.string()),
    "scale_ratio": pa.float64(),
    **_build_side_columns("box_3d", pa.list_(FLOAT_LIST)),
    "clean_source_image": IMAGE,
    "question": pa.string(),
    "answer": pa.string(),
    "reference_images": pa.list_(IMAGE),
    "checklist": pa.list_(CHECKLIST_ITEM),
    **_build_side_columns("time", pa.float64()),
    "motion_category": pa.string(),
    "license": pa.string(),
    "attribution": pa.string(),
    "checks": pa.list_(SCORE),
}
# The columns that each format version added or changed. A run keeps its version, so that its shards agree.
_COLUMNS_SINCE: dict[int, dict[str, pa.DataType]] = {
    1: _FIRST_COLUMNS,
    2: {
        "video": pa.string(),
        "motion_size": pa.float64(),
        "motion_summary": pa.string(),
        "flow": IMAGE,
        "instance_mask": IMAGE,
    },
    EXPECTED_ANSWER_VERSION: {
        "checklist": pa.list_(pa.struct([*CHECKLIST_ITEM, ("expected_answer", pa.bool_())])),
    },
}
FORMAT_VERSION = max(_COLUMNS_SINCE)


def build_pairs_schema(format_version: int, task_columns: Mapping[str, str] | None = None) -> pa.Schema:
    """`task_columns` are type names by column. Those that the format lacks are appended."""
    added = (columns for version, columns in _COLUMNS_SINCE.items() if version <= format_version)
    common = {name: data_type for columns in added for name, data_type in columns.items()}
    custom = {
        name: parse_column_type(text) for name, text in (task_columns or {}).items() if name not in common
    }
    return _build_schema(common | custom)


def parse_column_type(type_name: str) -> pa.DataType:
    """Raises ValueError unless `type_name` is one of COLUMN_TYPES, or a list such as "list[float]"."""
    if type_name in COLUMN_TYPES:
        return COLUMN_TYPES[type_name]
    if (match := re.fullmatch(r"list\[(.+)]", type_name)) and "list[bytes" not in match[1]:
        return pa.list_(parse_column_type(match[1]))
    raise ValueError(f"{type_name} is not a column type")


def list_custom_labels(task_columns: Mapping[str, str]) -> list[str]:
    """Returns the task's columns that hold no image, and that the format does not define."""
    return [name for name, text in task_columns.items() if name not in PAIRS.names and "bytes" not in text]


PAIRS = build_pairs_schema(FORMAT_VERSION)
REJECTS = _build_schema(
    {
        "task": pa.string(),
        "job": pa.int32(),
        "origin": pa.string(),
        "label": pa.string(),
        "stage": pa.string(),
        "reason": pa.string(),
        "detail": pa.string(),
        "figures": pa.list_(CHECK_RESULT),
        "subject": pa.string(),
        "pose": CAMERA,
        "thumbnail": IMAGE,
    }
)
