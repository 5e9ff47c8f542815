import re

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.geometry.orbit import OrbitMove, OrbitPose
from engine.instructions.camera import format_caption, format_template_instruction, sample_natural_instruction


def test_template_instruction_matches_paper():
    assert format_template_instruction(OrbitMove(-45, 15, 0)) == (
        "Move the camera.\n- Camera rotation: Yaw -45.0°, Pitch 15.0°.\n- Camera zoom: unchanged.\n"
        "- Keep the 3D scene static; only change the viewpoint."
    )


def test_move_has_no_negative_zero_and_half_orbit_is_positive():
    assert "Yaw 0.0°, Pitch 0.0°.\n- Camera zoom: in." in format_template_instruction(
        OrbitMove.create_from_poses(OrbitPose(0.1 + 0.2, 0.1 + 0.2, 2), OrbitPose(0.3, 0.3, 1))
    )
    assert OrbitMove.create_from_poses(OrbitPose(100.7, 0, 1), OrbitPose(-79.3, 0, 1)).yaw == 180


MOVES = [OrbitMove(yaw, pitch, 0) for yaw in (0, 45, -135, 180) for pitch in (0, 30, -15) if yaw or pitch]


@settings(max_examples=400)
@given(st.sampled_from([*MOVES, OrbitMove(0, 0, 1), OrbitMove(0, 0, -1)]), st.integers(0, 10**6))
def test_natural_instruction_states_exactly_the_move(move, seed):
    text = sample_natural_instruction(move, "the {odd} chair", np.random.default_rng(seed)).lower()

    def has_word(pattern):
        return bool(re.search(rf"\b({pattern})\b", text))

    assert "the {odd} chair" in text
    assert not has_word("it|its")
    assert (has_word("right"), has_word("left")) == (0 < move.yaw < 180, move.yaw < 0)
    assert (has_word("raise|up|upward|higher"), has_word("lower|down|downward")) == (
        move.pitch > 0,
        move.pitch < 0,
    )
    assert has_word("in on|in towards|closer|nearer") == (move.distance < 0)
    assert has_word("out|away|back from|wider") == (move.distance > 0)
    amounts = [180.0] * has_word("opposite|halfway") + [float(digits) for digits in re.findall(r"\d+", text)]
    assert amounts == [abs(angle) for angle in (move.yaw, move.pitch) if angle]


def test_natural_instructions_vary():
    rng = np.random.default_rng(0)
    assert len({sample_natural_instruction(OrbitMove(45, 0, 0), "the sofa", rng) for _ in range(200)}) > 60


def test_caption_omits_unknown_names():
    assert format_caption("sofa", "office", 5, "lamp", "desk") == (
        "A level view of the sofa in the office, with the lamp on the left and the desk on the right."
    )
    assert format_caption(None, None, 50, None, None) == "A high-angle view of the scene."
