"""The perceptual distance between two objects, independent of their scale and lighting."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from engine.arrays import Array

DESCRIPTOR_SIZE_PIXELS = 48
DESCRIPTOR_YAWS_DEGREES = (-45, 45, 135, -135)  # the two front views come first
NEIGHBORHOOD_KERNEL = np.ones(
    (5, 5), np.uint8
)  # tolerates the offsets that a change of viewpoint also causes
# Lightness has a lower weight, because it depends on the lighting.
LAB_WEIGHTS = np.array([0.5, 1, 1], np.float32)
CHROMA_COMPRESSION_THRESHOLD = 30  # higher chroma is compressed, because bright light desaturates it
COLOR_DIFFERENCE_THRESHOLD = 15  # in weighted CIELAB


def convert_to_weighted_lab(pixels: Array) -> Array:
    """`pixels` is (H, W, 3) uint8 RGB."""
    lab = cv2.cvtColor(pixels.astype(np.float32) / 255, cv2.COLOR_RGB2Lab) * LAB_WEIGHTS
    chroma = np.linalg.norm(lab[..., 1:], axis=-1, keepdims=True)
    lab[..., 1:] *= (CHROMA_COMPRESSION_THRESHOLD / np.maximum(chroma, CHROMA_COMPRESSION_THRESHOLD)) ** 0.7
    return np.asarray(lab)


@dataclass(frozen=True, eq=False)
class ViewDescriptor:
    colors: Array  # (H, W, 3) weighted CIELAB; outside the mask, the nearest color inside it
    mask: Array

    @classmethod
    def create_from_image(cls, pixels: Array, mask: Array) -> "ViewDescriptor":
        nearest_indices = ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True)
        return cls(cv2.blur(convert_to_weighted_lab(pixels)[tuple(nearest_indices)], (3, 3)), mask)

    def count_unmatched_pixels(self, other: "ViewDescriptor") -> int:
        """Counts the masked pixels that have no similar color in the same neighborhood of `other`."""
        min_colors, max_colors = (
            cv2.erode(other.colors, NEIGHBORHOOD_KERNEL),
            cv2.dilate(other.colors, NEIGHBORHOOD_KERNEL),
        )
        excess = np.linalg.norm(self.colors - self.colors.clip(min_colors, max_colors), axis=-1)
        is_outside = cv2.dilate(other.mask.astype(np.uint8), NEIGHBORHOOD_KERNEL) == 0
        return int((self.mask & (is_outside | (excess > COLOR_DIFFERENCE_THRESHOLD))).sum())

    def compute_distance(self, other: "ViewDescriptor") -> float:
        return (self.count_unmatched_pixels(other) + other.count_unmatched_pixels(self)) / max(
            int(self.mask.sum() + other.mask.sum()), 1
        )


@dataclass(frozen=True, eq=False)
class AppearanceDescriptor:
    """An evenly lit object that fills the image, seen from each of DESCRIPTOR_YAWS_DEGREES."""

    views: tuple[ViewDescriptor, ...]
    preview: Array  # the first image

    @classmethod
    def create_from_images(cls, images: list[Array], masks: list[Array]) -> "AppearanceDescriptor":
        return cls(
            tuple(map(ViewDescriptor.create_from_image, images, masks)),
            np.where(masks[0][..., None], images[0], 128),
        )

    @property
    def lightness(self) -> float:
        """The median lightness of the two front views, in [0, 1]."""
        lightness_values = np.concatenate([view.colors[view.mask, 0] for view in self.views[:2]])
        return float(np.median(lightness_values) / LAB_WEIGHTS[0] / 100) if len(lightness_values) else 0.0

    def compute_distance(self, other: "AppearanceDescriptor") -> float:
        """The unmatched pixel fraction of the most similar views, so that a rotated copy matches."""
        return min(view.compute_distance(other_view) for view in self.views[:2] for other_view in other.views)
