"""The host of every local model: a child process that receives batches. It does not need Ray."""

import logging
import multiprocessing
import os
import pkgutil
import signal
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from engine.errors import RESUME_HINT, DatagenError
from engine.models.query import Query
from engine.process_output import redirect_output

log = logging.getLogger(__name__)

BATCH_SIZE = 4
BATCH_TIMEOUT_SECONDS = 60 * 60  # sized for a large VLM on one core
MAX_ATTEMPTS = 2


def _serve_model(
    connection: Connection, adapter: str, adapter_arguments: tuple[Any, ...], log_path: Path
) -> None:
    """Runs in the child. Sends the load error or None, then one result or error for each batch."""
    redirect_output(log_path)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    model = _capture_error(lambda: pkgutil.resolve_name(adapter)(*adapter_arguments))
    connection.send(model if isinstance(model, DatagenError) else None)
    while True:
        connection.send(
            _capture_error(partial(lambda queries: list(model.answer_queries(queries)), connection.recv()))
        )


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _capture_error(action: Callable[[], Any]) -> Any:
    try:
        return action()
    except DatagenError as error:
        return error
    except Exception as error:  # noqa: BLE001 - model libraries raise any type; the log has the traceback
        traceback.print_exc()
        return DatagenError(f"{type(error).__name__}: {str(error).strip().partition('\n')[0]}")


class HostedModel:
    """Thread-safe. The model process shares the cores and the GPUs with the Blender workers."""

    def __init__(
        self,
        adapter: str,
        model: str,
        log_path: Path,
        extra_arguments: tuple[Any, ...] = (),
        timeout_seconds: float | None = BATCH_TIMEOUT_SECONDS,
    ) -> None:
        """`adapter` names a class as `module:Class`, so that only the child process imports it.

        The class is called with `model` and `extra_arguments`. `timeout_seconds` applies to each batch.
        """
        self._adapter_arguments, self._timeout_seconds = (model, *extra_arguments), timeout_seconds
        self._adapter, self._model, self._log_path = adapter, model, log_path.resolve()
        self._lock = threading.Lock()
        self._is_closed = False
        self._start_process()

    def answer_queries(self, queries: Sequence[Query]) -> Iterator[Any]:
        for start in range(0, len(queries), BATCH_SIZE):
            with self._lock:
                outcome = self._answer_batch(queries[start : start + BATCH_SIZE])
            if isinstance(outcome, DatagenError):
                raise DatagenError(
                    f"{self._model} gave no answer: {outcome} (see {self._log_path}). {RESUME_HINT}"
                )
            yield from outcome

    def close(self) -> None:
        self._is_closed = True
        self._kill_process()

    def _kill_process(self) -> None:
        self._process.kill()
        self._process.join()

    def _start_process(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, child_connection = context.Pipe()
        arguments = child_connection, self._adapter, self._adapter_arguments, self._log_path
        # A daemon is terminated at exit, also when loading is interrupted.
        self._process = context.Process(target=_serve_model, args=arguments, daemon=True)
        self._process.start()
        child_connection.close()
        try:
            load_error = self._connection.recv()
        except (EOFError, OSError):
            load_error = f"it crashed or ran out of memory (see {self._log_path})"
        if load_error:
            self._kill_process()
            raise DatagenError(f"{self._model} cannot be loaded: {str(load_error).rstrip('.')}.")

    def _answer_batch(self, queries: Sequence[Query]) -> Any:
        for attempt in range(MAX_ATTEMPTS):
            if self._is_closed:
                break
            if attempt:
                self._kill_process()
                self._start_process()
            try:
                self._connection.send(queries)
                if self._connection.poll(self._timeout_seconds):
                    return self._connection.recv()
                log.warning("%s did not answer in %d s", self._model, self._timeout_seconds)
            except (EOFError, OSError) as error:
                log.info("%s died: %r", self._model, error)
        return DatagenError("it crashed, hung or ran out of memory")
