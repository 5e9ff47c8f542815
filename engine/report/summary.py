"""Statistics and example rows for the report, in a form that can be merged across shards."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import msgpack
import pyarrow as pa

MAX_NEAR_MISS_COUNT = 3
MAX_EXAMPLE_COUNT = 12
STRING_TYPE, INTEGER_TYPE = pa.string(), pa.int64()
# Every column is a grouping key, except `count` (summed) and `example` (the minimum is kept).
SCHEMAS = {
    "scores": pa.schema(
        {"check": STRING_TYPE, "kept": pa.bool_(), "bin": INTEGER_TYPE, "count": INTEGER_TYPE}
    ),
    "cells": pa.schema({"chart": STRING_TYPE, "x": STRING_TYPE, "y": STRING_TYPE, "count": INTEGER_TYPE}),
    # A kept pair has no label, stage, reason or example.
    # `example` is a row address, with a `PreviewKind` in its high bits.
    "outcomes": pa.schema(
        dict.fromkeys(("origin", "label", "subject", "stage", "reason"), STRING_TYPE)
        | {"count": INTEGER_TYPE, "example": INTEGER_TYPE}
    ),
}
PREVIEW_KIND_SHIFT = 60


class PreviewKind(IntEnum):
    """The preview that is available for a row, in order of preference."""

    IMAGE = 0
    ORBIT = 1  # a plan view of the camera's position relative to its subject
    NONE = 2


class ExampleRow(NamedTuple):
    """A candidate for a gallery. The first ones in tuple order are shown."""

    lacks_preview: bool
    rank: float
    origin: str
    address: int
    side: str = ""  # "source" or "target", if the score refers to one image


class GalleryKey(NamedTuple):
    kind: str  # "reason"; or "kept" and "rejected", for the near misses of a check
    name: str


@dataclass
class RowSummary:
    tables: dict[str, pa.Table] = field(default_factory=dict)  # by their names in SCHEMAS
    examples: dict[GalleryKey, list[ExampleRow]] = field(default_factory=dict)

    @classmethod
    def create_from_summaries(cls, summaries: Sequence["RowSummary"]) -> "RowSummary":
        merged = cls()
        for name, schema in SCHEMAS.items():
            tables = [summary.tables[name].cast(schema) for summary in summaries if name in summary.tables]
            keys = [key for key in schema.names if key not in ("count", "example")]
            merged.tables[name] = aggregate_counts(pa.concat_tables([schema.empty_table(), *tables]), keys)
        for summary in summaries:
            for gallery, examples in summary.examples.items():
                merged.examples.setdefault(gallery, []).extend(examples)
        merged.examples = {
            gallery: _select_best_examples(gallery, examples)
            for gallery, examples in sorted(merged.examples.items())
        }
        return merged

    def serialize_to_bytes(self) -> bytes:
        tables = {}
        for name, table in self.tables.items():
            sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="zstd")
            with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
                writer.write_table(table)
            tables[name] = sink.getvalue().to_pybytes()
        return msgpack.packb([tables, list(self.examples.items())])

    @classmethod
    def create_from_bytes(cls, content: bytes) -> "RowSummary":
        tables, examples = msgpack.unpackb(content)
        return cls(
            {name: pa.ipc.open_stream(stream).read_all() for name, stream in tables.items()},
            {
                GalleryKey(*gallery): [ExampleRow(*example) for example in gallery_examples]
                for gallery, gallery_examples in examples
            },
        )


def aggregate_counts(table: pa.Table, keys: list[str]) -> pa.Table:
    """Groups `table` by `keys`, with the sum of `count` and the minimum of `example`."""
    aggregations = [
        (name, function)
        for name, function in (("count", "sum"), ("example", "min"))
        if name in table.column_names
    ]
    grouped = table.group_by(keys, use_threads=False).aggregate(aggregations)
    return pa.table(
        {key: grouped[key] for key in keys}
        | {name: grouped[f"{name}_{function}"] for name, function in aggregations}
    )


def _select_best_examples(gallery: GalleryKey, examples: Iterable[ExampleRow]) -> list[ExampleRow]:
    """Deduplicates by (rank, origin): pairs share views, and one invalid file fails several jobs."""
    distinct: dict[tuple[float, str], ExampleRow] = {}
    for example in sorted(examples):
        distinct.setdefault((example.rank, example.origin), example)
    best = list(distinct.values())[: MAX_EXAMPLE_COUNT if gallery.kind == "reason" else MAX_NEAR_MISS_COUNT]
    return [example for example in best if example.lacks_preview == best[0].lacks_preview]
