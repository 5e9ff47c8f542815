"""Measures the flow scores and their CPU time, on edits of known quality made from video frames.

python -m benchmarks.motion_scores VIDEO ... [--flow opencv]
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps

from engine.scoring.metrics.flow import optical_flow
from engine.scoring.metrics.motion import compare_flows, motion_reward

FRAME_TIMES_SECONDS = (0.0, 1.8, 2.0)  # the source, a frame near the target, and the target


def read_test_frames(video: Path) -> list[Image.Image]:
    with av.open(str(video)) as container:
        frames = container.decode(video=0)
        return [
            next(frame for frame in frames if frame.time >= seconds).to_image()
            for seconds in FRAME_TIMES_SECONDS
        ]


def add_noise(image: Image.Image) -> Image.Image:
    pixels = np.asarray(image)
    noise = np.random.default_rng(0).normal(0, 3, pixels.shape)
    return Image.fromarray(np.clip(pixels + noise, 0, 255).astype(np.uint8))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+", help="videos longer than 2 s that show motion")
    parser.add_argument("--flow", default="opencv")
    options = parser.parse_args()
    scores = defaultdict(list)
    for video in options.videos:
        source, near_target, target = read_test_frames(video)
        target_flow = optical_flow(source, target, options.flow)
        edits = {
            "The target": target,
            "The target with grain": add_noise(target),
            "The frame 0.2 s before the target": near_target,
            "The source, mirrored": ImageOps.mirror(source),
            "The source with grain": add_noise(source),
            "The source": source,
        }
        for name, edit in edits.items():
            start = time.process_time()
            flow = optical_flow(source, edit, options.flow)
            alignment, reward = (
                compare_flows(flow, target_flow, "paper").alignment,
                motion_reward(flow, target_flow),
            )
            seconds = time.process_time() - start
            scores[name].append(
                (alignment, motion_reward(flow, target_flow, formula="paper"), reward, seconds)
            )
    print("| Edit | MAS | Reward, paper | Reward, code | CPU s |\n|---|---|---|---|---|")
    for name, rows in scores.items():
        print("| {} | {:.0f} | {:.2f} | {:.2f} | {:.3f} |".format(name, *np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
