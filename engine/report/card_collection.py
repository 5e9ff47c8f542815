"""Collects the cards that fit the page's size limit, as JSON-compatible data."""

import json
import math
from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

from engine.report.cards import CardData, CardRequest
from engine.report.images import EmbeddedImage

MAX_PAGE_BYTES = 24 * 10**6
MAX_STRING_LENGTH = 2000


class CardCollection:
    def __init__(self) -> None:
        self.cards: dict[str, CardData] = {}  # by key
        self.image_indices: dict[EmbeddedImage, int] = {}  # the index of each image in the page
        self._card_keys: dict[CardRequest, str] = {}
        self._byte_count = 0

    def add_galleries(
        self, cards: dict[CardRequest, CardData], galleries: Iterable[list[CardRequest]]
    ) -> None:
        """Adds cards in round-robin order, so that the size limit truncates all galleries evenly."""
        for requests in zip_longest(*galleries):
            for request in requests:
                if request in cards and request not in self._card_keys and self._byte_count < MAX_PAGE_BYTES:
                    card = self.convert_to_json(cards[request])
                    self._byte_count += len(json.dumps(card))
                    self.cards[card["key"]], self._card_keys[request] = card, card["key"]

    def convert_to_json(self, value: Any) -> Any:
        """A `CardRequest` becomes its card's key, and is omitted from lists if the card was not added."""
        match value:
            case EmbeddedImage():
                if value not in self.image_indices:
                    self.image_indices[value] = len(self.image_indices)
                    self._byte_count += len(value.url)
                return self.image_indices[value]
            case CardRequest():
                return self._card_keys.get(value)
            case dict():
                return {key: self.convert_to_json(item) for key, item in value.items()}
            case list() | tuple():
                return [
                    self.convert_to_json(item)
                    for item in value
                    if not isinstance(item, CardRequest) or item in self._card_keys
                ]
            case str() if len(value) > MAX_STRING_LENGTH:
                return value[:MAX_STRING_LENGTH] + "…"
            case float() if not math.isfinite(value):
                return None
        return value
