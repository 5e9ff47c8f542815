"""VGGT. A response has a 3 by 4 world-to-camera matrix for each of the query's images."""

import io
from collections.abc import Sequence
from pathlib import Path

import torch
from vggt.models.vggt import VGGT
from vggt.utils.load_fn import load_and_preprocess_images
from vggt.utils.pose_enc import pose_encoding_to_extri_intri

from engine.models.query import Query

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class VggtCameras:
    def __init__(self, name: str) -> None:
        if Path(name).is_file():
            self._model = VGGT()
            self._model.load_state_dict(torch.load(name, map_location="cpu", weights_only=True))
        else:
            self._model = VGGT.from_pretrained(name)
        self._model.eval().to(DEVICE)

    @torch.inference_mode()
    def answer_queries(self, queries: Sequence[Query]) -> list[list[list[list[float]]]]:
        return [self._estimate_cameras(query) for query in queries]

    def _estimate_cameras(self, query: Query) -> list[list[list[float]]]:
        images = load_and_preprocess_images(list(map(io.BytesIO, query.images))).to(DEVICE)
        with torch.autocast(DEVICE, torch.float16, enabled=DEVICE == "cuda"):
            encoding = self._model(images)["pose_enc"]
        return pose_encoding_to_extri_intri(encoding.double(), images.shape[-2:])[0][0].tolist()
