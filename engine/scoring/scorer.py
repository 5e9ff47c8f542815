"""The scorer interface. To add a score, subclass `Scorer` and add the class to `registry.SCORERS`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol

from engine.arrays import Array
from engine.models.query import Query

# The definition to use where the authors' code and their paper differ.
Formula = Literal["paper", "code"]
FORMULA_NAMES = {"paper": "paper's formula", "code": "authors' code"}


@dataclass(frozen=True)
class Case:
    """One edit to evaluate. Images are encoded file contents."""

    id: str
    task: str
    origin: str  # cases of one origin are not independent
    instruction: str
    source: bytes | None = None
    target: bytes | None = None
    references: tuple[bytes, ...] = ()
    # The other columns of a run's row. A benchmark reader fills those that it has, under the same names.
    columns: Mapping[str, Any] = field(default_factory=dict)
    # Relative paths without a suffix where the prediction may be, in addition to `id`.
    alternative_names: tuple[str, ...] = ()
    # For a run's camera pair: the rows of all pairs of its orbit, including this one.
    orbit: Sequence[Mapping[str, Any]] = ()
    fingerprint: str | None = None  # of a run's pair, as an export computes it

    @property
    def unedited_image(self) -> bytes:
        """The output of an identity model, which is the baseline."""
        return self.source or self.references[0]


@dataclass(frozen=True)
class Measure:
    """A row of the table: the mean of a value over the cases that have it."""

    name: str
    estimator: str  # the model or method that computes it
    failure: float | None = 0.0  # the score of a missing or unreadable prediction; None excludes it
    better: Literal["higher", "lower"] = "higher"
    per_prediction: bool = True  # if False, `Scorer.score_case` returns it, and it has no baseline
    # For a score that is not a mean: a function of the means of the scorer's measures, keyed by name.
    aggregate_formula: Callable[[Mapping[str, Array]], Array] | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)  # confidence intervals are clamped to these
    is_term: bool = False  # a component of another score; it is displayed without its breakdown


@dataclass(frozen=True)
class Value:
    """The score of one case for one measure."""

    score: float
    note: str = ""  # displayed with the case, such as the VLM's response
    solved: bool = True  # if False, the estimator failed and `score` is a penalty; such cases are counted


# Keyed by measure name. A measure that is absent or None does not apply to the case.
Values = Mapping[str, float | Value | None]


@dataclass(frozen=True)
class ScoringOptions:
    against: Path | None = None
    flow: str | None = None  # "opencv" or a model
    vggt: str | None = None  # a model, or "none"
    formula: Formula = "paper"


class MissingRequirementError(Exception):
    """A scorer cannot run. The message completes "TITLE needs ...", for example "--against DIR"."""


class NoAnswerError(Exception):
    """The VLM refused a query, or gave no readable reply to it."""


class ModelClient(Protocol):
    """A thread-safe client of a running model."""

    @property
    def name(self) -> str: ...

    def query_model(self, queries: Sequence[Query]) -> list[Any]:
        """Raises `NoAnswerError`, which a scorer need not catch."""


class ScorerContext(Protocol):
    """Resources shared by scorers. Each model is started once, however many scorers request it."""

    @property
    def options(self) -> ScoringOptions: ...

    def has_model(self, role: str) -> bool:
        """Whether the user specified a model for `role`."""

    def get_models(self, *roles: str) -> list[ModelClient]:
        """Returns the registry's model for each role, such as "vlm".

        Raises `MissingRequirementError` unless the user specified a model for every role. Responses are
        cached on disk, across sessions.
        """

    def get_hosted_model(self, adapter: str, model: str, use_cache: bool = True) -> ModelClient:
        """Starts a model that is not in the registry, in a Ray actor.

        `adapter` is the `module:Class` of an implementation of the model protocol in `engine.models.query`.
        Pass `use_cache=False` if responses are large or not serializable.
        """

    def read_opponent_prediction(self, case: Case) -> bytes | None:
        """Returns the normalized prediction from `--against`, or None if it is missing or unreadable."""


class Scorer(ABC):
    """A group of measures with the same requirements. Each scorer of a task runs if its own are met.

    The constructor gets its models from `context`, or raises `MissingRequirementError`. The scoring methods
    are called concurrently from several threads.
    """

    title: ClassVar[str]  # displayed when the scorer cannot run
    option_names: ClassVar[tuple[str, ...]] = ()  # the `ScoringOptions` fields that only this scorer uses
    measures: Sequence[Measure]  # the first measure of a task's first scorer ranks the worst cases

    @abstractmethod
    def __init__(self, context: ScorerContext) -> None: ...

    @classmethod
    def validate_case(cls, case: Case) -> None:
        """Raises `MissingRequirementError` if `case`, the task's first, lacks a required field."""
        return

    @abstractmethod
    def score_edit(self, case: Case, edit: bytes) -> Values:
        """Called with the prediction as `edit`, and again with `case.unedited_image` for the baseline.

        A prediction is RGB with its EXIF orientation applied, and is resized to the source if there is one.
        """

    def score_failure(self, case: Case) -> Values:
        """Returns the values for a missing or unreadable prediction."""
        return {measure.name: measure.failure for measure in self.measures if measure.per_prediction}

    def score_case(self, case: Case) -> Values:
        """Returns the values that do not depend on the prediction."""
        return {}

    def get_groups(self, case: Case) -> Mapping[str, str]:
        """Returns the case's group in each breakdown, for example {"edit": "yaw"}."""
        return {}
