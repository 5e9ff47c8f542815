"""Writes the report of a synthetic run of 500,000 pairs and 2 million rejects, and opens it in Chromium.

Run `python -m benchmarks.report`. The run has all seven tasks and every check. Its images are renders at
512 px. A task's shards hard-link one pair file, but each has separate rejects and origins.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from playwright.sync_api import sync_playwright

from engine.core.check import Check
from engine.dataset.run_directory import RunDirectory
from engine.dataset.schema import REJECTS
from engine.imaging.encoding import decode_image, encode_image, encode_thumbnail
from tests.support.catalog import load_builtin_checks
from tests.support.reported_runs import (
    build_orbit_camera,
    build_reject_row,
    create_empty_run,
    write_shard,
    write_shard_file,
    write_shard_record,
)
from tests.support.written_runs import TASKS, build_image_cell, build_label_row

PAIRS_PER_SHARD, REJECTS_PER_SHARD, JOBS_PER_SHARD, CHECKS_PER_TASK = 1000, 4000, 100, 14
PAIRS_PER_VIEW = 10
RENDER_PATHS = sorted(Path(__file__).with_name("planted_faults").glob("*-clean.jpg"))
FIRST_PAINT_SCRIPT = (
    "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
)
PEAK_MEMORY_SCRIPT = """
import sys
from pipelines.cli import cli
cli(["report", sys.argv[1]], standalone_mode=False)
print(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
"""


def generate_unique_images() -> Iterator[bytes]:
    """Yields distinct images, so that the page cannot deduplicate them."""
    renders = [np.asarray(decode_image(path.read_bytes()).resize((512, 512))) for path in RENDER_PATHS]
    for index in count():
        yield encode_image(np.roll(renders[index % len(renders)], index, axis=1), "jpeg")


def build_shard_rows(
    task: str, checks: list[Check[Any]], images: Iterator[bytes]
) -> tuple[list[Any], pa.Table]:
    rng = np.random.default_rng(0)
    views = [build_image_cell(next(images)) for _ in range(PAIRS_PER_SHARD // PAIRS_PER_VIEW + 1)]
    previews = [build_image_cell(encode_thumbnail(view["bytes"])) for view in views]
    cameras = [build_orbit_camera(*rng.uniform((-180, 2), (180, 56)), size=(512, 512)) for _ in range(97)]

    def sample_score(check: Check[Any], passes: bool) -> float:
        margin = (check.limit or 1) * rng.uniform(0.06, 1)
        return check.limit + (margin if passes != check.is_upper_bound else -margin)

    pairs = []
    for index in range(PAIRS_PER_SHARD):
        view, scores = index // PAIRS_PER_VIEW, [(check.name, sample_score(check, True)) for check in checks]
        sides = [
            {"image": side, "check": name, "score": value}
            for side in ("source", "target")
            for name, value in scores
        ]
        row = {"source_image": views[view], "target_image": views[view + 1], "checks": sides}
        row |= {"target_camera": cameras[index % 97], "target_box": [90, 90, 300, 400]}
        pairs.append(build_label_row(task, index) | row)
    rejects = []
    for index in range(REJECTS_PER_SHARD):
        job, index_in_job = divmod(index, REJECTS_PER_SHARD // JOBS_PER_SHARD)
        passed, check = (
            checks[: (job + index_in_job % 6) % len(checks)],
            checks[(job + index_in_job % 6) % len(checks)],
        )
        row = build_reject_row(
            check.name, sample_score(check, False), origin=f"scene-{job}", job=job, subject=f"thing {job}"
        )
        row["figures"][:0] = [
            {"check": passed_check.name, "score": passed_check.limit, "limit": passed_check.limit}
            for passed_check in passed
        ]
        rejects.append(
            row | {"pose": cameras[index % 97], "thumbnail": previews[job] if index_in_job < 6 else None}
        )
    return pairs, pa.Table.from_pylist(rejects, REJECTS)


def write_synthetic_run(root: Path, shard_count: int) -> RunDirectory:
    run_directory, images, checks = (
        create_empty_run(root),
        generate_unique_images(),
        list(load_builtin_checks().values()),
    )
    for task_index, task in enumerate(TASKS):
        task_checks = [
            checks[(task_index * CHECKS_PER_TASK + offset) % len(checks)] for offset in range(CHECKS_PER_TASK)
        ]
        pairs, rejects = build_shard_rows(task, task_checks, images)
        first_shard = write_shard(run_directory, task_index, task, pairs, rejects)
        for shard_index in range(task_index + len(TASKS), shard_count, len(TASKS)):
            path = run_directory.get_data_path(task, "train", shard_index)
            os.link(root / first_shard.files[0].path, path)
            origins = pc.binary_join_element_wise(rejects["origin"], str(shard_index), "-")
            renamed = rejects.drop_columns(["origin", "label"])
            renamed = renamed.append_column("origin", origins).append_column("label", origins)
            files = [
                first_shard.files[0].model_copy(update={"path": path.relative_to(root).as_posix()}),
                write_shard_file(
                    run_directory, run_directory.get_rejects_path(shard_index), None, renamed, 2000
                ),
            ]
            write_shard_record(
                run_directory, first_shard.model_copy(update={"index": shard_index, "files": files})
            )
    return run_directory


def measure_report_command(run_directory: RunDirectory) -> str:
    start = time.perf_counter()
    result = subprocess.run(
        [sys.executable, "-c", PEAK_MEMORY_SCRIPT, run_directory.root], capture_output=True, check=True
    )
    return f"{time.perf_counter() - start:.1f} s, {int(result.stdout.split()[-1]) / 1000:.0f} MB of memory"


def measure_page_loads(run_directory: RunDirectory) -> Iterator[tuple[str, str]]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for view in ("overview", "rejects", "thresholds", "pairs"):
            page = browser.new_page()
            page.goto(f"{run_directory.report_path.as_uri()}#view={view}")
            yield f"Opens at {view}", f"{page.evaluate(FIRST_PAINT_SCRIPT) / 1000:.2f} s"
            page.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--shards", type=int, default=500, help="shard count, at 1,000 pairs each; at least 7"
    )
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_directory = write_synthetic_run(Path(temporary_directory, "run"), parser.parse_args().shards)
        rows = [
            ("Pairs", f"{sum(shard.statistics.pairs for shard in run_directory.iter_shards()):,}"),
            ("First report", measure_report_command(run_directory)),
            ("Second report", measure_report_command(run_directory)),
            ("Size", f"{run_directory.report_path.stat().st_size / 1e6:.1f} MB"),
            *measure_page_loads(run_directory),
        ]
    for name, value in rows:
        print(f"{name:<22}{value}")


if __name__ == "__main__":
    main()
