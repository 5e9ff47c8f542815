"""The settings of `datagen mine`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field, field_validator, model_validator

from engine.core.check import Check
from engine.core.task import collect_checks
from engine.errors import UsageError
from engine.video.frame_selection import FrameSelectionMode
from engine.video.windows import MIN_WINDOW_SECONDS
from pipelines.settings.loading import load_settings
from pipelines.settings.run_settings import MAX_PAIR_COUNT, Keyword, RunSettings, SizeText, StringTuple
from pipelines.tasks.registry import load_tasks


class MineConfig(RunSettings, frozen=True, extra="forbid"):
    PATH_OPTIONS: ClassVar = {"videos": (), "out": ()}
    ARGUMENT_NAMES: ClassVar = {"videos": "VIDEO_OR_DIR"}

    videos: StringTuple = ()
    candidates_only: bool = False
    # A window's frames stay in memory until it is evaluated.
    window: float = Field(default=3, ge=MIN_WINDOW_SECONDS, le=10)
    stride: float | None = Field(default=None, ge=0.25, le=86_400)
    fps: float | None = Field(default=None, ge=0.1, le=1000)  # of numbered frames
    frames: Annotated[FrameSelectionMode, Keyword] = "best"
    pairs_per_video: int = Field(default=20, ge=1, le=1000)
    size: SizeText | None = None
    license: str = ""
    attribution: str = ""
    pairs: int = Field(default=MAX_PAIR_COUNT, ge=1, le=MAX_PAIR_COUNT)
    test_fraction: float = Field(default=0.1, ge=0, le=1)

    @model_validator(mode="before")
    @classmethod
    def _enable_configured_vlm(cls, settings: dict[str, Any]) -> dict[str, Any]:
        has_vlm = settings.get("vlm") or settings.get("vlm_url")
        return settings | {"checks": ("vlm",)} if has_vlm and not settings.get("checks") else settings

    @field_validator("checks")
    @classmethod
    def _reject_non_vlm_checks(cls, checks: tuple[str, ...]) -> tuple[str, ...]:
        if set(checks) - {"vlm"}:
            raise ValueError("only vlm evaluates mined pairs")
        return checks

    @field_validator("yolo", "sam2", "sam3")
    @classmethod
    def _reject_unused_model(cls, model: str) -> str:
        raise ValueError("only vlm evaluates mined pairs")

    @field_validator("rewrite")
    @classmethod
    def _reject_rewrite(cls, rewrite: bool) -> bool:
        if rewrite:
            raise ValueError("mined instructions are already written by the VLM")
        return rewrite

    @field_validator("plugin")
    @classmethod
    def _reject_plugins(cls, paths: tuple[str, ...]) -> tuple[str, ...]:
        if paths:
            raise ValueError("plugins define tasks of `datagen render` only")
        return paths

    @classmethod
    def load_checks(cls, plugin_paths: Sequence[str] = ()) -> Mapping[str, Check[Any]]:
        return collect_checks(load_tasks("mine").values())

    @property
    def input_names(self) -> tuple[str, ...]:
        return self.videos

    def dump_stored_settings(self) -> dict[str, Any]:
        """Omits `candidates_only`, which `checks` implies and which `filter` would make stale."""
        return {
            name: value for name, value in super().dump_stored_settings().items() if name != "candidates_only"
        }


def load_mine_config(file: Path | None, options: dict[str, Any]) -> MineConfig:
    config = load_settings(MineConfig, file, options)
    if not config.videos:
        raise UsageError("VIDEO_OR_DIR is required. Specify a video or a directory of videos.")
    if config.candidates_only and config.checks:
        raise UsageError("--candidates-only and --vlm are mutually exclusive. Remove one.")
    if not config.candidates_only and not config.checks:
        raise UsageError(
            "Writing instructions requires a VLM. Specify --vlm MODEL, such as "
            "Qwen/Qwen3-VL-8B-Instruct, or --candidates-only to write pairs without instructions, which "
            "`datagen filter` completes later."
        )
    return config
