"""Reads a TOML config file, and rejects values that are valid TOML but are evidently mistakes."""

import re
import tomllib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from engine.errors import UsageError
from pipelines.settings.run_settings import RunSettings

CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")
WINDOWS_DRIVE = re.compile(r"[A-Za-z]:[/\\]|\\\\")
BACKSLASH_HINT = "A backslash inside double quotes starts an escape sequence: write paths with /."
FREE_TEXT_KEYS = {"attribution", "background_negative_prompt"}


def read_config_file(file: Path, settings_class: type[RunSettings]) -> dict[str, Any]:
    try:
        table = _normalize_keys(tomllib.loads(file.read_text(encoding="utf-8-sig")), file)
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        advice = f" {BACKSLASH_HINT}" if re.search("escape|hex value", str(error), re.IGNORECASE) else ""
        raise UsageError(f"{file} is not valid TOML: {error}.{advice}") from None
    fields = settings_class.model_fields
    flag_names = {name for name, field in fields.items() if field.annotation is bool}
    for name in table.keys() & fields.keys():
        for key, value in _iterate_leaves(name, table[name]):
            _validate_leaf(file, key, value, flag_names)
    return table | {
        name: _convert_windows_paths(file, name, table[name])
        for name in table.keys() & settings_class.PATH_OPTIONS.keys()
    }


def _normalize_keys(table: dict[str, Any], file: Path) -> dict[str, Any]:
    normalized: dict[str, Any] = {}
    for key, value in table.items():
        if (name := key.replace("-", "_")) in normalized:
            raise UsageError(f"{file}: {name} is set twice, once with - and once with _. Remove one.")
        normalized[name] = _normalize_keys(value, file) if isinstance(value, dict) else value
    return normalized


def _iterate_leaves(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, child in value.items():
            yield from _iterate_leaves(f"{key}.{name}", child)
    elif isinstance(value, list):
        for child in value:
            yield from _iterate_leaves(key, child)
    else:
        yield key, value


def _validate_leaf(file: Path, key: str, value: Any, flag_names: Collection[str]) -> None:
    # pydantic would read true as the number 1.
    if isinstance(value, bool) and key not in flag_names:
        raise UsageError(f"{file}: {key} is {str(value).lower()}, but it does not take true or false.")
    if isinstance(value, str) and key not in FREE_TEXT_KEYS and CONTROL_CHARACTER.search(value):
        raise UsageError(f"{file}: {key} = {value!r} contains a control character. {BACKSLASH_HINT}")


def _convert_windows_paths(file: Path, key: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_convert_windows_paths(file, key, entry) for entry in value]
    if not isinstance(value, str):
        return value
    if WINDOWS_DRIVE.match(value):
        raise UsageError(f"{file}: {key} = '{value}' is on a Windows drive. Give a path on this machine.")
    return value.replace("\\", "/")
