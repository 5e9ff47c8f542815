"""Reads the released SpatialEdit-Bench."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    FiniteFloat,
    TypeAdapter,
    ValidationError,
    create_model,
)

from engine.core.catalog import BenchmarkRole, Catalog
from engine.errors import UsageError
from engine.export.formats.spatialedit_bench import BENCHMARK_ROLES, META_FILE
from engine.export.spatialedit_buckets import find_bucket
from engine.geometry.placement import VIEWS
from engine.imaging.sizes import Size
from engine.scoring.datasets.images import UnreadableImageError, get_image_size, read_rgb_image
from engine.scoring.scorer import Case

# The released metadata stores a box as a JSON string.
JsonBox = Annotated[
    tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat],
    BeforeValidator(lambda box: json.loads(box) if isinstance(box, str) else box),
]


class BenchmarkEntry(BaseModel, coerce_numbers_to_str=True):
    type: str  # the name of a task
    image_id: str = Field(min_length=1)
    edit_id: str = Field(min_length=1)
    image_path: str
    prompt: str
    origin: str | None = None  # only an export has it
    object: Any = None
    bbox_gt: Any = None  # read only for a move
    target_box: Any = None  # only an export has it, in source pixels

    @property
    def name(self) -> str:
        return f"{self.type}/{self.image_id}/{self.edit_id}"


class _CameraMove(BaseModel):
    yaw: FiniteFloat = 0
    pitch: FiniteFloat = 0
    distance: FiniteFloat = 0


class _CameraMetadata(BaseModel):
    edit_ypd: _CameraMove


class _CameraSidecar(BaseModel):
    metadata: _CameraMetadata


def read_cases(directory: Path, catalog: Catalog) -> Iterable[Case] | None:
    metadata_path = directory if directory.name == META_FILE else directory / META_FILE
    return _read_metadata_cases(metadata_path, catalog) if metadata_path.is_file() else None


def _read_metadata_cases(metadata_path: Path, catalog: Catalog) -> Iterator[Case]:
    roles = {catalog.get_benchmark_task(role).name: role for role in BENCHMARK_ROLES}
    type_field: Any = (Literal[*roles], ...)
    entry_class = create_model("Entry", __base__=BenchmarkEntry, type=type_field)
    entries: list[BenchmarkEntry] = _read_json(metadata_path, list[entry_class])  # type: ignore[valid-type]
    for name, count in Counter(entry.name for entry in entries).items():
        if count > 1:
            raise UsageError(f"{metadata_path} lists {name} {count} times.")
    edit_ids = Counter(entry.edit_id for entry in entries)
    # The images may be in a subdirectory next to the metadata file.
    roots = [metadata_path.parent, *sorted(filter(Path.is_dir, metadata_path.parent.iterdir()))]
    for entry in entries:
        location = f"{metadata_path}: {entry.name}"
        # A lexical check, because the Hub's cache consists of symlinks that point outside the directory.
        for path in map(PurePosixPath, (entry.image_path, entry.image_id, entry.edit_id)):
            if path.is_absolute() or ".." in path.parts:
                raise UsageError(f"{location} names {str(path)!r}, which is outside the directory.")
        root = next((root for root in roots if (root / entry.image_path).exists()), roots[0])
        source_path, result_path = (
            root / entry.image_path,
            f"{entry.type}/en/{entry.image_id}/{entry.edit_id}",
        )
        names = f"fullset/{result_path}", result_path, f"{entry.type}/{entry.edit_id}", entry.edit_id
        source_image = _read_image(source_path)
        yield Case(
            entry.name,
            entry.type,
            entry.origin or entry.image_id,
            entry.prompt,
            source_image,
            _read_image(source_path.with_stem(f"{source_path.stem}_gt"))
            if roles[entry.type] == "orbit"
            else None,
            columns=_read_columns(
                entry, roles[entry.type], source_path, get_image_size(source_image), location
            ),
            alternative_names=names if edit_ids[entry.edit_id] == 1 else names[:2],
        )


def _read_columns(
    entry: BenchmarkEntry, role: BenchmarkRole, source_path: Path, source_size: Size, location: str
) -> dict[str, Any]:
    if role == "orbit":
        move = _read_json(source_path.with_suffix(".json"), _CameraSidecar).metadata.edit_ypd
        return {f"delta_{name}": value for name, value in move}
    if not (isinstance(entry.object, str) and entry.object.strip()):
        raise UsageError(f'{location} has no "object".')
    if role == "rotation":
        views = [view for view in VIEWS if f"the {view} view" in entry.prompt]
        if not views:
            raise UsageError(f'{location}: its prompt names none of the eight views, as in "the front view".')
        return {
            "subject": entry.object,
            "target_view": max(views, key=lambda view: entry.prompt.rfind(f"the {view} view")),
        }
    try:
        x0, y0, x1, y1 = box = TypeAdapter(JsonBox).validate_python(entry.target_box or entry.bbox_gt)
        if x0 < x1 and y0 < y1:
            # The benchmark gives bucket pixels. Exports give source pixels, in `bbox_gt` up to release 0.2.0.
            if entry.origin is None and entry.target_box is None:
                x_scale, y_scale = (a / b for a, b in zip(source_size, find_bucket(source_size), strict=True))
                box = x0 * x_scale, y0 * y_scale, x1 * x_scale, y1 * y_scale
            return {"subject": entry.object, "target_box": box}
    except ValidationError:
        pass
    raise UsageError(f'{location}: its "bbox_gt" should be a box like "[x0, y0, x1, y1]".')


def _read_image(path: Path) -> bytes:
    try:
        return read_rgb_image(path)[0]
    except UnreadableImageError as error:
        raise UsageError(f"The benchmark's {path} {error}.") from None


def _read_json[Content](path: Path, schema: type[Content]) -> Content:
    try:
        return TypeAdapter(schema).validate_python(json.loads(path.read_bytes()))
    except ValidationError as error:
        problem = error.errors()[0]
        keys = (f"entry {key + 1}" if isinstance(key, int) else key for key in problem["loc"])
        raise UsageError(f"{', '.join([str(path), *keys])}: {problem['msg']}.") from None
    except ValueError as error:
        raise UsageError(f"{path} is not valid JSON: {error}.") from None
    except OSError as error:
        raise UsageError(f"The benchmark's {path} cannot be read: {error.strerror}.") from None
