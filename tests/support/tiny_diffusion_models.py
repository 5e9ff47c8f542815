"""Untrained diffusers pipelines of a few thousand weights."""

import json
import string

import diffusers
import torch
import transformers

BLOCKS = {"block_out_channels": (8,), "layers_per_block": 1, "norm_num_groups": 4}


def write_tiny_diffusion_model(directory):
    torch.manual_seed(0)
    directory.mkdir()
    letters = [letter + suffix for letter in string.ascii_lowercase for suffix in ("", "</w>")]
    tokens = ["<|startoftext|>", "<|endoftext|>", *letters]
    (directory / "vocab.json").write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    (directory / "merges.txt").write_text("#version: 0.2\n")
    text_config = transformers.CLIPTextConfig(
        vocab_size=len(tokens),
        hidden_size=8,
        intermediate_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        bos_token_id=0,
        eos_token_id=1,
    )
    diffusers.StableDiffusionPipeline(
        vae=diffusers.AutoencoderKL(**BLOCKS),
        text_encoder=transformers.CLIPTextModel(text_config),
        tokenizer=transformers.CLIPTokenizer.from_pretrained(directory, model_max_length=77),
        unet=diffusers.UNet2DConditionModel(
            sample_size=16,
            down_block_types=("DownBlock2D",),
            up_block_types=("UpBlock2D",),
            cross_attention_dim=8,
            attention_head_dim=1,
            **BLOCKS,
        ),
        scheduler=diffusers.DDIMScheduler(steps_offset=1, clip_sample=False),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    ).save_pretrained(directory)
    return directory


def write_promptless_model(directory):
    unet = diffusers.UNet2DModel(
        sample_size=8, down_block_types=("DownBlock2D",), up_block_types=("UpBlock2D",), **BLOCKS
    )
    diffusers.DDPMPipeline(unet, diffusers.DDPMScheduler()).save_pretrained(directory)
    return directory
