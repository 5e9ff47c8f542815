"""Decodes a video stream in one pass, and reports its discontinuities."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import av
from av.video.frame import PictureType

DAMAGED_VIDEO, BROKEN_TIMELINE = "damaged_video", "broken_timeline"
# A longer gap indicates dropped frames. A longer declared frame duration is clamped.
MAX_GAP_SECONDS, MAX_FRAME_SECONDS = 0.5, 10.0
MAX_TRUNCATION_SECONDS = 1.0
DEFAULT_FRAME_RATE = 25
MAX_B_FRAME_COUNT = 16


@dataclass(frozen=True, eq=False)
class TimedFrame:
    time: float  # presentation time, in seconds from the start of the file
    end: float
    decoded: Any  # av.VideoFrame


@dataclass(frozen=True)
class Discontinuity:
    """A gap or a damaged interval, which no pair may span."""

    reason: str
    detail: str


def read_frames(stream: Any) -> Iterator[TimedFrame | Discontinuity]:
    """Frame times are strictly increasing."""
    offset = -(stream.container.start_time or 0) / av.time_base
    default_duration = 1 / float(stream.guessed_rate or DEFAULT_FRAME_RATE)
    previous: TimedFrame | None = None
    is_damaged = False
    for decoded in _read_intact_frames(stream):
        expected_time = previous.end if previous else 0.0
        if decoded is None:
            if not is_damaged:
                yield Discontinuity(
                    DAMAGED_VIDEO,
                    f"it is damaged at {expected_time:.2f} s, and was read on from the next keyframe",
                )
            is_damaged = True
            continue
        time = expected_time if decoded.time is None else decoded.time + offset
        if previous and time < previous.time - MAX_GAP_SECONDS:
            # The timestamps of concatenated recordings restart.
            offset, time = offset + expected_time - time, expected_time
            yield Discontinuity(BROKEN_TIMELINE, f"its clock starts again at {expected_time:.2f} s")
        elif previous and time < previous.time:
            time = expected_time  # AVI timestamps are in decoding order, not presentation order
        elif previous and time == previous.time:
            continue
        elif previous and not is_damaged and time > expected_time + MAX_GAP_SECONDS:
            yield Discontinuity(BROKEN_TIMELINE, f"it has no frames from {expected_time:.2f} to {time:.2f} s")
        elif previous and (decoded.width, decoded.height) != (
            previous.decoded.width,
            previous.decoded.height,
        ):
            yield Discontinuity(BROKEN_TIMELINE, f"its frames change their size at {time:.2f} s")
        duration = float(decoded.duration * stream.time_base) if decoded.duration else default_duration
        previous, is_damaged = TimedFrame(time, time + min(duration, MAX_FRAME_SECONDS), decoded), False
        yield previous
    if (
        previous
        and not is_damaged
        and (declared_duration := _get_declared_duration(stream)) > previous.end + MAX_TRUNCATION_SECONDS
    ):
        yield Discontinuity(
            DAMAGED_VIDEO, f"it is cut short at {previous.end:.2f} of {declared_duration:.2f} s"
        )


def _get_declared_duration(stream: Any) -> float:
    """Prefers the stream's duration, because the container's may be that of a longer audio stream."""
    if stream.duration:
        return float(stream.duration * stream.time_base)
    return (stream.container.duration or 0) / av.time_base if len(stream.container.streams) == 1 else 0.0


def _read_intact_frames(stream: Any) -> Iterator[Any]:
    """Yields None for damage. B-frames are buffered until the later frame that they reference decodes."""
    pending_frames: list[Any] = []
    for decoded in _decode_frames(stream):
        pending_frames = [None] if decoded is None else [*pending_frames, decoded]
        if decoded is None or decoded.pict_type != PictureType.B or len(pending_frames) > MAX_B_FRAME_COUNT:
            yield from pending_frames
            pending_frames = []
    yield from pending_frames


def _decode_frames(stream: Any) -> Iterator[Any]:
    """Yields None for damage, and then skips to the next keyframe."""
    decoder = stream.cctx
    # Frame threading reports damage several frames late, which would make the pairs depend on the host.
    decoder.thread_count = 1
    # The H.264 decoder flags concealed frames as corrupt. In strict mode it never recovers in an open GOP.
    if decoder.name != "h264":
        decoder.options = {"err_detect": "crccheck+explode"}
    needs_keyframe, resume_pts = False, None
    try:
        for packet in stream.container.demux(stream):
            if needs_keyframe:
                if not packet.is_keyframe:
                    continue
                resume_pts = packet.pts
            elif resume_pts is not None and packet.pts is not None and packet.pts < resume_pts:
                continue  # it follows the keyframe, but references a lost frame
            else:
                resume_pts = None
            frames = _decode_packet(packet)
            needs_keyframe = frames is None
            if frames is None:
                decoder.flush_buffers()
                yield None
            else:
                yield from frames
    except (av.FFmpegError, OSError):
        yield None


def _decode_packet(packet: Any) -> list[Any] | None:
    try:
        frames = packet.decode()
    except av.FFmpegError:
        return None
    return None if packet.is_corrupt or any(frame.is_corrupt for frame in frames) else frames
