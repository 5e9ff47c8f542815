"""Axis-aligned boxes."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from engine.arrays import Array


@dataclass(frozen=True, eq=False)
class Box:
    low: Array
    high: Array

    @classmethod
    def create_from_points(cls, points: Array) -> "Box":
        """The smallest box that contains (N, 3) points."""
        return cls(points.min(axis=0).astype(float), points.max(axis=0).astype(float))

    @property
    def size(self) -> Array:
        return self.high - self.low

    @property
    def center(self) -> Array:
        return (self.low + self.high) / 2

    @property
    def diagonal(self) -> float:
        return float(np.linalg.norm(self.size))

    @property
    def corners(self) -> Array:
        """(8, 3), with z changing fastest and x slowest."""
        return np.array(list(product(*zip(self.low, self.high, strict=True))))

    def contains_points(self, points: Array) -> Array:
        """Whether each of (..., 3) points lies in the box or on its faces."""
        return np.asarray(np.all((points >= self.low) & (points <= self.high), axis=-1))
