"""Plans a job's orbit: a subject, a start pose, and the grid poses that pass the gate checks.

An orbit has a few yaws, each with two pitches and two distances. That structure contains all four kinds of
edit in equal numbers, and uses every view equally often.
"""

import itertools
from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, model_validator

from engine.checks.poses import POSE_CHECKS, PoseCandidate
from engine.core.check import CheckResult, Limits, evaluate_until_rejected, find_first_rejection
from engine.errors import AssetError
from engine.geometry.camera import Camera
from engine.geometry.orbit import OrbitPose, wrap_degrees
from engine.geometry.rays import generate_sphere_directions
from engine.geometry.scene_map import SceneMap
from engine.geometry.subject import Subject
from engine.imaging.sizes import Size

MAX_SUBJECT_COUNT = 5
ATTEMPTS_PER_SUBJECT = 9  # for each subject
# The fraction of the frame's shorter side that the subject's bounding sphere spans, at the near distance.
FILL_FRACTION_RANGE = (0.6, 1.0)
MIN_DISTANCE_METERS = 0.9  # a closer view shows too little context to infer a camera move
NEAR_HORIZONTAL_DIRECTIONS = np.array(
    [direction for direction in generate_sphere_directions(256) if 0.05 < direction[2] < 0.35]
)
POSES_PER_YAW = 4

Degrees = Annotated[float, Field(allow_inf_nan=False)]


class OrbitGrid(BaseModel, frozen=True, extra="forbid"):
    """The [camera] table of the config."""

    yaw_step: int = Field(default=45, ge=10, le=180, description="The grid's yaw step, in degrees.")
    pitch_step: int = Field(default=15, ge=5, le=60, description="The grid's pitch step, in degrees.")
    pitch_range: tuple[Degrees, Degrees] = Field(
        default=(2.0, 56.0), description="The range of the pitch, in degrees above the horizon."
    )
    fov_range: tuple[Degrees, Degrees] = Field(
        default=(45.0, 70.0), description="The range of the field of view in degrees, sampled once per orbit."
    )
    zoom_ratio: float = Field(
        default=1.4, ge=1.1, le=4, description="The far distance divided by the near distance."
    )
    yaws_per_orbit: int = Field(
        default=3, ge=2, le=8, description="The number of yaws. Each has two pitches and two distances."
    )
    max_view_uses: int = Field(
        default=4, ge=1, le=8, description="The maximum number of pairs that use one view."
    )

    @model_validator(mode="after")
    def _validate_ranges(self) -> "OrbitGrid":
        (min_pitch, max_pitch), (min_fov, max_fov) = self.pitch_range, self.fov_range
        if 360 % self.yaw_step or 360 // self.yaw_step < self.yaws_per_orbit:
            raise ValueError("yaw_step must divide 360 into at least yaws_per_orbit steps")
        if min_pitch < -80 or max_pitch > 80 or max_pitch - min_pitch < self.pitch_step:
            raise ValueError("pitch_range must lie within -80 to 80 and span at least one pitch_step")
        if not 10 <= min_fov <= max_fov <= 120:
            raise ValueError("fov_range must be ascending and lie within 10 to 120")
        return self

    @property
    def yaw_step_count(self) -> int:
        return 360 // self.yaw_step

    @property
    def pitch_step_count(self) -> int:
        return int((self.pitch_range[1] - self.pitch_range[0]) // self.pitch_step)


@dataclass(frozen=True, eq=False)
class OrbitCandidate:
    subject: Subject
    pose: OrbitPose
    camera: Camera
    check_results: list[CheckResult]

    @property
    def passed(self) -> bool:
        return find_first_rejection(self.check_results) is None


@dataclass
class Orbit:
    selected: list[OrbitCandidate] = field(default_factory=list)  # empty if no orbit was found
    unselected: list[OrbitCandidate] = field(default_factory=list)


def plan_orbit(
    scene: SceneMap, grid: OrbitGrid, limits: Limits, size: Size, job_ordinal: int, rng: np.random.Generator
) -> Orbit:
    """Returns the best of several random orbits.

    The target move sizes cycle with `job_ordinal`, so that a run is as balanced as its scenes allow.
    """
    salience = np.array([scene_object.salience for scene_object in scene.objects], float)
    if not salience.any():
        raise AssetError("no_focus", "nothing in it stands out as an object to orbit")
    count = min(MAX_SUBJECT_COUNT, int(np.count_nonzero(salience)))
    subjects = [
        Subject(scene, int(index))
        for index in rng.choice(len(salience), count, False, salience / salience.sum())
    ]
    target_gaps = _get_target_gaps(grid, job_ordinal)
    max_matches = _select_yaws(list(range(grid.yaw_step_count)), grid, target_gaps, rng)[1]
    target_pitch_steps = 1 + job_ordinal % grid.pitch_step_count
    candidates: list[OrbitCandidate] = []
    best: tuple[tuple[int, ...], list[OrbitCandidate]] = ((), [])
    for subject, attempt in itertools.product(subjects, range(ATTEMPTS_PER_SUBJECT)):
        # Each subject gets all its attempts; otherwise the least occluded one would always be selected.
        if attempt == 0 and len(best[1]) == grid.yaws_per_orbit * POSES_PER_YAW:
            break
        # A low ceiling may exclude the target pitch change, so later attempts also try smaller ones.
        pitch_steps = (
            target_pitch_steps
            if attempt < ATTEMPTS_PER_SUBJECT * 2 // 3
            else int(rng.integers(1, target_pitch_steps + 1))
        )
        columns = _evaluate_pose_columns(subject, grid, limits, size, pitch_steps, rng)
        candidates += itertools.chain(*columns)
        valid_yaws = [step for step, column in enumerate(columns) if all(pose.passed for pose in column)]
        if len(valid_yaws) < 2:
            continue
        yaws, matches = _select_yaws(valid_yaws, grid, target_gaps, rng)
        score = (len(yaws), pitch_steps == target_pitch_steps, matches)
        if score > best[0]:
            best = score, [pose for step in yaws for pose in columns[step]]
        if score == (grid.yaws_per_orbit, True, max_matches):
            break
    return Orbit(best[1], [candidate for candidate in candidates if candidate not in best[1]])


def _get_target_gaps(grid: OrbitGrid, job_ordinal: int) -> Counter[int]:
    """Returns this job's slice of a cyclic sequence that contains each signed yaw change once."""
    gap_sequence = sorted(_compute_yaw_gap(0, step, grid) for step in range(1, grid.yaw_step_count))
    gap_sequence = gap_sequence[::2] + gap_sequence[1::2]
    gap_count = grid.yaws_per_orbit * (grid.yaws_per_orbit - 1) // 2
    return Counter(
        gap_sequence[(job_ordinal * gap_count + offset) % len(gap_sequence)] for offset in range(gap_count)
    )


def _compute_yaw_gap(first: int, second: int, grid: OrbitGrid) -> int:
    return min((first - second) % grid.yaw_step_count, (second - first) % grid.yaw_step_count)


def _select_yaws(
    valid_yaws: list[int], grid: OrbitGrid, target_gaps: Counter[int], rng: np.random.Generator
) -> tuple[list[int], int]:
    """Returns the yaws whose gaps best match `target_gaps`, and the match count."""
    count = min(grid.yaws_per_orbit, len(valid_yaws))
    choices = [sorted(rng.choice(valid_yaws, count, replace=False).tolist()) for _ in range(48)]
    gaps = (
        Counter(_compute_yaw_gap(a, b, grid) for a, b in itertools.combinations(yaws, 2)) for yaws in choices
    )
    # A 180° gap counts twice: it occurs once in the sequence, and not every target can be fully met.
    matches = [
        matched.total() + matched[grid.yaw_step_count // 2]
        for matched in (gap_counts & target_gaps for gap_counts in gaps)
    ]
    return choices[int(np.argmax(matches))], max(matches)


def _evaluate_pose_columns(
    subject: Subject, grid: OrbitGrid, limits: Limits, size: Size, pitch_steps: int, rng: np.random.Generator
) -> list[list[OrbitCandidate]]:
    """Samples a start pose, and returns the four evaluated poses of each yaw."""
    min_pitch, max_pitch = grid.pitch_range
    # Low pitches are more probable: most photographs are taken between hip and eye level.
    pitch = round(min_pitch + rng.beta(1.3, 2.2) * (max_pitch - min_pitch - pitch_steps * grid.pitch_step), 3)
    start = round(rng.uniform(-180, 180), 3)
    fov, near = _sample_framing(subject, grid, rng)
    columns = []
    for step in range(grid.yaw_step_count):
        column = []
        for pitch_offset, distance in itertools.product((0, pitch_steps), (near, near * grid.zoom_ratio)):
            pose = OrbitPose(
                wrap_degrees(start + step * grid.yaw_step), pitch + pitch_offset * grid.pitch_step, distance
            )
            camera = pose.create_camera(subject.focus, fov, size)
            check_results = evaluate_until_rejected(POSE_CHECKS, PoseCandidate(subject, camera), limits)
            column.append(OrbitCandidate(subject, pose, camera, check_results))
        columns.append(column)
    return columns


def _sample_framing(subject: Subject, grid: OrbitGrid, rng: np.random.Generator) -> tuple[float, float]:
    """Returns a field of view and a near distance for the subject, reduced to fit the free space."""
    scene = subject.scene
    fov = rng.uniform(*grid.fov_range)
    near = subject.radius / np.sin(np.radians(fov * rng.uniform(*FILL_FRACTION_RANGE)) / 2)
    near = max(near, MIN_DISTANCE_METERS * scene.units_per_meter * rng.uniform(1.0, 1.3))
    outside = subject.focus + NEAR_HORIZONTAL_DIRECTIONS * subject.radius
    free_distances = (
        scene.opaque_rays.cast_rays(outside, NEAR_HORIZONTAL_DIRECTIONS).distance + subject.radius
    )
    max_near_distance = np.sort(free_distances)[int(len(free_distances) * 0.75)] / grid.zoom_ratio
    if subject.radius < max_near_distance < near:
        # Move closer and widen the field of view, to keep the camera inside the walls.
        wider_fov = min(fov * near / max_near_distance, grid.fov_range[1])
        near, fov = near * fov / wider_fov, wider_fov
    return float(fov), float(near)
