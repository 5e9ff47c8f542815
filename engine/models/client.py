"""Queries models by role, and caches each response by model, images and prompt."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from engine.models.query import InferenceModel, Query
from engine.models.response_cache import ResponseCache

# Takes a model's role, such as "vlm", and returns a response for each query.
QueryFunction = Callable[[str, Sequence[Query]], list[Any]]


@dataclass(frozen=True)
class CachedModelClient:
    """A run's models, by role."""

    names: Mapping[str, str]
    running_models: Mapping[str, InferenceModel]

    def find_uncached_queries(
        self, cache: ResponseCache, role: str, queries: Sequence[Query]
    ) -> dict[str, Query]:
        return {key: query for query in queries if (key := self._build_key(role, query)) not in cache}

    def get_cached_responses(self, cache: ResponseCache, role: str, queries: Sequence[Query]) -> list[Any]:
        return [cache.get_response(self._build_key(role, query)) for query in queries]

    def query_model(self, cache: ResponseCache | None, role: str, queries: Sequence[Query]) -> list[Any]:
        """Caches each response as it arrives, so that an error loses none of the earlier ones."""
        if cache is None:
            return list(self.running_models[role].answer_queries(queries))
        if uncached := self.find_uncached_queries(cache, role, queries):
            responses = self.running_models[role].answer_queries(list(uncached.values()))
            for key, response in zip(uncached, responses, strict=True):
                cache.add_response(key, response)
        return self.get_cached_responses(cache, role, queries)

    def _build_key(self, role: str, query: Query) -> str:
        return f"{role} {self.names[role]} {query.digest}"
