"""Measures how well the model-free viewpoint error (VE) ranks renders with increasing pose error.

Run `python -m benchmarks.pose_ladder`. Each sweep starts at a pair's target pose, and its other poses are
views that the run does not contain.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from engine.core.job import JobRef
from engine.core.render_backend import EditScope, RenderSettings
from engine.core.scene_state import SceneState
from engine.dataset.rows import build_pair_row
from engine.geometry.orbit import OrbitPose
from engine.imaging.encoding import encode_image
from engine.scoring.datasets.evaluation_dataset import create_cases
from engine.scoring.metrics.localization import estimate_camera_pose
from engine.scoring.metrics.orbit_map import map_orbit, read_row_camera
from engine.scoring.metrics.viewpoint_error import compute_viewpoint_error
from engine.scoring.scorer import Case
from engine.scoring.scorers.camera_scores import FAILED_VE
from pipelines.render.config import load_render_config
from pipelines.render.inputs import Inputs
from pipelines.tasks.camera import CameraTask

POSE_OFFSETS = (0, 1, 2.5, 5, 9, 14, 20, 28)  # degrees, or percent of the distance

Rows = list[dict[str, Any]]


def _remove_depth(rows: Sequence[Any]) -> Rows:
    return [row | {"source_depth": None, "target_depth": None} for row in rows]


SCORER_INPUTS: dict[str, Callable[[Case], Sequence[Any]]] = {
    "a default run": lambda case: _remove_depth(case.orbit),
    "--passes depth": lambda case: case.orbit,
    "one pair alone": lambda case: _remove_depth([case.columns]),
}


@dataclass(frozen=True)
class PoseSweep:
    case: Case
    images: list[bytes]
    true_errors: list[float]

    def measure_errors(self, scorer_input: str) -> list[float | None]:
        """None for an image whose pose estimation failed."""
        views = map_orbit(SCORER_INPUTS[scorer_input](self.case))
        located = (estimate_camera_pose(image, views) for image in self.images)
        return [
            _compute_viewpoint_error(self.case, estimate.world_to_camera) if estimate else None
            for estimate in located
        ]


def compute_rank_correlation(measured: Sequence[float | None]) -> float:
    return spearmanr([FAILED_VE if error is None else error for error in measured], range(len(measured)))[0]


def _compute_viewpoint_error(case: Case, world_to_camera: Any) -> float:
    source, target = (read_row_camera(case.columns, side).world_to_camera for side in ("source", "target"))
    return compute_viewpoint_error(source, target, world_to_camera).total


def render_pose_sweeps(
    scene_source: str, seed: int, size: int, edits: Sequence[str], offsets: Sequence[float] = POSE_OFFSETS
) -> list[PoseSweep]:
    """Renders one orbit, and a sweep for each of `edits`: yaw, pitch or distance. Blender must be started."""
    from blender_scripts.backend import BlenderBackend

    options = {"scenes": scene_source, "size": size, "quality": "draft", "passes": "depth", "seed": seed}
    config, backend, ref = load_render_config(None, options), BlenderBackend("CPU"), JobRef(0, seed, 0, 0)
    pipeline = CameraTask(config, Inputs.create_from_config(config))
    job = pipeline.plan_job(ref)
    record = job.perform(backend)
    cases = list(
        create_cases(
            build_pair_row("camera", seed, ref.seed, record, pair)
            for pair in pipeline.build_job_pairs(ref, record)
        )
    )
    state = SceneState.create_from_scene(backend.load_scene(job.source, reuse=True), ref.seed + 1)
    settings = RenderSettings(config.quality, config.passes)
    sweeps = []
    for edit in edits:
        case = next(case for case in cases if case.columns[f"delta_{edit}"])
        row, target_camera = case.columns, read_row_camera(case.columns, "target")
        pose = {name: row["target_camera"][name] for name in ("yaw", "pitch", "distance")}
        # Move toward the source, like a model that applies too little of the edit.
        step = -np.sign(row[f"delta_{edit}"]) * (pose["distance"] / 100 if edit == "distance" else 1)
        fov = np.degrees(2 * np.arctan(size / 2 / target_camera.focal))
        poses = [OrbitPose(**pose | {edit: pose[edit] + step * offset}) for offset in offsets]
        cameras = [
            offset_pose.create_camera(np.array(row["focus_point"]), fov, target_camera.size)
            for offset_pose in poses
        ]
        frames = backend.render_states(list(map(state.replace_camera, cameras)), EditScope.CAMERA, settings)
        images = [
            encode_image(backend.apply_tone_mapping(frame.color, row["exposure"]), "png") for frame in frames
        ]
        sweeps.append(
            PoseSweep(
                case, images, [_compute_viewpoint_error(case, camera.world_to_camera) for camera in cameras]
            )
        )
    return sweeps


def print_table(sweeps: Sequence[PoseSweep]) -> None:
    print("| Scorer input | Spearman: mean | min | Solved | Median error in VE | CPU seconds per image |")
    print("|---|---|---|---|---|---|")
    for scorer_input in SCORER_INPUTS:
        start = time.process_time()
        measured = [sweep.measure_errors(scorer_input) for sweep in sweeps]
        image_count = sum(map(len, measured))
        seconds = (time.process_time() - start) / image_count
        correlations = list(map(compute_rank_correlation, measured))
        deviations = [
            abs(measured_error - true_error)
            for sweep, errors in zip(sweeps, measured, strict=True)
            for measured_error, true_error in zip(errors, sweep.true_errors, strict=True)
            if measured_error is not None
        ]
        cells = (
            f"{np.mean(correlations):.3f} | {min(correlations):.3f} | "
            f"{len(deviations)} of {image_count} | {np.median(deviations):.4f}"
        )
        print(f"| {scorer_input} | {cells} | {seconds:.2f} |", flush=True)


def main() -> None:
    from blender_scripts.launch import start_blender

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=256)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    start_blender(threads=0)
    edits = "yaw", "pitch", "distance"
    scene_sources = "indoor", "outdoor"
    print_table(
        [
            sweep
            for scene_source in scene_sources
            for sweep in render_pose_sweeps(scene_source, options.seed, options.size, edits)
        ]
    )


if __name__ == "__main__":
    main()
