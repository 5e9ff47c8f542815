"""Renders for half an hour with one worker, and prints its memory over time.

Run `python -m benchmarks.worker_memory`. Other arguments replace the options of the render.
"""

import argparse
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

DEFAULT_RENDER_OPTIONS = "--scenes indoor --objects builtin --size 256 --quality draft"
PERIOD_COUNT = 6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    options, render = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as run:
        command = [
            Path(sys.executable).with_name("datagen"),
            "render",
            *(render or DEFAULT_RENDER_OPTIONS.split()),
        ]
        driver = psutil.Popen([*command, "--workers", "1", "--pairs", "1000000", "--out", run])
        print("| Until minute | Workers seen | Median MB | Most MB |\n|---|---|---|---|")
        workers: set[int] = set()
        try:
            for period in range(1, PERIOD_COUNT + 1):
                sizes, end = [], time.monotonic() + options.minutes * 60 / PERIOD_COUNT
                while time.monotonic() < end:
                    time.sleep(5)
                    for child in driver.children(recursive=True):
                        with suppress(psutil.Error):
                            if " ".join(child.cmdline()).startswith("ray::Worker"):
                                workers.add(child.pid)
                                sizes.append(child.memory_info().rss / 2**20)
                cells = f"{len(workers)} | {statistics.median(sizes):,.0f} | {max(sizes):,.0f}"
                print(f"| {options.minutes * period / PERIOD_COUNT:.0f} | {cells} |", flush=True)
        finally:
            driver.terminate()
            driver.wait()


if __name__ == "__main__":
    main()
