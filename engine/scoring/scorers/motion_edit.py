"""MotionEdit's scores: two from optical flow, four from a VLM, and a win rate."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Literal

from engine.arrays import Array
from engine.models.flow import OpenCvFlow
from engine.models.query import Query
from engine.models.vlm import QUOTED_IS_DATA, ResponseSchema, build_query, quote_text
from engine.scoring.metrics.flow import INSTALL_MODELS_COMMAND, has_raft, resolve_flow_estimator
from engine.scoring.metrics.motion import compare_flows
from engine.scoring.scorer import (
    FORMULA_NAMES,
    Case,
    Measure,
    MissingRequirementError,
    Scorer,
    ScorerContext,
    Value,
    Values,
)

MAX_CACHED_FLOWS = 32  # a true flow is used for the prediction and again for the baseline

RATING_PROMPT = """Image 1 is a picture. Image 2 is an edit of it, made for this instruction: {instruction}
{data} Rate the edit four ways, from 0 (a complete failure) to 5 (flawless).
fidelity: Did the subject move or change its pose as instructed? An unchanged picture gets 0.
preservation: Are the subjects' identity and looks, the background and the viewpoint as they were?
coherence: Is image 2 natural and physically plausible, with no distorted bodies or other artefacts?
overall: How good is it as an answer to the instruction, all things considered?"""

PREFERENCE_PROMPT = """Image 1 is a picture. Images 2 and 3 are two edits of it, made for this instruction: \
{instruction}
{data} The better edit makes the motion that is asked for, keeps all else as it was, and looks natural.
Their order means nothing.
better: Which edit is better? Say "draw" if neither is."""
FIRST_EDIT_POINTS = {"image 2": 1.0, "draw": 0.5, "image 3": 0.0}

Rating = Literal[0, 1, 2, 3, 4, 5]


class Ratings(ResponseSchema):
    fidelity: Rating
    preservation: Rating
    coherence: Rating
    overall: Rating


# The schema title is part of the response cache key.
class PairwisePreference(ResponseSchema, title="Contest"):
    better: Literal["image 2", "image 3", "draw"]


class _MotionScorer(Scorer):
    def get_groups(self, case: Case) -> Mapping[str, str]:
        return {"category": category} if (category := case.columns.get("motion_category")) else {}


class FlowScorer(_MotionScorer):
    title = "Scoring by flow (MAS, motion reward)"
    option_names = ("flow",)

    def __init__(self, context: ScorerContext) -> None:
        if context.options.flow is None and not has_raft():
            raise MissingRequirementError(f"a learned flow ({INSTALL_MODELS_COMMAND}), or --flow opencv")
        spec = resolve_flow_estimator("raft" if context.options.flow is None else context.options.flow)
        self._run_flow_queries = (
            spec.load_model().answer_queries
            if spec.model_class is OpenCvFlow
            else context.get_hosted_model(spec.adapter, spec.model, use_cache=False).query_model
        )
        self._compute_true_flow = lru_cache(MAX_CACHED_FLOWS)(self._compute_flow)
        self._formula = context.options.formula
        self.measures = (
            Measure("MAS", f"{spec.title}, our constants", bounds=(0, 100)),
            Measure("Motion reward", f"{spec.title}, {FORMULA_NAMES[self._formula]}", bounds=(0, 1)),
        )

    @classmethod
    def validate_case(cls, case: Case) -> None:
        if case.target is None:
            raise MissingRequirementError("target images")

    def score_edit(self, case: Case, edit: bytes) -> Values:
        assert case.target
        flows = (
            self._compute_flow(case.unedited_image, edit),
            self._compute_true_flow(case.unedited_image, case.target),
        )
        terms = compare_flows(*flows, "paper")
        reward_terms = terms if self._formula == "paper" else compare_flows(*flows, self._formula)
        note = f"mean flow {terms.mean_predicted:.2%} of the diagonal, the target's {terms.mean_true:.2%}"
        return {
            "MAS": Value(terms.alignment, note),
            "Motion reward": reward_terms.reward,
        }

    def _compute_flow(self, source: bytes, other: bytes) -> Array:
        return self._run_flow_queries([Query((source, other))])[0]


class _VlmMotionScorer(_MotionScorer):
    def __init__(self, context: ScorerContext) -> None:
        [self._vlm] = context.get_models("vlm")

    @classmethod
    def validate_case(cls, case: Case) -> None:
        if not case.instruction:
            raise MissingRequirementError("instructions, which a run of candidates does not have")

    def _create_query(self, prompt: str, schema: type[ResponseSchema], case: Case, *edits: bytes) -> Query:
        text = prompt.format(instruction=quote_text(case.instruction), data=QUOTED_IS_DATA)
        return build_query(text, schema, [case.unedited_image, *edits])


class VlmRatingScorer(_VlmMotionScorer):
    title = "Rating by a VLM"

    def __init__(self, context: ScorerContext) -> None:
        super().__init__(context)
        names = ("Overall", "Fidelity", "Preservation", "Coherence")
        self.measures = [
            Measure(name, self._vlm.name, bounds=(0, 5), is_term=name != "Overall") for name in names
        ]

    def score_edit(self, case: Case, edit: bytes) -> Values:
        [ratings] = self._vlm.query_model([self._create_query(RATING_PROMPT, Ratings, case, edit)])
        return {field.capitalize(): float(rating) for field, rating in ratings.items()}


class WinRateScorer(_VlmMotionScorer):
    """Queries both orders of each pair, so that a VLM's position bias results in a draw."""

    title = "The win rate"
    option_names = ("against",)

    def __init__(self, context: ScorerContext) -> None:
        if context.options.against is None:
            raise MissingRequirementError("--against DIR")
        super().__init__(context)
        self._read_opponent_prediction, estimator = (
            context.read_opponent_prediction,
            f"{self._vlm.name}, in both orders",
        )
        self.measures = (
            Measure("Win rate", estimator, bounds=(0, 100)),
            Measure("Orders agree", estimator, failure=None, bounds=(0, 100), is_term=True),
        )

    def score_edit(self, case: Case, edit: bytes) -> Values:
        if (opponent := self._read_opponent_prediction(case)) is None:
            return {"Win rate": Value(100.0, "--against has no prediction", solved=False)}
        if opponent == edit:
            return {"Win rate": Value(50.0, "the two predictions are identical")}
        orders = (edit, opponent), (opponent, edit)
        responses = self._vlm.query_model(
            [self._create_query(PREFERENCE_PROMPT, PairwisePreference, case, *order) for order in orders]
        )
        first_points, second_points = (
            FIRST_EDIT_POINTS[responses[0]["better"]],
            1 - FIRST_EDIT_POINTS[responses[1]["better"]],
        )
        outcomes = {1.0: "won", 0.5: "drew", 0.0: "lost"}
        note = f"{outcomes[first_points]} when shown first, {outcomes[second_points]} when shown second"
        return {
            "Win rate": Value(50 * (first_points + second_points), note),
            "Orders agree": 100.0 * (first_points == second_points),
        }

    def score_failure(self, case: Case) -> Values:
        return {
            "Win rate": Value(50.0, "neither has a prediction")
            if self._read_opponent_prediction(case) is None
            else 0.0
        }
