"""Lets a job report its progress from any depth of calls. Each report is also its worker's heartbeat."""

from collections.abc import Callable, Generator
from contextvars import ContextVar

progress_listener: ContextVar[Callable[[float], object]] = ContextVar("progress_listener")


def report_progress(fraction: float) -> None:
    """Does nothing outside a worker."""
    if listener := progress_listener.get(None):
        listener(fraction)


def run_steps[Result](steps: Generator[float, None, Result]) -> Result:
    """Exhausts a generator, reports each fraction that it yields, and returns its result."""
    while True:
        try:
            fraction = next(steps)
        except StopIteration as end:
            result: Result = end.value
            return result
        report_progress(fraction)
