"""Checks a row's expected answers against its instance mask and its instruction."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from engine.arrays import Array
from engine.dataset.schema import COPY_ID_OFFSET
from engine.instructions.compose import BINDING, COUNT_WORDS, GLOBAL


def find_checklist_faults(row: dict[str, Any], instance_mask: Array) -> Iterator[str]:
    copy_counts = Counter(int(value) % COPY_ID_OFFSET for value in np.unique(instance_mask) if value)
    for item in row["checklist"]:
        # Format 2 stores no `expected_answer`, and only true items.
        if item.get("expected_answer", True) != _evaluate_item(item, copy_counts, row["instruction"]):
            yield "an expected_answer in checklist contradicts instance_mask or instruction"
            return


def _evaluate_item(item: dict[str, Any], copy_counts: Counter[int], instruction: str) -> bool:
    text = item["item"].lower()
    if item["dimension"] == BINDING:
        return f"put {re.sub(' (is|are) ', ' ', text)}" in instruction.lower()
    count = copy_counts[int(re.findall(r"image (\d+)", text)[0])]
    if item["dimension"] == GLOBAL:
        return text.split()[1] == COUNT_WORDS.get(count)
    return (count == 0) == (" is not " in text)
