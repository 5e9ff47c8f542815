"""`datagen regenerate`: regenerates selected shards and leaves the others unchanged."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from engine.audit.run import find_missing_record_remedy
from engine.dataset.card import lock_and_update_card
from engine.dataset.run_compatibility import RunMismatchError
from engine.dataset.run_directory import RunDirectory
from engine.dataset.shards import ShardRecord
from engine.errors import UsageError
from engine.report.page import write_report
from engine.runtime.repair import try_rewrite_shard
from engine.runtime.runner import Runner
from engine.runtime.scheduler_factory import create_shard_scheduler, is_unrecorded_last_shard
from engine.seeds import derive_seed
from engine.text import format_count
from pipelines.runs.run_command import LogCallback, RunCommand, get_command_class, list_input_paths
from pipelines.settings.loading import load_settings
from pipelines.tasks.catalog import load_builtin_catalog


class RegenerateCommand:
    """The constructor validates the settings and shard indices, and writes nothing."""

    def __init__(
        self,
        run: Path,
        shard_indices: Sequence[int],
        seed: int | None,
        config_file: Path | None,
        options: dict[str, Any],
    ) -> None:
        """Without a seed, each shard keeps its current seed, or that of an interrupted regeneration."""
        self.run_directory = RunDirectory(run.absolute())
        self._info = info = self.run_directory.read_info()
        self._command_class = get_command_class(info)
        options = options | {"out": str(self.run_directory.root)}
        self._config = load_settings(
            self._command_class.settings_class,
            config_file,
            options,
            info.config | {"workers": None},
            info.plugins,
        )
        requested_info = info.model_copy(update={"config": self._config.dump_stored_settings()})
        if differences := info.describe_differences(requested_info):
            raise UsageError(f"Regenerating changes no setting: {'; '.join(differences)}.")
        if self._config.pairs != info.config["pairs"]:
            raise UsageError("Regenerating cannot change pairs. To extend the run, repeat its command.")
        known_indices = self.run_directory.list_known_shards()
        for shard_index in shard_indices:
            if shard_index not in known_indices:
                range_hint = (
                    f"Its shards go from {known_indices[0]} to {known_indices[-1]}"
                    if known_indices
                    else "It has none yet"
                )
                raise UsageError(f"{self.run_directory.root} has no shard {shard_index}. {range_hint}.")
        self._seeds = {
            shard_index: self._resolve_shard_seed(shard_index, seed) for shard_index in sorted(shard_indices)
        }

    def execute(self, log_message: LogCallback) -> list[str]:
        """Returns a message for each shard that was not replaced."""
        run_directory, shortfalls = self.run_directory, []
        with lock_and_update_card(run_directory, catalog=load_builtin_catalog()):
            old_records = {
                shard_index: run_directory.shard_store.find_record(shard_index) for shard_index in self._seeds
            }
            pending_before = run_directory.read_info().pending_shard_seeds
            run_directory.info_store.set_pending_shard_seeds(pending_before | self._seeds)
            try:
                if remaining := [
                    shard_index
                    for shard_index, old_record in old_records.items()
                    if not self._try_rewrite_from_jobs(old_record)
                ]:
                    shortfalls = self._regenerate_shards(remaining, log_message)
            except UsageError:
                # A rejected request must leave no pending seeds.
                pending = run_directory.read_info().pending_shard_seeds
                run_directory.info_store.set_pending_shard_seeds(
                    {
                        shard_index: seed
                        for shard_index, seed in pending_before.items()
                        if shard_index in pending
                    }
                )
                raise
            run_directory.info_store.set_pending_shard_seeds(
                {
                    shard_index: seed
                    for shard_index, seed in pending_before.items()
                    if shard_index not in self._seeds
                }
            )
        write_report(run_directory, load_builtin_catalog())
        for shard_index, old_record in old_records.items():
            if (
                new_record := run_directory.shard_store.read_record(shard_index)
            ) and new_record.seed == self._seeds[shard_index]:
                previous_summary = f"; it had {old_record.statistics.pairs:,}" if old_record else ""
                pair_summary = format_count(new_record.statistics.pairs, f"{new_record.task} pair")
                log_message(
                    f"Shard {shard_index} has seed {new_record.seed} and {pair_summary}{previous_summary}."
                )
        return shortfalls

    def _resolve_shard_seed(self, shard_index: int, seed: int | None) -> int:
        """The shard's current or original seed is used as is. Any other value is treated as a run seed."""
        current_seed = self._info.get_shard_seed(shard_index)
        if seed is None:
            return self._info.pending_shard_seeds.get(shard_index, current_seed)
        return (
            seed
            if seed in (current_seed, derive_seed(self._config.seed, shard_index))
            else derive_seed(seed, shard_index)
        )

    def _try_rewrite_from_jobs(self, shard: ShardRecord | None) -> bool:
        """Rewrites `shard` from its stored jobs, if all exist. Needs no worker and no input file."""
        if shard is None or shard.seed != self._seeds[shard.index]:
            return False
        task = self._command_class.create_pairing_task(self._config, shard.task)
        return try_rewrite_shard(self.run_directory, task, shard, bool(self._config.checks))

    def _create_command(self) -> RunCommand[Any]:
        """Rewords the constructor's errors, which name options that `regenerate` does not have."""
        for name, path in list_input_paths(self._config):
            if not Path(path).exists():
                example = json.dumps([f"/new/path/{Path(path).name}"], ensure_ascii=False)
                # On another machine, run.json provides only the file name.
                display_path = path if Path(path).is_absolute() else repr(Path(path).name)
                raise UsageError(
                    f"Regenerating needs the run's {name}, and {display_path} does not exist. "
                    f"Restore it, or pass --config FILE.toml with the new location: {name} = {example}"
                )
        try:
            return self._command_class(self._config)
        except RunMismatchError as error:
            raise UsageError(
                f"Regenerating needs the inputs that {self.run_directory.root} was made from, but "
                f"{'; '.join(error.differences)}. Restore them, or give their location in --config FILE.toml."
            ) from None
        except UsageError as error:
            option, _, problem = str(error).partition(": ")
            if (name := option.removeprefix("--")) in self._config.PATH_OPTIONS:
                raise UsageError(f"Regenerating needs the run's {name}: {problem}") from None
            raise

    def _regenerate_shards(self, shard_indices: list[int], log_message: LogCallback) -> list[str]:
        run_directory = self.run_directory
        if not all(map(run_directory.shard_store.find_record, shard_indices)) and (
            remedy := find_missing_record_remedy(run_directory)
        ):
            raise UsageError(f"A shard of this run has lost its record. To repair it, {remedy}.")
        command = self._create_command()

        def create_runner(batch: list[int]) -> Runner:
            schedulers = [
                create_shard_scheduler(command.plan, run_directory, shard_index, self._seeds[shard_index])
                for shard_index in batch
            ]
            return Runner(command.plan, run_directory, schedulers)

        last_shards = [
            shard_index
            for shard_index in shard_indices
            if is_unrecorded_last_shard(command.plan, run_directory, shard_index)
        ]
        shortfalls: list[str] = []
        for batch in (
            [shard_index for shard_index in shard_indices if shard_index not in last_shards],
            last_shards,
        ):
            if batch and not shortfalls:
                shortfalls = command.run_jobs(partial(create_runner, batch), log_message).shortfalls
        return shortfalls
