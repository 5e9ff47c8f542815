"""Checks that two frames show one moving subject, which is sharp and present in both."""

import math

import cv2
import numpy as np

from engine.core.check import Check
from engine.video.frame_pair import FramePair
from engine.video.subject_change import measure_cut_off, measure_shadow, measure_sway
from engine.video.window_frames import upscale_mask

COLOR_BIN_COUNT = 8


class ChangedFractionCheck(Check[FramePair]):
    name, limit, reason = "changed_share", 0.015, "too_little_motion"
    score_description = "The fraction of the image that differs between the two frames."
    meaning = "Too little of the image differed between the two frames."
    advice = "A longer `--window` gives slow motions more time."
    stage = "gate"

    def measure(self, pair: FramePair) -> float:
        return pair.changed_fraction


class SharpnessCheck(Check[FramePair]):
    name, limit, reason = "sharpness", 0.3, "blurred"
    max_score = math.inf
    score_description = "How narrow the edges are, overall and on what moves. A perfect step is 0.7."
    meaning = "A frame was out of focus, or its subject was blurred by its own speed."
    advice = "Use footage that is in focus, with a faster shutter."
    stage = "gate"

    def measure(self, pair: FramePair) -> float:
        return pair.sharpness


class BorderCrossingCheck(Check[FramePair]):
    name, limit, is_upper_bound, reason = "border_crossing", 0.15, True, "subject_enters_or_leaves"
    score_description = "The fraction of the change that flows in or out across the image's sides."
    meaning = "Too much of the change came in or went out over the sides of the image."
    advice = "Use footage whose subject stays in view, or a shorter `--window`."
    stage = "gate"

    def measure(self, pair: FramePair) -> float:
        return float(pair.analysis.crossing_fractions[pair.first, pair.second])


class EdgeContactCheck(Check[FramePair]):
    name, limit, is_upper_bound, reason = "edge_contact", 0.75, True, "subject_at_the_edge"
    max_score = math.inf
    score_description = "The length of the change along a side, divided by its depth."
    meaning = "The change lay along a side of the image, so much of its subject was out of view."
    advice = "Use footage whose subject is near the middle."
    stage = "gate"

    def measure(self, pair: FramePair) -> float:
        """The change's length along a border, divided by its depth. Flow would fail on fast exits."""
        changed = pair.footage.compute_change_mask(pair.first, pair.second)
        if not changed.any():
            return 0.0
        side_profiles = (np.rot90(changed, rotation_count).sum(axis=1) for rotation_count in range(4))
        return max(
            float(counts[0] / (2 * np.average(np.arange(len(counts)) + 0.5, weights=counts)))
            for counts in side_profiles
        )


class HistogramChangeCheck(Check[FramePair]):
    name, limit, is_upper_bound, reason = "new_colours", 0.7, True, "subject_appears_or_vanishes"
    score_description = "The fraction of the changed pixels whose color the other frame lacks there."
    meaning = "Where the frames differ, one had colours that the other lacked: an object came or went."
    advice = "Use footage whose subject stays in view, or a shorter `--window`."
    stage = "gate"

    def measure(self, pair: FramePair) -> float:
        """Motion alone preserves the color histogram of the changed region."""
        changed = upscale_mask(pair.footage.compute_change_mask(pair.first, pair.second), 1)
        before, after = (
            cv2.calcHist(
                list(pair.footage.coarse_images[index]),
                [0, 1, 2],
                changed,
                [COLOR_BIN_COUNT] * 3,
                [0, 256] * 3,
            )
            for index in (pair.first, pair.second)
        )
        return float(np.abs(before - after).sum() / max(before.sum() + after.sum(), 1))


class ExplainedChangeCheck(Check[FramePair]):
    name, limit, reason = "explained_change", 0.35, "change_without_motion"
    score_description = "The fraction of the change that lies where moving pixels began or ended."
    meaning = "The image changed where nothing was seen to move, as under a shadow or on a screen."
    stage = "gate"

    def measure(self, pair: FramePair) -> float:
        movement = pair.displacement
        return float(
            movement.find_explained_change(movement.motion_mask).sum() / max(movement.change_mask.sum(), 1)
        )


class MotionSizeCheck(Check[FramePair]):
    name, limit, reason = "motion_size", 0.02, "motion_too_small"
    score_description = (
        "The distance that the fastest tenth of the moving pixels travel, as a fraction of the diagonal."
    )
    meaning = "The image changed, but nothing in it moved far."
    advice = "A longer `--window` gives slow motions more time."
    stage = "gate"

    def measure(self, pair: FramePair) -> float:
        return pair.motion_size


class ShadowFractionCheck(Check[FramePair]):
    name, limit, is_upper_bound, reason = "shadow_share", 0.5, True, "only_a_shadow"
    score_description = "The fraction of the change in which a surface only became darker or brighter."
    meaning = "Nearly all of the change was a shadow or a patch of light on a surface that stayed the same."
    advice = "Use footage that shows the object that casts the shadow."
    stage = "gate"

    def measure(self, pair: FramePair) -> float:
        return measure_shadow(pair)


class SwayFractionCheck(Check[FramePair]):
    name, limit, is_upper_bound, reason = "sway_share", 0.75, True, "only_a_sway"
    score_description = (
        "The fraction of the change that a shift of under a tenth of the subject's size explains."
    )
    meaning = "The subject kept its pose, and moved by only a small share of its own size."
    advice = "A longer `--window` gives slow motions more time."
    stage = "gate"

    def measure(self, pair: FramePair) -> float:
        return measure_sway(pair)


class CutOffWidthCheck(Check[FramePair]):
    name, limit, is_upper_bound, reason = "cut_off_width", 0.1, True, "moving_subject_cut_off"
    score_description = "The subject's width where the frame cuts it, divided by its largest width."
    meaning = "A side of the frame cut off a part of the moving subject."
    advice = "Use footage that shows the whole subject."
    stage = "gate"

    def measure(self, pair: FramePair) -> float:
        return measure_cut_off(pair)


FRAME_PAIR_CHECKS: tuple[Check[FramePair], ...] = (
    ChangedFractionCheck(),
    SharpnessCheck(),
    BorderCrossingCheck(),
    EdgeContactCheck(),
    HistogramChangeCheck(),
    MotionSizeCheck(),
    ExplainedChangeCheck(),
    ShadowFractionCheck(),
    SwayFractionCheck(),
    CutOffWidthCheck(),
)
