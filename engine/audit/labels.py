"""Checks a row's instruction and boxes against its geometry and images. Each audit yields fault messages."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, get_args

import numpy as np

from engine.arrays import Array
from engine.audit.checklists import find_checklist_faults
from engine.audit.images import DecodedImageCache
from engine.dataset.schema import COPY_ID_OFFSET
from engine.geometry.orbit import wrap_degrees
from engine.geometry.placement import VIEWS
from engine.imaging.encoding import decode_image
from engine.imaging.red_box import RED
from engine.instructions.camera import TEMPLATE
from engine.instructions.motion import Category
from engine.instructions.objects import MOVE_TEMPLATE, ROTATE_TEMPLATE

Row = dict[str, Any]
RowAudit = Callable[[Row], Iterable[str]]
SIDES = ("source", "target")
ANGLE_TOLERANCE_DEGREES, RELATIVE_DISTANCE_TOLERANCE = 1e-3, 1e-5
RED_TOLERANCE = 60  # in 8-bit levels; JPEG compression changes the color of a thin line
FRONT_BOTTOM_CORNERS, REAR_BOTTOM_CORNERS = [0, 4], [2, 6]  # indices into a 3D box's corners


def find_row_faults(row: Row, image_cache: DecodedImageCache, audits: Iterable[RowAudit]) -> Iterator[str]:
    if row["target_image"] is None:
        yield "target_image is null"
        return
    for side in SIDES:
        image, mask, camera = row[f"{side}_image"], row[f"{side}_mask"], row[f"{side}_camera"]
        if image and camera:
            matrix = camera["intrinsics"]
            if image_cache.get_size(image) != (round(2 * matrix[2]), round(2 * matrix[5])):
                yield f"the size of {side}_image differs from that of {side}_camera"
        if mask and row[f"{side}_box"] != image_cache.get_mask_box(mask):
            yield f"{side}_box differs from the bounding box of {side}_mask"
    for audit in audits:
        yield from audit(row)


def _audit_orbit_deltas(row: Row) -> Iterator[str]:
    source_pose, target_pose = (
        _compute_orbit_pose(row[f"{side}_camera"], row["focus_point"]) for side in SIDES
    )
    yaw, pitch, distance = (
        target_value - source_value
        for source_value, target_value in zip(source_pose, target_pose, strict=True)
    )
    if (
        max(abs(wrap_degrees(yaw - row["delta_yaw"])), abs(pitch - row["delta_pitch"]))
        > ANGLE_TOLERANCE_DEGREES
        or abs(distance - row["delta_distance"]) > RELATIVE_DISTANCE_TOLERANCE * source_pose[2]
    ):
        yield "delta_yaw, delta_pitch or delta_distance contradicts source_camera and target_camera"
    zoom = "in" if row["delta_distance"] < 0 else "out" if row["delta_distance"] > 0 else "unchanged"
    if row["instruction"] != TEMPLATE.format(yaw=row["delta_yaw"], pitch=row["delta_pitch"], zoom=zoom):
        yield "instruction does not match delta_yaw, delta_pitch and delta_distance"


def _compute_orbit_pose(camera: Row, focus: list[float]) -> tuple[float, float, float]:
    matrix = camera["world_to_camera"]
    x, y, z = (
        -(matrix[axis] * matrix[3] + matrix[4 + axis] * matrix[7] + matrix[8 + axis] * matrix[11])
        - focus[axis]
        for axis in range(3)
    )
    return math.degrees(math.atan2(x, -y)), math.degrees(math.atan2(z, math.hypot(x, y))), math.hypot(x, y, z)


def _audit_red_box(row: Row) -> Iterator[str]:
    if not _matches_template(row["instruction"], MOVE_TEMPLATE):
        yield "instruction does not match the move template"
    x0, y0, x1, y1 = row["target_box"]
    box = np.asarray(decode_image(row["source_image"]["bytes"]).convert("RGB"))[y0:y1, x0:x1]
    edges = box[0], box[-1], box[:, 0], box[:, -1]
    if any(np.abs(np.median(edge, axis=0) - RED).max() > RED_TOLERANCE for edge in edges):
        yield "source_image has no red box at target_box"


def _audit_canonical_view(row: Row) -> Iterator[str]:
    view = row["target_view"]
    if (
        view not in VIEWS
        or view == row["source_view"]
        or not _matches_template(row["instruction"], ROTATE_TEMPLATE, view)
    ):
        yield "target_view is unknown, equals source_view or does not match instruction"
        return
    corners = np.array(row["target_box_3d"])
    rightward, downward = corners[FRONT_BOTTOM_CORNERS].mean(axis=0) - corners[REAR_BOTTOM_CORNERS].mean(
        axis=0
    )
    is_side_visible = {
        "right": rightward > 0,
        "left": rightward < 0,
        "front": downward > 0,
        "rear": downward < 0,
    }
    # Perspective makes front and rear ambiguous in a diagonal view, so only left or right is checked.
    if not is_side_visible[view.removesuffix(" side").split()[-1]]:
        yield f"the orientation of target_box_3d contradicts target_view={view}"


def _matches_template(instruction: str, template: str, view: str = "") -> bool:
    prefix, suffix = template.format(subject="\0", view=view).split("\0")
    return instruction.startswith(prefix) and instruction.endswith(suffix)


def _audit_video_frames(row: Row) -> Iterator[str]:
    if not 0 <= row["source_time"] < row["target_time"]:
        yield "source_time is negative or not less than target_time"
    if row["instruction"] is not None and row["motion_category"] not in get_args(Category):
        yield "motion_category is not a known category"


def _audit_removed_instance(row: Row) -> Iterator[str]:
    if row["subject"] not in row["instruction"]:
        yield "instruction does not contain subject"
    if (
        not np.array_equal(_decode_pixels(row["instance_mask"]) == 1, _decode_pixels(row["source_mask"]) > 0)
        or row["target_box"]
    ):
        yield "source_mask differs from instance 1 of instance_mask, or target_box is not null"


def _audit_instance_count(row: Row) -> Iterator[str]:
    if row["answer"] != str(np.count_nonzero(np.unique(_decode_pixels(row["instance_mask"])))):
        yield "answer differs from the instance count of instance_mask"


def _audit_references(row: Row) -> Iterator[str]:
    visible_references = {
        int(instance_id) % COPY_ID_OFFSET
        for instance_id in np.unique(_decode_pixels(row["instance_mask"]))
        if instance_id
    }
    if visible_references != set(map(int, re.findall(r"[Ii]mage (\d+)", row["instruction"]))):
        yield "the references in instance_mask differ from those in instruction"
    referenced_numbers = visible_references.union(*(item["references"] for item in row["checklist"]))
    if not referenced_numbers <= set(range(1, len(row["reference_images"]) + 1)):
        yield "a reference number is out of range for reference_images"
    yield from find_checklist_faults(row, _decode_pixels(row["instance_mask"]))


def _decode_pixels(cell: Row) -> Array:
    return np.asarray(decode_image(cell["bytes"]))


# The audits that a task may declare. Runs store these names for their plugins' tasks.
AUDITS: dict[str, RowAudit] = {
    "orbit_deltas": _audit_orbit_deltas,
    "red_box": _audit_red_box,
    "canonical_view": _audit_canonical_view,
    "video_frames": _audit_video_frames,
    "removed_instance": _audit_removed_instance,
    "instance_count": _audit_instance_count,
    "references": _audit_references,
}
