"""The base class of checks whose score comes from a model's response about a view."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from engine.core.check import Check, CheckResult
from engine.core.reasons import NO_ANSWER_REASON
from engine.core.records import View
from engine.models.query import Query


def build_no_answer_result(model: str | None) -> CheckResult:
    """The limit is not configurable: a candidate that the VLM did not evaluate is always rejected."""
    return CheckResult(check="vlm_answered", score=0, limit=1, reason=NO_ANSWER_REASON, model=model)


@dataclass(frozen=True)
class ViewResponse:
    view: View
    response: Any


class ModelCheck(Check[ViewResponse]):
    stage = "model"
    role: ClassVar[str]  # the --checks value that enables it and selects its model

    @abstractmethod
    def build_query(self, view: View) -> Query | None:
        """None if the check does not apply. Checks with equal queries share one response."""
