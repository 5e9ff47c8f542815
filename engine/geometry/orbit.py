"""Poses on a sphere around a focus point.

Positive yaw moves the camera to its own right, and positive pitch raises it. Angles are in degrees.
"""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Array
from engine.geometry.camera import Camera


@dataclass(frozen=True)
class OrbitPose:
    yaw: float
    pitch: float
    distance: float

    def create_camera(self, focus: Array, fov: float, size: tuple[int, int]) -> Camera:
        yaw, pitch = np.radians([self.yaw, self.pitch])
        offset = np.array([np.sin(yaw) * np.cos(pitch), -np.cos(yaw) * np.cos(pitch), np.sin(pitch)])
        return Camera.create_look_at(focus + self.distance * offset, focus, fov, size)


@dataclass(frozen=True)
class OrbitMove:
    yaw: float
    pitch: float
    distance: float  # negative moves towards the focus

    @classmethod
    def create_from_poses(cls, source: OrbitPose, target: OrbitPose) -> "OrbitMove":
        # Rounding removes the floating-point error of the subtraction. Adding 0.0 converts -0.0 to 0.0.
        yaw, pitch = round(target.yaw - source.yaw, 6), round(target.pitch - source.pitch, 6)
        return cls(wrap_degrees(yaw), pitch + 0.0, target.distance - source.distance)

    @property
    def kind(self) -> str | None:
        """Which of the benchmark's four edits this is, if any."""
        return EDIT_KINDS.get((bool(self.yaw), bool(self.pitch), bool(self.distance)))


EDIT_KINDS = {
    (True, False, False): "yaw",
    (False, True, False): "pitch",
    (True, True, False): "yaw and pitch",
    (False, False, True): "zoom",
}


def wrap_degrees(angle: float) -> float:
    """The same angle in (-180, 180]."""
    return round(180.0 - (180.0 - angle) % 360.0, 6)
