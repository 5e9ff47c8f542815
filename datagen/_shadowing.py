"""Vision projects often have an `engine.py` or a `pipelines.py`, which would shadow datagen's packages."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

PACKAGE_ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ("engine", "assets_manifest", "pipelines")

_hidden_modules: dict[str, ModuleType] = {}  # cached between blocks, so that none is imported twice


@contextmanager
def prefer_bundled_packages() -> Iterator[None]:
    """Resolves PACKAGES to datagen's inside the block, and restores the user's modules afterwards."""
    shadowed = [name for name in PACKAGES if _is_shadowed(name)]
    if not shadowed:
        yield
        return
    user_modules = _pop_modules(shadowed)
    sys.modules.update(_hidden_modules)
    sys.path.insert(0, str(PACKAGE_ROOT))
    try:
        yield
    finally:
        sys.path.remove(str(PACKAGE_ROOT))
        _hidden_modules.update(_pop_modules(shadowed))
        sys.modules.update(user_modules)


def _is_shadowed(package: str) -> bool:
    spec = find_spec(package)
    return not (spec and spec.origin and Path(spec.origin).resolve().parent == PACKAGE_ROOT / package)


def _pop_modules(packages: Collection[str]) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in packages}
