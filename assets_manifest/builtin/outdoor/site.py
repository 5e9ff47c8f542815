"""The state of an outdoor scene during layout, and its placement methods."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from assets_manifest.builtin.blueprint import PlacedModel
from assets_manifest.builtin.families.parts import compute_rectangle_corners
from assets_manifest.builtin.footprint import Footprint, GroundPose
from assets_manifest.builtin.indoor.stock import ModelSampler
from assets_manifest.builtin.kit.mesh import Mesh
from assets_manifest.builtin.kit.sampling import Rng
from assets_manifest.builtin.model import Model
from engine.geometry.box import Box

CENTER = GroundPose(0.0, 0.0)
HEADROOM = 2.0  # objects may stand under the parts of a tree, lamp or parasol above this height
MAX_PLACEMENT_ATTEMPTS = 25
PERIPHERAL_PROMINENCE = 0.1  # distant objects have few neighbors as references for a movement


class Site:
    """The ground is at z = 0, except on platforms. `subject_region` contains the subjects."""

    def __init__(self, rng: Rng, stock: ModelSampler, subject_region: Footprint) -> None:
        self.rng, self.get_model, self.subject_region = rng, stock.sample_model, subject_region
        self.structure: list[Mesh] = []
        self.pieces: list[PlacedModel] = []
        self._solids: list[Footprint] = []
        self._platforms: list[Footprint] = []
        self._reserved: list[Footprint] = []  # excluded from random placement

    def add_surface(self, mesh: Mesh, pose: GroundPose = CENTER, z: float = 0.0) -> None:
        """Adds structure without collision, such as road markings."""
        self.structure.append(mesh.rotate_z(pose.yaw_degrees).translate(pose.x, pose.y, z))

    def add_solid(self, mesh: Mesh, pose: GroundPose = CENTER, z: float = 0.0) -> None:
        """Adds structure that objects must not intersect."""
        self.add_surface(mesh, pose, z)
        self._solids += _create_footprints(_compute_tier_bounds(mesh), pose, z)

    def add_platform(self, platform: Footprint) -> None:
        """Adds a pavement or a patio. An object stands entirely on it or entirely off it."""
        self._platforms.append(platform)
        self._solids.append(platform)

    def reserve_footprint(self, footprint: Footprint) -> None:
        self._reserved.append(footprint)

    def is_free(self, footprint: Footprint) -> bool:
        return not _overlaps_any(footprint, self._solids + self._reserved)

    def get_ground_height(self, pose: GroundPose, width: float = 0.0, depth: float = 0.0) -> float:
        """The height of the platform that contains the whole rectangle, or 0."""
        corner_poses = [pose.apply_offset(x, y) for x, y, _ in compute_rectangle_corners(width, depth)]
        heights = (
            platform.top
            for platform in self._platforms
            if all(contains_point(platform, point) for point in corner_poses)
        )
        return max(heights, default=0.0)

    def place_model(self, model: Model, pose: GroundPose, prominence: float = 1.0) -> PlacedModel | None:
        """Places `model` at `pose`. Returns None if it does not fit."""
        tiers = _get_model_tier_bounds(model)
        base_bounds = tiers[0]
        z = self.get_ground_height(
            pose.apply_offset(*base_bounds.center[:2].tolist()), *base_bounds.size[:2].tolist()
        )
        footprints = _create_footprints(tiers, pose, z)
        if any(_overlaps_any(footprint, self._solids) for footprint in footprints):
            return None
        self._solids += footprints
        prominence *= 1.0 if contains_point(self.subject_region, pose) else PERIPHERAL_PROMINENCE
        self.pieces.append(PlacedModel(model, (pose.x, pose.y, z), pose.yaw_degrees, prominence))
        return self.pieces[-1]

    def place_randomly(
        self,
        model: Model,
        region: Footprint,
        margin: float,
        yaw_degrees: float | None = None,
        prominence: float = 1.0,
    ) -> PlacedModel | None:
        """Places `model` at random in `region`, with `margin` of free ground on all sides.

        `yaw_degrees` is relative to the region's yaw.
        """
        width, depth = _get_model_tier_bounds(model)[0].size[:2].tolist()
        for _ in range(MAX_PLACEMENT_ATTEMPTS):
            pose = self.sample_pose(region, yaw_degrees)
            footprint = Footprint(pose, width + 2 * margin, depth + 2 * margin, 0.3, 1.0)
            if self.is_free(footprint) and (piece := self.place_model(model, pose, prominence)):
                self.reserve_footprint(replace(footprint, width=width + margin, depth=depth + margin))
                return piece
        return None

    def place_on_top(self, base: PlacedModel, model: Model) -> None:
        """Places `model` at the center of the first top of `base`, if it fits entirely."""
        for top in base.model.support_surfaces[:1]:
            if np.hypot(*model.size[:2]) <= min(top.width, top.depth):
                pose = GroundPose.create_from_piece(base).apply_offset(top.x, top.y, self.rng.uniform(0, 360))
                z = base.position[2] + top.z
                self._solids += _create_footprints([model.mesh.bounds], pose, z)
                self.pieces.append(
                    PlacedModel(model, (pose.x, pose.y, z), pose.yaw_degrees, base.prominence / 2, base=base)
                )

    def sample_pose(self, region: Footprint, yaw_degrees: float | None = None) -> GroundPose:
        x, y, yaw_fraction = self.rng.uniform(-0.5, 0.5, 3).tolist()
        return region.pose.apply_offset(
            x * region.width, y * region.depth, 360 * yaw_fraction if yaw_degrees is None else yaw_degrees
        )


def create_region(pose: GroundPose, width: float, depth: float, top: float = 2.0) -> Footprint:
    return Footprint(pose, width, depth, 0.0, top)


def contains_point(footprint: Footprint, point: GroundPose) -> bool:
    x, y = footprint.pose.to_local_point(point.x, point.y)
    return abs(x) <= footprint.width / 2 and abs(y) <= footprint.depth / 2


def _overlaps_any(footprint: Footprint, others: Iterable[Footprint]) -> bool:
    return any(map(footprint.overlaps, others))


def _create_footprints(tiers: list[Box], pose: GroundPose, z: float) -> list[Footprint]:
    return [
        Footprint(
            pose.apply_offset(*tier.center[:2].tolist()),
            float(tier.size[0]),
            float(tier.size[1]),
            float(z + tier.low[2]),
            float(z + tier.high[2]),
        )
        for tier in tiers
    ]


@lru_cache(maxsize=64)
def _get_model_tier_bounds(model: Model) -> list[Box]:
    return _compute_tier_bounds(model.mesh)


def _compute_tier_bounds(mesh: Mesh) -> list[Box]:
    """The bounding box of the triangles that start below head height, and that of the others."""
    if mesh.bounds.high[2] <= HEADROOM:
        return [mesh.bounds]
    low = (mesh.vertices[:, 2] < HEADROOM)[mesh.triangles].any(axis=1)
    groups = (mesh.triangles[mask].ravel() for mask in (low, ~low) if mask.any())
    columns = np.ascontiguousarray(mesh.vertices.T)  # several times faster to reduce
    return [Box.create_from_points(columns.take(group, axis=1).T) for group in groups]
