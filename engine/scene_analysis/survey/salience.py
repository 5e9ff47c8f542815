"""Scores objects as orbit centers, by size, compactness and the azimuths from which they are visible."""

import numpy as np

from engine.arrays import Array
from engine.geometry.box import Box
from engine.geometry.rays import MISS, RayCaster
from engine.scene_analysis.survey.components import Extents
from engine.scene_analysis.survey.interior import FloorGrid
from engine.scene_analysis.survey.space import SceneSpace, generate_horizontal_directions

MAX_CANDIDATE_COUNT = 500
# Diagonals, in story heights.
MIN_DIAGONAL, FULL_WEIGHT_DIAGONAL = 0.06, 0.6
MIN_VISIBLE_AZIMUTH_FRACTION = 0.12
MIN_RELATIVE_WEIGHT = 0.04  # of the maximum weight
AZIMUTH_DIRECTIONS = generate_horizontal_directions(24)
TARGET_OFFSETS = 0.25 * np.array([[0, 0, 0], [1, 1, 1], [-1, -1, 1], [1, -1, -1], [-1, 1, -1], [0, 0, 1.8]])


def compute_salience(
    extents: Extents,
    object_indices: Array,
    space: SceneSpace,
    region: Box,
    plan: FloorGrid | None,
    rays: RayCaster,
) -> Array:
    """(N,) weights from 0 to 1. `object_indices` has the object of each triangle."""
    size = extents.diagonal / space.story_height
    shortest_ratio, median_ratio, _ = np.sort(extents.size, axis=1).T / np.maximum(
        extents.size.max(axis=1), 1e-30
    )
    weight = np.minimum(size / FULL_WEIGHT_DIAGONAL, 1) * (size > MIN_DIAGONAL)
    # Poles, fences and paintings look alike from every side, or are invisible from one.
    weight *= np.minimum(median_ratio / 0.3, 1) ** 2 * np.clip(shortest_ratio / 0.2, 0.15, 1)
    weight *= np.clip(extents.height / np.maximum(extents.length, 1e-30) / 0.2, 0, 1) ** 2
    if plan:
        # A camera cannot rise above what hangs under the ceiling.
        weight *= np.where(extents.center[:, 2] > space.interpolate_height(0.6), 0.2, 1)
    ranked = np.argsort(-weight, kind="stable")
    weight[ranked[MAX_CANDIDATE_COUNT:]] = 0
    for index in np.flatnonzero(weight).tolist():
        viewpoints = _generate_viewpoints(extents.compute_bounds(index), space.story_height)
        is_allowed = region.contains_points(viewpoints) & (plan.contains_points(viewpoints) if plan else True)
        targets = extents.center[index] + TARGET_OFFSETS * extents.size[index]
        origins = np.repeat(viewpoints, len(targets), axis=0)
        hit = rays.cast_rays(origins, np.tile(targets, (len(viewpoints), 1)) - origins).triangle
        is_visible = ((hit != MISS) & (object_indices[hit] == index)).reshape(len(viewpoints), -1).any(axis=1)
        visible_fraction = (is_allowed & is_visible).reshape(-1, len(AZIMUTH_DIRECTIONS)).any(axis=0).mean()
        weight[index] *= np.sqrt(visible_fraction) if visible_fraction >= MIN_VISIBLE_AZIMUTH_FRACTION else 0
    weight /= max(weight.max(initial=0), 1e-30)
    return np.where(weight >= MIN_RELATIVE_WEIGHT, weight, 0)


def _generate_viewpoints(bounds: Box, story_height: float) -> Array:
    """Two rings of viewpoints, one low and one high, from which the object would fit the image."""
    distance = max(1.1 * bounds.diagonal, 0.25 * story_height)
    pitches = np.radians([8, 30])
    return np.vstack(
        [
            bounds.center + distance * (AZIMUTH_DIRECTIONS * np.cos(pitch) + (0, 0, np.sin(pitch)))
            for pitch in pitches
        ]
    )
