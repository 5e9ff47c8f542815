"""SAM3 and SAM 2.1. A response is a list of PNG masks with the image's size."""

from collections.abc import Sequence

import torch
from transformers import Sam2Model, Sam2Processor, Sam3Model, Sam3Processor

from engine.imaging.encoding import encode_mask
from engine.models.pretrained import DEVICE, load_pretrained
from engine.models.query import Query

SAM3_CONFIDENCE = 0.5
SAM3_TOKENS = 32


class Sam3:
    """Finds every instance of the prompt."""

    def __init__(self, name: str) -> None:
        self._model = load_pretrained(Sam3Model, name)
        self._processor = Sam3Processor.from_pretrained(name)

    @torch.inference_mode()
    def answer_queries(self, queries: Sequence[Query]) -> list[list[bytes]]:
        images = self._processor(images=[query.decode_images()[0] for query in queries], return_tensors="pt")
        # The processor pads text but does not truncate it, and the model accepts only SAM3_TOKENS.
        tokens = self._processor.tokenizer(
            [query.prompt for query in queries],
            padding="max_length",
            truncation=True,
            max_length=SAM3_TOKENS,
            return_tensors="pt",
        ).to(DEVICE)
        outputs = self._model(
            pixel_values=images["pixel_values"].to(DEVICE),
            input_ids=tokens["input_ids"],
            attention_mask=tokens["attention_mask"],
        )
        results = self._processor.post_process_instance_segmentation(
            outputs, threshold=SAM3_CONFIDENCE, target_sizes=images["original_sizes"].tolist()
        )
        return [[encode_mask(mask) for mask in result["masks"].cpu().numpy()] for result in results]


class Sam2:
    """Segments the object in the query's box."""

    def __init__(self, name: str) -> None:
        self._model = load_pretrained(Sam2Model, name)
        self._processor = Sam2Processor.from_pretrained(name)

    @torch.inference_mode()
    def answer_queries(self, queries: Sequence[Query]) -> list[list[bytes]]:
        inputs = self._processor(
            images=[query.decode_images()[0] for query in queries],
            input_boxes=[[list(map(float, query.box or ()))] for query in queries],
            return_tensors="pt",
        ).to(DEVICE)
        outputs = self._model(**inputs, multimask_output=False)
        masks = self._processor.post_process_masks(outputs.pred_masks.cpu(), inputs["original_sizes"].cpu())
        return [[encode_mask(result[0, 0].numpy())] for result in masks]
