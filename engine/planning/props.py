"""Places props in a view, each on free, level ground and unoccluded."""

import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Array
from engine.checks.placements import FrameMarginCheck, FreeSpaceCheck, GroundGapCheck, PlacementCandidate
from engine.core.check import Limits, evaluate_until_rejected, find_first_rejection
from engine.core.scene_state import ObjectModel
from engine.geometry.box import Box
from engine.geometry.ground import MAX_RUG_HEIGHT_METERS, Ground
from engine.geometry.placement import VIEWS, ObjectHull, Placement, compute_yaw_for_view
from engine.geometry.rays import RayCaster
from engine.geometry.scene_map import STRUCTURE, SceneObject
from engine.geometry.surfaces import Surfaces
from engine.geometry.visibility import compute_pixel_window
from engine.imaging.marks import compute_box_overlap
from engine.imaging.masks import compute_bounding_box
from engine.planning.viewpoints import Viewpoint
from engine.scene_analysis.instances.segmentation import InstanceSegmentation

ATTEMPTS_PER_PROP = 40  # for each prop
PROP_PLACEMENT_CHECKS = (FrameMarginCheck(), FreeSpaceCheck(), GroundGapCheck())
# Stricter than the question checks, because these are evaluated on a coarse grid.
IMAGE_FRACTION_RANGE, MIN_VISIBLE_FRACTION = (0.0042, 0.06), 0.85
MAX_BOX_OVERLAP = 0.35  # interleaved chairs occlude few pixels of one another, but cannot be counted
RELATIVE_DISTANCE_RANGE = (0.5, 1.4)  # from the camera, as fractions of the viewpoint's distance
MAX_STEP_METERS = 0.15  # the height of a kerb
MAX_YAW_OFFSET_DEGREES = 70.0


@dataclass(frozen=True, eq=False)
class Prop:
    """A model in its local frame, in scene units."""

    model: ObjectModel  # in metres
    name: str
    category: str
    surfaces: Surfaces

    @cached_property
    def shape(self) -> ObjectHull:
        return ObjectHull.create_from_vertices(self.surfaces.vertices)

    @cached_property
    def rays(self) -> RayCaster:
        return RayCaster(self.surfaces)

    @cached_property
    def scene_object(self) -> SceneObject:
        return SceneObject(self.name, self.category, self.shape.box, 0.0)


class PropLayout:
    """A view, and the props placed in it so far."""

    def __init__(self, segmentation: InstanceSegmentation, viewpoint: Viewpoint, limits: Limits) -> None:
        self.segmentation, self.viewpoint, self._limits = segmentation, viewpoint, limits
        self.placed: list[tuple[Prop, Placement]] = []
        scene, camera, surface_height = segmentation.scene, segmentation.camera, viewpoint.surface_height
        self._depth, self._instance_id_map = segmentation.depth, segmentation.instance_id_map
        self._min_areas: dict[int, float] = {}
        self._boxes: tuple[Array, ...] = ()

        rug_height = MAX_RUG_HEIGHT_METERS * scene.units_per_meter
        if viewpoint.is_over_table:
            # Chairs' bounding boxes overlap a table without touching it, so ray casts test those instead.
            supports, tolerance = [viewpoint.anchor], rug_height
            obstacles = [
                scene_object.bounds
                for scene_object in scene.objects
                if scene_object.bounds.low[2] > surface_height - rug_height
            ]
        else:
            rugs = [
                index
                for index, scene_object in enumerate(scene.objects)
                if scene_object.bounds.size[2] <= rug_height
                and scene_object.bounds.low[2] <= surface_height + rug_height
            ]
            supports, tolerance = [STRUCTURE, *rugs], MAX_STEP_METERS * scene.units_per_meter
            obstacles = [
                scene_object.bounds for index, scene_object in enumerate(scene.objects) if index not in rugs
            ]
        self._ground = Ground(scene, scene.rays, frozenset(), None, tuple(obstacles))
        near, far = viewpoint.distance * np.array(RELATIVE_DISTANCE_RANGE)
        is_ground = (
            np.isin(segmentation.instance_id_map, supports)
            & (segmentation.depth > near)
            & (segmentation.depth < far)
        )
        points = (
            camera.position
            + camera.directions(camera.pixel_grid()[is_ground]) * segmentation.depth[is_ground, None]
        )
        self._ground_points = points[np.abs(points[:, 2] - surface_height) < tolerance]

    @property
    def free_ground_fraction(self) -> float:
        """The fraction of the image in which props can be placed."""
        return len(self._ground_points) / self._depth.size

    def create_copy(self) -> "PropLayout":
        """Returns a copy that can be modified independently."""
        duplicate = copy.copy(self)
        duplicate.placed, duplicate._min_areas = list(self.placed), dict(self._min_areas)
        return duplicate

    def require_visible(self, object_index: int) -> None:
        self._min_areas.setdefault(object_index, 0.9 * self.segmentation.areas[object_index])
        if object_index != self.viewpoint.anchor:
            self._boxes += (
                np.array(compute_bounding_box(self.segmentation.instance_id_map == object_index)),
            )

    def try_place_prop(self, prop: Prop, rng: np.random.Generator) -> bool:
        """Returns whether a valid position was found."""
        camera = self.segmentation.camera
        for position in (
            rng.choice(self._ground_points, ATTEMPTS_PER_PROP) if len(self._ground_points) else ()
        ):
            yaw_degrees = compute_yaw_for_view(VIEWS.index("front"), position, camera.position) + rng.uniform(
                -MAX_YAW_OFFSET_DEGREES, MAX_YAW_OFFSET_DEGREES
            )
            placement = Placement(position, yaw_degrees, 1.0)
            variant = PlacementCandidate(self._ground, camera, prop.shape, (placement,))
            if find_first_rejection(evaluate_until_rejected(PROP_PLACEMENT_CHECKS, variant, self._limits)):
                continue
            if self._try_rasterize_prop(prop, placement, variant.hulls[0]):
                gap = 0.05 * prop.shape.radius
                self._ground = self._ground.add_obstacle(
                    Box(variant.bounds.low - gap, variant.bounds.high + gap)
                )
                self.placed.append((prop, placement))
                return True
        return False

    def _try_rasterize_prop(self, prop: Prop, placement: Placement, hull: Array) -> bool:
        """Adds the prop to the coarse buffers, if it is visible enough and occludes no required object."""
        camera = placement.transform_camera_to_local(self.segmentation.camera)
        window = compute_pixel_window(self.segmentation.camera, hull)
        directions = camera.directions(camera.pixel_grid()[window])
        prop_depth = np.full(self._depth.shape, np.inf)
        prop_depth[window] = prop.rays.cast_rays(camera.position, directions.reshape(-1, 3)).distance.reshape(
            directions.shape[:2]
        )
        visible_mask, full_area = prop_depth < self._depth, np.isfinite(prop_depth).sum()
        min_fraction, max_fraction = IMAGE_FRACTION_RANGE
        if (
            not min_fraction <= visible_mask.mean() <= max_fraction
            or visible_mask.sum() < MIN_VISIBLE_FRACTION * full_area
        ):
            return False
        box = np.array(compute_bounding_box(visible_mask))
        if any(compute_box_overlap(box, other) > MAX_BOX_OVERLAP for other in self._boxes):
            return False
        index = len(self.segmentation.scene.objects) + len(self.placed)
        instance_id_map = np.where(visible_mask, index, self._instance_id_map)
        if any((instance_id_map == other).sum() < area for other, area in self._min_areas.items()):
            return False
        self._depth, self._instance_id_map = np.minimum(prop_depth, self._depth), instance_id_map
        self._boxes += (box,)
        self._min_areas[index] = max(MIN_VISIBLE_FRACTION * full_area, min_fraction * visible_mask.size)
        return True
