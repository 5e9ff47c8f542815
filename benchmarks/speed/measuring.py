"""Runs and measures one benchmark case in a separate process."""

import argparse
import os
import shutil
import sys
from queue import Queue

import numpy as np
from PIL import Image

from benchmarks.speed.cases import BenchmarkCase
from benchmarks.speed.command import time_render
from benchmarks.speed.results import BenchmarkResult
from blender_scripts.launch import start_blender
from engine.dataset.run_directory import RunDirectory


def measure_case(
    case: BenchmarkCase, options: argparse.Namespace, free_cores: "Queue[int]"
) -> BenchmarkResult:
    run = options.out.resolve() / case.name
    shutil.rmtree(run, ignore_errors=True)
    core = free_cores.get()
    os.sched_setaffinity(0, [core])
    try:
        timing = time_render(case.get_render_options(), run)
        start_blender(threads=1)
        from benchmarks.speed.comparison import Comparison

        run_directory = RunDirectory(run)
        view_count = sum(
            len(run_directory.job_store.require_job(ref).views)
            for shard in run_directory.iter_shards()
            for ref in shard.list_job_refs()
        )
        comparison = Comparison(
            case, view_count, options.windows or case.window_count, not options.quality_only
        ).measure_run(run_directory.root)
    finally:
        free_cores.put(core)
    Image.fromarray(np.hstack(comparison.crops)).save(options.out / f"{case.name}.png")
    return BenchmarkResult(
        case,
        timing,
        comparison.get_datagen_measurement(timing.seconds_per_kept_view),
        comparison.get_sweeps(),
        comparison.get_blenderproc_measurement(),
    )


def silence_blender() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
