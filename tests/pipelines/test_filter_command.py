import json
import os
import socket
import subprocess
import sys

import pytest

from engine.errors import UsageError
from engine.models import registry
from pipelines.render.command import RenderCommand
from pipelines.render.config import load_render_config
from pipelines.runs.filter import FilterCommand
from tests.support.marked_room import write_marked_room
from tests.support.mock_vlm import NO_FAULT, start_mock_vlm
from tests.support.runs import read_rejects, read_rows, snapshot_directory

pytestmark = pytest.mark.slow

pytest.importorskip("openai")
API_KEY = "sk-not-a-real-key"


@pytest.fixture(scope="module")
def run(datagen, blender_session, tmp_path_factory):
    """A run that resumed after a VLM server outage. Its scene file and server no longer exist."""
    import bpy

    root = tmp_path_factory.mktemp("filter")
    blender_session.clear_scene()
    write_marked_room(bpy, root / "room.blend")
    (root / "settings.toml").write_text(
        "vlm_retries = 1\nvlm_concurrency = 1\n[limits]\ndetail = 0\nwall_share = 1"
    )
    with start_mock_vlm() as server:
        command = ["render", "--scenes", "room.blend", "--pairs", 6, "--size", 48, "--quality", "draft"]
        command += [
            "--config",
            "settings.toml",
            "--checks",
            "vlm",
            "--vlm",
            "critic",
            "--vlm-url",
            server.url,
        ]
        command += ["--workers", 1, "--out", "run"]
        options = {"cwd": root, "env": os.environ | {"DATAGEN_VLM_KEY": API_KEY}}
        server.reply = lambda request: NO_FAULT if len(server.requests) < 4 else (503, request.authorization)
        assert "same command" in datagen(*command, status=1, **options).stderr
        assert not read_rows(root / "run") and not read_rejects(root / "run")

        server.requests.clear()
        server.reply = lambda request: (
            NO_FAULT | {"odd_viewpoint": "yes" if len(server.requests) == 1 else "no"}
        )
        assert "Rendered on" not in datagen(*command, **options).stderr
        assert len(server.requests) == 12 - 3
    (root / "room.blend").unlink()
    return root / "run"


def test_run_stores_the_model_name_but_no_api_key_or_address(run):
    assert json.loads((run / "run.json").read_text())["models"] == {"vlm": "critic"}
    assert all("critic" in (run / name).read_text() for name in ("README.md", "report/index.html"))
    assert [reject["reason"] for reject in read_rejects(run) if reject["stage"] == "model"] == [
        "unnatural_viewpoint"
    ]
    assert not any(API_KEY.encode() in content for content in snapshot_directory(run).values())
    assert "127.0.0.1" not in (run / "run.json").read_text()


def test_changing_limits_needs_no_bpy_torch_or_ray(run, tmp_path):
    before = snapshot_directory(run)
    code = "import sys; sys.modules.update(bpy=None, torch=None, ray=None)\n"
    code += "from pipelines.cli import main; main()"
    limits = ["--limits", "vlm_viewpoint=1", "--limits", "clearance=0"]
    command = [sys.executable, "-c", code, "filter", run, *limits, "--out", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0 and "A looser clearance restores no view" in result.stderr, result.stderr
    assert len(read_rows(tmp_path)) == 6
    assert not [reject for reject in read_rejects(tmp_path) if reject["stage"] == "model"]
    assert snapshot_directory(run) == before


def test_limit_that_rejects_every_pair_exits_1(datagen, run, tmp_path):
    result = datagen(
        "filter", run, "--checks", "none", "--limits", "brightness=1", "--out", tmp_path, status=1
    )
    assert "No pair passed" in result.stderr
    assert sum(reject["reason"] == "too_dark" for reject in read_rejects(tmp_path)) == 12
    with pytest.raises(UsageError, match="other settings"):
        FilterCommand(run, None, {"out": str(tmp_path)})


def test_only_a_paraphrase_that_preserves_meaning_is_stored(run, tmp_path):
    def paraphrase_text(request):
        text = json.loads(request.prompt.splitlines()[2])
        return {"text": f"{text} It is on fire." if "caption" in request.prompt else f"Kindly, {text}"}

    with start_mock_vlm() as server:
        server.reply = paraphrase_text
        FilterCommand(run, None, {"out": str(tmp_path), "rewrite": True, "vlm_url": server.url}).execute(
            print
        )
    for old_row, new_row in zip(read_rows(run), read_rows(tmp_path), strict=True):
        assert new_row["instruction_human"] == f"Kindly, {old_row['instruction_human']}"
        assert (new_row["instruction"], new_row["target_caption"]) == (
            old_row["instruction"],
            old_row["target_caption"],
        )
        assert [check["score"] for check in new_row["checks"] if check["image"] is None] == [1, 0]


def test_unreachable_server_fails_the_run_before_rendering(datagen, tmp_path):
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unlistening_socket.getsockname()[1]}/v1"
        command = ["render", "--scenes", "indoor", "--checks", "vlm", "--vlm-url", url, "--out", tmp_path]
        assert "vllm serve Qwen/Qwen3-VL" in datagen(*command, status=1).stderr
    assert not (tmp_path / "views").exists()


def test_missing_extra_error_includes_the_install_command(monkeypatch, tmp_path):
    monkeypatch.setattr(registry, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match=r'pip install "\.\[models,yolo\]"'):
        RenderCommand(
            load_render_config(None, {"scenes": ["indoor"], "checks": "sam3,yolo", "out": str(tmp_path)})
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"checks": "sam4"}, "'sam4' is not a model check"),
        ({"checks": "none,vlm"}, "none alone"),
        ({"sam3": "mine"}, "--sam3 does nothing unless --checks names sam3"),
        ({"checks": "yolo", "rewrite": True}, "--rewrite does nothing"),
        ({"vlm_url": "localhost:8000"}, "should be like http"),
        ({"vlm_url": f"http://me:{API_KEY}@localhost/v1"}, "may hold no password"),
        ({"limits": ("brightness",)}, "should be like brightness=0.2"),
        ({"limits": ("sam3_io=0.5",)}, "did you mean sam3_iou"),
        ({"limits": ("brightness=nan",)}, "finite"),
        ({"size": "128"}, "cannot change size"),
    ],
)
def test_invalid_settings_raise_usage_error(run, tmp_path, options, message):
    with pytest.raises(UsageError, match=message) as error:
        FilterCommand(run, None, options | {"out": str(tmp_path / "new")})
    assert API_KEY not in str(error.value) and not list(tmp_path.iterdir())


def test_invalid_directories_raise_usage_error(run, tmp_path):
    (tmp_path / "link").symlink_to(run)
    for output_directory in (run, run / "inner", tmp_path / "link"):
        with pytest.raises(UsageError, match="must lie outside"):
            FilterCommand(run, None, {"out": str(output_directory)})
    with pytest.raises(UsageError, match="is not a datagen run"):
        FilterCommand(tmp_path, None, {"out": str(tmp_path / "new")})


def test_local_model_is_identified_by_content_hash(tmp_path):
    (tmp_path / "best.pt").write_bytes(b"first")
    (tmp_path / "settings.toml").write_text('checks = ["yolo"]\nyolo = "best.pt"')
    config = load_render_config(tmp_path / "settings.toml", {})
    first = config.get_model_names()["yolo"]
    (tmp_path / "best.pt").write_bytes(b"other")
    assert first.startswith("best.pt@") and config.get_model_names()["yolo"] != first
