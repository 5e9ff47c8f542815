"""What a compose case costs, and how often a reference is rendered against how often it is used.

Run `python -m benchmarks.compose`. It does whole jobs in this process, on one thread, and counts CPU time.
"""

import argparse
import time
from collections import Counter
from typing import Any
from unittest.mock import patch

from blender_scripts.launch import start_blender
from engine.core.job import JobRef
from engine.core.records import CameraRecord, JobRecord
from engine.geometry.camera import Camera
from pipelines.render.config import load_render_config
from pipelines.render.inputs import Inputs
from pipelines.tasks.compose.task import ComposeJob, ComposeTask


def run_timed_job(job: ComposeJob) -> tuple[JobRecord, list[tuple[CameraRecord, float]]]:
    """The record, and the camera and CPU seconds of every image that Cycles was asked for."""
    from blender_scripts.backend import BlenderBackend
    from blender_scripts.rendering.renderer import Renderer

    renders, render = [], Renderer.render

    def render_timed(renderer: Any, camera: Camera, *arguments: Any) -> Any:
        start = time.process_time()
        frame = render(renderer, camera, *arguments)
        renders.append((CameraRecord.create_from_camera(camera), time.process_time() - start))
        return frame

    with patch.object(Renderer, "render", render_timed):
        return job.perform(BlenderBackend("CPU")), renders


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    for option, default in {"objects": "builtin", "size": "256", "quality": "standard"}.items():
        parser.add_argument(f"--{option}", default=default)
    options = vars(parser.parse_args())
    job_count = options.pop("jobs")
    config = load_render_config(None, options)
    task = ComposeTask(config, Inputs.create_from_config(config))
    start_blender(threads=1)

    totals: dict[str, float] = Counter()  # type: ignore[assignment]
    max_render_count = 0
    for index in range(job_count):
        ref, start = JobRef(0, config.seed, index, index), time.process_time()
        record, renders = run_timed_job(task.plan_job(ref))
        cases = task.build_job_pairs(ref, record)
        totals["seconds"] += time.process_time() - start
        totals["cases"] += len(cases)
        uses = Counter(image for case in cases for image in case.columns["reference_images"])
        for view in record.views:
            seconds = [spent for camera, spent in renders if camera == view.camera]
            if "placed" in view.details:
                totals["target seconds"] += sum(seconds)
                continue
            max_render_count = max(max_render_count, len(seconds))
            totals["renders"] += len(seconds)
            totals["uses"] += uses[view.image]
            totals["reference seconds"] += sum(seconds)
            totals["unshared seconds"] += seconds[0] * uses[view.image]

    def format_per_case(seconds: float) -> str:
        return f"{seconds / totals['cases']:.2f}"

    rest = totals["seconds"] - totals["target seconds"] - totals["reference seconds"]
    rows = {
        "Cases": totals["cases"],
        "Renders of references": totals["renders"],
        "Most renders of one reference": max_render_count,
        "Uses of references": totals["uses"],
        "Core-s a case": format_per_case(totals["seconds"]),
        "… rendering its target": format_per_case(totals["target seconds"]),
        "… rendering references": format_per_case(totals["reference seconds"]),
        "… loading, gates and checks": format_per_case(rest),
        "Core-s a case that rendering each use would add": format_per_case(
            totals["unshared seconds"] - totals["reference seconds"]
        ),
    }
    print(f"| {config.size} px, {config.quality} | |\n|---|---|")
    for label, value in rows.items():
        print(f"| {label} | {value} |")


if __name__ == "__main__":
    main()
