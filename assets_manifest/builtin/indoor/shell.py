"""The floor, walls and ceiling of a room, with their mouldings."""

from dataclasses import replace

import numpy as np

from assets_manifest.builtin.footprint import Footprint, GroundPose
from assets_manifest.builtin.indoor.decor import Decor
from assets_manifest.builtin.indoor.floor_plan import FloorPlan, FloorPlanOpening, Wall
from assets_manifest.builtin.indoor.joinery import CASING_WIDTH, WALL_THICKNESS, create_door, create_window
from assets_manifest.builtin.kit.boxes import create_box, create_frame, create_slab
from assets_manifest.builtin.kit.finishes import BLACK, WHITE_PAINT
from assets_manifest.builtin.kit.material import MATTE_ROUGHNESS, Material, parse_hex_color
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes
from assets_manifest.builtin.kit.outlines import create_polygon
from assets_manifest.builtin.kit.sampling import Rng, sample_choice
from assets_manifest.builtin.kit.sheets import create_sheet, triangulate_grid
from assets_manifest.builtin.style import Style

CEILING = Material(parse_hex_color("#eeedea"), MATTE_ROUGHNESS)
MOULDING_DEPTH = 0.022  # max protrusion from the lower wall, except at doors and windows
WAINSCOT_HEIGHT = 0.95
BEAM_DEPTH = 0.14
SOCKET = join_meshes(
    create_box(WHITE_PAINT, (0.15, 0.018, 0.085)),
    create_box(BLACK, (0.008, 0.02, 0.014), (0, 0, 0.035), 0).repeat_at_offsets(
        [(x, 0, 0) for x in (-0.046, -0.026, 0.026, 0.046)]
    ),
)


def build_shell(rng: Rng, plan: FloorPlan, decor: Decor, style: Style) -> Mesh:
    parts = [
        create_polygon(decor.floor, plan.outline),
        create_polygon(CEILING, plan.outline).apply_scale(1, 1, -1).translate(z=plan.height),
    ]
    solid_walls = [wall for wall in plan.walls if wall.length > 2.5 and not wall.openings]
    chimneys = [wall for wall in plan.walls if wall.role == "chimney"]
    feature = sample_choice(rng, chimneys or solid_walls or plan.walls[:1])
    panes = sample_choice(
        rng, ((1, 1), (1, 2), (2, 3), (2, 4)) if style.classic else ((1, 1), (1, 1), (1, 3))
    )
    for index, wall in enumerate(plan.walls):
        # Mouldings overlap at corners, and coplanar faces would render black.
        stagger = 0.0003 * index
        local = _create_wall_faces(wall, plan.height, decor.feature_wall if wall is feature else decor.wall)
        local += _create_mouldings(wall, plan.height, decor, style, stagger)
        for opening in wall.openings:
            fitting = (
                create_door(rng, opening, decor, style)
                if opening.kind == "door"
                else create_window(opening, decor, panes)
            )
            local.append(fitting.translate(opening.x))
        parts.append(wall.to_room_frame(join_meshes(*local)))
    for beam in compute_beam_footprints(plan) if decor.beams else ():
        size = (beam.width, beam.depth, beam.top - beam.bottom)
        parts.append(create_box(style.wood, size, (beam.pose.x, beam.pose.y, beam.bottom), 0.006))
    return join_meshes(*parts)


def _create_wall_faces(wall: Wall, height: float, material: Material) -> list[Mesh]:
    spans = [(start, end, 0.0, height) for start, end in wall.find_free_intervals()]
    for opening in wall.openings:
        left, right = opening.x - opening.width / 2, opening.x + opening.width / 2
        spans += [(left, right, 0.0, opening.bottom), (left, right, opening.top, height)]
    faces = [_create_vertical_quad(material, *span) for span in spans if span[3] > span[2]]
    return faces + [face for opening in wall.openings for face in _create_reveal(opening)]


def _create_vertical_quad(
    material: Material, left: float, right: float, bottom: float, top: float, y: float = 0.0
) -> Mesh:
    points = np.array([(x, y, z) for z in (bottom, top) for x in (left, right)])
    return Mesh.create_from_arrays(
        material, points, np.array([[0.0, -1.0, 0.0]] * 4), points[:, ::2], triangulate_grid(2, 2)
    )


def _create_reveal(opening: FloorPlanOpening) -> list[Mesh]:
    left, right = opening.x - opening.width / 2, opening.x + opening.width / 2
    ring = [(left, opening.bottom), (right, opening.bottom), (right, opening.top), (left, opening.top)]
    sides = [
        [[(x, y, z) for x, z in (ring[index - 1], ring[index])] for y in (0, WALL_THICKNESS)]
        for index in range(4)
    ]
    return [create_sheet(CEILING, np.array(sides))]


def _create_mouldings(wall: Wall, height: float, decor: Decor, style: Style, stagger: float) -> list[Mesh]:
    half, skirting = wall.length / 2, (0.14 if style.classic else 0.09) + stagger

    def create_strip(
        material: Material, start: float, end: float, depth: float, bottom: float, top: float
    ) -> Mesh:
        # Extends past the ends of the wall to close convex corners.
        start, end = start - (start <= -half) * depth * 0.9, end + (end >= half) * depth * 0.9
        return create_slab(material, (start, -depth, bottom), (end, 0.01, top), 0.005)

    parts = [
        create_strip(decor.woodwork, *span, 0.017, -0.01, skirting)
        for span in wall.find_free_intervals(CASING_WIDTH, 0.2)
    ]
    if style.classic:
        drop = np.array(
            [(0.0, 0.1), (0.012, 0.098), (0.022, 0.055), (0.06, 0.02), (0.088, 0.012), (0.09, 0.0)]
        )
        cove = [
            [(side * (half + protrusion), -protrusion, height - down) for side in (-1, 1)]
            for protrusion, down in drop
        ]
        parts.append(create_sheet(CEILING, np.array(cove)))
    for start, end in wall.find_free_intervals(0.3) if decor.wainscot is None else ():
        if end - start > 1.5:
            parts.append(SOCKET.translate(start + 0.45, 0, 0.28))
    if decor.wainscot is None:
        return parts
    board = replace(decor.wainscot, has_grain=False)
    for opening in wall.openings:
        if 0.2 <= opening.bottom < WAINSCOT_HEIGHT:
            half_width = opening.width / 2 + CASING_WIDTH
            parts.append(
                _create_vertical_quad(
                    board, opening.x - half_width, opening.x + half_width, 0, opening.bottom - 0.01, -0.003
                )
            )
    for start, end in wall.find_free_intervals(CASING_WIDTH, WAINSCOT_HEIGHT):
        parts.append(_create_vertical_quad(board, start, end, 0, WAINSCOT_HEIGHT - 0.01, -0.003))
        parts.append(
            create_strip(board, start, end, 0.02, WAINSCOT_HEIGHT - 0.05 + stagger, WAINSCOT_HEIGHT + stagger)
        )
        if count := round((end - start) / 0.7):
            panel_width = (end - start) / count
            panel = create_frame(board, (panel_width - 0.13, 0.014, 0.56), 0.022, (0, -0.007, 0.24), 0)
            parts.append(
                panel.repeat_at_offsets(
                    [(start + panel_width * (index + 0.5), 0, 0) for index in range(count)]
                )
            )
    return parts


def compute_beam_footprints(plan: FloorPlan) -> list[Footprint]:
    (left, near), (right, far) = plan.extent
    return [
        Footprint(
            GroundPose(x, (near + far) / 2),
            0.11,
            far - near + 0.1,
            plan.height - BEAM_DEPTH,
            plan.height + 0.02,
        )
        for x in np.linspace(left, right, round(right - left) + 1)[1:-1]
    ]
