"""The Python 3.13 environment in which later Pythons run the commands that need Blender or Ray.

The Makefile imports this module before datagen is installed, so third-party imports are local.
"""

import asyncio
import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

from engine.errors import DatagenError
from engine.paths import get_cache_directory

RENDER_PYTHON = "3.13"  # the only version that bpy is built for
DEVELOPMENT_EXTRA = "dev"


def enter_render_environment() -> None:
    """Replaces this process with the same command on RENDER_PYTHON, unless it already runs there."""
    if sysconfig.get_python_version() == RENDER_PYTHON:
        return
    python = str(prepare_environment(metadata.distribution("datagen")))
    # -P keeps an engine.py in the working directory off sys.path.
    os.execv(python, [python, "-P", "-c", "from pipelines.cli import main; main()", *sys.argv[1:]])


def prepare_environment(package: metadata.Distribution) -> Path:
    """Creates or updates the environment that mirrors this installation, and returns its interpreter."""
    from filelock import FileLock

    installation_id = hashlib.sha256(os.fsencode(sys.prefix)).hexdigest()[:12]
    prefix = get_cache_directory() / "environments" / f"python{RENDER_PYTHON}-{installation_id}"
    python, state_path = prefix / "bin/python", prefix / "datagen-state.txt"
    requirements = list_requirements(package)
    state = "\n".join([*requirements, package.read_text("RECORD") or ""])
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{prefix}.lock"):
        if state_path.exists() and state_path.read_text(encoding="utf-8") == state:
            return python
        print(
            f"Blender needs Python {RENDER_PYTHON}. Setting up an environment for it, once, in {prefix}",
            file=sys.stderr,
        )
        state_path.unlink(missing_ok=True)
        install_python(prefix)
        _install_requirements(python, requirements)
        _copy_package(package, prefix / f"lib/python{RENDER_PYTHON}/site-packages")
        state_path.write_text(state, encoding="utf-8")
    return python


def list_requirements(package: metadata.Distribution) -> list[str]:
    """Returns the requirements on RENDER_PYTHON, including each extra that is fully installed here."""
    from packaging.requirements import Requirement

    def select_requirements(extra: str) -> dict[str, str]:
        target = {"python_version": RENDER_PYTHON, "extra": extra}
        return {
            f"{requirement.name}{requirement.specifier}": requirement.name
            for requirement in map(Requirement, package.requires or ())
            if not requirement.marker or requirement.marker.evaluate(target)
        }

    required = select_requirements("")
    selected = set(required)
    for extra in set(package.metadata.get_all("Provides-Extra", [])) - {DEVELOPMENT_EXTRA}:
        added = select_requirements(extra).items() - required.items()
        if all(any(metadata.distributions(name=name)) for _, name in added):
            selected.update(requirement for requirement, _ in added)
    return sorted(selected)


def install_python(prefix: str | Path, version: str = RENDER_PYTHON) -> None:
    """Installs conda-forge's build, which needs no root and no other package manager."""
    import rattler

    async def solve_and_install() -> None:
        specs = [f"python {version}.*", "python-gil"]
        records = await rattler.solve(
            ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, Path(prefix).absolute(), show_progress=False)

    try:
        asyncio.run(solve_and_install())
    except Exception as error:
        raise _create_setup_error(f"Python {version} from conda-forge ({error})") from error


def _install_requirements(python: Path, requirements: list[str]) -> None:
    from uv import find_uv_bin

    command = [find_uv_bin(), "pip", "install", "--quiet", "--python", str(python), *requirements]
    # From the root directory, so that the uv settings of the user's project do not apply.
    if status := subprocess.run(command, cwd="/", check=False).returncode:
        raise _create_setup_error(f"The libraries (uv exited with status {status})")


def _copy_package(package: metadata.Distribution, site_packages: Path) -> None:
    """Copies the installed files, since the wheel or URL that they came from may be deleted or changed."""
    for previous in metadata.distributions(name=package.name, path=[str(site_packages)]):
        for entry in {site_packages / file.parts[0] for file in _list_files(previous)}:
            if entry.is_dir():
                shutil.rmtree(entry)
            else:
                entry.unlink()
    for file in _list_files(package):
        (site_packages / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file.locate(), site_packages / file)


def _list_files(package: metadata.Distribution) -> list[metadata.PackagePath]:
    return [file for file in package.files or () if not {"..", "__pycache__"} & set(file.parts)]


def _create_setup_error(component: str) -> DatagenError:
    return DatagenError(
        f"{component} could not be installed. Check the network and repeat the command, "
        f"or install datagen on Python {RENDER_PYTHON}."
    )
