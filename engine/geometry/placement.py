"""Object placements, and the eight canonical views.

In its own frame an object stands on the origin and faces -Y.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import ConvexHull

from engine.arrays import Array
from engine.geometry.box import Box
from engine.geometry.camera import Camera
from engine.geometry.intersection import CollisionMesh
from engine.geometry.orbit import wrap_degrees
from engine.geometry.surfaces import compute_area_vectors

# "left side" means that the object faces the left of the image.
VIEWS = (
    "right side",
    "front right side",
    "front",
    "front left side",
    "left side",
    "rear left side",
    "rear",
    "rear right side",
)
VIEW_STEP_DEGREES = 360 / len(VIEWS)
# A view further than this from every canonical view has no name.
VIEW_TOLERANCE_DEGREES = 10.0


@dataclass(frozen=True, eq=False)
class ObjectHull:
    """An object's convex hull, in its own frame."""

    hull: Array  # (N, 3)

    @classmethod
    def create_from_vertices(cls, vertices: Array) -> "ObjectHull":
        # Importing trimesh is slow, and the commands that only read a run use this module too.
        from trimesh.convex import hull_points

        # Joggled, so that a flat object has a hull too.
        return cls(hull_points(vertices, qhull_options="QJ"))

    @cached_property
    def box(self) -> Box:
        return Box.create_from_points(self.hull)

    @cached_property
    def collision_mesh(self) -> CollisionMesh:
        """The hull as a solid: a conservative proxy for the object in collision tests."""
        hull = ConvexHull(self.hull, qhull_options="QJ")
        is_outward = (compute_area_vectors(self.hull[hull.simplices]) * hull.equations[:, :3]).sum(axis=1) > 0
        triangles = np.where(is_outward[:, None], hull.simplices, hull.simplices[:, ::-1])
        return CollisionMesh.create_from_triangles(self.hull, triangles)

    @cached_property
    def radius(self) -> float:
        return float(np.linalg.norm(self.hull - self.box.center, axis=1).max())

    @cached_property
    def probes(self) -> Array:
        """(N, 3) points to cast rays at: on the hull, halfway to it, and clear of the ground."""
        outer = self.hull[:: 1 + len(self.hull) // 32]
        points = np.concatenate([outer, (outer + self.box.center) / 2, [self.box.center]])
        return np.maximum(points, [-np.inf, -np.inf, 0.06 * self.radius])

    @cached_property
    def footprint(self) -> Array:
        """(25, 3) points of the ground below it."""
        steps = np.linspace(-0.45, 0.45, 5)
        return np.array([(x, y, 0) for x in steps for y in steps]) * self.box.size


@dataclass(frozen=True, eq=False)
class Placement:
    position: Array  # (3,) of the object's origin
    yaw_degrees: float  # degrees anticlockwise from above
    scale: float
    tilt: Array | None = None  # (3, 3) rotation that precedes the yaw; None is upright

    @cached_property
    def rotation(self) -> Array:
        cos, sin = np.cos(np.radians(self.yaw_degrees)), np.sin(np.radians(self.yaw_degrees))
        yaw_matrix = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        return yaw_matrix if self.tilt is None else yaw_matrix @ self.tilt

    @property
    def matrix(self) -> Array:
        """(4, 4), from the object's frame to the world."""
        return np.block([[self.scale * self.rotation, self.position[:, None]], [np.zeros(3), 1]])

    def transform_to_world(self, points: Array) -> Array:
        return self.scale * points @ self.rotation.T + self.position

    def transform_camera_to_local(self, camera: Camera) -> Camera:
        """The camera that sees the unplaced object as `camera` sees it here. Depths shrink by `scale`."""
        world_to_camera = np.eye(4)
        world_to_camera[:3, :3] = camera.rotation @ self.rotation
        world_to_camera[:3, 3] = camera.rotation @ (self.position - camera.position) / self.scale
        return Camera(camera.intrinsics, world_to_camera, camera.width, camera.height)

    def get_view_name(self, eye: Array) -> str | None:
        """The canonical view seen from `eye`, or None if none is within VIEW_TOLERANCE_DEGREES."""
        for index, name in enumerate(VIEWS):
            if (
                abs(wrap_degrees(self.yaw_degrees - compute_yaw_for_view(index, self.position, eye)))
                <= VIEW_TOLERANCE_DEGREES
            ):
                return name
        return None


def compute_yaw_for_view(view_index: int, position: Array, eye: Array) -> float:
    """The yaw that shows a view along the line of sight, which is also valid for an off-center object."""
    x, y, _ = eye - position
    return float(np.degrees(np.arctan2(x, -y))) + (VIEWS.index("front") - view_index) * VIEW_STEP_DEGREES
