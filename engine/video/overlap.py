"""Measures how much of one video's motion is also in another video.

A common background is not enough: the same changes between frames must occur in both. Timestamps are not
compared, so trimming and another frame rate make no difference.
"""

from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np

from engine.arrays import Array
from engine.video.fingerprints import THUMBNAIL_SIDE, FootageFingerprint, KeyframeFeatures

STEP_LENGTH, MAX_STEP_COUNT = 10, 128  # a step is two thumbnails that are this far apart
MIN_STEP_NORM = 60  # the L2 norm, in gray levels, below which a step is noise
MAX_RESIDUAL = 0.35  # of a step's norm
MAX_PEAK_RESIDUAL = 0.4  # of a step's largest change
MIN_MATCHING_STEPS = 3
MIN_INLIER_COUNT, MIN_COMMON_AREA = 10, 0.1
KEYFRAME_PAIR_COUNT = 2
BLUR_SIGMA = 0.9  # thumbnail pixels; it absorbs errors of registration and timing


def measure_overlap(query: FootageFingerprint, reference: FootageFingerprint) -> float:
    """The fraction of the motion in `query` that also occurs in `reference`; 0 without common footage."""
    length = min(STEP_LENGTH, len(query.thumbnails) // 2)
    if not length:
        return 0.0
    starts = np.unique(np.linspace(0, len(query.thumbnails) - 1 - length, MAX_STEP_COUNT).astype(int))
    indices, steps = np.unique([starts, starts + length], return_inverse=True)
    reference_frames = _blur_thumbnails(reference.thumbnails)
    overlap = 0.0
    for transform in _propose_transforms(query, reference):
        area = _warp_thumbnail(np.ones_like(query.thumbnails[0]), transform, cv2.BORDER_CONSTANT)
        # A letterboxed or cropped copy has other pixels next to the boundary.
        is_common = cv2.erode(area, np.ones((3, 3), np.uint8)) > 0
        if is_common.mean() >= MIN_COMMON_AREA:
            frames = _blur_thumbnails(
                np.stack([_warp_thumbnail(thumbnail, transform) for thumbnail in query.thumbnails[indices]])
            )
            overlap = max(overlap, _match_steps(frames[:, is_common], steps, reference_frames[:, is_common]))
        if overlap == 1:
            break
    return overlap


def get_index_keys(features: KeyframeFeatures) -> Array:
    """Each 32-bit word of each descriptor, with its position. Similar descriptors share some words."""
    words = np.ascontiguousarray(features.descriptors).view("<u4").astype(np.int64)
    return np.unique(words * 8 + np.arange(8))


def _match_steps(frames: Array, steps: Array, reference_frames: Array) -> float:
    """`frames` are (n, pixels); `steps` is (2, m) indices into them."""
    frames, reference_frames = (
        values - values.mean(axis=1, keepdims=True) for values in (frames, reference_frames)
    )
    distances = (reference_frames**2).sum(axis=1) - 2 * frames @ reference_frames.T
    indices = distances.argmin(axis=1)
    nearest = _interpolate_nearest(frames, reference_frames, indices)
    changes, reference_changes = (values[steps[1]] - values[steps[0]] for values in (frames, nearest))
    norms = np.linalg.norm(changes, axis=1)
    is_moving = norms > MIN_STEP_NORM
    is_matching = is_moving & (np.linalg.norm(changes - reference_changes, axis=1) < MAX_RESIDUAL * norms)
    # Another person on the same path differs in a small part, such as the head.
    peak_residuals = np.abs(changes - reference_changes).max(axis=1)
    is_matching &= peak_residuals < MAX_PEAK_RESIDUAL * np.abs(changes).max(axis=1)
    if is_matching.sum() < MIN_MATCHING_STEPS:
        return 0.0
    return float((norms[is_matching] ** 2).sum() / (norms[is_moving] ** 2).sum())


def _interpolate_nearest(frames: Array, reference_frames: Array, indices: Array) -> Array:
    """A frame may lie between two samples of the reference."""
    nearest = reference_frames[indices]
    best = nearest.copy()
    for offset in -1, 1:
        direction = reference_frames[(indices + offset).clip(0, len(reference_frames) - 1)] - nearest
        blend_weight = ((frames - nearest) * direction).sum(axis=1) / ((direction**2).sum(axis=1) + 1e-6)
        blend = nearest + blend_weight.clip(0, 1)[:, None] * direction
        is_nearer = np.linalg.norm(frames - blend, axis=1) < np.linalg.norm(frames - best, axis=1)
        best[is_nearer] = blend[is_nearer]
    return best


def _propose_transforms(query: FootageFingerprint, reference: FootageFingerprint) -> Iterator[Array]:
    """(3, 3) matrices from the query's thumbnail pixels to the reference's."""
    last_pixel = THUMBNAIL_SIDE - 1
    mirror = np.array([[-1.0, 0, last_pixel], [0, 1, 0], [0, 0, 1]])
    rotation_90 = np.array([[0.0, -1, last_pixel], [1, 0, 0], [0, 0, 1]])
    reference_keys = [get_index_keys(features) for features in reference.keyframes]
    for keyframes, reflection in (query.keyframes, np.eye(3)), (query.mirrored_keyframes, mirror):
        # Rotations by multiples of 90 degrees need no features, which a textureless backdrop lacks.
        yield from (
            np.linalg.matrix_power(rotation_90, rotation_count) @ reflection for rotation_count in range(4)
        )
        keys = [get_index_keys(features) for features in keyframes]
        pairs = sorted(
            product(range(len(keys)), range(len(reference_keys))),
            key=lambda pair: -np.intersect1d(keys[pair[0]], reference_keys[pair[1]], assume_unique=True).size,
        )
        for query_index, reference_index in dict.fromkeys([(0, 0), *pairs[:KEYFRAME_PAIR_COUNT]]):
            if (
                transform := _register_keyframes(keyframes[query_index], reference.keyframes[reference_index])
            ) is not None:
                yield transform @ reflection


def _register_keyframes(query: KeyframeFeatures, reference: KeyframeFeatures) -> Array | None:
    if min(len(query.points), len(reference.points)) < MIN_INLIER_COUNT:
        return None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(query.descriptors, reference.descriptors)
    if len(matches) < MIN_INLIER_COUNT:
        return None
    similarity, inliers = cv2.estimateAffinePartial2D(
        query.points[[match.queryIdx for match in matches]],
        reference.points[[match.trainIdx for match in matches]],
    )
    if similarity is None or inliers.sum() < MIN_INLIER_COUNT:
        return None
    similarity = np.vstack([similarity, [0, 0, 1]])
    return (
        _compute_thumbnail_transform(reference)
        @ similarity
        @ np.linalg.inv(_compute_thumbnail_transform(query))
    )


def _compute_thumbnail_transform(features: KeyframeFeatures) -> Array:
    x, y = THUMBNAIL_SIDE / np.array(features.size)
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def _warp_thumbnail(thumbnail: Array, transform: Array, border_mode: int = cv2.BORDER_REPLICATE) -> Array:
    return cv2.warpAffine(thumbnail, transform[:2], thumbnail.shape, borderMode=border_mode)


def _blur_thumbnails(thumbnails: Array) -> Array:
    return np.stack(
        [cv2.GaussianBlur(thumbnail, (0, 0), BLUR_SIGMA) for thumbnail in thumbnails.astype(np.float32)]
    )
