"""Plans an object's placement: the camera, the object's positions, and the obstacles to remove."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from engine.arrays import Array
from engine.checks.placements import PLACEMENT_CHECKS, PlacementCandidate
from engine.core.check import CheckResult, Limits, evaluate_until_rejected, find_first_rejection
from engine.errors import AssetError
from engine.geometry.camera import UP, Camera
from engine.geometry.ground import Ground
from engine.geometry.placement import ObjectHull, Placement
from engine.geometry.rays import generate_sphere_directions
from engine.geometry.scene_map import SceneMap
from engine.imaging.sizes import Size

VARIANT_COUNT = 8
MAX_PLAN_COUNT = 10
COMPARED_PLAN_COUNT = 3
CAMERA_SAMPLES_PER_PLAN = 60
ATTEMPTS_PER_VARIANT = 5
CLEARANCE_DIRECTIONS = generate_sphere_directions(32)
CLEARANCE_METERS = 0.2
FOREGROUND_DEPTH_FRACTION = 0.55
MAX_PHOTOGRAPH_REDUCTION = 0.4
TABLE_HEIGHT_RANGE_METERS = (0.3, 1.1)
MAX_GROUND_HEIGHT_METERS = 0.45  # a floor, a kerb or a deck is below this height

Range = tuple[float, float]


@dataclass(frozen=True)
class Framing:
    tilt: Range  # degrees below the horizon
    rows: Range  # the allowed range of an object's base, as fractions of the image height
    ground_mask: Array | None = field(default=None, compare=False)  # (H, W) of a photograph's open ground


@dataclass(frozen=True, eq=False)
class PlacementTrial:
    variant: PlacementCandidate
    check_results: list[CheckResult]

    @property
    def passed(self) -> bool:
        return find_first_rejection(self.check_results) is None


@dataclass(eq=False)
class PlacementPlan:
    """One camera and one ground surface, with the placement trials evaluated for them."""

    ground: Ground
    camera: Camera
    anchor_point: Array  # the ground point that the camera is framed on
    framing: Framing
    limits: Limits
    rng: np.random.Generator
    companions: dict[int, PlacementCandidate] = field(
        default_factory=dict
    )  # by index into the request's companions
    selected: list[PlacementTrial] = field(default_factory=list)
    trials: list[PlacementTrial] = field(default_factory=list)
    removed_indices: set[int] = field(default_factory=set)  # scene objects to remove

    def sample_trial(
        self,
        shape: ObjectHull,
        scale: float,
        get_yaws: Callable[[Array], list[float]],
        partners: tuple[PlacementCandidate, ...] = (),
    ) -> PlacementTrial:
        """Evaluates the object at a random position. `get_yaws` returns the yaws for a position."""
        position = self._sample_position(shape.radius * scale)
        placements = tuple(Placement(position, yaw_degrees, scale) for yaw_degrees in get_yaws(position))
        variant = PlacementCandidate(self.ground, self.camera, shape, placements, partners)
        return PlacementTrial(variant, evaluate_until_rejected(PLACEMENT_CHECKS, variant, self.limits))

    def try_placements(
        self,
        max_attempts: int,
        shape: ObjectHull,
        scale: float,
        get_yaws: Callable[[Array], list[float]],
        *partners: PlacementCandidate,
    ) -> None:
        """Appends to `selected` the first of up to `max_attempts` trials that passes."""
        for _ in range(max_attempts):
            self.trials.append(trial := self.sample_trial(shape, scale, get_yaws, partners))
            if trial.passed:
                self.selected.append(trial)
                return

    def add_companion(self, index: int, shape: ObjectHull) -> None:
        yaw_degrees = self.rng.uniform(0, 360)
        attempts = (
            self.sample_trial(shape, 1.0, lambda _: [yaw_degrees]) for _ in range(3 * ATTEMPTS_PER_VARIANT)
        )
        # Prefer a position at the side and rear, which leaves the most ground free.
        fitting = [trial.variant for trial in attempts if trial.passed]
        if fitting:
            camera_position = self.camera.position
            behind = self.anchor_point + 0.2 * (self.anchor_point - camera_position) * [1, 1, 0]
            variant = max(
                fitting,
                key=lambda candidate: (
                    self._compute_lateral_offset(candidate.bounds.center)
                    - np.linalg.norm(candidate.bounds.center - behind) / 4
                ),
            )
            self.companions[index] = variant
            self.ground = self.ground.add_obstacle(variant.bounds)

    @property
    def variants(self) -> list[PlacementCandidate]:
        """The variants that will be rendered."""
        return [*(trial.variant for trial in self.selected), *self.companions.values()]

    def compute_ground_radius(self) -> float:
        """Returns the maximum horizontal distance from the camera to any variant."""
        points = np.concatenate([variant.probes for variant in self.variants])
        return float(np.linalg.norm((points - self.camera.position)[:, :2], axis=1).max())

    def remove_obstacles(self, excluded_indices: set[int]) -> None:
        variants, camera_position = self.variants, self.camera.position
        foreground_depth = FOREGROUND_DEPTH_FRACTION * self.camera.project(self.anchor_point)[1]
        foreground_points = camera_position + foreground_depth * self.camera.directions(
            self.camera.pixel_grid(9, 9).reshape(-1, 2)
        )
        sight_points = np.concatenate([foreground_points, *(variant.probes for variant in variants)])
        obstacles = self.ground.find_obstructing_objects(
            [variant.bounds for variant in variants], camera_position, sight_points
        )
        self.removed_indices = obstacles | self.ground.include_supported_objects(excluded_indices)

    def count_objects_in_frame(self) -> int:
        """Counts the remaining scene objects whose centers are in the frame."""
        scene_objects = [
            scene_object
            for index, scene_object in enumerate(self.ground.scene.objects)
            if index not in self.removed_indices
        ]
        centers = np.array([scene_object.bounds.center for scene_object in scene_objects]).reshape(-1, 3)
        return int(self.camera.is_in_frame(*self.camera.project(centers)).sum())

    def _compute_lateral_offset(self, point: Array) -> float:
        return float(abs((point - self.anchor_point) @ self.camera.rotation[0]))

    def _sample_position(self, radius: float) -> Array:
        camera, camera_position = self.camera, self.camera.position
        margin = min(
            0.4, 0.7 * radius * camera.focal / float(camera.project(self.anchor_point)[1]) / camera.width
        )
        fractions = np.array([self.rng.uniform(margin, 1 - margin), self.rng.uniform(*self.framing.rows)])
        pixel = fractions * camera.size
        if (mask := self.framing.ground_mask) is not None:
            top, bottom = (round(fraction * camera.height) for fraction in self.framing.rows)
            border = round(margin * camera.width)
            candidates = np.argwhere(mask[top:bottom, border : camera.width - border])
            if len(candidates):
                row, column = self.rng.choice(candidates) + self.rng.random(2)
                pixel = np.array([border + column, top + row])
        direction = camera.directions(pixel)
        position = camera_position + direction * (self.anchor_point[2] - camera_position[2]) / min(
            direction[2], -1e-3
        )
        # Follow small height changes, such as a rug or a road's camber.
        height = self.ground.measure_heights(position[None], self.anchor_point[2] + 0.1 * radius)[0]
        return position + UP * (height - position[2] if abs(height - position[2]) < 0.1 * radius else 0)


@dataclass(frozen=True)
class PlacementRequest:
    """A job's requirements for a PlacementPlan."""

    shape: ObjectHull
    companions: list[ObjectHull]
    tables: list[int] | None  # indices of the objects that it may stand on; None for the floor
    excluded_indices: set[int]  # scene objects to remove, because the object's name also matches them
    size: Size
    fill_range: Range  # the fraction of the image's shorter side that the object spans
    framing: Framing
    variant_count: int  # the number that `arrange_variants` tries to select
    arrange_variants: Callable[[PlacementPlan, ObjectHull], None]


def build_placement_plans(
    scene: SceneMap, request: PlacementRequest, limits: Limits, rng: np.random.Generator
) -> list[PlacementPlan]:
    """Returns every plan that was evaluated, the best first."""
    plans: list[PlacementPlan] = []
    for ground, camera, anchor_point in itertools.islice(
        _sample_cameras(scene, request, rng), MAX_PLAN_COUNT
    ):
        plans.append(plan := PlacementPlan(ground, camera, anchor_point, request.framing, limits, rng))
        for index, shape in enumerate(request.companions):
            plan.add_companion(index, shape)
        request.arrange_variants(plan, request.shape)
        plan.remove_obstacles(request.excluded_indices)
        if (
            sum(len(candidate.selected) == request.variant_count for candidate in plans)
            == COMPARED_PLAN_COUNT
        ):
            break
    if not plans:
        raise AssetError(
            "no_room", f"the {scene.scene_type or 'scene'} had no place to stand it in view of a camera"
        )
    return sorted(
        plans,
        key=lambda candidate: (
            -len(candidate.selected),
            -len(candidate.companions),
            len(candidate.removed_indices) - candidate.count_objects_in_frame(),
        ),
    )


def _sample_cameras(
    scene: SceneMap, request: PlacementRequest, rng: np.random.Generator
) -> Iterator[tuple[Ground, Camera, Array]]:
    get_ground = cache(lambda table: Ground.create_from_scene(scene, table, request.framing.ground_mask))
    sample_count = MAX_PLAN_COUNT * CAMERA_SAMPLES_PER_PLAN
    for sample_index in range(sample_count):
        ground = get_ground(None if request.tables is None else _sample_table(scene, request.tables, rng))
        anchor_point = _sample_anchor_point(ground, request.shape.radius, rng)
        # A large object may leave little free space, so later samples are closer and have a wider FOV.
        tightness = min(1.0, 2 * sample_index / sample_count)
        fov = rng.uniform(38, 54) + 16 * tightness
        fill = rng.uniform(*request.fill_range) * (1 + 0.3 * tightness)
        if request.framing.ground_mask is not None:
            # The ground may be a thin band. A narrower FOV and a smaller object flatten the footprint.
            reduction = 1 - MAX_PHOTOGRAPH_REDUCTION * min(
                1.0, sample_index / (MAX_PLAN_COUNT - COMPARED_PLAN_COUNT)
            )
            fov, fill = fov * reduction, fill * reduction
        if anchor_point is not None:
            camera = _sample_camera(
                anchor_point, request.shape.radius / np.tan(np.radians(fov / 2)) / fill, fov, request, rng
            )
            if _has_clear_view(ground, camera, anchor_point, request.shape.radius):
                yield ground, camera, anchor_point


def _sample_table(scene: SceneMap, tables: list[int], rng: np.random.Generator) -> int:
    depths = np.array([scene.objects[index].bounds.size[:2].min() ** 3 for index in tables])
    return int(rng.choice(tables, p=depths / depths.sum()))


def _sample_anchor_point(ground: Ground, radius: float, rng: np.random.Generator) -> Array | None:
    scene = ground.scene
    if ground.table_index is not None:
        top = scene.objects[ground.table_index].bounds
        anchor_point, start = top.center + rng.uniform(-0.25, 0.25, 3) * top.size, top.high[2] + 0.01
    elif scene.indoors or not scene.objects:
        region = scene.camera_region
        anchor_point, start = (
            region.center + rng.uniform(-0.35, 0.35, 3) * np.minimum(region.size, 8),
            MAX_GROUND_HEIGHT_METERS,
        )
    else:
        neighbours = [
            scene_object for scene_object in scene.objects if scene_object.salience
        ] or scene.objects
        anchor_point = neighbours[rng.integers(len(neighbours))].bounds.center + rng.normal(0, 1 + radius, 3)
        start = MAX_GROUND_HEIGHT_METERS
    anchor_point[2] = ground.measure_heights(anchor_point[None], start)[0]
    on_top = ground.table_index is None or anchor_point[2] > start - 0.03
    return anchor_point if np.isfinite(anchor_point[2]) and on_top else None


def _sample_camera(
    anchor_point: Array, depth: float, fov: float, request: PlacementRequest, rng: np.random.Generator
) -> Camera:
    """Returns a camera that sees `anchor_point` at `depth`, in the middle of the framing's rows."""
    tilt, bearing = np.radians([rng.uniform(*request.framing.tilt), rng.uniform(0, 360)])
    forward = np.array([np.cos(bearing) * np.cos(tilt), np.sin(bearing) * np.cos(tilt), -np.sin(tilt)])
    pixel = np.array([0.5, np.mean(request.framing.rows)]) * request.size
    position = anchor_point - depth * Camera.create_look_at(
        np.zeros(3), forward, fov, request.size
    ).directions(pixel)
    return Camera.create_look_at(position, position + forward, fov, request.size)


def _has_clear_view(ground: Ground, camera: Camera, anchor_point: Array, radius: float) -> bool:
    camera_position = camera.position
    if not ground.scene.camera_region.contains_points(camera_position):
        return False
    if ground.rays.cast_rays(camera_position, CLEARANCE_DIRECTIONS).distance.min() < min(
        CLEARANCE_METERS, radius
    ):
        return False
    view = ground.rays.cast_rays(camera_position, camera.directions(camera.pixel_grid(8, 8).reshape(-1, 2)))
    walls_in_front = (view.distance < camera.project(anchor_point)[1]) & (np.abs(view.normal[:, 2]) < 0.7)
    return bool(
        walls_in_front.mean() < 0.08
        and ground.rays.cast_rays(camera_position, anchor_point - camera_position).distance[0] > 0.98
    )


def find_tables(scene: SceneMap, categories: frozenset[str]) -> list[int]:
    return [
        index
        for index, scene_object in enumerate(scene.objects)
        if scene_object.category in categories
        and TABLE_HEIGHT_RANGE_METERS[0] < scene_object.bounds.high[2] < TABLE_HEIGHT_RANGE_METERS[1]
    ]
