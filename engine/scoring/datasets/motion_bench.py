"""Reads MotionEdit-Bench in its Hugging Face Hub layouts, and the input directory of MotionEdit's trainer."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from engine.core.catalog import Catalog
from engine.core.splits import SPLITS, TEST, TRAIN
from engine.errors import UsageError
from engine.export.formats.motionedit import get_metadata_file_name
from engine.export.letterbox import CONTENT_SIZE_KEY, remove_letterbox
from engine.scoring.datasets.images import UnreadableImageError, read_rgb_image
from engine.scoring.scorer import Case

IMAGE_COLUMNS = ("input_image", "target_image")
IMAGE_FOLDER_METADATA_FILE = "metadata.jsonl"
BATCH_ROW_COUNT = 16

Row = Mapping[str, Any]
# The row's location for error messages, the base directory of its paths, and the row.
LocatedRow = tuple[str, Path, Row]


def read_cases(directory: Path, catalog: Catalog) -> Iterable[Case] | None:
    if table_paths := [path for path in _find_files(directory, "*.parquet") if _is_benchmark_table(path)]:
        return _create_cases((row for path in table_paths for row in _read_parquet_rows(path)), catalog)
    if (
        test_path := directory / get_metadata_file_name(TEST)
    ).is_file() and not test_path.read_bytes().strip():
        raise UsageError(f"{test_path} is empty. To score the training pairs, give --split {TRAIN}.")
    if metadata_paths := _find_files(directory, get_metadata_file_name(TEST)) or list(
        filter(_has_image_pairs, _find_files(directory, IMAGE_FOLDER_METADATA_FILE))
    ):
        return _create_cases((row for path in metadata_paths for row in _read_jsonl_rows(path)), catalog)
    return None


def is_trainer_directory(directory: Path) -> bool:
    return any(_find_files(directory, get_metadata_file_name(split)) for split in SPLITS)


def read_split(directory: Path, catalog: Catalog, split: str) -> Iterable[Case]:
    """Reads one split of a trainer directory, or every split if `split` is "all"."""
    metadata_paths = [
        path
        for split_name in SPLITS
        if split in (split_name, "all")
        for path in _find_files(directory, get_metadata_file_name(split_name))
    ]
    return _create_cases((row for path in metadata_paths for row in _read_jsonl_rows(path)), catalog)


def _find_files(directory: Path, pattern: str) -> list[Path]:
    """Searches `directory` and its direct subdirectories, because the Hub also uses data/ or train/."""
    paths = [*directory.glob(pattern), *directory.glob(f"[!.]*/{pattern}")]
    return sorted(path for path in paths if not path.name.startswith("."))


def _is_benchmark_table(path: Path) -> bool:
    try:
        return {"prompt", *IMAGE_COLUMNS} <= set(pq.read_schema(path).names)
    except (pa.ArrowException, OSError):
        raise UsageError(f"{path} is not a complete Parquet file. Download it again.") from None


def _has_image_pairs(path: Path) -> bool:
    with path.open("rb") as lines:
        return any(all(f'"{name}'.encode() in line for name in IMAGE_COLUMNS) for line in lines)


def _read_parquet_rows(path: Path) -> Iterator[LocatedRow]:
    try:
        with pq.ParquetFile(path) as table:
            rows = (row for batch in table.iter_batches(BATCH_ROW_COUNT) for row in batch.to_pylist())
            for row_number, row in enumerate(rows, start=1):
                yield f"{path}, row {row_number}", path.parent, row
    except (pa.ArrowException, OSError):
        raise UsageError(f"{path} is corrupt. Download it again.") from None


def _read_jsonl_rows(path: Path) -> Iterator[LocatedRow]:
    for line_number, line in enumerate(path.read_bytes().splitlines(), start=1):
        if not line.strip():
            continue
        location = f"{path}, line {line_number}"
        try:
            row = json.loads(line)
        except ValueError:
            row = None
        if not isinstance(row, dict):
            raise UsageError(f"{location} is not a JSON object in UTF-8.")
        yield location, path.parent, row


def _create_cases(rows: Iterable[LocatedRow], catalog: Catalog) -> Iterator[Case]:
    task_name = catalog.get_benchmark_task("video_motion").name
    locations_by_id: dict[str, str] = {}
    for location, directory, row in rows:
        case = _create_case(location, directory, row, task_name)
        if locations_by_id.setdefault(case.id, location) != location:
            raise UsageError(
                f"{location} has the id {case.id!r}, like {locations_by_id[case.id]}. Ids must be unique."
            )
        yield case


def _create_case(location: str, directory: Path, row: Row, task_name: str) -> Case:
    if not isinstance(prompt := row.get("prompt"), str):
        raise UsageError(f'{location} has no "prompt".')
    pair = row.get("image") or [row.get(name) or row.get(f"{name}_file_name") for name in IMAGE_COLUMNS]
    if not (isinstance(pair, list) and len(pair) == 2 and all(pair)):
        raise UsageError(f"{location} does not name both a source and a target image.")
    source, target = (_read_image(location, directory, cell) for cell in pair)
    if row.get("id") is None and not isinstance(pair[0], str):
        raise UsageError(f'{location} has no "id", which identifies its prediction.')
    name = PurePosixPath(pair[0]).stem if row.get("id") is None else str(row["id"])
    category = row.get("motion_category") or row.get("category")
    columns: dict[str, Any] = {"motion_category": str(category)} if category else {}
    match row.get(CONTENT_SIZE_KEY):
        case [int(width), int(height)] if min(width, height) > 0:
            source, target = (remove_letterbox(content, (width, height)) for content in (source, target))
            columns[CONTENT_SIZE_KEY] = width, height
    return Case(name, task_name, str(row.get("origin") or name), prompt, source, target, columns=columns)


def _read_image(location: str, directory: Path, cell: Any) -> bytes:
    """`cell` is a path, or a Hugging Face struct with `bytes` and `path`."""
    if isinstance(cell, dict):
        cell = cell.get("bytes") or cell.get("path")
    # A lexical check, because the Hub's cache consists of symlinks that point outside the directory.
    if isinstance(cell, str) and (Path(cell).is_absolute() or ".." in Path(cell).parts):
        raise UsageError(f"{location} names {cell!r}. Image paths must be relative and inside the directory.")
    if not isinstance(cell, str | bytes):
        raise UsageError(f"{location} does not name both a source and a target image.")
    try:
        return read_rgb_image(directory / cell if isinstance(cell, str) else cell)[0]
    except UnreadableImageError as error:
        raise UsageError(
            f"{location}: {repr(cell) if isinstance(cell, str) else 'an image'} {error}."
        ) from None
