"""Measures mining time relative to decoding, memory growth, and the VLM calls that the checks avoid.

    python -m benchmarks.mining [VIDEO_OR_DIR ...]

The last table uses the given videos, or else those in DATAGEN_TEST_DATA, or else a synthetic one.
Times are CPU seconds on one core, the minimum of two runs.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import av
import cv2
import numpy as np
import psutil

from engine.errors import AssetError
from engine.seeds import create_rng
from engine.video.candidates import CandidatePool
from engine.video.clips import ClipSource
from engine.video.mining import VideoMiner
from engine.video.sources import find_videos
from engine.video.windows import WindowSampler
from tests.support.clips import SyntheticShot, remux_video, write_video
from tests.support.known_windows import INVALID_WINDOWS, VALID_WINDOWS

WINDOW_SECONDS, MAX_CANDIDATE_COUNT = 3.0, 20
# The upload bit rates that video sites recommend at 30 fps, and a low one, which decodes faster.
FORMATS = [((1280, 720), "5M"), ((1920, 1080), "8M"), ((1280, 720), "1500k")]
LOOP_SECONDS, LOOP_COUNT = 6, 4


def start_mining(
    path: ClipSource, max_count: int = MAX_CANDIDATE_COUNT
) -> tuple[VideoMiner, CandidatePool, Iterator[float]]:
    candidate_pool = CandidatePool(max_count, None, "jpeg", {})
    miner = VideoMiner(WindowSampler(WINDOW_SECONDS, WINDOW_SECONDS, 0.0), "best", {}, candidate_pool)
    return miner, candidate_pool, miner.mine_video(path)


def measure_decoding_seconds(path: Path) -> float:
    start = time.process_time()
    with av.open(str(path)) as container:
        container.streams.video[0].cctx.thread_count = 1
        for _ in container.decode(video=0):
            pass
    return time.process_time() - start


def measure_mining_seconds(path: Path) -> float:
    """Includes decoding."""
    start = time.process_time()
    list(start_mining(path)[2])
    return time.process_time() - start


def compare_with_decoding(directory: Path) -> None:
    print("| Video | Bare decode | Decode and gates | Ratio |\n|---|---:|---:|---:|")
    for size, bit_rate in FORMATS:
        # The worst case: every window passes every check before the duplicate check.
        shot = SyntheticShot(
            size=size, position=lambda time: (0.5 + 0.25 * np.cos(2 * np.pi * time / LOOP_SECONDS), 0.55)
        )
        loop = shot.write_clip(directory / "loop.mp4", LOOP_SECONDS, 30, options={"b": bit_rate})
        path = remux_video(loop, directory / "looped.mp4", repeats=LOOP_COUNT)
        decode_seconds, mining_seconds = np.min(
            [(measure_decoding_seconds(path), measure_mining_seconds(path)) for _ in range(2)], axis=0
        )
        megabits = path.stat().st_size * 8e-6 / (LOOP_SECONDS * LOOP_COUNT)
        label = f"{size[1]}p, {LOOP_SECONDS * LOOP_COUNT} s, {megabits:.1f} Mb/s"
        print(
            f"| {label} | {decode_seconds:.2f} s | {mining_seconds:.2f} s | "
            f"{mining_seconds / decode_seconds:.2f} |"
        )


def measure_peak_memory(path: Path) -> tuple[int, float]:
    """Returns the window count and the peak RSS in megabytes. Runs in a separate process."""
    cv2.setNumThreads(1)
    miner, _, progress = start_mining(path)
    peak = max(psutil.Process().memory_info().rss for _ in progress)
    return miner.window_count, peak / 2**20


def compare_memory(directory: Path) -> None:
    print("\n| Length, at 320x180 | Windows | Peak memory |\n|---|---:|---:|")
    samplers = [
        VALID_WINDOWS["walk"],
        *(INVALID_WINDOWS[name][0] for name in ("still", "pan", "cut", "zoom")),
    ] * 4
    shots = (sample_shot(create_rng("minute", index)) for index, sample_shot in enumerate(samplers))
    minute = write_video(
        directory / "minute.mp4", chain.from_iterable(shot.generate_frames(rate=6) for shot in shots), 6
    )
    hour = remux_video(minute, directory / "hour.mp4", repeats=60)
    for name, path in ("1 minute", minute), ("1 hour", hour):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            window_count, megabytes = pool.apply(measure_peak_memory, (path,))
        print(f"| {name} | {window_count:,} | {megabytes:.0f} MB |")


def count_vlm_calls(input_paths: list[Path]) -> None:
    """The paper sends every complete window to the VLM. The cap is disabled, so only the checks count."""
    print(
        "\n| Video | Windows that the paper judges | Candidates | Judging calls saved |\n|---|---:|---:|---:|"
    )
    counts = []
    for video in find_videos(input_paths).videos:
        miner, candidate_pool, progress = start_mining(video.source, max_count=10**6)
        try:
            list(progress)
        except AssetError:
            continue
        counts.append(
            (video.name, int(miner.seconds_read / WINDOW_SECONDS + 0.01), len(candidate_pool.views))
        )
    total = "all", sum(row[1] for row in counts), sum(row[2] for row in counts)
    for name, window_count, candidate_count in [*counts[:12], total]:
        saved = f"{1 - candidate_count / window_count:.0%}" if name == "all" and window_count else ""
        print(f"| {name} | {window_count} | {candidate_count} | {saved} |")


def main() -> None:
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as name:
        directory, data = Path(name), os.environ.get("DATAGEN_TEST_DATA")
        compare_with_decoding(directory)
        compare_memory(directory)
        count_vlm_calls(
            [*map(Path, sys.argv[1:])] or [Path(data, "data/videos") if data else directory / "minute.mp4"]
        )


if __name__ == "__main__":
    main()
