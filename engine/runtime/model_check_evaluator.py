"""Runs the model checks of a committed job, cheapest first, and then rewrites its pairs' texts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from engine.checks.model_check import ModelCheck, ViewResponse, build_no_answer_result
from engine.checks.optional import MODEL_CHECKS
from engine.core.check import CheckResult, Limits, find_first_rejection
from engine.core.records import JobRecord, ModelCheckRecord, Pair, View
from engine.instructions.rewrites import rewrite_pairs
from engine.models.client import QueryFunction
from engine.models.vlm import NO_ANSWER


@dataclass(frozen=True)
class ViewEvaluator:
    models: Mapping[str, str]  # by role, in query order
    limits: Limits
    rewrite: bool = False
    label_results: Mapping[str, list[CheckResult]] = field(default_factory=dict)  # of VLM labels, by origin

    def evaluate_job(
        self, record: JobRecord, build_pairs: Callable[[JobRecord], list[Pair]], query_models: QueryFunction
    ) -> ModelCheckRecord:
        """A view that a check rejected is not sent to later models."""
        results = ModelCheckRecord(
            verdicts=[list(self.label_results.get(record.input_id, ())) for _ in record.views]
        )
        for role in self.models:
            kept = [
                (view, check_results)
                for view, check_results in zip(record.views, results.verdicts, strict=True)
                if view.is_kept and not find_first_rejection(check_results)
            ]
            for check in (check for check in MODEL_CHECKS if check.role == role):
                new_results = self.evaluate_views(check, [view for view, _ in kept], query_models)
                for (_, check_results), check_result in zip(kept, new_results, strict=True):
                    if (
                        check_result not in check_results
                    ):  # checks that share a query share its no-answer result
                        check_results.append(check_result)
        if self.rewrite:
            results.rewrites = rewrite_pairs(
                build_pairs(results.apply_to_job(record)), self.models["vlm"], query_models
            )
        return results

    def evaluate_views(
        self, check: ModelCheck, views: Sequence[View], query_models: QueryFunction
    ) -> list[CheckResult]:
        queries = [check.build_query(view) for view in views]
        responses = iter(query_models(check.role, [query for query in queries if query]))
        check_results = []
        for view, query in zip(views, queries, strict=True):
            response = next(responses) if query else None
            if response == NO_ANSWER:
                check_results.append(build_no_answer_result(self.models[check.role]))
                continue
            score = None if response is None else check.measure(ViewResponse(view, response))
            check_results.append(check.apply_threshold(score, self.limits, self.models[check.role]))
        return check_results
