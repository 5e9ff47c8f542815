"""Parts that many pieces of furniture share. Fronts face -Y."""

from dataclasses import replace

import numpy as np

from assets_manifest.builtin.kit.boxes import create_box, create_frame
from assets_manifest.builtin.kit.finishes import (
    BLACK_SWATCH,
    BRIGHT_SWATCHES,
    RUBBER,
    WHITE_SWATCH,
    create_fabric_material,
    create_linen_material,
    create_paint_material,
)
from assets_manifest.builtin.kit.image_textures import generate_dial
from assets_manifest.builtin.kit.material import WHITE, Material, Texture, parse_hex_color
from assets_manifest.builtin.kit.mesh import Mesh, Point, join_meshes
from assets_manifest.builtin.kit.patterns import MOTIFS, generate_printed_cloth
from assets_manifest.builtin.kit.round_shapes import create_cylinder, create_tube, revolve_profile
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice
from assets_manifest.builtin.kit.sheets import create_sheet
from assets_manifest.builtin.style import Style

FRONT_THICKNESS = 0.018
FRONT_GAP = 0.005  # the gap between two doors or drawers
TURNED_LEG_PROFILE = [
    (0, 0),
    (0.5, 0),
    (0.75, 0.06),
    (0.55, 0.1),
    (1, 0.62),
    (0.6, 0.7),
    (1, 0.75),
    (0.7, 0.8),
    (1, 0.84),
]


def compute_rectangle_corners(width: float, depth: float, z: float = 0.0) -> list[Point]:
    return [(x * width / 2, y * depth / 2, z) for x in (-1, 1) for y in (-1, 1)]


def create_legs(
    rng: Rng,
    style: Style,
    material: Material,
    width: float,
    depth: float,
    height: float,
    radius: float = 0.022,
) -> Mesh:
    """Four legs whose tops are centered on the corners of a rectangle."""
    if style.classic and sample_bernoulli(rng, 0.6):
        profile = np.array([*TURNED_LEG_PROFILE, (1, 1)]) * (radius * 1.2, height)
        return revolve_profile(material, profile, sides=10).repeat_at_offsets(
            compute_rectangle_corners(width, depth)
        )
    if style.classic or sample_bernoulli(rng, 0.35):
        return create_box(material, (radius * 1.9, radius * 1.9, height)).repeat_at_offsets(
            compute_rectangle_corners(width, depth)
        )
    leg = create_cylinder(material, radius * 0.55, height, top=radius)
    splay = min(0.035, 0.15 * height) * (1 - leg.vertices[:, 2:] / height)
    near = replace(leg, vertices=leg.vertices + splay * (1, -0.6, 0)).translate(width / 2, -depth / 2)
    return join_meshes(near, near.apply_scale(1, -1, 1)).add_mirror_copy()


def create_knob(material: Material, radius: float, position: Point, length: float = 0.02) -> Mesh:
    """A disc or a dial that protrudes from a front at `position`."""
    return create_cylinder(material, radius, length, bevel=radius / 4).rotate_x(90).translate(*position)


def create_handle(
    material: Material, length: float, position: Point, upright: bool = False, protrusion: float = 0.028
) -> Mesh:
    half = length / 2
    path = [(-half, 0, 0), (-half, 0.006 - protrusion, 0), (0.008 - half, -protrusion, 0)]
    bar = create_tube(material, [*path, *((-x, y, z) for x, y, z in reversed(path))], protrusion / 5, sides=6)
    return (bar.rotate_y(90) if upright else bar).translate(*position)


def create_front(
    style: Style, material: Material, width: float, height: float, grip: tuple[float, float]
) -> Mesh:
    """A door or a drawer with its back at Y = 0. `grip` is the handle's (x, z): upright unless x is 0."""
    size = (width - FRONT_GAP, FRONT_THICKNESS, height - FRONT_GAP)
    position = (0, -FRONT_THICKNESS / 2, FRONT_GAP / 2)
    handle_position = (grip[0], -FRONT_THICKNESS, grip[1])
    if not style.classic:
        return join_meshes(
            create_box(material, size, position, 0.003),
            create_handle(style.metal, min(0.16, width / 3), handle_position, bool(grip[0])),
        )
    if height < 0.22:
        return join_meshes(
            create_box(material, size, position, 0.006), create_knob(style.metal, 0.014, handle_position)
        )
    field = create_box(material, (size[0] - 0.02, 0.008, size[2] - 0.02), (0, -0.004, 0.01), 0)
    return join_meshes(
        create_frame(material, size, 0.06, position),
        field,
        create_knob(style.metal, 0.014, (handle_position[0], -0.008, handle_position[2]), 0.032),
    )


def create_drawers(style: Style, material: Material, width: float, height: float, count: int) -> Mesh:
    drawer_height = height / count
    return create_front(style, material, width, drawer_height, (0, drawer_height * 0.6)).repeat_at_offsets(
        [(0, 0, drawer_height * index) for index in range(count)]
    )


def create_doors(style: Style, material: Material, width: float, height: float, grip_height: float) -> Mesh:
    """One door, or a pair where one would be too wide."""
    if width < 0.62:
        return create_front(style, material, width, height, (width / 2 - 0.035, grip_height))
    return (
        create_front(style, material, width / 2, height, (0.035 - width / 4, grip_height))
        .translate(width / 4)
        .add_mirror_copy()
    )


def sample_casing_material(rng: Rng) -> Material:
    """Plastic or enamel for a device: a bright color, black or white."""
    return create_paint_material(
        sample_choice(
            rng, (*BRIGHT_SWATCHES, WHITE_SWATCH, WHITE_SWATCH, BLACK_SWATCH, BLACK_SWATCH, BLACK_SWATCH)
        ),
        0.3,
    )


def sample_cloth_material(rng: Rng, style: Style) -> Material:
    """Cloth for a pillow, a throw or a curtain: plain or printed."""
    swatch = style.sample_color(rng, 0.25)
    if sample_bernoulli(rng, 0.6):
        return sample_choice(rng, (create_fabric_material, create_linen_material))(swatch)
    ground, ink = parse_hex_color(WHITE_SWATCH[1]), parse_hex_color(swatch[1])
    colors = (ground, ink) if sample_bernoulli(rng, 0.5) else (ink, ground)
    return Material(
        (0.95, 0.95, 0.95),
        1.0,
        texture=Texture(generate_printed_cloth, (sample_choice(rng, MOTIFS), *colors)),
        tile_size=0.3,
    )


def create_draped_cloth(
    rng: Rng, material: Material, size: Point, overhang: tuple[float, float], bend: float, rumple: float
) -> Mesh:
    """Cloth over a block of `size` (width, depth, height). `overhang` is the (side, front) drop."""
    width, depth, height = size
    side, foot = overhang
    fall = np.array([0.08, 0.17, 0.28, 0.5, 0.75, 1.0])
    xs = np.concatenate(
        [
            -width / 2 - side * fall[::-1],
            np.linspace(-1, 1, 3 + int(width / 0.055)) * width / 2,
            width / 2 + side * fall,
        ]
    )
    ys = np.linspace(-depth / 2, depth / 2, max(5, int(depth / 0.055)))
    x, y = np.meshgrid(xs, np.concatenate([-depth / 2 - foot * fall[::-1], ys]) if foot else ys)
    over_x, over_y = x - x.clip(-width / 2, width / 2), y - y.clip(min=-depth / 2)
    over = np.hypot(over_x, over_y) + 1e-9
    angle = np.minimum(over / bend, np.pi / 2)
    hang = over - angle * bend
    a, b, c, d = rng.uniform(0, 6, 4)
    out = bend * np.sin(angle) + hang * (0.09 + 0.07 * np.sin(17 * (x + y) + 2 * np.sin(5 * (x - y) + a)))
    creases = (1 - abs(np.sin(4 * x + 6 * y + b + 1.5 * np.sin(3 * x + c)))) ** 2
    creases += (1 - abs(np.sin(7 * x - 3 * y + d + 1.3 * np.sin(4 * y + a)))) ** 2 * 0.7
    z = height - bend * (1 - np.cos(angle)) - hang + rumple * creases * np.cos(angle)
    points = [x - over_x + over_x / over * out, y - over_y + over_y / over * out, z.clip(min=0.02)]
    return create_sheet(material, np.stack(points, axis=-1), np.stack([x, y], axis=-1))


def create_clock_face(rng: Rng, case: Material, radius: float, depth: float) -> Mesh:
    """A round clock about the Y axis, with its back at Y = 0."""
    inner, level = radius * 0.9, depth * 0.8
    body = revolve_profile(
        case, [(0, 0), (radius, 0), (radius, depth), (inner, depth), (inner, level)], sides=32
    )
    face = revolve_profile(
        Material(WHITE, 1.0, texture=Texture(generate_dial)), [(inner, level), (0, level)], sides=32
    )
    face = replace(face, uvs=face.vertices[:, :2] / (2 * inner) + 0.5)
    hours = rng.uniform(0, 12)
    hands = [
        create_box(
            RUBBER, (radius * 0.06, radius * length, 0.001), (0, radius * length * 0.4, level + lift), 0
        ).rotate_z(-angle_degrees)
        for length, angle_degrees, lift in ((0.55, hours * 30, 0.001), (0.8, hours * 360, 0.0025))
    ]
    return join_meshes(body, face, *hands).rotate_x(90)
