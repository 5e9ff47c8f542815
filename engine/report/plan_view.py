"""Builds the top-down view of a rejected camera pose and the other poses of its job."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import Array

EXTENT_TO_DISTANCE_RATIO = 1.5  # the view's half width, divided by the camera-to-subject distance
DEFAULT_EXTENT = 3.0  # half width in scene units, for a camera that has no subject
MAX_POINT_COUNT = 240
MIN_SUBJECT_POSE_COUNT = 40  # from this count, poses around other subjects are omitted


def build_plan_view(reject: dict[str, Any], other_rejects: pa.Table) -> dict[str, Any] | None:
    """Coordinates run from -100 to 100, with y up, centered on the subject, or on the camera if none."""
    pose = reject["pose"]
    if not pose or not pose["intrinsics"][0]:
        return None
    matrix = np.reshape(pose["world_to_camera"], (1, 4, 4))
    position, forward = _compute_camera_positions(matrix)[0], matrix[0, 2, :3]
    center = position + (pose["distance"] or 0) * forward
    extent = EXTENT_TO_DISTANCE_RATIO * pose["distance"] if pose["distance"] else DEFAULT_EXTENT

    other_rejects = other_rejects.filter((pc.field("job") == reject["job"]) & pc.field("pose").is_valid())
    same_subject_rejects = other_rejects.filter(pc.field("subject") == (reject["subject"] or ""))
    other_rejects = (
        same_subject_rejects if len(same_subject_rejects) >= MIN_SUBJECT_POSE_COUNT else other_rejects
    )
    matrices = pc.list_flatten(pc.struct_field(other_rejects["pose"], "world_to_camera")).to_numpy()
    coordinates = np.round(
        100 * (_compute_camera_positions(matrices.reshape(-1, 4, 4)) - center)[:, :2] / extent
    )
    is_in_view = (np.abs(coordinates) <= 100).all(axis=1)
    has_same_reason = pc.equal(other_rejects["reason"], reject["reason"]).to_numpy()
    passed_gate = pc.not_equal(other_rejects["stage"], "gate").to_numpy()
    points_by_kind = {}
    for kind, is_member in {
        "other": ~has_same_reason & ~passed_gate,
        "passed": passed_gate,
        "alike": has_same_reason,
    }.items():
        points = coordinates[is_member & is_in_view].astype(int)
        points_by_kind[kind] = points[:: 1 + int(is_in_view.sum()) // MAX_POINT_COUNT].tolist()
    return {
        "camera": np.round(100 * (position - center)[:2] / extent).tolist(),
        "heading": round(float(np.degrees(np.arctan2(forward[1], forward[0])))),
        "fov": round(float(np.degrees(2 * np.arctan(pose["intrinsics"][2] / pose["intrinsics"][0])))),
        "pitch": round(float(np.degrees(np.arcsin(np.clip(-forward[2], -1, 1))))),
        "distance": pose["distance"],
        "dots": points_by_kind,
    }


def _compute_camera_positions(world_to_camera: Array) -> Array:
    return -np.einsum("nji,nj->ni", world_to_camera[:, :3, :3], world_to_camera[:, :3, 3])
