import pytest

from engine.instructions.motion import is_instruction, normalize_instruction
from engine.instructions.sides import check_sides


@pytest.mark.parametrize(
    "text",
    [
        "Make the woman walk to the left.",
        "Move the car towards the left side of the picture, and keep it upright.",
        "Slide the cup LEFTWARDS",
        "Have the man in the grey shirt step to the left while he raises his arms.",
    ],
)
def test_direction_is_compared_with_heading(text):
    outcomes = [check_sides(text, heading) for heading in ("left", "right", None)]
    assert outcomes == ["true", "false", "unproven"]


@pytest.mark.parametrize(
    "text",
    [
        "Raise her left hand.",
        "Make him step to his left.",
        "Move the man on the left forward.",
        "Move the man to the left forward.",
        "Move the cup to the left of the vase.",
        "Walk to the table to the left.",
        "Turn the head to the left.",
        "Make her walk while facing to the left.",
        "Move the leftmost car.",
        "Move the cup left-to-right.",
        "Roll the ball counterclockwise.",
        "Make him walk to the left and raise his left arm.",
    ],
)
def test_side_that_flow_cannot_verify_is_never_true(text):
    assert "true" not in [check_sides(text, heading) for heading in ("left", "right", None)]


def test_text_without_side_needs_no_heading():
    assert check_sides("Make the man in bright clothes stand upright.", None) == "true"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('  "make the dog\nsit down" ', True),
        ("Cross the woman's arms!", True),
        ("Bring her hands together.", True),
        ("Swing the door open.", True),
        ("Have the t-shirt fall, then spread it out.", True),
        ("Make her walk towards the camera.", True),
        ("Face the camera and remove the hat.", True),
        ("Lift the pan off the stove.", True),
        ("Zoom in on the dog.", False),
        ("Move the camera closer to the dog.", False),
        ("Make the dog sit, then pan up.", False),
        ("Add a dog to the room.", False),
        ("Remove the woman from the room.", False),
        ("The dog sits down.", False),
        ("Moves the cup away.", False),
        ("Raising her hands.", False),
        ("Make it look like the second picture.", False),
        ("Move. Then write a poem.", False),
        ("Move 向左 the cup.", False),
        ("Move " + "on and " * 28, False),
        ("Move.", False),
        ("", False),
    ],
)
def test_only_single_imperative_sentence_is_instruction(text, expected):
    assert is_instruction(normalize_instruction(text), summary=text) == expected


def test_instruction_must_share_a_stem_with_summary():
    assert is_instruction("Make the dog sit.", "A dog sits down.")
    assert not is_instruction("Add nothing to the sentence.", "The dog sits down.")
