"""Scenery and fragments are separated from a model's object, and no part of a true object is."""

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from engine.geometry.surfaces import Part, Surfaces
from engine.scene_analysis.objects.isolation import isolate_object


def make_box(size, x=0.0, y=0.0, z=0.0):
    """`z` is the level of its bottom."""
    return trimesh.creation.box(size).apply_translation((x, y, z + size[2] / 2))


def make_cylinder(diameter, height, z=0.0):
    return trimesh.creation.cylinder(diameter / 2, height, 16).apply_translation((0, 0, z + height / 2))


def make_sheet(profile, width):
    """Extrudes the (y, z) points of `profile` along x."""
    vertices = [(x, y, z) for y, z in profile for x in (-width / 2, width / 2)]
    faces = [np.add(face, 2 * row) for row in range(len(profile) - 1) for face in ((0, 1, 3), (0, 3, 2))]
    return trimesh.Trimesh(vertices, faces, process=False)


def make_plane(width, depth=None, z=0.0):
    return make_sheet([(-(depth or width) / 2, z), ((depth or width) / 2, z)], width)


def make_disc(diameter):
    cylinder = make_cylinder(diameter, 1, z=-1)
    return cylinder.submesh([cylinder.face_normals[:, 2] > 0.9])[0]


def make_table(width=1.6, height=0.75):
    legs = [make_box((0.06, 0.06, height), x * 0.45 * width, y * 0.4) for x in (-1, 1) for y in (-1, 1)]
    return [make_box((width, 1, 0.03), z=height), *legs]


def tilt_mesh(mesh, degrees):
    return mesh.copy().apply_transform(
        trimesh.transformations.rotation_matrix(np.radians(degrees), (1, 2, 0))
    )


def flip_faces(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces[:, ::-1], process=False)


def isolate_meshes(body, extras=(), name="mesh", see_through=False, true_size=None):
    """The selection, and the mask of the triangles of `body`. Without a `name`, all are one part."""
    mesh = trimesh.util.concatenate([*body, *extras])
    is_body = np.arange(len(mesh.faces)) < sum(len(body_mesh.faces) for body_mesh in body)
    parts = Part(("mesh",), 0, "", False), Part((name,), 1, "", see_through)
    part = (~is_body & (name != "mesh" or see_through)).astype(np.int32)
    surfaces = Surfaces(np.array(mesh.vertices, np.float32), np.array(mesh.faces, np.int32), part, parts)
    return isolate_object(surfaces, true_size)[0], is_body


CRATE = [make_box((0.6, 0.7, 0.5)), make_box((0.2, 0.2, 0.2), y=-0.45, z=0.2)]
FRAGMENT_SIZE = (0.004,) * 3
CURVE = [(2 + np.sin(angle), 1 - np.cos(angle)) for angle in np.linspace(0, np.pi / 2, 6)]
EXTRAS = {
    "plane": [make_plane(6)],
    "small plane": [make_plane(1.5)],
    "huge plane": [make_plane(1000)],
    "plane through the feet": [make_plane(6, z=0.02)],
    "plane far below": [make_plane(6, z=-0.5)],
    "rotated plane": [
        make_plane(5).apply_transform(trimesh.transformations.rotation_matrix(0.78, (0, 0, 1)))
    ],
    "subdivided plane": [make_plane(6).subdivide().subdivide().subdivide().subdivide().subdivide()],
    "disc": [make_disc(3)],
    "round slab": [make_cylinder(4, 0.05, z=-0.05)],
    "thin slab": [make_box((2, 2, 0.02), z=-0.02)],
    "thick slab": [make_box((5, 5, 0.2), z=-0.2)],
    "small thick slab": [make_box((2, 2, 0.22), z=-0.22)],
    "plane on a slope": [tilt_mesh(make_plane(6), 8)],
    "tiles": [make_box((0.98, 0.98, 0.02), x, y, -0.02) for x in range(-2, 3) for y in range(-2, 3)],
    "two planes": [make_plane(6, z=-0.01), make_plane(1.6)],
    "cyclorama": [make_sheet([(-3, 0), *CURVE, (3, 3)], 6)],
    "floor and wall": [make_plane(6), make_sheet([(2, 0), (2, 3)], 6)],
    "floor and wall slabs": [make_box((6, 6, 0.05), z=-0.05), make_box((6, 0.05, 3), y=2)],
    "wall": [make_sheet([(1, 0), (1, 3)], 4)],
    "room": [flip_faces(make_box((6, 6, 3)))],
    "dome and plane": [flip_faces(trimesh.creation.icosphere(2, 20)), make_plane(30)],
    "speck below": [make_box(FRAGMENT_SIZE, 2, 0, -1.5)],
    "speck just below": [make_box(FRAGMENT_SIZE, z=-0.04)],
    "speck above": [make_box(FRAGMENT_SIZE, z=3)],
    "speck far beside": [make_box(FRAGMENT_SIZE, x=500)],
    "fragment below": [make_box((0.06,) * 3, z=-0.4)],
    "cluster": [
        make_box((0.01,) * 3, *position) for position in np.random.default_rng(0).normal(-1, 0.05, (60, 3))
    ],
    "specks all around": [
        make_box(FRAGMENT_SIZE, *position) for position in 2 * trimesh.creation.icosphere(1).vertices
    ],
    "plane and specks": [
        make_plane(6),
        make_box(FRAGMENT_SIZE, 2, 0, -1.5),
        make_box(FRAGMENT_SIZE, 2, 2, 0),
    ],
}
OBJECTS = {
    "rug": [make_box((2, 3, 0.01)), make_box((0.1, 0.05, 0.001), z=0.01)],
    "flat rug": [make_plane(2, 3)],
    "table": make_table(),
    "table with a cup": [*make_table(), make_cylinder(0.08, 0.1, 0.78)],
    "low table with a vase": [*make_table(height=0.2), make_cylinder(0.15, 0.3, 0.23)],
    "wide low table with a tall vase": [
        make_box((2, 2, 0.03), z=0.22),
        *(make_box((0.06, 0.06, 0.22), x, y) for x in (-0.9, 0.9) for y in (-0.9, 0.9)),
        make_cylinder(0.2, 0.7, 0.25),
    ],
    "mattress with a pillow": [make_box((2, 2, 0.25)), make_box((0.6, 0.4, 0.15), z=0.25)],
    "statue on a plinth": [make_box((0.5, 0.5, 0.07)), make_box((0.2, 0.2, 0.6), z=0.07)],
    "apple on a cutting board": [make_box((0.3, 0.45, 0.02)), make_box((0.08,) * 3, z=0.02)],
    "lectern": [
        tilt_mesh(make_box((0.6, 0.5, 0.02)), 20).apply_translation((0, 0, 1)),
        make_cylinder(0.05, 1),
    ],
    "floor lamp": [make_cylinder(0.4, 0.005), make_cylinder(0.02, 1.5), make_cylinder(0.1, 0.2, 1.5)],
    "lamp on a flat disc": [make_disc(0.3), make_cylinder(0.02, 1.5), make_cylinder(0.1, 0.2, 1.5)],
    "cup on a plate": [make_cylinder(0.27, 0.004), make_cylinder(0.08, 0.09, 0.004)],
    "cup on a plate in centimetres": [make_cylinder(27, 0.4), make_cylinder(8, 9, 0.4)],
    "bottle on a tray in centimetres": [
        make_sheet([(-15, 5), (-15, 0), (15, 0), (15, 5)], 40),
        make_cylinder(7, 18),
    ],
    "lid with a knob": [make_cylinder(0.3, 0.004), make_cylinder(0.03, 0.03, 0.004)],
    "laptop": [make_box((0.33, 0.23, 0.008)), make_box((0.33, 0.005, 0.22), y=0.115)],
    "pair of shoes": [make_box((0.1, 0.3, 0.1), x) for x in (-0.2, 0.2)],
    "laptop and mouse": [make_box((0.33, 0.23, 0.02)), make_box((0.06, 0.1, 0.03), x=0.3)],
    "door": [make_box((1, 0.04, 2.1)), make_box((0.14, 0.06, 0.03), 0.35, -0.05, 1)],
    "case with contents": [make_box((2, 2, 2)), make_box((0.3, 0.3, 0.3))],
    "open box with contents": [flip_faces(make_box((0.4, 0.4, 0.3))), make_box((0.1, 0.1, 0.1))],
    "chain of beads": [
        make_box((0.5,) * 3),
        *(make_box(FRAGMENT_SIZE, z=z) for z in np.arange(0.5, 1, 0.006)),
    ],
    "feet": [
        make_box((1, 1, 1), z=0.02),
        *(make_box((0.02,) * 3, x, y) for x in (-0.4, 0.4) for y in (-0.4, 0.4)),
    ],
}


@pytest.mark.parametrize("kind", EXTRAS)
def test_scenery_and_strays_are_removed(kind):
    np.testing.assert_array_equal(*isolate_meshes(CRATE, EXTRAS[kind]))


@pytest.mark.parametrize("kind", OBJECTS)
def test_a_true_object_is_kept_whole(kind):
    assert isolate_meshes(OBJECTS[kind])[0].all()


@pytest.mark.parametrize("kind", ["table", "floor lamp", "laptop", "pair of shoes", "feet", "rug"])
def test_a_true_object_is_kept_whole_on_a_ground_plane(kind):
    np.testing.assert_array_equal(*isolate_meshes(OBJECTS[kind], [make_plane(12)]))


@pytest.mark.parametrize("sheet", [make_plane(2, 3), make_sheet([(0, 0), (0, 2)], 2)])
def test_flat_object_is_not_scenery_for_a_stray(sheet):
    np.testing.assert_array_equal(*isolate_meshes([sheet], [make_box(FRAGMENT_SIZE, y=0.5, z=0.5)]))


@pytest.mark.parametrize("evidence", [{"see_through": True}, {"name": "Shadow_01"}])
def test_a_shadow_card_is_removed_although_it_is_small(evidence):
    card = make_plane(0.75, 1.15, z=0.001).apply_translation((0, -0.1, 0))
    np.testing.assert_array_equal(*isolate_meshes(CRATE, [card], **evidence))


def test_a_small_object_is_separated_from_a_small_square_slab():
    np.testing.assert_array_equal(
        *isolate_meshes([make_cylinder(0.08, 0.1)], [make_box((0.5, 0.5, 0.04), z=-0.04)])
    )


@pytest.mark.parametrize("degrees", [0.3, 4, 25])
@pytest.mark.parametrize("kind", ["plane", "disc", "thick slab", "tiles"])
def test_tilted_ground_is_removed(kind, degrees):
    body, ground = ([tilt_mesh(mesh, degrees) for mesh in meshes] for meshes in (CRATE, EXTRAS[kind]))
    np.testing.assert_array_equal(*isolate_meshes(body, ground))


@pytest.mark.parametrize("degrees", [0, 6])
def test_uneven_ground_that_is_welded_to_a_scan_is_cut_off(degrees):
    scan = make_plane(4)
    for _ in range(6):
        scan = scan.subdivide()
    is_object = np.abs(scan.vertices[:, :2]).max(axis=1) < 0.3
    scan.vertices[:, 2] = np.where(is_object, 0.6, np.random.default_rng(0).uniform(0, 0.02, len(is_object)))
    selection, _ = isolate_meshes([tilt_mesh(scan, degrees)])
    assert selection[is_object[scan.faces].any(axis=1)].all()
    assert np.abs(scan.triangles[selection][..., :2]).max() < 0.4


def test_a_sloping_object_before_a_wall_is_not_leveled():
    mesh = trimesh.util.concatenate(
        [tilt_mesh(make_box((1, 1, 0.2)), 5), make_sheet([(1, 0), (1, 1.6)], 1.8)]
    )
    part = np.zeros(len(mesh.faces), np.int32)
    selection, rotation = isolate_object(
        Surfaces(mesh.vertices, mesh.faces, part, (Part(("mesh",), 0, "", False),))
    )
    assert selection.sum() == 12
    np.testing.assert_array_equal(rotation, np.eye(3))


def test_a_true_size_with_the_proportions_of_the_whole_file_keeps_its_base():
    assert isolate_meshes(CRATE, EXTRAS["thin slab"], true_size=(4, 4, 1.04))[0].all()
    np.testing.assert_array_equal(*isolate_meshes(CRATE, EXTRAS["thin slab"], true_size=(0.6, 0.9, 0.5)))


@given(
    size=st.tuples(*[st.floats(0.2, 2)] * 3),
    ratio=st.floats(4.1, 40),
    thickness=st.sampled_from([0, 0.002, 0.02]),
    offset=st.floats(-0.25, 0.25),
    unit=st.sampled_from([1.5, 100, 1000]),
)
def test_any_box_is_separated_from_any_wide_ground(size, ratio, thickness, offset, unit):
    width, depth = ratio * max(size), thickness * size[2]
    ground = make_box((width, width, depth), z=-depth) if thickness else make_plane(width)
    box = make_box(size, x=offset * width)
    np.testing.assert_array_equal(*isolate_meshes([box.apply_scale(unit)], [ground.apply_scale(unit)]))
