"""Reject reasons that belong to no check, and advice that several checks share."""

from pydantic import BaseModel

NOT_NEEDED = "not_needed"
NO_ANSWER_REASON = "vlm_no_answer"

KEEP_LIMIT_ADVICE = "Leave the limit, since a looser one lets false labels through."
STRONGER_VLM_ADVICE = "If the pictures are good, try a stronger `--vlm`."


class Reason(BaseModel, frozen=True):
    """The report's text for a reject reason. Options and keys are written in backticks."""

    meaning: str
    advice: str = ""


COMMON_REASONS = {
    NOT_NEEDED: Reason(
        meaning="The pose was good, but others made a better balanced set of pairs. It cost no render.",
        advice="Nothing needs to change.",
    ),
    NO_ANSWER_REASON: Reason(
        meaning="The VLM refused the request, or its reply was empty, truncated or not the JSON asked for.",
        advice="If there are many, try another `--vlm`. Its replies were logged as warnings.",
    ),
}
