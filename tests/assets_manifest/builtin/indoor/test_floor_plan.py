from itertools import pairwise

import numpy as np

from assets_manifest.builtin.indoor.floor_plan import sample_floor_plan

PLANS = [sample_floor_plan(np.random.default_rng(seed), 5.5, 4.5, seed % 3 == 0, True) for seed in range(100)]


def test_most_plans_are_not_rectangles():
    corner_counts = [len(plan.outline) for plan in PLANS]
    assert 0 < corner_counts.count(4) < 40
    assert len(set(corner_counts)) >= 5


def test_wall_normals_point_into_room():
    for plan in PLANS:
        for wall in plan.walls:
            ahead, behind = wall.pose.apply_offset(y=-0.05), wall.pose.apply_offset(y=0.05)
            assert plan.contains(ahead.x, ahead.y)
            assert not plan.contains(behind.x, behind.y)


def test_openings_are_disjoint_within_walls_and_windows_face_exterior():
    for plan in PLANS:
        assert plan.windows
        for wall in plan.walls:
            openings = sorted(wall.openings, key=lambda opening: opening.x)
            edges = [opening.x + side * opening.width / 2 for opening in openings for side in (-1, 1)]
            assert all(b - a > 0.1 for a, b in pairwise([-wall.length / 2, *edges, wall.length / 2]))
        for wall, opening in plan.windows:
            beyond = [wall.pose.apply_offset(opening.x, y) for y in np.arange(0.2, 5, 0.4)]
            assert not any(plan.contains(point.x, point.y) for point in beyond)
