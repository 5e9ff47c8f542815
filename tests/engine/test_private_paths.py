import json
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.core.records import Reject
from engine.dataset.run_directory import RunDirectory
from engine.dataset.run_info import RunInfo
from engine.private_paths import conceal_model_path, conceal_paths, redact_paths, restore_paths


@pytest.fixture(autouse=True)
def state_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[Errno 13] Permission denied: '/home/ann/a.glb'", "[Errno 13] Permission denied: 'a.glb'"),
        ("open /home/Ann O'Neil/My Models (1)/a b.glb failed", "open a b.glb failed"),
        ("/home/ann/a.obj needs textures/wood.png", "a.obj needs textures/wood.png"),
        ("from /home/ann/a to /home/ann/b", "from a to b"),
        ("its texture C:\\Users\\Ann Lee\\wood.png is missing", "its texture wood.png is missing"),
        ("its texture \\\\server\\share\\wood.png is missing", "its texture wood.png is missing"),
        ("//../../home/ann/a.png, file:///home/ann/b.png", "a.png, b.png"),
        ("layer @/home/ann/a.usd@", "layer @a.usd@"),
    ],
)
def test_path_is_reduced_to_its_file_name(text, expected):
    assert redact_paths(text) == expected


@pytest.mark.parametrize(
    "text",
    ["it refers to https://example.invalid/a/b.png", "//textures/a.png", "../a/b.png", "3/4 and / or 1/2"],
)
def test_urls_and_relative_paths_are_not_redacted(text):
    assert redact_paths(text) == text


@given(st.lists(st.from_regex(r"[a-zé_.-]{0,3}[0-9]( [a-z]{1,3})?", fullmatch=True), min_size=1, max_size=5))
def test_redaction_removes_all_directories(directories):
    assert redact_paths(f"cannot read '/home/{'/'.join(directories)}/a.glb'") == "cannot read 'a.glb'"


def test_reject_detail_is_redacted():
    assert Reject(stage="load", reason="x", detail="bad file /home/ann/a.glb").detail == "bad file a.glb"


def test_run_stores_no_path_and_finds_its_inputs_after_it_moves(tmp_path):
    config = {"objects": ["builtin", f"{tmp_path}/a/models"], "backgrounds": [f"diffusers:{tmp_path}/flux"]}
    run = RunDirectory(tmp_path / "run")
    with run.acquire_lock(RunInfo(config=config, inputs={}, versions={})):
        run.log_path.write_text(f"Read {tmp_path}/a/models/a.glb\n")
    assert not any(tmp_path.name in path.read_text() for path in run.root.iterdir())
    (tmp_path / "archive").mkdir()
    assert RunDirectory(run.root.rename(tmp_path / "archive/moved")).read_info().config == config


def test_paths_are_restored_from_run_ancestors_without_state(tmp_path, state_directory):
    (tmp_path / "models").mkdir()
    stored = conceal_paths({"objects": ["/old/project/models", "/old/other"], "seed": 1})
    shutil.rmtree(state_directory)
    restored = restore_paths(stored, tmp_path / "runs/first")
    assert restored == {"objects": [str(tmp_path / "models"), stored["objects"][1]], "seed": 1}
    assert "/old" not in json.dumps(stored)


def test_model_path_on_server_is_concealed():
    paths = ["/home/ada/a/qwen", "/home/ada/b/qwen/", "C:\\Users\\ada\\qwen", "../ada/qwen", "~/qwen"]
    names = set(map(conceal_model_path, paths))
    assert len(names) == len(paths) and all(re.fullmatch(r"qwen@[0-9a-f]{12}", name) for name in names)
    assert conceal_model_path("Qwen/Qwen3-VL-8B-Instruct") == "Qwen/Qwen3-VL-8B-Instruct"
