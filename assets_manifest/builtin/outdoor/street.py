"""A street along X, between two junctions. Each side is shops, houses or a park."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from assets_manifest.builtin.footprint import GroundPose
from assets_manifest.builtin.kit.outdoor_finishes import (
    ASPHALTS,
    CAST_IRON,
    FLAGSTONES,
    LAWNS,
    ROAD_WHITE,
    ROAD_YELLOW,
    SETTS,
    STONES,
)
from assets_manifest.builtin.kit.sampling import (
    sample_bernoulli,
    sample_choice,
    sample_integer,
    sample_permutation,
)
from assets_manifest.builtin.outdoor import boundaries, groups
from assets_manifest.builtin.outdoor.backdrop import add_groves, create_terrain
from assets_manifest.builtin.outdoor.buildings import add_terrace, compute_door_x, create_house
from assets_manifest.builtin.outdoor.ground import (
    add_fallen_leaves,
    add_flower_bed,
    add_manhole_cover,
    add_paving,
    add_tree_in_pit,
    add_weeds,
    create_patch,
)
from assets_manifest.builtin.outdoor.site import Site, create_region
from assets_manifest.builtin.outdoor.trees import sample_near_tree, sample_shrub

STREET_LENGTH = 64.0
CROSS_STREET_WIDTH = 8.0
BLOCK_DEPTH = 40.0
KERB_HEIGHT = 0.12
SUBJECT_REGION_LENGTH = 26.0


@dataclass(frozen=True)
class StreetSide:
    kerb: GroundPose  # at the midpoint of the kerb, facing the road
    pavement_width: float

    @property
    def frontage(self) -> GroundPose:
        return self.kerb.apply_offset(y=self.pavement_width)


def lay_out_street(site: Site) -> None:
    rng = site.rng
    road_width, flagstones, kerb = (
        rng.uniform(8.6, 10.5),
        sample_choice(rng, FLAGSTONES + SETTS[2:]),
        sample_choice(rng, STONES),
    )
    site.add_surface(create_terrain(rng, sample_choice(rng, ASPHALTS)))
    sides = [
        StreetSide(GroundPose(0, 0, yaw_degrees).apply_offset(y=road_width / 2), rng.uniform(4.2, 5.8))
        for yaw_degrees in (0, 180)
    ]
    for side, add_frontage in zip(sides, sample_choice(rng, FRONTAGES), strict=True):
        add_paving(
            site,
            create_region(side.kerb.apply_offset(y=BLOCK_DEPTH / 2), STREET_LENGTH, BLOCK_DEPTH, KERB_HEIGHT),
            flagstones,
            kerb,
            2.5,
        )
        add_frontage(site, side)
    for yaw_degrees in (90, 270):
        end = GroundPose(0, 0, yaw_degrees).apply_offset(y=STREET_LENGTH / 2 + CROSS_STREET_WIDTH)
        add_paving(
            site, create_region(end.apply_offset(y=7), 2 * BLOCK_DEPTH, 14, KERB_HEIGHT), flagstones, kerb
        )
        add_terrace(site, end.apply_offset(y=3), 45, (2, 4), 0.4)
    crossing_x = rng.uniform(-10, 10) if sample_bernoulli(rng, 0.6) else STREET_LENGTH / 2 - 5
    _add_road_markings(site, road_width, crossing_x)
    for side in sides:
        _add_parked_vehicles(site, side)
    _add_furniture(site, sides)


def _add_shops(site: Site, side: StreetSide) -> None:
    rng = site.rng
    add_terrace(site, side.frontage, STREET_LENGTH - 5, sample_choice(rng, ((2, 3), (2, 4), (3, 4))), 0.7)
    doorsteps = create_region(side.frontage.apply_offset(y=-1.1), SUBJECT_REGION_LENGTH, 0.3)
    for name in ("topiary", "flower pot", "planter"):
        site.place_randomly(site.get_model(name), doorsteps, 0.1, 0, prominence=0.4)
    site.place_randomly(
        site.get_model("sandwich board"),
        create_region(side.frontage.apply_offset(y=-2), SUBJECT_REGION_LENGTH, 0.6),
        0.5,
        80,
    )
    if sample_bernoulli(rng, 0.5):
        table, chair, x = site.get_model("garden table"), site.get_model("garden chair"), rng.uniform(-10, 8)
        for table_x in (x, x + 3):
            groups.add_table_and_chairs(site, side.frontage.apply_offset(table_x, -1.6, 90), table, chair, 2)


def _add_houses(site: Site, side: StreetSide) -> None:
    rng, plot = site.rng, (STREET_LENGTH - 4) / 5
    _add_lawn(site, side)
    bushes = [sample_shrub(rng, 0.7, flowering) for flowering in (True, False)]
    for index in range(-2, 3):
        gate, width, setback = (
            side.frontage.apply_offset(index * plot),
            rng.uniform(8.0, 10.0),
            rng.uniform(3.5, 5),
        )
        site.add_solid(
            create_house(rng, width, sample_choice(rng, (1, 2, 2, 2))),
            gate.apply_offset(y=setback),
            KERB_HEIGHT,
        )
        x = compute_door_x(width)
        site.add_surface(
            create_patch(FLAGSTONES[1], 1.2, setback, 2), gate.apply_offset(x, setback / 2), KERB_HEIGHT
        )
        boundary, height = sample_choice(rng, boundaries.LOW_BOUNDARIES), rng.uniform(0.75, 1.05)
        for start, end in ((-plot / 2, x - 0.65), (x + 0.65, plot / 2)):
            site.add_solid(
                boundary(rng, end - start, height), gate.apply_offset((start + end) / 2, 0.3), KERB_HEIGHT
            )
            bed = create_region(gate.apply_offset((start + end) / 2, setback / 2), end - start - 1.6, 1.0)
            site.place_randomly(sample_choice(rng, bushes), bed, 0.0)
        if sample_bernoulli(rng, 0.45):
            site.place_model(
                site.get_model("wheelie bin"), gate.apply_offset(x + 1.4, -0.9, rng.uniform(-25, 25))
            )
    add_groves(site, [create_region(side.frontage.apply_offset(y=22), STREET_LENGTH - 6, 9)], 6)


def _add_park(site: Site, side: StreetSide) -> None:
    rng = site.rng
    _add_lawn(site, side)
    site.add_solid(
        boundaries.create_iron_railings(rng, STREET_LENGTH - 4, 1.1),
        side.frontage.apply_offset(y=0.1),
        KERB_HEIGHT,
    )
    add_flower_bed(site, side.frontage.apply_offset(rng.uniform(-5, 5), 1.8), 14, tall=True)
    add_groves(
        site, [create_region(side.frontage.apply_offset(y=y), STREET_LENGTH - 4, 8) for y in (13, 25)], 6
    )


FRONTAGES: tuple[tuple[Callable[[Site, StreetSide], None], ...], ...] = (
    (_add_shops, _add_shops),
    (_add_shops, _add_shops),
    (_add_shops, _add_park),
    (_add_shops, _add_houses),
    (_add_houses, _add_houses),
    (_add_houses, _add_park),
)


def _add_lawn(site: Site, side: StreetSide) -> None:
    depth = BLOCK_DEPTH - side.pavement_width - 1
    site.add_surface(
        create_patch(sample_choice(site.rng, LAWNS), STREET_LENGTH - 4, depth),
        side.frontage.apply_offset(y=depth / 2),
        KERB_HEIGHT,
    )


def _add_road_markings(site: Site, road_width: float, crossing_x: float) -> None:
    rng = site.rng

    def list_marking_positions(gap: float, y: float) -> list[tuple[float, float, float]]:
        return [
            (x, y, 0.0)
            for x in np.arange(2 - STREET_LENGTH / 2, STREET_LENGTH / 2, gap)
            if abs(x - crossing_x) > 3.2
        ]

    stripes = [
        (crossing_x, y, 0.0)
        for y in np.linspace(1 - road_width / 2, road_width / 2 - 1, round(road_width - 1))
    ]
    site.add_surface(create_patch(ROAD_WHITE, 3.0, 0.5, 2).repeat_at_offsets(stripes))
    site.reserve_footprint(create_region(GroundPose(crossing_x, 0), 4.0, road_width + 4))
    site.add_surface(
        create_patch(
            sample_choice(rng, (ROAD_WHITE, ROAD_WHITE, ROAD_YELLOW)), 2.0, 0.12, 2
        ).repeat_at_offsets(list_marking_positions(4.5, 0.0))
    )
    for side_sign in (1, -1):
        edge = side_sign * road_width / 2
        site.add_surface(
            create_patch(SETTS[0], STREET_LENGTH - 5, 0.25, 2), GroundPose(0, edge - side_sign * 0.125)
        )
        site.add_surface(
            create_patch(CAST_IRON, 0.5, 0.36, 3).repeat_at_offsets(
                list_marking_positions(rng.uniform(7, 11), edge - side_sign * 0.2)
            )
        )
        if sample_bernoulli(rng, 0.35):
            site.add_surface(
                create_patch(ROAD_YELLOW, STREET_LENGTH - 6, 0.1, 2), GroundPose(0, edge - side_sign * 0.42)
            )
        else:
            site.add_surface(
                create_patch(ROAD_WHITE, 0.7, 0.1, 2).repeat_at_offsets(
                    list_marking_positions(1.4, edge - side_sign * 2.25)
                )
            )
    for x in (-9.0, 0.0, 9.0):
        lane = create_region(GroundPose(x, 0), 4.0, road_width - 3.5)
        repair = create_patch(
            ASPHALTS[0].scale_color(rng.uniform(0.7, 0.95)), rng.uniform(1, 4), rng.uniform(0.6, 1.6)
        )
        site.add_surface(repair, site.sample_pose(lane, 0))
        add_manhole_cover(site, site.sample_pose(lane, 0))


def _add_parked_vehicles(site: Site, side: StreetSide) -> None:
    rng = site.rng
    x = rng.uniform(4, 8) - STREET_LENGTH / 2
    while x < STREET_LENGTH / 2 - 5:
        bay = side.kerb.apply_offset(x, -1.22, rng.uniform(-92, -88))
        if sample_bernoulli(rng, 0.55) and site.is_free(create_region(bay, 1.9, 5.0)):
            site.place_model(site.get_model("van" if sample_bernoulli(rng, 0.18) else "car"), bay, 1.5)
        x += rng.uniform(6.2, 8.5)


def _add_furniture(site: Site, sides: list[StreetSide]) -> None:
    rng = site.rng
    lamp, bollard, bench, litter_bin = map(
        site.get_model, ("street lamp", "bollard", "park bench", "litter bin")
    )
    trees = [sample_near_tree(rng) for _ in range(2)]
    for side in sides:
        start, planted = rng.uniform(0, 6), sample_bernoulli(rng, 0.7)
        for x in np.arange(start + 4 - STREET_LENGTH / 2, STREET_LENGTH / 2 - 9, 16.0).tolist():
            site.place_model(lamp, side.kerb.apply_offset(x, 0.55))
            if planted:
                add_tree_in_pit(
                    site,
                    sample_choice(rng, trees),
                    side.kerb.apply_offset(x + 8, 1.1, 90 * sample_integer(rng, 0, 3)),
                )
        middle = create_region(
            side.kerb.apply_offset(y=side.pavement_width * 0.42), SUBJECT_REGION_LENGTH, 0.8
        )
        kerbside = create_region(side.kerb.apply_offset(y=1.0), SUBJECT_REGION_LENGTH, 0.5)
        groups.add_bench_and_bin(site, site.sample_pose(middle, 0), bench, litter_bin)
        site.place_randomly(
            site.get_model("bicycle"), middle, 0.5, sample_choice(rng, (-90, 90)) + rng.uniform(-20, 20)
        )
        names = sample_permutation(rng, ("post box", "planter", "parking meter", "litter bin", "road sign"))
        groups.scatter_families(site, ["fire hydrant", *names[:4]], kerbside, 0.8, 0)
        first = rng.uniform(-12, 6)
        for post in range(sample_integer(rng, 0, 5)):
            site.place_model(bollard, side.kerb.apply_offset(first + 1.5 * post, 0.4))
        for x in (-8.0, 0.0, 8.0):
            add_manhole_cover(
                site,
                side.kerb.apply_offset(x + rng.uniform(-3, 3), rng.uniform(2.3, side.pavement_width - 0.8)),
            )
        add_weeds(site, create_region(side.kerb.apply_offset(y=-0.03), 40, 0.02), 40, 0.0)
        add_fallen_leaves(
            site, create_region(side.kerb.apply_offset(y=-0.3), 40, 0.6), 500 if planted else 80, 0.0
        )
        add_fallen_leaves(
            site,
            create_region(side.kerb.apply_offset(y=side.pavement_width / 2), 40, side.pavement_width),
            300,
            KERB_HEIGHT,
        )
    if sample_bernoulli(rng, 0.6):
        works = sample_choice(rng, sides).kerb.apply_offset(rng.uniform(-10, 10), -1.3)
        if site.is_free(create_region(works, 2.0, 2.0)):
            add_manhole_cover(site, works)
            groups.add_road_works(site, works)
