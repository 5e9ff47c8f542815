import re

import pytest
from rich.progress import Progress

from engine.runtime import progress


@pytest.mark.parametrize(
    ("get_finished_count", "expected_counts"), [(None, [1, 3, 3, 4]), (lambda: 0, [0, 0, 0, 0])]
)
def test_the_count_never_decreases_or_includes_unfinished_pairs(
    monkeypatch, capsys, get_finished_count, expected_counts
):
    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", 0)
    with progress.show_progress(9, 0, "pairs", get_finished_count) as update_progress:
        for estimate in (1.1, 3.5, 0, 4):
            update_progress(estimate)
    assert list(map(int, re.findall(r"(\d+) of 9 pairs", capsys.readouterr().err))) == expected_counts


def test_the_bar_never_decreases(monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    positions = []
    monkeypatch.setattr(Progress, "update", lambda *_, completed, **__: positions.append(completed))
    with progress.show_progress(9, 1) as update_progress:
        for estimate in (3.5, 1, 4):
            update_progress(estimate)
    assert positions == [3.5, 3.5, 4]


def test_a_labelled_display_accepts_a_total_after_the_start(monkeypatch, capsys):
    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", 0)
    with progress.show_progress(label="Exporting") as update_progress:
        update_progress(1, None)
        update_progress(2000, 2000)
    assert capsys.readouterr().err.splitlines() == ["Exporting: 1", "Exporting: 2,000 of 2,000"]
