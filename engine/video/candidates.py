"""A video's best candidates and its rejects. Memory for images is independent of the video's length."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from engine.core.check import CheckResult, Limits
from engine.core.records import Reject, Stage, View
from engine.core.stopwatch import Stopwatch
from engine.imaging.encoding import THUMBNAIL_SIDE_PIXELS, ImageFormat, encode_image, encode_thumbnail
from engine.video.checks.duplicates import PairFingerprint, PairNoveltyCheck
from engine.video.frame_pair import FramePair
from engine.video.heading import HorizontalDirection, estimate_heading
from engine.video.windows import FrameSample

OVER_THE_CAP = "over_the_cap"
MAX_THUMBNAILS_PER_REASON = 4
MAX_DETAILED_REJECT_COUNT = 100  # later rejects store only the failed check result


class MotionDetails(BaseModel):
    """The details of a mined view."""

    source_time: float
    target_time: float
    size: float
    heading: HorizontalDirection | None
    about: str  # the time interval, for a reject's detail; a review appends the VLM's response
    worth: float  # the priority under the per-video cap
    # Set by the VLM review.
    category: str | None = None
    summary: str | None = None
    instruction: str | None = None


@dataclass(frozen=True)
class _PoolEntry:
    view: View
    motion: MotionDetails
    fingerprint: PairFingerprint


class CandidatePool:
    def __init__(self, max_count: int, size: str | None, image_format: ImageFormat, limits: Limits) -> None:
        self.rejects: list[Reject] = []
        self.stopwatch = Stopwatch()
        self._max_count, self._size, self._image_format, self._limits = max_count, size, image_format, limits
        self._entries: list[_PoolEntry] = []
        self._reject_counts: Counter[str] = Counter()

    @property
    def views(self) -> list[View]:
        """In chronological order."""
        return [entry.view for entry in self._entries]

    def add_reject(
        self, stage: Stage, check_results: list[CheckResult], first: FrameSample, second: FrameSample
    ) -> None:
        reject = Reject.create_from_check_results(
            stage, check_results if self._keeps_all_check_results else check_results[-1:]
        )
        updates = {
            "detail": f"{_format_interval(first.time, second.time)}: {reject.detail}",
            "thumbnail": _create_pair_thumbnail(first, second)
            if self._reserve_thumbnail(reject.reason)
            else None,
        }
        self.rejects.append(reject.model_copy(update=updates))

    def add_candidate(self, pair: FramePair, check_results: list[CheckResult]) -> None:
        """Adds a pair that passed the checks. A full pool evicts its lowest-priority entry."""
        first, second = pair.footage.samples[pair.first], pair.footage.samples[pair.second]
        fingerprint = PairFingerprint(pair)
        novelty = PairNoveltyCheck().evaluate_candidate(
            (fingerprint, [entry.fingerprint for entry in self._entries]), self._limits
        )
        check_results = [*check_results, novelty]
        if novelty.reason:
            return self.add_reject("selection", check_results, first, second)
        priority = pair.changed_fraction * pair.motion_size**0.5
        if len(self._entries) == self._max_count:
            lowest_entry = min(self._entries, key=lambda entry: entry.motion.worth)
            if priority <= lowest_entry.motion.worth:
                reject_thumbnail = (
                    _create_pair_thumbnail(first, second) if self._reserve_thumbnail(OVER_THE_CAP) else None
                )
                return self._reject_over_capacity(
                    _format_interval(first.time, second.time), check_results, reject_thumbnail
                )
            self._entries = [entry for entry in self._entries if entry is not lowest_entry]
            reject_thumbnail = (
                lowest_entry.view.create_thumbnail() if self._reserve_thumbnail(OVER_THE_CAP) else None
            )
            self._reject_over_capacity(
                lowest_entry.motion.about, lowest_entry.view.verdicts, reject_thumbnail
            )
        details = MotionDetails(
            source_time=round(first.time, 4),
            target_time=round(second.time, 4),
            size=round(pair.motion_size, 4),
            heading=estimate_heading(pair.footage, pair.first, pair.second, pair.displacement),
            about=_format_interval(first.time, second.time),
            worth=priority,
        )
        with self.stopwatch.time_stage("encode"):
            source, target = (
                encode_image(
                    sample.converter.convert_to_image(sample.decoded, self._size), self._image_format
                )
                for sample in (first, second)
            )
            flow = encode_image(pair.visualize_flow(), "png")
        view = View(
            image=source,
            later_image=target,
            passes={"flow": flow},
            box=None,
            subject=None,
            verdicts=check_results,
            details=details.model_dump(),
        )
        return self._entries.append(_PoolEntry(view, details, fingerprint))

    def _reject_over_capacity(
        self, interval: str, check_results: list[CheckResult], reject_thumbnail: bytes | None
    ) -> None:
        detail = f"{interval}: {self._max_count} larger motions fill the video's share"
        stored_results = check_results if self._keeps_all_check_results else []
        self.rejects.append(
            Reject(
                stage="selection",
                reason=OVER_THE_CAP,
                detail=detail,
                figures=stored_results,
                thumbnail=reject_thumbnail,
            )
        )

    @property
    def _keeps_all_check_results(self) -> bool:
        return len(self.rejects) < MAX_DETAILED_REJECT_COUNT

    def _reserve_thumbnail(self, reason: str) -> bool:
        self._reject_counts[reason] += 1
        return self._reject_counts[reason] <= MAX_THUMBNAILS_PER_REASON


def _format_interval(start: float, end: float) -> str:
    return f"{start:.2f} to {end:.2f} s"


def _create_pair_thumbnail(first: FrameSample, second: FrameSample) -> bytes:
    return encode_thumbnail(np.hstack([first.preview, second.preview]), 2 * THUMBNAIL_SIDE_PIXELS)
