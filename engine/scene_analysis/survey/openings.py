"""Finds where daylight can enter a room, and lamp positions with enough clearance."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Array
from engine.geometry.camera import UP
from engine.geometry.rays import RayCaster, generate_sphere_directions
from engine.scene_analysis.survey.interior import FloorGrid
from engine.scene_analysis.survey.space import SceneSpace, cast_from_points, generate_horizontal_directions

VIEWPOINT_COUNT = 40
RAY_DIRECTIONS = generate_sphere_directions(1500)
MIN_ESCAPED_RAY_COUNT = 25  # fewer is a crack
MIN_OPENING_FRACTION = 0.1  # of all escaping rays, for an opening to get a lamp
MAX_OPENING_COUNT = 3
WALL_NORMALS = generate_horizontal_directions(72, phase=0)
# In story heights.
WALL_TOLERANCE = 0.06
LAMP_HEIGHT = 0.62


@dataclass(frozen=True, eq=False)
class WallOpening:
    """An upright rectangle just inside one wall, across all its windows."""

    center: Array
    inward: Array  # horizontal unit vector
    width: float
    height: float
    ray_fraction: float  # of the rays from inside the room that leave through it


def find_openings(space: SceneSpace, plan: FloorGrid, rays: RayCaster) -> list[WallOpening]:
    """One opening per wall, by descending count of escaping rays. `rays` must pass through glass."""
    positions = plan.get_cell_centers(space.interpolate_height(0.5), margin=2)
    positions = positions[np.random.default_rng(0).permutation(len(positions))[:VIEWPOINT_COUNT]]
    origins, ray_directions, hits = cast_from_points(positions, RAY_DIRECTIONS, rays)
    is_escaping = np.isinf(hits.distance) & (np.abs(ray_directions[:, 2]) < 0.8)
    exits, exit_directions = (
        _find_exit_points(origins[is_escaping], ray_directions[is_escaping], plan),
        ray_directions[is_escaping],
    )
    through_wall = (exits[:, 2] > space.floor) & (exits[:, 2] < space.top)
    exits, exit_directions = exits[through_wall], exit_directions[through_wall]

    openings: list[WallOpening] = []
    total_exit_count = len(exits)
    while len(exits) >= MIN_ESCAPED_RAY_COUNT and len(openings) < MAX_OPENING_COUNT:
        outward, in_wall = _fit_wall_plane(exits, exit_directions, WALL_TOLERANCE * space.story_height)
        if in_wall.sum() < max(MIN_ESCAPED_RAY_COUNT, MIN_OPENING_FRACTION * total_exit_count):
            break
        openings.append(
            _fit_opening(exits[in_wall], outward, in_wall.sum() / len(ray_directions), space, rays)
        )
        exits, exit_directions = exits[~in_wall], exit_directions[~in_wall]
    return openings


def find_lamp_positions(
    space: SceneSpace, plan: FloorGrid, rays: RayCaster, count: int
) -> list[tuple[Array, float]]:
    """Points above head height, apart from each other, with the distance from each to the nearest surface."""
    positions = plan.get_cell_centers(space.interpolate_height(LAMP_HEIGHT), margin=2)
    positions = positions[:: 1 + len(positions) // 600]
    clearance = (
        cast_from_points(positions, generate_sphere_directions(160), rays)[2]
        .distance.reshape(len(positions), -1)
        .min(axis=1)
    )
    clearance = np.minimum(clearance, 0.3 * space.story_height)
    # Each lamp covers one segment of the room's longer side.
    long_axis_positions = positions[:, np.ptp(positions[:, :2], axis=0).argmax()]
    lamp_positions = []
    for segment in np.array_split(np.argsort(long_axis_positions, kind="stable"), min(count, len(positions))):
        center_distances = np.linalg.norm(positions[segment] - positions[segment].mean(axis=0), axis=1)
        best = segment[(clearance[segment] - 0.25 * center_distances).argmax()]
        lamp_positions.append((positions[best], float(clearance[best])))
    return lamp_positions


def _find_exit_points(origins: Array, directions: Array, plan: FloorGrid) -> Array:
    """(N, 3) points where rays that start over the plan leave it."""
    points = origins.copy()
    steps = directions * (plan.cell_size / 2 / np.linalg.norm(directions[:, :2], axis=1, keepdims=True))
    active_indices = np.arange(len(points))
    while len(active_indices):
        points[active_indices] += steps[active_indices]
        active_indices = active_indices[plan.contains_points(points[active_indices])]
    return points - steps / 2


def _fit_wall_plane(exits: Array, exit_directions: Array, tolerance: float) -> tuple[Array, Array]:
    """The outward normal of the vertical plane that contains the most `exits`, and the (N,) inlier mask."""
    fits = []
    for normal in WALL_NORMALS:
        offsets, is_outward = exits @ normal, exit_directions @ normal > 0
        ordered = np.sort(offsets[is_outward])
        if len(ordered):
            inlier_counts = np.searchsorted(ordered, ordered + tolerance) - np.arange(len(ordered))
            plane_offset = ordered[inlier_counts.argmax()] + tolerance / 2
            fits.append(
                (inlier_counts.max(), normal, is_outward & (np.abs(offsets - plane_offset) < 1.5 * tolerance))
            )
    _, normal, is_inlier = max(fits, key=lambda fit: fit[0])
    return normal, is_inlier


def _fit_opening(
    exits: Array, outward: Array, fraction: float, space: SceneSpace, rays: RayCaster
) -> WallOpening:
    axes = np.stack([np.cross(UP, outward), UP, outward])
    low, high = np.percentile(exits @ axes.T, [3, 97], axis=0)
    center = (low + high) / 2 @ axes
    width, height, _ = high - low
    # The plan is coarse, so cast rays at the wall, frames and blinds, and stay in front of most hits.
    max_distance = 3 * WALL_TOLERANCE * space.story_height
    horizontal, vertical = np.mgrid[-0.65:0.65:15j, -0.65:0.65:15j].reshape(2, -1, 1)
    ray_origins = center + horizontal * width * axes[0] + vertical * height * UP - max_distance * outward
    depth = np.percentile(np.minimum(rays.cast_rays(ray_origins, outward).distance, max_distance), 20)
    center += (depth - 1.05 * max_distance) * outward
    return WallOpening(center, -outward, float(width), float(height), float(fraction))
