"""Town buildings and houses. Each has its front in Y = 0, facing -Y, and is centered on X = 0."""

import math
from dataclasses import replace

import numpy as np

from assets_manifest.builtin.footprint import GroundPose
from assets_manifest.builtin.kit.boxes import create_box
from assets_manifest.builtin.kit.finishes import TERRACOTTA, create_paint_material
from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes
from assets_manifest.builtin.kit.outdoor_finishes import (
    ASHLARS,
    CLAPBOARDS,
    IRON_COLORS,
    OLD_BRICKS,
    ROOFS,
    STONES,
    STUCCOS,
    WINDOW_GLASS,
)
from assets_manifest.builtin.kit.outlines import extrude_side_profile
from assets_manifest.builtin.kit.round_shapes import create_tube, revolve_profile
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice, sample_integer
from assets_manifest.builtin.kit.sheets import create_panel
from assets_manifest.builtin.outdoor.facades import (
    FacadeOpening,
    WindowStyle,
    create_door,
    create_wall_with_openings,
    create_windows,
)
from assets_manifest.builtin.outdoor.shopfronts import OPENING_HEIGHT, create_shopfront
from assets_manifest.builtin.outdoor.site import Site

BUILDING_DEPTH = 8.0
GROUND_FLOOR_HEIGHT, STOREY_HEIGHT, HOUSE_STOREY_HEIGHT = 3.9, 3.0, 2.8
BAY_WIDTH = 2.35
GUTTER = create_paint_material(IRON_COLORS[2])


def add_terrace(
    site: Site, pose: GroundPose, length: float, storeys: tuple[int, int], shop_probability: float
) -> None:
    """Adds a contiguous row of town buildings, centered on `pose`."""
    rng = site.rng
    weights = rng.uniform(0.7, 1.3, max(1, round(length / 9)))
    widths = weights * length / weights.sum()
    for index, (width, end) in enumerate(zip(widths.tolist(), widths.cumsum().tolist(), strict=True)):
        at_end = index in (0, len(widths) - 1)
        building = create_town_building(
            rng, width, sample_integer(rng, *storeys), sample_bernoulli(rng, shop_probability), at_end
        )
        lot = pose.apply_offset(end - width / 2 - length / 2, rng.uniform(0, 0.25))
        site.add_solid(building, lot, site.get_ground_height(lot))


def create_town_building(
    rng: Rng, width: float, storeys: int, has_shops: bool, has_side_windows: bool
) -> Mesh:
    wall = sample_choice(rng, sample_choice(rng, (OLD_BRICKS, OLD_BRICKS, STUCCOS, STUCCOS, ASHLARS)))
    base = wall if sample_bernoulli(rng, 0.5) else sample_choice(rng, ASHLARS)
    window_style = WindowStyle.sample_style(rng, (1.55, 1.95))
    height = GROUND_FLOOR_HEIGHT + STOREY_HEIGHT * (storeys - 1) + 0.4
    sills = [GROUND_FLOOR_HEIGHT + 0.55 + STOREY_HEIGHT * floor for floor in range(storeys - 1)]
    holes = _create_window_holes(window_style, width, sills)
    parts = [
        _create_shops(rng, base, width)
        if has_shops
        else _create_entrance(rng, base, window_style, width, GROUND_FLOOR_HEIGHT, 2.75),
        create_wall_with_openings(wall, width, GROUND_FLOOR_HEIGHT, height, holes),
        create_windows(rng, window_style, holes),
        create_box(window_style.dressing, (width, 0.16, 0.18), (0, 0, GROUND_FLOOR_HEIGHT - 0.09), 0),
        _create_cornice(rng, window_style.dressing, width).translate(z=height - 0.4),
        _create_side_and_back_walls(
            rng, wall, window_style, width, height, [1.0, *sills] if has_side_windows else []
        ),
        _create_downpipe(width / 2 - 0.08, height - 0.4),
    ]
    if sample_bernoulli(rng, 0.7):
        parts.append(_create_roof(rng, wall, window_style, width, 0.0).translate(z=height))
    else:
        parts.append(create_box(wall, (width, BUILDING_DEPTH, 0.6), (0, BUILDING_DEPTH / 2, height), 0))
        parts.append(
            create_box(
                window_style.dressing,
                (width, BUILDING_DEPTH + 0.12, 0.08),
                (0, BUILDING_DEPTH / 2, height + 0.6),
                0,
            )
        )
    return join_meshes(*parts)


def create_house(rng: Rng, width: float, storeys: int) -> Mesh:
    wall = sample_choice(rng, sample_choice(rng, (OLD_BRICKS, STUCCOS, CLAPBOARDS)))
    window_style = WindowStyle.sample_style(rng, (1.2, 1.4))
    height = HOUSE_STOREY_HEIGHT * storeys + 0.3
    sills = [1.0 + HOUSE_STOREY_HEIGHT * floor for floor in range(storeys)]
    holes = _create_window_holes(window_style, width, sills[1:])
    parts = [
        _create_entrance(rng, wall, window_style, width, HOUSE_STOREY_HEIGHT, 2.45),
        create_wall_with_openings(wall, width, HOUSE_STOREY_HEIGHT, height, holes),
        _create_side_and_back_walls(rng, wall, window_style, width, height, sills),
        _create_roof(rng, wall, window_style, width, 0.35).translate(z=height),
        _create_downpipe(width / 2 - 0.15, height),
    ]
    return join_meshes(*parts, *([create_windows(rng, window_style, holes)] if holes else []))


def compute_door_x(width: float) -> float:
    """The x coordinate of a house's door."""
    bays = _compute_bay_centers(width)
    return bays[len(bays) // 2]


def _compute_bay_centers(width: float) -> list[float]:
    count = max(2, int(width / BAY_WIDTH))
    return [(width - 0.3) * ((index + 0.5) / count - 0.5) for index in range(count)]


def _create_window_holes(window_style: WindowStyle, width: float, sills: list[float]) -> list[FacadeOpening]:
    return [
        FacadeOpening(x, z, window_style.width, window_style.height)
        for x in _compute_bay_centers(width)
        for z in sills
    ]


def _create_entrance(
    rng: Rng, wall: Material, window_style: WindowStyle, width: float, height: float, lintel: float
) -> Mesh:
    entry = FacadeOpening(compute_door_x(width), 0.0, 1.1, lintel)
    holes = [
        hole
        for hole in _create_window_holes(window_style, width, [lintel - window_style.height])
        if hole.x != entry.x
    ]
    left, right = entry.x - 0.55 + width / 2, width / 2 - entry.x - 0.55
    plinth = sample_choice(rng, STONES).scale_color(0.6)
    return join_meshes(
        create_wall_with_openings(wall, width, 0.0, height, [entry, *holes]),
        create_windows(rng, window_style, holes),
        create_door(rng, window_style, entry),
        create_box(plinth, (left, 0.07, 0.42), ((left - width) / 2, 0, 0), 0),
        create_box(plinth, (right, 0.07, 0.42), ((width - right) / 2, 0, 0), 0),
    )


def _create_shops(rng: Rng, wall: Material, width: float) -> Mesh:
    count = 1 + (width > 9.5)
    shop_width = width / count
    holes = [
        FacadeOpening(shop_width * (index + 0.5) - width / 2, 0.0, shop_width - 1.1, OPENING_HEIGHT)
        for index in range(count)
    ]
    return join_meshes(
        create_wall_with_openings(wall, width, 0.0, GROUND_FLOOR_HEIGHT, holes),
        *(create_shopfront(rng, hole) for hole in holes),
    )


def _create_side_and_back_walls(
    rng: Rng, wall: Material, window_style: WindowStyle, width: float, height: float, sills: list[float]
) -> Mesh:
    """The side walls, with windows at the heights `sills`, and a windowless back wall."""
    holes = [FacadeOpening(x, z, window_style.width, window_style.height) for x in (-1.8, 1.8) for z in sills]
    flank = create_wall_with_openings(wall, BUILDING_DEPTH, 0.0, height, holes)
    if holes:
        flank = join_meshes(flank, create_windows(rng, replace(window_style, railed=False), holes))
    back = create_wall_with_openings(wall, width, 0.0, height, []).rotate_z(180).translate(y=BUILDING_DEPTH)
    return join_meshes(flank.rotate_z(90).translate(width / 2, BUILDING_DEPTH / 2).add_mirror_copy(), back)


def _create_cornice(rng: Rng, dressing: Material, width: float) -> Mesh:
    profile = [(0, 0), (0, 0.42), (-0.38, 0.42), (-0.38, 0.34), (-0.28, 0.24), (-0.08, 0.22), (-0.05, 0)]
    ledge = extrude_side_profile(dressing, profile, width - 0.01)
    if sample_bernoulli(rng, 0.5):
        return ledge
    xs = np.linspace(0.2 - width / 2, width / 2 - 0.2, int(width / 0.55))
    return join_meshes(
        ledge,
        create_box(dressing, (0.14, 0.24, 0.2), (0, -0.13, 0.04), 0).repeat_at_offsets(
            [(x, 0, 0) for x in xs]
        ),
    )


def _create_downpipe(x: float, height: float) -> Mesh:
    return create_tube(GUTTER, [(x, -0.08, 0), (x, -0.08, height)], 0.045, 6)


def _create_roof(rng: Rng, wall: Material, window_style: WindowStyle, width: float, overhang: float) -> Mesh:
    """A pitched roof, with its ridge along X and its eaves at z = 0."""
    tiles, pitch = sample_choice(rng, ROOFS), rng.uniform(30, 42)
    slope = math.tan(math.radians(pitch))
    rise, run = (
        BUILDING_DEPTH / 2 * slope,
        (BUILDING_DEPTH / 2 + overhang + 0.1) / math.cos(math.radians(pitch)),
    )
    span = width + 2 * overhang
    side = join_meshes(
        create_box(tiles, (span, run, 0.06), (0, -run / 2, 0.1), 0),
        create_box(window_style.sash, (span - 0.04, run - 0.03, 0.14), (0, -run / 2, -0.04), 0),
        create_tube(GUTTER, [(-span / 2, -run - 0.03, 0.06), (span / 2, -run - 0.03, 0.06)], 0.06, 6),
    )
    stack = join_meshes(
        create_box(wall if wall in OLD_BRICKS else OLD_BRICKS[0], (0.6, 1.0, 2.0), bevel=0),
        create_box(STONES[1], (0.72, 1.12, 0.1), (0, 0, 2.0), 0),
        revolve_profile(TERRACOTTA, [(0.12, 2.1), (0.09, 2.5), (0, 2.5)], sides=8).repeat_at_offsets(
            [(0, -0.25, 0), (0, 0.25, 0)]
        ),
    )
    parts = [
        extrude_side_profile(
            wall, [(-BUILDING_DEPTH / 2, 0), (BUILDING_DEPTH / 2, 0), (0, rise)], width, 0.0005
        ),
        side.rotate_x(pitch).translate(z=rise).repeat_radially(2),
        create_tube(tiles, [(-span / 2, 0, rise + 0.13), (span / 2, 0, rise + 0.13)], 0.11, 6),
        stack.translate(sample_choice(rng, (-1, 1)) * (width / 2 - 0.6), 0, rise - 1.0),
    ]
    if sample_bernoulli(rng, 0.45):
        dormer = join_meshes(
            create_box(window_style.sash, (1.1, 2.0, 1.2), (0, 1.0, 0), 0),
            create_panel(WINDOW_GLASS, 0.38, 0.8, (0.22, -0.004, 0.3)).add_mirror_copy(),
            extrude_side_profile(tiles, [(-0.72, 1.2), (0.72, 1.2), (0, 1.65)], 2.6)
            .rotate_z(90)
            .translate(y=1.15),
        )
        parts.append(
            dormer.repeat_at_offsets(
                [(x, 0.8 - BUILDING_DEPTH / 2, 0.8 * slope) for x in _compute_bay_centers(width - 2)]
            )
        )
    return join_meshes(*parts).translate(y=BUILDING_DEPTH / 2)
