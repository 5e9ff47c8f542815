"""One interface to the frames of a video file and of an image sequence."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path
from typing import cast

import av

from engine.errors import AssetError
from engine.video.decoding import Discontinuity, TimedFrame, read_frames
from engine.video.frame_conversion import FrameConverter
from engine.video.image_sequences import ImageSequence
from engine.video.opening import open_video

type ClipSource = Path | ImageSequence


@dataclass(frozen=True)
class ClipSegment:
    """Consecutive frames with no break between them."""

    frames: Iterator[TimedFrame]
    converter: FrameConverter


@dataclass(frozen=True)
class Clip:
    items: Iterator[TimedFrame | Discontinuity]
    duration: float  # seconds; 0 if the file does not state it
    pixel_aspect_ratio: float = 1.0

    def read_segments(self) -> Iterator[ClipSegment | Discontinuity]:
        """Raises AssetError if the first segment's frames cannot be displayed."""
        is_first = True
        for is_break, items in groupby(self.items, lambda item: isinstance(item, Discontinuity)):
            if is_break:
                yield from cast(Iterator[Discontinuity], items)
                continue
            frames = cast(Iterator[TimedFrame], items)
            first_frame = next(frames)
            try:
                converter = FrameConverter(first_frame.decoded, self.pixel_aspect_ratio)
            except AssetError as error:
                if is_first:
                    raise
                yield Discontinuity(error.reason, f"from {first_frame.time:.2f} s, {error.detail}")
            else:
                yield ClipSegment(chain([first_frame], frames), converter)
            is_first = False


@contextmanager
def open_clip(source: ClipSource) -> Iterator[Clip]:
    if isinstance(source, ImageSequence):
        yield Clip(source.read_frames(), source.duration)
        return
    with open_video(source) as stream:
        duration = (stream.container.duration or 0) / av.time_base
        yield Clip(read_frames(stream), duration, float(stream.sample_aspect_ratio or 1))
