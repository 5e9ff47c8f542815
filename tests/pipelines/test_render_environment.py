from importlib import metadata
from pathlib import Path

import pytest

from engine.errors import DatagenError
from pipelines.environment import render_environment
from pipelines.environment.render_environment import RENDER_PYTHON, list_requirements, prepare_environment

METADATA = """Metadata-Version: 2.4
Name: sample
Version: 1
Requires-Dist: bpy>=5; python_version == "3.13"
Requires-Dist: uv; python_version > "3.13"
Requires-Dist: numpy>=2
Provides-Extra: present
Requires-Dist: pytest>=9; extra == "present"
Provides-Extra: partial
Requires-Dist: hypothesis; extra == "partial"
Requires-Dist: no-such-distribution; extra == "partial"
Provides-Extra: dev
Requires-Dist: ruff; extra == "dev"
"""


def install_sample(site_packages, modules):
    files = {"sample-1.dist-info/METADATA": METADATA} | modules
    record = "".join(f"{name},sha256={hash(text)},1\n" for name, text in files.items())
    for name, text in (
        files | {"sample-1.dist-info/RECORD": f"{record}sample-1.dist-info/RECORD,,\n"}
    ).items():
        (site_packages / name).parent.mkdir(parents=True, exist_ok=True)
        (site_packages / name).write_text(text)
    return metadata.Distribution.at(site_packages / "sample-1.dist-info")


def test_python_version_file_names_the_render_python():
    assert (Path(__file__).parents[2] / ".python-version").read_text().strip() == RENDER_PYTHON


def test_requirements_are_those_of_the_render_python_with_the_installed_extras(tmp_path):
    assert list_requirements(install_sample(tmp_path, {})) == ["bpy>=5", "numpy>=2", "pytest>=9"]


def test_the_environment_is_created_once_and_updated_with_the_package(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(render_environment, "install_python", lambda prefix: prefix.mkdir(exist_ok=True))
    failures = [DatagenError("no network")]

    def install_requirements(python, requirements):
        if failures:
            raise failures.pop()

    monkeypatch.setattr(render_environment, "_install_requirements", install_requirements)
    package = install_sample(tmp_path / "site", {"sample/old.py": "old"})
    with pytest.raises(DatagenError):
        prepare_environment(package)
    python = prepare_environment(package)
    assert capsys.readouterr().err.count("Setting up") == 2
    assert prepare_environment(package) == python and not capsys.readouterr().err

    prepare_environment(install_sample(tmp_path / "site", {"sample/new.py": "new"}))
    assert [path.name for path in python.parents[1].rglob("*.py")] == ["new.py"]
