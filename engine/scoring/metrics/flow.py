"""Resolves `--flow` to an optical flow estimator, and implements `datagen.optical_flow`."""

import os
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image

from engine.arrays import Array
from engine.errors import UsageError
from engine.models.flow import FlowModel, OpenCvFlow
from engine.models.learned_flow import Raft, UniMatch
from engine.models.registry import get_public_name

INSTALL_MODELS_COMMAND = 'pip install ".[models]"'


@dataclass(frozen=True)
class FlowEstimatorSpec:
    model_class: type[FlowModel]
    model: str
    title: str  # the estimator name that is reported with a score

    @property
    def adapter(self) -> str:
        return f"{self.model_class.__module__}:{self.model_class.__name__}"

    def load_model(self) -> FlowModel:
        return self.model_class(self.model)


def has_raft() -> bool:
    return find_spec("torchvision") is not None


def resolve_flow_estimator(name: str) -> FlowEstimatorSpec:
    if name == "opencv":
        return FlowEstimatorSpec(OpenCvFlow, name, "OpenCV DIS")
    if name == "raft":
        if not has_raft():
            raise UsageError(f"RAFT needs more packages. In the checkout, run: {INSTALL_MODELS_COMMAND}")
        return FlowEstimatorSpec(Raft, name, "RAFT large")
    checkpoint = os.path.abspath(os.path.expanduser(name))  # noqa: PTH100, PTH111 - these take any name
    if not os.path.isfile(checkpoint):  # noqa: PTH113
        raise UsageError(
            f"The flow estimator is opencv, raft or a UniMatch checkpoint. {name!r} is not a file."
        )
    if not (find_spec("torch") and find_spec("unimatch")):
        raise UsageError(
            "A UniMatch checkpoint needs its code: put a clone of github.com/autonomousvision/unimatch "
            f"on PYTHONPATH, and in this checkout run: {INSTALL_MODELS_COMMAND}"
        )
    return FlowEstimatorSpec(UniMatch, checkpoint, f"UniMatch {get_public_name(checkpoint)}")


def optical_flow(source: Image.Image | Array, other: Image.Image | Array, model: str | Path) -> Array:
    """Returns the flow from `source` to `other`, as `motion_reward` takes it. Their sizes may differ.

    Each is a PIL image or a (height, width, 3) uint8 array. `model` is "opencv", "raft" or the path of a
    UniMatch checkpoint. It is loaded once, in this process.
    """
    return _load_flow_model(os.fspath(model)).estimate_flow(_convert_to_pil(source), _convert_to_pil(other))


@cache
def _load_flow_model(name: str) -> FlowModel:
    return resolve_flow_estimator(name).load_model()


def _convert_to_pil(image: Image.Image | Array) -> Image.Image:
    if isinstance(image, Image.Image):
        return image
    pixels = np.asarray(image)
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3:
        raise ValueError(f"An image must be (height, width, 3) uint8, not {pixels.shape} {pixels.dtype}.")
    return Image.fromarray(pixels)
