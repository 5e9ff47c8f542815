"""What a remove or highlight case costs, against a view of the camera task in the same run.

Run `python -m benchmarks.exact_cases`. The seconds are a worker's, for whole jobs, with all that they reject.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.speed.command import time_render
from engine.dataset.run_directory import RunDirectory
from engine.dataset.shards import sum_statistics_by_task

# Pairs that take about one job.
TASK_WEIGHTS = {"camera": 16, "remove": 6, "highlight": 5}
STAGES = ("load", "gate", "render", "check")


def count_kept_cases(run_directory: RunDirectory, task: str) -> int:
    """Includes cases beyond the quota, since their render time is counted."""
    jobs = (
        run_directory.job_store.require_job(ref)
        for shard in run_directory.iter_shards()
        if shard.task == task
        for ref in shard.list_job_refs()
    )
    return sum(
        source.is_kept and target.is_kept
        for job in jobs
        for source, target in zip(job.views[::2], job.views[1::2], strict=True)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", default="indoor")
    parser.add_argument("--size", default="512")
    parser.add_argument("--quality", default="standard")
    parser.add_argument("--jobs", type=int, default=2, help="of each task, roughly")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--out", type=Path, help="keeps the run")
    options = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as temporary_directory:
        config, run = (
            Path(temporary_directory, "shares.toml"),
            options.pop("out") or Path(temporary_directory, "run"),
        )
        config.write_text(
            "[shares]\n" + "".join(f"{task} = {weight}\n" for task, weight in TASK_WEIGHTS.items())
        )
        pairs = options.pop("jobs") * sum(TASK_WEIGHTS.values())
        time_render(options | {"config": config, "tasks": ",".join(TASK_WEIGHTS), "pairs": pairs}, run)
        run_directory = RunDirectory(run)
        statistics = sum_statistics_by_task(run_directory.iter_shards())
        counts = {task: count_kept_cases(run_directory, task) for task in ("remove", "highlight")}
    counts = {"camera": statistics["camera"].kept_views} | counts
    seconds_per_view = sum(statistics["camera"].seconds.values()) / counts["camera"]
    print(f"| Task | Jobs | Views or cases | {' | '.join(STAGES)} | Seconds each | Camera views each |")
    print("|---" * (5 + len(STAGES)) + "|")
    for task, count in counts.items():
        stages = [statistics[task].seconds.get(stage, 0) / count for stage in STAGES]
        cells = " | ".join(f"{value:.2f}" for value in (*stages, sum(stages), sum(stages) / seconds_per_view))
        print(f"| {task} | {statistics[task].jobs} | {count} | {cells} |")


if __name__ == "__main__":
    main()
