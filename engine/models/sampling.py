"""Steps, guidance and negative prompt for a diffusers text-to-image pipeline.

A pipeline's defaults suit its family's base model. A step-distilled model needs few steps and no guidance.
"""

import inspect
import re
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

DISTILLED_NAME_PATTERN = re.compile(r"(?<![a-z])(schnell|lcm|tcd|dmd|hyper)(?![a-z])|turbo|lightning")
STEP_COUNT_PATTERN = re.compile(r"(?<![0-9])([1-9]|1[0-6])[-_]?steps?(?![a-z])")
DISTILLED_SCHEDULERS = ("LCMScheduler", "TCDScheduler")
DISTILLED_STEPS = 4
EIGHT_STEP_PIPELINES = ("ZImage", "Krea2", "QwenImage")  # prefixes of class names


@dataclass(frozen=True)
class SamplingSettings:
    """None selects the model's default."""

    steps: int | None = None
    guidance: float | None = None
    negative_prompt: str | None = None


def resolve_sampling_arguments(pipeline: Any, model: str, settings: SamplingSettings) -> dict[str, Any]:
    """Keyword arguments for `pipeline`. Raises ValueError for a setting that it would ignore."""
    defaults = {name: parameter.default for name, parameter in inspect.signature(pipeline).parameters.items()}
    # Qwen-Image ignores `guidance_scale`, and applies `true_cfg_scale` only if it gets a negative prompt.
    uses_true_cfg = defaults.get("true_cfg_scale", 0) > 1
    guidance_key = "true_cfg_scale" if uses_true_cfg else "guidance_scale"
    arguments: dict[str, Any] = {}
    # Pipelines that exist only for distilled models, such as Sana Sprint's, have suitable defaults.
    if (defaults.get("num_inference_steps") or 50) > 8 and (steps := _infer_distilled_steps(pipeline, model)):
        arguments["num_inference_steps"] = steps
        if not _has_guidance_embedding(pipeline):
            arguments[guidance_key] = 0.0
    arguments = {key: value for key, value in arguments.items() if key in defaults}

    for option, key, value in (
        ("--background-steps", "num_inference_steps", settings.steps),
        ("--background-guidance", guidance_key, settings.guidance),
        ("--background-negative-prompt", "negative_prompt", settings.negative_prompt),
    ):
        if value is not None:
            if key not in defaults:
                raise ValueError(f"{type(pipeline).__name__} has no {key} parameter; remove {option}")
            arguments[key] = value

    cfg_key = "true_cfg_scale" if "true_cfg_scale" in defaults else "guidance_scale"
    has_cfg = ((defaults | arguments).get(cfg_key) or 0) > 1
    if settings.negative_prompt and not has_cfg:
        raise ValueError(f"--background-negative-prompt has no effect, because {cfg_key} is not above 1")
    if uses_true_cfg and has_cfg:
        arguments.setdefault("negative_prompt", " ")
    return arguments


def _infer_distilled_steps(pipeline: Any, model: str) -> int | None:
    """None for a base model. Few models declare distillation, so the name and the scheduler count too."""
    parts = PurePath(model.lower()).parts
    name = parts[-3] if parts[-2:-1] == ("snapshots",) and len(parts) > 2 else parts[-1]  # in the Hub's cache
    if match := STEP_COUNT_PATTERN.search(name):
        return int(match[1])
    family, scheduler = type(pipeline).__name__, getattr(pipeline, "scheduler", None)
    schedule = getattr(scheduler, "config", {})
    is_distilled = (
        pipeline.config.get("is_distilled")
        or DISTILLED_NAME_PATTERN.search(name)
        or type(scheduler).__name__ in DISTILLED_SCHEDULERS
        # SD-Turbo, SDXL-Turbo and SDXL-Lightning
        or (schedule.get("timestep_spacing"), schedule.get("prediction_type")) == ("trailing", "epsilon")
        or (family == "FluxPipeline" and not _has_guidance_embedding(pipeline))  # FLUX.1 schnell
    )
    if not is_distilled:
        return None
    return 8 if family.startswith(EIGHT_STEP_PIPELINES) else DISTILLED_STEPS


def _has_guidance_embedding(pipeline: Any) -> bool:
    """Such a model takes the guidance scale as an input, at which 0 is out of its training range."""
    denoiser = getattr(pipeline, "transformer", None) or getattr(pipeline, "unet", None)
    config = getattr(denoiser, "config", {})
    return bool(config.get("guidance_embeds") or config.get("time_cond_proj_dim"))
