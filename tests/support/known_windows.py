"""Random samplers of valid and invalid three-second windows."""

import cv2
import numpy as np

from tests.support.clips import SECONDS, SyntheticShot, compute_ramp


def _sample_sign(rng):
    return rng.choice([-1, 1])


def _sample_direction(rng):
    angle = rng.uniform(0, 2 * np.pi)
    return np.array([np.cos(angle), np.sin(angle) * 16 / 9])


def _blend_images(first, second, weight):
    return cv2.addWeighted(first, 1 - weight, second, weight, 0)


def sample_walk(rng):
    displacement = _sample_sign(rng) * rng.uniform(0.08, 0.5), rng.uniform(-0.15, 0.15)
    return SyntheticShot(
        seed=int(rng.integers(2**31)),
        subject_size=(rng.uniform(0.1, 0.3), rng.uniform(0.3, 0.7)),
        position=lambda time: 0.5 + np.multiply(displacement, time / SECONDS - 0.5),
    )


def sample_round_trip(rng):
    displacement = _sample_direction(rng) * rng.uniform(0.06, 0.1)
    return sample_walk(rng).replace_fields(
        position=lambda time: 0.5 + displacement * np.sin(np.pi * compute_ramp(time, 0.3, 2.6))
    )


def sample_lean(rng):
    degrees = _sample_sign(rng) * rng.uniform(20, 60)
    return sample_walk(rng).replace_fields(
        subject_size=(0.16, 0.7),
        position=lambda time: (0.5, 0.5),
        tilt=lambda time: degrees * compute_ramp(time, 0.5, 2),
    )


def sample_large_subject(rng):
    displacement = _sample_sign(rng) * rng.uniform(0.06, 0.14)
    return sample_walk(rng).replace_fields(
        subject_size=(rng.uniform(0.6, 0.75), rng.uniform(0.9, 1.1)),
        position=lambda time: (0.5 + displacement * (time / SECONDS - 0.5), 0.5),
    )


def _add_bars(shot, rng):
    rows, columns = (rng.integers(12, 30), 0) if rng.random() < 0.6 else (0, rng.integers(30, 60))

    def postprocess(pixels, time):
        content_size = pixels.shape[1] - 2 * columns, pixels.shape[0] - 2 * rows
        content = cv2.resize(shot.postprocess(pixels, time), content_size, interpolation=cv2.INTER_AREA)
        return cv2.copyMakeBorder(content, rows, rows, columns, columns, cv2.BORDER_CONSTANT)

    return shot.replace_fields(postprocess=postprocess)


def sample_pan(rng, shot=None):
    displacement, start = _sample_direction(rng) * rng.uniform(0.015, 0.25), rng.uniform(0, 1.5)
    return (shot or sample_walk(rng)).replace_fields(
        pan=lambda time: displacement * compute_ramp(time, start, SECONDS)
    )


def sample_tracking_shot(rng):
    shot = sample_walk(rng)
    return shot.replace_fields(pan=lambda time: shot.position(time) - 0.5)


def sample_pan_with_overlays(rng):
    def postprocess(pixels, time):
        cv2.rectangle(pixels, (0, 160), (320, 180), (20, 30, 120), -1)
        for text, position in ("LIVE 12:30", (6, 18)), ("TV 4", (270, 18)), ("Home 2 : 1 Away", (80, 175)):
            cv2.putText(pixels, text, position, cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255))
        return pixels

    return sample_pan(rng).replace_fields(postprocess=postprocess)


def sample_zoom(rng):
    factor = rng.uniform(1.03, 1.4) ** _sample_sign(rng)
    return sample_walk(rng).replace_fields(zoom=lambda time: factor ** (time / SECONDS))


def sample_shake(rng):
    offsets, start = rng.normal(0, rng.uniform(0.006, 0.02), (100, 2)), rng.uniform(0.2, 1.5)
    return sample_walk(rng).replace_fields(
        pan=lambda time: offsets[int(time * 30)] * (start < time < start + 1.2)
    )


def sample_cut(rng):
    other_shot, event_time = sample_walk(rng), rng.uniform(0.05, 2.9)
    return sample_walk(rng).replace_fields(
        postprocess=lambda pixels, time: other_shot.render_frame(time) if time > event_time else pixels
    )


def sample_cutaway(rng):
    other_shot, event_time = sample_walk(rng), rng.uniform(0.3, 2.2)
    return sample_walk(rng).replace_fields(
        postprocess=lambda pixels, time: (
            other_shot.render_frame(time) if 0 < time - event_time < 0.4 else pixels
        )
    )


def sample_dissolve(rng):
    other_shot, start, length = sample_walk(rng), rng.uniform(-0.3, 2.2), rng.uniform(0.6, 2)
    return sample_walk(rng).replace_fields(
        postprocess=lambda pixels, time: _blend_images(
            pixels, other_shot.render_frame(time), compute_ramp(time, start, start + length)
        )
    )


def _sample_fade(rng, level):
    start, length = rng.uniform(0, 2.3), rng.uniform(0.6, 2)
    return sample_walk(rng).replace_fields(
        postprocess=lambda pixels, time: _blend_images(
            pixels, pixels * 0 + level, compute_ramp(time, start, start + length)
        )
    )


def sample_light_change(rng):
    gain, start = 2 ** (_sample_sign(rng) * rng.uniform(0.3, 0.8)), rng.uniform(0.2, 2)
    return sample_walk(rng).replace_fields(
        postprocess=lambda pixels, time: cv2.convertScaleAbs(
            pixels, alpha=gain ** compute_ramp(time, start, start + 0.6)
        )
    )


def sample_black_frames(rng):
    start = rng.uniform(-0.2, 2.6)
    return sample_walk(rng).replace_fields(
        postprocess=lambda pixels, time: pixels // 30 if 0 < time - start < 0.5 else pixels
    )


def sample_defocus(rng):
    sigma = rng.uniform(1.6, 4)
    return sample_walk(rng).replace_fields(
        postprocess=lambda pixels, time: cv2.GaussianBlur(pixels, (0, 0), sigma)
    )


def sample_static_shot(rng):
    drift = rng.uniform(0, 0.008)
    return sample_walk(rng).replace_fields(position=lambda time: (0.5 + drift * time / SECONDS, 0.5))


def sample_partial_entry(rng):
    """The subject is only ever partly visible."""
    shot, side, leaves = sample_walk(rng), _sample_sign(rng), rng.random() < 0.5
    depth, start = rng.uniform(0.5, 0.9) * shot.subject_size[0], rng.uniform(0.2, 1.8)

    def get_position(time):
        visible_fraction = abs(leaves - compute_ramp(time, start, start + 1))
        return 0.5 + side * (0.5 + shot.subject_size[0] / 2 - depth * visible_fraction), 0.5

    return shot.replace_fields(position=get_position)


def sample_appearance(rng):
    event_time, vanishes = rng.uniform(0.3, 2.6), rng.random() < 0.5
    return sample_walk(rng).replace_fields(
        position=lambda time: (0.5, 0.5) if (time > event_time) != vanishes else None
    )


def sample_shadow(rng):
    """The occluder is outside the frame. Daylight shadows are bluish."""
    shot, blur_sigma = sample_walk(rng), rng.uniform(0.5, 2)
    transmission = rng.uniform(0.45, 0.75) ** np.array([1.1, 1, rng.uniform(0.85, 1)])

    def postprocess(pixels, time):
        mask = np.zeros(pixels.shape[:2], np.float32)
        center, axes = (
            np.multiply(shot.position(time), shot.size),
            np.multiply(shot.subject_size, shot.size) / 2,
        )
        cv2.ellipse(mask, center.astype(int).tolist(), axes.astype(int).tolist(), 0, 0, 360, 1, -1)
        mask = cv2.GaussianBlur(mask, (0, 0), blur_sigma)[..., None]
        return (pixels * (1 - mask * (1 - transmission))).astype(np.uint8)

    return shot.replace_fields(position=lambda time: None, postprocess=postprocess)


def sample_sway(rng):
    amplitude, period = rng.uniform(0.012, 0.017), rng.uniform(1.5, 3)
    return sample_walk(rng).replace_fields(
        subject_size=(0.2, 0.8),
        position=lambda time: (0.5 + amplitude * np.sin(2 * np.pi * time / period), 0.5),
    )


def sample_cut_off(rng):
    """The subject rises from the bottom of the frame, and is never fully visible."""
    height, rise = rng.uniform(0.6, 0.7), rng.uniform(0.07, 0.12)
    return sample_walk(rng).replace_fields(
        subject_size=(0.12, 0.9),
        position=lambda time: (0.4 + 0.05 * time, height + rise * (1 - time / SECONDS)),
    )


def sample_medium_shot(rng):
    """The bottom of the frame cuts the subject at the same height in every frame."""
    displacement = _sample_sign(rng) * rng.uniform(0.08, 0.15)
    return sample_walk(rng).replace_fields(
        subject_size=(0.2, 1.1), position=lambda time: (0.5 + displacement * (time / SECONDS - 0.5), 0.7)
    )


def sample_gray_walk(rng):
    """Without color, only texture distinguishes the subject from a shadow."""
    return sample_walk(rng).replace_fields(
        postprocess=lambda pixels, time: np.dstack([cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)] * 3)
    )


VALID_WINDOWS = {
    "walk": sample_walk,
    "there and back": sample_round_trip,
    "lean": sample_lean,
    "large subject": sample_large_subject,
    "walk between bars": lambda rng: _add_bars(sample_walk(rng), rng),
    "large subject between bars": lambda rng: _add_bars(sample_large_subject(rng), rng),
    "medium shot": sample_medium_shot,
    "grey walk": sample_gray_walk,
}
# Each sampler, with its expected reject reasons.
INVALID_WINDOWS = {
    "pan": (sample_pan, {"camera_moved"}),
    "pan between bars": (lambda rng: _add_bars(sample_pan(rng), rng), {"camera_moved"}),
    "pan behind a large subject": (
        lambda rng: sample_tracking_shot(rng).replace_fields(subject_size=(0.6, 0.9)),
        {"camera_moved"},
    ),
    "pan under logos": (sample_pan_with_overlays, {"camera_moved"}),
    "following": (sample_tracking_shot, {"camera_moved"}),
    "zoom": (sample_zoom, {"camera_moved"}),
    "shake": (sample_shake, {"camera_moved"}),
    "cut": (sample_cut, {"cut"}),
    "cut away and back": (sample_cutaway, {"cut"}),
    "dissolve": (sample_dissolve, {"fade", "cut"}),
    "fade to white": (lambda rng: _sample_fade(rng, 255), {"fade", "light_changed", "cut"}),
    "fade to black": (lambda rng: _sample_fade(rng, 0), {"fade", "black_frames", "light_changed"}),
    "light": (sample_light_change, {"light_changed", "fade"}),
    "black": (sample_black_frames, {"black_frames"}),
    "out of focus": (sample_defocus, {"blurred"}),
    "still": (sample_static_shot, {"too_little_motion", "motion_too_small"}),
    "half enters": (sample_partial_entry, {"subject_enters_or_leaves", "subject_appears_or_vanishes"}),
    "appears": (sample_appearance, {"subject_appears_or_vanishes", "cut"}),
    "shadow": (sample_shadow, {"only_a_shadow", "change_without_motion", "subject_appears_or_vanishes"}),
    "sway": (sample_sway, {"only_a_sway", "motion_too_small"}),
    "cut off": (sample_cut_off, {"moving_subject_cut_off"}),
}
