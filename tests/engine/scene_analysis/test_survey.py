from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from assets_manifest.names import infer_name_from_label
from engine.errors import AssetError
from engine.geometry.scene_map import STRUCTURE
from engine.geometry.surfaces import Part, Surfaces
from engine.scene_analysis.survey.scene_survey import survey_scene
from tests.engine.scene_analysis.block_scenes import (
    DEPTH,
    HEIGHT,
    SHELL,
    WIDTH,
    build_surfaces,
    make_block,
    make_chair,
    make_furniture,
    make_room,
    make_sofa,
    make_table,
    make_village,
    transform_blocks,
)

FURNITURE = make_furniture(np.random.default_rng(0))


def survey_blocks(blocks, focus=(), **options):
    """The survey, and the detected object for each true label. Fails unless they match one to one."""
    surfaces, true_labels = build_surfaces(blocks, **options)
    survey = survey_scene(surfaces, infer_name_from_label, focus)
    return survey, match_objects(survey, true_labels)


def match_objects(survey, true_labels):
    object_indices = {
        str(name): set(survey.triangle_object_indices[true_labels == name].tolist())
        for name in np.unique(true_labels)
    }
    assert object_indices.pop(SHELL, {STRUCTURE}) == {STRUCTURE}
    assert sorted(map(sorted, object_indices.values())) == [
        [index] for index in range(len(survey.objects))
    ], object_indices
    return {name: survey.objects[indices.pop()] for name, indices in object_indices.items()}


def assign_node_paths(blocks, paths):
    return [replace(item, path=paths.get(item.true_label, ())) for item in blocks]


@pytest.mark.slow
@settings(max_examples=25, phases=[Phase.generate])
@given(
    seed=st.integers(0, 2**32),
    scale=st.sampled_from([1, 100, 1000, 1 / 0.0254, 0.01]),
    by_material=st.booleans(),
    yaw_degrees=st.sampled_from([0, 90, 30]),
)
def test_components_are_grouped_into_objects_in_any_unit_order_and_winding(
    seed, scale, by_material, yaw_degrees
):
    rng = np.random.default_rng(seed)
    blocks = transform_blocks(
        make_room() + make_furniture(rng), *rng.uniform(-50, 50, 3), yaw_degrees=yaw_degrees
    )
    surfaces, true_labels = build_surfaces(
        [blocks[index] for index in rng.permutation(len(blocks))], scale, by_material
    )
    flipped = rng.random(len(true_labels)) < 0.5
    surfaces.triangles[flipped] = surfaces.triangles[flipped, ::-1]

    survey = survey_scene(surfaces, infer_name_from_label)

    scene_objects = match_objects(survey, true_labels)
    assert survey.space.kind == "room"
    assert survey.units_per_meter == pytest.approx(scale)
    assert all(scene_object.name is None for scene_object in survey.objects)
    assert scene_objects["sofa"].salience > scene_objects["vase"].salience


def test_survey_is_deterministic():
    (first, _), (second, _) = (survey_blocks(make_room() + FURNITURE) for _ in range(2))
    assert np.array_equal(first.triangle_object_indices, second.triangle_object_indices)
    assert [scene_object.salience for scene_object in first.objects] == [
        scene_object.salience for scene_object in second.objects
    ]


def test_an_arbitrary_scale_is_estimated():
    assert survey_blocks(make_room() + FURNITURE, scale=20)[0].units_per_meter == pytest.approx(20, rel=0.1)


def test_high_hall_in_meters_is_not_classified_as_feet():
    hall = [replace(item, corners=item.corners * (2, 2, 3.3)) for item in make_room()]
    assert survey_scene(build_surfaces(hall + FURNITURE)[0], infer_name_from_label).units_per_meter == 1


@pytest.mark.parametrize("without", [(), ("west",)])
def test_interior_is_found_with_large_ground_plane_or_missing_wall(without):
    ground = make_block(SHELL, "Soil", (-300, -300, -0.2), (300, 300, -0.05))
    survey, _ = survey_blocks([ground, *make_room(without), *FURNITURE])
    assert survey.space.kind == "room"
    assert survey.camera_region.low == pytest.approx((-WIDTH / 2, -DEPTH / 2, 0), abs=0.25)
    assert survey.camera_region.high == pytest.approx((WIDTH / 2, DEPTH / 2, HEIGHT), abs=0.25)


@pytest.mark.parametrize("without", [("ceiling",), ("ceiling", "south", "west")])
def test_a_room_without_a_ceiling_keeps_its_walls_and_its_unit(without):
    survey, _ = survey_blocks(make_room(without) + FURNITURE, scale=100)
    assert (survey.space.kind, survey.units_per_meter) == ("roofless", 100)
    assert survey.camera_region.size[:2] == pytest.approx((100 * WIDTH, 100 * DEPTH), abs=50)


def test_all_furnished_rooms_of_a_story_are_included():
    adjacent_room = [
        replace(item, true_label=item.true_label if item.true_label == SHELL else f"other {item.true_label}")
        for item in make_room() + FURNITURE
    ]
    survey, scene_objects = survey_blocks(
        make_room() + FURNITURE + transform_blocks(adjacent_room, 0, DEPTH + 0.2)
    )
    assert survey.camera_region.size[1] == pytest.approx(2 * DEPTH, abs=0.5)
    assert scene_objects["sofa"].salience > 0 and scene_objects["other sofa"].salience > 0


@pytest.mark.parametrize("scale", [1, 100])
def test_outdoor_buildings_are_objects_and_camera_region_is_above_ground(scale):
    survey, scene_objects = survey_blocks(make_village(), scale=scale)
    assert (survey.space.kind, survey.units_per_meter) == ("open", scale)
    assert all(scene_object.salience > 0 for scene_object in scene_objects.values())
    assert survey.camera_region.low[2] == pytest.approx(0, abs=0.51 * scale)
    assert survey.camera_region.contains_points(np.array([25, 0, 12]) * scale)


def test_single_object_is_not_classified_as_ground():
    survey, scene_objects = survey_blocks(make_table("table"))
    assert survey.space.kind == "open"
    assert scene_objects["table"].salience == 1


def test_table_top_merges_with_pedestal_across_gap():
    pedestal = [
        make_block("table", "Wood", (-0.2, -0.2, 0), (0.2, 0.2, 0.65)),
        make_block("table", "Marble", (-0.5, -0.5, 0.71), (0.5, 0.5, 0.75)),
        make_block("box", "Card", (0.1, 0.1, 0.75), (0.3, 0.3, 0.95)),
    ]
    _, scene_objects = survey_blocks(make_room() + pedestal + transform_blocks(make_sofa("sofa"), 0, -2))
    assert scene_objects["table"].bounds.size == pytest.approx((1, 1, 0.75))


def test_rug_and_skirting_do_not_connect_objects():
    rug = make_block(SHELL, "Wool", (-1.5, -2.9, 0), (1.5, -1, 0.01))
    against_the_skirting = [
        *transform_blocks(make_sofa("sofa"), -1, -2.56),
        *transform_blocks(make_chair("chair"), 1, -2.76),
    ]
    assert set(survey_blocks([*make_room(), rug, *against_the_skirting])[1]) == {"sofa", "chair"}


def test_named_nodes_in_firm_contact_stay_separate():
    blocks = [
        *make_room(),
        *transform_blocks(make_sofa("left"), -1),
        *transform_blocks(make_sofa("right"), 1),
    ]
    _, scene_objects = survey_blocks(
        assign_node_paths(blocks, {"left": ("Sofa",), "right": ("LeatherCouch_02",)})
    )
    assert (scene_objects["left"].name, scene_objects["right"].name) == ("sofa", "leather couch")


def test_parent_node_of_several_objects_is_not_one_object():
    paths = {"table": ("Table", "Mesh7"), "near chair": ("Table", "OakChair")}
    _, scene_objects = survey_blocks(assign_node_paths(make_room() + FURNITURE, paths))
    assert scene_objects["near chair"].name == "oak chair"


def test_name_must_cover_one_whole_object_and_differ_from_material():
    blocks = assign_node_paths(
        make_room() + FURNITURE, {"second chair": ("Chair",), "third chair": ("Chair",)}
    )
    blocks = [replace(item, path=("Cushion",)) if item.material == "Linen" else item for item in blocks]
    blocks = [
        replace(item, path=("Vase.001",), material="Vase") if item.true_label == "vase" else item
        for item in blocks
    ]
    survey, _ = survey_blocks(blocks)
    assert [scene_object.name for scene_object in survey.objects] == [None] * 6


def test_only_focus_nodes_are_salient():
    blocks = assign_node_paths(make_room() + FURNITURE, {"vase": ("Vase.001",), "sofa": ("Group12", "Mesh3")})
    _, scene_objects = survey_blocks(blocks, focus=("Vase", "Group12"))
    salient = {
        true_label: scene_object.name
        for true_label, scene_object in scene_objects.items()
        if scene_object.salience
    }
    assert salient == {"vase": "vase", "sofa": None}


def test_an_unknown_focus_lists_near_matches():
    with pytest.raises(AssetError, match=r"'sofa 1'.*nearest names are 'Sofa_01'") as error:
        survey_blocks(assign_node_paths(make_room() + FURNITURE, {"sofa": ("Sofa_01",)}), focus=("sofa 1",))
    assert error.value.reason == "unknown_focus"


def test_an_empty_room_has_no_focus():
    with pytest.raises(AssetError) as error:
        survey_blocks(make_room())
    assert error.value.reason == "no_focus"


@pytest.mark.parametrize("scale", [0, np.nan])
def test_surfaces_without_area_are_refused(scale):
    with pytest.raises(AssetError) as error:
        survey_blocks(FURNITURE, scale=scale)
    assert error.value.reason == "no_geometry"


def test_single_mesh_scan_is_split_into_objects():
    x, y = np.mgrid[-10:10:101j, -10:10:101j]
    z = sum(2.0 * (np.hypot(x - a, y - item) < 1.5) for a, item in [(-4, 0), (4, 3)])
    corner = np.arange(101 * 101).reshape(101, 101)[:-1, :-1].reshape(-1, 1)
    triangles = np.vstack([corner + np.array([0, 101, 102]), corner + np.array([0, 102, 1])]).astype(np.int32)
    vertices = np.stack([x, y, z], axis=-1).reshape(-1, 3).astype(np.float32)
    scan = Surfaces(vertices, triangles, np.zeros(len(triangles), np.int32), (Part(("scan",), 0, "", False),))
    centers = sorted(
        scene_object.bounds.center.tolist()
        for scene_object in survey_scene(scan, infer_name_from_label).objects
    )
    assert np.array(centers) == pytest.approx(np.array([(-4, 0, 1), (4, 3, 1)]), abs=0.2)
