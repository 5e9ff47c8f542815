"""Objects with spoked or small wheels."""

import numpy as np

from assets_manifest.builtin.kit.boxes import create_box
from assets_manifest.builtin.kit.finishes import (
    BLACK,
    BLACK_SWATCH,
    BRIGHT_SWATCHES,
    LEATHERS,
    RUBBER,
    STEEL,
    WHITE_SWATCH,
    create_paint_material,
)
from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes
from assets_manifest.builtin.kit.outdoor_finishes import GALVANIZED, MULCH, create_worn_paint_material
from assets_manifest.builtin.kit.outlines import create_polygon, create_rounded_rectangle
from assets_manifest.builtin.kit.round_shapes import (
    create_cylinder,
    create_rod,
    create_sphere,
    create_tube,
    revolve_profile,
    smooth_path,
)
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice
from assets_manifest.builtin.kit.sheets import create_sheet
from assets_manifest.builtin.model import Model, family, format_object_name
from assets_manifest.builtin.scene_types import GARDEN, OUTDOOR_SCENE_TYPES, STREET
from assets_manifest.builtin.style import Style


def create_solid_wheel(hub: Material, radius: float, width: float) -> Mesh:
    """Standing on the origin, with its axle along X."""
    tire = create_cylinder(RUBBER, radius, width, (0, 0, -width / 2), bevel=width / 3)
    disc = create_cylinder(hub, radius * 0.58, width + 0.008, (0, 0, -width / 2 - 0.004))
    return join_meshes(tire, disc).rotate_y(90).translate(z=radius)


@family("floor", OUTDOOR_SCENE_TYPES, salience=0.8, fronted=True)
def build_bicycle(rng: Rng, style: Style) -> Model:
    enamel, radius = (
        create_paint_material(sample_choice(rng, (*BRIGHT_SWATCHES, WHITE_SWATCH, BLACK_SWATCH)), 0.25),
        0.345,
    )
    front, rear, crank = (0, -0.55, radius), (0, 0.53, radius), (0, 0.09, 0.28)
    head, crown, seat = (0, -0.36, 0.92), (0, -0.41, 0.75), (0, 0.24, 0.8)
    stays = [create_rod(enamel, start, (0.05, *rear[1:]), 0.011) for start in (crank, seat)]
    fork = create_tube(enamel, [crown, (0.05, -0.425, 0.7), (0.05, -0.51, 0.42), (0.05, *front[1:])], 0.014)
    bar = create_tube(STEEL, smooth_path([(0, -0.38, 1.03), (0.18, -0.39, 1.05), (0.25, -0.27, 1.05)]), 0.012)
    pedal = join_meshes(
        create_rod(STEEL, (0.06, 0, 0), (0.07, 0.1, -0.13), 0.011),
        create_box(BLACK, (0.09, 0.07, 0.02), (0.12, 0.1, -0.14)),
    )
    chain = [(0.05, 0.09, 0.375), (0.05, 0.53, 0.385), (0.05, 0.53, 0.305), (0.05, 0.09, 0.185)]
    parts = [
        _create_spoked_wheel(radius).repeat_at_offsets([front, rear]),
        *(create_rod(enamel, *ends, 0.02) for ends in ((crank, seat), (crank, crown), (crown, head))),
        create_rod(enamel, (0, -0.37, 0.88), seat if sample_bernoulli(rng, 0.6) else (0, 0.15, 0.48), 0.018),
        join_meshes(
            *stays, fork, bar, create_rod(RUBBER, (0.235, -0.3, 1.05), (0.28, -0.19, 1.05), 0.018)
        ).add_mirror_copy(),
        create_tube(STEEL, [head, (0, -0.335, 1.0), (0, -0.38, 1.03)], 0.014),
        create_rod(STEEL, seat, (0, 0.28, 0.94), 0.013),
        create_sphere(sample_choice(rng, LEATHERS), 1.0)
        .apply_scale(0.085, 0.09, 0.035)
        .translate(0, 0.32, 0.96),
        create_sphere(LEATHERS[2], 1.0).apply_scale(0.035, 0.13, 0.026).translate(0, 0.24, 0.96),
        create_cylinder(STEEL, 0.095, 0.008, (0, 0, 0.046)).rotate_y(90).translate(*crank),
        join_meshes(pedal, pedal.apply_scale(-1, -1, -1)).translate(*crank),
        create_tube(BLACK, chain, 0.006, 4),
    ]
    if sample_bernoulli(rng, 0.6):
        arc = np.radians(np.linspace(-10, 150, 12))[:, None]
        across = np.array([-0.028, 0.0, 0.028])
        guard_radius = radius + 0.025 - 0.5 * abs(across)
        guard = create_sheet(
            enamel,
            np.stack([across + 0 * arc, guard_radius * np.cos(arc), guard_radius * np.sin(arc)], axis=-1),
        )
        carrier = create_tube(BLACK, [(0.06, *rear[1:]), (0.06, 0.74, 0.76), (0.06, 0.26, 0.76)], 0.007, 6)
        parts += [guard.repeat_at_offsets([front, rear]), carrier.add_mirror_copy()]
    leaning = join_meshes(*parts).rotate_y(6)
    stand = create_rod(STEEL, (0.05, 0.3, 0.31), (0.26, 0.34, leaning.bounds.low[2] + 0.006), 0.009)
    return Model.create_from_parts(format_object_name(enamel, "bicycle"), leaning, stand)


@family("floor", (GARDEN,), salience=1.0, fronted=True)
def build_wheelbarrow(rng: Rng, style: Style) -> Model:
    material = (
        GALVANIZED
        if sample_bernoulli(rng, 0.3)
        else create_worn_paint_material(sample_choice(rng, BRIGHT_SWATCHES[:5]))
    )
    outline = create_rounded_rectangle(0.66, 0.9, 0.16)
    loop = np.concatenate([outline, outline[:1]])
    rings = [
        np.column_stack([loop * scale + (0, shift), np.full(len(loop), z)])
        for scale, shift, z in ((0.01, 0.06, 0.36), (0.55, 0.06, 0.36), (0.63, 0.06, 0.39), (1, 0, 0.62))
    ]
    shaft = [
        (0.05, -0.52, 0.19),
        (0.17, -0.1, 0.34),
        (0.22, 0.35, 0.36),
        (0.28, 0.68, 0.56),
        (0.29, 0.9, 0.6),
    ]
    leg = [(0.19, 0.02, 0.34), (0.25, 0.27, 0.016), (0.25, 0.35, 0.016), (0.22, 0.35, 0.36)]
    side = join_meshes(
        create_tube(BLACK, smooth_path(shaft), 0.016),
        create_tube(BLACK, leg, 0.016),
        create_rod(BLACK, shaft[0], (0.15, -0.38, 0.55), 0.009),
        create_rod(RUBBER, (0.285, 0.8, 0.582), (0.29, 0.93, 0.605), 0.022),
    )
    parts = [
        create_sheet(material, np.stack(rings)),
        create_tube(material, rings[-1], 0.012),
        side.add_mirror_copy(),
    ]
    if sample_bernoulli(rng, 0.5):
        parts.append(create_polygon(MULCH, outline * 0.85 + (0, 0.02), 0.53))
    wheel = create_solid_wheel(create_paint_material(BRIGHT_SWATCHES[0]), 0.19, 0.08).translate(y=-0.52)
    return Model.create_from_parts(format_object_name(material, "wheelbarrow"), *parts, wheel)


@family("floor", (GARDEN,), salience=0.9, fronted=True)
def build_lawn_mower(rng: Rng, style: Style) -> Model:
    shell = create_paint_material(sample_choice(rng, (BRIGHT_SWATCHES[0], *BRIGHT_SWATCHES[2:5])), 0.3)
    handle = [(0.21, 0.2, 0.18), (0.22, 0.8, 0.85), (0.22, 0.92, 0.98), (0, 0.92, 0.98)]
    side = join_meshes(
        create_solid_wheel(STEEL, 0.085, 0.05).translate(0.26, -0.28),
        create_solid_wheel(STEEL, 0.11, 0.05).translate(0.26, 0.22),
        create_tube(BLACK, smooth_path(handle), 0.012),
    )
    return Model.create_from_parts(
        format_object_name(shell, "lawn mower"),
        create_box(shell, (0.47, 0.72, 0.14), (0, -0.03, 0.05), 0.06),
        create_cylinder(BLACK, 0.15, 0.12, (0, -0.08, 0.18), bevel=0.02),
        create_box(shell, (0.3, 0.36, 0.09), (0, -0.08, 0.28), 0.04),
        create_cylinder(BLACK, 0.09, 0.02, (0, -0.1, 0.365)),
        create_box(RUBBER, (0.37, 0.42, 0.26), (0, 0.5, 0.12), 0.06),
        create_rod(BLACK, (-0.215, 0.62, 0.65), (0.215, 0.62, 0.65), 0.009),
        side.add_mirror_copy(),
    )


@family("floor", (STREET, GARDEN), salience=0.7, fronted=True)
def build_wheelie_bin(rng: Rng, style: Style) -> Model:
    colors = (("green", "#2f6339"), ("blue", "#25518f"), ("dark grey", "#3c3e41"), ("brown", "#5d402c"))
    plastic = create_worn_paint_material(sample_choice(rng, colors))
    body = create_box(plastic, (0.54, 0.62, 0.98), bevel=0.05)
    taper = 0.78 + 0.22 * body.vertices[:, 2:] / 0.98
    vertices = body.vertices * np.where((1, 1, 0), taper, 1)
    return Model.create_from_parts(
        format_object_name(plastic, "wheelie bin"),
        Mesh.create_from_arrays(plastic, vertices, body.normals, body.uvs, body.triangles),
        create_box(plastic, (0.58, 0.66, 0.05), (0, 0, 0.92), 0.015),
        create_box(plastic.scale_color(0.8), (0.58, 0.68, 0.05), (0, -0.01, 0.975), 0.024),
        create_box(plastic.scale_color(0.8), (0.44, 0.5, 0.04), (0, -0.01, 1.0), 0.019),
        create_box(plastic, (0.03, 0.12, 0.05), (0.21, 0.36, 0.96)).add_mirror_copy(),
        create_rod(plastic, (-0.23, 0.4, 0.99), (0.23, 0.4, 0.99), 0.015),
        create_solid_wheel(BLACK, 0.11, 0.05).translate(0.255, 0.24).add_mirror_copy(),
    )


def _create_spoked_wheel(radius: float) -> Mesh:
    """About the origin, with its axle along X."""
    angles = np.linspace(-np.pi, np.pi, 7)
    section = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    return join_meshes(
        revolve_profile(RUBBER, section * 0.02 + (radius - 0.02, 0), sides=32),
        revolve_profile(STEEL, section * 0.013 + (radius - 0.045, 0), sides=32),
        create_tube(STEEL, [(0.02, 0.025, 0), (radius - 0.045, 0, 0)], 0.0022, 3).repeat_radially(20),
        create_cylinder(STEEL, 0.028, 0.1, (0, 0, -0.05)),
    ).rotate_y(90)
