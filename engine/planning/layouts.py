"""Lays a few objects out as a group: side by side, one before another, or one on another.

In the group's local frame the camera is towards -Y. Bounding boxes never overlap, so objects never intersect.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.arrays import Array
from engine.geometry.box import Box
from engine.geometry.placement import ObjectHull, Placement
from engine.geometry.top_surfaces import TopSurface

MAX_COLUMN_COUNT, MAX_ROW_OBJECT_COUNT = 3, 4
MAX_PEER_SIZE_RATIO = 2.4  # between the longest sides of objects on the same surface
MIN_SIZE_FRACTION = 0.24  # of the longest side in the group; a smaller object is hard to see
MAX_TOP_HEIGHT_METERS = 1.15
VIEW_CHANGE_RANGE_DEGREES = (48, 72)  # from the reference view, towards the object's other side
COPY_COUNTS, COPY_PROBABILITIES = (1, 2, 3), (0.6, 0.28, 0.12)
STACK_PROBABILITY, FRONT_OBJECT_PROBABILITY = 0.85, 0.65


@dataclass(frozen=True, eq=False)
class LayoutObject:
    """The properties of an object that a layout needs, at real-world scale."""

    kind: str
    shape: ObjectHull
    top: TopSurface | None
    is_small: bool  # it stands on tables
    yaw_degrees: float  # in its reference image; 0 faces the camera

    @cached_property
    def longest_side(self) -> float:
        return float(self.shape.box.size.max())

    @property
    def height(self) -> float:
        return float(self.shape.box.high[2])

    def is_peer_of(self, other: "LayoutObject") -> bool:
        return (
            self.kind != other.kind
            and 1 / MAX_PEER_SIZE_RATIO < self.longest_side / other.longest_side < MAX_PEER_SIZE_RATIO
        )

    def can_stand_on(self, other: "LayoutObject") -> bool:
        radius = np.linalg.norm(self.shape.hull[:, :2], axis=1).max()
        top = other.top
        is_smaller = self.is_small and MIN_SIZE_FRACTION < self.longest_side / other.longest_side < 1
        return bool(is_smaller and top and top.center[2] < MAX_TOP_HEIGHT_METERS and radius < top.radius)


@dataclass(frozen=True, eq=False)
class LayoutSlot:
    reference: int
    layout_object: LayoutObject
    placement: Placement
    support: int | None = None  # the reference that it stands on

    @cached_property
    def hull(self) -> Array:
        return self.placement.transform_to_world(self.layout_object.shape.hull)

    @property
    def reference_yaw_degrees(self) -> float:
        return self.layout_object.yaw_degrees

    def apply_transform(self, transform: Placement) -> "LayoutSlot":
        position, yaw_degrees = (
            transform.transform_to_world(self.placement.position),
            self.placement.yaw_degrees + transform.yaw_degrees,
        )
        return replace(self, placement=Placement(position, yaw_degrees, 1.0))


def sample_layout(
    layout_objects: Mapping[int, LayoutObject], anchor: int, max_object_count: int, rng: np.random.Generator
) -> list[LayoutSlot]:
    """Selects up to `max_object_count` objects of distinct kinds. The anchor has one slot, the first."""
    builder = _LayoutBuilder(layout_objects, max_object_count, rng, [layout_objects[anchor]])
    columns = [builder.build_column(anchor, 1)]
    while len(columns) < MAX_COLUMN_COUNT and builder.row_object_count < MAX_ROW_OBJECT_COUNT:
        if (index := builder.select_object(builder.find_peers())) is None:
            break
        copy_count = min(
            int(rng.choice(COPY_COUNTS, p=COPY_PROBABILITIES)),
            MAX_ROW_OBJECT_COUNT - builder.row_object_count,
        )
        columns.append(builder.build_column(index, copy_count))
    slots = _center_slots(
        _arrange_in_row(
            [columns[index] for index in rng.permutation(len(columns))], builder.sample_gap(0.2, 0.36)
        )
    )
    return sorted(slots, key=lambda slot: slot.reference != anchor)


def compute_slot_bounds(slots: list[LayoutSlot]) -> Box:
    return Box.create_from_points(np.concatenate([slot.hull for slot in slots]))


@dataclass
class _LayoutBuilder:
    layout_objects: Mapping[int, LayoutObject]
    max_object_count: int
    rng: np.random.Generator
    selected_objects: list[LayoutObject]  # the anchor first
    row_object_count: int = 0

    def select_object(self, indices: list[int]) -> int | None:
        kinds = {layout_object.kind for layout_object in self.selected_objects}
        sides = [layout_object.longest_side for layout_object in self.selected_objects]

        def is_compatible(layout_object: LayoutObject) -> bool:
            all_sides = [*sides, layout_object.longest_side]
            return layout_object.kind not in kinds and min(all_sides) > MIN_SIZE_FRACTION * max(all_sides)

        compatible = [index for index in indices if is_compatible(self.layout_objects[index])]
        if not compatible or len(self.selected_objects) == self.max_object_count:
            return None
        index = int(self.rng.choice(compatible))
        self.selected_objects.append(self.layout_objects[index])
        return index

    def find_peers(self) -> list[int]:
        anchor = self.selected_objects[0]
        peers = [
            index for index, layout_object in self.layout_objects.items() if layout_object.is_peer_of(anchor)
        ]
        return [index for index in peers if self.layout_objects[index].is_small == anchor.is_small] or peers

    def sample_gap(self, min_fraction: float, max_fraction: float) -> float:
        return self.rng.uniform(min_fraction, max_fraction) * float(
            np.mean([layout_object.longest_side for layout_object in self.selected_objects])
        )

    def build_column(self, index: int, copy_count: int) -> list[LayoutSlot]:
        """Builds a row of copies. A single copy may get an object on top, and a lower one in front."""
        self.row_object_count += copy_count
        slots = _arrange_in_row(
            [[self._sample_slot(index)] for _ in range(copy_count)],
            0.16 * self.layout_objects[index].longest_side,
        )
        base, layout_objects = slots[0], self.layout_objects.items()
        if copy_count == 1 and self.rng.random() < STACK_PROBABILITY:
            stackable = [
                other
                for other, layout_object in layout_objects
                if layout_object.can_stand_on(base.layout_object)
            ]
            if (stacked := self.select_object(stackable)) is not None and base.layout_object.top:
                slots.append(
                    self._sample_slot(
                        stacked, base.placement.transform_to_world(base.layout_object.top.center), index
                    )
                )
        if copy_count == 1 and self.rng.random() < FRONT_OBJECT_PROBABILITY:
            lower = [
                other
                for other in self.find_peers()
                if self.layout_objects[other].height < 0.75 * base.layout_object.height
            ]
            if (front := self.select_object(lower)) is not None:
                slot, bounds = self._sample_slot(front), compute_slot_bounds(slots)
                x = bounds.center[0] + self.rng.uniform(-0.3, 0.3) * bounds.size[0]
                y = (
                    bounds.low[1]
                    - slot.hull[:, 1].max()
                    - self.rng.uniform(0.35, 0.7) * slot.layout_object.height
                )
                slots += _translate_slots([slot], x, y)
        return slots

    def _sample_slot(
        self, index: int, position: Array | None = None, support: int | None = None
    ) -> LayoutSlot:
        layout_object = self.layout_objects[index]
        yaw_degrees = layout_object.yaw_degrees - np.sign(layout_object.yaw_degrees) * self.rng.uniform(
            *VIEW_CHANGE_RANGE_DEGREES
        )
        return LayoutSlot(
            index,
            layout_object,
            Placement(np.zeros(3) if position is None else position, yaw_degrees, 1.0),
            support,
        )


def _arrange_in_row(columns: list[list[LayoutSlot]], gap: float) -> list[LayoutSlot]:
    slots, x = [], 0.0
    for column in columns:
        bounds = compute_slot_bounds(column)
        slots += _translate_slots(column, x - bounds.low[0], -bounds.center[1])
        x += bounds.size[0] + gap
    return slots


def _center_slots(slots: list[LayoutSlot]) -> list[LayoutSlot]:
    x, y, _ = compute_slot_bounds(slots).center
    return _translate_slots(slots, -x, -y)


def _translate_slots(slots: list[LayoutSlot], x: float, y: float) -> list[LayoutSlot]:
    return [slot.apply_transform(Placement(np.array([x, y, 0.0]), 0.0, 1.0)) for slot in slots]
