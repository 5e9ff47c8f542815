"""Instructions for camera pairs. Natural ones describe the camera's translation, never its rotation."""

import numpy as np

from engine.geometry.orbit import OrbitMove
from engine.instructions.phrases import format_sentence, sample_phrase
from engine.text import format_list

TEMPLATE = (
    "Move the camera.\n"
    "- Camera rotation: Yaw {yaw:.1f}°, Pitch {pitch:.1f}°.\n"
    "- Camera zoom: {zoom}.\n"
    "- Keep the 3D scene static; only change the viewpoint."
)

ANGLE_FORMATS = ("{:g} degrees", "{:g} degrees", "{:g}°")
YAW_TEMPLATES = (
    "orbit the camera {amount} to the {side} around {subject}",
    "move the camera {amount} to the {side} around {subject}",
    "circle {amount} to the {side} around {subject}",
    "swing the viewpoint {amount} to the {side} around {subject}",
    "arc the camera to the {side} by {amount}, keeping {subject} in the centre",
    "walk {amount} to your {side} around {subject}",
    "show {subject} from {amount} further around to the {side}",
    "take the shot from {amount} further to the {side} around {subject}",
    "orbit {side} by {amount} about {subject}",
)
HALF_ORBIT_TEMPLATES = (
    "orbit the camera {amount} around {subject}",
    "move the camera to the opposite side of {subject}",
    "go halfway around {subject} and look back",
    "show {subject} from the opposite direction",
    "circle {amount} around {subject}",
)
PITCH_TEMPLATES = (
    "{raise_} the camera by {amount} around {subject}",
    "orbit the camera {amount} {up} around {subject}",
    "move the camera {amount} {upward} along an arc around {subject}",
    "look at {subject} from {amount} {higher}",
    "show {subject} from an angle {amount} {higher}",
    "{raise_} the viewpoint by {amount}, keeping {subject} in the centre",
    "crane {up} by {amount} while aiming at {subject}",
)
PITCH_CLAUSE_TEMPLATES = (
    "{raise_} the viewpoint by {amount}",
    "move {up} by {amount}",
    "go {amount} {higher}",
    "orbit {amount} {upward}",
    "{raise_} the camera {amount}",
)
CONJUNCTIONS = (", and ", ", then ", ", and also ")
UPWARD_WORDS = {"raise_": "raise", "up": "up", "upward": "upward", "higher": "higher"}
DOWNWARD_WORDS = {"raise_": "lower", "up": "down", "upward": "downward", "higher": "lower"}
ZOOM_TEMPLATES = {
    "in": (
        "zoom in on {subject}",
        "move the camera closer to {subject}",
        "dolly in towards {subject}",
        "push in on {subject}",
        "get a closer shot of {subject} from the same direction",
        "step closer to {subject}",
        "bring the viewpoint nearer to {subject}",
    ),
    "out": (
        "zoom out from {subject}",
        "move the camera away from {subject}",
        "dolly out from {subject}",
        "pull back from {subject}",
        "get a wider shot of {subject} from the same direction",
        "step back from {subject}",
        "show {subject} from farther away",
    ),
}
SENTENCE_TEMPLATES = (
    "{}",
    "{}",
    "{}",
    "please {}",
    "can you {}?",
    "{}. Keep everything in the scene in place",
    "{}. Change only the viewpoint",
    "without moving anything in the scene, {}",
)


def get_zoom_direction(move: OrbitMove) -> str:
    return "unchanged" if not move.distance else "in" if move.distance < 0 else "out"


def format_template_instruction(move: OrbitMove) -> str:
    return TEMPLATE.format(yaw=move.yaw, pitch=move.pitch, zoom=get_zoom_direction(move))


def sample_natural_instruction(move: OrbitMove, subject: str, rng: np.random.Generator) -> str:
    """`subject` includes its article."""
    angle_format = sample_phrase(ANGLE_FORMATS, rng)
    clauses = []
    if move.distance:
        clauses.append(sample_phrase(ZOOM_TEMPLATES[get_zoom_direction(move)], rng).format(subject=subject))
    if move.yaw:
        phrase = sample_phrase(HALF_ORBIT_TEMPLATES if move.yaw == 180 else YAW_TEMPLATES, rng)
        side = "right" if move.yaw > 0 else "left"
        clauses.append(phrase.format(amount=angle_format.format(abs(move.yaw)), side=side, subject=subject))
    if move.pitch:
        phrase = sample_phrase(PITCH_CLAUSE_TEMPLATES if clauses else PITCH_TEMPLATES, rng)
        words = UPWARD_WORDS if move.pitch > 0 else DOWNWARD_WORDS
        clauses.append(phrase.format(amount=angle_format.format(abs(move.pitch)), subject=subject, **words))
    return format_sentence(
        sample_phrase(SENTENCE_TEMPLATES, rng).format(sample_phrase(CONJUNCTIONS, rng).join(clauses))
    )


def format_caption(
    subject: str | None, scene_type: str | None, pitch: float, left: str | None, right: str | None
) -> str:
    """One sentence. `left` and `right` name the objects that are visible on those sides."""
    angles = ((-10, "A low-angle"), (12, "A level"), (35, "A slightly raised"), (90, "A high-angle"))
    prefix = next(words for max_pitch, words in angles if pitch < max_pitch)
    content = " in ".join(f"the {name}" for name in (subject, scene_type) if name) or "the scene"
    sides = [f"the {name} on the {side}" for side, name in (("left", left), ("right", right)) if name]
    return f"{prefix} view of {content}{', with ' + format_list(sides) if sides else ''}."
