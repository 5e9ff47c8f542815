"""Converts a row's depth and normals to world space with the documented formulas."""

import numpy as np

from tests.support.runs import decode_image_cell


def compute_world_points(row, side):
    """(H, W, 3); NaN where the depth is 0."""
    depth, camera = decode_image_cell(row[f"{side}_depth"]), row[f"{side}_camera"]
    rows, columns = np.indices(depth.shape) + 0.5
    rays = (
        np.dstack([columns, rows, np.ones(depth.shape)])
        @ np.linalg.inv(np.reshape(camera["intrinsics"], (3, 3))).T
    )
    to_world = np.linalg.inv(np.reshape(camera["world_to_camera"], (4, 4)))
    return (rays * np.where(depth > 0, depth, np.nan)[..., None]) @ to_world[:3, :3].T + to_world[:3, 3]


def compute_world_normals(row, side):
    rotation = np.reshape(row[f"{side}_camera"]["world_to_camera"], (4, 4))[:3, :3]
    return (decode_image_cell(row[f"{side}_normal"]) / 127.5 - 1) @ rotation
