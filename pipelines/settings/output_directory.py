"""Chooses the run directory when --out is omitted, and reads the settings of an existing run."""

import itertools
from pathlib import Path
from typing import Any

from engine.dataset.run_directory import RunDirectory
from engine.dataset.run_info import RunInfo
from engine.errors import DatagenError
from pipelines.settings.run_settings import RunSettings


def choose_output_directory(config: RunSettings) -> Path:
    """Returns the existing run with these settings, else the first unused of NAME, NAME-2, NAME-3..."""
    default = config.output_directory
    siblings = sorted(
        path for path in default.parent.glob(f"{default.name}-*") if path.name.rpartition("-")[2].isdigit()
    )
    for directory in (default, *siblings):
        if (info := _read_info(directory)) and _has_same_settings(info, config):
            return directory
    suffixed_directories = (default.with_name(f"{default.name}-{suffix}") for suffix in itertools.count(2))
    # A directory without a readable run.json is chosen too, so that the run reports the error.
    return next(
        directory
        for directory in itertools.chain([default], suffixed_directories)
        if not _read_info(directory)
    )


def read_stored_settings(directory: Path) -> dict[str, Any] | None:
    info = _read_info(directory)
    return info.config if info else None


def _read_info(directory: Path) -> RunInfo | None:
    try:
        return RunDirectory(directory).read_info()
    except (DatagenError, OSError):
        return None


def _has_same_settings(info: RunInfo, config: RunSettings) -> bool:
    """Inputs are compared by name: if their content differs, resuming fails and names the file."""
    inherited_names = config.LEGACY_DEFAULTS.keys() - config.model_fields_set
    settings = {
        name: value for name, value in config.dump_stored_settings().items() if name not in inherited_names
    }
    requested = info.model_copy(update={"config": settings, "models": config.get_model_names()})
    return not info.describe_differences(requested) and all(
        _list_names(info.config.get(option, ())) == _list_names(settings.get(option, ()))
        for option in info.inputs
    )


def _list_names(paths: list[str]) -> list[str]:
    return [Path(path).name for path in paths]
