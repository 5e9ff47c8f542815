"""SpatialEdit-Bench's viewpoint error, from the source, target and predicted cameras."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Array

RIGHT_ANGLE_DEGREES = 90.0
EPSILON = 1e-8


@dataclass(frozen=True)
class ViewpointError:
    position: float  # the prediction's distance from the target, over the source's
    rotation: float  # in right angles

    @property
    def total(self) -> float:
        return (self.position + self.rotation) / 2


def compute_viewpoint_error(source: Array, target: Array, prediction: Array) -> ViewpointError:
    """Each argument is a world-to-camera matrix, (3, 4) or (4, 4)."""
    source_position, target_position, predicted_position = (
        -pose[:3, :3].T @ pose[:3, 3] for pose in (source, target, prediction)
    )
    position_error = np.linalg.norm(predicted_position - target_position) / (
        np.linalg.norm(target_position - source_position) + EPSILON
    )
    return ViewpointError(
        float(position_error), compute_rotation_degrees(target, prediction) / RIGHT_ANGLE_DEGREES
    )


def compute_rotation_degrees(first: Array, second: Array) -> float:
    cosine = (np.trace(first[:3, :3].T @ second[:3, :3]) - 1) / 2
    return float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))
