import re

import pytest

from engine.errors import UsageError
from pipelines.render.command import RenderCommand
from pipelines.render.config import load_render_config
from tests.model_files import write_gltf

SCENES, OBJECTS = {"scenes": "indoor"}, {"objects": "builtin"}


def plan_run(directory, options):
    return RenderCommand(load_render_config(None, {"out": str(directory / "run")} | options))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            SCENES | OBJECTS | {"tasks": "remove"},
            "--objects is not used by remove, only by move, rotate and compose",
        ),
        (SCENES | OBJECTS | {"tasks": "move,compose"}, "--scenes is not used by move or compose"),
        (SCENES | {"backgrounds": "studio"}, "--backgrounds is not used by camera"),
        (SCENES | {"front": "+Z"}, "--front is not used by camera"),
        (
            SCENES | {"tasks": "highlight", "camera": {"yaw_step": 30}},
            "The [camera] table is not used by highlight",
        ),
        (SCENES | {"shares": {"remove": 2}}, "shares.remove is not used by camera"),
        (OBJECTS | {"limits": ("clearance=1",)}, "The limit clearance is not used by move or rotate"),
        (OBJECTS | {"tasks": "rotate", "limits": ("move_overlap=0.1",)}, "only by move"),
        (SCENES | {"limits": ("sam3_iou=0.9",)}, "sam3_iou does nothing unless --checks names sam3"),
        (SCENES | {"vlm_timeout": 5}, "vlm_timeout does nothing without --vlm-url"),
    ],
)
def test_a_setting_without_effect_is_an_error(tmp_path, options, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        plan_run(tmp_path, options)


def test_furniture_needs_a_builtin_scene(tmp_path):
    options = OBJECTS | {"furniture": str(write_gltf(tmp_path / "sofa.glb"))}
    assert plan_run(tmp_path, options).config.furniture
    with pytest.raises(UsageError, match="--furniture furnishes built-in scenes"):
        plan_run(tmp_path, options | {"backgrounds": "studio"})
