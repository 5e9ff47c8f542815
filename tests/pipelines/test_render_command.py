import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from pipelines.render.config import load_render_config
from tests.support.cluster import restore_default_sigint
from tests.support.runs import read_rejects, read_rows, snapshot_directory

TINY = ("--size", 48, "--quality", "draft")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Nothing to render"),
        ("--scenes nowhere.glb", "nowhere.glb does not exist"),
        ("--scenes indor", "Give indoor"),
        ("--scenes empty.glb", "is empty"),
        ("--scenes corrupt.glb", "corrupt.glb cannot be used"),
        ("--scenes notes.txt", "neither a 3D file"),
        ("--scenes indoor --pairs 0", "--pairs: it should be greater than or equal to 1"),
        ("--scenes indoor --size huge", "--size: 'huge' is not a size"),
        ("--scenes indoor --size 99999", "from 32 to 4096"),
        ("--scenes indoor --quality best", "--quality: it should be 'draft'"),
        ("--scenes indoor --test-fraction nan", "--test-fraction"),
        ("--scenes indoor --licenses CC-BX", "did you mean CC-BY"),
        ("--scenes indoor --out .", "contains no run.json"),
        ("--scenes indoor --out notes.txt", "is a file"),
        ("--config missing.toml", "missing.toml: No such file"),
        ("--config notes.txt", "is not valid TOML"),
        ("--config typo.toml", "camera.yaw_stop is not a setting (did you mean yaw_step?)"),
    ],
)
def test_invalid_input_prints_one_error_and_modifies_no_file(datagen, tmp_path, arguments, message):
    (tmp_path / "empty.glb").touch()
    (tmp_path / "corrupt.glb").write_bytes(struct.pack("<4sII", b"glTF", 2, 5000) + b"cut short")
    (tmp_path / "notes.txt").write_text("my notes")
    (tmp_path / "typo.toml").write_text("[camera]\nyaw_stop = 30")
    before = snapshot_directory(tmp_path)
    result = datagen("render", *arguments.split(), status=2, cwd=tmp_path)
    [line] = result.stderr.splitlines()
    assert message in line
    assert snapshot_directory(tmp_path) == before and not (tmp_path / "runs").exists()


def test_dry_run_prints_size_estimate_and_writes_nothing(datagen, tmp_path):
    result = datagen("render", "--scenes", "indoor", "--pairs", 480_000, "--dry-run", cwd=tmp_path)
    assert "480,000 pairs from at least 240,000 views in 20,000 jobs" in result.stdout
    assert " GB" in result.stdout
    assert not list(tmp_path.iterdir())


def test_config_with_bom_and_crlf_parses_identically(tmp_path):
    text = 'scenes = ["indoor", "rooms/a.glb"]\nshard-size = 50\nsize = 256\n[limits]\nclearance = 1\n'
    (tmp_path / "clean.toml").write_text(text)
    (tmp_path / "windows.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    config = load_render_config(tmp_path / "windows.toml", {"seed": 0, "pairs": None})
    assert config == load_render_config(tmp_path / "clean.toml", {})
    assert config.scenes == ("indoor", str(tmp_path / "rooms/a.glb"))
    assert (config.shard_size, config.size, config.limits["clearance"]) == (50, "256", 1)


@pytest.mark.slow
def test_scene_without_pairs_exits_1_with_reason(datagen, blender, tmp_path):
    blender.ops.mesh.primitive_plane_add(size=10)
    blender.ops.export_scene.gltf(filepath=str(tmp_path / "bare.glb"))
    result = datagen("render", "--scenes", tmp_path / "bare.glb", *TINY, "--out", tmp_path / "run", status=1)
    assert "8 consecutive jobs produced no pair" in result.stderr and "bare.glb" in result.stderr
    assert len(read_rejects(tmp_path / "run")) == 8
    assert (tmp_path / "run/report/index.html").exists()


@pytest.mark.slow
def test_builtin_rooms_survive_ctrl_c_and_do_not_depend_on_the_workers(datagen, tmp_path):
    arguments = ["render", "--scenes", "indoor", "--pairs", 60, *TINY, "--out"]
    datagen(*arguments, tmp_path / "reference", "--workers", 2)

    command = [
        Path(sys.executable).with_name("datagen"),
        *arguments,
        tmp_path / "interrupted",
        "--workers",
        1,
    ]
    with subprocess.Popen(
        list(map(str, command)), stderr=subprocess.PIPE, text=True, preexec_fn=restore_default_sigint
    ) as process:
        while process.poll() is None and not list(tmp_path.glob("interrupted/views/*/*.msgpack")):
            time.sleep(0.02)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        message = process.communicate()[1]
    assert process.returncode == 1 and "run the same command" in message and "Traceback" not in message
    survivors = psutil.wait_procs(children, timeout=20)[1]
    assert not [child for child in survivors if child.status() != psutil.STATUS_ZOMBIE]

    assert "Resuming from" in datagen(*arguments, tmp_path / "interrupted", "--workers", 1).stderr
    assert len(read_rows(tmp_path / "reference")) == 60
    assert read_rows(tmp_path / "interrupted") == read_rows(tmp_path / "reference")
    assert "Raise --pairs" in datagen(*arguments, tmp_path / "interrupted", "--pairs", 10, status=2).stderr


@pytest.mark.slow
def test_a_real_room_needs_no_option_but_its_path(datagen, shared_data, tmp_path):
    scene = shared_data / "scenes/furnished_living_room.glb"
    datagen("render", "--scenes", scene, "--pairs", 12, *TINY, "--out", tmp_path)
    assert len(read_rows(tmp_path)) == 12


def test_doctor_renders(datagen):
    assert "rendered a room on" in datagen("doctor").stderr


def test_the_driver_imports_neither_blender_nor_torch_and_help_imports_nothing_heavy():
    def list_imported_modules(module):
        code = f"import sys, {module}; print(*sys.modules)"
        return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())

    assert not {"bpy", "torch", "ray"} & list_imported_modules("pipelines.render.command")
    assert not {"numpy", "pydantic", "pyarrow"} & list_imported_modules("pipelines.cli")
