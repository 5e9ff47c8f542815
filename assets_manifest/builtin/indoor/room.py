"""The state of a room during layout, and its placement methods.

Each placement method returns the new piece, or None if the model does not fit.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from assets_manifest.builtin.blueprint import PlacedModel
from assets_manifest.builtin.footprint import Footprint, GroundPose
from assets_manifest.builtin.indoor.floor_plan import FloorPlan, Wall
from assets_manifest.builtin.indoor.joinery import CASING_WIDTH, SILL_PROTRUSION
from assets_manifest.builtin.indoor.shell import MOULDING_DEPTH, WAINSCOT_HEIGHT
from assets_manifest.builtin.indoor.stock import ModelSampler
from assets_manifest.builtin.kit.mesh import Mesh
from assets_manifest.builtin.kit.sampling import Rng, sample_choice, sample_permutation
from assets_manifest.builtin.model import Model, SupportSurface
from assets_manifest.builtin.style import Style

WALL_GAP = MOULDING_DEPTH + 0.003
WINDOW_GAP = 0.17  # for curtains and a radiator
HANGING_GAP = 0.001
DOOR_CLEARANCE = 0.95
WALL_PROMINENCE = 0.6  # a wall restricts cameras to half an orbit
MAX_PLACEMENT_ATTEMPTS = 30


class RequiredPlacementError(Exception):
    """A required object does not fit in the room."""


def require_piece(piece: PlacedModel | None) -> PlacedModel:
    if piece is None:
        raise RequiredPlacementError
    return piece


class Room:
    def __init__(self, rng: Rng, plan: FloorPlan, style: Style, stock: ModelSampler) -> None:
        self.rng, self.plan, self.style, self.get_model = rng, plan, style, stock.sample_model
        self.pieces: list[PlacedModel] = []
        self.fittings: list[Mesh] = []  # part of the structure, not scene objects
        self._solids: dict[object, Footprint] = {}
        self._openings: list[Footprint] = []  # no object may overlap these
        self._aisles: list[Footprint] = []  # only the group that reserved one may overlap it
        self._rugs: list[Footprint] = []
        self._walls = [
            Footprint(wall.pose.apply_offset(y=0.01), wall.length, 0.02, 0, 9) for wall in plan.walls
        ]
        for wall in plan.walls:
            low = Footprint(wall.pose, wall.length + 0.04, 2 * MOULDING_DEPTH, 0, WAINSCOT_HEIGHT + 0.01)
            self._walls += [low, Footprint(wall.pose, wall.length + 0.2, 0.2, plan.height - 0.11, 9)]
            for opening in wall.openings:
                pose, width = wall.pose.apply_offset(opening.x), opening.width + 2 * CASING_WIDTH + 0.05
                trim = Footprint(
                    pose, width, 2 * SILL_PROTRUSION, opening.bottom - 0.03, opening.top + CASING_WIDTH
                )
                self._walls.append(replace(trim, width=width + 0.17) if opening.kind == "door" else trim)
                clearance_depth, bottom = (
                    (0.4, opening.bottom + 0.3) if opening.bottom else (DOOR_CLEARANCE, 0.02)
                )
                self._openings.append(
                    Footprint(
                        pose.apply_offset(y=-clearance_depth / 2),
                        opening.width,
                        clearance_depth,
                        bottom,
                        opening.top,
                    )
                )

    def place_model(
        self, model: Model, pose: GroundPose, z: float = 0.0, touching: PlacedModel | None = None
    ) -> PlacedModel | None:
        """Places `model` at `pose`.

        Its box may overlap that of `touching`, if the caller knows the shapes.
        """
        piece = PlacedModel(model, (pose.x, pose.y, z), pose.yaw_degrees)
        return (
            self.add_piece(piece)
            if self._is_placeable(Footprint.create_from_piece(piece), self._openings, touching)
            else None
        )

    def add_piece(self, piece: PlacedModel) -> PlacedModel:
        """Adds `piece` without a collision test."""
        self.pieces.append(piece)
        self._solids[piece] = Footprint.create_from_piece(piece)
        return piece

    def is_clear(self, footprint: Footprint, touching: PlacedModel | None = None) -> bool:
        """Whether `footprint` is inside the room and overlaps no object or wall."""
        return self._is_placeable(footprint, (), touching)

    def is_free(self, footprint: Footprint) -> bool:
        """Whether `footprint` is clear and blocks no door or window."""
        return self._is_placeable(footprint, self._openings)

    def reserve_footprint(self, footprint: Footprint) -> None:
        self._aisles.append(footprint)

    def place_against_wall(
        self,
        model: Model,
        front_clearance: float = 0.6,
        width: float = 0.0,
        walls: Sequence[Wall] = (),
        spread: float = 1.0,
    ) -> PlacedModel | None:
        """Places `model` with its back to a wall, and free floor `front_clearance` deep and `width` wide.

        A small `spread` favors the wall's center, and a large one favors the corners.
        """
        model_width, depth, _ = model.size.tolist()
        width = max(width, model_width)
        walls = walls or [wall for wall in self.plan.walls if wall.length > width + 0.1]
        for _ in range(MAX_PLACEMENT_ATTEMPTS if walls else 0):
            wall = sample_choice(self.rng, walls)
            max_offset = max(wall.length - width - 0.1, 0) / 2
            x = max_offset * min(1, max(-1, spread * self.rng.uniform(-1, 1)))
            is_near_window = any(
                abs(x - opening.x) < (width + opening.width) / 2 + 0.4
                for opening in wall.openings
                if opening.kind == "window"
            )
            pose = wall.pose.apply_offset(x, -depth / 2 - (WINDOW_GAP if is_near_window else WALL_GAP))
            footprint = Footprint(
                pose.apply_offset(y=-front_clearance / 2), width, depth + front_clearance, 0.02, 0.6
            )
            if piece := self._place_with_clearance(model, pose, footprint, WALL_PROMINENCE):
                return piece
        return None

    def place_in_corner(self, model: Model) -> PlacedModel | None:
        """Places `model` diagonally across a right-angled corner, facing the room."""
        width, depth, _ = model.size.tolist()
        offset = (width + depth) / 8**0.5 + WALL_GAP + 0.01
        for wall, _ in sample_permutation(self.rng, self.plan.square_corners):
            for gap in (0, WINDOW_GAP):
                pose = wall.pose.apply_offset(offset + gap - wall.length / 2, -offset - gap, 45)
                if piece := self._place_with_clearance(
                    model,
                    pose,
                    Footprint(pose.apply_offset(y=-0.2), width * 0.8, depth + 0.4, 0.02, 0.6),
                    WALL_PROMINENCE,
                ):
                    return piece
        return None

    def place_freestanding(
        self, model: Model, clearance: tuple[float, float], yaw_degrees: float | None = None
    ) -> PlacedModel | None:
        """Places `model` away from the walls. `clearance` is the free floor along its local (X, Y)."""
        (left, near), (right, far) = self.plan.extent
        width, depth, _ = model.size.tolist()
        for attempt in range(3 * MAX_PLACEMENT_ATTEMPTS):
            max_offset_fraction = min(0.5, 0.1 + attempt / 100)
            x, y = (0.5 + self.rng.uniform(-max_offset_fraction, max_offset_fraction, 2)).tolist()
            facing = sample_choice(self.rng, (0, 90, 180, 270)) if yaw_degrees is None else yaw_degrees
            pose = GroundPose(left + x * (right - left), near + y * (far - near), facing)
            footprint = Footprint(pose, width + 2 * clearance[0], depth + 2 * clearance[1], 0.02, 0.6)
            if piece := self._place_with_clearance(model, pose, footprint, 1.0):
                return piece
        return None

    def place_beside(
        self, anchor: PlacedModel, model: Model, side: int, gap: float = 0.06
    ) -> PlacedModel | None:
        """Places `model` on the -X or +X side of `anchor`, with their backs aligned."""
        (width, depth, _), (model_width, model_depth, _) = anchor.model.size, model.size
        pose = GroundPose.create_from_piece(anchor).apply_offset(
            side * ((width + model_width) / 2 + gap), (depth - model_depth) / 2
        )
        return self.place_model(model, pose) or self.place_model(model, pose.apply_offset(y=-0.18))

    def place_in_front(
        self, anchor: PlacedModel, model: Model, gap: float, x: float = 0.0, yaw_degrees: float = 0.0
    ) -> PlacedModel | None:
        return self.place_model(
            model,
            GroundPose.create_from_piece(anchor).apply_offset(
                x, -(anchor.model.size[1] + model.size[1]) / 2 - gap, yaw_degrees
            ),
        )

    def place_rug(self, rug: Model, pose: GroundPose) -> PlacedModel | None:
        """Furniture may stand on a rug, so only walls and other rugs are tested for collision."""
        piece = PlacedModel(rug, (pose.x, pose.y, 0.0), pose.yaw_degrees)
        footprint = Footprint.create_from_piece(piece)
        if not self.plan.contains(pose.x, pose.y) or _overlaps_any(footprint, self._walls + self._rugs):
            return None
        self._rugs.append(footprint)
        self.pieces.append(piece)
        return piece

    def place_on_wall(
        self, model: Model, wall: Wall, x: float, center_z: float, margin: float = 0.1
    ) -> PlacedModel | None:
        """Hangs `model` with its center at height `center_z`, and `margin` of free wall on each side."""
        width, depth, height = model.size.tolist()
        pose, z = wall.pose.apply_offset(x, -depth / 2 - HANGING_GAP), center_z - height / 2
        # Deeper than the model, so that no furniture occludes it.
        footprint = Footprint(pose.apply_offset(y=-0.1), width + 2 * margin, depth + 0.2, z, z + height)
        if abs(x) + width / 2 + margin > wall.length / 2 or not self.is_clear(footprint):
            return None
        return self.place_model(model, pose, z)

    def place_above(self, anchor: PlacedModel, model: Model, gap: float = 0.25) -> PlacedModel | None:
        for wall in self.plan.walls:
            x, y = wall.pose.to_local_point(*anchor.position[:2])
            if (wall.pose.yaw_degrees - anchor.yaw_degrees) % 360 < 1 and 0 < -y < anchor.model.size[
                1
            ] / 2 + 0.2:
                bottom = max(anchor.model.size[2] + gap, WAINSCOT_HEIGHT + 0.15)
                if piece := self.place_on_wall(model, wall, x, bottom + model.size[2] / 2, 0.0):
                    return piece
        return None

    def place_on_ceiling(self, model: Model, pose: GroundPose) -> PlacedModel | None:
        piece = PlacedModel(model, (pose.x, pose.y, self.plan.height - model.size[2]), pose.yaw_degrees)
        return (
            self.add_piece(piece)
            if self._is_placeable(Footprint.create_from_piece(piece), self._openings)
            else None
        )

    def add_fitting(self, wall: Wall, mesh: Mesh) -> None:
        """Adds `mesh`, given in the wall's frame, to the room's structure."""
        self.fittings.append(wall.to_room_frame(mesh))

    def add_obstacle(self, footprint: Footprint) -> None:
        self._walls.append(footprint)

    def place_on_top(
        self,
        base: PlacedModel,
        model: Model,
        top: SupportSurface,
        x: float,
        y: float,
        yaw_degrees: float = 0.0,
    ) -> PlacedModel | None:
        """Places `model` on `top`. x and y span the positions where it fits entirely, from -1 to 1."""
        width, depth = Footprint(GroundPose(0, 0, yaw_degrees), model.size[0], model.size[1], 0, 0).span
        if width > top.width or depth > top.depth or model.size[2] > top.headroom:
            return None
        position = (top.x + x * (top.width - width) / 2, top.y + y * (top.depth - depth) / 2)
        pose = GroundPose.create_from_piece(base).apply_offset(*position, yaw_degrees)
        piece = PlacedModel(model, (pose.x, pose.y, base.position[2] + top.z), pose.yaw_degrees, base=base)
        return (
            self.add_piece(piece)
            if self._is_placeable(Footprint.create_from_piece(piece), (), base)
            else None
        )

    def add_clutter(
        self, base: PlacedModel | None, family_names: Sequence[str], count: int, max_yaw_jitter: float = 20.0
    ) -> None:
        """Places up to `count` different small objects at random on the tops of `base`."""
        if base is None or not base.model.support_surfaces:
            return
        for name in sample_permutation(self.rng, family_names)[:count]:
            model = self.get_model(name)
            for _ in range(6):
                x, y, yaw_degrees = self.rng.uniform(-1, 1, 3).tolist()
                if self.place_on_top(
                    base,
                    model,
                    sample_choice(self.rng, base.model.support_surfaces),
                    x,
                    y,
                    yaw_degrees * max_yaw_jitter,
                ):
                    break

    def _place_with_clearance(
        self, model: Model, pose: GroundPose, footprint: Footprint, prominence: float
    ) -> PlacedModel | None:
        piece = PlacedModel(model, (pose.x, pose.y, 0.0), pose.yaw_degrees, prominence)
        if not self._is_placeable(
            Footprint.create_from_piece(piece), self._openings + self._aisles
        ) or not self.is_clear(footprint):
            return None
        self.reserve_footprint(footprint)
        return self.add_piece(piece)

    def _is_placeable(
        self, footprint: Footprint, reserved: Iterable[Footprint], touching: PlacedModel | None = None
    ) -> bool:
        solids = (solid for owner, solid in self._solids.items() if owner is not touching)
        return (
            footprint.top <= self.plan.height + 1e-6
            and not (
                _overlaps_any(footprint, reserved)
                or _overlaps_any(footprint, solids)
                or _overlaps_any(footprint, self._walls)
            )
            and self.plan.contains(footprint.pose.x, footprint.pose.y)
        )


def _overlaps_any(footprint: Footprint, others: Iterable[Footprint]) -> bool:
    return any(map(footprint.overlaps, others))
