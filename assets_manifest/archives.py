"""Extracts ZIP archives of models into the user's cache, within limits."""

import errno
import hashlib
import lzma
import os
import shutil
import stat
import tempfile
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath, PureWindowsPath

from assets_manifest import limits
from assets_manifest.formats.sidecars import SOURCE_DIRECTORY, TEXTURE_DIRECTORY, find_texture_directory
from engine.atomic_files import compute_checksum
from engine.errors import AssetError
from engine.paths import METADATA_DIRECTORIES, METADATA_PREFIX, get_cache_directory, walk_files

ARCHIVE_SUFFIX = ".zip"
# Each limit covers an archive together with the archives inside it.
MAX_ENTRY_COUNT = 10_000
MAX_DEPTH = 3
MAX_COMPRESSION_RATIO = 200
RATIO_EXEMPT_BYTES = 256 * 2**20  # a blank texture compresses better than the ratio allows

# Relative to a cache entry. The sidecar search looks for textures beside the first path component.
FILES_DIRECTORY = Path(SOURCE_DIRECTORY, "files")

UTF8_NAME_FLAG, ENCRYPTED_FLAG = 0x800, 0x1
FORMAT_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, ValueError)
# Errors caused by the archive; all others come from the cache's file system. bz2 sets no errno.
ENTRY_ERRNOS = {None, errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.EINVAL}


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ARCHIVE_SUFFIX and not os.path.isdir(path)  # noqa: PTH112 - never raises


def find_archive(path: Path) -> Path | None:
    """Returns the archive that `path` names or continues into, as in `crate.zip/source/crate.obj`."""
    if ARCHIVE_SUFFIX not in str(path).lower():  # fast path: this runs several times per file
        return None
    return next(filter(is_archive, [*reversed(path.parents), path]), None)


def parse_entry_name(name: str) -> PurePosixPath | None:
    """Returns None for a name that could lead outside the directory into which it is extracted."""
    path = PurePosixPath(name.replace("\\", "/"))
    return None if path.is_absolute() or ".." in path.parts or PureWindowsPath(name).drive else path


def extract_archive(archive: Path) -> Path:
    """Returns a directory with the archive's files. A nested archive becomes a directory of its name.

    The directory depends only on the archive's content and on the texture directory beside it, if any.
    It is extracted again if files are missing from it.
    """
    if not (os.path.isfile(archive) and os.access(archive, os.R_OK)):  # noqa: PTH113 - never raises
        raise AssetError("missing_file", "the archive does not exist, or cannot be read")
    status = archive.stat()
    limits.check_bytes(status.st_size)
    key = (
        archive,
        find_texture_directory(archive.parent),
        get_cache_directory(),
        status.st_size,
        status.st_ctime_ns,
    )
    if not _extract_to_cache(*key).is_dir():  # the user cleared the cache while this process ran
        _extract_to_cache.cache_clear()
    return _extract_to_cache(*key)


@lru_cache(maxsize=1024)
def _extract_to_cache(
    archive: Path, texture_directory: Path | None, cache_directory: Path, size: int, ctime_ns: int
) -> Path:
    """Hashes an unchanged archive once in a process. `ctime_ns` only invalidates that result."""
    key = hashlib.sha256(os.fsencode(f"{compute_checksum(archive)}{texture_directory or ''}")).hexdigest()
    target = cache_directory / "archives" / key[:32]
    if not _is_complete(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as temporary:
            staging = Path(temporary, "new")
            max_bytes = min(limits.MAX_BYTES, max(RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * size))
            _extract_recursively(archive, staging / FILES_DIRECTORY, _ExtractionBudget(max_bytes), depth=1)
            if texture_directory:
                (staging / TEXTURE_DIRECTORY).symlink_to(texture_directory)
            (staging / "inventory").write_text(_summarize_contents(staging))
            if not _is_complete(target):  # another process may have extracted it meanwhile
                shutil.rmtree(target, ignore_errors=True)
                try:
                    staging.rename(target)
                except OSError:
                    if not _is_complete(target):
                        raise
    return target / FILES_DIRECTORY


@dataclass
class _ExtractionBudget:
    max_bytes: int
    byte_count: int = 0
    entry_count: int = 0

    def add_entries(self, entries: list[zipfile.ZipInfo]) -> None:
        """zipfile never inflates an entry past the size that it declares."""
        self.byte_count += sum(entry.file_size for entry in entries)
        self.entry_count += len(entries)
        if self.entry_count > MAX_ENTRY_COUNT:
            raise _make_limit_error(f"has {self.entry_count:,} entries and the limit is {MAX_ENTRY_COUNT:,}")
        if self.byte_count > self.max_bytes:
            raise _make_limit_error(
                f"expands to {self.byte_count:,} bytes and the limit for its size is {self.max_bytes:,}"
            )


def _extract_recursively(archive: Path, directory: Path, budget: _ExtractionBudget, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise _make_limit_error(f"nests archives deeper than the limit of {MAX_DEPTH} levels")
    directory.mkdir(parents=True)
    try:
        with zipfile.ZipFile(archive) as reader:
            budget.add_entries(reader.infolist())
            entries = [(entry, name) for entry in reader.infolist() if (name := _check_entry(entry))]
            for entry, name in entries:
                (directory / name).parent.mkdir(parents=True, exist_ok=True)
                with reader.open(entry) as source, (directory / name).open("xb") as destination:
                    shutil.copyfileobj(source, destination)
    except (*FORMAT_ERRORS, OSError) as error:
        if isinstance(error, OSError) and error.errno not in ENTRY_ERRNOS:
            raise
        cause = getattr(error, "strerror", None) or error
        raise AssetError(
            "corrupt_file", f"the archive cannot be extracted ({cause}); download it again"
        ) from error
    for nested in [directory / name for _, name in entries if is_archive(directory / name)]:
        with tempfile.TemporaryDirectory(dir=directory) as temporary:
            _extract_recursively(nested.rename(Path(temporary, nested.name)), nested, budget, depth + 1)


def _check_entry(entry: zipfile.ZipInfo) -> PurePosixPath | None:
    """Returns the entry's relative path, or None for a directory, a symlink or metadata."""
    name = entry.filename
    if not entry.flag_bits & UTF8_NAME_FLAG:
        with suppress(UnicodeError):  # macOS writes UTF-8 names without the flag
            name = name.encode("cp437").decode()
    path = parse_entry_name(name)
    if path is None:
        raise AssetError("unsafe_archive", f"the archive's entry {name!r} points outside its directory")
    if entry.flag_bits & ENCRYPTED_FLAG:
        raise AssetError("unreadable_file", "the archive is encrypted; extract it with its password")
    is_metadata = METADATA_DIRECTORIES.intersection(path.parts) or path.name.startswith(METADATA_PREFIX)
    is_file = not (name.endswith(("/", "\\")) or stat.S_ISLNK(entry.external_attr >> 16))
    return path if is_file and not is_metadata else None


def _summarize_contents(target: Path) -> str:
    sizes = [path.stat().st_size for path in walk_files(target / FILES_DIRECTORY, include_hidden=True)]
    return f"{len(sizes)} files, {sum(sizes)} bytes"


def _is_complete(target: Path) -> bool:
    inventory = target / "inventory"
    return inventory.is_file() and inventory.read_text() == _summarize_contents(target)


def _make_limit_error(cause: str) -> AssetError:
    return AssetError("file_too_large", f"the archive {cause}; if you trust it, extract it yourself")
