"""Sends pairs through the real planner, Ray, runner, writer, report and `verify`.

Run `python -m benchmarks.scale` for tiny images at 50,000 and 500,000 pairs (about 8 GB of disk), or
`python -m benchmarks.scale --size 512 --pairs 10000 --rejects 9999` for the rate with whole jobs.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from engine.dataset.run_directory import RunDirectory
from engine.dataset.shards import sum_statistics_by_task

DATAGEN = str(Path(sys.executable).with_name("datagen"))
REAL_PAIRS = 72
# One core renders a 512 px view of `indoor` in 4.5 s, and a view gives two pairs.
WORKER_PAIRS_PER_SECOND = 2 / 4.5


@dataclass
class ResourceUsage:
    """Of one process, without its children."""

    seconds: float = 0
    cpu_seconds: float = 0
    megabytes: float = 0


def measure_command(*command: object) -> ResourceUsage:
    usage, start = ResourceUsage(), time.perf_counter()
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            usage.cpu_seconds = sum(process.cpu_times()[:2])
            usage.megabytes = max(usage.megabytes, process.memory_info().rss / 2**20)
        time.sleep(0.1)
    if process.returncode:
        sys.exit(f"{command} failed")
    usage.seconds = time.perf_counter() - start
    return usage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", default="64")
    parser.add_argument("--pairs", type=int, nargs="+", default=[50_000, 500_000])
    parser.add_argument("--rejects", type=int, default=96, help="the maximum number of rejects per job")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        real, run = Path(temporary_directory, "real"), Path(temporary_directory, "run")
        settings = "--scenes", "indoor", "--quality", "draft", "--size", options.size, "--pairs", REAL_PAIRS
        measure_command(DATAGEN, "render", *settings, "--out", real)
        print("| Pairs | Rejects | Step | Seconds | CPU seconds | Peak MB | Pairs a second | Workers fed |")
        print("|---|---|---|---|---|---|---|---|")
        for pairs in options.pairs:
            steps = {
                "render": measure_command(
                    sys.executable, "-m", "benchmarks.scale.stand_in", real, run, pairs, options.rejects
                )
            }
            steps |= {command: measure_command(DATAGEN, command, run) for command in ("verify", "report")}
            [tally] = sum_statistics_by_task(RunDirectory(run).iter_shards()).values()
            rejects = sum(reasons.total() for reasons in tally.rejects.values())
            for step, usage in steps.items():
                rate = tally.pairs / usage.seconds
                supported_workers = f"{rate / WORKER_PAIRS_PER_SECOND:,.0f}" if step == "render" else ""
                cells = " | ".join(f"{value:,.0f}" for value in (*vars(usage).values(), rate))
                print(
                    f"| {tally.pairs:,} | {rejects:,} | {step} | {cells} | {supported_workers} |", flush=True
                )
            print(
                f"The report is {RunDirectory(run).report_path.stat().st_size / 1e6:.1f} MB.", file=sys.stderr
            )
            shutil.rmtree(run)


if __name__ == "__main__":
    main()
