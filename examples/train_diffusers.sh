#!/usr/bin/env bash
# Trains a LoRA for FLUX.2 klein. Extra arguments are passed to diffusers' script, and override those below.
set -euo pipefail
usage="usage: train_diffusers.sh DIFFUSERS_CLONE IMAGEFOLDER_EXPORT OUT [ARGUMENT...]"
diffusers=${1:?$usage} export=${2:?$usage} out=${3:?$usage}
shift 3

# The script crops every image to a bucket. One bucket for each image size in the export prevents cropping.
buckets=$(python "$(dirname "$0")/image_sizes.py" "$export/train")

accelerate launch "$diffusers/examples/dreambooth/train_dreambooth_lora_flux2_klein_img2img.py" \
  --pretrained_model_name_or_path black-forest-labs/FLUX.2-klein-base-4B \
  --dataset_name "$export" \
  --cond_image_column source_image \
  --image_column target_image \
  --caption_column instruction \
  --use_aspect_ratio_buckets \
  --aspect_ratio_buckets "$buckets" \
  --center_crop \
  --mixed_precision bf16 \
  --gradient_checkpointing \
  --train_batch_size 1 \
  --rank 32 \
  --lora_alpha 32 \
  --learning_rate 1e-4 \
  --max_train_steps 4000 \
  --seed 0 \
  --output_dir "$out" \
  "$@"
