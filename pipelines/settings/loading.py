"""Reads a run's settings: defaults, then a TOML file, then the command line."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from assets_manifest.backgrounds import DIFFUSERS
from engine.checks.model_check import ModelCheck
from engine.core.catalog import PluginRecord
from engine.errors import UsageError
from engine.models.registry import CONNECTION_SETTINGS, ROLES
from engine.paths import make_absolute
from engine.text import format_suggestion
from engine.video.checks.triplets import TRIPLET_CHECKS
from pipelines.plugins.loading import require_stored_plugins
from pipelines.settings.config_file import read_config_file
from pipelines.settings.output_directory import choose_output_directory, read_stored_settings
from pipelines.settings.run_settings import RunSettings


def load_settings[Settings: RunSettings](
    settings_class: type[Settings],
    file: Path | None,
    options: dict[str, Any],
    base: dict[str, Any] | None = None,
    stored_plugins: Sequence[PluginRecord] | None = None,
) -> Settings:
    """Merges `base`, `file` and `options`, in increasing precedence. An unset option is None or empty.

    `base` and `stored_plugins` come from a stored run. The configured plugins must match `stored_plugins`.
    """
    cli_options = {name: value for name, value in options.items() if value not in (None, ())}
    if "limits" in cli_options:
        cli_options["limits"] = dict(map(_parse_limit, cli_options["limits"]))
    file_options = read_config_file(file, settings_class) if file else {}
    # With vlm_url, `vlm` is a model name on the server and not a local path.
    model_options = [role for role in ROLES if role != "vlm" or "vlm_url" not in file_options | cli_options]
    cli_options = _resolve_paths(settings_class, cli_options, Path(), model_options)
    inherited = {name: value for name, value in (base or {}).items() if name != "plugin"}
    layers = [
        inherited,
        _resolve_paths(settings_class, file_options, file.parent if file else Path(), model_options),
        cli_options,
    ]
    settings = {name: value for layer in layers for name, value in layer.items()}
    if all(isinstance(layer.get("limits", {}), dict) for layer in layers):
        settings["limits"] = {
            name: limit for layer in layers for name, limit in layer.get("limits", {}).items()
        }
    if stored_plugins is not None:
        plugin_settings = _validate_settings(
            RunSettings, {"plugin": settings.get("plugin", ())}, cli_options, file
        )
        require_stored_plugins(stored_plugins, plugin_settings.plugin)
    config = _validate_settings(settings_class, settings, cli_options, file)
    for option, role in (*zip(ROLES, ROLES, strict=True), ("vlm_url", "vlm"), ("rewrite", "vlm")):
        is_requested = cli_options.get(option) or ("checks" not in cli_options and file_options.get(option))
        if is_requested and role not in config.checks:
            raise UsageError(
                f"{settings_class.get_option_name(option)} does nothing unless --checks names {role}."
            )
    if not config.vlm_url and (names := sorted(CONNECTION_SETTINGS & config.model_fields_set - {"vlm_url"})):
        raise UsageError(f"{names[0]} does nothing without --vlm-url.")
    if "vlm" not in config.checks:
        config = config.model_copy(update={"rewrite": False})
    if base is None and config.out is None:
        config = config.model_copy(update={"out": str(choose_output_directory(config))})
    stored_settings = read_stored_settings(config.output_directory) if base is None else base
    _validate_limits(config, stored_settings or {}, cli_options, file)
    return config if stored_settings is None else _inherit_legacy_defaults(config, stored_settings)


def _validate_limits(
    config: RunSettings, stored_settings: dict[str, Any], cli_options: dict[str, Any], file: Path | None
) -> None:
    """A stored run keeps its limits, because earlier releases accepted any."""
    checks = config.load_checks(config.plugin)
    for name, limit in config.limits.items():
        check = checks[name]
        if limit in (check.limit, stored_settings.get("limits", {}).get(name)):
            continue
        maximum = check.max_score
        if not 0 <= limit <= maximum:
            source = "--limits" if name in cli_options.get("limits", {}) else f"{file}: limits"
            bounds = "0 or more" if math.isinf(maximum) else f"from 0 to {maximum:g}"
            raise UsageError(f"{source}: {name} is {limit:g}, but this check's scores are {bounds}.")
        if isinstance(check, ModelCheck) and check.role not in config.checks:
            raise UsageError(f"The limit {name} does nothing unless --checks names {check.role}.")
        if check in TRIPLET_CHECKS and not config.checks:
            raise UsageError(f"The limit {name} does nothing without --vlm. Give both to `datagen filter`.")


def _inherit_legacy_defaults[Settings: RunSettings](
    config: Settings, stored_settings: dict[str, Any]
) -> Settings:
    inherited = {name: stored_settings.get(name, value) for name, value in config.LEGACY_DEFAULTS.items()}
    for name, value in inherited.items():
        if name in config.model_fields_set and getattr(config, name) != value:
            raise UsageError(
                f"The run was made with {name} = {value!r}. Keep that value, or use a new --out."
            )
    return config.model_copy(update=inherited)


def _parse_limit(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name.strip().replace("-", "_"), float(value)
    except ValueError:
        raise UsageError(f"--limits: {text!r} should be like brightness=0.2.") from None


def _validate_settings[Settings: RunSettings](
    settings_class: type[Settings], settings: dict[str, Any], cli_options: dict[str, Any], file: Path | None
) -> Settings:
    try:
        return settings_class.model_validate(settings)
    except ValidationError as error:
        first_error = error.errors()[0]
        keys = [key for key in first_error["loc"] if isinstance(key, str)]
        file_location = f"{file or 'run.json'}: {'.'.join(keys)}"
        location = settings_class.get_option_name(keys[0]) if keys[0] in cli_options else file_location
        if first_error["type"] == "extra_forbidden":
            model_class: Any = (
                type(settings_class.model_fields[keys[0]].default) if len(keys) > 1 else settings_class
            )
            raise UsageError(
                f"{location} is not a setting{format_suggestion(keys[-1], list(model_class.model_fields))}."
            ) from None
        message = first_error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise UsageError(f"{location}: {message}.") from None


def _resolve_paths(
    settings_class: type[RunSettings],
    settings: dict[str, Any],
    base_directory: Path,
    model_options: list[str],
) -> dict[str, Any]:
    """Makes paths absolute, so that the stored config does not depend on the working directory."""

    def resolve_path(option: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [resolve_path(option, entry) for entry in value]
        if not isinstance(value, str) or value in settings_class.PATH_OPTIONS[option]:
            return value
        if option == "backgrounds" and value.startswith(DIFFUSERS):
            local_path = base_directory / Path(value.removeprefix(DIFFUSERS)).expanduser()
            return (
                f"{DIFFUSERS}{make_absolute(local_path)}"
                if value != DIFFUSERS and local_path.is_dir()
                else value
            )
        if not value:
            raise UsageError(f"{settings_class.get_option_name(option)} was given an empty name.")
        path = base_directory / Path(value).expanduser()
        if (keyword := value.strip().lower()) in settings_class.PATH_OPTIONS[option] and not path.exists():
            return keyword
        return str(make_absolute(path))

    def resolve_model_path(value: Any) -> Any:
        if not (value and isinstance(value, str)):
            return value
        local_path = base_directory / Path(value).expanduser()
        return str(make_absolute(local_path)) if local_path.exists() else value

    return {
        name: resolve_path(name, value)
        if name in settings_class.PATH_OPTIONS
        else resolve_model_path(value)
        if name in model_options
        else value
        for name, value in settings.items()
    }
