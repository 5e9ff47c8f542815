"""Starts the models that scorers request, and stops them on exit."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from engine.models.client import CachedModelClient
from engine.models.query import Query
from engine.models.registry import ModelSettings, get_public_name, require_extras, start_models
from engine.models.response_cache import ResponseCache
from engine.models.vlm import NO_ANSWER
from engine.scoring.datasets.predictions import PredictionDirectory
from engine.scoring.scorer import Case, MissingRequirementError, ModelClient, NoAnswerError, ScoringOptions
from engine.text import format_list


def format_model_option(role: str) -> str:
    return f"--{role} MODEL (such as {ModelSettings.model_fields[role].default})"


@dataclass(frozen=True)
class _RunningModelClient:
    client: CachedModelClient
    role: str
    response_cache: ResponseCache | None

    @property
    def name(self) -> str:
        return self.client.names[self.role]

    def query_model(self, queries: Sequence[Query]) -> list[Any]:
        responses = self.client.query_model(self.response_cache, self.role, queries)
        if self.role == "vlm" and NO_ANSWER in responses:
            raise NoAnswerError
        return responses


class ModelScorerContext(ExitStack):
    """A `ScorerContext` and a context manager. `settings.checks` lists the roles that have a model."""

    def __init__(
        self,
        settings: ModelSettings,
        options: ScoringOptions,
        output_directory: Path,
        log: Callable[[str], None],
    ) -> None:
        super().__init__()
        self.options = options
        self._settings, self._output_directory, self._log = settings, output_directory, log
        self._log_path = output_directory / "scores.log"
        self._clients: dict[str, ModelClient] = {}
        self._opponent_predictions = PredictionDirectory(options.against) if options.against else None
        for role in settings.checks:
            require_extras(settings, [role], f"--{role}")

    @property
    def unused_roles(self) -> list[str]:
        return [role for role in self._settings.checks if role not in self._clients]

    def has_model(self, role: str) -> bool:
        return role in self._settings.checks

    def get_models(self, *roles: str) -> list[ModelClient]:
        if missing_roles := [role for role in roles if not self.has_model(role)]:
            raise MissingRequirementError(format_list([format_model_option(role) for role in missing_roles]))
        for role in roles:
            if role not in self._clients:
                response_cache = self._response_cache
                self._log(f"Starting {getattr(self._settings, role)}.")
                client = self.enter_context(
                    start_models(self._settings, [role], self._log_path, lambda _: None)
                )
                self._clients[role] = _RunningModelClient(client, role, response_cache)
        return [self._clients[role] for role in roles]

    def get_hosted_model(self, adapter: str, model: str, use_cache: bool = True) -> ModelClient:
        key = f"{adapter} {model}"
        if key not in self._clients:
            response_cache = self._response_cache if use_cache else None
            model = str(Path(model).absolute()) if Path(model).exists() else model
            self._log(f"Starting {model}.")
            from engine.models.hosting import HostedModel

            hosted_model = self.enter_context(closing(HostedModel(adapter, model, self._log_path)))
            client = CachedModelClient({adapter: get_public_name(model)}, {adapter: hosted_model})
            self._clients[key] = _RunningModelClient(client, adapter, response_cache)
        return self._clients[key]

    def read_opponent_prediction(self, case: Case) -> bytes | None:
        return self._opponent_predictions.read_prediction(case).image if self._opponent_predictions else None

    @cached_property
    def _response_cache(self) -> ResponseCache:
        return self.enter_context(closing(ResponseCache(self._output_directory / "answers.sqlite")))
