from pathlib import Path

import numpy as np
import pytest

from assets_manifest.asset import Asset
from assets_manifest.builtin.families.registry import FAMILIES
from assets_manifest.mounting import is_mounted, require_free_standing
from assets_manifest.names import infer_category, infer_name_from_label
from engine.errors import AssetError
from engine.geometry.intersection import CollisionMesh
from tests.support.boxes import OUTWARD_TRIANGLES, make_box

CUBE = np.ones(3)


def make_asset(stem, name=None):
    name = name or infer_name_from_label(stem)
    return Asset(Path(f"{stem}.glb"), "", name, infer_category(name))


def is_rejected_as_lamp(vertices, triangles):
    try:
        require_free_standing(
            make_asset("lamp"), CollisionMesh.create_from_triangles(vertices, triangles).surfaces
        )
    except AssetError as error:
        return error.reason == "mounted_object"
    return False


@pytest.mark.parametrize(
    "stem",
    [
        *(
            "ceiling_lamp",
            "Chandelier_02",
            "Lamp_Ceiling",
            "sconce",
            "CeilingFan",
            "wall_clock",
            "Wall_Mirror",
        ),
        *("wall_shelf", "HangingPlant", "range_hood", "wall-mounted-tv", "curtains", "smoke_detector"),
        *("Chandelier_Large", "crystal_chandelier_gold", "Sconce_Brass", "ceilinglamp", "lamp_for_ceiling"),
        *("ceiling_lights", "Wall_Lamps", "CeilingFans", "wall_shelves", "track_light", "suspension_lamp"),
    ],
)
def test_mount_is_detected_from_file_name(stem):
    assert is_mounted(make_asset(stem), CUBE)


@pytest.mark.parametrize(
    "stem",
    [
        *("floor_lamp", "table_fan", "alarm_clock", "brick_wall", "Wall-E_robot", "gold_pendant", "Mesh042"),
        *("hanging_chair_with_stand", "chandelier_table_lamp", "wallet", "table_with_chandelier"),
    ],
)
def test_free_standing_names_are_not_mounted(stem):
    assert not is_mounted(make_asset(stem), CUBE)


def test_manifest_name_overrides_file_name():
    assert is_mounted(make_asset("a17", "brass wall light"), CUBE)
    assert not is_mounted(make_asset("wall_lamp", "table lamp"), CUBE)
    assert not is_mounted(make_asset("a17", "standing wall clock"), CUBE)


def test_thin_panel_is_mounted():
    assert is_mounted(make_asset("painting"), np.array([0.9, 0.03, 0.6]))
    assert not is_mounted(make_asset("television"), np.array([1.2, 0.22, 0.8]))


@pytest.mark.parametrize("seed", range(6))
def test_cord_is_detected_in_generic_lamp(seed):
    for family in ("pendant lamp", "floor lamp", "table lamp", "desk lamp"):
        mesh = FAMILIES[family].build(seed).mesh
        assert is_rejected_as_lamp(mesh.vertices, mesh.triangles) == (family == "pendant lamp"), family


def test_wall_plate_is_detected_in_generic_lamp():
    plate, shade = (
        make_box((-0.06, 0.2, 0.2), (0.06, 0.21, 0.32)),
        make_box((-0.1, -0.1, 0), (0.1, 0.1, 0.25)),
    )
    cone = shade.corners * np.where(shade.corners[:, 2:] > 0, [0.3, 0.3, 1], 1)
    assert is_rejected_as_lamp(
        np.vstack([plate.corners, cone]), np.vstack([OUTWARD_TRIANGLES, OUTWARD_TRIANGLES + 8])
    )
    assert not is_rejected_as_lamp(shade.corners, OUTWARD_TRIANGLES)
