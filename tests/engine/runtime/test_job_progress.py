from types import SimpleNamespace

import pytest

from engine.core.job_progress import report_progress, run_steps
from engine.runtime.workers.worker import stream_progress


def test_a_report_is_yielded_before_the_job_continues():
    events = []

    def perform(backend):
        report_progress(0.5)
        events.append("continued")
        return backend

    stream = stream_progress(SimpleNamespace(perform=perform), "result")
    assert next(stream) == 0.5 and not events
    assert run_steps(stream) == "result" and events == ["continued"]


def test_a_generator_job_is_streamed_and_its_error_propagates():
    def perform(backend):
        yield 0.25
        raise KeyError(backend)

    stream = stream_progress(SimpleNamespace(perform=perform), "missing")
    assert next(stream) == 0.25
    with pytest.raises(KeyError, match="missing"):
        next(stream)
