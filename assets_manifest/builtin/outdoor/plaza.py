"""A town square: a centerpiece in patterned paving, seats, trees and a café, with buildings all round."""

import numpy as np

from assets_manifest.builtin.footprint import GroundPose
from assets_manifest.builtin.kit.outdoor_finishes import FLAGSTONES, SETTS, STONES
from assets_manifest.builtin.kit.sampling import (
    sample_bernoulli,
    sample_choice,
    sample_integer,
    sample_permutation,
)
from assets_manifest.builtin.outdoor import groups
from assets_manifest.builtin.outdoor.backdrop import add_groves, create_terrain
from assets_manifest.builtin.outdoor.buildings import add_terrace
from assets_manifest.builtin.outdoor.ground import (
    add_fallen_leaves,
    add_flower_bed,
    add_manhole_cover,
    add_tree_in_pit,
    create_patch,
    create_ring,
)
from assets_manifest.builtin.outdoor.site import CENTER, Site, create_region
from assets_manifest.builtin.outdoor.trees import sample_near_tree

SIDE_YAW_DEGREES = (0, 90, 180, 270)
LANE_WIDTH = 6.0
SCATTERED_FAMILIES = (
    *("bicycle", "planter") * 3,
    "post box", "fire hydrant", "litter bin", "sundial", "topiary", "flower pot", "sculpture", "traffic cone",
)  # fmt: skip


def lay_out_plaza(site: Site) -> None:
    rng = site.rng
    half_size = rng.uniform(15.5, 19)
    _add_paving_pattern(site, half_size)
    for yaw_degrees in SIDE_YAW_DEGREES:
        edge = GroundPose(0, 0, yaw_degrees).apply_offset(y=half_size)
        # The rows form a pinwheel layout, which leaves a lane at every corner.
        add_terrace(
            site,
            edge.apply_offset((LANE_WIDTH + 4) / 2),
            2 * half_size + 4 - LANE_WIDTH,
            sample_choice(rng, ((2, 3), (3, 4))),
            0.65,
        )
        add_terrace(site, edge.apply_offset(-half_size, 19), 24, (3, 4), 0.0)
    add_groves(
        site,
        [
            create_region(GroundPose(0, 0, yaw_degrees).apply_offset(3 - half_size, half_size + 13), 8, 2)
            for yaw_degrees in SIDE_YAW_DEGREES
        ],
        1,
    )
    site.place_model(site.get_model("fountain" if sample_bernoulli(rng, 0.75) else "sculpture"), CENTER)
    site.reserve_footprint(create_region(CENTER, 7.0, 7.0))
    _add_furniture(site, half_size)
    groups.scatter_families(site, sample_permutation(rng, SCATTERED_FAMILIES)[:11], site.subject_region, 1.0)
    for _ in range(10):
        if site.is_free(create_region(pose := site.sample_pose(site.subject_region, 0), 1.0, 1.0)):
            add_manhole_cover(site, pose)
            site.reserve_footprint(create_region(pose, 1.0, 1.0))
    add_fallen_leaves(
        site, create_region(CENTER, 2 * half_size, 2 * half_size), sample_integer(rng, 300, 1500), 0.0
    )


def _add_paving_pattern(site: Site, half_size: float) -> None:
    rng = site.rng
    field, inlay = sample_permutation(rng, (sample_choice(rng, FLAGSTONES), sample_choice(rng, SETTS)))
    site.add_surface(create_terrain(rng, field))
    radius, band_count = rng.uniform(3.6, 4.6), sample_integer(rng, 2, 3)
    strips = create_patch(inlay, 2 * half_size, 0.5).repeat_at_offsets(
        [(0, y, 0) for y in np.linspace(4 - half_size, half_size - 4, 2 * band_count + 2)]
    )
    site.add_surface(strips)
    site.add_surface(strips.rotate_z(90), z=0.0002)
    site.add_surface(create_ring(inlay, 0.0, radius, 2))
    for inner in (radius, radius * 0.66):
        site.add_surface(create_ring(sample_choice(rng, STONES), inner - 0.28, inner, 3))


def _add_furniture(site: Site, half_size: float) -> None:
    rng = site.rng
    lamp, bollard, bench, litter_bin = map(
        site.get_model, ("street lamp", "bollard", "park bench", "litter bin")
    )
    trees, bench_distance = [sample_near_tree(rng) for _ in range(2)], rng.uniform(5.2, 6.2)
    cafe, *others = sample_permutation(rng, SIDE_YAW_DEGREES)
    _add_cafe(site, GroundPose(0, 0, cafe).apply_offset(rng.uniform(-3, 3), half_size - 6.5))
    for yaw_degrees in others:
        axis = GroundPose(0, 0, yaw_degrees)
        groups.add_bench_and_bin(site, axis.apply_offset(y=bench_distance), bench, litter_bin)
        if sample_bernoulli(rng, 0.6):
            add_flower_bed(site, axis.apply_offset(y=bench_distance + 2.8), rng.uniform(3.5, 6), tall=False)
    for yaw_degrees in SIDE_YAW_DEGREES:
        axis = GroundPose(0, 0, yaw_degrees)
        site.place_model(lamp, axis.apply_offset(bench_distance - 1, bench_distance - 1))
        for x in (6 - half_size, half_size - 12) if sample_bernoulli(rng, 0.6) else (6 - half_size,):
            add_tree_in_pit(site, sample_choice(rng, trees), axis.apply_offset(x, half_size - 5.5))
        for x in np.arange(1.0, LANE_WIDTH, 1.4).tolist():
            site.place_model(bollard, axis.apply_offset(x - half_size, half_size))
        doorsteps = create_region(axis.apply_offset(y=half_size - 1.4), 2 * half_size - 8, 0.5)
        groups.scatter_families(
            site, sample_permutation(rng, ("topiary", "sandwich board", "bicycle"))[:2], doorsteps, 0.1, 90
        )


def _add_cafe(site: Site, pose: GroundPose) -> None:
    rng = site.rng
    table, chair, parasol = map(site.get_model, ("garden table", "garden chair", "parasol"))
    for x, y in ((-3.6, 0), (0, 0), (3.6, 0), (-1.8, 3.4), (1.8, 3.4)):
        table_pose = pose.apply_offset(x, y, rng.uniform(-12, 12))
        groups.add_table_and_chairs(site, table_pose, table, chair, sample_choice(rng, (2, 3, 4)))
        if sample_bernoulli(rng, 0.7):
            site.place_model(parasol, table_pose.apply_offset(0.95, 0.95), 0.5)
    site.place_model(site.get_model("sandwich board"), pose.apply_offset(-2, -2.8, rng.uniform(-30, 30)))
