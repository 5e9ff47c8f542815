#!/usr/bin/env bash
# Trains a LoRA for Qwen-Image-Edit-2511. Extra arguments are passed to DiffSynth's script, and override those below.
set -euo pipefail
usage="usage: train_diffsynth.sh DIFFSYNTH_CLONE DIFFSYNTH_MULTI_EXPORT OUT [ARGUMENT...]"
diffsynth=${1:?$usage} export=${2:?$usage} out=${3:?$usage}
shift 3
if ! grep -q edit_image_auto_resize "$export/train.jsonl"; then
  echo "$export/train.jsonl lacks edit_image_auto_resize. Export it again with --format diffsynth-multi." >&2
  exit 2
fi

weights="Qwen/Qwen-Image-Edit-2511:transformer/diffusion_pytorch_model*.safetensors"
weights+=",Qwen/Qwen-Image:text_encoder/model*.safetensors"
weights+=",Qwen/Qwen-Image:vae/diffusion_pytorch_model.safetensors"
attention=to_q,to_k,to_v,to_out.0,add_q_proj,add_k_proj,add_v_proj,to_add_out

# The script never flips. It would crop to --height and --width, so neither is given.
# Each row sets edit_image_auto_resize to false, so the source keeps the target's size.
accelerate launch "$diffsynth/examples/qwen_image/model_training/train.py" \
  --model_id_with_origin_paths "$weights" \
  --zero_cond_t \
  --dataset_base_path "$export" \
  --dataset_metadata_path "$export/train.jsonl" \
  --data_file_keys image,edit_image \
  --extra_inputs edit_image,edit_image_auto_resize \
  --max_pixels 1048576 \
  --lora_base_model dit \
  --lora_target_modules "$attention,img_mlp.net.2,img_mod.1,txt_mlp.net.2,txt_mod.1" \
  --lora_rank 32 \
  --learning_rate 1e-4 \
  --num_epochs 2 \
  --use_gradient_checkpointing \
  --find_unused_parameters \
  --remove_prefix_in_ckpt pipe.dit. \
  --output_path "$out" \
  "$@"
