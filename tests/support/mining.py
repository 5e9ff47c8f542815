"""Mines one video in the test process."""

from engine.video.candidates import CandidatePool
from engine.video.clips import open_clip
from engine.video.mining import VideoMiner
from engine.video.windows import WindowSampler


def mine_clip(path, window=3.0, stride=None, phase=0.5, frames="best", max_count=20, size=None, limits=None):
    pool = CandidatePool(max_count, size, "png", limits or {})
    list(
        VideoMiner(WindowSampler(window, stride or window, phase), frames, limits or {}, pool).mine_video(
            path
        )
    )
    return pool


def read_first_frame(source):
    with open_clip(source) as clip:
        segment = next(clip.read_segments())
        return segment.converter.convert_to_image(next(segment.frames).decoded, None)


def get_intervals(pool):
    return [(view.details["source_time"], view.details["target_time"]) for view in pool.views]


def get_reject_reasons(pool):
    return [reject.reason for reject in pool.rejects]
