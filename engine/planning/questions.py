"""Generates candidate questions and answers for a view. The question checks validate them."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from engine.checks.questions import QUESTION_CHECKS, QuestionCandidate, is_confusable_object
from engine.core.check import Limits, evaluate_until_rejected, find_first_rejection
from engine.core.object_kinds import (
    MAX_FOOTPRINT_METERS_BY_NOUN,
    are_colors_distinguishable,
    find_countable_noun,
    get_head_noun,
    is_nameable,
    parse_color,
)
from engine.geometry.scene_map import SceneObject
from engine.scene_analysis.instances.segmentation import InstanceSegmentation

SIDES = ("left", "right")
MAX_CHOICE_COUNT = 4
MIN_CHOICE_FRACTION = 0.005  # of the image area: a single object is harder to recognize than one of a group
MIN_SEPARATION_FRACTION = 0.06  # of the image width
QuestionForm = Literal["count", "color", "thing"]
QUESTION_FORMS = get_args(QuestionForm)


@dataclass(frozen=True)
class Question:
    """Asks for a count, or for the color or name of the object furthest to one side."""

    form: QuestionForm
    object_indices: tuple[int, ...]  # ordered from `side`; in a removal, the first is the removed object
    answer: str
    noun: str | None = None  # set if all the objects are of one kind
    side: str | None = None

    def build_candidate(self, segmentation: InstanceSegmentation) -> QuestionCandidate:
        object_indices = tuple(index for index in self.object_indices if index != segmentation.removed_index)
        return QuestionCandidate(segmentation, object_indices, self.noun is not None, self.side)


def group_objects_by_noun(segmentation: InstanceSegmentation) -> dict[str, tuple[int, ...]]:
    """Returns the visible objects of each countable noun, from left to right."""
    kinds = defaultdict(list)
    for index in segmentation.visible_indices:
        scene_object = segmentation.scene.objects[index]
        noun = find_countable_noun(scene_object.name)
        if (
            noun
            and scene_object.bounds.size[:2].max()
            <= MAX_FOOTPRINT_METERS_BY_NOUN[noun] * segmentation.scene.units_per_meter
        ):
            kinds[noun].append(index)
    return {noun: _sort_from_side(segmentation, members, "left") for noun, members in kinds.items()}


def find_existing_instances(
    segmentation: InstanceSegmentation, example: SceneObject, limits: Limits
) -> tuple[int, ...] | None:
    """Returns the view's objects of the same kind as `example`, or None if their count is ambiguous."""
    existing = group_objects_by_noun(segmentation).get(find_countable_noun(example.name) or "", ())
    others = segmentation.indirectly_visible_indices.union(segmentation.visible_indices).difference(existing)
    if any(is_confusable_object(example, segmentation.scene.objects[index]) for index in others):
        return None
    return (
        existing
        if not existing or _passes_question_checks(QuestionCandidate(segmentation, existing, True), limits)
        else None
    )


def find_identifiable_objects(
    segmentation: InstanceSegmentation, min_fraction: float, limits: Limits
) -> list[int]:
    """Returns the objects that their name identifies unambiguously."""
    scene_objects = segmentation.scene.objects
    large = (
        index
        for index in segmentation.visible_indices
        if segmentation.areas[index] >= min_fraction * segmentation.instance_id_map.size
    )
    named = (
        index for index in large if is_nameable(scene_objects[index].name, scene_objects[index].category)
    )
    return [
        index
        for index in named
        if _passes_question_checks(QuestionCandidate(segmentation, (index,), False), limits)
    ]


def list_counting_questions(segmentation: InstanceSegmentation) -> list[Question]:
    """Excludes counts of 1, which can be guessed for most kinds."""
    kinds = group_objects_by_noun(segmentation).items()
    return [
        Question("count", object_indices, str(len(object_indices)), noun)
        for noun, object_indices in kinds
        if len(object_indices) > 1
    ]


def list_removal_questions(
    segmentation: InstanceSegmentation, limits: Limits, rng: np.random.Generator
) -> list[Question]:
    """The answer of each question changes when its first object is removed."""
    return [*_generate_kind_questions(segmentation), *_generate_name_questions(segmentation, limits, rng)]


def _generate_kind_questions(segmentation: InstanceSegmentation) -> Iterator[Question]:
    for noun, members in group_objects_by_noun(segmentation).items():
        colors = {member: parse_color(segmentation.scene.objects[member].name) for member in members}
        for member in members:
            others = tuple(other for other in members if other != member)
            if not others or not all(
                are_colors_distinguishable(colors[member], colors[other]) for other in others
            ):
                continue
            yield Question("count", (member, *others), str(len(others)), noun)
            remaining_colors = sorted({colors[other] or "" for other in others})
            if len(remaining_colors) < 2 or not all(
                itertools.starmap(are_colors_distinguishable, itertools.combinations(remaining_colors, 2))
            ):
                continue
            for side in SIDES:
                order = _sort_from_side(segmentation, list(members), side)
                if order[0] == member:
                    yield Question("color", order, colors[order[1]] or "", noun, side)


def _generate_name_questions(
    segmentation: InstanceSegmentation, limits: Limits, rng: np.random.Generator
) -> Iterator[Question]:
    scene_objects = segmentation.scene.objects
    identifiable = find_identifiable_objects(segmentation, MIN_CHOICE_FRACTION, limits)

    def are_distinguishable(first: int, second: int, side: str) -> bool:
        one, other = scene_objects[first], scene_objects[second]
        is_apart = (
            np.abs(
                segmentation.measure_side_position(first, side)
                - segmentation.measure_side_position(second, side)
            ).min()
            > MIN_SEPARATION_FRACTION
        )
        return is_apart and not (is_confusable_object(one, other) or is_confusable_object(other, one))

    for side in SIDES:
        order = _sort_from_side(segmentation, identifiable, side)
        for rank, first in enumerate(order):
            selected = [first]
            for other in rng.permutation(order[rank + 1 :]).tolist():
                if len(selected) < MAX_CHOICE_COUNT and all(
                    are_distinguishable(choice, other, side) for choice in selected
                ):
                    selected.append(other)
            if len(selected) > 2:
                ranked = tuple(sorted(selected, key=order.index))
                yield Question("thing", ranked, get_head_noun(scene_objects[ranked[1]].name or ""), side=side)


def _sort_from_side(
    segmentation: InstanceSegmentation, object_indices: list[int], side: str
) -> tuple[int, ...]:
    return tuple(
        sorted(object_indices, key=lambda index: -segmentation.measure_side_position(index, side)[1])
    )


def _passes_question_checks(candidate: QuestionCandidate, limits: Limits) -> bool:
    return find_first_rejection(evaluate_until_rejected(QUESTION_CHECKS, candidate, limits)) is None
