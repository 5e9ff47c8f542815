"""Assigns an origin to each video, so that the same footage is never in both splits.

A video's default origin depends only on that video, and its split on measurements that copying preserves.
Within a run, a video that shares footage with another inherits that video's origin.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from pydantic import BaseModel

from engine.arrays import Array
from engine.core.splits import TEST, TRAIN, assign_split
from engine.video.fingerprints import FootageFingerprint, KeyframeFeatures
from engine.video.overlap import get_index_keys, measure_overlap
from engine.video.sources import Video

# Changing these moves videos between splits. Shorter periods spread similar videos more evenly over the
# splits, and separate more copies.
LEVEL_PERIOD, CENTROID_PERIOD, POSITION_BIN_COUNT = 96, 0.25, 1000
CONTAINED_OVERLAP = 0.9
EXHAUSTIVE_VIDEO_COUNT = 12  # up to this many videos, every pair is compared
MAX_CANDIDATE_COUNT, MIN_VOTE_COUNT = 6, 3
MAX_VIDEOS_PER_KEY = 50  # a more frequent key is a logo or the background of a fixed camera

type LoadFingerprint = Callable[[Video], FootageFingerprint | None]


class OriginAssignment(BaseModel, frozen=True):
    origin: str
    shares_footage_with: tuple[str, ...] = ()  # names of videos
    is_excluded: bool = False  # mining it would put its footage in both splits, in this run or across runs


@dataclass(frozen=True, eq=False)
class _VideoSummary:
    video: Video
    origin: str
    priority: tuple[int, int, str]
    keys: Array


def get_content_origin(video: Video) -> str:
    """For a video that has no fingerprint."""
    return f"video-{video.content_hash[:16]}"


def derive_origin(video: Video, fingerprint: FootageFingerprint) -> str:
    """A unique name whose split is nearly always that of the video's copies, at any test fraction.

    The split is a hash of the name. The suffix is the first one that puts the hash in the footage's bin.
    """
    position = (
        fingerprint.measure_subject_level() / LEVEL_PERIOD
        + fingerprint.measure_motion_centroid() / CENTROID_PERIOD
    )
    index = int(position * POSITION_BIN_COUNT) % POSITION_BIN_COUNT
    lower, upper = index / POSITION_BIN_COUNT, (index + 1) / POSITION_BIN_COUNT
    names = (f"{get_content_origin(video)}-{suffix}" for suffix in count())
    return next(
        name for name in names if assign_split(name, upper) == TEST and assign_split(name, lower) == TRAIN
    )


def assign_origins(
    videos: Sequence[Video], load_fingerprint: LoadFingerprint, test_fraction: float
) -> Iterator[tuple[Video, OriginAssignment]]:
    """Yields every video once. The result does not depend on the order of `videos`."""
    summaries = []
    for video in videos:
        if fingerprint := load_fingerprint(video):
            # An original has a longer shot than an excerpt or a compilation, and more pixels than a crop.
            priority = -round(fingerprint.longest_shot_seconds), -fingerprint.pixel_count, video.content_hash
            keys = _collect_keys(fingerprint.keyframes)
            summaries.append(_VideoSummary(video, derive_origin(video, fingerprint), priority, keys))
        else:
            yield video, OriginAssignment(origin=get_content_origin(video))
    summaries.sort(key=lambda summary: summary.priority)
    index = _KeyIndex([summary.keys for summary in summaries])
    origins: dict[int, str] = {}  # of the videos that are mined, by rank
    for rank, summary in enumerate(summaries):
        fingerprint = load_fingerprint(summary.video)
        assert fingerprint
        candidates = list(origins)
        if len(summaries) > EXHAUSTIVE_VIDEO_COUNT:
            keys = _collect_keys([*fingerprint.keyframes, *fingerprint.mirrored_keyframes])
            candidates = sorted(
                [video_rank for video_rank in index.rank_videos(keys) if video_rank in origins][
                    :MAX_CANDIDATE_COUNT
                ]
            )
        matches, is_contained = [], False
        for other_rank in candidates:
            reference = load_fingerprint(summaries[other_rank].video)
            assert reference
            overlap = measure_overlap(fingerprint, reference)
            is_contained |= overlap >= CONTAINED_OVERLAP
            # Steps are sampled, so a long query can miss a short reference.
            is_longer = len(fingerprint.thumbnails) > 2 * len(reference.thumbnails)
            if overlap or (is_longer and measure_overlap(reference, fingerprint)):
                matches.append(other_rank)
        splits = {assign_split(origins[other_rank], test_fraction) for other_rank in matches}
        if is_contained:
            # Excluding it loses no footage, whereas moving it would leak into a run that mines it alone.
            splits.add(assign_split(summary.origin, test_fraction))
        assignment = OriginAssignment(
            origin=origins[matches[0]] if matches else summary.origin,
            shares_footage_with=tuple(summaries[other_rank].video.name for other_rank in matches),
            is_excluded=len(splits) > 1,
        )
        if not assignment.is_excluded:
            origins[rank] = assignment.origin
        yield summary.video, assignment


class _KeyIndex:
    """An inverted index from feature keys to videos, which avoids comparing every pair."""

    def __init__(self, keys_by_video: Sequence[Array]) -> None:
        keys = np.concatenate([np.zeros(0, np.int64), *keys_by_video])
        order = np.argsort(keys, kind="stable")
        self._keys = keys[order]
        self._videos = np.repeat(np.arange(len(keys_by_video)), np.array([*map(len, keys_by_video)], int))[
            order
        ]

    def rank_videos(self, keys: Array) -> list[int]:
        """The videos with at least MIN_VOTE_COUNT of `keys`, by descending vote count."""
        starts, ends = np.searchsorted(self._keys, keys), np.searchsorted(self._keys, keys, side="right")
        is_selective = (ends > starts) & (ends - starts <= MAX_VIDEOS_PER_KEY)
        hits = [
            self._videos[start:end]
            for start, end in zip(starts[is_selective], ends[is_selective], strict=True)
        ]
        videos, votes = np.unique(np.concatenate([np.zeros(0, int), *hits]), return_counts=True)
        order = np.argsort(-votes, kind="stable")
        return videos[order][votes[order] >= MIN_VOTE_COUNT].tolist()


def _collect_keys(keyframes: Sequence[KeyframeFeatures]) -> Array:
    return np.unique(np.concatenate([get_index_keys(features) for features in keyframes]))
