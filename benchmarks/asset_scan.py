"""Scans a directory of distinct small models three times: new, unchanged, and with a few files changed.

Reports the files that each scan read, and the driver's memory during the scan.
"""

import argparse
import tempfile
import threading
import time
from pathlib import Path

import psutil

from pipelines.assets.scan import ScanSummary, scan_directory

FILES_PER_DIRECTORY = 100
CHANGED_FILE_COUNT = 10
PREVIEW_COUNT = 10
MEGABYTE = 1e6


def write_model(directory: Path, index: int, height: float) -> None:
    path = directory / f"{index // FILES_PER_DIRECTORY:03}" / f"wedge_{index:05}.obj"
    path.parent.mkdir(exist_ok=True)
    path.write_text(
        f"v 0 0 0\nv {1 + index} 0 0\nv 0 0 50\nv 0 {height} 0\nf 1 2 3\nf 1 4 2\nf 1 3 4\nf 2 4 3\n"
    )


def measure_scan(label: str, directory: Path, worker_count: int | None) -> ScanSummary:
    driver = psutil.Process()
    peak_bytes, memory_by_progress, finished = driver.memory_info().rss, {}, threading.Event()

    def monitor_peak_memory() -> None:
        nonlocal peak_bytes
        while not finished.wait(0.05):
            peak_bytes = max(peak_bytes, driver.memory_info().rss)

    def record_memory(completed_count: int, total_count: int) -> None:
        if completed_count * 10 % total_count < 10 and completed_count * 10 >= total_count:
            max_worker_bytes = max(child.memory_info().rss for child in driver.children(recursive=True))
            memory_by_progress[completed_count] = driver.memory_info().rss, max_worker_bytes

    initial_bytes, start = driver.memory_info().rss, time.perf_counter()
    threading.Thread(target=monitor_peak_memory, daemon=True).start()
    summary = scan_directory(
        directory, directory / "manifest.jsonl", PREVIEW_COUNT, worker_count, progress=record_memory
    )
    finished.set()
    print(
        f"{label}: {time.perf_counter() - start:.1f} s, {summary.listed_count:,} "
        f"listed, {summary.hashed_count:,} read, "
        f"{summary.imported_count:,} imported, {summary.invalid_count} faults; "
        f"driver {initial_bytes / MEGABYTE:.0f} MB before, {peak_bytes / MEGABYTE:.0f} MB at its peak"
    )
    if summary.imported_count > CHANGED_FILE_COUNT:
        for completed_count, (driver_bytes, worker_bytes) in memory_by_progress.items():
            print(
                f"  after {completed_count:>6,} files: driver {driver_bytes / MEGABYTE:.0f} MB, "
                f"worker {worker_bytes / MEGABYTE:.0f} MB"
            )
    return summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        for index in range(options.files):
            write_model(directory, index, height=50)
        measure_scan("First scan", directory, options.workers)
        measure_scan("Nothing changed", directory, options.workers)
        for index in range(options.files)[-CHANGED_FILE_COUNT:]:
            write_model(directory, index, height=75)
        measure_scan(f"{CHANGED_FILE_COUNT} files changed", directory, options.workers)


if __name__ == "__main__":
    main()
