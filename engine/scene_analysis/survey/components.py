"""Splits a scene into components: sets of connected triangles, such as one leg of one chair."""

from dataclasses import dataclass

import numpy as np
from trimesh.graph import connected_component_labels

from engine.arrays import Array
from engine.geometry.box import Box
from engine.geometry.surfaces import Surfaces, compute_area_vectors

# Large and odd, so that positions that differ in any bit get different keys.
HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Extents:
    """The boxes and surface areas of N components, or of N groups of them."""

    low: Array  # (N, 3)
    high: Array  # (N, 3)
    area: Array  # (N,)

    def __len__(self) -> int:
        return len(self.area)

    @property
    def size(self) -> Array:
        return self.high - self.low

    @property
    def center(self) -> Array:
        return (self.low + self.high) / 2

    @property
    def diagonal(self) -> Array:
        return np.linalg.norm(self.size, axis=1)

    @property
    def length(self) -> Array:
        """The longer of the two horizontal sides."""
        return self.size[:, :2].max(axis=1)

    @property
    def width(self) -> Array:
        """The shorter of the two horizontal sides."""
        return self.size[:, :2].min(axis=1)

    @property
    def height(self) -> Array:
        return self.size[:, 2]

    def compute_bounds(self, selection: Array | int) -> Box:
        return Box.create_from_points(np.vstack([self.low[selection], self.high[selection]]))

    def merge_by_label(self, labels: Array) -> "Extents":
        """The extents of the groups 0, 1, 2... that (N,) `labels` forms. Negative labels are left out."""
        order = np.argsort(labels, kind="stable")[np.count_nonzero(labels < 0) :]
        starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
        return Extents(
            np.minimum.reduceat(self.low[order], starts).astype(float),
            np.maximum.reduceat(self.high[order], starts).astype(float),
            np.add.reduceat(self.area[order], starts).astype(float),
        )


@dataclass(frozen=True, eq=False)
class MeshComponents(Extents):
    surfaces: Surfaces
    triangle_component_indices: Array  # (T,) the component of each triangle
    triangle_area: Array  # (T,)
    part: Array  # (N,) into the surfaces' parts

    def sample_triangle_points(self, triangles: Array, rng: np.random.Generator) -> Array:
        """(N, 3): one random point on each of (N,) triangles."""
        first, second, third = self.surfaces.get_corners(triangles).astype(float).transpose(1, 0, 2)
        near, far = np.sort(rng.random((2, len(triangles), 1)), axis=0)
        return first + near * (second - first) + (1 - far) * (third - first)

    def sample_component_points(self, components: Array, count: int, rng: np.random.Generator) -> Array:
        """(N, count, 3) points spread evenly by area over each of (N,) components."""
        order = np.argsort(self.triangle_component_indices, kind="stable")
        # Each component's triangles divide one unit of the cumulative sum, in proportion to their areas.
        fraction = (self.triangle_area + 1e-30) / np.bincount(
            self.triangle_component_indices, self.triangle_area + 1e-30
        )[self.triangle_component_indices]
        steps = (np.arange(count) + 0.5) / count
        triangles = order[np.searchsorted(fraction[order].cumsum(), (components[:, None] + steps).ravel())]
        return self.sample_triangle_points(triangles, rng).reshape(-1, count, 3)


def find_mesh_components(surfaces: Surfaces, layer: Array | None = None) -> MeshComponents:
    """Triangles of one part are connected where their corners coincide, unless their (T,) `layer` differs."""
    vertex_part = np.zeros(len(surfaces.vertices), np.uint64)
    vertex_part[surfaces.triangles] = surfaces.part[:, None]
    # Exporters split vertices along every seam and sharp edge, so indices alone connect too little.
    # Hashing them is 4 to 7 times faster than trimesh.grouping.unique_rows.
    key = vertex_part
    for bits in (surfaces.vertices.astype(np.float32) + np.float32(0)).view(np.uint32).T:
        key = (key ^ (key >> np.uint64(29))) * HASH_FACTOR + bits
    corners = compact_labels(key)[surfaces.triangles]
    if layer is not None:
        corners = corners + layer[:, None] * len(key)
    vertex_labels = label_connected_components(
        corners.max() + 1, np.tile(corners[:, 0], 2), corners[:, 1:].T.ravel()
    )
    component_indices = compact_labels(vertex_labels[corners[:, 0]])

    triangles = measure_triangles(surfaces)
    extents = triangles.merge_by_label(component_indices)
    part = np.zeros(len(extents), int)
    part[component_indices] = surfaces.part
    return MeshComponents(
        extents.low, extents.high, extents.area, surfaces, component_indices, triangles.area, part
    )


def measure_triangles(surfaces: Surfaces) -> Extents:
    points = surfaces.get_corners()
    area = np.linalg.norm(compute_area_vectors(points).astype(float), axis=1)
    first, second, third = points.transpose(1, 0, 2)
    low, high = np.minimum(np.minimum(first, second), third), np.maximum(np.maximum(first, second), third)
    return Extents(low, high, area)


def label_connected_components(count: int, first: Array, second: Array) -> Array:
    """(count,) labels, equal for items that a chain of the links first[i] - second[i] connects."""
    return connected_component_labels(np.column_stack([first, second]), count).astype(np.int64)


def compact_labels(labels: Array) -> Array:
    """The same grouping as (N,) `labels`, numbered from 0 without gaps."""
    return np.unique(labels, return_inverse=True)[1]
