from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from assets_manifest.builtin.blueprint import AreaLight, PlacedModel
from assets_manifest.builtin.footprint import GroundPose
from assets_manifest.builtin.scene_types import ROOMS
from assets_manifest.builtin.worlds import plan_world
from engine.seeds import derive_seed
from tests.support.layout_faults import find_layout_faults

LAYOUT_COUNT = 500
REQUIRED_CATEGORIES = {
    "living room": {"sofa", "coffee table"},
    "bedroom": {"bed"},
    "kitchen": {"sink", "stove", "refrigerator"},
    "dining room": {"dining table", "chair"},
    "office": {"desk"},
}
# A piece of the first category must face any nearby piece of the second.
FACING_CATEGORIES = (("sofa", "coffee table"), ("office chair", "desk"), ("chair", "dining table"))


def filter_by_category(blueprint, category):
    return [piece for piece in blueprint.placed_models if piece.model.category == category]


def find_facing_faults(blueprint):
    for seat_category, table_category in FACING_CATEGORIES:
        for table in filter_by_category(blueprint, table_category):
            seats = [seat for seat in filter_by_category(blueprint, seat_category) if seat.prominence == 1]
            for seat in seats:
                x, y = GroundPose.create_from_piece(seat).to_local_point(*table.position[:2])
                if np.hypot(x, y) < 1.3 and y > 0:
                    yield f"{seat.model.name} faces away from {table.model.name}"


@pytest.mark.slow
def test_layouts_have_no_floating_intersecting_outside_or_missing_objects():
    scene_type_counts, faults = Counter(), []
    for index in range(LAYOUT_COUNT):
        seed = derive_seed("layout", index)
        blueprint = plan_world("indoor", seed)
        scene_type_counts[blueprint.scene_type] += 1
        missing = REQUIRED_CATEGORIES[blueprint.scene_type] - {
            piece.model.category for piece in blueprint.placed_models
        }
        seed_faults = [
            *find_layout_faults(blueprint),
            *find_facing_faults(blueprint),
            *(f"no {name}" for name in missing),
        ]
        faults += [f"seed {seed}: {fault}" for fault in seed_faults]
        if blueprint.scene_type in ("dining room", "office"):
            seats = filter_by_category(blueprint, "chair") + filter_by_category(blueprint, "office chair")
            assert len(seats) >= (3 if blueprint.scene_type == "dining room" else 1), seed
        assert sum(piece.model.salience > 0 for piece in blueprint.placed_models) >= 10
        assert any(isinstance(light, AreaLight) and light.is_window for light in blueprint.lights)
    assert faults == []
    assert all(scene_type_counts[scene_type] > LAYOUT_COUNT / 10 for scene_type in ROOMS)


@pytest.fixture(scope="module")
def room():
    return plan_world("indoor", 7)


def translate_piece(piece, x=0.0, y=0.0, z=0.0):
    return replace(piece, position=tuple(np.add(piece.position, (x, y, z))))


def test_find_layout_faults_detects_each_fault_type(room):
    small_object = next(piece for piece in room.placed_models if piece.base)
    table, picture = small_object.base, filter_by_category(room, "picture")[0]
    away = GroundPose.create_from_piece(picture).apply_offset(y=-0.05)
    into = GroundPose.create_from_piece(picture).apply_offset(y=picture.model.size[1] / 2)

    def describe_faults(*pieces):
        return " ".join(find_layout_faults(replace(room, placed_models=pieces)))

    assert describe_faults(table, small_object, picture) == ""
    assert "floats" in describe_faults(translate_piece(table, z=0.02))
    assert "floats" in describe_faults(table, translate_piece(small_object, z=0.02))
    assert "floats" in describe_faults(
        PlacedModel(picture.model, (away.x, away.y, picture.position[2]), picture.yaw_degrees)
    )
    assert "intersects the structure" in describe_faults(
        PlacedModel(picture.model, (into.x, into.y, picture.position[2]), picture.yaw_degrees)
    )
    assert "outside" in describe_faults(translate_piece(table, x=20))
    assert f"intersects {small_object.model.name}" in describe_faults(
        table, translate_piece(small_object, z=-0.01)
    )


def test_indoor_blueprint_depends_only_on_seed(room):
    other, repeated = plan_world("indoor", 2**63 - 1), plan_world("indoor", 7)

    def describe_pieces(blueprint):
        return [
            (piece.model.name, piece.position, piece.model.mesh.materials)
            for piece in blueprint.placed_models
        ]

    assert describe_pieces(repeated) == describe_pieces(room) != describe_pieces(other)
    assert np.array_equal(repeated.structure.vertices, room.structure.vertices)
    assert (repeated.lights, repeated.sky) == (room.lights, room.sky)
