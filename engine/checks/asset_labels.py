"""VLM queries for an object's name and front. A label needs equal responses to two different queries."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from pydantic import Field

from engine.arrays import Array
from engine.imaging.encoding import encode_image
from engine.models.query import Query
from engine.models.vlm import ResponseSchema, build_query
from engine.seeds import create_rng

# Indices into an object's eight views. The two sets are disjoint.
NAME_VIEW_INDICES = ((1, 4, 6, 3), (7, 2, 5, 0))
NAME_PROMPT = (
    "These are four views of one object. What is it? Give the common English noun, in one to three words, "
    'without colours or materials. Say "unknown" if you are not sure, or if there are several objects.'
)
FRONT_PROMPT = (
    "These are eight numbered views of one object, in no order. Has it one clear front, such as a face, a "
    "screen, a door, the nose of a vehicle or the open side of a seat? If so, give the number of the view in "
    'which that front points straight at the camera. If not, or if you are not sure, say "none".'
)


class Name(ResponseSchema):
    name: str = Field(max_length=40)


class Front(ResponseSchema):
    front: Literal["1", "2", "3", "4", "5", "6", "7", "8", "none"]


def build_name_queries(views: Sequence[Array]) -> list[Query]:
    sheets = (
        _build_contact_sheet([views[index] for index in view_indices], 2)
        for view_indices in NAME_VIEW_INDICES
    )
    return [build_query(NAME_PROMPT, Name, [sheet]) for sheet in sheets]


def find_agreed_name(
    responses: Sequence[dict[str, str]], find_known_noun: Callable[[str], str | None]
) -> str | None:
    first, second = (find_known_noun(response["name"]) if response else None for response in responses)
    return first if first == second else None


def build_front_queries(views: Sequence[Array], origin: str) -> list[Query]:
    sheets = (
        _build_contact_sheet([views[index] for index in order], 3, has_numbers=True)
        for order in _sample_view_orders(origin)
    )
    return [build_query(FRONT_PROMPT, Front, [sheet]) for sheet in sheets]


def find_agreed_front(responses: Sequence[dict[str, str]], origin: str) -> int | None:
    """The index of the view that shows the front."""
    first, second = (
        None if response.get("front", "none") == "none" else order[int(response["front"]) - 1]
        for response, order in zip(responses, _sample_view_orders(origin), strict=True)
    )
    return first if first == second else None


def _sample_view_orders(origin: str) -> tuple[list[int], list[int]]:
    """Every view's position differs between the orders, so a position bias cannot cause agreement."""
    order = create_rng("front", origin).permutation(8)
    return order.tolist(), np.roll(order, 3).tolist()


def _build_contact_sheet(views: Sequence[Array], column_count: int, has_numbers: bool = False) -> bytes:
    view_size = len(views[0])
    sheet = Image.new("RGB", (column_count * view_size, -(-len(views) // column_count) * view_size), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(view_size / 7)
    for index, view in enumerate(views):
        x, y = index % column_count * view_size, index // column_count * view_size
        sheet.paste(Image.fromarray(view), (x, y))
        draw.rectangle((x, y, x + view_size - 1, y + view_size - 1), outline="white", width=2)
        if has_numbers:
            draw.text((x + 8, y + 4), str(index + 1), "white", font, stroke_width=2, stroke_fill="black")
    return encode_image(np.asarray(sheet), "png")
