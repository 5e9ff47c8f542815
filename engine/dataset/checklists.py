"""Converts checklists between the current format and those that store no `expected_answer`."""

from typing import Any

import pyarrow as pa

from engine.dataset.schema import CHECKLIST_ITEM, EXPECTED_ANSWER_VERSION, PAIRS


def convert_checklist(row: dict[str, Any], format_version: int) -> dict[str, Any]:
    """Returns the row to store. Without `expected_answer`, a false item would be read as a true one."""
    if format_version >= EXPECTED_ANSWER_VERSION or not row.get("checklist"):
        return row
    return row | {"checklist": [item for item in row["checklist"] if item["expected_answer"]]}


def add_expected_answers(table: pa.Table) -> pa.Table:
    """Sets `expected_answer` to true in every item of a `checklist` column that was stored without it."""
    index = table.schema.get_field_index("checklist")
    if index < 0 or table.field(index).type.value_type != CHECKLIST_ITEM:
        return table
    checklists = [
        items and [item | {"expected_answer": True} for item in items] for items in table[index].to_pylist()
    ]
    return table.set_column(index, "checklist", pa.array(checklists, PAIRS.field("checklist").type))
