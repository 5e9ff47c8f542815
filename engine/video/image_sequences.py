"""Groups numbered image files into sequences, and decodes a sequence as a video."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image, ImageOps

from engine.arrays import Array
from engine.video.decoding import BROKEN_TIMELINE, DAMAGED_VIDEO, MAX_GAP_SECONDS, Discontinuity, TimedFrame

IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
# Pillow detects the format from the content, and some of its other decoders start programs.
IMAGE_FORMATS = ("AVIF", "BMP", "JPEG", "PNG", "PPM", "TIFF", "WEBP")
IMAGE_ERRORS = (OSError, SyntaxError, ValueError, EOFError, Image.DecompressionBombError)
DEFAULT_FPS = 25.0
MIN_FRAME_COUNT = 5
NUMBER_PATTERN = re.compile(r"([0-9]{9,}\.[0-9]+|[0-9]+)")  # a Unix timestamp may have a fraction
CONTINUITY_SAMPLE_COUNT, MIN_CORRELATION = 7, 0.5
MAX_MASK_COLOR_COUNT = 16


@dataclass(frozen=True)
class ImageSequence:
    directory: Path
    pattern: str  # the file name, with # for the frame number
    file_names: tuple[str, ...]
    # In frames from the first. The median difference between consecutive numbers is one frame.
    positions: tuple[float, ...]
    fps: float = DEFAULT_FPS

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(self.directory / name for name in self.file_names)

    @property
    def duration(self) -> float:
        return (self.positions[-1] + 1) / self.fps

    def relocate(self, directory: Path) -> "ImageSequence":
        return replace(self, directory=directory)

    def read_frames(self) -> Iterator[TimedFrame | Discontinuity]:
        previous: TimedFrame | None = None
        for path, position in zip(self.paths, self.positions, strict=True):
            time = position / self.fps
            try:
                decoded = av.VideoFrame.from_ndarray(
                    np.asarray(image := _read_image(path)), _get_pixel_format(image)
                )
            except IMAGE_ERRORS:
                yield Discontinuity(
                    DAMAGED_VIDEO, f"its frame at {time:.2f} s, {path.name!a}, cannot be decoded"
                )
                previous = None
                continue
            if previous and time > previous.end + MAX_GAP_SECONDS:
                yield Discontinuity(
                    BROKEN_TIMELINE, f"it has no frames from {previous.end:.2f} to {time:.2f} s"
                )
            elif previous and image.size != (previous.decoded.width, previous.decoded.height):
                yield Discontinuity(BROKEN_TIMELINE, f"its frames change their size at {time:.2f} s")
            yield (previous := TimedFrame(time, time + 1 / self.fps, decoded))


def is_animation(path: Path) -> bool:
    if path.suffix.lower() not in (".avif", ".png", ".webp") or not path.is_file():
        return False
    try:
        with Image.open(path, formats=IMAGE_FORMATS) as image:
            return getattr(image, "is_animated", False)
    except IMAGE_ERRORS:
        return False


def group_sequences(paths: Iterable[Path], fps: float) -> Iterator[ImageSequence]:
    """The files of a sequence share a directory, and their names differ only in numbers."""
    by_template: dict[tuple[Path, tuple[str, ...]], dict[str, list[str]]] = defaultdict(dict)
    for path in paths:
        parts = NUMBER_PATTERN.split(path.stem + path.suffix.lower())
        by_template[path.parent, tuple(parts[::2])][path.name] = parts
    for (directory, _), parts_by_name in by_template.items():
        for pattern, names in _group_by_pattern(parts_by_name).items():
            if len(numbers := sorted(names)) >= MIN_FRAME_COUNT:
                step = statistics.median_low(later - earlier for earlier, later in pairwise(numbers))
                positions = tuple(float((number - numbers[0]) / step) for number in numbers)
                yield ImageSequence(
                    directory, pattern, tuple(map(names.__getitem__, numbers)), positions, fps
                )


def _group_by_pattern(parts_by_name: dict[str, list[str]]) -> dict[str, dict[Fraction, str]]:
    """File names by pattern and frame number. The names' parts are equal except for their numbers."""
    value_counts = [len(set(values)) for values in zip(*parts_by_name.values(), strict=True)]
    if not (
        counter_indices := [index for index, count in enumerate(value_counts) if count >= MIN_FRAME_COUNT]
    ):
        return {}
    if len(parts_by_name) in value_counts:
        # Numbers after a unique one describe the frame, as in frame_0012_480ms.jpg.
        counter_index = value_counts.index(len(parts_by_name))
        varying_indices = {
            index for index, count in enumerate(value_counts) if count > 1 and index >= counter_index
        }
    else:
        # Numbers that identify a clip come before the frame number, and those of a camera have few values.
        counter_index = counter_indices[-1]
        varying_indices = {counter_index}
    by_pattern: dict[str, dict[Fraction, str]] = defaultdict(dict)
    for name, parts in parts_by_name.items():
        pattern = "".join("#" if index in varying_indices else part for index, part in enumerate(parts))
        by_pattern[pattern].setdefault(Fraction(parts[counter_index]), name)
    return by_pattern


def find_exclusion_reason(sequence: ImageSequence) -> str | None:
    """Why the images are not a video, based on a sample of consecutive files. None if they are one."""
    paths = sequence.paths
    correlations, are_annotations = [], []
    for index in np.unique(np.linspace(0, len(paths) - 2, CONTINUITY_SAMPLE_COUNT).astype(int)):
        try:
            correlations.append(_correlate_images(_read_image(paths[index]), _read_image(paths[index + 1])))
            are_annotations.append(_is_annotation(paths[index]))
        except IMAGE_ERRORS:
            continue
    if not correlations:
        return "numbered images that cannot be decoded"
    if all(are_annotations):
        return "masks or depth maps"
    return None if np.median(correlations) >= MIN_CORRELATION else "unrelated images, not consecutive frames"


def _read_image(path: Path) -> Image.Image:
    """Upright, as RGB or RGBA."""
    if not path.is_file():  # opening a named pipe would block
        raise FileNotFoundError(path)
    with Image.open(path, formats=IMAGE_FORMATS) as image:
        return ImageOps.exif_transpose(image).convert("RGBA" if image.has_transparency_data else "RGB")


def _get_pixel_format(image: Image.Image) -> str:
    return "rgba" if image.mode == "RGBA" else "rgb24"


def _is_annotation(path: Path) -> bool:
    with Image.open(path, formats=IMAGE_FORMATS) as image:
        if image.mode.startswith(("I", "F")):
            return True
        return image.mode in ("1", "L", "P") and image.getcolors(MAX_MASK_COLOR_COUNT) is not None


def _correlate_images(first: Image.Image, second: Image.Image) -> float:
    """Correlates band-passed thumbnails, because unrelated photographs have similar low frequencies."""
    if first.size != second.size:
        return 0.0
    first_band, second_band = map(_apply_band_pass, (first, second))
    noise_energy = first_band.size / 4  # two blank frames correlate
    return float(
        ((first_band * second_band).sum() + noise_energy)
        / np.sqrt(((first_band**2).sum() + noise_energy) * ((second_band**2).sum() + noise_energy))
    )


def _apply_band_pass(image: Image.Image) -> Array:
    thumbnail = np.asarray(image.convert("L").resize((32, 32), Image.Resampling.BOX), np.float32)
    return thumbnail - cv2.GaussianBlur(thumbnail, (0, 0), 3)
