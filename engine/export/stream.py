"""Streams the selected pairs as samples, one row group at a time, without decoding images."""

from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice, pairwise

import pyarrow as pa
import pyarrow.compute as pc

from engine.dataset.reading import PairFile, read_positions
from engine.dataset.schema import list_custom_labels
from engine.errors import DatagenError
from engine.export.format import ExportFormat
from engine.export.sample import (
    SUFFIX_BY_MAGIC_BYTES,
    ExportImage,
    ExportSample,
    InstructionStyle,
    select_prompt,
)
from engine.export.selection import PairSelection

TEXT_COLUMNS = ("id", "instruction", "instruction_human")
IMAGE_COLUMNS = ("source_image", "target_image", "reference_images")


def read_samples(
    selection: PairSelection, writer: ExportFormat, instruction_style: InstructionStyle, seed: int
) -> Generator[list[ExportSample]]:
    """Prefetches the next row group while the caller writes the current one."""
    batches = _iter_sample_batches(selection, writer, instruction_style, seed)
    with ThreadPoolExecutor(1) as reader:
        next_batch: Future[list[ExportSample]] = reader.submit(next, batches, [])
        while samples := next_batch.result():
            next_batch = reader.submit(next, batches, [])
            yield samples


def _iter_sample_batches(
    selection: PairSelection, writer: ExportFormat, instruction_style: InstructionStyle, seed: int
) -> Iterator[list[ExportSample]]:
    for source, selected_pairs in selection.iter_verified_sources():
        labels = list(writer.columns)
        if writer.has_custom_labels:
            labels += list_custom_labels(selection.catalog.get_task(source.task).columns)
        columns = list(dict.fromkeys([*TEXT_COLUMNS, *labels]))
        remaining_pairs, row_indices = iter(selected_pairs), [pair.row_index for pair in selected_pairs]
        for _, table, indices in read_positions(source, row_indices, [*columns, *IMAGE_COLUMNS]):
            non_null_columns = [name for name in columns if table[name].null_count < len(table)]
            rows, non_null_labels = (
                table.select(non_null_columns).to_pylist(),
                [name for name in labels if name in non_null_columns],
            )
            sources, targets = (
                _list_image_buffers(table["source_image"]),
                _list_image_buffers(table["target_image"]),
            )
            references = _list_nested_image_buffers(table["reference_images"])
            samples = []
            for index, pair in zip(indices, remaining_pairs, strict=False):
                row = rows[index]
                if row["id"] != pair.stored_id:
                    raise DatagenError(f"{source.path} changed during the export. Export it again.")
                inputs = references[index] or [sources[index]]
                samples.append(
                    ExportSample(
                        pair.id,
                        source.task,
                        pair.split,
                        select_prompt(row, instruction_style, seed),
                        [_create_export_image(content, source) for content in inputs],
                        _create_export_image(targets[index], source),
                        {name: row[name] for name in non_null_labels if row[name] is not None},
                        {
                            "origin": pair.origin,
                            "license": pair.license,
                            "attribution": pair.attribution,
                        },
                        row["instruction"],
                    )
                )
            yield samples


def _list_image_buffers(images: pa.ChunkedArray) -> list[memoryview]:
    """Returns zero-copy views, because Arrow scalars copy their data. A null gives an empty view."""
    contents = []
    for chunk in images.chunks:
        files = chunk.field("bytes")
        _, offsets, data = files.buffers()
        bounds = memoryview(offsets).cast("i")[files.offset : files.offset + len(files) + 1]
        buffer = memoryview(data or b"")
        contents += [buffer[start:end] for start, end in pairwise(bounds)]
    return contents


def _list_nested_image_buffers(image_lists: pa.ChunkedArray) -> list[list[memoryview]]:
    contents = iter(_list_image_buffers(pc.list_flatten(image_lists)))
    return [list(islice(contents, length or 0)) for length in pc.list_value_length(image_lists).to_pylist()]


def _create_export_image(content: memoryview, source: PairFile) -> ExportImage:
    if suffix := SUFFIX_BY_MAGIC_BYTES.get(bytes(content[:2])):
        return ExportImage(content, suffix)
    raise source.build_damage_error("contains an image that is not a JPEG, a PNG or a WebP")
