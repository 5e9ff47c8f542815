import pytest

from assets_manifest.names import infer_category, infer_name_from_label, parse_manifest_name


@pytest.mark.parametrize(
    ("raw", "name"),
    [
        ("SM_OakChair_02", "oak chair"),
        ("coffee-table.001", "coffee table"),
        ("guitar_draco.gltf", "guitar"),
        ("ph_sofa", "sofa"),
        ("Wooden Box", "wooden box"),
        ("ToyCar", "toy car"),
        ("hot_dog", "hot dog"),
        ("Old Armchair (low poly)", "old armchair"),
    ],
)
def test_name_is_inferred_from_label(raw, name):
    assert infer_name_from_label(raw) == name


@pytest.mark.parametrize(
    "raw",
    [
        *("Mesh042", "WoodFloor.001", "model.glb", "scene", "Cube", "Box001", "Camera", "Glass", "", "椅子"),
        *("0a1b2c3d4e5f60718293a4b5c6d7ebed", "Apple.Mesh076", "chair_leg", "table_and_chair", "sea_horse"),
        *("lamp_on_table", "SM_Prop_Lamp_Desk_01", "Pillow_Sofa", "Stand_TV", "Wheel_Car", "power_plant"),
    ],
)
def test_ambiguous_label_gives_no_name(raw):
    assert infer_name_from_label(raw) is None


@pytest.mark.parametrize(
    ("raw", "name"),
    [
        (" The  Oak Chair ", "oak chair"),
        ("Eames lounger", "Eames lounger"),
        ("théière", "théière"),
        ("oak_chair_01", "oak chair"),
        ("Mesh042", None),
        ("WoodFloor.001", None),
        ("n/a", None),
        ("12", None),
    ],
)
def test_name_from_manifest_is_trusted_unless_it_is_label(raw, name):
    assert parse_manifest_name(raw) == name


@pytest.mark.parametrize(
    ("name", "category"),
    [
        ("leather couch", "sofa"),
        ("desk lamp", "table lamp"),
        ("toy car", "toy"),
        ("gizmo", None),
        (None, None),
    ],
)
def test_category_is_inferred_from_name(name, category):
    assert infer_category(name) == category
