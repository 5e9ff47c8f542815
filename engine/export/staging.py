"""Stages an export, so that its files appear in the output directory only after all are written."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from engine.atomic_files import acquire_exclusive_lock
from engine.dataset.run_layout import IGNORED_FILES
from engine.errors import UsageError

# Inside the output directory, which may be a mount point. The dot hides it from loaders' glob patterns.
STAGING_DIRECTORY_NAME = ".unfinished-export"


def require_empty_directory(output_directory: Path) -> None:
    if output_directory.exists() and not output_directory.is_dir():
        raise UsageError(f"--out={output_directory} is a file. Specify a directory.")
    if output_directory.exists() and {path.name for path in output_directory.iterdir()} - {
        STAGING_DIRECTORY_NAME,
        *IGNORED_FILES,
    }:
        raise UsageError(f"--out={output_directory} is not empty. Specify an empty or new directory.")


@contextmanager
def stage_output(output_directory: Path, last_file_name: str) -> Iterator[Path]:
    """Yields a staging directory. On success, its entries move to `output_directory`.

    The file `last_file_name` is moved last.
    """
    require_empty_directory(output_directory)
    existed, staging_directory = output_directory.exists(), output_directory / STAGING_DIRECTORY_NAME
    staging_directory.mkdir(parents=True, exist_ok=True)
    with acquire_exclusive_lock(staging_directory / "lock", output_directory):
        try:
            files_directory = staging_directory / "files"
            shutil.rmtree(files_directory, ignore_errors=True)  # left by a killed export
            files_directory.mkdir()
            yield files_directory
            # Sync once before the renames, so that every renamed file is complete after a power failure.
            os.sync()
            require_empty_directory(output_directory)
            for path in sorted(
                files_directory.iterdir(), key=lambda path: (path.name == last_file_name, path.is_file())
            ):
                path.rename(output_directory / path.name)
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)
            if not existed:
                with suppress(OSError):  # not empty after a successful export
                    output_directory.rmdir()
