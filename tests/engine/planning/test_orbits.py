from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.geometry.orbit import OrbitMove, OrbitPose
from engine.planning.orbits import OrbitGrid, plan_orbit
from engine.planning.pairing import pair_poses
from tests.support.boxes import make_box, make_room_scene

CRATE = make_box((-0.3, -0.3, 0), (0.3, 0.3, 0.6))
LARGE_ROOM = make_room_scene(make_box((-5, -5, 0), (5, 5, 4)), {"crate": CRATE})


def plan_candidates(scene, seed):
    return plan_orbit(scene, OrbitGrid(), {}, (64, 48), seed, np.random.default_rng(seed)).selected


def test_a_run_is_balanced_over_kinds_signs_and_sizes():
    moves, starts = [], set()
    for seed in range(21):
        poses = [view.pose for view in plan_candidates(LARGE_ROOM, seed)]
        starts.add((poses[0].yaw % 45, poses[0].pitch, poses[0].distance))
        for source, target in pair_poses(poses, 4, np.random.default_rng(seed)):
            moves.append(OrbitMove.create_from_poses(poses[source], poses[target]))
            assert round(poses[target].distance / poses[source].distance, 3) in (0.714, 1, 1.4)

    assert all(len(set(values)) == 21 for values in zip(*starts, strict=True)), "each job has its own start"
    assert list(Counter(move.kind for move in moves).values()) == pytest.approx([126] * 4, abs=2)
    yaws = Counter(move.yaw for move in moves if move.yaw)
    pitches = Counter(move.pitch for move in moves if move.pitch)
    assert set(yaws) == {-135, -90, -45, 45, 90, 135, 180} and set(pitches) == {-45, -30, -15, 15, 30, 45}
    for counts in (yaws, pitches, Counter(np.sign(move.distance) for move in moves if move.distance)):
        assert max(counts.values()) <= 2 * min(counts.values()), counts


def test_subject_projects_to_image_center():
    for view in plan_candidates(LARGE_ROOM, 0):
        assert view.camera.project(CRATE.center)[0] == pytest.approx([32, 24])


def test_distance_scales_with_subject_and_room_size():
    def compute_median_distance(room, crate):
        orbits = [plan_candidates(make_room_scene(room, {"crate": crate}), seed) for seed in range(0, 15, 3)]
        return np.median([views[0].pose.distance for views in orbits if views])

    large = make_box((-0.6, -0.6, 0), (0.6, 0.6, 1.2))
    large_room_distance = compute_median_distance(LARGE_ROOM.camera_region, large)
    assert large_room_distance > 1.5 * compute_median_distance(LARGE_ROOM.camera_region, CRATE)
    assert compute_median_distance(make_box((-2.6, -2.6, 0), (2.6, 2.6, 3)), large) < large_room_distance


def test_tiny_room_yields_no_orbit():
    assert (
        plan_candidates(make_room_scene(make_box((-0.5, -0.5, 0), (0.5, 0.5, 1)), {"crate": CRATE}), 0) == []
    )


GRID = [
    OrbitPose(yaw, pitch, distance)
    for yaw in (-170.3, -80.3, 9.7)
    for pitch in (7.1, 37.1)
    for distance in (2, 2.8)
]


@given(st.lists(st.sampled_from(GRID), unique=True), st.integers(1, 6), st.integers(0, 99))
def test_pairs_are_unique_and_respect_max_uses_for_any_pose_subset(poses, max_uses, seed):
    pairs = pair_poses(poses, max_uses, np.random.default_rng(seed))
    assert len({frozenset(pair) for pair in pairs}) == len(pairs)
    assert all(uses <= max_uses for uses in Counter(view for pair in pairs for view in pair).values())
    kinds = [OrbitMove.create_from_poses(poses[source], poses[target]).kind for source, target in pairs]
    assert None not in kinds
    for prefix_length in range(1, len(kinds) + 1):
        counts = Counter(kinds[:prefix_length]).values()
        assert max(counts) - min(counts) <= 1
