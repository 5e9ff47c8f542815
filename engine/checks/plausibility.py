"""VLM checks for implausible views. All three share one query."""

from typing import ClassVar, Literal

from engine.checks.model_check import ModelCheck, ViewResponse
from engine.core.reasons import STRONGER_VLM_ADVICE
from engine.core.records import View
from engine.models.query import Query
from engine.models.vlm import QUOTED_IS_DATA, ResponseSchema, build_query, quote_text

TernaryAnswer = Literal["no", "unsure", "yes"]
ANSWER_SCORES = {"no": 0.0, "unsure": 0.5, "yes": 1.0}
MAX_SUBJECT_LENGTH = 80
PROMPT = """This is a render of a 3D scene. Its subject is {subject}. {data}
Answer three questions about it. A plain or stylised look is no fault.
intersection: Do solid things pass through one another, or are surfaces torn or flat magenta?
odd_viewpoint: Is the camera where no photographer could be, such as inside a thing or under the floor?
meaningless: Is the picture so blocked, empty or dark that its subject is lost?"""


class Faults(ResponseSchema):
    intersection: TernaryAnswer
    odd_viewpoint: TernaryAnswer
    meaningless: TernaryAnswer


class _PlausibilityCheck(ModelCheck):
    role, limit, is_upper_bound = "vlm", 0.5, True
    field: ClassVar[str]

    def build_query(self, view: View) -> Query:
        subject = quote_text((view.subject or "an object")[:MAX_SUBJECT_LENGTH])
        return build_query(PROMPT.format(subject=subject, data=QUOTED_IS_DATA), Faults, [view.image])

    def measure(self, candidate: ViewResponse) -> float:
        return ANSWER_SCORES[candidate.response[self.field]]


class IntersectionCheck(_PlausibilityCheck):
    name, field, reason = "vlm_intersection", "intersection", "meshes_intersect"
    score_description = "Whether objects intersect, or surfaces are torn or magenta: yes 1, unsure 0.5, no 0."
    meaning = "The VLM saw objects pass through one another, or broken surfaces."
    advice = "Repair the scene if the fault is real, or else try a stronger `--vlm`."


class ViewpointCheck(_PlausibilityCheck):
    name, field, reason = "vlm_viewpoint", "odd_viewpoint", "unnatural_viewpoint"
    score_description = "Whether no photographer could be at the camera: yes 1, unsure 0.5, no 0."
    meaning = "The VLM found that no photographer could have taken the image."
    advice = "Narrow `pitch_range` under `[camera]`, or try a stronger `--vlm`."


class CompositionCheck(_PlausibilityCheck):
    name, field, reason = "vlm_composition", "meaningless", "meaningless_composition"
    score_description = (
        "Whether the image is too blocked, empty or dark to show its subject: yes 1, unsure 0.5, no 0."
    )
    meaning = "The VLM found no recognisable subject in the image."
    advice = STRONGER_VLM_ADVICE
