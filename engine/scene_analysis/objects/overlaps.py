"""Finds coplanar triangles that overlap, and the vertex offsets that separate them."""

import numpy as np
from trimesh.util import unitize

from engine.arrays import Array
from engine.geometry.rays import RayCaster
from engine.geometry.surfaces import Surfaces, compute_area_vectors
from engine.scene_analysis.survey.components import compact_labels, label_connected_components

# Fractions of `scale`.
COPLANAR_TOLERANCE, SEPARATION_OFFSET = 1e-5, 1e-4
MIN_PARALLEL_COSINE = 0.999
SAMPLES_PER_TRIANGLE, MAX_AREA_SAMPLES, MAX_CENTROIDS = 200, 20_000, 200_000
MAX_VIEWPOINTS = 12


class CoplanarOverlaps:
    """Samples `surfaces`, whose typical length is `scale`.

    With (N, 3) `viewpoints`, an overlap counts only where one of them sees it.
    """

    def __init__(
        self, surfaces: Surfaces, rays: RayCaster, scale: float, viewpoints: Array | None = None
    ) -> None:
        self._surfaces, self._rays, self._scale = surfaces, rays, scale
        vectors = compute_area_vectors(surfaces.get_corners().astype(float))
        self._areas, self._normals = np.linalg.norm(vectors, axis=1), unitize(vectors)
        self._sample_points()

        # A ray that is aimed at a point of one triangle, from just above it, hits the other there.
        normals, height = self._normals[self._sampled_triangles], SEPARATION_OFFSET * scale / 2
        hits = rays.cast_rays(self._points + normals * height, -normals)
        self._overlaps = (hits.triangle != self._sampled_triangles) & (
            abs(hits.distance - height) < COPLANAR_TOLERANCE * scale
        )
        self._overlaps &= abs(np.einsum("nd,nd->n", normals, hits.normal)) > MIN_PARALLEL_COSINE
        if viewpoints is not None:
            self._overlaps[self._overlaps] = self._is_visible(self._points[self._overlaps], viewpoints)
        self.pairs = np.stack([self._sampled_triangles, hits.triangle], axis=1)[self._overlaps]

    def compute_offsets(self) -> Array:
        """(V, 3) vertex offsets that separate one layer: the smaller surface moves along its normals."""
        pairs, patches = self.pairs, self._label_patches()
        rank = np.argsort(np.argsort(np.bincount(patches, self._areas), kind="stable"))[patches]
        is_one_patch = rank[pairs[:, 0]] == rank[pairs[:, 1]]
        smaller = np.where(rank[pairs[:, 0]] < rank[pairs[:, 1]], pairs[:, 0], pairs[:, 1])
        lifted = np.isin(patches, patches[smaller[~is_one_patch]])
        lifted[pairs[is_one_patch].max(axis=1)] = True
        directions = np.zeros((len(self._surfaces.vertices), 3))
        np.add.at(directions, self._surfaces.triangles[lifted], self._normals[lifted, None])
        return np.asarray(unitize(directions) * SEPARATION_OFFSET * self._scale)

    def select_upper_layer(self) -> Array:
        """(T,) mask of the later triangle of each pair."""
        return np.isin(np.arange(len(self._areas)), self.pairs.max(axis=1))

    def measure_exposed_fraction(self) -> float:
        """The area of the overlaps that face open space, as a fraction of all area that does."""
        if not len(self.pairs):
            return 0.0
        points, sampled_triangles = (
            self._points[: self._area_sample_count],
            self._sampled_triangles[: self._area_sample_count],
        )
        step = self._normals[sampled_triangles] * SEPARATION_OFFSET * self._scale / 2
        is_exposed = np.any(
            [
                np.isinf(self._rays.cast_rays(points + side * step, side * unitize(step)).distance)
                for side in (1, -1)
            ],
            axis=0,
        )
        overlaps = self._overlaps[: self._area_sample_count]
        return float((is_exposed & overlaps).sum() / max((is_exposed & ~overlaps).sum(), 1))

    def _sample_points(self) -> None:
        """By area for the large overlaps, and at centroids for duplicates of unconnected triangles."""
        rng = np.random.default_rng(0)
        candidates = np.flatnonzero(self._areas)
        # Capped, so that a scene's backdrop does not take every sample.
        weights = self._areas[candidates].clip(max=self._scale**2)
        count = self._area_sample_count = min(SAMPLES_PER_TRIANGLE * len(candidates), MAX_AREA_SAMPLES)
        by_area = rng.choice(candidates, count, p=weights / weights.sum()) if count else candidates
        self._sampled_triangles = np.r_[by_area, rng.permutation(candidates)[:MAX_CENTROIDS]]
        barycentric = np.full((len(self._sampled_triangles), 3), 1 / 3)
        barycentric[:count] = rng.dirichlet(np.ones(3), count)
        self._points = np.einsum(
            "nk,nkd->nd", barycentric, self._surfaces.get_corners(self._sampled_triangles)
        )

    def _is_visible(self, points: Array, viewpoints: Array) -> Array:
        is_visible = np.zeros(len(points), bool)
        for viewpoint in viewpoints[:: 1 + len(viewpoints) // MAX_VIEWPOINTS]:
            is_visible |= self._rays.cast_rays(viewpoint, points - viewpoint).distance > 1 - SEPARATION_OFFSET
        return is_visible

    def _label_patches(self) -> Array:
        """(T,) labels, equal for triangles that share vertices and have one material."""
        surfaces = self._surfaces
        first, others = surfaces.triangles[:, 0], surfaces.triangles[:, 1:]
        islands = label_connected_components(len(surfaces.vertices), first.repeat(2), others.ravel())
        return compact_labels(islands[first] * len(surfaces.parts) + surfaces.part)
