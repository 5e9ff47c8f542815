"""Finds the horizontal top surface of an object, which can support another object."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from engine.arrays import Array
from engine.geometry.camera import UP
from engine.geometry.rays import MISS, RayCaster
from engine.geometry.surfaces import Surfaces

GRID_SIZE = 64
HEIGHT_TOLERANCE_FRACTION = 0.004  # of the object's diagonal
MIN_HEIGHT_FRACTION = 0.35  # of its height; a lower surface is inside or under the object


@dataclass(frozen=True, eq=False)
class TopSurface:
    """A horizontal disc with no geometry of the object above it."""

    center: Array  # (3,)
    radius: float

    def apply_scale(self, factor: float) -> "TopSurface":
        return TopSurface(self.center * factor, self.radius * factor)


def find_top_surface(surfaces: Surfaces, rays: RayCaster) -> TopSurface | None:
    """The widest top surface, found by casting rays down on an object that stands at the origin."""
    box = surfaces.compute_bounds()
    step, tolerance = box.size[:2].max() / GRID_SIZE, HEIGHT_TOLERANCE_FRACTION * box.diagonal
    cells = np.moveaxis(np.mgrid[:GRID_SIZE, :GRID_SIZE], 0, -1)
    origin_z = box.high[2] + box.diagonal
    origins = np.dstack([box.low[:2] + (cells + 0.5) * step, np.full((GRID_SIZE, GRID_SIZE), origin_z)])
    hits = rays.cast_rays(origins.reshape(-1, 3), -UP)
    heights = (origin_z - hits.distance).reshape(GRID_SIZE, GRID_SIZE)
    # An alpha cut-out may be fully transparent.
    is_opaque = ((hits.triangle != MISS) & ~surfaces.see_through[hits.triangle]).reshape(GRID_SIZE, GRID_SIZE)
    # The rays can miss a thin handle, so its vertices are included.
    max_heights = heights.copy()
    vertex_cells = ((surfaces.vertices[:, :2] - box.low[:2]) / step).astype(int).clip(0, GRID_SIZE - 1)
    np.maximum.at(max_heights, tuple(vertex_cells.T), surfaces.vertices[:, 2])

    usable_heights = heights[is_opaque & (heights > MIN_HEIGHT_FRACTION * box.high[2])]
    steps, counts = np.unique((usable_heights / tolerance).round(), return_counts=True)
    tops = []
    for level in steps[np.argsort(-counts, kind="stable")[:3]] * tolerance:
        is_at_level = is_opaque & (np.abs(heights - level) <= tolerance)
        # Closing bridges the gaps between slats.
        is_free = (is_at_level | ndimage.binary_closing(is_at_level, np.ones((3, 3)))) & (
            max_heights <= level + tolerance
        )
        clearance = ndimage.distance_transform_edt(np.pad(is_free, 1))[1:-1, 1:-1]
        widest = np.argwhere(clearance == clearance.max())
        center_cell = widest[np.linalg.norm(widest - widest.mean(axis=0), axis=1).argmin()]
        is_support = is_at_level & (np.linalg.norm(cells - center_cell, axis=-1) < clearance.max())
        if is_support.any():
            center = np.append(origins[tuple(center_cell)][:2], np.median(heights[is_support]))
            tops.append(TopSurface(center, float((clearance.max() - 0.5) * step)))
    return max(tops, key=lambda top: top.radius, default=None)
