import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

# Ray lowers its workers' priority, so a test that ran beside them could starve them into a hang.
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--task-plugin",
        action="append",
        default=[],
        metavar="FILE.py",
        help="Run the task contract on this plugin's tasks instead of the built-in ones. Repeatable.",
    )


@pytest.fixture(scope="session", autouse=True)
def isolate_state_directory(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def shared_data():
    """The directory of real scenes, objects and videos that is too large for the repository."""
    directory = os.environ.get("DATAGEN_TEST_DATA")
    if not directory:
        pytest.skip("DATAGEN_TEST_DATA is not set")
    return Path(directory).resolve() / "data"


@pytest.fixture(scope="session")
def blender_session():
    # Not importorskip: start_blender must precede the import, and a broken installation must fail.
    if not find_spec("bpy"):
        pytest.skip("bpy is not installed: it has no build for this version of Python")
    from blender_scripts.launch import start_blender

    start_blender(threads=0)
    from blender_scripts import session

    return session


@pytest.fixture
def blender(blender_session):
    """bpy, in this process, with an empty scene."""
    import bpy

    blender_session.clear_scene()
    return bpy


@pytest.fixture(scope="session")
def datagen():
    """Runs the installed command as a user would, and checks its exit status."""

    def run(*arguments, status=0, **options):
        command = [Path(sys.executable).with_name("datagen"), *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
        assert result.returncode == status, result.stdout + result.stderr
        assert "Traceback" not in result.stdout + result.stderr
        return result

    return run
