"""Checks on a rendered image and its masks."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from engine.arrays import Array
from engine.core.check import Check
from engine.imaging.outlines import average_along_outline

DETAIL_IMAGE_PIXELS, DETAIL_CELL_PIXELS = 96, 8
# A gradient of this many gray levels is an edge or texture; a smaller one is shading.
MIN_DETAIL_GRADIENT = 6
SURROUND_WIDTH = 0.35  # relative to the square root of the object's area
EDGE_PIXELS = 1.5  # pixels within this distance of the object blend its color with the background
MIN_SURROUND_VARIANCE = np.diag([4.0, 9.0, 9.0])  # in Lab, so that a plain surround has a finite tolerance
TEXTURE_MASKING = 0.5  # the fraction of the fine texture's variance that masks a difference of any hue
DISTINCT_DEVIATIONS = 1.5
OUTLINE_SIGMA, MIN_OUTLINE_SIGMA = 0.07, 1.5  # relative to sqrt(object area), and in pixels
OUTLINE_DEVIATIONS, MIN_OUTLINE_VARIANCE = 2.0, 4.0  # of the background beside the outline, in Lab


@dataclass(frozen=True, eq=False)
class MaskedImage:
    pixels: Array  # (H, W, 3) uint8
    mask: Array  # (H, W) where the subject is visible
    occlusion_mask: Array  # (H, W) where the subject is occluded
    background_pixels: Array | None = None  # the same image without the subject, if it was rendered

    @cached_property
    def grayscale(self) -> Array:
        return cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)


class MaskFractionCheck(Check[MaskedImage]):
    name, limit, reason = "mask_share", 0.012, "subject_missing"
    score_description = "The fraction of the image that the rendered subject covers."
    meaning = "The rendered subject covered too small a share of the image."
    advice = "Name solid, opaque objects under `focus` in a manifest."

    def measure(self, image: MaskedImage) -> float:
        return float(image.mask.mean())


class MaskVisibilityCheck(Check[MaskedImage]):
    name, limit, reason = "mask_visible", 0.55, "subject_hidden"
    score_description = "The visible fraction of the subject. Leaves and glass count as occluders."
    meaning = "In the render, too much of the subject was behind leaves, glass or other objects."
    advice = "Name objects that stand clear of plants and glass under `focus` in a manifest."

    def measure(self, image: MaskedImage) -> float:
        return float(image.mask.sum() / max(image.mask.sum() + image.occlusion_mask.sum(), 1))


class BrightnessCheck(Check[MaskedImage]):
    name, limit, reason = "brightness", 0.16, "too_dark"
    score_description = "The median gray level."
    meaning = "The image was too dark at the exposure of its job. The score is the median grey level."
    advice = "Add lights to the scene, or light it more evenly."

    def measure(self, image: MaskedImage) -> float:
        return float(np.median(image.grayscale)) / 255


class OverexposureCheck(Check[MaskedImage]):
    name, limit, is_upper_bound, reason = "burnt_out", 0.35, True, "too_bright"
    score_description = "The fraction of the image that is white."
    meaning = "Too much of the image was white at the exposure of its job."
    advice = "Dim the scene's strongest lights, or light it more evenly."

    def measure(self, image: MaskedImage) -> float:
        return float((image.grayscale >= 245).mean())


class DetailCheck(Check[MaskedImage]):
    name, limit, reason = "detail", 0.25, "featureless"
    score_description = "The fraction of the image that has an edge or a texture."
    meaning = "Too little of the image had any edge or texture."
    advice = "Use scenes with more furniture and texture."

    def measure(self, image: MaskedImage) -> float:
        downscaled = cv2.resize(
            image.grayscale, (DETAIL_IMAGE_PIXELS, DETAIL_IMAGE_PIXELS), interpolation=cv2.INTER_AREA
        )
        gradients = cv2.morphologyEx(downscaled, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
        cells = gradients.reshape(
            -1, DETAIL_CELL_PIXELS, DETAIL_IMAGE_PIXELS // DETAIL_CELL_PIXELS, DETAIL_CELL_PIXELS
        ).max(axis=(1, 3))
        return float((cells >= MIN_DETAIL_GRADIENT).mean())


class ObjectVisibilityCheck(MaskVisibilityCheck):
    name, limit, reason = "object_visible", 0.98, "object_hidden"
    score_description = "The visible fraction of the rendered object."
    meaning = "In the render, a part of the object was behind something."
    advice = "Use `--backgrounds` with fewer plants and less glass."


class ObjectFractionCheck(MaskFractionCheck):
    name, limit, reason = "object_share", 0.002, "object_missing"
    score_description = "The fraction of the image that the rendered object covers."
    meaning = "The rendered object covered too small a share of the image."
    advice = "Check that the object is neither transparent nor very thin."


class ObjectContrastCheck(Check[MaskedImage]):
    name, limit, reason = "object_contrast", 0.04, "object_blends_in"
    score_description = "The mean difference between the object's pixels and the empty background."
    meaning = "The object could hardly be told from what lay behind it."
    advice = "Use `--backgrounds` of other colours than the objects."

    def measure(self, image: MaskedImage) -> float:
        assert image.background_pixels is not None
        differences = cv2.absdiff(image.pixels, image.background_pixels).max(axis=-1)[image.mask]
        return float(differences.mean()) / 255 if len(differences) else 0.0


class ObjectSeparationCheck(Check[MaskedImage]):
    """Detects camouflage: an object that changes its pixels but has the colors of a textured background.

    The score is the maximum of the area score and the outline score, because either makes it visible.
    """

    name, limit, reason = "object_separation", 0.55, ObjectContrastCheck.reason
    score_description = (
        "The larger of two fractions: of the object, with a color outside the spread of the surrounding "
        "colors, and of its outline, standing out from the adjacent texture."
    )
    meaning = ObjectContrastCheck.meaning
    advice = ObjectContrastCheck.advice

    def measure(self, image: MaskedImage) -> float:
        distance = cv2.distanceTransform((~image.mask).astype(np.uint8), cv2.DIST_L2, 3) - EDGE_PIXELS
        is_surround = (distance > 0) & (distance < 1 + SURROUND_WIDTH * np.sqrt(image.mask.sum()))
        if not image.mask.any() or is_surround.sum() < 2:
            return 0.0
        lab = cv2.cvtColor(image.pixels.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
        x, y, width, height = cv2.boundingRect((image.mask | is_surround).astype(np.uint8))
        lab, mask, is_surround = (
            array[y : y + height, x : x + width] for array in (lab, image.mask, is_surround)
        )
        return max(
            _measure_distinct_area(lab, mask, is_surround), _measure_distinct_outline(lab, mask, is_surround)
        )


def _measure_distinct_area(lab: Array, mask: Array, is_surround: Array) -> float:
    """The fraction of `mask` whose color lies outside the color distribution of the surround."""
    offsets = lab[mask] - lab[is_surround].mean(axis=0)
    texture = ((lab - cv2.medianBlur(lab, 5))[is_surround] ** 2).sum(axis=1).mean()
    masking = MIN_SURROUND_VARIANCE + TEXTURE_MASKING * texture * np.eye(3)
    precision = np.linalg.inv(np.cov(lab[is_surround].T) + masking)
    squared_mahalanobis = (offsets @ precision * offsets).sum(axis=1)
    return float((squared_mahalanobis > DISTINCT_DEVIATIONS**2).mean())


def _measure_distinct_outline(lab: Array, mask: Array, is_surround: Array) -> float:
    """The fraction of the outline whose color difference exceeds the variation of the adjacent surround.

    A gray object on a white floor and a black wall is inside their joint distribution, yet distinct.
    """
    sigma = max(OUTLINE_SIGMA * np.sqrt(mask.sum()), MIN_OUTLINE_SIGMA)
    inside, outside, outside_squared = (
        average_along_outline(values, mask, region, lambda array: cv2.GaussianBlur(array, (0, 0), sigma))
        for values, region in ((lab, mask), (lab, is_surround), (lab**2, is_surround))
    )
    variance = (outside_squared - outside**2).sum(axis=1) + MIN_OUTLINE_VARIANCE
    return float((((inside - outside) ** 2).sum(axis=1) > OUTLINE_DEVIATIONS**2 * variance).mean())


ImageChecks = tuple[Check[MaskedImage], ...]
SCENE_IMAGE_CHECKS: ImageChecks = (
    MaskFractionCheck(),
    MaskVisibilityCheck(),
    BrightnessCheck(),
    OverexposureCheck(),
    DetailCheck(),
)
OBJECT_IMAGE_CHECKS: ImageChecks = (
    ObjectFractionCheck(),
    ObjectVisibilityCheck(),
    ObjectContrastCheck(),
    ObjectSeparationCheck(),
    BrightnessCheck(),
    OverexposureCheck(),
)
