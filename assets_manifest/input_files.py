"""The file types that each option accepts, and the expansion of a path to files, including archives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from assets_manifest.archives import ARCHIVE_SUFFIX, extract_archive, find_archive
from assets_manifest.formats import READERS
from assets_manifest.textures import HDRI_SUFFIXES, PHOTO_SUFFIXES
from engine.errors import AssetError
from engine.paths import match_spelling, walk_files

OTHER_MODEL_SUFFIXES = """.3dm .3ds .3mf .abc .amf .b3d .c4d .dae .drc .dwg .dxf .e57 .f3d .fcstd .ifc .iges
    .igs .las .laz .lwo .lxo .ma .max .mb .md2 .md5mesh .ms3d .off .pcd .ply .pmx .rvt .sh3d .sh3f .skp
    .sldasm .sldprt .splat .spz .step .stl .stp .uasset .vox .vrm .vrml .vtk .wrl .x3d .xyz .zpr .ztl"""
OTHER_IMAGE_SUFFIXES = """.arw .avif .bmp .cr2 .cr3 .dds .dng .gif .heic .heif .jfif .jp2 .jxl .ktx .ktx2 .nef
    .pfm .ppm .psd .raf .svg .tga .tif .tiff"""
ARCHIVE_SUFFIXES = ".7z .bz2 .gz .rar .tar .tgz .unitypackage .xz .zip .zst"


@dataclass(frozen=True)
class FileKind:
    noun: str
    suffixes: tuple[str, ...]
    other_suffixes: str  # common formats that no reader supports
    remedy: str
    sorts_by_path: bool = False  # if False, files precede subdirectories; seeds depend on the order

    def supports_file(self, path: Path) -> bool:
        return path.suffix.lower() in self.suffixes

    def explain_unsupported(self, path: Path) -> str | None:
        """Returns None for a file that is not an input of this kind at all, such as a model's texture."""
        if path.suffix.lower() in ARCHIVE_SUFFIXES.split():
            return "unsupported archive; extract it"
        return (
            f"unsupported format; {self.remedy}"
            if path.suffix.lower() in self.other_suffixes.split()
            else None
        )


MODELS = FileKind("3D file", (*READERS, ARCHIVE_SUFFIX), OTHER_MODEL_SUFFIXES, "export it as GLB")
BACKGROUNDS = FileKind(
    "background",
    HDRI_SUFFIXES + PHOTO_SUFFIXES,
    OTHER_IMAGE_SUFFIXES,
    "convert it to PNG or EXR",
    sorts_by_path=True,
)

UnusedFileCallback = Callable[[Path, str], None]  # takes a file and the cause


@dataclass(frozen=True)
class SourceFile:
    path: Path  # absolute, as shown to users: a model in an archive is ARCHIVE.zip/MEMBER
    readable_path: Path  # for a model in an archive, in the cache

    @property
    def is_extracted(self) -> bool:
        return self.path != self.readable_path

    @property
    def aliases(self) -> list[Path]:
        """The paths under which a manifest may list the file, including those of enclosing archives."""
        archives = [parent for parent in self.path.parents if parent.suffix.lower() == ARCHIVE_SUFFIX]
        return [self.path, *archives, self.readable_path] if self.is_extracted else [self.path]


def walk_inputs(directory: Path, kind: FileKind, report_unused: UnusedFileCallback) -> Iterator[Path]:
    """Yields the supported files in a stable order, and reports the other files of this kind."""

    def report_error(error: OSError) -> None:
        report_unused(Path(error.filename), f"the directory cannot be read ({error.strerror})")

    for path in walk_files(directory, include_hidden=True, on_error=report_error):
        if not kind.supports_file(path):
            if cause := kind.explain_unsupported(path):
                report_unused(path, cause)
        elif any(part.startswith(".") for part in path.relative_to(directory).parts):
            report_unused(path, "hidden, since its name or its directory's starts with a dot")
        else:
            yield path


def expand_path(path: Path, report_unused: UnusedFileCallback = lambda path, cause: None) -> list[SourceFile]:
    """Returns the file itself, or the models of the archive that `path` names. Reports a bad archive."""
    archive = find_archive(path)
    if archive is None:
        return [SourceFile(path, path)]
    try:
        root = extract_archive(archive)
    except AssetError as error:
        report_unused(path, error.detail)
        return []
    target = match_spelling(root / path.relative_to(archive))
    if not target.is_dir():
        return [SourceFile(archive / target.relative_to(root), target)]
    members, unused = _list_members(target)
    for member, cause in unused.items():
        report_unused(archive / member.relative_to(root), cause)
    if not members:
        report_unused(path, "the archive holds no supported 3D file")
    return [SourceFile(archive / member.relative_to(root), member) for member in members]


@lru_cache(maxsize=16)
def _list_members(directory: Path) -> tuple[list[Path], dict[Path, str]]:
    """An extracted directory never changes, since its path contains the archive's hash."""
    unused: dict[Path, str] = {}
    return list(walk_inputs(directory, MODELS, unused.__setitem__)), unused


def has_several_models(archive_path: Path) -> bool:
    """Unlike `expand_path`, its cost does not grow with the archive."""
    archive = find_archive(archive_path)
    assert archive
    directory = match_spelling(extract_archive(archive) / archive_path.relative_to(archive))
    return len(_list_members(directory)[0]) > 1
