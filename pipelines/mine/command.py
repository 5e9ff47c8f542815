"""`datagen mine`: plans and executes one job per video."""

import hashlib
import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from engine.dataset.run_directory import RunDirectory
from engine.errors import UsageError
from engine.models.client import CachedModelClient
from engine.runtime.run_plan import RunPlan
from engine.runtime.runner import check_quotas_not_reduced
from engine.runtime.workers.startup import WorkerSpec
from engine.text import format_count, format_list
from engine.video.checks.triplet_evaluator import TripletEvaluator
from engine.video.image_sequences import DEFAULT_FPS, ImageSequence
from engine.video.sources import find_videos
from pipelines.mine.config import MineConfig
from pipelines.mine.origins import Assignments, OriginStore
from pipelines.runs.run_command import LogCallback, RunCommand
from pipelines.settings.run_settings import MAX_PAIR_COUNT
from pipelines.tasks.motion import MotionTask, VideoInputs

if TYPE_CHECKING:
    from engine.runtime.workers.pool import WorkerPool

# A key of `versions` in run.json. A run without it keeps the inputs and origins of release 0.2.0.
FINGERPRINT_VERSION_KEY = "footage_fingerprint"
HEARTBEAT_TIMEOUT_SECONDS = 600
WORKER_MEMORY_BYTES = 2**30
MAX_LISTED_REASONS = 3


class VideoBackend:
    """The worker backend for mining. Workers decode videos in parallel, each on one thread."""

    device = "CPU"

    def __init__(self, threads: int, use_gpu: bool) -> None:
        cv2.setNumThreads(1)


class MineCommand(RunCommand[MineConfig]):
    command, summary_verb, settings_class = "mine", "Decoded", MineConfig
    libraries = ("av",)

    def __init__(self, config: MineConfig) -> None:
        inputs, run_directory = [Path(path) for path in config.videos], RunDirectory(config.output_directory)
        inventory = find_videos(inputs, config.fps or DEFAULT_FPS, run_directory.root)
        is_legacy = (
            run_directory.info_path.is_file()
            and FINGERPRINT_VERSION_KEY not in run_directory.read_info().versions
        )
        if is_legacy:
            inventory.restrict_to_legacy_formats(inputs)
        self._videos = videos = inventory.videos
        sequence_count = sum(isinstance(video.source, ImageSequence) for video in videos)
        if config.fps and not sequence_count:
            raise UsageError("--fps applies only to numbered frames, and the inputs have none. Remove it.")
        contents = json.dumps([(video.name, video.content_hash) for video in videos])
        super().__init__(
            config,
            {"videos": hashlib.sha256(contents.encode()).hexdigest()},
            {video.content_hash: video.paths for video in videos},
        )
        if inventory.skipped:
            self.notices.append(inventory.describe_skipped())
        if sequence_count and not config.fps:
            self.notices.append(
                f"Reading {format_count(sequence_count, 'frame sequence')} "
                f"at {DEFAULT_FPS:g} frames a second. "
                "Set --fps if the frame rate differs."
            )
        if not is_legacy:
            self.info.versions[FINGERPRINT_VERSION_KEY] = "1"
        self._origin_store = OriginStore(config, videos)
        self._build_plan({} if is_legacy else self._origin_store.read_assignments())
        check_quotas_not_reduced(self.plan, self.run_directory)

    @classmethod
    def create_pairing_task(cls, config: MineConfig, task_name: str) -> MotionTask:
        return MotionTask(config, VideoInputs((), {}))

    @classmethod
    def create_evaluator(cls, config: MineConfig, run_directory: RunDirectory) -> TripletEvaluator:
        return TripletEvaluator(config.get_model_names().get("vlm"), config.limits)

    def execute(self, log_message: LogCallback) -> list[str]:
        shortfalls = super().execute(log_message)
        pair_count, load_failures, check_rejects = 0, Counter[str](), Counter[str]()
        for shard in self.run_directory.iter_shards():
            pair_count += shard.statistics.pairs
            for stage, reasons in shard.statistics.rejects.items():
                (load_failures if stage == "load" else check_rejects).update(reasons)
        if load_failures:
            log_message(
                f"Some video could not be used: {_format_reason_counts(load_failures)}. "
                f"The report names the files."
            )
        if not pair_count:
            return [
                *shortfalls,
                f"No pair was found: {_format_reason_counts(check_rejects + load_failures)}.",
            ]
        if pair_count < self.config.pairs < MAX_PAIR_COUNT:
            shortfalls.append(
                f"The videos yielded only {pair_count:,} of {self.config.pairs:,} requested pairs."
            )
        if not self.config.checks:
            log_message(
                "These pairs have no instruction yet. `datagen filter RUN --vlm MODEL --out DIR` adds it."
            )
        return shortfalls

    def _build_plan(self, assignments: Assignments | None) -> None:
        config, self._has_origins = self.config, assignments is not None
        self.plan = RunPlan(
            (MotionTask(config, VideoInputs(self._videos, assignments or {})),),
            (config.pairs,),
            config.shard_size,
            config.test_fraction,
            has_model_checks=bool(config.checks),
            job_count=len(self._videos),
        )

    @property
    def _is_planned(self) -> bool:
        return self._has_origins

    def _prepare_plan(self, pool: "WorkerPool", client: CachedModelClient, log_message: LogCallback) -> None:
        assignments = self._origin_store.compute_assignments(pool)
        for video in self._videos:
            if names := (assignment := assignments[video.content_hash]).shares_footage_with:
                outcome = "is left out" if assignment.is_excluded else "gets the same origin"
                log_message(
                    f"{video.name!r} shares footage with {format_list([*map(repr, names)])}, and {outcome}."
                )
        self._build_plan(assignments)

    def _build_worker_spec(self) -> WorkerSpec:
        return WorkerSpec(VideoBackend, HEARTBEAT_TIMEOUT_SECONDS, WORKER_MEMORY_BYTES, uses_gpus=False)


def _format_reason_counts(reasons: Counter[str]) -> str:
    descriptions = [f"{count:,} {reason}" for reason, count in reasons.most_common(MAX_LISTED_REASONS)]
    other_count = reasons.total() - sum(count for _, count in reasons.most_common(MAX_LISTED_REASONS))
    return format_list([*descriptions, f"{other_count:,} more"] if other_count else descriptions)
