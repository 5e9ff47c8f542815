import numpy as np
import pytest

from assets_manifest.builtin.kit.boxes import create_box, create_cushion
from assets_manifest.builtin.kit.finishes import BLACK
from assets_manifest.builtin.kit.outlines import (
    create_polygon,
    create_prism,
    create_rounded_rectangle,
    extrude_side_profile,
)
from assets_manifest.builtin.kit.round_shapes import create_cylinder, create_rod, create_sphere
from engine.geometry.surfaces import compute_area_vectors

L_SHAPE = [(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)]
SOLIDS = {
    "box": (create_box(BLACK, (1, 2, 3), bevel=0), 6),
    "bevelled box": (create_box(BLACK, (1, 2, 3), (5, 0, 1), 0.03), 6),
    "mirrored box": (create_box(BLACK, (1, 2, 3)).rotate_z(30).apply_scale(-1, 1, 1), 6),
    "cushion": (create_cushion(BLACK, (1, 2, 0.5), puff=0.01), 1),
    "cylinder": (create_cylinder(BLACK, 1, 2).rotate_x(40), 2 * np.pi),
    "ball": (create_sphere(BLACK, 1, sides=40), 4 / 3 * np.pi),
    "rod": (create_rod(BLACK, (0, 0, 0), (1, 2, 2), 0.1), 3 * 2 * 2**0.5 * 0.01),  # an octagon
    "concave prism": (create_prism(BLACK, L_SHAPE, 0.5), 1.5),
    "rounded prism": (create_prism(BLACK, create_rounded_rectangle(2, 1, 0.1), 1), 2),
    "side profile": (extrude_side_profile(BLACK, L_SHAPE, 2), 6),
}


@pytest.mark.parametrize(("mesh", "volume"), SOLIDS.values(), ids=SOLIDS)
def test_solids_are_closed_with_outward_normals(mesh, volume):
    corners = mesh.vertices[mesh.triangles]
    areas = compute_area_vectors(corners)
    assert abs(areas.sum(axis=0)).max() < 1e-6
    assert (areas * corners[:, 0]).sum() / 3 == pytest.approx(volume, rel=0.04)
    assert ((areas * mesh.normals[mesh.triangles].sum(axis=1)).sum(axis=1) >= -1e-12).all()


def test_box_position_is_bottom_center():
    bounds = create_box(BLACK, (1, 2, 3), (10, 20, 30), 0.1).bounds
    assert [*bounds.low, *bounds.high] == pytest.approx([9.5, 19, 30, 10.5, 21, 33])


def test_clockwise_outline_raises_value_error():
    with pytest.raises(ValueError, match="counterclockwise"):
        create_polygon(BLACK, create_rounded_rectangle(1, 1, 0.1)[::-1])
