"""Checks on a VLM's responses about two frames."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from engine.checks.plausibility import ANSWER_SCORES
from engine.core.check import Check
from engine.core.reasons import KEEP_LIMIT_ADVICE, STRONGER_VLM_ADVICE
from engine.instructions.motion import is_instruction
from engine.instructions.sides import SideOutcome


class _AssessmentCheck(Check[Mapping[str, str]]):
    limit = 1
    field: ClassVar[str]

    def measure(self, assessment: Mapping[str, str]) -> float:
        return ANSWER_SCORES[assessment[self.field]]


class SettingConsistencyCheck(_AssessmentCheck):
    name, field, reason = "vlm_setting", "same_setting", "setting_changed"
    score_description = "Whether the background, viewpoint and light are the same: yes 1, unsure 0.5, no 0."
    meaning = "The VLM did not find the same background, viewpoint and light in both frames."
    advice = STRONGER_VLM_ADVICE
    stage = "model"


class MotionClarityCheck(_AssessmentCheck):
    name, field, reason = "vlm_motion", "clear_motion", "no_clear_motion"
    score_description = "Whether a pose, position or interaction clearly changes: yes 1, unsure 0.5, no 0."
    meaning = "The VLM did not see a clear change of pose, place or interaction."
    advice = STRONGER_VLM_ADVICE
    stage = "model"


class SubjectIntegrityCheck(_AssessmentCheck):
    name, field, reason = "vlm_subjects", "subjects_intact", "subject_not_intact"
    score_description = (
        "Whether both frames show the same subjects, complete and clear: yes 1, unsure 0.5, no 0."
    )
    meaning = "The VLM did not find the same subjects, whole and clear, in both frames."
    advice = STRONGER_VLM_ADVICE
    stage = "model"


class InstructionFormCheck(Check[tuple[str, str]]):
    name, limit, reason = "vlm_wording", 1, "not_an_instruction"
    score_description = (
        "1 if the instruction is one imperative English sentence that shares a word with the summary, and "
        "neither moves the camera nor adds anything."
    )
    meaning = "The VLM's instruction was not one plain sentence that commands what it had described."
    advice = "Try a stronger `--vlm`."
    stage = "model"
    is_relaxable = False

    def measure(self, instruction_and_summary: tuple[str, str]) -> float:
        return is_instruction(*instruction_and_summary)


class DirectionCheck(Check[SideOutcome]):
    name, limit, reason = "vlm_direction", 1, "direction_not_borne_out"
    score_description = (
        "1 if the instruction names no side or the optical flow confirms it, 0 if the flow shows the "
        "opposite, and otherwise 0.5."
    )
    meaning = (
        "The VLM said left or right, and the flow showed the opposite (0) or could not confirm it (0.5)."
    )
    advice = f"Try a stronger `--vlm`. {KEEP_LIMIT_ADVICE}"
    stage = "model"
    is_relaxable = False

    def measure(self, outcome: SideOutcome) -> float:
        return {"false": 0.0, "unproven": 0.5, "true": 1.0}[outcome]


class FrameOrderCheck(Check[Sequence[str]]):
    name, limit, reason = "vlm_order", 1, "order_not_told"
    score_description = "How often the VLM picks the target, given the instruction and both orders."
    meaning = "Shown the instruction and the frames in both orders, the VLM did not pick the target twice."
    advice = f"If the motion is plain to see, try a stronger `--vlm`. {KEEP_LIMIT_ADVICE}"
    stage = "model"
    is_relaxable = False

    def measure(self, choices: Sequence[str]) -> float:
        """`choices[0]` is for the order with the target second, `choices[1]` with it first."""
        return ((choices[0] == "second") + (choices[1] == "first")) / 2


ASSESSMENT_CHECKS = (SettingConsistencyCheck(), MotionClarityCheck(), SubjectIntegrityCheck())
TRIPLET_CHECKS = (*ASSESSMENT_CHECKS, InstructionFormCheck(), DirectionCheck(), FrameOrderCheck())
