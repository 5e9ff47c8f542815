"""Small models of the real libraries' classes, with random weights, saved as checkpoints."""

import torch
import transformers as tf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

QWEN_TOKENS = ["<|im_end|>", "<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
QWEN_TEMPLATE = (
    "{% for part in messages[0].content %}{% if part.type == 'image' %}"
    "<|vision_start|><|image_pad|><|vision_end|>{% else %}{{ part.text }}{% endif %}{% endfor %}<|im_end|>"
)


def create_byte_tokenizer(special_tokens):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({character: index for index, character in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    tokenizer.add_special_tokens(special_tokens)
    return tf.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token=special_tokens[0], pad_token=special_tokens[0]
    )


def save_sam3(directory):
    torch.manual_seed(0)
    base_config = {"hidden_size": 32, "num_attention_heads": 2}
    layer_config = base_config | {"num_layers": 1, "intermediate_size": 32}
    encoder_config = base_config | {"num_hidden_layers": 1, "intermediate_size": 32}
    backbone = encoder_config | {
        "model_type": "sam3_vit_model",
        "image_size": 112,
        "pretrain_image_size": 112,
        "window_size": 4,
        "global_attn_indexes": [0],
    }
    config = tf.Sam3Config(
        vision_config={"backbone_config": backbone, "fpn_hidden_size": 32},
        text_config=encoder_config | {"vocab_size": 300, "projection_dim": 32, "max_position_embeddings": 32},
        geometry_encoder_config=layer_config,
        detr_encoder_config=layer_config,
        detr_decoder_config=layer_config | {"num_queries": 3},
        mask_decoder_config=base_config,
    )
    tf.Sam3Model(config).save_pretrained(directory)
    images = tf.Sam3ImageProcessor(size={"height": 112, "width": 112})
    tf.Sam3Processor(images, create_byte_tokenizer(["<|endoftext|>"])).save_pretrained(directory)
    return str(directory)


def save_qwen3_vl(directory):
    torch.manual_seed(0)
    tokenizer = create_byte_tokenizer(QWEN_TOKENS)
    _, start, end, image, video = tokenizer.convert_tokens_to_ids(QWEN_TOKENS)
    base_config = {"hidden_size": 32, "intermediate_size": 32}
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [4, 2, 2], "mrope_interleaved": True}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2, "head_dim": 16}
    config = tf.Qwen3VLConfig(
        # As in the real model, `vocab_size` exceeds the tokenizer's token count.
        text_config=base_config
        | heads
        | {"vocab_size": 288, "num_hidden_layers": 1, "rope_parameters": rope},
        vision_config=base_config
        | {"depth": 1, "num_heads": 2, "out_hidden_size": 32, "deepstack_visual_indexes": [0]},
        vision_start_token_id=start,
        vision_end_token_id=end,
        image_token_id=image,
        video_token_id=video,
    )
    tf.Qwen3VLForConditionalGeneration(config).save_pretrained(directory)
    images = tf.Qwen2VLImageProcessor(patch_size=16)
    tf.Qwen3VLProcessor(images, tokenizer, tf.Qwen3VLVideoProcessor(), QWEN_TEMPLATE).save_pretrained(
        directory
    )
    return str(directory)


def save_ultralytics(architecture, path):
    from ultralytics import YOLO

    torch.manual_seed(0)
    model = YOLO(architecture)
    model.model.names = dict(enumerate(["chair", "couch", *map(str, range(78))]))
    model.save(path)
    return str(path)
