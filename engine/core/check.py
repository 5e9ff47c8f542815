"""A check measures one score of a candidate and compares it with a limit."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import ClassVar

from pydantic import BaseModel

from engine.core.catalog import CheckDescription, CheckStage

Limits = Mapping[str, float]


class CheckResult(BaseModel, frozen=True):
    check: str
    score: float | None  # None when the check does not apply
    limit: float
    reason: str | None = None  # None keeps the candidate
    model: str | None = None  # the model that gave the score, if one did

    @property
    def outcome(self) -> str:
        return "rejected" if self.reason else "not applicable" if self.score is None else "kept"


class Check[Candidate](ABC):
    name: ClassVar[str]  # the name of the score, and its key in the [limits] table
    limit: ClassVar[float]
    is_upper_bound: ClassVar[bool] = False  # True if `limit` is a maximum, False if it is a minimum
    max_score: ClassVar[float] = 1.0  # scores, and so limits, are from 0 to this
    reason: ClassVar[str]
    # A gate rejects a candidate before it is rendered or stored, so `filter` cannot restore it.
    stage: ClassVar[CheckStage] = "picture"
    score_description: ClassVar[str] = ""  # what `measure` returns, for docs/reference/checks.md
    meaning: ClassVar[str] = ""  # one sentence for the report
    advice: ClassVar[str] = ""  # what reduces its rejects, besides a looser limit
    # False if a looser limit makes labels false, or admits only bad images. The report then suggests none.
    is_relaxable: ClassVar[bool] = True

    @abstractmethod
    def measure(self, candidate: Candidate) -> float: ...

    def evaluate_candidate(self, candidate: Candidate, limits: Limits) -> CheckResult:
        return self.apply_threshold(self.measure(candidate), limits)

    def apply_threshold(
        self, raw_score: float | None, limits: Limits, model: str | None = None
    ) -> CheckResult:
        score, limit = (
            None if raw_score is None else round(float(raw_score), 4),
            limits.get(self.name, self.limit),
        )
        passes = score is None or (score <= limit if self.is_upper_bound else score >= limit)
        reason = None if passes else self.reason
        return CheckResult(check=self.name, score=score, limit=limit, reason=reason, model=model)

    def build_description(self) -> CheckDescription:
        return CheckDescription.model_validate(self, from_attributes=True)


def evaluate_until_rejected[Candidate](
    checks: Iterable[Check[Candidate]], candidate: Candidate, limits: Limits
) -> list[CheckResult]:
    check_results = []
    for check in checks:
        check_results.append(check.evaluate_candidate(candidate, limits))
        if check_results[-1].reason:
            break
    return check_results


def find_first_rejection(check_results: Iterable[CheckResult]) -> CheckResult | None:
    return next((check_result for check_result in check_results if check_result.reason), None)
