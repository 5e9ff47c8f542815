"""Upright oriented bounding boxes, for collision tests in layouts."""

import math
from dataclasses import dataclass

from assets_manifest.builtin.blueprint import PlacedModel

CONTACT_TOLERANCE_METERS = 0.0005  # a smaller overlap is contact, not a collision


@dataclass(frozen=True, slots=True)
class GroundPose:
    """A position and yaw on the ground plane. At yaw 0, forward is -Y."""

    x: float
    y: float
    yaw_degrees: float = 0.0

    @classmethod
    def create_from_piece(cls, piece: PlacedModel) -> "GroundPose":
        return cls(piece.position[0], piece.position[1], piece.yaw_degrees)

    def apply_offset(self, x: float = 0.0, y: float = 0.0, yaw_degrees: float = 0.0) -> "GroundPose":
        """Converts a pose given in this pose's frame to the world frame."""
        cos, sin = math.cos(math.radians(self.yaw_degrees)), math.sin(math.radians(self.yaw_degrees))
        return GroundPose(
            self.x + x * cos - y * sin, self.y + x * sin + y * cos, self.yaw_degrees + yaw_degrees
        )

    def to_local_point(self, x: float, y: float) -> tuple[float, float]:
        """Converts a world point to this pose's frame."""
        local = GroundPose(0, 0, -self.yaw_degrees).apply_offset(x - self.x, y - self.y)
        return local.x, local.y


@dataclass(frozen=True, slots=True)
class Footprint:
    pose: GroundPose  # of its center
    width: float
    depth: float
    bottom: float
    top: float

    @classmethod
    def create_from_piece(cls, piece: PlacedModel) -> "Footprint":
        width, depth, height = piece.model.size.tolist()
        return cls(
            GroundPose.create_from_piece(piece), width, depth, piece.position[2], piece.position[2] + height
        )

    @property
    def span(self) -> tuple[float, float]:
        """The axis-aligned extents along X and Y."""
        cos, sin = (
            abs(math.cos(math.radians(self.pose.yaw_degrees))),
            abs(math.sin(math.radians(self.pose.yaw_degrees))),
        )
        return self.width * cos + self.depth * sin, self.width * sin + self.depth * cos

    def overlaps(self, other: "Footprint") -> bool:
        if (
            self.bottom > other.top - CONTACT_TOLERANCE_METERS
            or other.bottom > self.top - CONTACT_TOLERANCE_METERS
        ):
            return False
        x, y = other.pose.x - self.pose.x, other.pose.y - self.pose.y
        if 2 * math.hypot(x, y) > self.width + self.depth + other.width + other.depth:
            return False
        return not (self._has_separating_axis(other, x, y) or other._has_separating_axis(self, x, y))

    def _has_separating_axis(self, other: "Footprint", x: float, y: float) -> bool:
        """Whether an axis of this box separates it from `other`, whose center is offset by (x, y)."""
        yaw_radians, relative_yaw_radians = (
            math.radians(self.pose.yaw_degrees),
            math.radians(other.pose.yaw_degrees - self.pose.yaw_degrees),
        )
        cos, sin = math.cos(yaw_radians), math.sin(yaw_radians)
        relative_cos, relative_sin = abs(math.cos(relative_yaw_radians)), abs(math.sin(relative_yaw_radians))
        max_distance_x = (self.width + other.width * relative_cos + other.depth * relative_sin) / 2
        max_distance_y = (self.depth + other.width * relative_sin + other.depth * relative_cos) / 2
        return (
            abs(x * cos + y * sin) > max_distance_x - CONTACT_TOLERANCE_METERS
            or abs(y * cos - x * sin) > max_distance_y - CONTACT_TOLERANCE_METERS
        )
