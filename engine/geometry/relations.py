"""Finds unambiguous left, on and behind relations in one image. Marginal cases give no relation."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.ndimage import binary_dilation

from engine.arrays import Array
from engine.geometry.camera import UP, Camera
from engine.imaging.masks import PixelBox, compute_bounding_box

MIN_HORIZONTAL_GAP_FRACTION = 0.02  # of the image width, between the two masks
MIN_COLUMN_OVERLAP_FRACTION = 0.5  # of the narrower mask's columns
MIN_BOTTOM_GAP_FRACTION = 0.02  # of the image height, between the bottom edges of the two masks

Preposition = Literal["left", "on", "behind"]


class Relation(NamedTuple):
    """Every copy of `first` is left of, on or behind every copy of `second`."""

    first: int
    word: Preposition
    second: int


@dataclass(frozen=True, eq=False)
class RenderedInstance:
    """One copy of an object in a rendered image."""

    reference: int
    support: int | None  # the reference that it stands on
    hull: Array  # (N, 3) in the world
    mask: Array  # (H, W) visible pixels
    hidden: Array  # (H, W) occluded pixels

    @property
    def box(self) -> PixelBox:
        return compute_bounding_box(self.mask) or (0, 0, 0, 0)


def find_relations(instances: Sequence[RenderedInstance], camera: Camera) -> list[Relation]:
    predicates = {"left": _is_left_of, "on": _is_on, "behind": _is_behind}
    references = sorted({instance.reference for instance in instances})
    copies = {
        reference: [instance for instance in instances if instance.reference == reference]
        for reference in references
    }
    return [
        Relation(first, preposition, second)  # type: ignore[arg-type]
        for first, second in itertools.permutations(references, 2)
        for preposition, predicate in predicates.items()
        if all(
            instance.mask.any() and other.mask.any() and predicate(instance, other, camera)
            for instance, other in itertools.product(copies[first], copies[second])
        )
    ]


def _is_left_of(instance: RenderedInstance, other: RenderedInstance, camera: Camera) -> bool:
    """Tests both image space and world space, since perspective can make them disagree."""
    right = camera.rotation[0]
    is_separated = other.box[0] - instance.box[2] >= MIN_HORIZONTAL_GAP_FRACTION * camera.width
    return is_separated and bool((instance.hull @ right).max() < (other.hull @ right).min())


def _is_on(instance: RenderedInstance, other: RenderedInstance, camera: Camera) -> bool:
    return instance.support == other.reference and bool(
        (binary_dilation(instance.mask, iterations=2) & other.mask).any()
    )


def _is_behind(instance: RenderedInstance, other: RenderedInstance, camera: Camera) -> bool:
    """Whether `instance` is entirely farther away, on the same ground, and overlaps `other` in columns."""
    if instance.support is not None or other.support is not None:
        return False
    forward = np.cross(UP, camera.rotation[0])
    (left, _, right, bottom), (other_left, _, other_right, other_bottom) = instance.box, other.box
    overlap_width = min(right, other_right) - max(left, other_left)
    return (
        bool((instance.hull @ forward).min() > (other.hull @ forward).max())
        and overlap_width >= MIN_COLUMN_OVERLAP_FRACTION * min(right - left, other_right - other_left)
        and other_bottom - bottom >= MIN_BOTTOM_GAP_FRACTION * camera.height
    )
