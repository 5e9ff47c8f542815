"""Fingerprints a run's videos on its workers, and stores their origins in the run directory."""

import hashlib
import json
import shutil
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError

from engine.atomic_files import open_atomic_file, write_atomically
from engine.runtime.progress import show_progress
from engine.video.fingerprints import FootageFingerprint, compute_fingerprint
from engine.video.origins import OriginAssignment, assign_origins
from engine.video.sources import Video
from pipelines.mine.config import MineConfig

if TYPE_CHECKING:
    from engine.runtime.workers.pool import WorkerPool

type Assignments = dict[str, OriginAssignment]  # by content hash


@dataclass(frozen=True)
class FingerprintJob:
    video: Video

    def perform(self, backend: object) -> Generator[float, None, FootageFingerprint | None]:
        return (yield from compute_fingerprint(self.video.fetch_source()))


class _StoredOrigins(BaseModel):
    digest: str  # of the videos and settings that `assignments` was computed from
    assignments: dict[str, OriginAssignment]


class OriginStore:
    def __init__(self, config: MineConfig, videos: Sequence[Video]) -> None:
        self._config, self._videos = config, videos
        self._path = config.output_directory / "origins.json"
        # Fingerprints persist across an interruption, and are removed once the origins are stored.
        self._cache_directory = config.output_directory / ".fingerprints"
        inputs = [config.fps, config.test_fraction, [(video.name, video.content_hash) for video in videos]]
        self._digest = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()

    def read_assignments(self) -> Assignments | None:
        try:
            stored = _StoredOrigins.model_validate_json(self._path.read_bytes())
        except (OSError, ValidationError):
            return None
        return stored.assignments if stored.digest == self._digest else None

    def compute_assignments(self, pool: "WorkerPool") -> Assignments:
        videos = self._videos
        assignments: Assignments = {}
        pending = [video for video in videos if not self._get_cache_path(video).exists()]
        done_count = len(videos) - len(pending)
        with show_progress(len(videos), done_count, "videos fingerprinted") as on_progress:
            for job, outcome in pool.map(map(FingerprintJob, pending)):
                # A video that cannot be decoded becomes a reject when it is mined.
                if isinstance(outcome, FootageFingerprint):
                    with open_atomic_file(self._get_cache_path(job.video)) as file:
                        outcome.save(file)
                on_progress(done_count := done_count + 1)
        with show_progress(len(videos), 0, "videos compared") as on_progress:
            for video, assignment in assign_origins(
                videos, self._load_fingerprint, self._config.test_fraction
            ):
                assignments[video.content_hash] = assignment
                on_progress(len(assignments))
        stored = _StoredOrigins(digest=self._digest, assignments=assignments)
        write_atomically(self._path, stored.model_dump_json(indent=2).encode())
        shutil.rmtree(self._cache_directory, ignore_errors=True)
        return assignments

    def _get_cache_path(self, video: Video) -> Path:
        return self._cache_directory / f"{video.content_hash}-{self._config.fps}.npz"

    def _load_fingerprint(self, video: Video) -> FootageFingerprint | None:
        path = self._get_cache_path(video)
        return FootageFingerprint.load(path) if path.exists() else None
