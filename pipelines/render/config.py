"""The settings of `datagen render`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from assets_manifest.backgrounds import BUILTIN, DIFFUSERS, STUDIO
from assets_manifest.builtin.worlds import WORLDS
from assets_manifest.columns import parse_front
from assets_manifest.geometry_origins import OriginBasis
from engine.checks.optional import MODEL_CHECKS
from engine.core.check import Check
from engine.core.task import collect_checks
from engine.imaging.frame import Pass, Quality
from engine.models.sampling import SamplingSettings
from engine.planning.orbits import OrbitGrid
from pipelines.plugins.loading import load_render_tasks
from pipelines.settings.loading import load_settings
from pipelines.settings.run_settings import (
    CommaSeparated,
    Keyword,
    Keywords,
    RunSettings,
    SizeText,
    StringTuple,
)

# The options that take paths, each with its keywords for built-in inputs.
PATH_OPTIONS = {
    "scenes": tuple(WORLDS),
    "objects": (BUILTIN,),
    "backgrounds": (BUILTIN, STUDIO),
    "furniture": (),
    "plugin": (),
    "out": (),
}
INPUT_OPTIONS = ("scenes", "objects", "backgrounds", "furniture")  # those that a task may require


class RenderConfig(RunSettings, frozen=True, extra="forbid"):
    PATH_OPTIONS: ClassVar = PATH_OPTIONS
    LEGACY_DEFAULTS: ClassVar = {"origins": "file"}

    scenes: StringTuple = ()
    objects: StringTuple = ()
    backgrounds: StringTuple = (BUILTIN,)
    background_steps: Annotated[int, Field(ge=1, le=1000, strict=True)] | None = None
    background_guidance: Annotated[float, Field(ge=0, le=100, strict=True)] | None = None
    background_negative_prompt: str | None = None
    furniture: StringTuple = ()
    front: Annotated[str, BeforeValidator(parse_front)] | None = None
    tasks: Annotated[tuple[str, ...], Keywords] = ()
    shares: dict[str, Annotated[int, Field(ge=1, le=1000)]] = Field(default={})
    passes: Annotated[tuple[Pass, ...], Keywords] = ()
    licenses: Annotated[tuple[str, ...], CommaSeparated] = ()
    size: SizeText = "512"
    quality: Annotated[Quality, Keyword] = "standard"
    origins: Annotated[OriginBasis, Keyword] = Field(
        default="geometry", description="What is hashed for a 3D model's origin: `geometry` or `file`."
    )
    camera: OrbitGrid = OrbitGrid()

    @field_validator("backgrounds")
    @classmethod
    def _validate_backgrounds(cls, backgrounds: tuple[str, ...]) -> tuple[str, ...]:
        models = {name for name in backgrounds if name.startswith(DIFFUSERS)}
        if len(models) > 1 or DIFFUSERS in models:
            raise ValueError(f"name one model, as in {DIFFUSERS}Qwen/Qwen-Image")
        return backgrounds or (BUILTIN,)

    @field_validator("background_steps", "background_guidance", "background_negative_prompt")
    @classmethod
    def _require_diffusers_background(cls, value: Any, info: ValidationInfo) -> Any:
        backgrounds = info.data.get("backgrounds", ())
        if value is not None and not any(name.startswith(DIFFUSERS) for name in backgrounds):
            raise ValueError(f"it needs --backgrounds {DIFFUSERS}MODEL")
        return value

    @classmethod
    def load_checks(cls, plugin_paths: Sequence[str] = ()) -> Mapping[str, Check[Any]]:
        task_checks = collect_checks(load_render_tasks(plugin_paths).values())
        return task_checks | {check.name: check for check in MODEL_CHECKS}

    @property
    def sampling(self) -> SamplingSettings:
        return SamplingSettings(
            self.background_steps, self.background_guidance, self.background_negative_prompt
        )

    @property
    def background_model(self) -> str | None:
        """The text-to-image model among the backgrounds."""
        return next(
            (name.removeprefix(DIFFUSERS) for name in self.backgrounds if name.startswith(DIFFUSERS)), None
        )

    @property
    def input_names(self) -> tuple[str, ...]:
        return *self.scenes, *self.objects


def load_render_config(
    file: Path | None, options: dict[str, Any], base: dict[str, Any] | None = None
) -> RenderConfig:
    return load_settings(RenderConfig, file, options, base)
