"""Encodes the depth and normal passes as image files."""

from collections.abc import Iterable

import numpy as np

from engine.geometry.camera import Camera
from engine.imaging.encoding import encode_image
from engine.imaging.frame import Frame, Pass


def encode_passes(frame: Frame, camera: Camera, names: Iterable[Pass]) -> dict[str, bytes]:
    """Both passes are 0 where no surface was hit."""
    hit = np.isfinite(frame.depth)
    passes = {}
    if "depth" in names:
        passes["depth"] = encode_image(np.where(hit, frame.depth, 0).astype(np.float32), "tiff")
    if "normal" in names:
        assert frame.normal is not None
        normal = frame.normal @ camera.rotation.T
        normal = normal / np.maximum(np.linalg.norm(normal, axis=-1, keepdims=True), 1e-9)
        passes["normal"] = encode_image(((normal * 127.5 + 128) * hit[..., None]).astype(np.uint8), "png")
    return passes
