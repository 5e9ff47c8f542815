"""The base class of optical flow estimators, and OpenCV's, which needs no weights."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from engine.arrays import Array
from engine.models.query import Query

# MotionEdit trains at this size, and an estimator's errors depend on the size.
WORKING_SIDE = 512
# Required by the networks' feature pyramids.
SIDE_MULTIPLE, MIN_SIDE = 32, 128


class FlowModel(ABC):
    def __init__(self, name: str) -> None:
        self.name = name

    def answer_queries(self, queries: Sequence[Query]) -> list[Array]:
        return [self.estimate_flow(*query.decode_images()) for query in queries]

    def estimate_flow(self, source: Image.Image, target: Image.Image) -> Array:
        """(height, width, 2), x then y, in pixels of the source scaled to a longer side of `WORKING_SIDE`."""
        width, height = (max(1, round(side * WORKING_SIDE / max(source.size))) for side in source.size)
        right, bottom = (max(MIN_SIDE, side + -side % SIDE_MULTIPLE) for side in (width, height))
        first, second = (
            image.convert("RGB").resize((width, height), Image.Resampling.LANCZOS).crop((0, 0, right, bottom))
            for image in (source, target)
        )
        return self._estimate_padded_flow(np.array(first), np.array(second))[:height, :width]

    @abstractmethod
    def _estimate_padded_flow(self, first: Array, second: Array) -> Array:
        """Takes two (height, width, 3) uint8 images. Returns (height, width, 2) flow in pixels."""


class OpenCvFlow(FlowModel):
    def _estimate_padded_flow(self, first: Array, second: Array) -> Array:
        # Created per call, because it is not thread-safe.
        estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        grayscale_images = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (first, second)]
        return estimator.calc(grayscale_images[0], grayscale_images[1], None)  # type: ignore[call-overload]
