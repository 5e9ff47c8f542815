"""Finds the videos among the input paths, and identifies each by its content hash."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from engine.atomic_files import compute_checksum
from engine.core.input_cache import get_local_path
from engine.errors import UsageError
from engine.file_names import replace_invalid_utf8
from engine.paths import iter_visible_files
from engine.text import format_count
from engine.video.clips import ClipSource
from engine.video.image_sequences import (
    DEFAULT_FPS,
    IMAGE_SUFFIXES,
    MIN_FRAME_COUNT,
    ImageSequence,
    find_exclusion_reason,
    group_sequences,
    is_animation,
)

# The suffixes that release 0.2.0 read from a directory.
LEGACY_SUFFIXES = frozenset(
    """.3gp .asf .avi .dv .flv .gif .h264 .hevc .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .ts .vob
    .webm .wmv .y4m""".split()  # noqa: SIM905
)
VIDEO_SUFFIXES = LEGACY_SUFFIXES.union(
    {
        ".264",
        ".265",
        ".3g2",
        ".apng",
        ".avifs",
        ".divx",
        ".f4v",
        ".h265",
        ".ivf",
        ".m2t",
        ".m2v",
        ".nut",
        ".qt",
    }
)
# Files that may hold footage and are not mined from a directory.
SKIPPED_SUFFIXES = {
    "a playlist; give the videos that it lists": ".asx .ffconcat .m3u .m3u8 .mpd",
    "an archive; extract it": ".7z .gz .rar .tar .tgz .xz .zip",
    "an unsupported format; export it as MP4, or name the file to try it": """.360 .amv .ari .av1 .bik .braw
        .cine .crm .dav .gifv .heics .insv .lrv .m4s .mj2 .mjpeg .mjpg .mng .mod .ogg .ogm .r3d .rm .rmvb .seq
        .swf .tod .vvc .wtv .yuv""",
}
SKIP_REASONS = {
    suffix: reason for reason, suffixes in SKIPPED_SUFFIXES.items() for suffix in suffixes.split()
}
UNSUPPORTED_IMAGE_SUFFIXES = frozenset({".dng", ".dpx", ".exr", ".heic", ".jp2", ".jxl", ".tga"})
LISTED_IMAGE_COUNT = 3


@dataclass(frozen=True)
class Video:
    source: ClipSource
    name: str  # relative to the input directory
    content_hash: str

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.source.paths if isinstance(self.source, ImageSequence) else (self.source,)

    def fetch_source(self) -> ClipSource:
        """The source as this worker can read it, which is a copy on another node of a cluster."""
        path = get_local_path(self.content_hash, self.paths[0])
        return self.source.relocate(path.parent) if isinstance(self.source, ImageSequence) else path


@dataclass
class VideoInventory:
    videos: list[Video] = field(default_factory=list)  # includes unreadable files
    skipped_file_count: int = 0
    skipped: list[str] = field(default_factory=list)  # names, each with its reason

    def record_skipped(self, name: str, reason: str, file_count: int = 1) -> None:
        self.skipped_file_count += file_count
        self.skipped.append(f"{replace_invalid_utf8(name)!r}: {reason}")

    def restrict_to_legacy_formats(self, inputs: Sequence[Path]) -> None:
        """Keeps the videos that release 0.2.0 found, so that its runs can be extended."""
        videos, self.videos = self.videos, []
        for video in videos:
            if video.paths[0].suffix.lower() in LEGACY_SUFFIXES or video.source in inputs:
                self.videos.append(video)
            else:
                self.record_skipped(
                    video.name, "the release that began this run did not read it", len(video.paths)
                )

    def describe_skipped(self) -> str:
        lines = [f"Leaving out {format_count(self.skipped_file_count, 'file')}:", *self.skipped]
        return "\n  ".join(lines)


def find_videos(
    inputs: Sequence[Path], fps: float = DEFAULT_FPS, output_directory: Path | None = None
) -> VideoInventory:
    """In the order given, and by path within a directory. Of files with equal content, the first is used."""
    inventory = VideoInventory()
    for path in inputs:
        if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises for an unreadable directory
            raise UsageError(f"{path} does not exist. Videos are read from files and directories only.")
    # A shell expands frames/*.png to single files.
    images = [path for path in inputs if path.is_file() and _is_still_image(path)]
    sequences = {sequence.paths[0]: sequence for sequence in _select_sequences(images, None, fps, inventory)}
    named_sources: list[tuple[ClipSource, str]] = []
    image_set = set(images)
    for path in inputs:
        if path.is_dir():
            named_sources += _scan_directory(path, fps, output_directory, inventory)
        elif path in sequences:
            named_sources.append((sequences[path], f"{path.parent.name}/{sequences[path].pattern}"))
        elif path not in image_set:
            named_sources.append((path, path.name))
    if not named_sources:
        raise UsageError(f"No input is a video. {inventory.describe_skipped()}")
    with ThreadPoolExecutor() as executor:
        hashes = list(executor.map(lambda named_source: _hash_content(*named_source), named_sources))
    by_hash: dict[str, Video] = {}
    for (source, name), content_hash in zip(named_sources, hashes, strict=True):
        video = Video(source, replace_invalid_utf8(name), content_hash)
        if (first := by_hash.setdefault(content_hash, video)) is not video:
            inventory.record_skipped(name, f"the same content as {first.name!r}", len(video.paths))
    inventory.videos = list(by_hash.values())
    return inventory


def _scan_directory(
    root: Path, fps: float, output_directory: Path | None, inventory: VideoInventory
) -> list[tuple[ClipSource, str]]:
    paths = list(iter_visible_files(root))
    if output_directory and output_directory != root:
        paths = [path for path in paths if not path.is_relative_to(output_directory)]
    images = dict.fromkeys(filter(_is_still_image, paths))
    sequences = {
        sequence.paths[0]: sequence for sequence in _select_sequences(list(images), root, fps, inventory)
    }
    named_sources: list[tuple[ClipSource, str]] = []
    for path in paths:
        name, suffix = path.relative_to(root), path.suffix.lower()
        if path in sequences:
            pattern = name.with_name(sequences[path].pattern)
            named_sources.append((sequences[path], pattern.as_posix()))
        elif path in images:
            continue
        elif suffix in VIDEO_SUFFIXES or suffix in IMAGE_SUFFIXES:
            named_sources.append((path, name.as_posix()))
        elif suffix in SKIP_REASONS:
            inventory.record_skipped(name.as_posix(), SKIP_REASONS[suffix])
        elif (not suffix or Path(path.stem).suffix.lower() in VIDEO_SUFFIXES) and _has_binary_content(path):
            inventory.record_skipped(name.as_posix(), "no video suffix; name the file to try it")
    if not named_sources:
        message = (
            f"{root} holds no video ({', '.join(sorted(VIDEO_SUFFIXES))}), no animated WebP, PNG or AVIF, "
            f"and no sequence of {MIN_FRAME_COUNT} or more numbered frames."
        )
        raise UsageError(f"{message} {inventory.describe_skipped()}" if inventory.skipped else message)
    return named_sources


def _select_sequences(
    images: Sequence[Path], root: Path | None, fps: float, inventory: VideoInventory
) -> list[ImageSequence]:
    """The sequences that are footage. All other images are recorded as skipped."""
    reasons = {
        path: "in no sequence of numbered frames"
        if path.suffix.lower() in IMAGE_SUFFIXES
        else "an unsupported image format; convert frames to PNG"
        for path in images
    }
    candidates = list(
        group_sequences((path for path in images if path.suffix.lower() in IMAGE_SUFFIXES), fps)
    )
    with ThreadPoolExecutor() as executor:
        exclusions = list(executor.map(find_exclusion_reason, candidates))
    for sequence, exclusion in zip(candidates, exclusions, strict=True):
        reasons.update(dict.fromkeys(sequence.paths, exclusion or ""))
    groups: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    for path, reason in reasons.items():
        if reason:
            groups[path.parent, reason].append(path.relative_to(root) if root else path)
    for (_, reason), paths in groups.items():
        inventory.record_skipped(_abbreviate_names(paths), reason, len(paths))
    return [sequence for sequence, exclusion in zip(candidates, exclusions, strict=True) if not exclusion]


def _abbreviate_names(paths: Sequence[Path]) -> str:
    names = ", ".join(path.as_posix() for path in paths[:LISTED_IMAGE_COUNT])
    remaining = len(paths) - LISTED_IMAGE_COUNT
    return f"{names} and {remaining:,} more" if remaining > 0 else names


def _is_still_image(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in UNSUPPORTED_IMAGE_SUFFIXES or (suffix in IMAGE_SUFFIXES and not is_animation(path))


def _has_binary_content(path: Path) -> bool:
    """Distinguishes walk.mp4.part from walk.mp4.json, and a video without a suffix from a LICENSE file."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return True
    with path.open("rb") as file:
        return b"\0" in file.read(1024)


def _hash_content(source: ClipSource, name: str) -> str:
    if isinstance(source, ImageSequence):
        frame_hashes = (_hash_content(path, path.name) for path in source.paths)
        listing = json.dumps(list(zip(source.positions, frame_hashes, strict=True)))
        return hashlib.sha256(listing.encode()).hexdigest()
    try:
        if source.is_file() and source.stat().st_size:
            return compute_checksum(source)
    except OSError:
        pass
    # An empty or unreadable file is identified by its name, so that each gets a separate reject.
    return hashlib.sha256(os.fsencode(name)).hexdigest()
