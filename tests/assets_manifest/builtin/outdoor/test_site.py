import numpy as np
import pytest

from assets_manifest.builtin.footprint import GroundPose
from assets_manifest.builtin.indoor.stock import ModelSampler
from assets_manifest.builtin.outdoor.site import CENTER, Site, create_region
from assets_manifest.builtin.outdoor.trees import sample_near_tree
from assets_manifest.builtin.style import Style


@pytest.fixture
def site():
    rng = np.random.default_rng(0)
    return Site(rng, ModelSampler(rng, Style.sample_style(rng), ()), create_region(CENTER, 20, 20))


def test_placement_is_on_or_off_platform_and_rejected_across_kerb(site: Site):
    site.add_platform(create_region(GroundPose(0, 5), 20, 10, 0.12))
    hydrant = site.get_model("fire hydrant")
    assert site.place_model(hydrant, GroundPose(0, 2)).position[2] == 0.12
    assert site.place_model(hydrant, GroundPose(0, -2)).position[2] == 0
    assert site.place_model(hydrant, GroundPose(0, 0)) is None


def test_only_low_objects_fit_under_tree_crown(site: Site):
    assert site.place_model(sample_near_tree(site.rng), CENTER)
    assert site.place_model(site.get_model("park bench"), CENTER) is None
    assert site.place_model(site.get_model("street lamp"), GroundPose(0, -1.3)) is None
    assert site.place_model(site.get_model("park bench"), GroundPose(0, -1.3))


def test_random_placement_respects_margin(site: Site):
    cone = site.get_model("traffic cone")
    for _ in range(40):
        site.place_randomly(cone, create_region(CENTER, 8, 8), margin=1.0)
    positions = np.array([piece.position for piece in site.pieces])
    gaps = np.linalg.norm(positions[:, None] - positions, axis=2)[np.triu_indices(len(positions), 1)]
    assert len(positions) > 5 and gaps.min() > 1.0 + cone.size[0]


def test_prominence_is_reduced_outside_subject_region(site: Site):
    cone = site.get_model("traffic cone")
    assert (
        site.place_model(cone, GroundPose(30, 0)).prominence < site.place_model(cone, CENTER).prominence / 5
    )
