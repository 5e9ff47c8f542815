"""Builds triplets with a VLM: assessment, instruction, direction check and frame order check."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.checks.model_check import build_no_answer_result
from engine.core.check import Check, CheckResult, Limits, find_first_rejection
from engine.core.records import REJECT_PREFIX_KEY, JobRecord, ModelCheckRecord, Pair, View
from engine.imaging.encoding import decode_image, encode_image
from engine.instructions.motion import (
    build_evaluation_query,
    build_instruction_query,
    build_order_query,
    normalize_instruction,
)
from engine.instructions.sides import check_sides
from engine.models.client import QueryFunction
from engine.models.query import Query
from engine.models.vlm import NO_ANSWER
from engine.video.checks.triplets import (
    ASSESSMENT_CHECKS,
    DirectionCheck,
    FrameOrderCheck,
    InstructionFormCheck,
)

MAX_FRAME_SIDE_PIXELS = 768  # the cost of a VLM query grows with the pixel count

# Yields the queries of one round, and receives their responses.
QueryCoroutine = Generator[list[Query], list[Any]]


@dataclass(frozen=True)
class TripletEvaluator:
    model: str | None  # if None, the candidates are not evaluated
    limits: Limits

    def evaluate_job(
        self, record: JobRecord, build_pairs: Callable[[JobRecord], list[Pair]], query_models: QueryFunction
    ) -> ModelCheckRecord:
        results = ModelCheckRecord(verdicts=[[] for _ in record.views])
        coroutines = {
            index: self._evaluate_view(
                view, results.verdicts[index], results.details.setdefault(str(index), {})
            )
            for index, view in enumerate(record.views)
            if view.is_kept and self.model
        }
        for index in _run_in_batches(coroutines, query_models):
            results.verdicts[index].append(build_no_answer_result(self.model))
        return results

    def _evaluate_view(
        self, view: View, check_results: list[CheckResult], details: dict[str, Any]
    ) -> QueryCoroutine:
        """Fills `check_results` and `details`. Yields no further query after a check fails."""

        def is_rejected_by(check: Check[Any], response: Any) -> bool:
            check_results.append(check.apply_threshold(check.measure(response), self.limits, self.model))
            return find_first_rejection(check_results) is not None

        assert view.later_image
        frames, heading = (
            (_downscale_frame(view.image), _downscale_frame(view.later_image)),
            view.details["heading"],
        )
        [assessment] = yield [build_evaluation_query(frames)]
        summary = normalize_instruction(assessment["summary"])
        details[REJECT_PREFIX_KEY] = f"{view.details[REJECT_PREFIX_KEY]}, “{summary}”"
        if any([is_rejected_by(check, assessment) for check in ASSESSMENT_CHECKS]):  # noqa: C419 - record all three
            return
        # Reject a summary with the wrong direction now, since the instruction could hide the error.
        summary_outcome = check_sides(summary, heading)
        if summary_outcome == "false" and is_rejected_by(DirectionCheck(), summary_outcome):
            return
        for with_sides in (True, False) if heading else (False,):
            [response] = yield [build_instruction_query(summary, with_sides)]
            instruction = normalize_instruction(response["instruction"])
            details[REJECT_PREFIX_KEY] = f"{view.details[REJECT_PREFIX_KEY]}, “{instruction}”"
            if (instruction_outcome := check_sides(instruction, heading)) != "unproven":
                break
        if is_rejected_by(InstructionFormCheck(), (instruction, summary)) or is_rejected_by(
            DirectionCheck(), instruction_outcome
        ):
            return
        order_responses = yield [
            build_order_query(frames, instruction),
            build_order_query(frames[::-1], instruction),
        ]
        if not is_rejected_by(FrameOrderCheck(), [response["result"] for response in order_responses]):
            details.update(category=assessment["category"], instruction=instruction)
            details["summary"] = summary if summary and summary_outcome == "true" else None


def _run_in_batches(coroutines: Mapping[int, QueryCoroutine], query_models: QueryFunction) -> list[int]:
    """Sends each round's queries as one batch. A coroutine stops at a cache miss (a None response).

    Returns the indices of the coroutines that stopped on NO_ANSWER.
    """
    waiting = [(index, next(coroutine)) for index, coroutine in coroutines.items()]
    unanswered_indices = []
    while waiting:
        responses = iter(query_models("vlm", [query for _, queries in waiting for query in queries]))
        answered = [(index, [next(responses) for _ in queries]) for index, queries in waiting]
        waiting = []
        for index, view_responses in answered:
            try:
                if NO_ANSWER in view_responses:
                    unanswered_indices.append(index)
                elif None not in view_responses:
                    waiting.append((index, coroutines[index].send(view_responses)))
            except StopIteration:
                continue
    return unanswered_indices


def _downscale_frame(encoded_image: bytes) -> bytes:
    image = decode_image(encoded_image)
    if max(image.size) <= MAX_FRAME_SIDE_PIXELS:
        return encoded_image
    image.thumbnail((MAX_FRAME_SIDE_PIXELS, MAX_FRAME_SIDE_PIXELS))
    return encode_image(np.asarray(image), "jpeg")
