"""SIFT feature detection and matching."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from engine.arrays import Array
from engine.imaging.encoding import decode_image
from engine.imaging.sizes import Size

MAX_FEATURE_COUNT = 1500
# A quarter of OpenCV's default, because rendered walls and floors have little texture.
CONTRAST_THRESHOLD = 0.01
MAX_DISTANCE_RATIO = 0.85  # Lowe's ratio test: best descriptor distance over second best


@dataclass(frozen=True, eq=False)
class SiftFeatures:
    pixels: Array  # (N, 2)
    sizes: Array  # (N,), in pixels
    descriptors: Array  # (N, 128), unit length


def detect_features(image: bytes, size: Size) -> SiftFeatures:
    """Detects features in `image` after resizing it to `size`."""
    gray = np.asarray(decode_image(image).convert("L").resize(size, Image.Resampling.LANCZOS))
    gray = cv2.createCLAHE(2.0, (4, 4)).apply(gray)
    sift = cv2.SIFT.create(
        MAX_FEATURE_COUNT, contrastThreshold=CONTRAST_THRESHOLD, enable_precise_upscale=True
    )
    keypoints, descriptors = sift.detectAndCompute(gray, None)  # type: ignore[call-overload]
    descriptors = descriptors if len(keypoints) else np.empty((0, 128), np.float32)
    return SiftFeatures(
        np.array([keypoint.pt for keypoint in keypoints]).reshape(-1, 2) + 0.5,
        np.array([keypoint.size for keypoint in keypoints]),
        # RootSIFT, whose dot product compares histograms better than SIFT's.
        np.sqrt(descriptors / descriptors.sum(axis=1, keepdims=True).clip(min=1)),
    )


def match_features(
    first: SiftFeatures, second: SiftFeatures, allowed: Array | None = None
) -> tuple[Array, Array, Array]:
    """Returns the indices into `first` and `second`, and the similarity, of each match.

    A match is a pair of mutual nearest neighbors that passes the ratio test. `allowed` (N, M) masks the
    candidate pairs.
    """
    similarity = first.descriptors @ second.descriptors.T
    if not similarity.size:
        return np.empty(0, int), np.empty(0, int), np.empty(0)
    if allowed is not None:
        similarity *= allowed
    first_indices, second_indices = np.arange(len(similarity)), similarity.argmax(axis=1)
    best_similarity = similarity[first_indices, second_indices]
    is_mutual = best_similarity >= similarity.max(axis=0)[second_indices]
    similarity[first_indices, second_indices] = 0
    is_distinct = (1 - best_similarity < MAX_DISTANCE_RATIO**2 * (1 - similarity.max(axis=1))) & (
        best_similarity > 0
    )
    return (
        first_indices[is_mutual & is_distinct],
        second_indices[is_mutual & is_distinct],
        best_similarity[is_mutual & is_distinct],
    )
