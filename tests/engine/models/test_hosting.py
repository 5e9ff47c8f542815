import contextlib
import subprocess
import sys

import psutil
import pytest

from engine.errors import DatagenError
from engine.models.hosting import HostedModel
from engine.models.query import Query
from tests.support.cluster import is_running, wait_until

ADAPTER = """
import os, pathlib, time

class Echo:
    def __init__(self, name):
        self.marker = pathlib.Path(name, "crashed")
        os.listdir(name)

    def answer_queries(self, queries):
        if queries[0].prompt == "crash once" and not self.marker.exists():
            self.marker.touch()
            os._exit(9)
        if queries[0].prompt == "hang":
            self.marker.write_text(str(os.getpid()))
            time.sleep(600)
        if queries[0].prompt == "raise":
            raise MemoryError("no room")
        return [[query.prompt, len(queries), os.getpid()] for query in queries]
"""


@pytest.mark.slow
def test_a_model_loads_once_takes_batches_and_restarts_after_a_crash(tmp_path, monkeypatch):
    (tmp_path / "echo.py").write_text(ADAPTER)
    monkeypatch.syspath_prepend(tmp_path)
    with contextlib.closing(HostedModel("echo:Echo", str(tmp_path), tmp_path / "log")) as model:
        prompts, batch_sizes, process_ids = zip(
            *model.answer_queries([Query(prompt=prompt) for prompt in "abcdef"]), strict=True
        )
        assert ("".join(prompts), batch_sizes, len(set(process_ids))) == ("abcdef", (4, 4, 4, 4, 2, 2), 1)
        [(_, _, process_id)] = model.answer_queries([Query(prompt="crash once")])
        assert process_id not in process_ids
        with pytest.raises(DatagenError, match="gave no answer: MemoryError: no room"):
            list(model.answer_queries([Query(prompt="raise")]))
    with pytest.raises(DatagenError, match="cannot be loaded: FileNotFoundError"):
        HostedModel("echo:Echo", str(tmp_path / "missing"), tmp_path / "log")


def test_a_busy_model_process_exits_when_its_parent_is_killed(tmp_path):
    (tmp_path / "echo.py").write_text(ADAPTER)
    script = (
        "from pathlib import Path; from engine.models.hosting import HostedModel, Query;"
        "list(HostedModel('echo:Echo', '.', Path('log')).answer_queries([Query(prompt='hang')]))"
    )
    marker = tmp_path / "crashed"
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as parent:
        child = psutil.Process(int(wait_until(lambda: marker.exists() and marker.read_text())))
        parent.kill()
    wait_until(lambda: not is_running(child), 30)
