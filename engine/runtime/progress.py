"""The progress display of every command: a bar on a terminal, and periodic lines in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from typing import Protocol

LOG_INTERVAL_SECONDS = 15


class ProgressCallback(Protocol):
    def __call__(self, completed: float, new_total: int | None = None, /) -> None: ...


@contextmanager
def show_progress(
    total: int | None = None,
    initial_count: int = 0,
    unit: str = "",
    get_finished_count: Callable[[], int] | None = None,
    label: str = "",
) -> Iterator[ProgressCallback]:
    """Yields a callback that takes the completed amount, and the total if that was not known at the start.

    The bar and the count never decrease. If the amount includes an estimate for running jobs, which may
    produce nothing, the count comes from `get_finished_count`, and the estimate only affects the bar and
    the remaining time. A bar with a `label` is erased at the end.
    """
    # Imported here, so that command modules can import this one without slowing `--help`.
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
    start_time = last_log_time = time.monotonic()
    max_completed = float(initial_count)

    def describe_progress(completed: float) -> str:
        count = f"{get_finished_count() if get_finished_count else int(max_completed):,}"
        parts = label and f"{label}:", count, "" if total is None else f"of {total:,}", unit
        text = " ".join(filter(None, parts))
        rate = (completed - initial_count) / max(time.monotonic() - start_time, 1e-9)
        if rate <= 0 or total is None or completed >= total:
            return text
        remaining_time = timedelta(seconds=round((total - completed) / rate))
        return f"{text}, {rate * 60:,.1f} a minute, {remaining_time} left"

    columns = BarColumn(), TextColumn("{task.description}")
    bar = Progress(
        *columns, console=console, redirect_stdout=False, refresh_per_second=2, transient=bool(label)
    )
    task_id = bar.add_task(describe_progress(initial_count), total=total, completed=initial_count)

    def update_progress(completed: float, new_total: int | None = None) -> None:
        nonlocal last_log_time, max_completed, total
        max_completed = max(max_completed, completed)
        total = total if new_total is None else new_total
        if console.is_terminal:
            bar.update(
                task_id, total=total, completed=max_completed, description=describe_progress(completed)
            )
        elif time.monotonic() - last_log_time >= LOG_INTERVAL_SECONDS:
            last_log_time = time.monotonic()
            console.print(describe_progress(completed))

    with bar if console.is_terminal else nullcontext():
        yield update_progress
