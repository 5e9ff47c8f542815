import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
PACKAGES = ("datagen", "pipelines", "blender_scripts", "assets_manifest", "engine")


@pytest.fixture
def wheel(tmp_path):
    source = tmp_path / "source"
    for package in PACKAGES:
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, source], check=True)
    [path] = tmp_path.glob("*.whl")
    return path


def test_the_wheel_contains_every_file_of_the_packages(wheel, tmp_path):
    source = tmp_path / "source"
    expected = {
        str(path.relative_to(source))
        for package in PACKAGES
        for path in (source / package).rglob("*")
        if path.is_file()
    }
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name} == expected


@pytest.mark.skipif(sys.version_info < (3, 14), reason="this Python needs no separate render environment")
def test_newer_python_renders_after_the_wheel_is_deleted(wheel, tmp_path):
    from uv import find_uv_bin

    venv, constraints = tmp_path / "venv", ROOT / "constraints.txt"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    install = [find_uv_bin(), "pip", "install", "--python", venv / "bin/python", "-c", constraints]
    subprocess.run([*install, wheel], check=True, cwd=tmp_path)
    wheel.unlink()
    (tmp_path / "engine.py").write_text("raise SystemExit('the working directory was imported')")
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "PYTHONPATH": ""}
    environment["UV_CACHE_DIR"] = subprocess.check_output([find_uv_bin(), "cache", "dir"], text=True).strip()

    def run_datagen(*arguments):
        command = [venv / "bin/datagen", *arguments]
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout + result.stderr

    render = ["render", "--scenes", "indoor", "--pairs", "2", "--size", "48", "--quality", "draft"]
    assert "camera: 2 pairs" in run_datagen(*render, "--dry-run")
    assert not (tmp_path / "cache/datagen").exists()
    first_output = run_datagen(*render)
    assert "Setting up an environment" in first_output and "Made 2 camera pairs" in first_output
    assert "Setting up" not in run_datagen(*render)
    run_datagen("verify", "runs/indoor-seed0")
