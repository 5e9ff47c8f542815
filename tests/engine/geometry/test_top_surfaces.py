import numpy as np
import pytest

from engine.geometry.rays import RayCaster
from engine.geometry.surfaces import Part, Surfaces
from engine.geometry.top_surfaces import find_top_surface
from tests.support.boxes import OUTWARD_TRIANGLES, make_box

CHEST = make_box((-0.5, -0.3, 0), (0.5, 0.3, 0.6))


def find_top_of_boxes(*boxes, see_through=False):
    surfaces = Surfaces(
        np.concatenate([bounds.corners for bounds in boxes]).astype(np.float32),
        np.concatenate([OUTWARD_TRIANGLES + 8 * index for index in range(len(boxes))]),
        np.zeros(12 * len(boxes), np.int32),
        (Part(("thing",), 0, "", see_through),),
    )
    return find_top_surface(surfaces, RayCaster(surfaces))


def test_top_surface_of_box_spans_its_upper_face():
    top = find_top_of_boxes(CHEST)
    assert top.center == pytest.approx([0, 0, 0.6], abs=0.02)
    assert top.radius == pytest.approx(0.3, abs=0.02)


def test_top_surface_excludes_pin_thinner_than_ray_spacing():
    top = find_top_of_boxes(CHEST, make_box((0.0, 0.0, 0.6), (0.001, 0.001, 0.7)))
    assert 0.2 < top.radius < np.linalg.norm(top.center[:2]) + 0.01


def test_top_surface_bridges_gaps_between_slats():
    slats = [make_box((x, -0.3, 0.5), (x + 0.08, 0.3, 0.55)) for x in np.arange(-0.5, 0.5, 0.1)]
    assert find_top_of_boxes(make_box((-0.5, -0.3, 0), (-0.45, 0.3, 0.5)), *slats).radius > 0.27


def test_top_surface_excludes_crate_bottom_and_alpha_cutout():
    walls = [make_box((x, -0.3, 0), (x + 0.03, 0.3, 0.6)) for x in (-0.5, 0.47)]
    assert find_top_of_boxes(make_box((-0.5, -0.3, 0), (0.5, 0.3, 0.05)), *walls).radius < 0.03
    assert find_top_of_boxes(CHEST, see_through=True) is None
