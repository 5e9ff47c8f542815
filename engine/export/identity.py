"""Distinguishes pairs that share an id in stored runs but differ in content."""

import re
from collections.abc import Iterator, Sequence

import xxhash

from engine.dataset.reading import PairFile, read_positions

CONTENT_COLUMNS = ("instruction", "source_image", "target_image", "reference_images")
QUALIFIED_ID_PATTERN = re.compile(r".+--[0-9a-f]{16}")


def compute_fingerprint(
    instruction: str, inputs: Sequence[bytes | memoryview], target: bytes | memoryview
) -> str:
    """A 64-bit XXH3 hash. It covers every exported byte, so SHA-256 or even CRC-32 would slow exports."""
    digest = xxhash.xxh3_64(instruction.encode())
    for content in (*inputs, target):
        digest.update(content)
    return digest.hexdigest()


def qualify_id(pair_id: str, fingerprint: str) -> str:
    return f"{pair_id}--{fingerprint}"


def read_fingerprints(source: PairFile, row_indices: Sequence[int]) -> Iterator[str]:
    """`row_indices` must be ascending."""
    for _, table, indices in read_positions(source, row_indices, CONTENT_COLUMNS):
        for row in table.take(indices).to_pylist():
            images = [*(row["reference_images"] or [row["source_image"]]), row["target_image"]]
            *inputs, target = (image["bytes"] if image else b"" for image in images)
            yield compute_fingerprint(row["instruction"] or "", inputs, target)
