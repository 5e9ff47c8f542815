"""The outline of a room, and its doors and windows."""

import math
from dataclasses import dataclass, field
from typing import Literal

from assets_manifest.builtin.footprint import GroundPose
from assets_manifest.builtin.kit.mesh import Mesh
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice, sample_permutation

Corner = tuple[float, float]
WallRole = Literal["outer", "inner", "bay", "chimney"]  # "outer" walls have an unobstructed view
DOOR_HEIGHT = 2.08


@dataclass(frozen=True)
class FloorPlanOpening:
    kind: Literal["window", "door"]
    x: float  # of its center, in its wall's frame
    width: float
    bottom: float
    top: float


@dataclass(eq=False)
class Wall:
    """In its local frame a wall is centered on the X axis and faces -Y, into the room."""

    pose: GroundPose
    length: float
    role: WallRole
    openings: list[FloorPlanOpening] = field(default_factory=list)

    def to_room_frame(self, mesh: Mesh) -> Mesh:
        """Transforms `mesh` from the wall's frame to the room's frame."""
        return mesh.rotate_z(self.pose.yaw_degrees).translate(self.pose.x, self.pose.y)

    def find_free_intervals(
        self, margin: float = 0.0, max_bottom: float = math.inf
    ) -> list[tuple[float, float]]:
        """The x intervals at least `margin` from every opening whose bottom is lower than `max_bottom`."""
        edges = [-self.length / 2]
        for opening in sorted(self.openings, key=lambda opening: opening.x):
            if opening.bottom < max_bottom:
                edges += [opening.x - opening.width / 2 - margin, opening.x + opening.width / 2 + margin]
        edges.append(self.length / 2)
        return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if end > start]


@dataclass(frozen=True, eq=False)
class FloorPlan:
    outline: tuple[Corner, ...]  # counterclockwise
    walls: tuple[Wall, ...]  # wall i runs from corner i to the next
    height: float

    @property
    def windows(self) -> list[tuple[Wall, FloorPlanOpening]]:
        return [
            (wall, opening) for wall in self.walls for opening in wall.openings if opening.kind == "window"
        ]

    @property
    def square_corners(self) -> list[tuple[Wall, Wall]]:
        """Wall pairs that form an interior right angle, at the first's -X end and the second's +X end."""
        pairs = zip(self.walls, (*self.walls[1:], self.walls[0]), strict=True)
        return [(a, b) for a, b in pairs if abs((b.pose.yaw_degrees - a.pose.yaw_degrees) % 360 - 90) < 1]

    @property
    def extent(self) -> tuple[Corner, Corner]:
        xs, ys = zip(*self.outline, strict=True)
        return (min(xs), min(ys)), (max(xs), max(ys))

    def contains(self, x: float, y: float) -> bool:
        ends = zip(self.outline, (*self.outline[1:], self.outline[0]), strict=True)
        crossings = sum(
            (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0) for (x0, y0), (x1, y1) in ends
        )
        return crossings % 2 == 1


def sample_floor_plan(rng: Rng, width: float, depth: float, chimney: bool, low_windows: bool) -> FloorPlan:
    """A `width` by `depth` rectangle, often with a wing, a cut corner, a bay or a chimney breast."""
    x, y = width / 2, depth / 2
    corners: list[tuple[Corner, WallRole]] = [
        ((-x, -y), "outer")
    ]  # each with the role of the wall that starts at it
    if sample_bernoulli(rng, 0.25):
        middle, half, protrusion = rng.uniform(-0.6, 0.6), rng.uniform(0.65, 0.9), rng.uniform(0.7, 0.85)
        bay = [(-half - protrusion, 0), (-half, -protrusion), (half, -protrusion), (half + protrusion, 0)]
        corners = [((-x, -y), "inner")]
        corners += [((middle + u, v - y), "bay" if u <= half else "inner") for u, v in bay]
    corners.append(((x, -y), "outer"))
    shape = sample_choice(rng, ("plain", "wing", "wing", "notch", "cut"))
    if shape == "wing":
        wing_depth, span = rng.uniform(1.2, 2.0), rng.uniform(2.3, 3.0)
        corners[-1] = ((x, -y), "inner")
        corners += [
            ((x, y - span), "inner"),
            ((x + wing_depth, y - span), "outer"),
            ((x + wing_depth, y), "outer"),
        ]
    elif shape == "notch":
        u, v = rng.uniform(0.6, 1.5, 2).tolist()
        corners += [((x, y - v), "inner"), ((x - u, y - v), "inner"), ((x - u, y), "outer")]
    elif shape == "cut":
        cut = rng.uniform(1.0, 1.4)
        corners += [((x, y - cut), "outer"), ((x - cut, y), "outer")]
    else:
        corners.append(((x, y), "outer"))
    corners.append(((-x, y), "inner" if chimney else "outer"))
    if chimney:
        middle, half = rng.uniform(-0.3, 0.3), rng.uniform(0.8, 0.95)
        breast = [(0, half), (0.35, half), (0.35, -half), (0, -half)]
        corners += [((u - x, middle + v), "chimney" if u and v > 0 else "inner") for u, v in breast]

    outline = tuple(corner for corner, _ in corners)
    ends = (*outline[1:], outline[0])
    walls = tuple(_create_wall(start, end, role) for (start, role), end in zip(corners, ends, strict=True))
    plan = FloorPlan(outline, walls, rng.uniform(2.65, 3.15))
    _add_windows(rng, plan, low_windows)
    _add_doors(rng, plan)
    return plan


def _create_wall(start: Corner, end: Corner, role: WallRole) -> Wall:
    x, y = start[0] - end[0], start[1] - end[1]
    pose = GroundPose((start[0] + end[0]) / 2, (start[1] + end[1]) / 2, math.degrees(math.atan2(y, x)))
    return Wall(pose, math.hypot(x, y), role)


def _add_windows(rng: Rng, plan: FloorPlan, low: bool) -> None:
    top = plan.height - rng.uniform(0.36, 0.5)
    sill = rng.uniform(0.7, 0.95) if low else 1.08
    bays = [wall for wall in plan.walls if wall.role == "bay"]
    for wall in bays:
        wall.openings.append(FloorPlanOpening("window", 0, wall.length - 0.3, sill, top))
    outer = sample_permutation(
        rng, [wall for wall in plan.walls if wall.role == "outer" and wall.length > 2.2]
    )
    if not bays:
        wall = max(outer[:2], key=lambda wall: wall.length)
        outer.remove(wall)
        if wall.length > 4.6 and sample_bernoulli(rng, 0.55):
            width, offset = rng.uniform(1.05, 1.4), wall.length * rng.uniform(0.22, 0.24)
            wall.openings += [FloorPlanOpening("window", side * offset, width, sill, top) for side in (-1, 1)]
        else:
            _add_window(rng, wall, rng.uniform(1.9, 2.9), 0.0 if sample_bernoulli(rng, 0.5) else sill, top)
    if outer and sample_bernoulli(rng, 0.55):
        _add_window(rng, outer[0], rng.uniform(1.0, 1.7), sill, top)


def _add_window(rng: Rng, wall: Wall, width: float, sill: float, top: float) -> None:
    width = min(width, wall.length - 1.1)
    max_offset = (wall.length - width) / 2 - 0.55
    wall.openings.append(FloorPlanOpening("window", max_offset * rng.uniform(-0.8, 0.8), width, sill, top))


def _add_doors(rng: Rng, plan: FloorPlan) -> None:
    walls = sample_permutation(
        rng, [wall for wall in plan.walls if wall.length > 1.3 and wall.role != "chimney"]
    )
    solid_walls = [wall for wall in walls if not wall.openings]
    for wall in solid_walls[: 2 if len(solid_walls) > 3 and sample_bernoulli(rng, 0.25) else 1]:
        width = rng.uniform(0.8, 0.9)
        max_offset = (wall.length - width) / 2 - 0.18
        x = sample_choice(rng, (-1, 1)) * max(max_offset - rng.uniform(0, 0.4), 0)
        wall.openings.append(FloorPlanOpening("door", x, width, 0, DOOR_HEIGHT))
