"""A row as typed objects. Images are decoded lazily, on every access."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from datagen._engine import Array, Camera, CameraRecord, decode_image

Cell = dict[str, Any]


@dataclass(frozen=True)
class ChecklistItem:
    item: str
    dimension: str
    references: list[int]  # 1-based, as in the instruction
    expected_answer: bool = True  # whether `item` is true of the target


@dataclass(frozen=True, eq=False)
class View:
    """One side of a pair. A property is None if the task or the run does not store it."""

    side: str
    _row: dict[str, Any] = field(repr=False)

    @property
    def image(self) -> Image.Image:
        return _decode_image(self._get_cell("image"))

    @property
    def clean_image(self) -> Image.Image:
        """The image without a red box."""
        return _decode_image(self._row.get(f"clean_{self.side}_image") or self._get_cell("image"))

    @property
    def mask(self) -> Array | None:
        """Booleans (height, width): the subject's visible pixels."""
        pixels = _decode_pixels(self._get_cell("mask"))
        return None if pixels is None else pixels > 0

    @property
    def box(self) -> tuple[int, int, int, int] | None:
        """The mask's x0, y0, x1, y1, with x1 and y1 exclusive."""
        box = self._get_cell("box")
        return box and tuple(box)

    @property
    def camera(self) -> Camera | None:
        record = self._get_cell("camera")
        return record and CameraRecord(**record).build_camera()

    @property
    def depth(self) -> Array | None:
        """Planar depths (height, width) in scene units, and 0 where there is no surface."""
        return _decode_pixels(self._get_cell("depth"))

    @property
    def normal(self) -> Array | None:
        """Unit vectors (height, width, 3) in camera axes, and zeros where there is no surface."""
        pixels = _decode_pixels(self._get_cell("normal"))
        if pixels is None:
            return None
        return (pixels.astype(np.float32) / 127.5 - 1) * pixels.any(axis=-1, keepdims=True)

    def _get_cell(self, name: str) -> Any:
        return self._row[f"{self.side}_{name}"]


@dataclass(frozen=True, eq=False)
class Pair:
    id: str
    task: str
    split: str
    instruction: str | None = field(repr=False)
    instruction_human: str | None = field(repr=False)
    row: dict[str, Any] = field(repr=False)  # every column, as it is stored

    @property
    def source(self) -> View | None:
        """None if the pair has `references` instead."""
        return View("source", self.row) if self.row["source_image"] else None

    @property
    def target(self) -> View:
        return View("target", self.row)

    @property
    def references(self) -> list[Image.Image]:
        return [_decode_image(cell) for cell in self.row["reference_images"] or []]

    @property
    def inputs(self) -> list[Image.Image]:
        """The editing model's input: the source image, or the references."""
        return [self.source.image] if self.source else self.references

    @property
    def instance_mask(self) -> Array | None:
        """Integers (height, width): each instance's id, and 0 elsewhere."""
        return _decode_pixels(self.row["instance_mask"])

    @property
    def checklist(self) -> list[ChecklistItem]:
        return [ChecklistItem(**item) for item in self.row["checklist"] or []]


def _decode_image(cell: Cell) -> Image.Image:
    return decode_image(cell["bytes"]).convert("RGB")


def _decode_pixels(cell: Cell | None) -> Array | None:
    return np.array(decode_image(cell["bytes"])) if cell else None
