"""Decodes each image of a row group once, however many rows use it."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from engine.dataset.schema import IMAGE
from engine.imaging.encoding import DECODING_ERRORS, decode_image

ImageCell = dict[str, Any]


class DecodedImageCache:
    def __init__(self, schema: pa.Schema) -> None:
        self._image_columns = [field.name for field in schema if field.type in (IMAGE, pa.list_(IMAGE))]
        self._size_and_box_by_content: dict[bytes, tuple[tuple[int, int], list[int] | None]] = {}

    def find_decoding_faults(self, row: dict[str, Any]) -> Iterator[str]:
        for column in self._image_columns:
            for cell in filter(None, row[column] if isinstance(row[column], list) else [row[column]]):
                try:
                    self._decode_once(cell["bytes"])
                except DECODING_ERRORS:
                    yield f"{column} cannot be decoded"

    def get_size(self, cell: ImageCell) -> tuple[int, int]:
        return self._size_and_box_by_content[cell["bytes"]][0]

    def get_mask_box(self, mask: ImageCell) -> list[int] | None:
        return self._size_and_box_by_content[mask["bytes"]][1]

    def _decode_once(self, content: bytes) -> None:
        if content not in self._size_and_box_by_content:
            image = decode_image(content)
            size, is_mask = image.size, image.mode == "L"
            image.draft(None, (1, 1))  # still reads the whole JPEG, in a third of the time
            image.load()
            self._size_and_box_by_content[content] = (
                size,
                list(box) if is_mask and (box := image.getbbox()) else None,
            )
