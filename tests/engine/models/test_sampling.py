"""Uses the signatures of diffusers' own pipelines, without weights."""

from types import SimpleNamespace

import pytest

from engine.models.background_generator import BackgroundGenerator, BackgroundQuery
from engine.models.sampling import SamplingSettings, resolve_sampling_arguments

pytestmark = pytest.mark.slow

diffusers = pytest.importorskip("diffusers")
FOUR_STEPS = {"num_inference_steps": 4, "guidance_scale": 0}
GUIDANCE_EMBEDDING = {"transformer": SimpleNamespace(config={"guidance_embeds": True})}


def build_pipeline(family, **attributes):
    name = f"{family}Pipeline"
    return type(name, (), {"__call__": getattr(diffusers, name).__call__, "config": {}} | attributes)()


@pytest.mark.parametrize(
    ("family", "model", "attributes", "expected"),
    [
        ("StableDiffusionXL", "stabilityai/stable-diffusion-xl-base-1.0", {}, {}),
        ("StableDiffusionXL", "/turbo/hyperrealism", {}, {}),
        ("StableDiffusionXL", "stabilityai/sdxl-turbo", {}, FOUR_STEPS),
        ("StableDiffusionXL", "/hub/models--stabilityai--sdxl-turbo/snapshots/0a1b", {}, FOUR_STEPS),
        ("StableDiffusionXL", "/models/sdxl_lightning_2step", {}, FOUR_STEPS | {"num_inference_steps": 2}),
        ("StableDiffusionXL", "/models/renamed", {"scheduler": diffusers.LCMScheduler()}, FOUR_STEPS),
        (
            "StableDiffusionXL",
            "/models/renamed",
            {"scheduler": diffusers.DDIMScheduler(timestep_spacing="trailing")},
            FOUR_STEPS,
        ),
        ("Flux", "/models/renamed", {}, FOUR_STEPS),
        ("Flux", "black-forest-labs/FLUX.1-dev", GUIDANCE_EMBEDDING, {}),
        ("Flux", "/models/flux-dev-8steps", GUIDANCE_EMBEDDING, {"num_inference_steps": 8}),
        ("Flux2Klein", "black-forest-labs/FLUX.2-klein-4B", {"config": {"is_distilled": True}}, FOUR_STEPS),
        ("ZImage", "Tongyi-MAI/Z-Image-Turbo", {}, FOUR_STEPS | {"num_inference_steps": 8}),
        ("LatentConsistencyModel", "SimianLuo/LCM_Dreamshaper_v7", {}, {}),
        ("QwenImage", "Qwen/Qwen-Image", {}, {"negative_prompt": " "}),
        ("QwenImage", "/models/qwen-lightning", {}, {"num_inference_steps": 8, "true_cfg_scale": 0}),
    ],
)
def test_defaults_suit_base_and_distilled_models(family, model, attributes, expected):
    pipeline = build_pipeline(family, **attributes)
    assert resolve_sampling_arguments(pipeline, model, SamplingSettings()) == expected


def test_a_negative_prompt_without_guidance_is_refused():
    with pytest.raises(ValueError, match="has no effect"):
        resolve_sampling_arguments(build_pipeline("ZImage"), "z-turbo", SamplingSettings(negative_prompt="a"))
    with pytest.raises(ValueError, match="no negative_prompt parameter"):
        resolve_sampling_arguments(
            build_pipeline("Flux2Klein"), "base", SamplingSettings(negative_prompt="a")
        )


@pytest.mark.parametrize(
    ("settings", "expected_batch_sizes"),
    [(SamplingSettings(), [1] * 4), (SamplingSettings(3, 5.0, "people"), [2] * 3)],
)
def test_the_denoiser_runs_with_the_resolved_settings(tmp_path, settings, expected_batch_sizes):
    from tests.support.tiny_diffusion_models import write_tiny_diffusion_model

    generator = BackgroundGenerator(str(write_tiny_diffusion_model(tmp_path / "tiny-turbo")), settings)
    batch_sizes = []
    generator._pipeline.unet.register_forward_pre_hook(
        lambda module, inputs: batch_sizes.append(len(inputs[0]))
    )
    [image] = generator.answer_queries([BackgroundQuery(prompt="a room", size=(32, 32), seed=0)])
    assert image.shape == (32, 32, 3)
    assert batch_sizes == expected_batch_sizes
