"""Resolves a path in a model file to a sidecar file, by the same rule for every format.

The first step that matches a file is used. Several matches in one step are ambiguous.

1. The literal path.
2. That path, and then its successively shorter suffixes below the referring file, in any letter case.
3. The file name in the model's own directories.
4. The file name in the texture directories beside those.
5. The file name in `textures` beside an enclosing `source` directory.
6. A converted texture, which has another image suffix, in the directories of steps 3 to 5.
"""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from pathlib import Path

from assets_manifest import textures
from assets_manifest.formats.header import MODEL_SUFFIXES, UDIM, FileReference, is_file
from engine.core.input_cache import input_file_cache
from engine.paths import fold_name

MAX_LEVELS_UP = 2
MAX_LEVELS_DOWN = 4
MAX_DIRECTORY_COUNT = 200  # listed for one search root
MIN_CACHE_AGE_NS = 2 * 10**9  # a directory modified more recently can change without a new mtime
FILE_URI = re.compile(r"^file:(//(localhost)?(?=/))?", re.IGNORECASE)
# A word in a directory name that describes the type of content and identifies no model.
RESOURCE_WORD = re.compile(
    r"tex|(texture|material|mat|map|image|img|bitmap|skin|sourceimage|resource|buffer)s?"
    r"|mtl|fbm|bin|pbr|png|jpe?g|tga|\d\d?k|512|1024|2048|4096"
)
MESH_WORD = re.compile(r"mesh(es)?|geo(metry)?|source|src|exports?|obj|fbx|gltf|glb|usd|ply|blend|format")
# `models/` may be part of one download, or a whole library in a home directory.
COLLECTION_WORD = re.compile(r"models?|scenes?|3d")
# Sketchfab keeps the uploaded file or archive in the first, and its textures, often converted, in the second.
SOURCE_DIRECTORY, TEXTURE_DIRECTORY = "source", "textures"
MAX_LEVELS_BELOW_SOURCE = 4


@dataclass(frozen=True)
class DirectoryListing:
    entries: dict[str, list[str]]  # the names of files and directories, by their folded name
    directories: dict[str, list[str]]  # by the model that each is named after; "" for none
    model_stems: frozenset[str]


class SidecarResolver:
    """Resolves the paths in one model file, and in the material libraries and layers that it refers to."""

    def __init__(self, model: Path) -> None:
        self._model = _normalize_path(model.absolute())
        self._owner = _get_owner(self._model.stem)

    def resolve_references(
        self, raw_path: str, is_texture: bool, required: bool = True, referrer: Path | None = None
    ) -> list[FileReference]:
        """Returns one reference per tile of a UDIM texture, and otherwise exactly one."""
        referrer = referrer or self._model
        literal_path = self.get_literal_path(raw_path, referrer)
        steps = self._iter_search_steps(literal_path, _split_path(raw_path), referrer.parent)
        tiles = (
            [[literal_path]]
            if is_file(literal_path)
            else _group_by_tile(next(filter(None, steps), []), literal_path.name)
        )
        return [
            FileReference(raw_path, literal_path, files[0], is_texture, required)
            if len(files) == 1
            else FileReference(raw_path, literal_path, literal_path, is_texture, required, tuple(files))
            for files in tiles or [[]]
        ]

    def get_literal_path(self, raw_path: str, referrer: Path | None = None) -> Path:
        """Converts `raw_path`, which may be a Windows path or a file URI, to an absolute path."""
        path = Path(FILE_URI.sub("", raw_path).replace("\\", "/"))
        if path.is_absolute():
            return input_file_cache.get_mirrored_path(_normalize_path(path), self._model)
        path = (referrer or self._model).parent / path
        # After a symbolic link, `..` is the parent of its target.
        return (
            path.resolve() if is_file(path) and not is_file(_normalize_path(path)) else _normalize_path(path)
        )

    def find_by_name(self, name: str) -> list[Path]:
        """Returns every file that steps 3 to 6 could match for `name`."""
        matches = [path for scope in self._scopes for path in _find_in_directories(scope, name)]
        return matches or [
            path for scope in self._scopes for path in self._find_converted_textures(scope, name)
        ]

    def _iter_search_steps(
        self, literal_path: Path, parts: Sequence[str], directory: Path
    ) -> Iterator[list[Path]]:
        yield _find_path(Path(literal_path.anchor), literal_path.parts[1:])
        for start in range(len(parts)):
            yield _find_path(directory, parts[start:])
        for find, scope in (
            product((_find_in_directories, self._find_converted_textures), self._scopes) if parts else ()
        ):
            matches = find(scope, parts[-1])
            max_tail_length = max(
                (count_common_tail(path.parts[:-1], parts[:-1]) for path in matches), default=0
            )
            yield [
                path for path in matches if count_common_tail(path.parts[:-1], parts[:-1]) == max_tail_length
            ]

    def _find_converted_textures(self, directories: list[Path], name: str) -> list[Path]:
        """Finds `wood.png` or `wood.tga.png` for `wood.tga`."""
        stem, _, suffix = name.rpartition(".")
        if suffix.lower() not in (*textures.SUFFIXES, "psd") or UDIM in name:
            return []
        if _fold_file_name(stem) == _fold_file_name(
            self._model.stem
        ):  # elsewhere, such an image may be a preview of the model
            directories = [
                directory for directory in directories if _fold_file_name(directory.name) == TEXTURE_DIRECTORY
            ]
        names = [f"{base}.{other_suffix}" for base in (stem, name) for other_suffix in textures.SUFFIXES]
        return [
            path for candidate_name in names for path in _find_in_directories(directories, candidate_name)
        ]

    @cached_property
    def _scopes(self) -> tuple[list[Path], ...]:
        """The directories of steps 3, 4 and 5."""
        parents = self._model.parents[:MAX_LEVELS_BELOW_SOURCE]
        beside_source = next(filter(None, map(find_texture_directory, parents)), None)
        return *self._list_nearby_scopes(), [beside_source] if beside_source else []

    def _list_nearby_scopes(self) -> tuple[list[Path], list[Path]]:
        directory = self._model.parent
        model_directories, is_exclusive = self._list_scope(directory, None, True)
        model_directories.insert(0, directory)
        for child in self._model.parents[:-1][:MAX_LEVELS_UP]:
            parent = child.parent
            if _list_directory(parent).model_stems - {_fold_file_name(self._model.stem)}:
                break  # this directory belongs to other models
            is_mesh_directory = self._is_named_for(child, MESH_WORD)
            directories, is_exclusive = self._list_scope(parent, child, is_exclusive and is_mesh_directory)
            if not self._is_named_for(child, MESH_WORD, COLLECTION_WORD):
                return model_directories, directories
            model_directories += [parent, *directories] if is_exclusive else directories
        return model_directories, []

    def _is_named_for(self, directory: Path, *patterns: re.Pattern[str]) -> bool:
        """Whether its words, apart from the model's name, all match `patterns`, as in `crate_obj`."""
        words = set(_split_words(directory.name)) - set(_split_words(self._model.stem))
        return bool(words) and all(any(pattern.fullmatch(word) for pattern in patterns) for word in words)

    def _list_scope(self, root: Path, skipped: Path | None, is_exclusive: bool) -> tuple[list[Path], bool]:
        """Returns the model-free directories below `root`, and whether `root` is exclusive to this model.

        If it is not, returns only the directories named after resources or after this model.
        """
        if is_exclusive and _list_directory(root).model_stems <= {_fold_file_name(self._model.stem)}:
            directories, is_complete = _walk_directories(root, skipped, None)
            if is_complete:
                return directories, True
        return _walk_directories(root, skipped, {"", self._owner})[0], False


def find_texture_directory(directory: Path) -> Path | None:
    """Returns the `textures` beside `directory`, if that is the `source` of a download."""
    if _fold_file_name(directory.name) != SOURCE_DIRECTORY:
        return None
    matches = (directory.parent / name for name in _match_name(directory.parent, TEXTURE_DIRECTORY))
    return next(filter(os.path.isdir, matches), None)


def count_common_tail(first: Sequence[str], second: Sequence[str]) -> int:
    """Counts the trailing components that two paths have in common, case-insensitively."""
    tails = [[_fold_file_name(part) for part in reversed(parts)] for parts in (first, second)]
    return next(
        (
            index
            for index, (first_part, second_part) in enumerate(zip(*tails, strict=False))
            if first_part != second_part
        ),
        min(map(len, tails)),
    )


def _walk_directories(root: Path, skipped: Path | None, owners: set[str] | None) -> tuple[list[Path], bool]:
    """Returns the directories below `root`, except subtrees with a model, and whether none was excluded.

    With `owners`, enters only directories named after one of them, and the whole of a subtree like `crate/`.
    """
    directories: list[Path] = []
    is_complete, remaining_count = True, MAX_DIRECTORY_COUNT
    for subtree_root in _list_children(root, owners):
        tree = [] if subtree_root == skipped else [subtree_root]
        for directory in tree:
            remaining_count -= 1
            if remaining_count < 0:
                return [], False  # a partial result could omit the second of two candidates
            if _list_directory(directory).model_stems:
                is_complete = False
                break
            if len(directory.parts) - len(root.parts) < MAX_LEVELS_DOWN:
                tree += _list_children(directory, None if _get_owner(subtree_root.name) else owners)
        else:
            directories += tree
        if owners is None and not is_complete:
            break
    return directories, is_complete


def _list_children(directory: Path, owners: set[str] | None) -> Iterator[Path]:
    directories = _list_directory(directory).directories
    for owner in directories if owners is None else sorted(owners):
        yield from (directory / name for name in directories.get(owner, ()))


def _find_path(directory: Path, parts: Sequence[str]) -> list[Path]:
    """Returns the files at the relative path `parts`, case-insensitively."""
    directories = [directory]
    for part in parts[:-1]:
        directories = [
            parent / name
            for parent in directories
            for name in ([part] if os.path.isdir(parent / part) else _match_name(parent, part))  # noqa: PTH112
        ]
    if parts and (exact := [parent / parts[-1] for parent in directories if is_file(parent / parts[-1])]):
        return exact
    return _find_in_directories(directories, parts[-1]) if parts else []


def _find_in_directories(directories: Iterable[Path], name: str) -> list[Path]:
    return [
        path
        for directory in directories
        for match in _match_name(directory, name)
        if is_file(path := directory / match)
    ]


def _match_name(directory: Path, name: str) -> list[str]:
    entries = _list_directory(directory).entries
    if UDIM not in name:
        return entries.get(_fold_file_name(name), [])
    pattern = re.compile(r"1\d{3}".join(re.escape(_fold_file_name(part)) for part in name.split(UDIM)))
    return [match for key, matches in entries.items() if pattern.fullmatch(key) for match in matches]


def _group_by_tile(paths: Iterable[Path], pattern: str) -> list[list[Path]]:
    """Links to one file are one candidate."""
    tiles: dict[str, dict[Path, Path]] = defaultdict(dict)
    for path in paths:
        tiles[_fold_file_name(path.name) if UDIM in pattern else ""].setdefault(
            path.resolve(), _normalize_path(path)
        )
    return [list(tiles[name].values()) for name in sorted(tiles)]


def _list_directory(directory: Path) -> DirectoryListing:
    """Returns an empty listing on error. Cached, or a library of N models would be listed N times."""
    try:
        modified_ns = directory.stat().st_mtime_ns
        is_cacheable = abs(time.time_ns() - modified_ns) > MIN_CACHE_AGE_NS
        return (_read_listing if is_cacheable else _read_listing.__wrapped__)(directory, modified_ns)
    except (OSError, ValueError):
        return DirectoryListing({}, {}, frozenset())


@lru_cache(maxsize=256)
def _read_listing(directory: Path, modified_ns: int) -> DirectoryListing:
    entries, directories, model_stems = defaultdict(list), defaultdict(list), set()
    with os.scandir(directory) as scan:
        for entry in sorted(scan, key=lambda entry: entry.name):
            entries[_fold_file_name(entry.name)].append(entry.name)
            if entry.name.startswith((".", "__MACOSX")):
                continue
            if entry.is_dir():
                directories[_get_owner(entry.name)].append(entry.name)
            elif entry.name.lower().endswith(MODEL_SUFFIXES):
                model_stems.add(_fold_file_name(entry.name.rpartition(".")[0]))
    return DirectoryListing(dict(entries), dict(directories), frozenset(model_stems))


def _get_owner(name: str) -> str:
    """Returns the model name in a directory name: `crate` for `Crate_Textures`, and "" for `textures`."""
    return " ".join(word for word in _split_words(name) if not RESOURCE_WORD.fullmatch(word))


def _split_words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", _fold_file_name(name))


def _split_path(raw_path: str) -> list[str]:
    """Returns the components after the last `..`."""
    parts = [part for part in re.split(r"[/\\]", raw_path) if part not in {"", "."}]
    return parts[len(parts) - parts[::-1].index("..") :] if ".." in parts else parts


def _fold_file_name(name: str) -> str:
    """macOS decomposes accents, and exporters write a space as `_` or `%20`."""
    return fold_name(name).replace("%20", " ").replace("_", " ")


def _normalize_path(path: Path) -> Path:
    return Path(os.path.normpath(path))
