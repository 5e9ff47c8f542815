"""A run directory: its lock, its stores, and the queries that involve several stores."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.atomic_files import acquire_exclusive_lock
from engine.dataset.job_store import JobStore
from engine.dataset.label_store import LabelStore
from engine.dataset.legacy_splits import find_legacy_train_origins
from engine.dataset.run_compatibility import check_same_run
from engine.dataset.run_info import RunInfo
from engine.dataset.run_info_store import RunInfoStore
from engine.dataset.run_layout import LOCK_FILE_NAME, RunLayout
from engine.dataset.shard_staging import ShardStaging
from engine.dataset.shard_store import ShardStore
from engine.dataset.shards import ShardRecord
from engine.errors import DatagenError
from engine.private_paths import redact_log


class RunDirectory(RunLayout):
    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self.job_store = JobStore(self)
        self.label_store = LabelStore(self)
        self.shard_store = ShardStore(self)
        self.info_store = RunInfoStore(self, self.shard_store)
        self.staging = ShardStaging(self, self.info_store)

    @contextmanager
    def acquire_lock(self, info: RunInfo | None = None) -> Iterator[None]:
        """Holds the directory's lock for the duration of the block, and completes an interrupted commit.

        With `info`, the run counts as unfinished until `mark_finished`.
        """
        if info:
            check_same_run(self, info)
            self.root.mkdir(parents=True, exist_ok=True)
        with acquire_exclusive_lock(self.root / LOCK_FILE_NAME, self.root):
            self.staging.publish_shards()
            if info:
                check_same_run(self, info)
                self.info_store.start_run(info)
            self._pin_legacy_splits()
            self.job_store.mark_discarded_jobs(self.shard_store.iter_intact_records())
            try:
                yield
            finally:
                redact_log(self.log_path)

    def read_info(self) -> RunInfo:
        return self.info_store.read_info()

    def mark_finished(self) -> None:
        self.info_store.update_info(finished_shards=self.shard_store.list_indices())

    def iter_shards(self) -> Iterator[ShardRecord]:
        """Raises when it reaches a damaged record."""
        return filter(None, map(self.shard_store.read_record, self.shard_store.list_indices()))

    def list_expected_shards(self) -> list[int] | None:
        """The shard indices of a finished run, including missing shards. None if the run is unfinished."""
        return self.info_store.list_finished_shards()

    def list_known_shards(self) -> list[int]:
        """The shards that have a record, a Parquet file or an entry in run.json."""
        indices = self.shard_store.find_parquet_indices()
        return sorted(indices.union(self.shard_store.list_indices(), self.list_expected_shards() or ()))

    def require_all_records(self) -> None:
        if missing := sorted(set(self.list_expected_shards() or ()) - set(self.shard_store.list_indices())):
            raise DatagenError(
                f"{self.root} has lost a shard's record. To repair it, "
                f"run: {self.format_repair_command(*missing)}"
            )

    def _pin_legacy_splits(self) -> None:
        info = self.read_info()
        if test_fraction := info.config.get("test_fraction"):
            origins = find_legacy_train_origins(self, test_fraction)
            if not origins <= set(info.train_origins):
                self.info_store.update_info(train_origins=sorted(origins.union(info.train_origins)))
