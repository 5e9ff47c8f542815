import pytest

from assets_manifest.builtin.blueprint import PlacedModel
from assets_manifest.builtin.families.registry import FAMILIES


@pytest.mark.parametrize(("depth", "is_kept"), [(0, True), (0.02, False)])
def test_a_piece_may_rest_on_another_but_not_sink_into_it(blender, depth, is_kept):
    from blender_scripts.scene.furniture_collisions import remove_intersecting_models
    from blender_scripts.scene.meshes import add_model

    table = PlacedModel(FAMILIES["dining table"].build(0), (0, 0, 0))
    kettle = PlacedModel(
        FAMILIES["kettle"].build(0), (0, 0, table.model.support_surfaces[0].z - depth), base=table
    )
    kept = remove_intersecting_models({table: None, kettle: add_model(kettle.model, kettle.position)})
    assert list(kept) == [table, kettle][: 1 + is_kept]
    assert len(blender.context.scene.objects) == is_kept
