"""The committed jobs under views/, with their model check results and model responses."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import RootModel

from engine.atomic_files import has_valid_crc, read_record, write_atomically, write_record
from engine.core.job import JobRef
from engine.core.records import LEGACY_ID_VERSION, JobRecord, ModelCheckRecord
from engine.dataset.run_layout import RunLayout
from engine.dataset.shards import ShardRecord
from engine.errors import DatagenError

JOB_SUFFIX, RETRY_SUFFIX, MODEL_CHECKS_SUFFIX, RESPONSES_SUFFIX = (
    ".msgpack",
    ".failed",
    ".verdicts",
    ".answers",
)


class _ResponseSnapshot(RootModel[dict[str, Any]]):
    """The contents of one job's response cache."""


class JobStore:
    def __init__(self, layout: RunLayout) -> None:
        self._layout = layout
        self._get_path = layout.get_job_path

    def write_job(self, ref: JobRef, record: JobRecord) -> None:
        # A rerun job may have different images, which invalidates its model check results.
        for suffix in (MODEL_CHECKS_SUFFIX, RETRY_SUFFIX):
            self._get_path(ref, suffix).unlink(missing_ok=True)
        write_record(self._get_path(ref), record)

    def read_job(self, ref: JobRef) -> JobRecord | None:
        """None if the job has to run: it is missing, damaged or marked for retry."""
        return _read_job_file(self._get_path(ref))

    def require_job(self, ref: JobRef, has_model_checks: bool = False) -> JobRecord:
        """Reads a job of a written shard, even if it is marked for retry."""
        record = self.read_job(ref) or _read_job_file(self._get_path(ref, RETRY_SUFFIX))
        if record and has_model_checks:
            record = self.apply_model_checks(ref, record)
        if record is None:
            raise DatagenError(
                f"{self._get_path(ref)} or its check results are missing or damaged. "
                f"To regenerate them, run: {self._layout.format_repair_command(ref.shard)}"
            )
        return record

    def write_model_checks(self, ref: JobRef, results: ModelCheckRecord) -> None:
        write_record(self._get_path(ref, MODEL_CHECKS_SUFFIX), results)

    def apply_model_checks(self, ref: JobRef, record: JobRecord) -> JobRecord | None:
        """Returns `record` with its stored model check results, or None if those checks have yet to run."""
        if not record.views:
            return record
        results = read_record(self._get_path(ref, MODEL_CHECKS_SUFFIX), ModelCheckRecord)
        return results.apply_to_job(record) if results else None

    def write_responses(self, ref: JobRef, responses: dict[str, Any]) -> None:
        if responses:
            write_record(self._get_path(ref, RESPONSES_SUFFIX), _ResponseSnapshot(responses))

    def read_responses(self, ref: JobRef) -> dict[str, Any]:
        snapshot = read_record(self._get_path(ref, RESPONSES_SUFFIX), _ResponseSnapshot)
        return snapshot.root if snapshot else {}

    def mark_for_retry(self, ref: JobRef) -> None:
        """The record is kept under another suffix, so that its shard can still be filtered."""
        self._get_path(ref).replace(self._get_path(ref, RETRY_SUFFIX))

    def has_jobs_to_retry(self, shard: ShardRecord) -> bool:
        return any(self._get_path(ref, RETRY_SUFFIX).exists() for ref in shard.list_job_refs())

    def has_intact_jobs(self, shard: ShardRecord, has_model_checks: bool) -> bool:
        """With `has_model_checks`, also verifies their model check results."""
        return all(self._is_job_intact(ref, has_model_checks) for ref in shard.list_job_refs())

    def are_jobs_discarded(self, shard: ShardRecord) -> bool:
        """Whether the user deleted views/ to free space after `shard` was written. That is not damage."""
        return self._layout.get_discard_marker_path(shard).exists() or self._is_empty()

    def mark_discarded_jobs(self, shards: Iterable[ShardRecord]) -> None:
        """Once views/ exists again, only these markers distinguish discarded jobs from missing ones."""
        if self._is_empty():
            for shard in shards:
                write_atomically(self._layout.get_discard_marker_path(shard), b"")

    def _is_empty(self) -> bool:
        return not any(self._layout.root.glob("views/*"))

    def _is_job_intact(self, ref: JobRef, has_model_checks: bool) -> bool:
        suffixes = (JOB_SUFFIX, MODEL_CHECKS_SUFFIX) if has_model_checks else (JOB_SUFFIX,)
        if all(has_valid_crc(self._get_path(ref, suffix)) for suffix in suffixes):
            return True
        # Format 1 has no CRC, and a job without views has no model check results.
        record = self.read_job(ref)
        return record is not None and (
            not has_model_checks or self.apply_model_checks(ref, record) is not None
        )


def _read_job_file(path: Path) -> JobRecord | None:
    record = read_record(path, JobRecord)
    if record and "id_version" not in record.model_fields_set:
        record.id_version = LEGACY_ID_VERSION
    return record
