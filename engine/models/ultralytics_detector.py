"""YOLO with its fixed classes, and YOLOE prompted with the subject's name."""

import contextlib
import os
from pathlib import Path
from typing import Any

from PIL import Image

from engine.errors import DatagenError
from engine.models.detector import MIN_CONFIDENCE, Detection, Detector, match_classes
from engine.paths import get_cache_directory

# Read once, on import. Otherwise it probes the network, sends analytics and runs pip.
ENVIRONMENT_OVERRIDES = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_VERBOSE": "0"}
INSTALL_CLIP = "pip install git+https://github.com/ultralytics/CLIP.git"


class UltralyticsDetector(Detector):
    def __init__(self, name: str) -> None:
        cache = get_cache_directory() / "ultralytics"
        cache.mkdir(parents=True, exist_ok=True)
        os.environ.update(ENVIRONMENT_OVERRIDES, YOLO_CONFIG_DIR=str(cache))
        from ultralytics import YOLO, YOLOE
        from ultralytics.utils.downloads import GITHUB_ASSETS_NAMES

        if name not in GITHUB_ASSETS_NAMES and not Path(name).is_file():
            raise DatagenError("it is neither a file nor a model that Ultralytics publishes")
        # Ultralytics downloads weights into the working directory.
        with contextlib.chdir(cache):
            self._model = YOLO(name)
            if self._model.task not in ("detect", "segment"):
                raise DatagenError(f"it is a {self._model.task} model, not a detector")
            is_prompt_free = hasattr(self._model.model.model[-1], "lrpc")  # type: ignore[union-attr,index]
            self.has_fixed_classes = is_prompt_free or not isinstance(self._model, YOLOE)
            try:
                self.select_classes("chair")
            except ModuleNotFoundError:
                raise DatagenError(f"YOLOE needs its text encoder. Run: {INSTALL_CLIP}") from None

    def select_classes(self, subject: str) -> set[str]:
        if self.has_fixed_classes:
            return match_classes(subject, {label.lower() for label in self._model.names.values()})
        embedding = self._model.model.get_text_pe([subject], cache_clip_model=True)  # type: ignore
        self._model.set_classes([subject], embedding)  # type: ignore
        return {subject.lower()}

    def detect_objects(self, images: list[Image.Image]) -> list[list[Detection]]:
        # Pass Pillow images, because arrays are interpreted as BGR.
        # `nms=False` selects YOLO26's end-to-end head. A model without one still gets NMS.
        results: Any = self._model.predict(images, conf=MIN_CONFIDENCE, nms=False, verbose=False, save=False)
        return [
            [
                Detection(result.names[int(label)], confidence, box)
                for *box, confidence, label in result.boxes.data.tolist()
            ]
            for result in results
        ]
