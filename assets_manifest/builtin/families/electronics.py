"""Electronic devices."""

from assets_manifest.builtin.families.parts import create_clock_face, create_knob, sample_casing_material
from assets_manifest.builtin.kit.boxes import create_box
from assets_manifest.builtin.kit.finishes import (
    BLACK,
    BRASS,
    CHROME,
    DARK_GLASS,
    LEATHERS,
    NEUTRAL_SWATCHES,
    PAPER,
    RUBBER,
    STEEL,
    WHITE_PAINT,
    create_fabric_material,
    create_paint_material,
)
from assets_manifest.builtin.kit.image_textures import create_screen_material, generate_keyboard_keys
from assets_manifest.builtin.kit.material import Material, Texture
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes
from assets_manifest.builtin.kit.round_shapes import (
    create_cylinder,
    create_rod,
    create_sphere,
    create_tube,
    revolve_profile,
    smooth_path,
)
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice, sample_integer
from assets_manifest.builtin.kit.sheets import create_panel
from assets_manifest.builtin.model import Hinge, Model, family, format_object_name
from assets_manifest.builtin.scene_types import (
    BEDROOM,
    LIVING_ROOM,
    NON_KITCHEN_ROOMS,
    OFFICE,
    ROOMS,
    SITTING_ROOMS,
)
from assets_manifest.builtin.style import Style

SILVER = create_paint_material(("silver", "#b4b6ba"), 0.3)
KEYS_MATERIAL = Material((0.07, 0.07, 0.075), 0.42, texture=Texture(generate_keyboard_keys))


@family("surface", (LIVING_ROOM, BEDROOM), salience=0.6, fronted=True)
def build_television(rng: Rng, style: Style) -> Model:
    width = rng.uniform(0.95, 1.35)
    foot = create_tube(
        BLACK, [(width * 0.36, -0.1, 0.007), (width * 0.35, 0, 0.07), (width * 0.36, 0.1, 0.007)], 0.008
    )
    return Model.create_from_parts(
        "television", _build_display(rng, BLACK, width, 0.35, False).translate(z=0.06), foot.add_mirror_copy()
    )


@family("surface", (OFFICE,), salience=0.5, fronted=True)
def build_monitor(rng: Rng, style: Style) -> Model:
    body = sample_choice(rng, (BLACK, SILVER))
    return Model.create_from_parts(
        "computer monitor",
        create_box(body, (0.23, 0.17, 0.012), (0, 0.02, 0), 0.005),
        create_box(body, (0.06, 0.02, 0.28), (0, 0.05, 0.005)),
        _build_display(rng, body, rng.uniform(0.53, 0.64), 0.65, True).rotate_x(-4).translate(z=0.12),
    )


@family("surface", (OFFICE,), salience=0.0)
def build_keyboard(rng: Rng, style: Style) -> Model:
    body = sample_choice(rng, (BLACK, SILVER))
    mouse = create_box(body, (0.06, 0.1, 0.032), (0.28, 0, 0), 0.025)
    return Model.create_from_parts(
        "keyboard and mouse", create_box(body, (0.38, 0.13, 0.014)), _build_keys(0.365, 0.115, 0.0145), mouse
    )


@family("surface", ROOMS, salience=0.4, fronted=True)
def build_laptop(rng: Rng, style: Style) -> Model:
    body, width = sample_choice(rng, (SILVER, SILVER, BLACK)), rng.uniform(0.31, 0.36)
    lid = join_meshes(
        create_box(body, (width, 0.006, 0.22)),
        _build_screen(rng, width - 0.018, 0.195, 0.75, True).translate(0, -0.0035, 0.015),
    )
    recline = rng.uniform(10, 25)
    lid = lid.rotate_x(-recline).translate(0, 0.11, 0.011)
    return Model.create_from_parts(
        format_object_name(body, "laptop"),
        create_box(body, (width, 0.225, 0.014), bevel=0.005),
        _build_keys(width - 0.04, 0.105, 0.0145).translate(y=0.035),
        create_box(body.scale_color(0.75), (0.11, 0.07, 0.001), (0, -0.066, 0.0136), 0),
        lid,
        hinges=(Hinge("lid", lid, (0, 0.11, 0.016), (1, 0, 0), (recline - 45, recline + 88)),),
    )


@family("surface", ROOMS, salience=0.35, fronted=True)
def build_radio(rng: Rng, style: Style) -> Model:
    body, width, height = (
        style.wood if sample_bernoulli(rng, 0.35) else sample_casing_material(rng),
        rng.uniform(0.26, 0.34),
        rng.uniform(0.16, 0.19),
    )
    x, strap = width * 0.27, width * 0.36
    return Model.create_from_parts(
        format_object_name(body, "radio"),
        create_box(body, (width, 0.12, height), bevel=0.022),
        create_box(
            create_fabric_material(sample_choice(rng, NEUTRAL_SWATCHES)),
            (width * 0.46, 0.01, height - 0.05),
            (-width * 0.19, -0.058, 0.025),
        ),
        create_box(PAPER, (width * 0.3, 0.008, 0.04), (x, -0.058, height - 0.07)),
        create_box(
            create_paint_material(("red", "#c02018")),
            (0.003, 0.002, 0.034),
            (x + 0.01, -0.0625, height - 0.067),
            0,
        ),
        create_knob(CHROME, 0.016, (x, -0.06, 0.05), 0.014).repeat_at_offsets(
            [(-0.023, 0, 0), (0.023, 0, 0)]
        ),
        create_tube(
            LEATHERS[1],
            smooth_path(
                [
                    (side * strap, 0, height + up)
                    for side, up in ((-1, -0.005), (-1, 0.05), (1, 0.05), (1, -0.005))
                ]
            ),
            0.006,
        ),
        create_rod(CHROME, (x, 0.04, height - 0.005), (x - 0.1, 0.045, height + 0.15), 0.0025),
    )


@family("surface", SITTING_ROOMS, salience=0.25, fronted=True)
def build_speaker(rng: Rng, style: Style) -> Model:
    body, height = sample_choice(rng, (style.wood, style.wood, BLACK, WHITE_PAINT)), rng.uniform(0.26, 0.32)
    cone = join_meshes(
        revolve_profile(STEEL, [(0.066, 0), (0.064, 0.006), (0.058, 0.006)]),
        revolve_profile(
            RUBBER,
            [(0.058, 0.006), (0.053, 0.011), (0.048, 0.006), (0.018, 0.001), (0.011, 0.007), (0, 0.009)],
        ),
    ).rotate_x(90)
    return Model.create_from_parts(
        format_object_name(body, "speaker"),
        create_box(body, (0.17, 0.2, height), bevel=0.008),
        cone.translate(0, -0.1, 0.095),
        cone.apply_scale(0.48, 1, 0.48).translate(0, -0.1, height - 0.06),
        create_box(BLACK, (0.06, 0.006, 0.04), (0, 0.1, 0.04)),
    )


@family("surface", NON_KITCHEN_ROOMS, salience=0.1, fronted=True)
def build_camera(rng: Rng, style: Style) -> Model:
    plate, length = sample_choice(rng, (STEEL, BLACK)), rng.uniform(0.045, 0.075)
    return Model.create_from_parts(
        "camera",
        create_box(plate, (0.14, 0.044, 0.082), bevel=0.007),
        create_box(sample_choice(rng, LEATHERS), (0.142, 0.047, 0.054), (0, 0, 0.008), 0.008),
        create_box(plate, (0.042, 0.046, 0.03), (0.006, 0, 0.073), 0.008),
        create_cylinder(STEEL, 0.011, 0.01).repeat_at_offsets([(-0.048, 0, 0.081), (0.05, 0, 0.081)]),
        create_knob(BLACK, 0.032, (0.006, -0.02, 0.04), length),
        create_knob(STEEL, 0.0335, (0.006, -0.008 - length, 0.04), 0.006),
        create_knob(DARK_GLASS, 0.024, (0.006, -0.02 - length, 0.04), 0.002),
        create_box(DARK_GLASS, (0.07, 0.003, 0.044), (0.01, 0.024, 0.013), 0),
    )


@family("surface", NON_KITCHEN_ROOMS, salience=0.15, fronted=True, category="clock")
def build_alarm_clock(rng: Rng, style: Style) -> Model:
    body, radius = sample_casing_material(rng), rng.uniform(0.055, 0.068)
    bell = revolve_profile(
        sample_choice(rng, (body, BRASS)),
        smooth_path([(0.028, 0), (0.026, 0.018), (0, 0.02)]),
        (0, 0, radius + 0.004),
        14,
    )
    foot = create_rod(
        CHROME, (radius * 0.5, -0.042, -radius * 0.7), (radius * 0.75, -0.048, -radius - 0.012), 0.004
    )
    prop = create_rod(CHROME, (0, -0.01, -radius * 0.7), (0, 0.012, -radius - 0.012), 0.004)
    sides = join_meshes(bell.rotate_y(32).translate(y=-0.025), foot).add_mirror_copy()
    return Model.create_from_parts(
        format_object_name(body, "alarm clock"), create_clock_face(rng, body, radius, 0.05), sides, prop
    )


@family("surface", (OFFICE,), salience=0.35, fronted=True)
def build_printer(rng: Rng, style: Style) -> Model:
    body, height = sample_choice(rng, (WHITE_PAINT, BLACK)), rng.uniform(0.16, 0.22)
    return Model.create_from_parts(
        format_object_name(body, "printer"),
        create_box(body, (0.4, 0.28, height), bevel=0.018),
        create_box(SILVER.scale_color(0.3), (0.38, 0.22, 0.014), (0, 0.02, height - 0.004)),
        create_box(RUBBER, (0.26, 0.01, 0.06), (0, -0.137, 0.035)),
        create_box(body, (0.24, 0.08, 0.008), (0, -0.17, 0.04)),
        create_box(PAPER, (0.21, 0.08, 0.003), (0, -0.175, 0.0485), 0),
        create_box(DARK_GLASS, (0.09, 0.008, 0.035), (-0.12, -0.139, height - 0.055)),
    )


@family("surface", SITTING_ROOMS, salience=0.3, fronted=True, category="fan")
def build_desk_fan(rng: Rng, style: Style) -> Model:
    body, radius = sample_casing_material(rng), rng.uniform(0.115, 0.14)
    wire = create_tube(
        CHROME,
        [
            (0, 0.02, 0.045),
            (0, radius * 0.75, 0.04),
            (0, radius, 0),
            (0, radius * 0.75, -0.035),
            (0, 0.03, -0.04),
        ],
        0.0012,
        3,
    )
    blade = (
        create_sphere(body, 1, sides=8)
        .apply_scale(radius * 0.3, radius * 0.42, 0.003)
        .rotate_y(20)
        .translate(y=radius * 0.5)
    )
    hoop = revolve_profile(
        body, [(radius, -0.005), (radius + 0.004, 0), (radius, 0.005), (radius, -0.005)], sides=28
    )
    hub = join_meshes(
        create_cylinder(body, 0.025, 0.05), create_cylinder(body, 0.042, 0.09, (0, 0, -0.11), bevel=0.015)
    )
    head = (
        join_meshes(wire.repeat_radially(20), blade.repeat_radially(4), hoop, hub)
        .rotate_x(90)
        .translate(0, -0.05, radius + 0.1)
    )
    stand = create_rod(body, (0, 0.02, 0.01), (0, 0.02, radius + 0.08), 0.016)
    return Model.create_from_parts(
        format_object_name(body, "desk fan"), create_cylinder(body, 0.085, 0.025, bevel=0.01), stand, head
    )


def _build_display(rng: Rng, body: Material, width: float, on_probability: float, desktop: bool) -> Mesh:
    height = width * 0.575
    return join_meshes(
        create_box(body, (width, 0.018, height)),
        create_box(body, (width * 0.6, 0.035, height * 0.55), (0, 0.018, height * 0.1), 0.012),
        _build_screen(rng, width - 0.018, height - 0.026, on_probability, desktop).translate(
            0, -0.0095, 0.017
        ),
    )


def _build_screen(rng: Rng, width: float, height: float, on_probability: float, desktop: bool) -> Mesh:
    return create_panel(
        create_screen_material(sample_integer(rng, 0, 999), desktop)
        if sample_bernoulli(rng, on_probability)
        else DARK_GLASS,
        width,
        height,
    )


def _build_keys(width: float, depth: float, z: float) -> Mesh:
    return create_panel(KEYS_MATERIAL, width, depth).rotate_x(-90).translate(0, -depth / 2, z)
