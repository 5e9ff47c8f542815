"""Walls with cut openings, and their windows and doors. A wall lies in Y = 0 and faces -Y."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from assets_manifest.builtin.kit.boxes import create_box, create_frame
from assets_manifest.builtin.kit.finishes import BLACK, BRASS, WHITE_SWATCH, create_paint_material
from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.mesh import Mesh, Point, join_meshes
from assets_manifest.builtin.kit.outdoor_finishes import (
    DOOR_COLORS,
    STONES,
    WINDOW_GLASS,
    create_clapboard_material,
    create_stucco_material,
)
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice
from assets_manifest.builtin.kit.sheets import create_panel, create_sheet

RECESS_DEPTH = 0.16
CURTAINS = (
    create_paint_material(("", "#9a978e"), 0.08),
    create_paint_material(("", "#8a7e69"), 0.08),
)  # glossy, as they are behind glass


@dataclass(frozen=True)
class FacadeOpening:
    x: float  # of its center
    z: float  # of its bottom
    width: float
    height: float


@dataclass(frozen=True)
class WindowStyle:
    """The style shared by all windows of one building."""

    width: float
    height: float
    sash: Material
    dressing: Material  # sills, lintels and cornices
    panes: tuple[int, int]
    surround: bool
    shutters: Material | None
    railed: bool

    @classmethod
    def sample_style(cls, rng: Rng, heights: tuple[float, float]) -> "WindowStyle":
        shuttered = sample_bernoulli(rng, 0.25)
        return cls(
            width=rng.uniform(0.95, 1.1 if shuttered else 1.45),
            height=rng.uniform(*heights),
            sash=create_paint_material(
                WHITE_SWATCH if sample_bernoulli(rng, 0.75) else sample_choice(rng, DOOR_COLORS[:3])
            ),
            dressing=create_stucco_material(sample_choice(rng, ("#e6e2d8", "#d5ccb8", "#bdb9b0"))),
            panes=sample_choice(rng, ((2, 1), (2, 2), (2, 3), (1, 2), (3, 4))),
            surround=not shuttered and sample_bernoulli(rng, 0.5),
            shutters=create_clapboard_material(
                sample_choice(rng, ("#4a6b55", "#5c7790", "#6b4a36", "#9aa5a3"))
            )
            if shuttered
            else None,
            railed=sample_bernoulli(rng, 0.3),
        )


def create_wall_with_openings(
    material: Material, width: float, bottom: float, top: float, holes: Sequence[FacadeOpening]
) -> Mesh:
    """A wall with a reveal around each of `holes`."""
    edges = np.array([(h.x - h.width / 2, h.x + h.width / 2, h.z, h.z + h.height) for h in holes]).reshape(
        -1, 4
    )
    xs = np.unique([-width / 2, width / 2, *edges[:, :2].ravel()])
    zs = np.unique([bottom, top, *edges[:, 2:].ravel()])
    left, low = (grid.reshape(-1, 1) for grid in np.meshgrid(xs[:-1], zs[:-1]))
    right, high = (grid.reshape(-1, 1) for grid in np.meshgrid(xs[1:], zs[1:]))
    is_open = (left >= edges[:, 0]) & (right <= edges[:, 1]) & (low >= edges[:, 2]) & (high <= edges[:, 3])
    cells = np.hstack([left, right, low, high])[~is_open.any(axis=1)]
    faces = np.insert(cells[:, [[(0, 2), (1, 2)], [(0, 3), (1, 3)]]], 1, 0.0, axis=-1)
    rims = np.insert(
        edges[:, [[(0, 2), (1, 2)], [(1, 2), (1, 3)], [(1, 3), (0, 3)], [(0, 3), (0, 2)]]], 1, 0.0, axis=-1
    )
    reveals = np.stack([rims, rims + np.array((0, RECESS_DEPTH, 0))], axis=2).reshape(-1, 2, 2, 3)
    points = np.concatenate([faces, reveals])
    return create_sheet(material, points, points[..., ::2] + points[..., 1:2] * (1, 0))


def create_windows(rng: Rng, window_style: WindowStyle, holes: Sequence[FacadeOpening]) -> Mesh:
    """One window per hole, with random curtains and blinds. All `holes` must have the same size."""
    width, height = holes[0].width, holes[0].height
    positions = [(hole.x, 0.0, hole.z) for hole in holes]
    curtain_y = RECESS_DEPTH - 0.008
    cloth = sample_choice(rng, CURTAINS)
    covers = (
        create_panel(cloth, width * 0.24, height, (width * 0.38, curtain_y, 0)).add_mirror_copy(),
        create_panel(cloth, width, height * 0.35, (0, curtain_y, height * 0.65)),
        create_panel(CURTAINS[0].scale_color(0.6), width, height, (0, curtain_y, 0)),
    )
    cover_indices = rng.integers(6, size=len(positions))
    cover_positions = [
        [
            position
            for position, cover_index in zip(positions, cover_indices, strict=True)
            if cover_index == index
        ]
        for index in range(len(covers))
    ]
    return join_meshes(
        _create_window(window_style, width, height).repeat_at_offsets(positions),
        *(
            cover.repeat_at_offsets(selected_positions)
            for cover, selected_positions in zip(covers, cover_positions, strict=True)
            if selected_positions
        ),
    )


def create_door(rng: Rng, window_style: WindowStyle, hole: FacadeOpening) -> Mesh:
    """A panelled door under a fanlight, with its step."""
    leaf, width = create_paint_material(sample_choice(rng, DOOR_COLORS), 0.3), hole.width
    face = RECESS_DEPTH - 0.04
    moulding = create_frame(
        leaf.scale_color(1.4), (width * 0.28, 0.03, 0.7), 0.03, (width * 0.2, face, 0), 0
    ).add_mirror_copy()
    return join_meshes(
        create_box(leaf, (width, 0.04, 2.2), (0, face + 0.02, 0), 0),
        create_panel(WINDOW_GLASS, width, hole.height, (0, RECESS_DEPTH - 0.002, 0)),
        create_frame(window_style.sash, (width, 0.1, hole.height), 0.06, (0, face, 0), 0),
        create_box(window_style.sash, (width, 0.09, 0.07), (0, face, 2.17), 0),
        moulding.repeat_at_offsets([(0, 0, 0.3), (0, 0, 1.3)]),
        create_box(BRASS, (0.26, 0.02, 0.06), (0, face, 1.12), 0),
        create_box(BRASS, (0.05, 0.1, 0.05), (width * 0.36, face, 1.12), 0),
        create_box(
            window_style.dressing, (0.18, 0.1, hole.height), (width / 2 + 0.092, 0, 0), 0
        ).add_mirror_copy(),
        create_box(window_style.dressing, (width + 0.4, 0.14, 0.22), (0, 0, hole.height + 0.002), 0),
        create_box(window_style.dressing, (width + 0.6, 0.4, 0.08), (0, 0, hole.height + 0.22), 0),
        create_box(STONES[1], (width + 0.4, 0.6, 0.15), (0, -0.1, 0), 0.01),
    ).translate(hole.x, 0, hole.z)


def create_railing(
    material: Material, width: float, height: float, position: Point, gap: float = 0.13
) -> Mesh:
    xs = np.linspace(-width / 2, width / 2, round(width / gap) + 1)
    return join_meshes(
        create_box(material, (0.018, 0.018, height), position, 0).repeat_at_offsets([(x, 0, 0) for x in xs]),
        create_box(material, (width, 0.03, 0.03), position, 0).repeat_at_offsets(
            [(0, 0, 0.08), (0, 0, height - 0.08)]
        ),
    )


def _create_window(window_style: WindowStyle, width: float, height: float) -> Mesh:
    columns, rows = window_style.panes
    sash_y = RECESS_DEPTH - 0.03
    parts = [
        create_panel(WINDOW_GLASS, width, height, (0, RECESS_DEPTH - 0.002, 0)),
        create_frame(window_style.sash, (width, 0.06, height), 0.065, (0, sash_y, 0), 0),
        *(
            create_box(
                window_style.sash,
                (0.08 / columns, 0.04, height),
                (width * (index / columns - 0.5), sash_y, 0),
                0,
            )
            for index in range(1, columns)
        ),
        *(
            create_box(window_style.sash, (width, 0.036, 0.08 / rows), (0, sash_y, height * index / rows), 0)
            for index in range(1, rows)
        ),
        create_box(window_style.dressing, (width + 0.24, 0.22, 0.09), (0, 0, -0.085), 0),
        create_box(window_style.dressing, (width + 0.28, 0.05, 0.2), (0, 0, height + 0.002), 0),
    ]
    if window_style.surround:
        parts.append(
            create_box(
                window_style.dressing, (0.13, 0.05, height), (width / 2 + 0.067, 0, 0), 0
            ).add_mirror_copy()
        )
        parts.append(create_box(window_style.dressing, (width + 0.44, 0.26, 0.07), (0, 0, height + 0.2), 0))
    if window_style.shutters:
        parts.append(
            create_box(
                window_style.shutters, (width * 0.46, 0.04, height), (width * 0.75, -0.03, 0), 0
            ).add_mirror_copy()
        )
    if window_style.railed and height > 1.6:
        parts.append(create_railing(BLACK, width, 0.6, (0, -0.07, 0), 0.16))
    return join_meshes(*parts)
