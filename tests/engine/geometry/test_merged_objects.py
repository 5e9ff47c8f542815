"""Several objects in one mesh, and single objects that are made of many components."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from assets_manifest.object_metadata import build_model
from assets_manifest.origins import BuiltinObject
from engine.scene_analysis.instances.merged_objects import has_several_objects

FAMILIES = ("bottle", "mug", "stool", "chair", "traffic cone", "suitcase", "teddy bear", "bicycle", "sofa")


def load_corners(family, seed=0, yaw=0.0):
    mesh = build_model(BuiltinObject(family, seed)).mesh
    return rotate_corners(mesh.vertices[mesh.triangles], yaw)


def rotate_corners(corners, yaw):
    return corners @ Rotation.from_euler("z", yaw, degrees=True).as_matrix().T


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_single_object_is_not_detected_as_merged(family):
    assert not any(has_several_objects(load_corners(family, seed, 37 * seed)) for seed in range(4))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("gap", [0.0, 0.01])
def test_adjacent_objects_are_detected_as_merged(family, gap):
    first, second = load_corners(family), load_corners(family, 1, 70)
    second = second * 0.8 * np.ptp(first[..., 2]) / np.ptp(second[..., 2])
    offset = first[..., 0].max() - second[..., 0].min() + gap
    assert has_several_objects(rotate_corners(np.concatenate([first, second + np.array([offset, 0, 0])]), 20))


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("offset", "yaw"), [((0, 0, 0.2), 0), ((0, 0, 1), 50), ((0.3, 0.2, 0), 0)])
@pytest.mark.parametrize("count", [2, 3])
def test_stacked_or_interlocked_copies_are_detected_as_merged(family, offset, yaw, count):
    step = np.ptp(load_corners(family), axis=(0, 1)) * offset
    copies = [load_corners(family, 0, index * yaw) + index * step for index in range(count)]
    assert has_several_objects(np.concatenate(copies).astype(np.float32))


def test_objects_sharing_an_edge_are_detected_as_merged():
    corners = trimesh.creation.cylinder(radius=0.03125, height=0.25, sections=16).triangles
    assert not has_several_objects(corners)
    assert has_several_objects(np.concatenate([corners, corners + np.array([0.0625, 0, 0])]))


@pytest.mark.parametrize("family", FAMILIES)
def test_objects_on_one_base_are_detected_as_merged(family):
    first = load_corners(family)
    width, depth, height = np.ptp(first, axis=(0, 1))
    base = trimesh.creation.box([4 * width, 2 * depth, 0.04 * height]).triangles
    assert not has_several_objects(np.concatenate([first, base]))
    second = 0.9 * first + np.array([1.3 * width, 0, 0])
    assert has_several_objects(np.concatenate([first, second, base]))


@pytest.mark.parametrize(("centers", "expected"), [([0.0], False), ([-0.5, 0.4], True)])
def test_objects_in_one_scanned_surface_are_detected_as_merged(centers, expected):
    x, y = np.mgrid[-1:1:41j, -1:1:41j]
    points = np.dstack([x, y, sum(np.hypot(x - center, y) < 0.25 for center in centers)])
    quads = np.stack([points[:-1, :-1], points[1:, :-1], points[1:, 1:], points[:-1, 1:]], axis=2)
    assert has_several_objects(quads[:, :, [0, 1, 2, 0, 2, 3]].reshape(-1, 3, 3)) == expected
