"""Compact descriptors of a video's content, for duplicate detection."""

from collections.abc import Generator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO, Self

import cv2
import numpy as np

from engine.arrays import Array
from engine.video.clips import ClipSegment, ClipSource, open_clip
from engine.video.window_frames import CHANGE_THRESHOLD

SAMPLES_PER_SECOND = 15
THUMBNAIL_SIDE = 40
MAX_THUMBNAIL_COUNT, MAX_KEYFRAME_COUNT = 2**15, 16  # beyond these, every second one is discarded
MAX_STATIC_DIFFERENCE = 6  # gray levels; a thumbnail this close to the previous one is not stored
# Mean absolute differences, in gray levels: from the last keyframe, and between consecutive samples.
KEYFRAME_DIFFERENCE, CUT_DIFFERENCE = 15, 25
FEATURE_COUNT = 300
PROGRESS_SECONDS = 5


@dataclass(frozen=True, eq=False)
class KeyframeFeatures:
    """ORB features of one keyframe."""

    points: Array  # (n, 2) float32 pixels
    descriptors: Array  # (n, 32) uint8
    size: tuple[int, int]  # the keyframe's width and height


@dataclass(frozen=True, eq=False)
class FootageFingerprint:
    thumbnails: Array  # (n, THUMBNAIL_SIDE, THUMBNAIL_SIDE) uint8, gray
    times: Array  # (n,) of the thumbnails, as fractions of the duration
    keyframes: list[KeyframeFeatures]
    mirrored_keyframes: list[KeyframeFeatures]
    longest_shot_seconds: float
    pixel_count: int

    def save(self, file: BinaryIO) -> None:
        features = [*self.keyframes, *self.mirrored_keyframes]
        np.savez(
            file,
            thumbnails=self.thumbnails,
            times=self.times,
            points=np.concatenate([keyframe.points for keyframe in features]),
            descriptors=np.concatenate([keyframe.descriptors for keyframe in features]),
            offsets=np.cumsum([len(keyframe.points) for keyframe in features])[:-1],
            sizes=[keyframe.size for keyframe in features],
            longest_shot_seconds=self.longest_shot_seconds,
            pixel_count=self.pixel_count,
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            points, descriptors = (
                np.split(arrays[name], arrays["offsets"]) for name in ("points", "descriptors")
            )
            features = list(map(KeyframeFeatures, points, descriptors, map(tuple, arrays["sizes"].tolist())))
            return cls(
                arrays["thumbnails"],
                arrays["times"],
                features[: len(features) // 2],
                features[len(features) // 2 :],
                float(arrays["longest_shot_seconds"]),
                int(arrays["pixel_count"]),
            )

    def measure_subject_level(self) -> float:
        """The mean gray level of moving pixels. It is robust to encoding, scaling, rotation and cropping."""
        frames = self.thumbnails[:: len(self.thumbnails) // 2048 + 1].astype(np.float32)
        weights = np.maximum(np.abs(frames - np.median(frames, axis=0)) - CHANGE_THRESHOLD, 0) + 1e-6
        return float(np.average(frames, weights=weights))

    def measure_motion_centroid(self) -> float:
        """The mean time of the motion, as a fraction of the duration. It is robust to the same edits."""
        changes = [cv2.absdiff(*pair).astype(np.float32) for pair in pairwise(self.thumbnails)]
        weights = np.array([np.maximum(change - MAX_STATIC_DIFFERENCE, 0).sum() for change in changes])
        return float(np.average(self.times[1:], weights=weights)) if weights.any() else 0.5


class _EvenSample[Item]:
    """An evenly spaced subset of a stream of unknown length."""

    def __init__(self, max_count: int) -> None:
        self.items: list[Item] = []
        self._max_count, self._seen_count, self._stride = max_count, 0, 1

    def add(self, item: Item) -> None:
        if self._seen_count % self._stride == 0:
            self.items.append(item)
        self._seen_count += 1
        if len(self.items) > self._max_count:
            self.items, self._stride = self.items[::2], 2 * self._stride


def compute_fingerprint(source: ClipSource) -> Generator[float, None, FootageFingerprint | None]:
    """Yields the completed fraction. Returns None for a video without frames."""
    samples = _EvenSample[tuple[float, Array]](MAX_THUMBNAIL_COUNT)
    keyframes = _EvenSample[Array](MAX_KEYFRAME_COUNT)
    last_thumbnail = last_keyframe = None
    next_tick = pixel_count = 0
    next_progress = shot_start = longest_shot = duration = 0.0
    with open_clip(source) as clip:
        for segment in clip.read_segments():
            if not isinstance(segment, ClipSegment):
                continue
            for frame in segment.frames:
                duration, longest_shot = frame.end, max(longest_shot, frame.end - shot_start)
                if (tick := int(frame.time * SAMPLES_PER_SECOND + 0.02)) < next_tick:
                    continue
                next_tick, pixel_count = tick + 1, frame.decoded.width * frame.decoded.height
                gray_image = cv2.cvtColor(
                    segment.converter.convert_to_preview(frame.decoded), cv2.COLOR_RGB2GRAY
                )
                thumbnail = cv2.resize(gray_image, (THUMBNAIL_SIDE,) * 2, interpolation=cv2.INTER_AREA)
                if _compute_difference(thumbnail, last_keyframe).mean() > KEYFRAME_DIFFERENCE:
                    keyframes.add(gray_image)
                    last_keyframe = thumbnail
                if (change := _compute_difference(thumbnail, last_thumbnail)).max() > MAX_STATIC_DIFFERENCE:
                    samples.add((frame.time, thumbnail))
                    last_thumbnail = thumbnail
                if change.mean() > CUT_DIFFERENCE:
                    shot_start = frame.time
                if frame.time >= next_progress:
                    next_progress = frame.time + PROGRESS_SECONDS
                    yield min(1.0, frame.time / clip.duration) if clip.duration else 0.0
    if not samples.items:
        return None
    times, thumbnails = zip(*samples.items, strict=True)
    return FootageFingerprint(
        np.stack(thumbnails),
        np.array(times) / duration,
        [_detect_features(gray_image) for gray_image in keyframes.items],
        [_detect_features(cv2.flip(gray_image, 1)) for gray_image in keyframes.items],
        longest_shot,
        pixel_count,
    )


def _compute_difference(thumbnail: Array, previous: Array | None) -> Array:
    return np.full_like(thumbnail, 255) if previous is None else cv2.absdiff(thumbnail, previous)


def _detect_features(gray_image: Array) -> KeyframeFeatures:
    detector = cv2.ORB.create(FEATURE_COUNT, edgeThreshold=16, fastThreshold=8)
    keypoints, descriptors = detector.detectAndCompute(gray_image, None)
    return KeyframeFeatures(
        np.array([keypoint.pt for keypoint in keypoints], np.float32).reshape(-1, 2),
        descriptors if keypoints else np.zeros((0, 32), np.uint8),
        (gray_image.shape[1], gray_image.shape[0]),
    )
