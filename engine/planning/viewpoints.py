"""Samples cameras for a question's image: above a table top, or across the floor."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Array
from engine.checks import poses
from engine.core.check import Limits, evaluate_until_rejected
from engine.core.object_kinds import get_head_noun
from engine.geometry.camera import UP, Camera
from engine.geometry.orbit import OrbitPose
from engine.geometry.scene_map import SceneMap, SceneObject
from engine.geometry.subject import Subject
from engine.imaging.sizes import Size
from engine.planning.orbits import OrbitCandidate

MAX_ATTEMPT_COUNT, MAX_VIEWPOINT_COUNT = 80, 6
TABLE_NOUNS = frozenset({"table", "desk", "island"})
# In metres.
TABLE_HEIGHT_RANGE, MIN_TABLE_AREA = (0.3, 1.15), 0.45
TABLE_DISTANCE_RANGE, INDOOR_DISTANCE_RANGE, OUTDOOR_DISTANCE_RANGE = (1.15, 1.6), (2.8, 4.2), (3.6, 5.4)
USED_ANCHOR_WEIGHT = 0.05
FOV_RANGE_DEGREES = (45.0, 58.0)
# An image of several objects may crop any one of them, so there is no in-frame check.
VIEWPOINT_CHECKS = (
    poses.InsideRoomCheck(),
    poses.ClearanceCheck(),
    poses.BackFaceCheck(),
    poses.LineOfSightCheck(),
    poses.ForegroundCheck(),
    poses.WallFractionCheck(),
)


@dataclass(frozen=True, eq=False)
class Viewpoint:
    camera: Camera
    anchor: int  # the index of the object that the camera looks at
    is_over_table: bool
    surface_height: float  # the height of the table top, or of the floor
    distance: float


def find_viewpoints(
    scene: SceneMap,
    size: Size,
    prefers_table: bool,
    used_anchors: list[int],
    limits: Limits,
    rng: np.random.Generator,
) -> tuple[list[Viewpoint], list[OrbitCandidate]]:
    """Returns passing viewpoints and failed candidates. `used_anchors` get a low sampling weight."""
    tables = np.array(
        [_is_table(scene_object, scene.units_per_meter) for scene_object in scene.objects], float
    )
    salience = np.array([scene_object.salience for scene_object in scene.objects], float)
    tables[used_anchors] = 0
    salience[used_anchors] *= USED_ANCHOR_WEIGHT
    subjects: dict[int, Subject] = {}
    viewpoints, failed = [], []
    for attempt in range(MAX_ATTEMPT_COUNT if salience.any() else 0):
        over_table = prefers_table and tables.any() and attempt < MAX_ATTEMPT_COUNT // 2
        weights = tables if over_table else salience
        anchor = int(rng.choice(len(weights), p=weights / weights.sum()))
        subject = subjects.setdefault(anchor, Subject(scene, anchor))
        pose, focus, surface_height = (
            _sample_table_pose(subject, rng) if over_table else _sample_floor_pose(subject, rng)
        )
        camera = pose.create_camera(focus, rng.uniform(*FOV_RANGE_DEGREES), size)
        check_results = evaluate_until_rejected(
            VIEWPOINT_CHECKS, poses.PoseCandidate(subject, camera), limits
        )
        candidate = OrbitCandidate(subject, pose, camera, check_results)
        if not candidate.passed:
            failed.append(candidate)
            continue
        viewpoints.append(Viewpoint(camera, anchor, bool(over_table), surface_height, pose.distance))
        if len(viewpoints) == MAX_VIEWPOINT_COUNT:
            break
    return viewpoints, failed


def _is_table(scene_object: SceneObject, units_per_meter: float) -> bool:
    width, depth, height = scene_object.bounds.size / units_per_meter
    has_table_size = (
        width * depth >= MIN_TABLE_AREA and TABLE_HEIGHT_RANGE[0] <= height <= TABLE_HEIGHT_RANGE[1]
    )
    return bool(scene_object.name and get_head_noun(scene_object.name) in TABLE_NOUNS and has_table_size)


def _sample_table_pose(table: Subject, rng: np.random.Generator) -> tuple[OrbitPose, Array, float]:
    bounds, units_per_meter = table.scene_object.bounds, table.scene.units_per_meter
    pose = OrbitPose(
        rng.uniform(-180, 180), rng.uniform(20, 36), rng.uniform(*TABLE_DISTANCE_RANGE) * units_per_meter
    )
    return (
        pose,
        np.array([*bounds.center[:2], bounds.high[2] + 0.12 * units_per_meter]),
        float(bounds.high[2]),
    )


def _sample_floor_pose(anchor: Subject, rng: np.random.Generator) -> tuple[OrbitPose, Array, float]:
    scene, bounds = anchor.scene, anchor.scene_object.bounds
    distance = (
        rng.uniform(*(INDOOR_DISTANCE_RANGE if scene.indoors else OUTDOOR_DISTANCE_RANGE))
        * scene.units_per_meter
    )
    pose = OrbitPose(rng.uniform(-180, 180), rng.uniform(13, 27), max(distance, 2.6 * anchor.radius))
    height = min(bounds.size[2] / 2, 0.5 * scene.units_per_meter)
    return pose, bounds.center * (1 - UP) + (bounds.low[2] + height) * UP, float(bounds.low[2])
