"""The manifest columns, and their parsers for JSON values and CSV cells."""

import difflib
import math
import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from assets_manifest.archives import ARCHIVE_SUFFIX
from assets_manifest.asset import FRONT_YAW_DEGREES
from assets_manifest.formats import KNOWN_SUFFIXES, is_model
from assets_manifest.formats.header import URL
from assets_manifest.textures import HDRI_SUFFIXES, PHOTO_SUFFIXES

Row = dict[str, Any]

LIST_SEPARATOR = "|"
# Other spellings of a column's name, as `_normalize_heading` returns them. Plurals need no entry.
ALIASES = {
    "licence": "license",
    **{f"{noun}_{kind}": "license" for noun in ("license", "licence") for kind in ("id", "name", "type")},
    **dict.fromkeys(("filepath", "file_path"), "path"),
    **dict.fromkeys(("size_m", "size_in_m", "size_metre", "size_meter"), "size"),
    "categorie": "category",
    "skipped": "skip",
}
# Ignoring one of these could publish restricted assets, so a heading that resembles one is an error.
CRITICAL_COLUMNS = {"license": re.compile(r"li[csz]+en[csz]|spdx"), "skip": re.compile(r"skip")}
TRUE_VALUES, FALSE_VALUES = {"true", "yes", "y", "x", "1"}, {"false", "no", "n", "0"}


def parse_front(value: object) -> str:
    """Returns +Z, -Z, +X or -X. Accepts `Z` and `=-Z`, since spreadsheets parse a sign as a formula."""
    text = (
        re.sub(r"[\s='\"]", "", str(value)).upper().replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-")
    )
    front = text if text.startswith(("+", "-")) else f"+{text}"
    if front not in FRONT_YAW_DEGREES:
        hint = "; in a spreadsheet, type an apostrophe first, as in '-Z" if text.startswith("#") else ""
        raise ValueError(
            f"use one of {', '.join(FRONT_YAW_DEGREES)} (glTF axes, Y up), or leave it empty{hint}"
        )
    return front


def get_column_name(heading: str) -> str:
    """Matches known columns regardless of case, punctuation and plural. Other headings are unchanged."""
    name = _normalize_heading(heading)
    candidates = (ALIASES.get(candidate, candidate) for candidate in (name, name.removesuffix("s")))
    return next((candidate for candidate in candidates if candidate in COLUMNS), heading)


@lru_cache(maxsize=64)
def parse_headings(headings: tuple[str, ...]) -> tuple[str, ...]:
    """Returns each heading's column name. Raises ValueError for an ambiguous heading."""
    normalized_headings = set(map(_normalize_heading, headings))
    columns: dict[int, str] = {}
    for index, heading in enumerate(headings):
        column = get_column_name(heading)
        # If `name` is present, a heading such as `names` is a custom column.
        if (
            column in normalized_headings
            and column != _normalize_heading(heading)
            and column not in CRITICAL_COLUMNS
        ):
            column = heading
        if column and column in columns.values():
            first_heading = headings[list(columns.values()).index(column)]
            raise ValueError(
                f"the column {column} appears twice, as {first_heading!r} and {heading!r}; remove one"
            )
        columns[index] = column
    for heading in columns.values():
        if (resembled := _find_resembled_column(heading)) and resembled not in columns.values():
            raise ValueError(
                f"the column {heading!r} resembles {resembled} and would not be read; "
                f"rename it to {resembled}, or add a {resembled} column beside it"
            )
    return tuple(columns.values())


def _normalize_heading(heading: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", heading.lower()))


def _find_resembled_column(heading: str) -> str | None:
    name = _normalize_heading(heading)
    for column, pattern in CRITICAL_COLUMNS.items():
        is_typo = sorted(name) == sorted(column) or difflib.get_close_matches(name, [column], cutoff=0.8)
        if is_typo or pattern.search(name):
            return column
    return None


def parse_row(row: Row) -> Row:
    """Raises ValueError, naming the column and the value. Empty values become None."""
    parsed: Row = {}
    for column, value in row.items():
        if column not in COLUMNS:
            parsed[column] = value
        elif value is None or value == [] or not str(value).strip():
            parsed[column] = None
        else:
            try:
                parsed[column] = COLUMNS[column](value)
            except ValueError as error:
                raise ValueError(f"{column} is {value!r}: {error}") from error
    if not parsed.get("path"):
        raise ValueError("it has no path")
    return parsed


def format_cell_value(column: str, value: object) -> str:
    """Returns the text that `parse_row` parses back to `value`."""
    if isinstance(value, list):
        separator = {"size": " x ", "measured_size": " x ", "rotation": " "}.get(column, LIST_SEPARATOR)
        return separator.join(map(str, value))
    return "" if value is None else str(value)


def _parse_text(value: object) -> str:
    if isinstance(value, list | dict):
        raise ValueError("it should be text")
    return str(value).strip()


def _parse_name(value: object) -> str:
    name = unicodedata.normalize("NFC", " ".join(_parse_text(value).split()))
    if re.search(r"[\x00-\x1f<>*]", name):
        raise ValueError(
            "it goes into sentences, so it should be plain words, without markup or control codes"
        )
    return name


def _parse_path(value: object) -> str:
    text = _parse_text(value).replace("\\", "/")
    if URL.match(text):
        raise ValueError("URLs are never fetched; download the file and give its path")
    is_other_input = Path(text).suffix.lower() in (ARCHIVE_SUFFIX, *HDRI_SUFFIXES, *PHOTO_SUFFIXES)
    if "\0" in text or not (is_model(Path(text)) or is_other_input):
        raise ValueError(
            f"it should name a file of one of these types: {KNOWN_SUFFIXES}, {ARCHIVE_SUFFIX}, "
            "or a background"
        )
    return Path(text).as_posix()


def _parse_text_list(value: object) -> list[str]:
    items = value if isinstance(value, list) else _parse_text(value).split(LIST_SEPARATOR)
    return [text for text in map(_parse_text, items) if text]


def _parse_numbers(value: object, count: int, expected: str) -> list[float]:
    items = (
        value
        if isinstance(value, list)
        else re.split(r"[,;]?\s+|[x\N{MULTIPLICATION SIGN};]", str(value).strip("[]() "))
    )
    texts = [str(item) for item in items if item != ""]
    # Commas are separators if there is no other separator, and decimal marks otherwise.
    texts = texts[0].split(",") if len(texts) == 1 else [text.replace(",", ".") for text in texts]
    try:
        numbers = list(map(float, texts))
    except ValueError:
        numbers = []
    if len(numbers) != count or not all(map(math.isfinite, numbers)):
        raise ValueError(f"it should be {expected}")
    return numbers


def _parse_extent(value: object) -> list[float]:
    return _parse_numbers(value, 3, "width, depth and height in metres, such as 0.45 x 0.5 x 0.9")


def _parse_size(value: object) -> list[float]:
    size = _parse_extent(value)
    if min(size) <= 0:
        raise ValueError("width, depth and height should all be above 0")
    return size


def _parse_rotation(value: object) -> list[float]:
    expected = "the nine numbers of a rotation matrix, such as 1 0 0 0 0 1 0 -1 0"
    numbers = _parse_numbers(value, 9, expected)
    matrix = np.reshape(numbers, (3, 3))
    if not np.allclose(matrix @ matrix.T, np.eye(3), atol=0.02):
        raise ValueError(f"it should be {expected}")
    return numbers


def _parse_boolean(value: object) -> bool:
    text = _parse_text(value).lower()
    if text not in TRUE_VALUES | FALSE_VALUES:
        raise ValueError("it should be yes or no")
    return text in TRUE_VALUES


USER_COLUMNS: dict[str, Callable[[Any], Any]] = {
    "name": _parse_name,
    "category": _parse_text,
    "front": parse_front,
    "size": _parse_size,
    "license": _parse_text,
    "attribution": _parse_text,
    "rotation": _parse_rotation,
    "focus": _parse_text_list,
    "skip": _parse_boolean,
}
COLUMNS: dict[str, Callable[[Any], Any]] = {
    "path": _parse_path,
    **USER_COLUMNS,
    # Written by `assets scan`.
    "faults": _parse_text_list,
    "measured_size": _parse_extent,
    "triangles": lambda value: value,
    "content_hash": _parse_text,
    "side_files": _parse_text_list,
    "stated_credit": _parse_text,
    "stamp": _parse_text,
}
