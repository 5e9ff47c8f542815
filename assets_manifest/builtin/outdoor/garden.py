"""A back garden: the house and its patio at +Y, a lawn, borders, and the neighbors beyond the fence."""

import math
from dataclasses import replace

import numpy as np

from assets_manifest.builtin.footprint import Footprint, GroundPose
from assets_manifest.builtin.kit.outdoor_finishes import FLAGSTONES, GRAVEL, LAWNS, SETTS, STONES
from assets_manifest.builtin.kit.outlines import create_prism
from assets_manifest.builtin.kit.sampling import (
    sample_bernoulli,
    sample_choice,
    sample_integer,
    sample_permutation,
)
from assets_manifest.builtin.outdoor import boundaries, groups
from assets_manifest.builtin.outdoor.backdrop import add_groves, create_terrain
from assets_manifest.builtin.outdoor.buildings import compute_door_x, create_house
from assets_manifest.builtin.outdoor.ground import (
    BED_DEPTH,
    add_fallen_leaves,
    add_flower_bed,
    add_grass,
    add_paving,
)
from assets_manifest.builtin.outdoor.site import CENTER, Site, create_region
from assets_manifest.builtin.outdoor.trees import sample_conifer, sample_near_tree, sample_shrub

PATIO_HEIGHT = 0.07
LAWN_FAMILIES = (
    "wheelbarrow", "dog house", "bird bath", "lawn mower", "park bench", "picnic table", "sundial", "bicycle",
)  # fmt: skip


def lay_out_garden(site: Site) -> None:
    rng = site.rng
    width, depth, lawn = rng.uniform(15, 19), rng.uniform(17, 21), sample_choice(rng, LAWNS)
    site.add_surface(create_terrain(rng, lawn))
    back_wall, house_width = GroundPose(rng.uniform(-1.5, 1.5), depth / 2), rng.uniform(9.5, 11.5)
    site.add_solid(create_house(rng, house_width, sample_choice(rng, (1, 2, 2))), back_wall)
    patio = create_region(back_wall.apply_offset(y=-2.6), house_width - 1.5, 5.2, PATIO_HEIGHT)
    add_paving(site, patio, sample_choice(rng, FLAGSTONES + SETTS[1:3]), sample_choice(rng, STONES), 0.1)
    _add_boundaries(site, width, depth, back_wall, house_width)
    _add_neighboring_houses(site, width, depth)
    path = _add_path(
        site, back_wall.apply_offset(compute_door_x(house_width), -patio.depth), depth - patio.depth - 3
    )
    _add_plants(site, width, depth)
    _furnish_patio(site, patio)
    lawn_region = create_region(GroundPose(0, -1.6), width - 8, depth - 11)
    groups.scatter_families(
        site, sample_permutation(rng, LAWN_FAMILIES)[: sample_integer(rng, 6, 8)], lawn_region, 0.7
    )
    # Small objects are viewed at close range, where grass alone gives no cue of camera motion.
    for name in ("watering can", "flower pot", "flower pot", "garden chair"):
        path_segment = sample_choice(rng, path)
        site.place_randomly(site.get_model(name), replace(path_segment, width=path_segment.width + 1.6), 0.25)
    add_grass(site, lawn, create_region(CENTER, width - 3, depth - 3), [patio, *path])
    add_fallen_leaves(site, create_region(CENTER, width, depth), sample_integer(rng, 100, 900), 0.0)


def _add_boundaries(
    site: Site, width: float, depth: float, back_wall: GroundPose, house_width: float
) -> None:
    rng, height = site.rng, site.rng.uniform(1.5, 1.9)
    for yaw_degrees, length, extent in ((90, depth, width), (180, width, depth), (270, depth, width)):
        site.add_solid(
            sample_choice(rng, boundaries.TALL_BOUNDARIES)(rng, length, height),
            GroundPose(0, 0, yaw_degrees).apply_offset(y=extent / 2),
        )
    for side in (-1, 1):
        start, end = back_wall.x + side * house_width / 2, side * width / 2
        site.add_solid(
            boundaries.create_board_fence(rng, abs(end - start), height),
            GroundPose((start + end) / 2, depth / 2 + 0.2),
        )


def _add_neighboring_houses(site: Site, width: float, depth: float) -> None:
    rng = site.rng
    plots = [GroundPose(side * (width - 1), depth / 2 + rng.uniform(-1, 2)) for side in (-1, 1)]
    plots += [GroundPose(x + rng.uniform(-2, 2), -depth / 2 - rng.uniform(13, 18), 180) for x in (-17, 0, 17)]
    plots += [
        GroundPose(0, 0, yaw_degrees).apply_offset(rng.uniform(-3, 3), width / 2 + 19)
        for yaw_degrees in (90, 270)
    ]
    for plot in plots:
        if sample_bernoulli(rng, 0.75):
            site.add_solid(create_house(rng, rng.uniform(9, 11.5), sample_choice(rng, (1, 2, 2))), plot)
    add_groves(
        site,
        [
            create_region(GroundPose(0, 0, yaw_degrees).apply_offset(y=25), 50, 14)
            for yaw_degrees in (0, 90, 180, 270)
        ],
        6,
    )


def _add_path(site: Site, start: GroundPose, length: float) -> list[Footprint]:
    """Adds a path from the patio through the garden. Returns the footprints that it covers."""
    rng = site.rng
    if sample_bernoulli(rng, 0.45):
        walk = create_region(start.apply_offset(y=-length / 2), 1.3, length, 0.03)
        add_paving(
            site,
            walk,
            sample_choice(rng, (GRAVEL, GRAVEL, SETTS[2])),
            sample_choice(rng, STONES).scale_color(0.7),
            0.05,
        )
        site.reserve_footprint(create_region(walk.pose, 0.6, length))
        return [walk]
    stone, sway, covered = sample_choice(rng, STONES), rng.uniform(-1.8, 1.8), []
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    for along in np.arange(0.5, length, 0.78).tolist():
        pose = start.apply_offset(
            sway * math.sin(along / 2.6) * min(along / 2, 1), -along, rng.uniform(0, 90)
        )
        outline = np.stack([np.cos(angles), np.sin(angles)], axis=1) * rng.uniform(0.25, 0.33, (8, 1))
        site.add_solid(
            create_prism(stone.scale_color(rng.uniform(0.65, 1.0)), outline, 0.025, bevel=0.01), pose
        )
        covered.append(create_region(pose, 0.48, 0.48))
    return covered


def _add_plants(site: Site, width: float, depth: float) -> None:
    rng = site.rng
    corner = sample_choice(rng, (-1, 1))
    if sample_bernoulli(rng, 0.7):
        site.place_model(
            site.get_model("garden shed"), GroundPose(corner * (width / 2 - 2.2), 2.2 - depth / 2, 180)
        )
    site.place_model(sample_near_tree(rng), GroundPose(-corner * (width / 2 - 3.3), 3.3 - depth / 2))
    inset = BED_DEPTH / 2 + 0.55
    for side in (-1, 1):
        add_flower_bed(site, GroundPose(side * (width / 2 - inset), -0.6, -90 * side), depth - 9.5, tall=True)
        site.place_model(
            sample_conifer(rng), GroundPose(side * (width / 2 - 1.6), depth / 2 - rng.uniform(1.6, 4.5))
        )
    add_flower_bed(site, GroundPose(0, inset - depth / 2, 180), width - 8, tall=True)
    site.place_model(sample_shrub(rng, 1.0, False), GroundPose(-corner * (width / 2 - 1.7), 1.7 - depth / 2))
    for _ in range(8):
        island = site.sample_pose(create_region(GroundPose(0, -2), width - 9, depth - 13), 0)
        if site.is_free(create_region(island, 4.0, 2.6)):
            add_flower_bed(site, island, sample_choice(rng, (1.8, 3.4)), tall=False)
            break
    if sample_bernoulli(rng, 0.6):
        site.place_randomly(
            sample_near_tree(rng), create_region(GroundPose(0, -1), width - 6, depth - 10), 1.0
        )


def _furnish_patio(site: Site, patio: Footprint) -> None:
    rng = site.rng
    side = sample_choice(rng, (-1, 1))
    dining = patio.pose.apply_offset(side * (patio.width / 2 - 2.1), -0.6, rng.uniform(-25, 25))
    groups.add_table_and_chairs(
        site,
        dining,
        site.get_model("garden table"),
        site.get_model("garden chair"),
        sample_integer(rng, 2, 4),
    )
    if sample_bernoulli(rng, 0.6):
        site.place_model(
            site.get_model("parasol"), dining.apply_offset(yaw_degrees=side * 45).apply_offset(y=-1.45)
        )
    site.place_randomly(
        site.get_model("barbecue"), create_region(patio.pose.apply_offset(-side * 2.2, -1.2), 2.0, 1.2), 0.7
    )
    wall_region = create_region(patio.pose.apply_offset(y=patio.depth / 2 - 0.95), patio.width - 1, 0.2)
    for name in ("planter", "topiary", "flower pot", "wheelie bin"):
        site.place_randomly(site.get_model(name), wall_region, 0.1, 0, prominence=0.3)
    edge = create_region(patio.pose.apply_offset(y=0.6 - patio.depth / 2), patio.width - 1, 0.2)
    groups.scatter_families(site, ["flower pot", "topiary"], edge, 0.4)
