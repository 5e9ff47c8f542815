"""The query type and the protocol that every model implements."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import msgpack
from PIL import Image
from pydantic import BaseModel

from engine.imaging.encoding import decode_image
from engine.imaging.masks import PixelBox


@dataclass(frozen=True)
class Query:
    images: tuple[bytes, ...] = ()  # encoded images
    prompt: str = ""
    box: PixelBox | None = None
    response_schema: type[BaseModel] | None = None  # the schema of a VLM's response

    def decode_images(self) -> list[Image.Image]:
        return [decode_image(image).convert("RGB") for image in self.images]

    @cached_property
    def digest(self) -> str:
        schema = self.response_schema.model_json_schema() if self.response_schema else None
        return hashlib.sha256(msgpack.packb([self.images, self.prompt, self.box, schema])).hexdigest()


class InferenceModel(Protocol):
    def answer_queries(self, queries: Sequence[Query]) -> Iterable[Any]:
        """Returns plain data for each query, in order. None means that the model does not apply."""
