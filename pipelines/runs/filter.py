"""`datagen filter`: derives a new run from the views of an existing one, with new check results."""

import hashlib
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from engine.atomic_files import write_atomically
from engine.dataset.card import lock_and_update_card
from engine.dataset.notices import describe_pending_shards
from engine.dataset.run_compatibility import check_same_run
from engine.dataset.run_directory import RunDirectory
from engine.dataset.run_info import ADJUSTABLE_SETTINGS
from engine.dataset.shards import sum_statistics_by_task
from engine.errors import UsageError
from engine.models.client import CachedModelClient
from engine.models.registry import ModelSettings, get_library_versions, require_extras, start_models
from engine.report.page import write_report
from engine.runtime.model_check_executor import ModelCheckExecutor
from engine.runtime.progress import show_progress
from engine.runtime.refilter import Refilter
from engine.text import format_count
from pipelines.runs.run_command import get_command_class
from pipelines.settings.loading import load_settings
from pipelines.settings.run_settings import RunSettings
from pipelines.tasks.catalog import load_builtin_catalog

FILTER_SETTINGS = {*ModelSettings.model_fields, "limits"}


class FilterCommand:
    """The constructor validates the settings and both run directories, and writes nothing."""

    def __init__(self, run: Path, config_file: Path | None, options: dict[str, Any]) -> None:
        self._source = source = RunDirectory(run.absolute())
        source_info = source.read_info()
        command_class = get_command_class(source_info)
        self.config = config = load_settings(
            command_class.settings_class, config_file, options, source_info.config, source_info.plugins
        )
        source_config = load_settings(
            command_class.settings_class, None, {"plugin": config.plugin}, source_info.config
        )
        self.run_directory = RunDirectory(config.output_directory)
        source.require_all_records()
        shards = list(source.iter_shards())
        self._source_pair_count = sum(shard.statistics.pairs for shard in shards)
        _reject_changed_settings(source_config, config)
        if self.run_directory.root.resolve().is_relative_to(source.root.resolve()):
            raise UsageError(f"--out must lie outside {source.root}, which is not modified.")
        if not shards:
            raise UsageError(f"{source.root} has no finished shard. Repeat the command that started it.")
        if not any(source.root.glob("views/*/*.msgpack")) and not any(source.root.glob("views/*/*.failed")):
            raise UsageError(f"{source.root} has no job records in views/, which filtering requires.")

        self.notices = _describe_relaxed_gates(source_config, config)
        self._is_source_finished = source.list_expected_shards() is not None
        if not self._is_source_finished:
            self.notices.append(f"{source.root} is unfinished. Only its finished shards are filtered.")
        self.notices += describe_pending_shards(source)
        tasks = {
            task_name: command_class.create_pairing_task(config, task_name)
            for task_name in sum_statistics_by_task(shards)
        }
        self._refilter = Refilter(
            source, self.run_directory, tasks, config.limits, config.load_checks(config.plugin)
        )
        checksums = "".join(file.sha256 for shard in shards for file in shard.files)
        self.info = source_info.model_copy(
            update={
                "config": config.dump_stored_settings(),
                "models": config.get_model_names(),
                "filtered_from": hashlib.sha256(checksums.encode()).hexdigest(),
                "pending_shard_seeds": {},
            }
        )
        check_same_run(self.run_directory, self.info)

        self._evaluator = command_class.create_evaluator(config, source)
        required_roles = self._refilter.find_required_roles(
            self._evaluator, CachedModelClient(self.info.models, {})
        )
        # New check results create new pairs, whose instructions the VLM has not rewritten yet.
        self._roles = [
            role
            for role in config.checks
            if role in required_roles or (required_roles and config.rewrite and role == "vlm")
        ]
        require_extras(config, self._roles)
        self.info.versions = source_info.versions | get_library_versions(config, self._roles)

    def execute(self, log_message: Callable[[str], None]) -> list[str]:
        """Filters the remaining shards. Returns an error message if no pair passed."""
        config, run_directory = self.config, self.run_directory
        with (
            lock_and_update_card(run_directory, self.info, self._source, catalog=load_builtin_catalog()),
            ExitStack() as stack,
        ):
            client = stack.enter_context(
                start_models(config, self._roles, run_directory.log_path, log_message)
            )
            self._copy_input_records()
            executor = stack.enter_context(
                closing(ModelCheckExecutor(run_directory, self._evaluator, client, config.job_concurrency))
            )
            job_count = sum(shard.statistics.jobs for shard in self._refilter.remaining_shards)
            self._refilter.run(executor, stack.enter_context(show_progress(job_count, 0, "jobs")))
            if self._is_source_finished:
                run_directory.mark_finished()
        write_report(run_directory, load_builtin_catalog())
        log_message(f"The first run has {format_count(self._source_pair_count, 'pair')}.")
        if any(shard.statistics.pairs for shard in run_directory.iter_shards()):
            return []
        return ["No pair passed these checks. The report shows what each rejected."]

    def _copy_input_records(self) -> None:
        if self._source.input_index_path.exists():
            write_atomically(self.run_directory.input_index_path, self._source.input_index_path.read_bytes())
        for key, label in self._source.label_store.iter_labels():
            self.run_directory.label_store.write_label(key, label)
        if validation := self._source.label_store.read_validation():
            self.run_directory.label_store.write_validation(validation)


def _reject_changed_settings(source_config: RunSettings, config: RunSettings) -> None:
    for name in sorted(set(type(config).model_fields) - FILTER_SETTINGS - (ADJUSTABLE_SETTINGS - {"pairs"})):
        if getattr(source_config, name) != getattr(config, name):
            raise UsageError(f"Filtering cannot change {name}: it takes only checks, models and limits.")


def _describe_relaxed_gates(source_config: RunSettings, config: RunSettings) -> list[str]:
    return [
        f"A looser {check.name} restores no view: its rejects were never rendered or stored."
        for check in config.load_checks(config.plugin).values()
        if check.stage == "gate"
        and check.apply_threshold(config.limits[check.name], source_config.limits).reason
    ]
