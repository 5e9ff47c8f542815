"""Temporary directories and processes that are removed when their owner exits, even by SIGKILL.

This file is also the script of the cleanup process, so it imports no project module.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

# A process whose environment has a temporary directory in this variable is killed with that directory.
OWNER_VARIABLE = "DATAGEN_SCRATCH"


@contextmanager
def create_temporary_directory(prefix: str, parent_directory: str | None = None) -> Iterator[Path]:
    directory = tempfile.mkdtemp(prefix=prefix, dir=parent_directory)
    pipe = subprocess.PIPE
    cleanup_process = subprocess.Popen(
        [sys.executable, "-P", __file__, directory],
        stdin=pipe,
        stdout=pipe,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield Path(directory)
    finally:
        cleanup_process.communicate()  # closes its stdin, and returns when the cleanup is complete


def _clean_up(directory: str) -> None:
    # Ray's agents would otherwise retry their connection to the dead head for minutes.
    killed_processes = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get(OWNER_VARIABLE) == directory:
                process.kill()
                killed_processes.append(process)
    psutil.wait_procs(killed_processes, timeout=0.2)
    shutil.rmtree(directory, ignore_errors=True)


# The fork orphans the process, so that Ray does not kill it together with a worker.
if __name__ == "__main__" and not os.fork():
    sys.stdin.buffer.read()
    _clean_up(sys.argv[1])
