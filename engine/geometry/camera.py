"""Pinhole cameras: x right, y down, z forward. Pixel (0, 0) spans [0, 1) by [0, 1)."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Array

UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True, eq=False)
class Camera:
    intrinsics: Array  # (3, 3), square pixels, principal point at the image center
    world_to_camera: Array  # (4, 4)
    width: int
    height: int

    @classmethod
    def create_look_at(cls, position: Array, target: Array, fov: float, size: tuple[int, int]) -> "Camera":
        """A camera without roll. `fov` is in degrees across the shorter side of `size` (width, height)."""
        forward = np.asarray(target, float) - position
        forward /= np.linalg.norm(forward)
        right = np.cross(forward, UP)
        right /= np.linalg.norm(right)
        world_to_camera = np.eye(4)
        world_to_camera[:3, :3] = [right, np.cross(forward, right), forward]
        world_to_camera[:3, 3] = -world_to_camera[:3, :3] @ position
        width, height = size
        focal_length = min(size) / 2 / np.tan(np.radians(fov) / 2)
        return cls(_build_intrinsics(focal_length, width, height), world_to_camera, width, height)

    def limit_resolution(self, max_side: int) -> "Camera":
        """The same view with at most `max_side` pixels on its shorter side."""
        return self.scale_resolution(min(1.0, max_side / min(self.size)))

    def scale_resolution(self, factor: float) -> "Camera":
        """The same view with `factor` times the pixels on each side."""
        width, height = (round(length * factor) for length in self.size)
        focal_length = self.focal * width / self.width
        return Camera(_build_intrinsics(focal_length, width, height), self.world_to_camera, width, height)

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def rotation(self) -> Array:
        return self.world_to_camera[:3, :3]

    @property
    def position(self) -> Array:
        return -self.rotation.T @ self.world_to_camera[:3, 3]

    @property
    def focal(self) -> float:
        return float(self.intrinsics[0, 0])

    def project(self, points: Array) -> tuple[Array, Array]:
        """Pixels (..., 2) and planar depths (...) of world points (..., 3)."""
        camera_points = points @ self.rotation.T + self.world_to_camera[:3, 3]
        depth = camera_points[..., 2]
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.focal * camera_points[..., :2] / depth[..., None] + self.intrinsics[:2, 2], depth

    def is_in_frame(self, pixels: Array, depth: Array) -> Array:
        """Whether the results of `project` fall inside the image."""
        return (depth > 0) & np.all((pixels >= 0) & (pixels < (self.width, self.height)), axis=-1)

    def directions(self, pixels: Array) -> Array:
        """World directions (..., 3) through pixels (..., 2), scaled so that a step of 1 is a depth of 1."""
        plane = (pixels - self.intrinsics[:2, 2]) / self.focal
        return plane @ self.rotation[:2] + self.rotation[2]

    def pixel_grid(self, columns: int | None = None, rows: int | None = None) -> Array:
        """Centers (rows, columns, 2) of a regular grid over the image; by default, of its pixels."""
        columns, rows = columns or self.width, rows or self.height
        x = (np.arange(columns) + 0.5) * self.width / columns
        y = (np.arange(rows) + 0.5) * self.height / rows
        return np.stack(np.meshgrid(x, y), axis=-1)


def _build_intrinsics(focal_length: float, width: int, height: int) -> Array:
    return np.array([[focal_length, 0, width / 2], [0, focal_length, height / 2], [0, 0, 1]])
