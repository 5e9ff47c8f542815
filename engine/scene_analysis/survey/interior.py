"""Builds the floor plan of a room: the grid cells that are reachable without leaving it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from engine.arrays import Array
from engine.geometry.box import Box
from engine.geometry.camera import UP
from engine.geometry.rays import RayCaster
from engine.scene_analysis.survey.components import label_connected_components
from engine.scene_analysis.survey.space import SceneSpace

CELLS_PER_STORY = 14
MAX_CELLS_PER_SIDE = 200
MAX_MARGIN_STORIES = 1.5  # how far the plan may extend past the contents, as along an empty corridor
LOW_RAY_HEIGHT, MIDDLE_RAY_HEIGHT, HIGH_RAY_HEIGHT = 0.08, 0.6, 0.95  # fractions of the room's height


@dataclass(frozen=True, eq=False)
class FloorGrid:
    origin: Array  # (2,) the xy where cell (0, 0) starts
    cell_size: float
    inside: Array  # (X, Y) bool

    @property
    def area(self) -> float:
        return float(self.inside.sum()) * self.cell_size**2

    def get_cell_centers(self, z: float, margin: int = 0) -> Array:
        """(N, 3) centers of the cells that lie `margin` cells from any wall, or of all if none does."""
        is_clear = ndimage.distance_transform_cdt(np.pad(self.inside, 1))[1:-1, 1:-1] > margin
        xy = self.origin + (np.argwhere(is_clear if is_clear.any() else self.inside) + 0.5) * self.cell_size
        return np.column_stack([xy, np.full(len(xy), z)])

    def contains_points(self, points: Array) -> Array:
        """Whether each of (..., 3) points lies over the plan."""
        index = np.floor((points[..., :2] - self.origin) / self.cell_size).astype(int)
        clipped = index.clip(0, np.array(self.inside.shape) - 1)
        return np.asarray((index == clipped).all(axis=-1) & self.inside[clipped[..., 0], clipped[..., 1]])

    def compute_bounds(self, floor: float, top: float) -> Box:
        return Box.create_from_points(np.vstack([self.get_cell_centers(floor), self.get_cell_centers(top)]))


def build_floor_plan(space: SceneSpace, rays: RayCaster) -> FloorGrid:
    """Flood-fills a grid from the probes. The fill passes through doorways, but not windows."""
    max_margin = MAX_MARGIN_STORIES * space.story_height
    low, high = np.percentile(space.probes[:, :2], [2, 98], axis=0) + np.array([[-max_margin], [max_margin]])
    if space.walls:
        wall_bounds = Box.create_from_points(np.vstack([space.walls.corners, space.contents.corners]))
        margin = 0.3 * space.story_height  # on the open sides
        low, high = (
            np.maximum(low, wall_bounds.low[:2] - margin),
            np.minimum(high, wall_bounds.high[:2] + margin),
        )
    cell_size = max(space.story_height / CELLS_PER_STORY, float((high - low).max()) / MAX_CELLS_PER_SIDE)
    shape = np.maximum((high - low) // cell_size, 1).astype(int)
    grid = FloorGrid(low, cell_size, np.ones(shape, bool))
    origins = grid.get_cell_centers(space.interpolate_height(MIDDLE_RAY_HEIGHT))
    is_interior = np.isfinite(rays.cast_rays(origins, -UP).distance)
    if space.kind == "room":
        is_interior &= _has_ceiling(origins, cell_size, rays)

    cell_indices = np.arange(len(origins)).reshape(shape)
    first = np.concatenate([cell_indices[:-1].ravel(), cell_indices[:, :-1].ravel()])
    second = np.concatenate([cell_indices[1:].ravel(), cell_indices[:, 1:].ravel()])
    is_low_blocked, is_middle_blocked, is_high_blocked = (
        rays.cast_rays(
            grid.get_cell_centers(space.interpolate_height(fraction))[first], origins[second] - origins[first]
        ).distance
        <= 1
        for fraction in (LOW_RAY_HEIGHT, MIDDLE_RAY_HEIGHT, HIGH_RAY_HEIGHT)
    )
    is_passable = (
        is_interior[first] & is_interior[second] & ~is_middle_blocked & ~(is_low_blocked & is_high_blocked)
    )
    region_labels = label_connected_components(len(origins), first[is_passable], second[is_passable]).reshape(
        shape
    )

    x, y = ((space.probes[grid.contains_points(space.probes), :2] - low) // cell_size).astype(int).T
    probe_counts = np.bincount(region_labels[x, y], minlength=region_labels.max() + 1)
    inside = (probe_counts >= 0.3 * probe_counts.max())[region_labels]
    return FloorGrid(low, cell_size, ndimage.binary_fill_holes(inside))


def _has_ceiling(origins: Array, cell_size: float, rays: RayCaster) -> Array:
    # Two rays, because one can pass between ceiling tiles.
    offset = np.array([0.13, 0.07, 0]) * cell_size
    return np.isfinite(
        np.minimum(rays.cast_rays(origins, UP).distance, rays.cast_rays(origins + offset, UP).distance)
    )
