"""Reads and writes run.json and inputs.json."""

import json
import shutil
from typing import Any

from engine.atomic_files import write_atomically
from engine.dataset.input_index import InputIndex
from engine.dataset.run_info import RunInfo
from engine.dataset.run_layout import RunLayout
from engine.dataset.schema import FORMAT_VERSION
from engine.dataset.shard_store import ShardStore
from engine.errors import UsageError
from engine.private_paths import conceal_paths, restore_paths

# The fields of run.json that resuming keeps.
PERSISTENT_FIELDS = {"format_version", "shard_seeds", "pending_shard_seeds", "train_origins"}


class RunInfoStore:
    def __init__(self, layout: RunLayout, shard_store: ShardStore) -> None:
        self._layout, self._shard_store = layout, shard_store
        self._root, self._path = layout.root, layout.info_path

    def read_info(self) -> RunInfo:
        try:
            content = json.loads(self._path.read_bytes())
            if content["format_version"] > FORMAT_VERSION:
                raise UsageError(f"{self._root} was made by a later release of datagen. Upgrade to open it.")
            info = RunInfo.model_validate(content)
            return info.model_copy(update={"config": restore_paths(info.config, self._root)})
        except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
            raise UsageError(self._describe_unreadable_info()) from None

    def start_run(self, info: RunInfo) -> None:
        """Stores `info` as an unfinished run. An earlier run without results is discarded."""
        persistent_values: dict[str, Any] = {}
        if self._layout.has_results():
            persistent_values = self.read_info().model_dump(include=PERSISTENT_FIELDS)
        elif self._path.exists():
            for name in ("shards", "rejects", "views"):
                shutil.rmtree(self._root / name, ignore_errors=True)
        self._write_info(info.model_copy(update=persistent_values | {"finished_shards": None}))

    def update_info(self, **changes: Any) -> None:
        # In format 1, the list of finished shards is implied by the absence of its key.
        changes = {"finished_shards": self.list_finished_shards()} | changes
        self._write_info(self.read_info().model_copy(update=changes))

    def set_pending_shard_seeds(self, seeds: dict[int, int]) -> None:
        """Publishing a shard with its pending seed removes its entry."""
        if seeds != self.read_info().pending_shard_seeds:
            self.update_info(pending_shard_seeds=seeds)

    def list_finished_shards(self) -> list[int] | None:
        """The shard indices of a finished run, including missing shards. None if the run is unfinished."""
        info = self.read_info()
        if "finished_shards" in info.model_fields_set:
            return info.finished_shards
        # Format 1 has no list. Tasks take shard indices in round-robin order, and each marks its last shard.
        shards = list(self._shard_store.iter_intact_records())
        last_shards = {shard.task: shard for shard in shards}.values()
        if not last_shards or not all(shard.is_last for shard in last_shards):
            return None
        pair_count = sum(shard.statistics.pairs for shard in shards if shard not in last_shards)
        pair_count += sum(shard.max_pair_count or 0 for shard in last_shards)
        if not info.filtered_from and pair_count != info.config["pairs"]:
            return None
        task_count = len(last_shards)
        return sorted({index for shard in last_shards for index in range(shard.index, -1, -task_count)})

    def write_input_index(self, input_index: InputIndex) -> None:
        content = input_index.model_dump_json(exclude_defaults=True).encode()
        write_atomically(self._layout.input_index_path, content)

    def read_input_index(self) -> InputIndex | None:
        """None if it is missing or damaged."""
        try:
            return InputIndex.model_validate_json(self._layout.input_index_path.read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def _write_info(self, info: RunInfo) -> None:
        info = info.model_copy(update={"config": conceal_paths(info.config)})
        write_atomically(self._path, info.model_dump_json(indent=2).encode())

    def _describe_unreadable_info(self) -> str:
        if not (self._shard_store.list_indices() or self._layout.has_stored_jobs()):
            if self._path.is_file() and not self._path.stat().st_size:
                return f"{self._path} is empty, and the run has no finished job. Delete {self._root}."
            return f"{self._root} is not a datagen run: it has no readable run.json."
        state = "missing"
        if self._path.exists():
            state = "damaged" if self._path.read_bytes().strip() else "empty"
        return (
            f"{self._path} is {state}. It held the run's settings, which no other file has: restore it "
            "from a backup, or make the run again in a new directory. `load_dataset` does not need it."
        )
