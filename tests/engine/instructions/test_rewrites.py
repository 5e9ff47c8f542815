import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from engine.geometry.orbit import OrbitMove
from engine.geometry.placement import VIEWS
from engine.instructions.camera import sample_natural_instruction
from engine.instructions.objects import sample_rotation_instruction
from engine.instructions.rewrites import is_equivalent_text
from engine.seeds import create_rng

ORBIT = "Orbit the camera 45 degrees to the right around the oak chair, then move up by 15 degrees."
MOVES = st.sampled_from(
    [OrbitMove(yaw, pitch, 0) for yaw in (-45, 0, 45, 90, 180) for pitch in (-45, 0, 15, 45) if yaw or pitch]
    + [OrbitMove(0, 0, -1), OrbitMove(0, 0, 1)]
)


def test_synonyms_and_filler_words_are_equivalent():
    assert is_equivalent_text(
        ORBIT, "Could you circle right by 45° round the oak chair and go 15° higher?", "oak chair"
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("right", "left"),
        ("45", "54"),
        ("45", "-45"),
        ("45", "4.5"),
        ("45", "about 45"),
        ("45 degrees", "45 percent"),
        ("up by", "up to"),
        ("up by", "up to around"),
        (" up ", " down "),
        ("Orbit", "Do not orbit"),
        ("Orbit", "Turn"),
        ("the camera", "the oak chair"),
        ("oak chair", "chair"),
        ("oak chair", "oak chair and the cat"),
        (", then move up by 15 degrees", ""),
        ("45 degrees(.*)15 degrees", r"15 degrees\g<1>45 degrees"),
        (".+", ""),
    ],
)
def test_changed_claim_is_not_equivalent(old, new):
    assert not is_equivalent_text(ORBIT, re.sub(old, new, ORBIT), "oak chair")


def test_added_pronoun_is_not_equivalent():
    assert not is_equivalent_text("Turn the woman to face left.", "Turn the woman so it faces left.", "woman")


def test_synonyms_do_not_apply_within_names():
    assert not is_equivalent_text("Turn the picture frame.", "Turn the photo box.", "picture frame")


@given(MOVES, MOVES, st.integers(0, 999))
def test_instructions_of_different_camera_moves_are_not_equivalent(first, second, seed):
    assume(first != second)
    assert not is_equivalent_text(
        *(sample_natural_instruction(move, "the bed", create_rng(seed)) for move in (first, second))
    )


@given(st.permutations(VIEWS), st.integers(0, 999))
def test_instructions_of_different_views_are_not_equivalent(views, seed):
    assert not is_equivalent_text(
        *(sample_rotation_instruction("the car", view, create_rng(seed)) for view in views[:2])
    )
