"""Times each command's overhead on a small run and a large run, and compares worker counts.

Run `python -m benchmarks.commands SMALL_RUN LARGE_RUN`.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.speed.command import time_render
from engine.dataset.run_directory import RunDirectory


def time_command(label: str, *arguments: object) -> None:
    start = time.perf_counter()
    command = [Path(sys.executable).with_name("datagen"), *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)
    print(f"| {label} | {time.perf_counter() - start:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+", help="finished runs")
    parser.add_argument("--pairs", type=int, default=48, help="for comparing workers with threads")
    options = parser.parse_args()
    print("| Command | Seconds |\n|---|---|")
    time_command("`--help`", "--help")
    time_command("`doctor`", "doctor")
    for pair_count in (200, 500_000):
        render_arguments = ("--scenes", "indoor", "--objects", "builtin", "--pairs", pair_count)
        time_command(f"`render --dry-run`, {pair_count:,} pairs", "render", *render_arguments, "--dry-run")
    with tempfile.TemporaryDirectory() as temporary_directory:
        for index, run in enumerate(options.runs):
            pair_count = sum(shard.statistics.pairs for shard in RunDirectory(run).iter_shards())
            time_command(f"`report`, {pair_count:,} pairs", "report", run)
            time_command(
                f"`filter`, {pair_count:,} pairs",
                "filter",
                run,
                "--out",
                Path(temporary_directory, f"filtered-{index}"),
            )
        for worker_count in (2, 1):
            render_options = {"scenes": "indoor", "pairs": options.pairs, "workers": worker_count}
            seconds = time_render(
                render_options, Path(temporary_directory, f"workers-{worker_count}")
            ).seconds
            print(f"| `render --workers {worker_count}`, {options.pairs} pairs | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
