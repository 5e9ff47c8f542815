"""Finds the free space around a scene's contents, and classifies it as a room or outdoors.

The result is independent of the unit, the file's bounds and the winding of faces.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.arrays import Array
from engine.geometry.box import Box
from engine.geometry.rays import MISS, RayCaster, RayHits, generate_sphere_directions
from engine.scene_analysis.survey.components import MeshComponents

SpaceKind = Literal["room", "roofless", "open"]

PROBE_COUNT = 320
UPWARD_DIRECTIONS = generate_sphere_directions(96)[:14]  # within 45 degrees of straight up
MAX_COMPONENT_FRACTION = 0.03  # of the probes that one component may contribute, however fine its mesh
BACKDROP_SPREAD_RATIO = 10  # a component this much wider than the contents' spread is a backdrop
DOME_HEIGHT_RATIO = 6  # a ceiling this much higher than the contents is a sky dome
MIN_ROOFED_FRACTION = 0.7
MIN_WALLED_FRACTION = 0.25


@dataclass(frozen=True, eq=False)
class SceneSpace:
    kind: SpaceKind
    probes: Array  # (N, 3) points in free space, densest near detailed geometry
    contents: Box  # around the bulk of the detail
    floor: float  # z
    top: float  # z of the ceiling, of the top of the walls, or of the tall objects outdoors
    walls: Box | None = None  # around the walls of a roofless room

    @property
    def story_height(self) -> float:
        """The reference length for all size thresholds: about 3 m in a home."""
        return self.top - self.floor

    def interpolate_height(self, fraction: float) -> float:
        """The z that lies `fraction` of the way from the floor to the top."""
        return self.floor + fraction * self.story_height


def find_space(components: MeshComponents, rays: RayCaster, rng: np.random.Generator) -> SceneSpace:
    points, spread = _sample_contents(components, rng)
    contents = Box(*np.percentile(points, [2, 98], axis=0))
    candidates = _sample_probes(points[:PROBE_COUNT], spread, rays, rng)
    is_well_connected, is_in_main_space = _classify_probe_visibility(candidates, rays)
    probes = candidates[is_well_connected & is_in_main_space]
    above = _measure_hit_heights(probes, UPWARD_DIRECTIONS, rays)
    below = _measure_hit_heights(probes, -UPWARD_DIRECTIONS, rays)
    lowest = float(points[:, 2].min())
    has_floor = bool(np.isfinite(below).mean() > 0.5)
    floor = float(np.percentile(below[np.isfinite(below)], 25, method="lower")) if has_floor else lowest
    content_height = max(float(contents.high[2]) - floor, 0.1 * spread)

    is_roofed = np.isfinite(above).mean(axis=1) > MIN_ROOFED_FRACTION
    if has_floor and is_roofed.mean() > 0.5:
        ceiling = float(np.percentile(above[is_roofed][np.isfinite(above[is_roofed])], 75))
        if 0 < ceiling - floor < DOME_HEIGHT_RATIO * max(content_height, 2 * spread):
            adjacent_room_probes = _select_same_story_probes(
                candidates[is_well_connected & ~is_in_main_space], floor, ceiling, rays
            )
            return SceneSpace(
                "room", np.vstack([probes[is_roofed], adjacent_room_probes]), contents, floor, ceiling
            )
    if (points[:, 2] < floor - 0.02 * spread).mean() > 0.35:  # the top of a lone table, and no floor
        has_floor, floor, content_height = False, lowest, content_height + floor - lowest
    walls = _find_free_standing_walls(components, probes, floor, content_height, rays) if has_floor else None
    if walls:
        return SceneSpace("roofless", probes, contents, floor, float(walls.high[2]), walls)
    return SceneSpace("open", probes, contents, floor, floor + content_height)


def cast_from_points(points: Array, directions: Array, rays: RayCaster) -> tuple[Array, Array, RayHits]:
    """Casts all (D, 3) directions from all (N, 3) points. Returns N * D origins, directions and hits."""
    origins, ray_directions = (
        np.repeat(points, len(directions), axis=0),
        np.tile(directions, (len(points), 1)),
    )
    return origins, ray_directions, rays.cast_rays(origins, ray_directions)


def generate_horizontal_directions(count: int, phase: float = 0.5) -> Array:
    """(count, 3) unit vectors in the XY plane, the first `phase` steps from +X."""
    angle = (np.arange(count) + phase) * 2 * np.pi / count
    return np.stack([np.cos(angle), np.sin(angle), np.zeros(count)], axis=1)


def _sample_contents(components: MeshComponents, rng: np.random.Generator) -> tuple[Array, float]:
    """Surface points, denser on finely meshed geometry, and their typical distance from their median."""
    # Weighting by area favors a large ground plane, and by triangle count one finely meshed ornament.
    weight = np.sqrt(components.triangle_area)
    component_weights = np.bincount(components.triangle_component_indices, weight)
    capped = component_weights
    for _ in range(4):
        capped = np.minimum(capped, MAX_COMPONENT_FRACTION * capped.sum())
    weight *= (capped / np.maximum(component_weights, 1e-300))[components.triangle_component_indices]
    triangles = rng.choice(len(weight), 16 * PROBE_COUNT, p=weight / weight.sum())
    points = components.sample_triangle_points(triangles, rng)
    spread = float(np.percentile(np.linalg.norm(points - np.median(points, axis=0), axis=1), 65))
    is_content = (
        components.diagonal[components.triangle_component_indices[triangles]] < BACKDROP_SPREAD_RATIO * spread
    )
    return (points[is_content] if is_content.any() else points), spread


def _sample_probes(points: Array, spread: float, rays: RayCaster, rng: np.random.Generator) -> Array:
    """A point partway along a random ray from each surface point."""
    directions = rng.normal(size=points.shape)
    directions[:, 2] = np.abs(directions[:, 2]) - 0.3
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    origins = points + 1e-3 * spread * directions
    free_distance = np.minimum(rays.cast_rays(origins, directions).distance, 2 * spread)
    return origins + directions * (free_distance * rng.uniform(0.3, 0.7, len(points)))[:, None]


def _classify_probe_visibility(probes: Array, rays: RayCaster) -> tuple[Array, Array]:
    """(N,) masks: the probes visible from many others (unlike one in a sofa), and those in the main space."""
    first, second = np.triu_indices(len(probes), 1)
    is_visible = np.eye(len(probes), dtype=bool)
    is_visible[first, second] = rays.cast_rays(probes[first], probes[second] - probes[first]).distance > 1
    is_visible |= is_visible.T
    visible_counts = is_visible.sum(axis=1)
    is_in_main_space = is_visible[is_visible[visible_counts.argmax()]].any(axis=0)
    return visible_counts >= 0.3 * visible_counts.max(), is_in_main_space


def _select_same_story_probes(probes: Array, floor: float, ceiling: float, rays: RayCaster) -> Array:
    """The probes that have this floor below them and this ceiling above them."""
    tolerance = 0.1 * (ceiling - floor)
    is_under_ceiling = (
        np.abs(_measure_hit_heights(probes, UPWARD_DIRECTIONS, rays) - ceiling) < tolerance
    ).mean(axis=1) > 0.4
    return probes[
        is_under_ceiling
        & (np.abs(_measure_hit_heights(probes, -UPWARD_DIRECTIONS, rays) - floor) < tolerance).any(axis=1)
    ]


def _measure_hit_heights(probes: Array, directions: Array, rays: RayCaster) -> Array:
    """(N, D) z of the hit from each probe in each direction; infinite for a miss."""
    origins, ray_directions, hits = cast_from_points(probes, directions, rays)
    return (origins[:, 2] + ray_directions[:, 2] * hits.distance).reshape(len(probes), len(directions))


def _find_free_standing_walls(
    components: MeshComponents, probes: Array, floor: float, content_height: float, rays: RayCaster
) -> Box | None:
    """The box of the tall, thin, upright sheets that surround the probes, if enough of them do."""
    ray_starts = np.column_stack([probes[:, :2], np.full(len(probes), floor + 0.8 * content_height)])
    origins, ray_directions, hits = cast_from_points(ray_starts, generate_horizontal_directions(24), rays)
    component = components.triangle_component_indices[hits.triangle]
    height = components.high[component, 2] - floor
    is_sheet = (hits.triangle != MISS) & (np.abs(hits.normal[:, 2]) < 0.05)
    is_sheet &= (height > 0.85 * content_height) & (components.length[component] > 0.5 * height)
    # A house has a far side, and a wall has none.
    inward = hits.normal * np.sign((hits.normal * ray_directions).sum(axis=1))[:, None]
    behind = (
        origins[is_sheet]
        + ray_directions[is_sheet] * hits.distance[is_sheet, None]
        + (0.15 * height[:, None] * inward)[is_sheet]
    )
    is_sheet[is_sheet] = rays.cast_rays(behind, inward[is_sheet]).triangle == MISS
    return (
        components.compute_bounds(np.unique(component[is_sheet]))
        if is_sheet.mean() > MIN_WALLED_FRACTION
        else None
    )
