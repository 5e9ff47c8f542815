"""Releases up to 0.2.0 put a run with a single origin in train. Such an origin remains in train."""

from contextlib import suppress
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from engine.core.splits import TEST, TRAIN, assign_split

if TYPE_CHECKING:
    from engine.dataset.run_directory import RunDirectory


def find_legacy_train_origins(run: "RunDirectory", test_fraction: float) -> set[str]:
    """The origins that are stored in train, although `test_fraction` puts them in test."""
    origins: set[str] = set()
    for shard_index in run.list_known_shards():
        record = run.shard_store.find_record(shard_index)
        if record and record.test_fraction == test_fraction:
            continue
        stored_origins: list[str] = []
        for path in run.root.glob(f"data/*/{TRAIN}-{shard_index:05d}.parquet"):
            with suppress(OSError, ValueError, pa.ArrowException):
                stored_origins += (
                    pq.read_table(path, columns=["origin"])["origin"].unique().drop_null().to_pylist()
                )
        if record and not stored_origins:
            jobs = filter(None, map(run.job_store.read_job, record.list_job_refs()))
            stored_origins = [job.origin for job in jobs if any(view.is_kept for view in job.views)]
        origins.update(stored_origins)
    return {origin for origin in origins if assign_split(origin, test_fraction) == TEST}
