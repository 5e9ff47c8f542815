"""Directory traversal and path resolution."""

import os
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

from engine.errors import UsageError

# Version control data, and the resource forks that macOS writes beside each file.
METADATA_DIRECTORIES = {".git", "__MACOSX"}
METADATA_PREFIX = "._"


def iter_visible_files(directory: Path) -> Iterator[Path]:
    """Yields files recursively, in a stable order, except hidden ones."""
    return walk_files(directory, include_hidden=False)


def walk_files(
    directory: Path, include_hidden: bool, on_error: Callable[[OSError], None] | None = None
) -> Iterator[Path]:
    """Yields files in a stable order. A symlink to a directory outside `directory` is followed once."""
    roots = [directory.resolve()]

    def should_enter(path: Path) -> bool:
        if not path.is_symlink():
            return True
        target = path.resolve()
        if any(target.is_relative_to(root) or root.is_relative_to(target) for root in roots):
            return False
        roots.append(target)
        return True

    excluded_prefix = METADATA_PREFIX if include_hidden else "."
    for parent, directories, names in os.walk(directory, onerror=on_error, followlinks=True):
        directories[:] = [
            name
            for name in sorted(set(directories) - METADATA_DIRECTORIES)
            if not name.startswith(excluded_prefix) and should_enter(Path(parent, name))
        ]
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith(excluded_prefix))


def make_absolute(path: Path) -> Path:
    """Does not resolve symlinks: in a download cache, only the link has the file's name and sidecars."""
    return Path(os.path.normpath(Path(os.path.expanduser(path)).absolute()))  # noqa: PTH111 - accepts ~a.glb


def match_spelling(path: Path) -> Path:
    """Returns the existing path that differs at most in letter case or Unicode form, or else `path`."""
    if os.path.lexists(path) or path == path.parent:
        return path
    parent = match_spelling(path.parent)
    if os.path.lexists(parent / path.name):
        return parent / path.name
    try:
        names = _index_names(parent, parent.stat().st_mtime_ns).get(fold_name(path.name), [path.name])
    except OSError:
        names = [path.name]
    if len(names) > 1:
        raise UsageError(f"{path} matches both {names[0]} and {names[1]}; write the exact name.")
    return parent / names[0]


def fold_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def get_cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "datagen").absolute()


@lru_cache(maxsize=16)
def _index_names(directory: Path, mtime_ns: int) -> dict[str, list[str]]:
    """`mtime_ns` only invalidates the cache."""
    index: dict[str, list[str]] = {}
    for path in sorted(directory.iterdir()):
        index.setdefault(fold_name(path.name), []).append(path.name)
    return index
