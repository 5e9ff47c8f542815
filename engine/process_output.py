"""Redirects the output of a worker or model process."""

import os
from pathlib import Path


def redirect_output(log_path: Path) -> None:
    """Replaces the file descriptors of stdout and stderr, because Blender and torch write from C."""
    descriptor = os.open(log_path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
