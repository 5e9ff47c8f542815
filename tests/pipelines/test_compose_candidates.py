from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from assets_manifest.asset import Asset
from assets_manifest.object_metadata import build_model, infer_object_metadata, list_movable_families
from assets_manifest.origins import BuiltinObject
from engine.core.job import JobRef
from engine.seeds import create_rng, derive_seed
from pipelines.render.config import load_render_config
from pipelines.render.inputs import Inputs
from pipelines.tasks.compose.candidates import may_depict, sample_filler_kinds
from pipelines.tasks.compose.targets import _filter_selectable
from pipelines.tasks.compose.task import ComposeTask

ASSETS = tuple(
    Asset(Path(f"/{index}.glb"), f"{derive_seed(index):016x}", category, category)
    for index, category in enumerate(["chair", "sofa", "vase", None] * 10)
)


def infer_family_metadata(family):
    source = BuiltinObject(family, 0)
    return infer_object_metadata(source, build_model(source).size)


@pytest.mark.parametrize("groups", [(ASSETS,), (ASSETS[:25], ASSETS[15:], ("mug",))])
def test_every_file_is_a_candidate_and_none_is_furniture_too(groups):
    config = load_render_config(None, {"objects": "builtin"})
    task = ComposeTask(config, Inputs((), groups, (("builtin",),), (ASSETS[:3],)))
    jobs = [task.plan_job(JobRef(0, 0, index, index)) for index in range(80)]
    sources = {candidate.source for job in jobs for _, candidates in job.kinds for candidate in candidates}
    assert {source for source in sources if isinstance(source, Asset)} == set(ASSETS)
    assert not any(job.furniture for job in jobs)


@pytest.mark.slow
def test_every_builtin_subject_gets_enough_kinds_and_one_of_similar_size():
    for family in list_movable_families()[::9]:
        extent, subject = build_model(BuiltinObject(family, 0)).size.max(), infer_family_metadata(family)
        kinds = list(sample_filler_kinds(subject, extent, [subject], create_rng(family)))
        extents = [build_model(candidates[0].source).size.max() for _, candidates in kinds]
        assert len(kinds) >= 20 and family not in dict(kinds)
        assert any(0.5 < other_extent / extent < 2 for other_extent in extents[:3]), family


@pytest.mark.parametrize(
    ("family", "name", "category", "expected"),
    [
        ("chair", "red armchair", "armchair", True),
        ("vase", "wooden bookcase", "bookcase", True),
        ("vase", "vase of yellow flowers", "flowers", True),
        ("monitor", "television", "television", True),
        ("mug", "red coffee machine", "coffee machine", True),
        ("mug", "wooden bookcase", "bookcase", False),
    ],
)
def test_scene_objects_that_conflict_with_a_reference_are_detected(family, name, category, expected):
    assert may_depict(infer_family_metadata(family), name, category) == expected


def test_mirror_is_never_selectable():
    members = {
        index: SimpleNamespace(
            metadata=replace(infer_family_metadata("mug"), category=kind),
            layout_object=SimpleNamespace(kind=kind),
        )
        for index, kind in enumerate(["mirror", "mirror", "cup", "cup", "vase"])
    }
    assert list(_filter_selectable(members)) == [2, 3]
