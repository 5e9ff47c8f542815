"""The base class of `render` and `mine`, which executes a plan into a run directory."""

import pkgutil
import platform
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import replace
from importlib.metadata import distributions
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from assets_manifest.backgrounds import DIFFUSERS
from engine.core.input_cache import find_readable_inputs
from engine.core.task import Task
from engine.dataset.card import lock_and_update_card
from engine.dataset.input_index import build_input_index
from engine.dataset.run_compatibility import check_usable
from engine.dataset.run_directory import RunDirectory
from engine.dataset.run_info import RunInfo
from engine.models.client import CachedModelClient
from engine.models.registry import get_library_versions, require_extras, start_models
from engine.report.page import write_report
from engine.runtime.model_check_executor import ModelCheckEvaluator, ModelCheckExecutor
from engine.runtime.progress import show_progress
from engine.runtime.repair import create_repair_schedulers, find_damage
from engine.runtime.run_plan import RunPlan
from engine.runtime.runner import Runner
from engine.runtime.workers.capacity import describe_allocations
from engine.runtime.workers.input_server import start_input_file_server
from engine.runtime.workers.startup import WorkerSpec, start_worker_pool
from engine.text import format_count, format_list
from pipelines.plugins.loading import load_plugins
from pipelines.settings.run_settings import RunSettings
from pipelines.tasks.catalog import load_builtin_catalog

if TYPE_CHECKING:
    from engine.runtime.workers.pool import WorkerPool

COMMAND_CLASSES = {
    "render": "pipelines.render.command:RenderCommand",
    "mine": "pipelines.mine.command:MineCommand",
}
LIBRARIES = ("datagen", "numpy", "pillow", "pyarrow", "ray")

LogCallback = Callable[[str], None]


class RunCommand[Settings: RunSettings](ABC):
    """The constructor validates the settings, inputs and output directory, and writes nothing.

    A subclass is constructed from its settings alone, and sets `plan`.
    """

    command: ClassVar[str]
    summary_verb: ClassVar[str]  # past tense, for the summary message
    settings_class: type[Settings]
    libraries: ClassVar[tuple[str, ...]]  # additional libraries whose versions affect the rows
    plan: RunPlan

    def __init__(
        self,
        config: Settings,
        digests: dict[str, str],
        files: Mapping[str, tuple[Path, ...]],
        metadata_digests: Mapping[str, str] | None = None,
    ) -> None:
        """`digests` is keyed by option. `files`, the inputs that workers may request, by content hash.

        `metadata_digests` holds a hash of each file's manifest metadata, also keyed by content hash.
        """
        require_extras(config, config.checks)
        self.config, self._files = config, files
        self.notices: list[str] = []
        self.run_directory = RunDirectory(config.output_directory)
        self.info = RunInfo(
            command=self.command,
            config=config.dump_stored_settings(),
            inputs=digests,
            versions={"python": platform.python_version()}
            # A dry run also works on a Python that has neither bpy nor Ray.
            | {
                name: distribution.version
                for name in (*LIBRARIES, *self.libraries)
                for distribution in islice(distributions(name=name), 1)
            }
            | get_library_versions(config, config.checks),
            models=config.get_model_names(),
            plugins=[plugin.record for plugin in load_plugins(config.plugin)],
        )
        input_paths = [path for _, path in list_input_paths(config)]
        self._input_index = build_input_index(files, input_paths, metadata_digests or {})
        check_usable(self.run_directory, self.info, self._input_index)

    @classmethod
    @abstractmethod
    def create_pairing_task(cls, config: Settings, task_name: str) -> Task:
        """Returns a task that only builds pairs from committed jobs, and so needs no input file."""

    @classmethod
    @abstractmethod
    def create_evaluator(cls, config: Settings, run_directory: RunDirectory) -> ModelCheckEvaluator: ...

    @abstractmethod
    def _build_worker_spec(self) -> WorkerSpec: ...

    def execute(self, log_message: LogCallback) -> list[str]:
        """Runs the remaining work. Returns a message for each task that stopped early."""
        with lock_and_update_card(self.run_directory, self.info, catalog=load_builtin_catalog()):
            self.run_directory.info_store.write_input_index(self._input_index)
            shortfalls = self._repair_shards(log_message)
            shortfalls += self.run_jobs(lambda: Runner(self.plan, self.run_directory), log_message).shortfalls
            self.run_directory.mark_finished()
        write_report(self.run_directory, load_builtin_catalog())
        return shortfalls

    def _repair_shards(self, log_message: LogCallback) -> list[str]:
        """Returns a message for each shard that could not be repaired."""
        run_directory = self.run_directory
        if not (shard_count := len(run_directory.shard_store.list_indices())):
            return []
        with show_progress(shard_count, 0, "shards checked") as on_progress:
            damage = find_damage(run_directory, self.plan.has_model_checks, on_progress)
        if not (shard_indices := damage.get_shard_indices()):
            return []
        log_message(
            f"Repairing damaged or missing files of shard {format_list(list(map(str, shard_indices)))}."
        )
        return self.run_jobs(
            lambda: Runner(
                self.plan, run_directory, create_repair_schedulers(self.plan, run_directory, damage)
            ),
            log_message,
        ).shortfalls

    def run_jobs(self, create_runner: Callable[[], Runner], log_message: LogCallback) -> Runner:
        """Starts workers and models only if jobs remain. The caller must hold the directory's lock."""
        config, log_path = self.config, self.run_directory.log_path
        runner = create_runner() if self._is_planned else None
        if runner and not runner.remaining_job_count:
            return runner
        if runner and runner.committed_pair_count:
            log_message(f"Resuming from {format_count(runner.committed_pair_count, 'finished pair')}.")
        with ExitStack() as stack:
            job_count = runner.remaining_job_count if runner else None
            worker_spec = self._build_worker_spec()
            worker_spec = replace(
                worker_spec,
                heartbeat_timeout_seconds=config.hang_timeout or worker_spec.heartbeat_timeout_seconds,
            )
            pool = stack.enter_context(
                start_worker_pool(worker_spec, log_path, config.workers, job_count, config.address)
            )
            pool.on_notice = log_message
            pool.inputs = find_readable_inputs(self._files)
            if config.address:
                stack.enter_context(start_input_file_server(self._files))
            client = stack.enter_context(start_models(config, config.checks, log_path, log_message))
            stack.enter_context(self._start_services())
            log_message(describe_allocations(pool.allocations, config.workers, bool(config.address)))
            if runner is None:
                self._prepare_plan(pool, client, log_message)
                runner = create_runner()
            executor = None
            if config.checks:
                evaluator = self.create_evaluator(config, self.run_directory)
                executor = stack.enter_context(
                    closing(ModelCheckExecutor(self.run_directory, evaluator, client, config.job_concurrency))
                )
            total, unit = runner.get_progress_total()
            get_count = (lambda: runner.committed_pair_count) if unit == "pairs" else None
            with show_progress(total, int(runner.estimate_progress()), unit, get_count) as on_progress:
                runner.run(pool, on_progress, executor)
        if pool.devices:
            devices, megabytes = format_list(sorted(pool.devices)), pool.peak_memory / 2**20
            log_message(f"{self.summary_verb} on {devices}; peak worker memory was {megabytes:,.0f} MB.")
        return runner

    @property
    def _is_planned(self) -> bool:
        """False while the plan waits for `_prepare`."""
        return True

    def _prepare_plan(self, pool: "WorkerPool", client: CachedModelClient, log_message: LogCallback) -> None:  # noqa: B027
        """Resolves what the plan depends on, and rebuilds the plan."""

    def _start_services(self) -> AbstractContextManager[None]:
        """Starts the services that jobs need besides their backend. Ray is already running."""
        return nullcontext()


def list_input_paths(config: RunSettings) -> list[tuple[str, str]]:
    """Returns (setting name, path) for each input file or directory."""
    return [
        (name, value)
        for name, builtin_values in config.PATH_OPTIONS.items()
        if name not in ("out", "plugin")
        for value in getattr(config, name)
        if value not in builtin_values and not value.startswith(DIFFUSERS)
    ]


def get_command_class(info: RunInfo) -> Any:
    """Returns the command class that produced a run's jobs."""
    return pkgutil.resolve_name(COMMAND_CLASSES[info.command])
