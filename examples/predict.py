"""Edits the pairs of a `diffsynth-multi` export, and saves each result as ID.png for `datagen score`.

It needs the trainer's packages, but not datagen. Repeat the command to resume after an interruption.
"""

import argparse
import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from image_sizes import compute_training_size
from PIL import Image

Editor = Callable[[str, list[Image.Image], int, int], Image.Image]  # prompt, inputs, width, height


def create_diffusers_editor(options: argparse.Namespace) -> Editor:
    import torch
    from diffusers import Flux2KleinPipeline

    model = options.model or "black-forest-labs/FLUX.2-klein-base-4B"
    pipeline = Flux2KleinPipeline.from_pretrained(model, torch_dtype=torch.bfloat16).to(options.device)
    if options.lora:
        pipeline.load_lora_weights(options.lora)
    return lambda prompt, inputs, width, height: pipeline(
        prompt=prompt,
        image=inputs,
        width=width,
        height=height,
        num_inference_steps=options.steps,
        generator=torch.Generator().manual_seed(options.seed),
    ).images[0]


def create_diffsynth_editor(options: argparse.Namespace) -> Editor:
    import torch
    from diffsynth.pipelines.qwen_image import ModelConfig, QwenImagePipeline

    weights = {
        "transformer/diffusion_pytorch_model*.safetensors": options.model or "Qwen/Qwen-Image-Edit-2511",
        "text_encoder/model*.safetensors": "Qwen/Qwen-Image",
        "vae/diffusion_pytorch_model.safetensors": "Qwen/Qwen-Image",
    }
    pipeline = QwenImagePipeline.from_pretrained(
        torch_dtype=torch.bfloat16,
        device=options.device,
        model_configs=[
            ModelConfig(model_id=model_id, origin_file_pattern=file_pattern)
            for file_pattern, model_id in weights.items()
        ],
        processor_config=ModelConfig(model_id="Qwen/Qwen-Image-Edit", origin_file_pattern="processor/"),
    )
    if options.lora:
        pipeline.load_lora(pipeline.dit, options.lora)
    return lambda prompt, inputs, width, height: pipeline(
        prompt,
        edit_image=inputs,
        edit_image_auto_resize=False,  # as in training: the source keeps the output's size
        width=width,
        height=height,
        num_inference_steps=options.steps,
        seed=options.seed,
        zero_cond_t=True,
    )


EDITORS = {"diffusers": create_diffusers_editor, "diffsynth": create_diffsynth_editor}


def load_input(path: Path) -> Image.Image:
    """Loads an image at its training size, which for a source image equals the output size."""
    with Image.open(path) as image:
        return image.convert("RGB").resize(compute_training_size(path), Image.Resampling.LANCZOS)


def write_predictions(options: argparse.Namespace) -> None:
    pairs_path, output_directory = Path(options.pairs), Path(options.out)
    if not pairs_path.is_file():
        sys.exit(f"{pairs_path} does not exist. Create it with `datagen export --format diffsynth-multi`.")
    # Prevents one directory from mixing the predictions of two models or two exports.
    settings_path = output_directory / ".settings.json"
    settings = json.dumps(
        {name: value for name, value in vars(options).items() if name not in ("device", "out")}
    )
    if any(output_directory.glob("*")) and not (
        settings_path.exists() and settings_path.read_text() == settings
    ):
        sys.exit(
            f"{output_directory} contains other files, or predictions with other settings. Change --out."
        )
    pair_list, pair_list_copy = pairs_path.with_name("pairs.jsonl"), output_directory / "pairs.jsonl"
    if pair_list_copy.exists() and pair_list_copy.read_bytes() != pair_list.read_bytes():
        sys.exit(f"{output_directory} contains predictions for another export. Choose another --out.")
    edit_image = EDITORS[options.library](options)
    output_directory.mkdir(parents=True, exist_ok=True)
    settings_path.write_text(settings)
    if pair_list.exists() and not any(output_directory.glob("*.png")):
        shutil.copyfile(pair_list, pair_list_copy)  # `datagen score` compares its fingerprints with the run's
    for row in map(json.loads, pairs_path.read_text().splitlines()):
        path, temporary_path = output_directory / f"{row['id']}.png", output_directory / ".partial"
        if path.exists():
            continue
        names = row["edit_image"] if isinstance(row["edit_image"], list) else [row["edit_image"]]
        inputs = [load_input(pairs_path.parent / name) for name in names]
        edit_image(row["prompt"], inputs, *compute_training_size(pairs_path.parent / row["image"])).save(
            temporary_path, "png"
        )
        temporary_path.replace(path)
        print(path)


def parse_arguments(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=EDITORS)
    parser.add_argument("pairs", help="the export's test.jsonl")
    parser.add_argument("--out", required=True)
    parser.add_argument("--lora", help="LoRA weights; the default is the base model alone")
    parser.add_argument("--model", help="another base model of the same family")
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cuda")
    return parser.parse_args(arguments)


if __name__ == "__main__":
    write_predictions(parse_arguments(sys.argv[1:]))
