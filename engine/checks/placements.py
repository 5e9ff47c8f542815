"""Gate checks for objects: ray casts that reject a placement before it is rendered."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Array
from engine.core.check import Check
from engine.geometry.box import Box
from engine.geometry.camera import Camera
from engine.geometry.ground import Ground, compute_box_overlaps, compute_segment_intersections, stack_boxes
from engine.geometry.intersection import do_meshes_intersect
from engine.geometry.placement import ObjectHull, Placement

RESTING_TOLERANCE = 0.03  # of an object's radius: slightly above the limit of GroundGapCheck
MAX_GRASS_HEIGHT_METERS = 0.12  # outdoors, an object may stand in grass and weeds of this height
CONTACT_HEIGHT = 0.1  # of its radius: hull vertices below this height are its contact points


@dataclass(frozen=True, eq=False)
class PlacementCandidate:
    """An object at one position and scale, with a placement for every yaw to be rendered."""

    ground: Ground
    camera: Camera
    shape: ObjectHull
    placements: tuple[Placement, ...]
    partners: tuple["PlacementCandidate", ...] = ()  # the candidates that it would be moved from or to

    def transform_points(self, points: Array) -> Array:
        """(placements, N, 3) world positions of (N, 3) points of the object."""
        return np.stack([placement.transform_to_world(points) for placement in self.placements])

    @cached_property
    def hulls(self) -> Array:
        return self.transform_points(self.shape.hull)

    @cached_property
    def probes(self) -> Array:
        return self.transform_points(self.shape.probes).reshape(-1, 3)

    @cached_property
    def bounds(self) -> Box:
        return Box.create_from_points(self.hulls.reshape(-1, 3))

    @cached_property
    def image_boxes(self) -> Array:
        """(placements, 2, 2): the top-left and bottom-right pixel coordinates of each placement."""
        pixels, depth = self.camera.project(self.hulls)
        pixels[depth <= 0] = -self.camera.width
        return np.stack([pixels.min(axis=1), pixels.max(axis=1)], axis=1)


class FrameMarginCheck(Check[PlacementCandidate]):
    name, limit, reason = "frame_margin", 0.02, "object_cut_off"
    score_description = "The margin between the object and the edge, as a fraction of the image."
    meaning = "The object reached the edge of the image. The score is the share of the image left free."
    advice = "A squarer `--size` leaves more room for tall and wide objects."
    stage = "gate"

    def measure(self, candidate: PlacementCandidate) -> float:
        fractions = candidate.image_boxes / (candidate.camera.width, candidate.camera.height)
        return float(min(fractions.min(), 1 - fractions.max()))


class ObjectSizeCheck(Check[PlacementCandidate]):
    name, limit, reason = "object_size", 0.13, "object_too_small"
    max_score = math.inf
    score_description = "The object's longer side divided by the image's shorter side."
    meaning = "The object was too small. The score is its longer side over the image's shorter side."
    advice = "Check the object's `size` in its manifest."
    stage = "gate"

    def measure(self, candidate: PlacementCandidate) -> float:
        sides = candidate.image_boxes[:, 1] - candidate.image_boxes[:, 0]
        return float(sides.max(axis=1).min() / min(candidate.camera.width, candidate.camera.height))


class MoveOverlapCheck(Check[PlacementCandidate]):
    name, limit, is_upper_bound, reason = "move_overlap", 0.35, True, "move_too_short"
    score_description = "The overlap between the start and the destination."
    meaning = "The destination overlapped the start too much to read as a move."
    advice = "Long objects overlap their own start most often."
    stage = "gate"

    def measure(self, candidate: PlacementCandidate) -> float:
        box, fractions = candidate.image_boxes[0], [0.0]
        for partner_box in (partner.image_boxes[0] for partner in candidate.partners):
            overlap_area = (
                (np.minimum(box[1], partner_box[1]) - np.maximum(box[0], partner_box[0])).clip(min=0).prod()
            )
            fractions.append(
                overlap_area / min((corners[1] - corners[0]).prod() for corners in (box, partner_box))
            )
        return max(fractions)


class GroundGapCheck(Check[PlacementCandidate]):
    name, limit, is_upper_bound, reason = "ground_gap", 0.025, True, "not_standing"
    max_score = math.inf
    score_description = "The widest gap under the object, divided by its radius."
    meaning = "The object would float or sink. The score is the widest gap under it, over its radius."
    advice = "Use `--backgrounds` with wide, level floors and tables."
    stage = "gate"

    def measure(self, candidate: PlacementCandidate) -> float:
        footprint_points = candidate.transform_points(candidate.shape.footprint).reshape(-1, 3)
        gaps = np.abs(
            candidate.ground.measure_heights(footprint_points, candidate.bounds.high[2])
            - footprint_points[:, 2]
        )
        return min(float(gaps.max()) / candidate.shape.radius, 1.0)


class GroundSupportCheck(Check[PlacementCandidate]):
    name, limit, reason = "ground_support", 0.95, "off_the_ground"
    score_description = (
        "The fraction of the object's contact points that lie on a photograph's ground. It is 1 on other "
        "backgrounds."
    )
    meaning = "The object would hang against a wall or furniture of the photograph, not stand on its ground."
    advice = "Use photographs with more free ground at the bottom."
    stage = "gate"

    def measure(self, candidate: PlacementCandidate) -> float:
        mask, shape = candidate.ground.image_mask, candidate.shape
        if mask is None:
            return 1.0
        is_contact = shape.hull[:, 2] <= shape.box.low[2] + CONTACT_HEIGHT * shape.radius
        contacts = shape.hull[is_contact] * [1, 1, 0]
        points = np.concatenate([contacts, (contacts + contacts.mean(axis=0)) / 2])
        pixels, _ = candidate.camera.project(candidate.transform_points(points))
        x, y = np.moveaxis(pixels.clip(0, np.subtract(candidate.camera.size, 1)).astype(int), -1, 0)
        return float(mask[y, x].mean(axis=1).min())


class FreeSpaceCheck(Check[PlacementCandidate]):
    name, limit, reason = "free_space", 1.0, "object_intersects"
    score_description = "1 if the object intersects no wall and no other object."
    meaning = "The object would reach into a wall or another object."
    advice = "Use emptier `--backgrounds`, or check the object's `size` in its manifest."
    stage = "gate"
    is_relaxable = False

    def measure(self, candidate: PlacementCandidate) -> float:
        if compute_box_overlaps(stack_boxes(candidate.ground.obstacles), candidate.bounds).any():
            return 0.0
        shape, ground = candidate.shape, candidate.ground
        grass_height = (
            0
            if ground.scene.indoors or ground.table_index is not None
            else MAX_GRASS_HEIGHT_METERS * ground.scene.units_per_meter
        )
        for placement in candidate.placements:
            tolerance = max(RESTING_TOLERANCE * shape.radius * placement.scale, grass_height)
            if do_meshes_intersect(shape.collision_mesh, ground.collision_mesh, tolerance, placement.matrix):
                return 0.0
        return 1.0


class ObjectOcclusionCheck(Check[PlacementCandidate]):
    name, limit, reason = "object_unblocked", 1.0, "object_blocked"
    score_description = "The fraction of the object that has a clear line to the camera."
    meaning = "Something stood between the camera and a part of the object."
    advice = "Use emptier `--backgrounds`."
    stage = "gate"

    def measure(self, candidate: PlacementCandidate) -> float:
        camera_position, ground = candidate.camera.position, candidate.ground
        is_unoccluded = (
            ground.rays.cast_rays(camera_position, candidate.probes - camera_position).distance > 1
        )
        return float(
            (
                is_unoccluded
                & ~compute_segment_intersections(
                    stack_boxes(ground.obstacles), camera_position, candidate.probes
                ).any(axis=0)
            ).mean()
        )


PLACEMENT_CHECKS: tuple[Check[PlacementCandidate], ...] = (
    FrameMarginCheck(),
    ObjectSizeCheck(),
    MoveOverlapCheck(),
    GroundSupportCheck(),
    GroundGapCheck(),
    FreeSpaceCheck(),
    ObjectOcclusionCheck(),
)
