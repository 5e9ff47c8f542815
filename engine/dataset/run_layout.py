"""The paths inside a run directory."""

import shlex
from pathlib import Path

from engine.core.job import JobRef
from engine.dataset.shards import ShardRecord

LOCK_FILE_NAME = ".lock"
# A directory with only these counts as empty: files from our own startup, and from file managers.
IGNORED_FILES = {LOCK_FILE_NAME, ".run.json.partial", ".DS_Store", "Thumbs.db", "lost+found"}


class RunLayout:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.info_path = root / "run.json"
        self.log_path = root / "datagen.log"
        self.card_path = root / "README.md"
        self.generated_card_path = root / ".README.generated.md"
        self.input_index_path = root / "inputs.json"
        self.report_path = root / "report" / "index.html"

    def get_data_path(self, task: str, split: str, shard_index: int) -> Path:
        return self.root / "data" / task / f"{split}-{shard_index:05d}.parquet"

    def get_rejects_path(self, shard_index: int) -> Path:
        return self.root / "rejects" / f"{shard_index:05d}.parquet"

    def get_shard_record_path(self, shard_index: int) -> Path:
        return self.root / "shards" / f"{shard_index:05d}.json"

    def get_job_path(self, ref: JobRef, suffix: str = ".msgpack") -> Path:
        # The name includes the seed, so that a shard's jobs for a new seed do not overwrite the old ones.
        return self.root / "views" / f"{ref.shard:05d}-{ref.shard_seed:016x}" / f"{ref.index:04d}{suffix}"

    def get_discard_marker_path(self, shard: ShardRecord) -> Path:
        return self.get_job_path(JobRef(shard.index, shard.seed, 0, 0)).with_name("discarded")

    def has_stored_jobs(self) -> bool:
        return any(self.root.glob("views/*/*.msgpack"))

    def has_results(self) -> bool:
        return self.has_stored_jobs() or any(self.root.glob("data/*/*.parquet"))

    def format_repair_command(self, *shard_indices: int) -> str:
        shards = ",".join(map(str, shard_indices))
        return shlex.join(["datagen", "regenerate", str(self.root), "--shard", shards])
