import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from engine.geometry.fingerprint import compute_shape_fingerprint


def create_random_mesh(seed):
    rng = np.random.default_rng(seed)
    boxes = [
        trimesh.creation.box(rng.uniform(0.1, 1, 3)).apply_translation(rng.normal(size=3)) for _ in range(4)
    ]
    return trimesh.util.concatenate(boxes)


def get_fingerprint(mesh):
    return compute_shape_fingerprint(mesh.vertices.astype(np.float32), mesh.faces)


SYMMETRIC_MESHES = [
    trimesh.creation.box(),
    trimesh.creation.icosphere(2),
    trimesh.Trimesh([[0, 0, 0], [2, 0, 0], [2, 1, 0], [0, 1, 0]], [[0, 1, 2], [0, 2, 3]]),
]


@pytest.mark.parametrize("mesh", [*SYMMETRIC_MESHES, *map(create_random_mesh, range(10))])
def test_fingerprint_is_invariant_to_pose_unit_face_order_and_triangulation(mesh):
    rng = np.random.default_rng(0)
    copy = mesh.subdivide()
    vertices = (Rotation.random(rng=rng).apply(copy.vertices) + np.array([3, -2, 1])) * [-100, 100, 100]
    assert get_fingerprint(trimesh.Trimesh(vertices, rng.permutation(copy.faces))) == get_fingerprint(mesh)


def test_different_shapes_have_different_fingerprints():
    assert len({get_fingerprint(create_random_mesh(seed)) for seed in range(100)}) == 100
