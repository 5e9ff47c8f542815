import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.geometry.placement import VIEWS
from engine.instructions.objects import format_caption, sample_move_instruction, sample_rotation_instruction
from engine.seeds import create_rng

SIZE_WORDS = {"larger": "scaled up|bigger|enlarged", "smaller": "scaled down|smaller|shrunk", "same": "size"}


def find_size_claims(scale_ratio, source_size, target_size):
    boxes = [(7, 9, 7 + width, 9 + height) for width, height in (source_size, target_size)]
    rng = create_rng(0)
    text = " ".join(sample_move_instruction("the chair", scale_ratio, *boxes, rng) for _ in range(20))
    return {claim for claim, pattern in SIZE_WORDS.items() if re.search(pattern, text)}


@pytest.mark.parametrize(
    ("scale_ratio", "target_size", "expected"),
    [
        (1.3, (150, 95), {"larger"}),
        (0.7, (97, 57), {"smaller"}),
        (1, (120, 74), {"same"}),
        (1.3, (97, 57), set()),
        (0.7, (150, 95), set()),
        (1, (97, 57), set()),
        (1.3, (122, 77), set()),
        (1.3, (100, 110), set()),
    ],
)
def test_size_change_is_stated_only_if_boxes_agree(scale_ratio, target_size, expected):
    assert find_size_claims(scale_ratio, (119, 75), target_size) == expected


@given(st.sampled_from(VIEWS), st.sampled_from([None, "body", "front"]), st.sampled_from([0.7, 1, 1.3]))
def test_texts_are_independent_of_subject_gender_and_number(view, part, scale_ratio):
    rng, side = create_rng(view, part or ""), round(50 * scale_ratio)
    for _ in range(10):
        texts = [
            sample_move_instruction("the sneakers", scale_ratio, (0, 0, 50, 50), (0, 0, side, side), rng),
            sample_rotation_instruction("the sneakers", view, rng, part),
            format_caption("sneakers", None, (0, 0, 9, 9), 99, view, part),
        ]
        assert not re.search(r"\b(it|its|itself|head|sneakers (faces|fits|is))\b", " ".join(texts))
        assert part is None or all(f"the {part} fac" in text for text in texts[1:])
