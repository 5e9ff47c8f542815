import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.render.command import RenderCommand
from pipelines.render.config import load_render_config
from pipelines.tasks.selection import allocate_quotas
from tests.model_files import write_gltf


def compute_quotas(tmp_path, **options):
    plan = RenderCommand(load_render_config(None, {"out": str(tmp_path / "run"), "pairs": 60} | options)).plan
    return {task.name: quota for task, quota in zip(plan.tasks, plan.quotas, strict=True)}


@pytest.mark.parametrize(
    ("options", "quotas"),
    [
        ({}, {"camera": 20, "move": 20, "rotate": 20}),
        ({"shares": {"move": 4}}, {"camera": 10, "move": 40, "rotate": 10}),
        ({"tasks": "rotate,camera"}, {"camera": 30, "rotate": 30}),
    ],
)
def test_quotas_are_equal_unless_weights_are_set(tmp_path, options, quotas):
    assert compute_quotas(tmp_path, scenes="indoor", objects="builtin", **options) == quotas


@given(st.integers(0, 10**6), st.lists(st.integers(1, 30), min_size=1, max_size=3))
def test_quotas_are_proportional_to_weights_and_monotonic_in_pair_count(pair_count, weights):
    quotas = allocate_quotas(pair_count, weights)
    assert sum(quotas) == pair_count
    assert quotas == pytest.approx([pair_count * weight / sum(weights) for weight in weights], abs=2)
    assert all(
        next_quota >= quota
        for next_quota, quota in zip(allocate_quotas(pair_count + 1, weights), quotas, strict=True)
    )


@pytest.mark.slow
def test_object_without_front_gets_only_move_pairs_and_a_notice(datagen, tmp_path):
    command = ("render", "--objects", write_gltf(tmp_path / "chair.glb"), "--dry-run")
    result = datagen(*command, cwd=tmp_path)
    assert "move: 200 pairs" in result.stdout and "rotate" not in result.stdout
    assert "needs a true front" in result.stderr and "--front +Z" in result.stderr
    assert "--front +Z" in datagen(*command, "--tasks", "rotate", cwd=tmp_path, status=2).stderr


def test_only_objects_with_a_front_are_rotated(tmp_path):
    for name in ("chair", "vase"):
        write_gltf(tmp_path / f"{name}.glb", asset={"version": "2.0", "generator": name})
    (tmp_path / "manifest.csv").write_text("path,front\nchair.glb,+Z\nvase.glb,\n")
    run = RenderCommand(load_render_config(None, {"objects": str(tmp_path), "out": str(tmp_path / "run")}))
    assert [len(task.origins) for task in run.plan.tasks] == [2, 1]
    assert "none is known for 1 object," in run.notices[0]
