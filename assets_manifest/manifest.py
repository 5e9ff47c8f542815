"""Reads and writes manifests, as JSONL or CSV, one row at a time."""

import csv
import json
import os
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path, PureWindowsPath
from typing import TextIO

from assets_manifest.archives import find_archive
from assets_manifest.columns import (
    COLUMNS,
    Row,
    format_cell_value,
    get_column_name,
    parse_headings,
    parse_row,
)
from engine.errors import UsageError
from engine.paths import fold_name, make_absolute, match_spelling
from engine.private_paths import redact_paths

MANIFEST_SUFFIXES = (".jsonl", ".csv")
MANIFEST_STEM = "manifest"
# As spreadsheets, editors and browsers save one: `Manifest.xlsx`, `manifest.csv.txt`, `manifest (1).csv`.
MISNAMED_MANIFEST = re.compile(r"manifest.*\.(csv|jsonl|tsv|xlsx?|ods|numbers)(\.txt)?", re.IGNORECASE)
DELIMITERS = ",;\t|"
# A spreadsheet evaluates a cell with this prefix as a formula, unless it starts with an apostrophe.
FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")


@dataclass(frozen=True)
class ManifestLayout:
    title: list[str]  # the lines above a CSV's header
    delimiter: str
    columns: list[str]
    headings: dict[str, str]  # as the user wrote them, by column


def get_manifest_path(directory: Path) -> Path:
    """Returns the path of the directory's manifest, or the default path for a new one."""
    return find_manifest(directory) or directory / f"{MANIFEST_STEM}{MANIFEST_SUFFIXES[0]}"


def find_manifest(directory: Path) -> Path | None:
    manifests = list_manifests(directory)
    if len(manifests) > 1:
        raise UsageError(
            f"{directory} holds both {manifests[0].name} and {manifests[1].name}; name the one to use."
        )
    return manifests[0] if manifests else None


def list_manifests(directory: Path) -> list[Path]:
    """Returns the directory's own manifests, whose names may be in any letter case."""
    names = [f"{MANIFEST_STEM}{suffix}" for suffix in MANIFEST_SUFFIXES]
    with suppress(OSError):  # a directory that cannot be listed may still allow access by name
        names = sorted(name for name in os.listdir(directory) if name.lower() in names)  # noqa: PTH208
    return [directory / name for name in names if os.path.isfile(directory / name)]  # noqa: PTH113


def check_manifest_name(directory: Path) -> None:
    """Raises UsageError if `directory` has a misnamed manifest, whose licenses would be ignored."""
    with suppress(OSError):
        for name in sorted(filter(MISNAMED_MANIFEST.fullmatch, os.listdir(directory))):  # noqa: PTH208
            raise UsageError(
                f"{directory / name} would not be read. If it is this directory's manifest, save it as "
                'manifest.csv ("CSV UTF-8" in a spreadsheet) or manifest.jsonl; otherwise rename it.'
            )


def resolve_row_path(directory: Path, row: Row) -> Path:
    """Returns the absolute path that a row of a manifest in `directory` names, as it is spelled on disk."""
    path = match_spelling(make_absolute(directory / row["path"]))
    if row["path"].startswith("~/") and not os.path.lexists(path):
        return match_spelling(make_absolute(Path(row["path"])))
    return path


def get_location(path: Path) -> str:
    """Returns a key that is equal for all paths of one directory entry. A final symlink is not followed."""
    if (archive := find_archive(path)) and archive != path:
        return f"{get_location(archive)}/{fold_name(path.relative_to(archive).as_posix())}"
    directory, name = os.path.split(path)
    return f"{os.path.realpath(directory)}/{name}"


def read_manifest(path: Path) -> Iterator[tuple[int, Row]]:
    """Yields the line number and the parsed values of each row."""
    return ((line, row) for line, row, _ in _read_rows(path))


def update_manifest(path: Path, transform_row: Callable[[Row], Row], additions: Iterable[Row] = ()) -> None:
    """Applies `transform_row` to each row, then to each of `additions` whose path is new.

    Creates the file if it is missing. Preserves custom columns, and a CSV's title lines, delimiter,
    headings and unchanged cells.
    """
    # On disk, so that memory does not grow with the manifest.
    with closing(sqlite3.connect("")) as seen:
        seen.executescript("PRAGMA cache_size = -256; CREATE TABLE paths (path BLOB PRIMARY KEY)")

        def is_new_path(row: Row) -> bool:
            location = os.fsencode(get_location(resolve_row_path(path.parent, row)))
            return bool(seen.execute("INSERT OR IGNORE INTO paths VALUES (?)", [location]).rowcount)

        def update_rows() -> Iterator[tuple[Row, Row]]:
            for line, row, cells in _read_rows(path) if path.exists() else ():
                if not is_new_path(row):
                    raise create_duplicate_path_error(path, line, row)
                updated = _remove_private_paths(transform_row(row))
                yield updated, {name: cell for name, cell in cells.items() if updated.get(name) == row[name]}
            for row in filter(is_new_path, additions):
                yield _remove_private_paths(transform_row(row)), {}

        _write_rows(path, update_rows(), _get_output_layout(path))


def _read_rows(path: Path) -> Iterator[tuple[int, Row, Row]]:
    """Yields the line number, the parsed row, and its values as they are written."""
    try:
        with _open_manifest(path) as file:
            for line, cells in _iter_csv_rows(path, file) if _is_csv(path) else _iter_json_rows(path, file):
                values = (
                    {name: _unescape_formula(cell) for name, cell in cells.items()}
                    if _is_csv(path)
                    else cells
                )
                try:
                    row = parse_row(values)
                    _check_absolute_path(path.parent, row)
                except ValueError as error:
                    raise create_line_error(path, line, str(error)) from error
                yield line, row, cells
    except UnicodeDecodeError as error:
        raise UsageError(
            f'{path} is not UTF-8 text; save it as UTF-8 ("CSV UTF-8" in a spreadsheet).'
        ) from error
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from error


def _check_absolute_path(directory: Path, row: Row) -> None:
    """After a library is moved, such a row would match no file, and its license would not apply."""
    raw_path = PureWindowsPath(row["path"])
    if not raw_path.root:
        return
    path = resolve_row_path(directory, row)
    if os.path.lexists(find_archive(path) or path):
        return
    for start in range(1, len(raw_path.parts)):
        relative = Path(*raw_path.parts[start:])
        if os.path.lexists(match_spelling(directory / relative)):
            raise ValueError(
                f"{row['path']} does not exist, but {relative} does; write the path relative to the manifest"
            )


def _remove_private_paths(row: Row) -> Row:
    """Users share manifests, so the columns that a scan writes hold no absolute path."""
    if faults := row.get("faults"):
        row = row | {"faults": list(map(redact_paths, faults))}
    sidecar_files = row.get("side_files") or []
    relative = [name for name in sidecar_files if not Path(name).is_absolute()]
    # Without a stamp, the complete list is read from the model again.
    return row if relative == sidecar_files else row | {"side_files": relative, "stamp": None}


def create_line_error(path: Path, line: int, cause: str) -> UsageError:
    return UsageError(f"{path}, line {line}: {cause}.")


def create_duplicate_path_error(path: Path, line: int, row: Row) -> UsageError:
    return create_line_error(path, line, f"{row['path']} is listed twice; remove one of its rows")


def _is_csv(path: Path) -> bool:
    return path.suffix.lower() == ".csv"


def _get_output_layout(path: Path) -> ManifestLayout:
    if not (_is_csv(path) and path.exists()):
        return ManifestLayout([], ",", list(COLUMNS), {})
    used_columns = {column: None for _, row in read_manifest(path) for column in row}
    with _open_manifest(path) as file:
        layout = _find_header(path, file)
    return replace(
        layout, columns=list(dict.fromkeys([*filter(None, layout.columns), *used_columns, *COLUMNS]))
    )


def _write_rows(path: Path, rows: Iterator[tuple[Row, Row]], layout: ManifestLayout) -> None:
    """Replaces the file atomically, and leaves no temporary file if `rows` raises.

    Each row comes with the original text of its unchanged cells.
    """
    rows = chain(list(islice(rows, 1)), rows)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.partial")
    encoding = "utf-8-sig" if _is_csv(path) else "utf-8"  # Excel needs a BOM to read UTF-8
    try:
        with temporary_path.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
            if _is_csv(path):
                file.writelines(layout.title)
                writer = csv.writer(file, delimiter=layout.delimiter)
                writer.writerow(layout.headings.get(name, name) for name in layout.columns)
                writer.writerows(
                    [_format_cell(name, row, cells) for name in layout.columns] for row, cells in rows
                )
            else:
                for row, _ in rows:
                    ordered = {name: row[name] for name in layout.columns if name in row} | row
                    file.write(json.dumps(ordered, ensure_ascii=False) + "\n")
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _format_cell(column: str, row: Row, unchanged_cells: Row) -> str:
    if column not in unchanged_cells:
        return _escape_formula(format_cell_value(column, row.get(column)))
    cell: str = unchanged_cells[column]
    # In a custom column, -5 is a number and =A1 is an intended formula.
    return _escape_formula(_unescape_formula(cell)) if column in COLUMNS else cell


def _parse_headings(path: Path, line: int, headings: Iterable[str]) -> list[str]:
    try:
        return list(parse_headings(tuple(headings)))
    except ValueError as error:
        raise create_line_error(path, line, str(error)) from error


def _open_manifest(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", newline="")


def _iter_json_rows(path: Path, file: TextIO) -> Iterator[tuple[int, Row]]:
    for line, text in enumerate(file, 1):
        if not text.strip():
            continue
        try:
            row = json.loads(text)
        except json.JSONDecodeError as error:
            raise create_line_error(
                path, line, f"it is not JSON ({error.msg}); write one whole object a line"
            ) from error
        if not isinstance(row, dict):
            raise create_line_error(path, line, 'it should be an object, such as {"path": "chair.glb"}')
        yield line, dict(zip(_parse_headings(path, line, row), row.values(), strict=True))


def _iter_csv_rows(path: Path, file: TextIO) -> Iterator[tuple[int, Row]]:
    layout = _find_header(path, file)
    header_line, delimiter, columns = len(layout.title) + 1, layout.delimiter, layout.columns
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            line = header_line + reader.line_num
            if any(cell.strip() for cell in cells[len(columns) :]):
                raise create_line_error(
                    path, line, f"it has more cells than the header; quote text that holds {delimiter!r}"
                )
            pairs = zip(columns, cells + [""] * len(columns), strict=False)
            row = {
                column or f"column {index}": cell
                for index, (column, cell) in enumerate(pairs, 1)
                if column or cell
            }
            if any(cell.strip() for cell in cells) and get_column_name(row["path"]) != "path":
                yield line, row
    except csv.Error as error:
        raise create_line_error(
            path, header_line + reader.line_num, f"it is not valid CSV ({error})"
        ) from error


def _find_header(path: Path, file: TextIO) -> ManifestLayout:
    """Finds the first line with a `path` cell and infers the delimiter from it. Skips title lines."""
    lines = []
    for line, text in enumerate(file, 1):
        lines.append(text)
        if "path" not in text.lower() or len(text) > csv.field_size_limit():
            continue
        for delimiter in DELIMITERS:
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
            headings = [_unescape_formula(cell).strip() for cell in cells]
            if "path" in map(get_column_name, headings):
                columns = _parse_headings(path, line, headings)
                return ManifestLayout(lines[:-1], delimiter, columns, dict(zip(columns, cells, strict=True)))
    raise UsageError(f"{path} has no header line with a `path` column, such as: path,name,front")


def _escape_formula(cell: str) -> str:
    return f"'{cell}" if FORMULA.match(cell) else cell


def _unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell
