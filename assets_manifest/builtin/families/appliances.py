"""Small kitchen appliances."""

from assets_manifest.builtin.families.parts import (
    compute_rectangle_corners,
    create_handle,
    create_knob,
    sample_casing_material,
)
from assets_manifest.builtin.kit.boxes import create_box
from assets_manifest.builtin.kit.finishes import (
    BLACK,
    CHROME,
    DARK_GLASS,
    PORCELAIN,
    RUBBER,
    STEEL,
    WHITE_PAINT,
)
from assets_manifest.builtin.kit.mesh import join_meshes
from assets_manifest.builtin.kit.round_shapes import (
    create_cylinder,
    create_rod,
    create_sphere,
    create_tube,
    revolve_profile,
    smooth_path,
)
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice
from assets_manifest.builtin.model import Model, family, format_object_name
from assets_manifest.builtin.scene_types import KITCHEN, OFFICE
from assets_manifest.builtin.style import Style


@family("surface", (KITCHEN,), salience=0.3, fronted=True)
def build_toaster(rng: Rng, style: Style) -> Model:
    """A wide four-slot toaster, whose levers and dials make its front unambiguous."""
    body, width, height = (
        STEEL if sample_bernoulli(rng, 0.3) else sample_casing_material(rng),
        rng.uniform(0.27, 0.31),
        rng.uniform(0.17, 0.19),
    )
    x = width * 0.22
    controls = join_meshes(
        create_box(RUBBER, (0.008, 0.004, 0.07), (x, -0.125, 0.075), 0),
        create_box(BLACK, (0.042, 0.026, 0.014), (x, -0.136, 0.125), 0.005),
        create_knob(CHROME, 0.017, (x, -0.124, 0.048), 0.014),
        create_box(RUBBER, (0.028, 0.14, 0.002), (x, 0, height + 0.002), 0).repeat_at_offsets(
            [(-0.025, 0, 0), (0.025, 0, 0)]
        ),
    )
    return Model.create_from_parts(
        format_object_name(body, "toaster"),
        create_box(BLACK, (width - 0.02, 0.23, 0.02)),
        create_box(body, (width, 0.25, height - 0.012), (0, 0, 0.012), 0.032),
        create_box(CHROME, (width - 0.055, 0.18, 0.008), (0, 0, height - 0.005)),
        controls.add_mirror_copy(),
    )


@family("surface", (KITCHEN,), salience=0.45, fronted=True)
def build_microwave(rng: Rng, style: Style) -> Model:
    body, width, height = (
        sample_choice(rng, (STEEL, WHITE_PAINT, sample_casing_material(rng))),
        rng.uniform(0.45, 0.5),
        rng.uniform(0.26, 0.29),
    )
    x = width / 2 - 0.055
    return Model.create_from_parts(
        format_object_name(body, "microwave"),
        create_cylinder(RUBBER, 0.014, 0.012).repeat_at_offsets(
            compute_rectangle_corners(width - 0.08, 0.25)
        ),
        create_box(body, (width, 0.33, height), (0, 0, 0.01), 0.01),
        create_box(DARK_GLASS, (width - 0.13, 0.012, height - 0.05), (-0.048, -0.165, 0.035)),
        create_handle(CHROME, height - 0.1, (x - 0.075, -0.17, height / 2 + 0.01), True),
        create_box(DARK_GLASS, (0.07, 0.006, 0.03), (x, -0.165, height - 0.05)),
        create_knob(CHROME, 0.021, (x, -0.165, 0), 0.016).repeat_at_offsets([(0, 0, 0.075), (0, 0, 0.15)]),
    )


@family("surface", (KITCHEN, OFFICE), salience=0.35, fronted=True)
def build_coffee_machine(rng: Rng, style: Style) -> Model:
    body, width = (
        STEEL if sample_bernoulli(rng, 0.3) else sample_casing_material(rng),
        rng.uniform(0.19, 0.25),
    )
    return Model.create_from_parts(
        format_object_name(body, "coffee machine"),
        create_box(body, (width, 0.28, 0.045), bevel=0.012),
        create_box(body, (width - 0.002, 0.15, 0.26), (0, 0.064, 0.02), 0.012),
        create_box(body, (width, 0.26, 0.1), (0, 0.01, 0.22), 0.018),
        create_box(STEEL, (width - 0.03, 0.11, 0.006), (0, -0.072, 0.043)),
        create_cylinder(CHROME, 0.034, 0.05, (0, -0.065, 0.172)),
        create_rod(BLACK, (0, -0.09, 0.19), (0.03, -0.19, 0.185), 0.008, 0.012),
        create_cylinder(PORCELAIN, 0.022, 0.055, (0, -0.07, 0.049), top=0.032),
        create_knob(CHROME, 0.014, (0, -0.12, 0.27), 0.008).repeat_at_offsets(
            [(-0.05, 0, 0), (0, 0, 0), (0.05, 0, 0)]
        ),
    )


@family("surface", (KITCHEN,), salience=0.25)
def build_kettle(rng: Rng, style: Style) -> Model:
    body, height = (
        STEEL if sample_bernoulli(rng, 0.4) else sample_casing_material(rng),
        rng.uniform(0.18, 0.22),
    )
    outline = smooth_path([(0.08, 0.02), (0.086, 0.06), (0.06, height), (0, height + 0.008)])
    grip = smooth_path([(0, 0.05, height - 0.025), (0, 0.135, height), (0, 0.135, 0.06), (0, 0.075, 0.05)])
    return Model.create_from_parts(
        format_object_name(body, "kettle"),
        create_cylinder(BLACK, 0.084, 0.022),
        revolve_profile(body, outline),
        create_sphere(BLACK, 0.013, (0, 0, height + 0.015), 8),
        create_tube(BLACK, grip, 0.011),
        create_rod(body, (0, -0.055, height - 0.09), (0, -0.11, height - 0.025), 0.026, 0.012),
    )
