"""Checks that the question of a remove or highlight case has exactly one valid answer."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from engine.arrays import Array
from engine.checks.images import (
    BrightnessCheck,
    DetailCheck,
    ImageChecks,
    ObjectContrastCheck,
    OverexposureCheck,
)
from engine.core.check import Check
from engine.core.object_kinds import are_colors_distinguishable, is_confusable_with, parse_color
from engine.core.reasons import KEEP_LIMIT_ADVICE, Reason
from engine.geometry.box import Box
from engine.geometry.camera import UP
from engine.geometry.ground import compute_box_overlaps, stack_boxes
from engine.geometry.scene_map import STRUCTURE, SceneMap, SceneObject
from engine.imaging.outlines import compute_outline_contrast
from engine.scene_analysis.instances.segmentation import InstanceSegmentation

NOTHING_TO_ASK = "nothing_to_ask"
MIN_CONFUSABLE_SIZE_RATIO = 0.4  # an unlabeled object with a smaller diagonal ratio is of another kind
OUTLINE_RADIUS_FRACTION = 0.008  # of the image's shorter side
CONTACT_TOLERANCE_METERS, LIGHT_MARGIN_METERS = 0.02, 0.15


def is_confusable_object(scene_object: SceneObject, other: SceneObject) -> bool:
    """Whether `other` may be, or may contain, an object of the same kind as `scene_object`."""
    assert scene_object.name
    if other.name is None:
        return other.bounds.diagonal > MIN_CONFUSABLE_SIZE_RATIO * scene_object.bounds.diagonal
    return is_confusable_with(scene_object.name, scene_object.category, other.name, other.category)


@dataclass(frozen=True, eq=False)
class QuestionCandidate:
    """The objects that a question refers to, in one image."""

    segmentation: InstanceSegmentation
    object_indices: tuple[int, ...]
    covers_whole_kind: bool  # if False, each object is identified by its own name
    side: str | None = None  # set if the answer requires the first object to be furthest to this side

    def find_distractors(self, candidate_indices: list[int] | set[int]) -> list[SceneObject]:
        scene_objects = self.segmentation.scene.objects
        others = [scene_objects[index] for index in candidate_indices if index not in self.object_indices]
        return [
            other
            for other in others
            if any(
                self._is_distractor(scene_objects[object_index], other)
                for object_index in self.object_indices
            )
        ]

    @cached_property
    def visible_distractors(self) -> list[SceneObject]:
        return self.find_distractors(self.segmentation.visible_indices)

    def _is_distractor(self, scene_object: SceneObject, other: SceneObject) -> bool:
        differs_in_color = not self.covers_whole_kind and are_colors_distinguishable(
            parse_color(scene_object.name), parse_color(other.name)
        )
        return is_confusable_object(scene_object, other) and not differs_in_color


class LookalikeCountCheck(Check[QuestionCandidate]):
    name, limit, is_upper_bound, reason = "lookalikes", 0, True, "lookalike_in_view"
    max_score = math.inf
    score_description = (
        "The number of other visible objects that could be mistaken for one in the question, or may contain "
        "one."
    )
    meaning = "The image showed something that could be taken for an object in the question, or may hold one."
    advice = f"Use scenes with fewer objects that resemble one another. {KEEP_LIMIT_ADVICE}"
    stage = "gate"
    is_relaxable = False

    def measure(self, candidate: QuestionCandidate) -> float:
        return sum(distractor.name is not None for distractor in candidate.visible_distractors)


class UnlabeledObjectCountCheck(Check[QuestionCandidate]):
    name, limit, is_upper_bound, reason = "unnamed_things", 0, True, "unnamed_in_view"
    max_score = math.inf
    score_description = (
        "The number of visible unnamed objects, except those far too small to be one in the question."
    )
    meaning = "The image showed an object without a name, which may be one of those in the question."
    advice = f"Give the scene's objects plain names in its file. {KEEP_LIMIT_ADVICE}"
    stage = "gate"
    is_relaxable = False

    def measure(self, candidate: QuestionCandidate) -> float:
        return sum(distractor.name is None for distractor in candidate.visible_distractors)


class InstanceFractionCheck(Check[QuestionCandidate]):
    name, limit, reason = "instance_share", 0.0035, "instance_too_small"
    score_description = "The fraction of the image that the question's smallest object covers."
    meaning = "An object in the question covered too small a share of the image."
    advice = "Use scenes with larger objects."
    stage = "gate"

    def measure(self, candidate: QuestionCandidate) -> float:
        return float(
            candidate.segmentation.areas[list(candidate.object_indices)].min()
            / candidate.segmentation.instance_id_map.size
        )


class InstancePixelCountCheck(Check[QuestionCandidate]):
    name, limit, reason = "instance_pixels", 24, "instance_too_coarse"
    max_score = math.inf
    score_description = "The number of pixels of the question's smallest object."
    meaning = "At this --size, an object in the question had too few pixels to be made out."
    advice = "Raise `--size`."
    stage = "gate"

    def measure(self, candidate: QuestionCandidate) -> float:
        return float(candidate.segmentation.areas[list(candidate.object_indices)].min())


class OrderMarginCheck(Check[QuestionCandidate]):
    name, limit, reason = "order_margin", 0.05, "close_call"
    score_description = (
        "How far the outermost object leads the next, by its edge and by its center, in image widths."
    )
    meaning = "No object lay clearly furthest to one side. The score is its lead, in widths of the image."
    advice = (
        "Nothing needs to change while enough cases pass: another choice of objects is tried. "
        f"{KEEP_LIMIT_ADVICE}"
    )
    stage = "gate"
    is_relaxable = False

    def measure(self, candidate: QuestionCandidate) -> float:
        if candidate.side is None:
            return 1.0
        first, *others = (
            candidate.segmentation.measure_side_position(object_index, candidate.side)
            for object_index in candidate.object_indices
        )
        return float((first - np.max(others, axis=0)).min())


class InstanceVisibilityCheck(Check[QuestionCandidate]):
    name, limit, reason = "instance_visible", 0.75, "instance_barely_visible"
    score_description = "The visible fraction of the question's least visible object."
    meaning = "Too much of an object in the question was hidden, or outside the image."
    advice = f"Use scenes with less clutter. {KEEP_LIMIT_ADVICE}"
    stage = "gate"
    is_relaxable = False

    def measure(self, candidate: QuestionCandidate) -> float:
        return min(map(candidate.segmentation.compute_visible_fraction, candidate.object_indices))


class ReflectionCountCheck(Check[QuestionCandidate]):
    name, limit, is_upper_bound, reason = "mirror_images", 0, True, "seen_in_mirror"
    max_score = math.inf
    score_description = (
        "The number of the question's objects, lookalikes and unnamed objects that are seen in a reflection "
        "or only through glass."
    )
    meaning = "A mirror, a glossy surface or glass showed an object in the question, or one like it."
    advice = f"Use scenes with fewer mirrors and less glass. {KEEP_LIMIT_ADVICE}"
    stage = "gate"
    is_relaxable = False

    def measure(self, candidate: QuestionCandidate) -> float:
        indirectly_visible = candidate.segmentation.indirectly_visible_indices
        return len(indirectly_visible.intersection(candidate.object_indices)) + len(
            candidate.find_distractors(indirectly_visible)
        )


@dataclass(frozen=True, eq=False)
class RemovalCandidate:
    segmentation: InstanceSegmentation
    object_index: int
    light_positions: Array  # (N, 3)
    inseparable_indices: set[int]

    @property
    def scene(self) -> SceneMap:
        return self.segmentation.scene

    @property
    def bounds(self) -> Box:
        return self.scene.objects[self.object_index].bounds

    def get_padded_bounds(self, margin_meters: float) -> Box:
        return Box(
            self.bounds.low - margin_meters * self.scene.units_per_meter,
            self.bounds.high + margin_meters * self.scene.units_per_meter,
        )


class RemovalFractionCheck(Check[RemovalCandidate]):
    name, limit, reason = "removal_share", 0.005, "removal_too_small"
    score_description = "The fraction of the image that the removed object covers."
    meaning = "The object covered too small a share of the image for its removal to be an edit."
    stage = "gate"

    def measure(self, removal: RemovalCandidate) -> float:
        return float(
            removal.segmentation.areas[removal.object_index] / removal.segmentation.instance_id_map.size
        )


class SeparabilityCheck(Check[RemovalCandidate]):
    name, limit, reason = "separable", 1, "shares_a_mesh"
    score_description = "1 if the object shares no mesh with anything else."
    meaning = "The object is one mesh with something else, so it cannot go alone."
    advice = "Split the mesh, so that each object is an object of its own."
    stage = "gate"
    is_relaxable = False

    def measure(self, removal: RemovalCandidate) -> float:
        return float(removal.object_index not in removal.inseparable_indices)


class AttachedLightCountCheck(Check[RemovalCandidate]):
    name, limit, is_upper_bound, reason = "own_lamps", 0, True, "gives_light"
    max_score = math.inf
    score_description = "The number of lamps that shine inside the object or within 15 cm of it."
    meaning = "A lamp shone in or beside the object, and its light would have been left without a source."
    advice = "Use scenes with more objects that stand away from the lamps."
    stage = "gate"
    is_relaxable = False

    def measure(self, removal: RemovalCandidate) -> float:
        return float(
            removal.get_padded_bounds(LIGHT_MARGIN_METERS).contains_points(removal.light_positions).sum()
        )


class SupportedObjectCountCheck(Check[RemovalCandidate]):
    name, limit, is_upper_bound, reason = "load", 0, True, "would_leave_floating"
    max_score = math.inf
    score_description = "The number of objects that are on it, in it or hanging from it."
    meaning = "Something stood on the object, lay in it or hung from it, and would have been left in the air."
    advice = "Use scenes with more objects that carry nothing."
    stage = "gate"
    is_relaxable = False

    def measure(self, removal: RemovalCandidate) -> float:
        scene, bounds, tolerance = (
            removal.scene,
            removal.bounds,
            CONTACT_TOLERANCE_METERS * removal.scene.units_per_meter,
        )
        boxes = stack_boxes([scene_object.bounds for scene_object in scene.objects])
        bottoms, tops = boxes[:, 0, 2], boxes[:, 1, 2]
        is_raised = bottoms > bounds.low[2] + tolerance
        # A smaller object that extends above the bottom of `bounds` cannot be its support.
        is_smaller = np.linalg.norm(boxes[:, 1] - boxes[:, 0], axis=1) < bounds.diagonal
        is_hanging = is_smaller & (bottoms < bounds.low[2] - tolerance) & (tops > bounds.low[2] + tolerance)
        is_supported = compute_box_overlaps(boxes, removal.get_padded_bounds(CONTACT_TOLERANCE_METERS)) & (
            is_raised | is_hanging
        )
        if is_supported.any():
            return float(is_supported.sum())
        # Scene analysis may label a part or a small load as structure. The upper half excludes grass.
        top_region = Box(
            np.array([*bounds.low[:2], bounds.center[2]]) + tolerance * (1 - UP),
            bounds.high + tolerance * (2 * UP - 1),
        )
        is_inside = top_region.contains_points(scene.surfaces.vertices)[scene.surfaces.triangles[:, 0]]
        return float((scene.triangle_object_indices[is_inside] == STRUCTURE).any())


class OutlineContrastCheck(Check[tuple[Array, Array]]):
    """The candidate is an image and its instance id map."""

    name, limit, reason = "outline_contrast", 0.1, "instance_blends_in"
    score_description = "The median step in mean color across the faintest object's outline."
    meaning = "The outline of an object in the question could hardly be seen."
    advice = "Use scenes whose objects differ in colour from what is behind them."

    def measure(self, candidate: tuple[Array, Array]) -> float:
        pixels, instance_id_map = candidate
        radius = max(2, round(OUTLINE_RADIUS_FRACTION * min(instance_id_map.shape)))
        contrasts = []
        for instance_id, window in enumerate(ndimage.find_objects(instance_id_map), start=1):
            if window:
                padded_window = tuple(
                    slice(max(span.start - 2 * radius, 0), span.stop + 2 * radius) for span in window
                )
                contrasts.append(
                    _measure_outline_contrast(
                        pixels[padded_window], instance_id_map[padded_window] == instance_id, radius
                    )
                )
        return min(contrasts, default=0.0)


def _measure_outline_contrast(pixels: Array, mask: Array, radius: int) -> float:
    steps = compute_outline_contrast(pixels, mask, lambda array: cv2.blur(array, (2 * radius + 1,) * 2))
    return float(np.median(steps)) / 255 if len(steps) else 0.0


class RemovalChangeCheck(ObjectContrastCheck):
    name, limit, reason = "removal_change", 0.06, "removal_unseen"
    score_description = "The mean change in color where the object was."
    meaning = "The image hardly changed where the object had been."
    advice = "Use scenes whose objects differ in colour from what is behind them."


QUESTION_CHECKS: tuple[Check[QuestionCandidate], ...] = (
    LookalikeCountCheck(),
    UnlabeledObjectCountCheck(),
    InstanceFractionCheck(),
    InstancePixelCountCheck(),
    OrderMarginCheck(),
    InstanceVisibilityCheck(),
    ReflectionCountCheck(),
)
REMOVAL_CHECKS: tuple[Check[RemovalCandidate], ...] = (
    RemovalFractionCheck(),
    SeparabilityCheck(),
    AttachedLightCountCheck(),
    SupportedObjectCountCheck(),
)
QUESTION_IMAGE_CHECKS: ImageChecks = (BrightnessCheck(), OverexposureCheck(), DetailCheck())

QUESTION_REASONS = {
    NOTHING_TO_ASK: Reason(
        meaning="The view held no named objects that a question could be asked about beyond doubt.",
        advice="Use scenes whose objects have names and stand apart.",
    ),
}
