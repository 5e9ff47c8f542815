"""Backgrounds from a diffusers text-to-image model."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

from engine.arrays import Array
from engine.errors import DatagenError, UsageError
from engine.imaging.photographs import fit_photograph
from engine.imaging.sizes import Size
from engine.models.query import Query
from engine.models.sampling import SamplingSettings, resolve_sampling_arguments

BACKGROUND_ADAPTER = "engine.models.background_generator:BackgroundGenerator"
# The scene is empty, so that the image has no second object of the subject's category.
BACKGROUND_PROMPT = (
    "A photograph of an empty {setting}, a fitting place for {subject}, which is not in the picture. "
    "A wide, clear, level {ground} fills the lower half. Eye level, soft daylight, sharp focus."
)
SIDE_MULTIPLE = 16  # common models require sides that are multiples of this
DEFAULT_SIDE = 1024  # for a model that declares no resolution


def require_diffusers() -> None:
    if not all(map(find_spec, ("diffusers", "torch", "transformers"))):
        raise UsageError(
            'Generated backgrounds need an extra. In the checkout, run: pip install ".[diffusers]"'
        )


def build_background_prompt(name: str | None, scene_type: str, on_table: bool) -> str:
    subject = f"the {name}" if name else "an object"
    return BACKGROUND_PROMPT.format(
        setting=scene_type, subject=subject, ground="table top" if on_table else "floor"
    )


@dataclass(frozen=True, kw_only=True)
class BackgroundQuery(Query):
    size: Size
    seed: int


class BackgroundGenerator:
    """A response is an RGB array of the query's size."""

    def __init__(self, model: str, settings: SamplingSettings) -> None:
        import torch
        from diffusers import DiffusionPipeline

        device, dtype = ("cuda", torch.bfloat16) if torch.cuda.is_available() else ("cpu", torch.float32)
        try:
            self._pipeline = DiffusionPipeline.from_pretrained(model, dtype=dtype).to(device)
            if not {"prompt", "width", "height"} <= inspect.signature(self._pipeline).parameters.keys():
                name = type(self._pipeline).__name__
                raise DatagenError(f"a {name} takes no prompt and size; name a text-to-image model")
            self._sampling_arguments = resolve_sampling_arguments(self._pipeline, model, settings)
        except (OSError, ValueError) as error:
            raise DatagenError(str(error).strip().partition("\n")[0]) from None
        print(f"Sampling arguments for {model}: {self._sampling_arguments}", flush=True)
        self._pipeline.set_progress_bar_config(disable=True)

    def answer_queries(self, queries: Sequence[BackgroundQuery]) -> list[Array]:
        return [self._generate_image(query.prompt, query.size, query.seed) for query in queries]

    def _generate_image(self, prompt: str, size: Size, seed: int) -> Array:
        import torch

        # Quality drops at pixel counts far from the training resolution.
        native_side = self._get_native_side()
        width, height = (
            round(side * native_side / (size[0] * size[1]) ** 0.5 / SIDE_MULTIPLE) * SIDE_MULTIPLE
            for side in size
        )
        generator = torch.Generator().manual_seed(seed)
        [image] = self._pipeline(
            prompt=prompt, width=width, height=height, generator=generator, **self._sampling_arguments
        ).images
        return fit_photograph(image, size)

    def _get_native_side(self) -> int:
        pipeline = self._pipeline
        try:
            latent_side = getattr(pipeline, "default_sample_size", None) or pipeline.unet.config.sample_size
            return int(pipeline.vae_scale_factor * latent_side)
        except AttributeError:
            return DEFAULT_SIDE
