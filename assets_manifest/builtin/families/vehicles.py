"""Cars and vans. Body and cabin are smooth hulls; windows, lamps and seams are surface patches."""

from dataclasses import dataclass

import numpy as np

from assets_manifest.builtin.kit.boxes import create_box
from assets_manifest.builtin.kit.finishes import (
    RUBBER,
    STEEL,
    WHITE_SWATCH,
    Swatch,
    create_metal_material,
    create_paint_material,
)
from assets_manifest.builtin.kit.lettering import create_sign
from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes
from assets_manifest.builtin.kit.round_shapes import create_cylinder, create_rod, revolve_profile
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice, sample_integer
from assets_manifest.builtin.kit.sheets import create_sheet
from assets_manifest.builtin.model import Model, family, format_object_name
from assets_manifest.builtin.scene_types import STREET
from assets_manifest.builtin.style import Style
from engine.arrays import Array

Span = tuple[float, float]
LACQUERS: tuple[Swatch, ...] = (
    ("white", "#e2e2df"),
    ("black", "#131416"),
    ("silver", "#b4b7ba"),
    ("dark grey", "#43474c"),
    ("red", "#9c1418"),
    ("blue", "#1d4287"),
    ("dark blue", "#172544"),
    ("dark green", "#1d3d2e"),
    ("yellow", "#dcae1e"),
    ("light blue", "#7fa6c2"),
    ("orange", "#c75618"),
)
GLASS = Material((0.05, 0.06, 0.065), 0.05, metallic=True)
TRIM = create_paint_material(("black", "#19191a"), 0.5)
HEADLAMP = Material((0.75, 0.78, 0.8), 0.2, metallic=True)
TAIL_LAMP = create_paint_material(("red", "#8c0a0c"), 0.14)
SILL_HEIGHT = 0.2


@dataclass(frozen=True)
class VehicleShape:
    """Longitudinal positions are in meters from the nose."""

    length: float
    width: float
    beltline_height: float  # the height of the window sills
    roof_height: float
    wheel_radius: float  # radius
    cabin_foot: Span
    cabin_top: Span
    windows: tuple[Span, ...]  # intervals of the cabin hull's `around` parameter


TWO_DOORS = ((0.84, 1.44), (1.5, 1.98))
THREE_PANES = ((0.84, 1.33), (1.37, 1.76), (1.81, 2.08))
CARS = (
    VehicleShape(4.0, 1.75, 0.93, 1.42, 0.31, (0.88, 3.93), (1.72, 3.5), TWO_DOORS),
    VehicleShape(4.6, 1.8, 0.92, 1.39, 0.325, (1.12, 4.08), (1.98, 3.38), ((0.84, 1.48), (1.55, 2.1))),
    VehicleShape(4.65, 1.8, 0.93, 1.43, 0.325, (1.12, 4.58), (1.95, 4.15), THREE_PANES),
    VehicleShape(4.45, 1.86, 1.08, 1.62, 0.365, (1.05, 4.39), (1.75, 4.05), THREE_PANES),
    VehicleShape(3.55, 1.64, 0.92, 1.45, 0.29, (0.68, 3.5), (1.4, 3.16), ((0.84, 1.58), (1.66, 2.02))),
)
VAN = VehicleShape(5.0, 1.95, 1.14, 1.94, 0.345, (0.68, 4.97), (1.5, 4.9), ((0.86, 1.24),))


@dataclass(frozen=True)
class Hull:
    """The +X half of a rounded shell, parameterized by `around` and `up`.

    `around` is 0 at the center of the nose, 1 and 2 at the ends of the side, and 3 at the center of the tail.
    `up` is 0 to 1 along the wall, and 2 at the center of the top.
    """

    foot: tuple[float, float, float]  # nose, tail and half width
    top: tuple[float, float, float]
    heights: Span
    corner: float  # the length of the nose's rounding
    bulge: float
    droop: float  # the height of the middle above the nose

    def compute_points(self, around: Array, up: Array) -> Array:
        wall, lid = up.clip(0, 1), (up - 1).clip(0, 1) * np.pi / 2
        swell = self.bulge * (1 - abs(2 * wall - 1) ** 2.6)
        nose, tail, half = (low + (high - low) * wall for low, high in zip(self.foot, self.top, strict=True))
        nose, tail, half = nose - swell, tail + swell, half + swell
        angle = np.minimum(around, 3 - around).clip(max=1) * np.pi / 2
        radial_scale = (np.sin(angle) ** 3.4 + abs(np.cos(angle)) ** 3.4) ** (-1 / 3.4)
        start, end = nose + self.corner, tail - 0.7 * self.corner
        overhang = np.where(around < 1.5, -1, 0.7) * self.corner * radial_scale * np.cos(angle)
        y = start + (end - start) * (around - 1).clip(0, 1) + overhang * np.cos(lid)
        along = (y - self.top[0]) / (self.top[1] - self.top[0])
        fall = self.droop * ((1 - along / 0.45).clip(0, 1) ** 2.4 + 0.2 * ((along - 0.6) / 0.4).clip(0) ** 2)
        z = self.heights[0] + (self.heights[1] - fall - self.heights[0]) * wall + 0.075 * np.sin(lid)
        return np.stack([half * radial_scale * np.sin(angle) * np.cos(lid), y, z], axis=-1)

    def create_surface(self, material: Material, axles: tuple[float, ...] = (), arch: float = 0.0) -> Mesh:
        """The surface of the half shell, with a round arch cut out over each of `axles`."""
        side = np.linspace(1, 2, 72 if axles else 10)[1:-1]
        around = np.concatenate([np.linspace(0, 1, 13), side, np.linspace(2, 3, 13)])
        rim = self.compute_points(around, np.ones_like(around))
        min_up = np.zeros_like(around)
        for axle in axles:
            gap = arch**2 - (rim[:, 1] - axle) ** 2
            cut = (arch - 0.06 + np.sqrt(gap.clip(0)) - self.heights[0]) / (rim[:, 2] - self.heights[0])
            min_up = np.where(gap > 0, cut.clip(max=0.92), min_up)
        wall = min_up + (1 - min_up) * np.linspace(0, 1, 9)[:, None]
        lid = np.array([1.12, 1.3, 1.55, 1.8, 2.0])[:, None] + 0 * around
        return create_sheet(material, self.compute_points(around, np.concatenate([wall, lid])))

    def create_patch(self, material: Material, around: Span, up: Span, lift: float = 0.006) -> Mesh:
        columns = 2 + int(14 * (around[1] - around[0]))
        points = self.compute_points(*np.meshgrid(np.linspace(*around, columns), np.linspace(*up, 7)))
        normals = create_sheet(material, points).normals.reshape(points.shape)
        return create_sheet(
            material, points + normals * lift * np.where(points[..., :1] > 1e-6, 1, (0, 1, 1))
        )


@family("floor", (STREET,), salience=1.0, fronted=True)
def build_car(rng: Rng, style: Style) -> Model:
    return _create_vehicle(rng, "car", sample_choice(rng, CARS), sample_choice(rng, LACQUERS + LACQUERS[:3]))


@family("floor", (STREET,), salience=0.8, fronted=True)
def build_van(rng: Rng, style: Style) -> Model:
    return _create_vehicle(
        rng, "van", VAN, WHITE_SWATCH if sample_bernoulli(rng, 0.5) else sample_choice(rng, LACQUERS)
    )


def _create_vehicle(rng: Rng, noun: str, shape: VehicleShape, color: Swatch) -> Model:
    lacquer = (
        create_metal_material(color, 0.34) if color[0] == "silver" else create_paint_material(color, 0.08)
    )
    half, length = shape.width / 2 - 0.05, shape.length
    body = Hull(
        (0.06, length - 0.08, half),
        (0.1, length - 0.02, half),
        (SILL_HEIGHT, shape.beltline_height),
        0.45,
        0.055,
        0.2,
    )
    roof_half = half - (0.09 if shape is VAN else 0.22)
    cabin = Hull(
        (*shape.cabin_foot, half - 0.015),
        (*shape.cabin_top, roof_half),
        (shape.beltline_height - 0.05, shape.roof_height),
        0.36,
        0.022,
        0.05,
    )
    axles = (0.86, length - (0.72 if length < 4.2 else 0.95))
    wheel = _create_wheel(shape.wheel_radius, sample_choice(rng, (5, 5, 6, 7, 10))).rotate_y(90)
    mirror = (half + 0.1, shape.cabin_foot[0] + 0.52, shape.beltline_height + 0.04)
    side = join_meshes(
        body.create_surface(lacquer, axles, shape.wheel_radius + 0.055),
        cabin.create_surface(lacquer),
        *_create_glazing(cabin, shape),
        *_create_body_trim(rng, body, cabin, shape),
        wheel.repeat_at_offsets([(half - 0.17, axle, shape.wheel_radius) for axle in axles]),
        create_box(lacquer, (0.18, 0.09, 0.115), mirror, 0.04),
        create_rod(
            TRIM,
            (half - 0.08, mirror[1], shape.beltline_height),
            (mirror[0], mirror[1], mirror[2] + 0.03),
            0.025,
        ),
    )
    letters = "".join(sample_choice(rng, "ABCDEFGHKLMNPRSTVX") for _ in range(3))
    plate = create_sign(
        f"{letters} {sample_integer(rng, 100, 999)}", (0.75, 0.75, 0.72), (0.01, 0.01, 0.01), 0.48, 0.11
    )
    return Model.create_from_parts(
        format_object_name(lacquer, noun),
        side.add_mirror_copy(),
        create_box(RUBBER, (2 * half - 0.36, length - 0.5, 0.52), (0, length / 2, 0.17), 0),
        plate.translate(0, 0.002, 0.39),
        plate.rotate_z(180).translate(
            0, length + 0.022, SILL_HEIGHT + 0.5 * (shape.beltline_height - SILL_HEIGHT)
        ),
    )


def _create_glazing(cabin: Hull, shape: VehicleShape) -> list[Mesh]:
    top = 0.72 if shape is VAN else 0.93
    parts = [
        cabin.create_patch(GLASS, (0, 0.62), (0.17, 0.95)),
        cabin.create_patch(TRIM, (0, 0.65), (0.1, 0.97), 0.003),
        cabin.create_patch(GLASS, (2.46, 2.97 if shape is VAN else 3), (0.3, top - 0.03)),
        cabin.create_patch(
            TRIM, (shape.windows[0][0] - 0.04, shape.windows[-1][1] + 0.02), (0.14, top + 0.03), 0.003
        ),
    ]
    parts.append(cabin.create_patch(TRIM, (1.0, 2.0), (1.33, 1.36), 0.012))  # the roof rail
    if shape is VAN:
        parts += [
            cabin.create_patch(TRIM, (seam, seam + 0.003), (0.0, 0.9), 0.003) for seam in (1.3, 1.62, 2.997)
        ]
        parts.append(cabin.create_patch(TRIM, (1.62, 1.97), (0.14, 0.17)))
    return parts + [cabin.create_patch(GLASS, window, (0.18, top)) for window in shape.windows]


def _create_body_trim(rng: Rng, body: Hull, cabin: Hull, shape: VehicleShape) -> list[Mesh]:
    lamp, grille = rng.uniform(0.68, 0.77), rng.uniform(0.3, 0.38)
    parts = [
        body.create_patch(TRIM, (0, grille), (lamp - 0.08, 0.92)),
        body.create_patch(STEEL, (0, grille), (lamp + 0.05, lamp + 0.08), 0.012),
        body.create_patch(TRIM, (0, 0.46), (0.1, 0.36)),
        body.create_patch(TRIM, (0.56, 0.72), (0.18, 0.34)),
        body.create_patch(TRIM, (grille + 0.02, 0.87), (lamp - 0.02, 0.99), 0.003),
        body.create_patch(HEADLAMP, (grille + 0.04, 0.82), (lamp + 0.015, 0.96)),
        body.create_patch(TAIL_LAMP, (2.15, rng.uniform(2.55, 2.7)), (lamp, 0.92)),
        body.create_patch(TRIM, (2.2, 3), (0.0, 0.2)),
        body.create_patch(TRIM, (2.1, 3), (0.42, 0.432), 0.003),
        body.create_patch(TRIM, (1.24, 1.72), (0.0, 0.09)),
    ]
    # A door ends under the pillar behind its window.
    pillars = cabin.compute_points(
        np.array([1.0, *(end + 0.02 for _, end in shape.windows[:2])]), np.array(0.2)
    )[:, 1]
    start, end = body.compute_points(np.array([1.0, 2.0]), np.array(0.5))[:, 1]
    for index, seam in enumerate(1 + (pillars - start) / (end - start)):
        over_wheel = not 1.23 < seam < 1.74
        parts.append(
            body.create_patch(TRIM, (seam, seam + 0.003), (0.74 if over_wheel else 0.09, 1.0), 0.002)
        )
        if index:
            parts.append(body.create_patch(STEEL, (seam - 0.075, seam - 0.025), (0.82, 0.86), 0.018))
    return parts


def _create_wheel(radius: float, spokes: int) -> Mesh:
    """A wheel with its inner side on Z = 0."""
    rim = radius * 0.68
    tire = [(0, 0), (radius - 0.03, 0), (radius, 0.03), (radius, 0.18), (radius - 0.03, 0.21), (rim, 0.205)]
    return join_meshes(
        revolve_profile(RUBBER, [*tire, (rim, 0.15), (0, 0.15)], sides=24),
        revolve_profile(STEEL, [(rim + 0.006, 0.2), (rim, 0.212), (rim - 0.02, 0.195)], sides=24),
        create_box(STEEL, (rim - 0.01, 0.27 / spokes, 0.02), (rim / 2, 0, 0.182), 0).repeat_radially(spokes),
        create_cylinder(STEEL, 0.06, 0.03, (0, 0, 0.18)),
    )
