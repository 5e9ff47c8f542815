"""Replaces a shard atomically: its files are written under .staging/ and then moved into the run."""

import shutil
from pathlib import Path

from engine.atomic_files import write_atomically
from engine.core.splits import SPLITS
from engine.dataset.run_info_store import RunInfoStore
from engine.dataset.run_layout import RunLayout
from engine.dataset.shards import ShardRecord


class ShardStaging:
    def __init__(self, layout: RunLayout, info_store: RunInfoStore) -> None:
        self._layout, self._info_store = layout, info_store
        self._directory = layout.root / ".staging"

    def get_staged_path(self, shard_index: int, final_path: Path) -> Path:
        return self._directory / str(shard_index) / final_path.name

    def commit_shard(self, record: ShardRecord) -> None:
        """The files must be staged. Once the record is staged too, a crash cannot prevent the replacement."""
        path = self.get_staged_path(record.index, self._layout.get_shard_record_path(record.index))
        write_atomically(path, record.model_dump_json(indent=2).encode())
        self.publish_shards()

    def publish_shards(self) -> None:
        """Publishes the staged shards that have a record, and deletes the others. Idempotent."""
        for path in list(self._directory.glob("*/*.json")):
            self._publish_shard(ShardRecord.model_validate_json(path.read_bytes()))
        shutil.rmtree(self._directory, ignore_errors=True)

    def _publish_shard(self, record: ShardRecord) -> None:
        layout, shard_index, info = self._layout, record.index, self._info_store.read_info()
        if record.seed != info.get_shard_seed(shard_index):
            info.shard_seeds[shard_index] = record.seed
            self._info_store.update_info(shard_seeds=info.shard_seeds)
        # Delete the old record first, so that no record describes a mix of old and new files.
        record_path = layout.get_shard_record_path(shard_index)
        record_path.unlink(missing_ok=True)
        new_paths = [layout.root / file.path for file in record.files]
        data_paths = [layout.get_data_path(record.task, split, shard_index) for split in SPLITS]
        for path in (*data_paths, layout.get_rejects_path(shard_index)):
            if path not in new_paths:
                path.unlink(missing_ok=True)
        for path in (*new_paths, record_path):
            if (staged_path := self.get_staged_path(shard_index, path)).exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                staged_path.replace(path)
        if shard_index in info.shard_seeds:
            for job_directory in layout.root.glob(f"views/{shard_index:05d}-*"):
                if not job_directory.name.endswith(f"{record.seed:016x}"):
                    shutil.rmtree(job_directory)
        layout.get_discard_marker_path(record).unlink(missing_ok=True)
        if info.pending_shard_seeds.pop(shard_index, None) == record.seed:
            self._info_store.update_info(pending_shard_seeds=info.pending_shard_seeds)
