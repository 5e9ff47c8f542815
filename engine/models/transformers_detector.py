"""Any `transformers` object detector with fixed classes, such as DETR, RT-DETR or D-FINE."""

from collections.abc import Mapping

import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModelForObjectDetection

from engine.models.detector import MIN_CONFIDENCE, Detection, Detector, match_classes
from engine.models.pretrained import DEVICE, load_pretrained

# COCO's original list has 91 classes. Models still name these, which have no training images.
COCO_UNTRAINED_IDS = {12, 26, 29, 30, 45, 66, 68, 69, 71, 83, 91}


def get_trained_classes(labels: Mapping[int, str]) -> set[str]:
    untrained_ids = COCO_UNTRAINED_IDS if labels.get(90) == "toothbrush" else set()
    return {label.lower() for class_id, label in labels.items() if class_id not in untrained_ids}


class TransformersDetector(Detector):
    def __init__(self, name: str) -> None:
        self._model = load_pretrained(AutoModelForObjectDetection, name)
        self._processor = AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        self._labels = self._model.config.id2label

    def select_classes(self, subject: str) -> set[str]:
        return match_classes(subject, get_trained_classes(self._labels))

    @torch.inference_mode()
    def detect_objects(self, images: list[Image.Image]) -> list[list[Detection]]:
        outputs = self._model(**self._processor(images=images, return_tensors="pt").to(DEVICE))
        sizes = [(image.height, image.width) for image in images]
        results = self._processor.post_process_object_detection(
            outputs, threshold=MIN_CONFIDENCE, target_sizes=sizes
        )
        return [
            [
                Detection(self._labels[label], confidence, box)
                for label, confidence, box in zip(
                    *(result[field].tolist() for field in ("labels", "scores", "boxes")), strict=True
                )
            ]
            for result in results
        ]
