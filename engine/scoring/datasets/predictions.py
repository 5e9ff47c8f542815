"""Finds each case's prediction in a directory, and normalizes it for the scorers."""

import json
import math
import os
import unicodedata
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from engine.errors import UsageError
from engine.export.identity import QUALIFIED_ID_PATTERN
from engine.export.letterbox import CONTENT_SIZE_KEY, has_black_bars, remove_letterbox
from engine.export.metadata_files import EXPORT_RECORD_FILE, PAIR_LIST_FILE
from engine.scoring.datasets.images import SUFFIXES, UnreadableImageError, get_image_size, read_rgb_image
from engine.scoring.scorer import Case
from engine.text import format_list

MISSING = "missing"
MAX_SIDE_PIXELS = 2048  # for a prediction whose case has no source image
# Models round image sides to a multiple of 16 or more, which changes the log aspect ratio by less than this.
ASPECT_RATIO_TOLERANCE = 0.04
MAX_EXPORT_DEPTH = 3  # of a directory of images in an export, as in SPLIT/compose/target


@dataclass(frozen=True)
class Prediction:
    image: bytes | None
    problem: str | None = None  # why `image` is None
    was_resized: bool = False
    was_stretched: bool = False


class PredictionDirectory:
    def __init__(self, directory: Path) -> None:
        if not directory.is_dir():
            raise UsageError(f"{directory} is not a directory of predictions.")
        self.directory = directory
        self._listings: dict[Path, dict[str, list[Path]]] = {}
        self._pair_list_path = _find_pair_list(directory)
        self._fingerprints = _read_fingerprints(self._pair_list_path) if self._pair_list_path else {}

    def find_file(self, *names: str) -> Path | None:
        """Returns the image at one of `names`, which are paths without a suffix. Raises if several match."""
        paths: list[Path] = []
        for name in dict.fromkeys(names):
            parent, _, stem = name.rpartition("/")
            if not (name.startswith("/") or ".." in parent.split("/")):
                paths += self._list_images(self.directory / parent).get(_normalize_unicode(stem), ())
        if len(paths) > 1 and len({path.resolve() for path in paths}) > 1:
            raise UsageError(
                f"{names[0]} has {len(paths)} predictions: "
                f"{format_list(list(map(str, paths)))}. Keep only one."
            )
        return paths[0] if paths else None

    def has_qualified_ids(self, task: str) -> bool:
        """Whether any prediction is named ID--FINGERPRINT."""
        stems = chain(self._list_images(self.directory), self._list_images(self.directory / task))
        return any(map(QUALIFIED_ID_PATTERN.fullmatch, stems))

    def find_for_case(self, case: Case) -> Path | None:
        """Raises if the directory's pair list shows that the prediction was made for another pair."""
        path = self.find_file(case.id, *case.alternative_names)
        if path and case.fingerprint and self._fingerprints.get(path.stem) not in (None, case.fingerprint):
            raise UsageError(
                f"{path} was made for a different pair with the same id: its fingerprint in "
                f"{self._pair_list_path} is not this run's. Score the run that was exported."
            )
        return path

    def read_prediction(self, case: Case) -> Prediction:
        if not (path := self.find_for_case(case)):
            return Prediction(None, MISSING)
        size = get_image_size(case.source) if case.source else None
        try:
            image, original_size = read_rgb_image(path, size, MAX_SIDE_PIXELS)
            if size and original_size[0] == original_size[1] and _is_letterboxed(image, case):
                image, original_size = read_rgb_image(remove_letterbox(read_rgb_image(path)[0], size), size)
        except UnreadableImageError as error:
            return Prediction(None, f"{path.name} {error}")
        if size is None:
            return Prediction(image)
        aspect_error = abs(math.log(original_size[0] / original_size[1] * size[1] / size[0]))
        return Prediction(
            image, was_resized=original_size != size, was_stretched=aspect_error > ASPECT_RATIO_TOLERANCE
        )

    def _list_images(self, directory: Path) -> dict[str, list[Path]]:
        if directory not in self._listings:
            paths_by_stem: dict[str, list[Path]] = {}
            for path in sorted(directory.iterdir()) if os.path.isdir(directory) else ():  # noqa: PTH112 - any name
                if path.suffix.lower() in SUFFIXES:
                    paths_by_stem.setdefault(_normalize_unicode(path.stem), []).append(path)
            self._listings[directory] = paths_by_stem
        return self._listings[directory]


def _is_letterboxed(square_prediction: bytes, case: Case) -> bool:
    """Whether the prediction has the padding that a `motionedit` export adds to a non-square source."""
    width, height = size = get_image_size(case.unedited_image)
    if width == height:
        return False
    return CONTENT_SIZE_KEY in case.columns or (
        has_black_bars(square_prediction, size) and not has_black_bars(case.unedited_image, size)
    )


def _find_pair_list(directory: Path) -> Path | None:
    """Returns the pair list in `directory`, or else that of the export whose targets `directory` contains."""
    candidates = [directory]
    if (resolved := directory.resolve()).name == "target":
        candidates += [
            parent
            for parent in resolved.parents[:MAX_EXPORT_DEPTH]
            if (parent / EXPORT_RECORD_FILE).is_file()
        ]
    return next(
        (candidate / PAIR_LIST_FILE for candidate in candidates if (candidate / PAIR_LIST_FILE).is_file()),
        None,
    )


def _read_fingerprints(path: Path) -> dict[str, str]:
    """Returns fingerprints by exported id. Exports of release 0.2.0 have none."""
    try:
        with path.open("rb") as lines:
            rows = (json.loads(line) for line in lines if line.strip())
            return {row["id"]: row["fingerprint"] for row in rows if "fingerprint" in row}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UsageError(
            f"{path} cannot be read as an export's pair list ({error}). Copy it again."
        ) from None


def _normalize_unicode(name: str) -> str:
    """Some file systems store file names in decomposed form (NFD)."""
    return unicodedata.normalize("NFC", name)
