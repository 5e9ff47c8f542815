"""`datagen render`: resolves the inputs, plans the tasks and executes their jobs."""

import math
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from assets_manifest.listing import MAX_NAMES_IN_NOTICE, FileListing
from engine.core.task import Task
from engine.dataset.run_directory import RunDirectory
from engine.imaging.frame import SAMPLES
from engine.imaging.sizes import parse_sizes
from engine.models.client import CachedModelClient
from engine.runtime.background_service import start_background_service
from engine.runtime.model_check_evaluator import ViewEvaluator
from engine.runtime.run_plan import RunPlan
from engine.runtime.runner import check_quotas_not_reduced
from engine.runtime.workers.startup import WorkerSpec
from engine.text import format_count
from pipelines.plugins.loading import load_render_tasks
from pipelines.render.config import RenderConfig
from pipelines.render.inputs import Inputs
from pipelines.render.labeling import AssetLabeler, read_label_check_results
from pipelines.render.unused_settings import reject_unused_settings
from pipelines.render.workers import build_blender_worker_spec
from pipelines.runs.run_command import LogCallback, RunCommand
from pipelines.tasks.selection import allocate_quotas, select_tasks

if TYPE_CHECKING:
    from engine.runtime.workers.pool import WorkerPool

BYTES_PER_PIXEL = {"jpeg": 0.36, "png": 1.2, "webp": 0.95}
# The heartbeat timeout: time to load a heavy scene, plus ten times its render time on one core.
BASE_TIMEOUT_SECONDS, TIMEOUT_SECONDS_PER_MEGASAMPLE = 600, 70

# Pairing reads only job records, so it works even if the assets were deleted.
EMPTY_INPUTS = Inputs((), (), (), ())


class RenderCommand(RunCommand[RenderConfig]):
    command, summary_verb, settings_class = "render", "Rendered", RenderConfig
    libraries = ("bpy", "embreex")

    def __init__(self, config: RenderConfig) -> None:
        listings: list[tuple[str, FileListing]] = []
        inputs = Inputs.create_from_config(config, lambda option, listing: listings.append((option, listing)))
        super().__init__(
            config, inputs.compute_digests(), inputs.get_files_by_hash(), inputs.get_metadata_digests()
        )
        self._labeler = AssetLabeler(inputs, self.run_directory, self.info.models.get("vlm"))
        self._build_plan()
        # Earlier releases ignored such settings, and their runs must still resume.
        if not self.run_directory.info_path.exists():
            reject_unused_settings(config, [task.name for task in self.plan.tasks])
        unused = _describe_unused_files(listings, MAX_NAMES_IN_NOTICE)
        self._unabridged_notices = [
            text for text in _describe_unused_files(listings, None) if text not in unused
        ]
        listing_notices = dict.fromkeys(notice for _, listing in listings for notice in listing.notices)
        self.notices = [*listing_notices, *unused, *self.notices]

    @classmethod
    def create_pairing_task(cls, config: RenderConfig, task_name: str) -> Task:
        return load_render_tasks(config.plugin)[task_name](config, EMPTY_INPUTS)

    @classmethod
    def create_evaluator(cls, config: RenderConfig, run_directory: RunDirectory) -> ViewEvaluator:
        return ViewEvaluator(
            config.get_model_names(), config.limits, config.rewrite, read_label_check_results(run_directory)
        )

    @property
    def _is_planned(self) -> bool:
        return not self._labeler.pending_assets

    def describe_plan(self) -> list[str]:
        """Returns the lines that --dry-run prints: the plan and its estimated size."""
        config = self.config
        lines = [f"Plan for {self.run_directory.root}, seed {config.seed}:"]
        image_count = 0
        for task, quota in zip(self.plan.tasks, self.plan.quotas, strict=True):
            job_count = math.ceil(quota / task.pairs_per_job)
            view_count = job_count * task.views_per_job
            shard_count = math.ceil(job_count / self.plan.get_jobs_per_shard(task))
            image_count += 3 * view_count  # under views/, and in both image columns
            lines.append(
                f"  {task.name}: {format_count(quota, 'pair')} from at "
                f"least {format_count(view_count, 'view')} "
                f"in {format_count(job_count, 'job')} and {format_count(shard_count, 'shard')}"
            )
        megabytes = image_count * self._get_max_megapixels() * BYTES_PER_PIXEL[config.image_format]
        disk_size = f"{megabytes / 1000:,.1f} GB" if megabytes >= 1000 else f"{math.ceil(megabytes)} MB"
        unlabeled_count = len(self._labeler.pending_assets)
        return [
            *lines,
            f"  pictures: size {config.size}, {config.quality} quality, {config.image_format}",
            *(f"  {role} check: {model}" for role, model in self.info.models.items()),
            *(
                [f"  labels: the VLM is asked about {format_count(unlabeled_count, 'object')} first"]
                if unlabeled_count
                else []
            ),
            f"  disk: roughly {disk_size}",
            *self._unabridged_notices,
        ]

    def _build_plan(self) -> None:
        """Until the VLM has labelled the objects, the plan assumes that each has a front."""
        config, inputs = self.config, self._labeler.build_labeled_inputs()
        task_classes, self.notices = select_tasks(
            load_render_tasks(config.plugin), config, inputs, self._labeler.list_notices()
        )
        tasks = tuple(task_class(config, inputs) for task_class in task_classes)
        quotas = allocate_quotas(
            config.pairs, [config.shares.get(task_class.name, 1) for task_class in task_classes]
        )
        self.plan = RunPlan(tasks, quotas, config.shard_size, config.test_fraction, bool(config.checks))
        check_quotas_not_reduced(self.plan, self.run_directory)

    def _prepare_plan(self, pool: "WorkerPool", client: CachedModelClient, log_message: LogCallback) -> None:
        self._labeler.label_pending_assets(pool, client, log_message)
        self._build_plan()
        for notice in self.notices:
            log_message(notice)

    def _build_worker_spec(self) -> WorkerSpec:
        megapixels = self._get_max_megapixels()
        timeout_seconds = (
            BASE_TIMEOUT_SECONDS + TIMEOUT_SECONDS_PER_MEGASAMPLE * SAMPLES[self.config.quality] * megapixels
        )
        return build_blender_worker_spec(timeout_seconds, megapixels)

    def _start_services(self) -> AbstractContextManager[None]:
        background_model = self.config.background_model
        return (
            start_background_service(background_model, self.run_directory.log_path, self.config.sampling)
            if background_model
            else nullcontext()
        )

    def _get_max_megapixels(self) -> float:
        return max(width * height for width, height in parse_sizes(self.config.size)) / 1e6


def _describe_unused_files(listings: list[tuple[str, FileListing]], max_names: int | None) -> list[str]:
    """A file that one path excludes counts as used if another path supplies it."""
    used = {
        entry.file.path
        for _, listing in listings
        for entry in listing.entries
        if entry.file.path not in listing.unused
    }
    notices = []
    for option, listing in listings:
        unused = {path: cause for path, cause in listing.unused.items() if path not in used}
        if lines := listing.describe_files(unused, "not used", max_names):
            notices.append(f"--{option}: " + "\n".join(lines))
    return notices
