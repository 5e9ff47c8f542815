"""Checks that an object's canonical views are distinguishable."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import cv2
import numpy as np
from scipy.ndimage import binary_dilation

from engine.arrays import Array
from engine.core.catalog import CheckStage
from engine.core.check import Check
from engine.core.reasons import KEEP_LIMIT_ADVICE
from engine.imaging.masks import compute_bounding_box

COMPARISON_SIZE_PIXELS = 64  # detail that is lost at this size is too small to justify a label
VISIBLE_DIFFERENCE_LEVELS = 20  # in any channel
BLUR_PIXELS = 0.6
MARGIN_PIXELS = 3  # keeps background beside the outline in every image


@dataclass(frozen=True, eq=False)
class TurntableViews:
    """Images of one object at several yaws, with the same camera and lighting."""

    images: list[Array]  # each (H, W, 3) uint8
    masks: list[Array]

    @cached_property
    def differences(self) -> Array:
        """[a, b]: the fraction of the object's pixels that differ visibly between images a and b."""
        # Center the images: a protrusion such as a handle offsets a box without identifying the view.
        shifts = [_compute_centering_shift(mask) for mask in self.masks]
        centered_masks = list(map(_shift_columns, self.masks, shifts))
        box = compute_bounding_box(binary_dilation(np.any(centered_masks, axis=0), iterations=MARGIN_PIXELS))
        fractions = np.where(np.eye(len(self.images)), np.inf, 0)
        if box is None:
            return fractions
        x0, y0, x1, y1 = box
        scale = min(1.0, COMPARISON_SIZE_PIXELS / max(x1 - x0, y1 - y0))
        size = max(1, round((x1 - x0) * scale)), max(1, round((y1 - y0) * scale))

        def crop_and_resize(image: Array) -> Array:
            return cv2.resize(image[y0:y1, x0:x1], size, interpolation=cv2.INTER_AREA)

        centered_images = map(_shift_columns, self.images, shifts)
        images = [cv2.GaussianBlur(crop_and_resize(image), (0, 0), BLUR_PIXELS) for image in centered_images]
        masks = [crop_and_resize(mask) > 0.1 for mask in centered_masks]
        for a, b in itertools.combinations(range(len(images)), 2):
            is_unmatched = _find_unmatched_pixels(images[a], images[b]) | _find_unmatched_pixels(
                images[b], images[a]
            )
            is_covered = masks[a] | masks[b]
            fractions[a, b] = fractions[b, a] = (is_unmatched & is_covered).sum() / max(
                int(is_covered.sum()), 1
            )
        return fractions


def _compute_centering_shift(mask: Array) -> int:
    columns = np.nonzero(mask)[1]
    return round(mask.shape[1] / 2 - columns.mean()) if len(columns) else 0


def _shift_columns(image: Array, offset: int) -> Array:
    return np.roll(image, offset, axis=1).astype(np.float32)


def _find_unmatched_pixels(image: Array, other: Array) -> Array:
    """Marks the pixels of `image` with no similar color in the 3x3 neighborhood in `other`."""
    kernel = np.ones((3, 3), np.uint8)
    excess = np.maximum(image - cv2.dilate(other, kernel), cv2.erode(other, kernel) - image)
    return np.asarray(excess.max(axis=-1) > VISIBLE_DIFFERENCE_LEVELS)


class ViewDifferenceCheck(Check[tuple[TurntableViews, int]]):
    name, limit, reason = "view_difference", 0.03, "views_look_alike"
    score_description = "The fraction of the object that differs from its most similar other view."
    meaning = (
        "The object looks the same from another of its eight views, so this one's name would be a guess."
    )
    advice = f"Use objects that look different from each side. {KEEP_LIMIT_ADVICE}"
    stage: ClassVar[CheckStage] = "gate"
    is_relaxable = False

    def measure(self, candidate: tuple[TurntableViews, int]) -> float:
        views, index = candidate
        return min(float(views.differences[index].min()), 1.0)


class RenderedViewDifferenceCheck(ViewDifferenceCheck):
    name, limit, reason = "seen_difference", 0.02, "views_look_alike_here"
    score_description = "The same as `view_difference`, in the rendered light and from its angle."
    meaning = "In this light and from this angle, the view could not be told from another."
    advice = (
        f"Use objects that look different from each side, or evenly lit `--backgrounds`. {KEEP_LIMIT_ADVICE}"
    )
    stage = "picture"
