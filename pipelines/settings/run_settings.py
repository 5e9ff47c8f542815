"""The settings common to `render` and `mine`."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from engine.core.check import Check
from engine.imaging.encoding import ImageFormat
from engine.imaging.sizes import normalize_size
from engine.models.registry import CONNECTION_SETTINGS, ROLES, ModelSettings
from engine.runtime.workers.cluster import check_address
from engine.text import format_suggestion

MAX_PAIR_COUNT = 10**9


def _wrap_string_in_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _split_commas(value: Any) -> Any:
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value


def _normalize_keyword(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _split_keywords(value: Any) -> Any:
    keywords = _split_commas(value)
    return list(map(_normalize_keyword, keywords)) if isinstance(keywords, list | tuple) else keywords


def _normalize_image_format(value: Any) -> Any:
    name = _normalize_keyword(value)
    return name.removeprefix(".").replace("jpg", "jpeg") if isinstance(name, str) else name


StringTuple = Annotated[tuple[str, ...], BeforeValidator(_wrap_string_in_list)]
CommaSeparated = BeforeValidator(_split_commas)
Keyword = BeforeValidator(_normalize_keyword)
Keywords = BeforeValidator(_split_keywords)
SizeText = Annotated[str, BeforeValidator(normalize_size)]


class RunSettings(ModelSettings, frozen=True, extra="forbid"):
    # The options that take paths, each with its keywords for built-in inputs.
    PATH_OPTIONS: ClassVar[Mapping[str, tuple[str, ...]]] = {"out": ()}
    ARGUMENT_NAMES: ClassVar[Mapping[str, str]] = {}  # metavars of positional arguments, by setting
    # The value to assume for a setting that a stored run lacks, if it differs from the current default.
    LEGACY_DEFAULTS: ClassVar[Mapping[str, Any]] = {}

    checks: Annotated[tuple[str, ...], Keywords] = ()
    pairs: int = Field(default=200, ge=1, le=MAX_PAIR_COUNT)
    seed: int = Field(default=0, ge=0, lt=2**63)
    workers: int | None = Field(default=None, ge=1)
    address: Annotated[str, AfterValidator(check_address)] | None = None
    hang_timeout: float | None = Field(default=None, gt=0, le=10**6)
    out: str | None = None
    image_format: Annotated[ImageFormat, BeforeValidator(_normalize_image_format)] = "jpeg"
    shard_size: int = Field(default=1000, ge=1)
    test_fraction: float = Field(default=0.05, ge=0, le=1)
    plugin: StringTuple = ()  # before `limits`, which may name its checks
    limits: dict[str, float] = Field(default={}, validate_default=True)

    @field_validator("limits")
    @classmethod
    def _validate_and_complete_limits(
        cls, limits: dict[str, float], info: ValidationInfo
    ) -> dict[str, float]:
        checks = cls.load_checks(info.data.get("plugin", ()))
        for name, limit in limits.items():
            if name not in checks:
                raise ValueError(f"{name} is not a check{format_suggestion(name, list(checks))}")
            if not math.isfinite(limit):
                raise ValueError(f"{name} must be a finite number")
        return {name: check.limit for name, check in checks.items()} | limits

    @classmethod
    def load_checks(cls, plugin_paths: Sequence[str] = ()) -> Mapping[str, Check[Any]]:
        """Returns the checks that `limits` may name."""
        return {}

    @classmethod
    def get_option_name(cls, setting: str) -> str:
        return cls.ARGUMENT_NAMES.get(setting, f"--{setting.replace('_', '-')}")

    @property
    def input_names(self) -> tuple[str, ...]:
        """The inputs from which the default output directory's name is derived."""
        return ()

    @property
    def output_directory(self) -> Path:
        if self.out:
            return Path(self.out)
        names = "-".join(re.sub(r"\W+", "_", Path(name).stem) for name in self.input_names)
        return Path("runs", f"{names[:60]}-seed{self.seed}").absolute()

    def dump_stored_settings(self) -> dict[str, Any]:
        """Returns the settings for run.json, without plugin paths, so opening a run never executes code."""
        unused_roles = set(ROLES) - set(self.checks)
        return self.model_dump(
            mode="json",
            exclude={"out", "address", "hang_timeout", "plugin", *CONNECTION_SETTINGS, *unused_roles},
        )
