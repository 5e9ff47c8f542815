"""Times each export against a copy of its output files, and measures peak memory at two run sizes.

Run `python -m benchmarks.export`. The run is made of noisy JPEGs of the size of real renders.
Both sides write the same files, read from the page cache, and end when their bytes are on the disk.
An export also decompresses the run. Interpreter startup is not counted.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from engine.export.formats import FORMATS
from engine.imaging.encoding import encode_image
from pipelines.runs.export import ExportSettings, export_runs
from tests.support.written_runs import build_image_cell, build_label_row, write_run

VIEW_COUNT = 64
VIEWS_PER_JOB, PAIRS_PER_JOB = 12, 24
PEAK_MEMORY_SCRIPT = """
import sys
from pipelines.cli import cli
cli(sys.argv[1:], standalone_mode=False)
print(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
"""


def write_synthetic_run(root: Path, pair_count: int, side: int) -> None:
    rng = np.random.default_rng(0)
    views = [
        encode_image(rng.integers(122, 134, (side, side, 3), np.uint8), "jpeg") for _ in range(VIEW_COUNT)
    ]

    def get_view_cell(pair_index: int, view_offset: int) -> dict[str, object]:
        """As in an orbit, several pairs of a job share each view."""
        job, view_index = pair_index // PAIRS_PER_JOB, (pair_index + view_offset) % VIEWS_PER_JOB
        return build_image_cell(views[(job * VIEWS_PER_JOB + view_index) % VIEW_COUNT])

    rows = (
        build_label_row("camera", pair_index)
        | {"source_image": get_view_cell(pair_index, 0), "target_image": get_view_cell(pair_index, 5)}
        for pair_index in range(pair_count)
    )
    write_run(root, rows, shard_size=1000, job_size=PAIRS_PER_JOB)


def measure_min_seconds(operation: Callable[[], object], output_directory: Path, repeat_count: int) -> float:
    """Deletes the previous output before each repeat, because a VM is slow to allocate untouched memory."""
    times = []
    for _ in range(repeat_count):
        shutil.rmtree(output_directory, ignore_errors=True)
        os.sync()
        start = time.perf_counter()
        operation()
        os.sync()
        times.append(time.perf_counter() - start)
    return min(times)


def measure_peak_megabytes(run: Path, output_directory: Path) -> float:
    command = [sys.executable, "-c", PEAK_MEMORY_SCRIPT, "export", str(run), "--out", str(output_directory)]
    command += ["--format", "webdataset"]
    return int(subprocess.run(command, check=True, capture_output=True).stdout.split()[-1]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=1500)
    parser.add_argument("--size", type=int, default=512)
    parser.add_argument("--repeats", type=int, default=4, help="the minimum time is reported")
    parser.add_argument("--many", type=int, default=50_000, help="pair count of the memory benchmark")
    parser.add_argument("--run", type=Path, help="a real run to time instead")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        run, output_directory, copy_directory = (
            options.run or Path(temporary_directory, "run"),
            Path(temporary_directory, "out"),
            Path(temporary_directory, "copy"),
        )
        if not options.run:
            write_synthetic_run(run, options.pairs, options.size)
        print("| Format | MB | Export, MB/s | `cp -r`, MB/s | Ratio |\n|---|---:|---:|---:|---:|")
        for name in FORMATS:
            export = partial(export_runs, [run], output_directory, ExportSettings(name, split="all"))
            copy_files = partial(
                subprocess.run, ["cp", "-r", "--reflink=never", output_directory, copy_directory], check=True
            )
            times = (
                measure_min_seconds(export, output_directory, options.repeats),
                measure_min_seconds(copy_files, copy_directory, options.repeats),
            )
            size = sum(path.stat().st_size for path in output_directory.rglob("*") if path.is_file()) / 1e6
            export_rate, copy_rate = size / np.array(times)
            print(
                f"| `{name}` | {size:.0f} | {export_rate:.0f} | {copy_rate:.0f} | "
                f"{export_rate / copy_rate:.2f} |",
                flush=True,
            )
        if options.many:
            print("\n| Pairs | Peak memory, MB |\n|---:|---:|")
            for pair_count in (options.many // 10, options.many):
                small_run = Path(temporary_directory, f"small-{pair_count}")
                write_synthetic_run(small_run, pair_count, 8)
                print(
                    f"| {pair_count:,} | {measure_peak_megabytes(small_run, small_run / 'export'):.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
