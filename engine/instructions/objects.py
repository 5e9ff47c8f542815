"""Instructions for move and rotate pairs. `subject` always includes its article.

No template has a pronoun or a verb that agrees with `subject`, which may be a person or a plural.
"""

from typing import Literal

import numpy as np

from engine.imaging.masks import PixelBox
from engine.instructions.phrases import format_sentence, sample_phrase

SizeChange = Literal["same size", "larger", "smaller"]
# The part of an object that its view describes. None is the whole object.
FacingPart = Literal["body", "front"] | None

MOVE_TEMPLATE = "Move {subject} into the red box and finally remove the red box."
ROTATE_TEMPLATE = "Rotate {subject} to show the {view} view."

NATURAL_MOVE_TEMPLATES = (
    "move {subject} into the red box",
    "put {subject} where the red box is",
    "place {subject} inside the red rectangle",
    "relocate {subject} to the area outlined in red",
    "shift {subject} to fit the red frame",
    "set {subject} down in the red box",
    "reposition {subject} to fill the red outline",
)
RESIZE_PHRASES: dict[SizeChange, tuple[str, ...]] = {
    "same size": ("", ", at the same size"),
    "larger": (", scaled up to fit", ", made bigger to match", ", enlarged as needed"),
    "smaller": (", scaled down to fit", ", made smaller to match", ", shrunk as needed"),
}
# Ratios between the sides of two boxes: the minimum for a visible resize, and the maximum for none.
MIN_RESIZE_RATIO, MAX_SAME_SIZE_RATIO = 1.1, 1.06
ERASE_PHRASES = (
    ", then remove the red outline",
    ", and erase the red marking",
    ". Leave no red outline behind",
    ". The red lines should be gone afterwards",
)
# Left and right are in image space, so no instruction depends on the subject's own left.
FACING_PHRASES = {
    "right side": ("to the right, in profile", "the right edge of the picture"),
    "front right side": (
        "diagonally towards the camera and to the right",
        "towards the viewer and to the right, at 45 degrees",
    ),
    "front": ("the camera", "straight towards the viewer"),
    "front left side": (
        "diagonally towards the camera and to the left",
        "towards the viewer and to the left, at 45 degrees",
    ),
    "left side": ("to the left, in profile", "the left edge of the picture"),
    "rear left side": (
        "diagonally away from the camera and to the left",
        "away and to the left, at 45 degrees",
    ),
    "rear": ("directly away from the camera", "straight away from the viewer"),
    "rear right side": (
        "diagonally away from the camera and to the right",
        "away and to the right, at 45 degrees",
    ),
}
PART_ROTATION_TEMPLATES = (
    "turn {subject} so that the {part} faces {facing}",
    "rotate {subject} on the spot until the {part} faces {facing}",
    "spin {subject} in place until the {part} faces {facing}",
    "reorient {subject} as a whole, with the {part} facing {facing}",
)
NATURAL_ROTATION_TEMPLATES = (
    "turn {subject} to face {facing}",
    "rotate {subject} on the spot to face {facing}",
    "make {subject} face {facing}",
    "spin {subject} in place to face {facing}",
    "turn {subject} to face {facing}, without a change of position",
    "reorient {subject} so that the front faces {facing}",
)
SENTENCE_TEMPLATES = ("{}", "{}", "{}", "please {}")


def classify_scale_ratio(scale_ratio: float) -> SizeChange:
    """The change of the object's true size, which perspective may hide or reverse in the image."""
    return "same size" if scale_ratio == 1 else "larger" if scale_ratio > 1 else "smaller"


def classify_box_change(source_box: PixelBox, target_box: PixelBox) -> SizeChange | None:
    """The change of size in the image. None if it is marginal, or if width and height disagree."""
    before, after = (np.subtract(box[2:], box[:2]) for box in (source_box, target_box))
    if (after >= MIN_RESIZE_RATIO * before).all():
        return "larger"
    if (before >= MIN_RESIZE_RATIO * after).all():
        return "smaller"
    is_same = (np.maximum(before, after) <= MAX_SAME_SIZE_RATIO * np.minimum(before, after)).all()
    return "same size" if is_same else None


def sample_move_instruction(
    subject: str, scale_ratio: float, source_box: PixelBox, target_box: PixelBox, rng: np.random.Generator
) -> str:
    """Mentions size only if the true size and the size in the image change alike."""
    change = classify_scale_ratio(scale_ratio)
    resizes = RESIZE_PHRASES[change] if change == classify_box_change(source_box, target_box) else ("",)
    request = (
        sample_phrase(NATURAL_MOVE_TEMPLATES, rng).format(subject=subject)
        + sample_phrase(resizes, rng)
        + sample_phrase(ERASE_PHRASES, rng)
    )
    return format_sentence(sample_phrase(SENTENCE_TEMPLATES, rng).format(request))


def sample_rotation_instruction(
    subject: str, view: str, rng: np.random.Generator, part: FacingPart = None
) -> str:
    template = sample_phrase(PART_ROTATION_TEMPLATES if part else NATURAL_ROTATION_TEMPLATES, rng)
    request = template.format(subject=subject, part=part, facing=sample_phrase(FACING_PHRASES[view], rng))
    return format_sentence(sample_phrase(SENTENCE_TEMPLATES, rng).format(request))


def format_caption(
    name: str | None, scene_type: str | None, box: PixelBox, width: int, view: str | None, part: FacingPart
) -> str:
    center_x = (box[0] + box[2]) / 2 / width
    side = "on the left" if center_x < 0.4 else "on the right" if center_x > 0.6 else "in the middle"
    location = f" in the {scene_type}" if scene_type else ""
    facing = f", {f'with the {part} ' if part else ''}facing {FACING_PHRASES[view][0]}" if view else ""
    return format_sentence(f"the {name or 'object'}{location}, {side} of the picture{facing}")
