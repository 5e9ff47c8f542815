"""The worker process, which runs jobs and reports their outcomes."""

import ctypes
import gc
import logging
import resource
import shutil
import sys
import tempfile
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol, TextIO

import psutil
from greenlet import greenlet

from engine.core import input_cache
from engine.core.job_progress import progress_listener, run_steps
from engine.errors import RESUME_HINT, AssetError, DatagenError
from engine.process_output import redirect_output

CRASHED, TIMED_OUT, INTERNAL_ERROR = "worker_crashed", "timed_out", "internal_error"
WORKER_FAILURE_REASONS = {CRASHED, TIMED_OUT, INTERNAL_ERROR}
MIN_FREE_BYTES = 2**20
NOTICE_LOGGER = "blender_scripts"  # its warnings tell the user how an asset was changed


class Job(Protocol):
    def perform(self, backend: Any) -> Any:
        """Runs in a worker. A long job calls `report_progress`, or is a generator of the fraction done."""


@dataclass(frozen=True)
class JobFailure:
    reason: str
    detail: str
    while_loading: bool = False  # its worker crashed or hung before the job had made any progress


@dataclass(frozen=True)
class WorkerStarted:
    device: str
    notices: Sequence[str]  # for the user, such as why a GPU is not used


@dataclass(frozen=True)
class JobFinished:
    outcome: Any  # the job's result, a Failure, or a DatagenError that ends the run
    memory_bytes: int  # bytes that the worker holds now
    peak_memory_bytes: int
    disk_bytes: int = 0  # bytes of input files that were sent to it
    unreadable_inputs: Sequence[str] = ()  # the job's inputs that are not there now, by content hash
    notices: Sequence[str] = ()


class NoticeCollector(logging.StreamHandler[TextIO]):
    """Writes warnings to the worker's log, and keeps them for the driver."""

    def __init__(self) -> None:
        super().__init__()
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        self.messages.append(record.getMessage())


def detect_full_disk(*directories: Path) -> DatagenError | None:
    """Returns an error if a disk is full. That failure is not the asset's, so it must not be a reject."""
    for directory in (*directories, Path(tempfile.gettempdir())):
        if shutil.disk_usage(directory).free < MIN_FREE_BYTES:
            return DatagenError(f"The disk that holds {directory} is full. {RESUME_HINT}")
    return None


class Worker:
    """Holds one backend (for rendering: Blender and its loaded scene) for the process lifetime."""

    def __init__(self, create_backend: Callable[[], Any], log_path: Path, driver_node: str) -> None:
        import ray

        self._create_backend = create_backend
        self._output_directories = []
        self._collector = NoticeCollector()
        logging.getLogger(NOTICE_LOGGER).addHandler(self._collector)
        if ray.get_runtime_context().get_node_id() == driver_node:
            redirect_output(log_path)
            self._output_directories.append(log_path.parent)
        else:
            input_cache.input_file_cache.enable_copying()

    def start(self, driver_version: str) -> WorkerStarted | DatagenError:
        """Returns the error if the backend cannot be created. `driver_version` is the driver's release."""
        if (worker_version := version("datagen")) != driver_version:
            return DatagenError(
                f"A worker node has datagen {worker_version}, but the driver has {driver_version}. "
                "Install the same version on every node."
            )
        try:
            self._backend = self._create_backend()
        except DatagenError as error:
            return error
        gc.freeze()  # exclude long-lived objects from later collections
        return WorkerStarted(str(self._backend.device), getattr(self._backend, "notices", ()))

    def run(self, job: Job) -> Iterator[float | JobFinished]:
        yield 0.0  # acknowledges the job, so an earlier crash is not attributed to it
        try:
            outcome = yield from stream_progress(job, self._backend)
        except AssetError as error:
            outcome = detect_full_disk(*self._output_directories) or JobFailure(error.reason, error.detail)
        except Exception as error:  # noqa: BLE001 - one job's fault must not end a run of days
            with suppress(OSError):
                traceback.print_exc()
            outcome = detect_full_disk(*self._output_directories) or JobFailure(
                INTERNAL_ERROR, f"{type(error).__name__}: {error}"
            )
        _release_memory()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        memory = psutil.Process().memory_info().rss
        notices, self._collector.messages = self._collector.messages, []
        yield JobFinished(
            outcome,
            memory,
            peak,
            input_cache.input_file_cache.size_bytes,
            input_cache.input_file_cache.pop_unreadable_hashes(),
            notices,
        )


def stream_progress(job: Job, backend: Any) -> Generator[float, None, Any]:
    """Performs the job, yields each fraction that it reports, and returns its result.

    Ray streams only what a generator yields, and bpy must stay on this thread, so the job runs in a greenlet.
    """

    def perform_job() -> Any:
        progress_listener.set(job_greenlet.parent.switch)  # type: ignore[union-attr]
        outcome = job.perform(backend)
        return run_steps(outcome) if isinstance(outcome, Generator) else outcome

    job_greenlet = greenlet(perform_job)
    message = job_greenlet.switch()
    while not job_greenlet.dead:
        yield message
        message = job_greenlet.switch()
    return message


def _release_memory() -> None:
    """Collects reference cycles and trims the glibc heap. Otherwise the worker's RSS grows steadily."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
