"""Removes local directory paths from the files that users share."""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

from engine.atomic_files import open_atomic_file, write_atomically

DIRECTORY_PREFIX = re.compile(
    r"""
    (?: file:///
      | (?<![\w./\\~)\]}%]) (?: [A-Za-z]:[/\\]+ | \\{2,}(?=\w) | ~?/(?![/\s]) | (?://)?(?:\.\.[/\\]+){2,} ) )
    # A directory's name may contain spaces. A file's suffix before a space ends the path.
    (?: (?!\s) (?: (?!\.[A-Za-z]\w{1,4}['"):;,.]*\s) [^/\\\n"] ){1,255}+ (?<![\s:='(]) [/\\]+ )+
    """,
    re.VERBOSE,
)
# A setting may have a scheme before its path, as in diffusers:/models/flux.
PATH_SETTING = re.compile(r"(?P<scheme>(?:[a-z]+:)?)(?P<path>/[^/].*)", re.DOTALL)
CONCEALED_SETTING = re.compile(r"(?P<scheme>(?:[a-z]+:)?)<(?P<key>[0-9a-f]{16})>/(?P<name>.*)", re.DOTALL)
MODEL_PATH = re.compile(r"([A-Za-z]:|~|\.{1,2})?[/\\]")


def redact_paths(text: str) -> str:
    """Reduces each absolute path in a message to its file name. URLs stay."""
    return DIRECTORY_PREFIX.sub("", text)


def conceal_model_path(model: str) -> str:
    """A server may name its model by a path. The digest distinguishes checkpoints of the same name."""
    if not MODEL_PATH.match(model):
        return model
    return f"{PureWindowsPath(model).name}@{hashlib.sha256(os.fsencode(model)).hexdigest()[:12]}"


def redact_log(log_path: Path) -> None:
    """Ignores OSError, such as a full disk, so that it does not mask the command's result."""
    with suppress(OSError), log_path.open("rb") as log, open_atomic_file(log_path) as redacted:
        redacted.writelines(os.fsencode(redact_paths(os.fsdecode(line))) for line in log)


def conceal_paths(settings: dict[str, Any]) -> dict[str, Any]:
    """Replaces each absolute path by `<KEY>/NAME`, and stores the path in the user's state directory."""

    def conceal_path(text: str) -> str:
        if not (match := PATH_SETTING.fullmatch(text)):
            return text
        path = os.fsencode(match["path"])
        key = hashlib.sha256(path).hexdigest()[:16]
        # With a read-only home directory, `restore_paths` falls back on the name.
        with suppress(OSError):
            if not _get_state_path(key).exists():
                write_atomically(_get_state_path(key), path)
        return f"{match['scheme']}<{key}>/{Path(match['path']).name}"

    return _map_strings(settings, conceal_path)


def restore_paths(settings: dict[str, Any], run_directory: Path) -> dict[str, Any]:
    """The inverse of `conceal_paths`. A path that cannot be found stays concealed.

    Another user or machine has no stored path, and looks for NAME in the directories above the run.
    """

    def restore_path(text: str) -> str:
        if not (match := CONCEALED_SETTING.fullmatch(text)):
            return text
        with suppress(OSError):
            return match["scheme"] + os.fsdecode(_get_state_path(match["key"]).read_bytes())
        candidates = (parent / match["name"] for parent in run_directory.resolve().parents)
        path = next(filter(os.path.exists, candidates), None)
        return f"{match['scheme']}{path}" if path else text

    return _map_strings(settings, restore_path)


def _get_state_path(key: str) -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "datagen", "paths", key)


def _map_strings(settings: dict[str, Any], convert: Callable[[str], str]) -> dict[str, Any]:
    def convert_value(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(convert_value, value))
        return convert(value) if isinstance(value, str) else value

    return {name: convert_value(value) for name, value in settings.items()}
